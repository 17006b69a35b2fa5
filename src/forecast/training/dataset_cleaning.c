/*
 * dataset_cleaning.c
 *		Quality control of the rows that a model is about to be trained on.
 *
 * The tests depend on what each column is, and a counter or a change of datum hides that. So these
 * two are corrected first, in rounds, and values are excluded last.
 */
#include "forecast/training/dataset_cleaning.h"

#include "forecast/features/column_classification.h"
#include "forecast/features/river_classification.h"
#include "forecast/quality/counter.h"
#include "forecast/quality/fault_detection.h"
#include "forecast/quality/limit_fit.h"

#define MAX_DATUM_ROUNDS 3

typedef struct Cleaner
{
	const Runtime *runtime;
	const Schema *schema;
	Forecaster *live;
	FaultList faults;
	CleaningResult result;
} Cleaner;

static void
count_fault(Cleaner *cleaner, const Series *series, const Fault *fault)
{
	FaultSummary *summary = &cleaner->result.summaries[fault->kind];

	if (summary->count == 0)
		*summary = (FaultSummary){0, series->name, *fault};
	summary->count += fault->is_excluded ? (int64_t) (series_seek(series, fault->steps.last + 1) -
													  series_seek(series, fault->steps.first))
										 : 1;
}

static void
difference_steps(Cleaner *cleaner, const Series *series, int column, StepRange steps)
{
	Series totals = series_slice(series, steps);
	int fill_steps = count_forward_fill_steps(&cleaner->schema->columns[column],
											  cleaner->result.data->timeline.step_days);

	difference_counter(cleaner->runtime, &totals, column, fill_steps + 1);
	count_fault(cleaner, series, &(Fault){.kind = FAULT_COUNTER_RESET, .column = column});
}

/* Differences the periods in which amounts per step gave way to a running total. Returns whether
 * there were any. */
static bool
difference_counter_periods(Cleaner *cleaner, const Series *series, int column)
{
	AmountLimits limits = {.step_days = cleaner->result.data->timeline.step_days};
	CounterPeriod period = NO_COUNTER_PERIOD;
	bool has_period = false;

	while (find_counter_period(cleaner->runtime, series, column, limits, &period))
		if (is_counter_period_certain(cleaner->runtime, series, column, period.steps))
		{
			difference_steps(cleaner, series, column, period.steps);
			has_period = true;
		}
	return has_period;
}

static void
difference_counters(Cleaner *cleaner, const Series *series, QualityLimits *limits)
{
	for (int column = TARGET_COLUMN + 1; column < series->column_count; column++)
	{
		if (cleaner->live != NULL && cleaner->live->spec.properties[column].kind != COLUMN_RAIN)
			continue;
		limits->columns[column].is_counter = !difference_counter_periods(cleaner, series, column) &&
											 is_counter_column(cleaner->runtime, series, column);
		if (limits->columns[column].is_counter)
			difference_steps(cleaner, series, column, ALL_TIME);
	}
}

/* Keeps a trained series' scalers in the newest datum, if the shift is newer than they are. */
static void
move_live_datum(const Cleaner *cleaner, const Series *series, const Fault *shift)
{
	SeriesParameters *parameters =
		cleaner->live ? forecaster_edit_series(cleaner->live, series->name) : NULL;

	if (parameters == NULL ||
		shift->known.first <=
			(parameters->limits ? parameters->limits->last_step : parameters->last_step))
		return;
	parameters->scalers = runtime_copy_array(cleaner->runtime, parameters->scalers,
											 series->column_count, sizeof(ColumnScaler));
	column_scaler_move(&parameters->scalers[shift->column], shift->offset);
	if (shift->column == TARGET_COLUMN)
		parameters->two_year_flow += shift->offset;
}

/* Returns whether any series had a level shift. */
static bool
correct_level_shifts(Cleaner *cleaner)
{
	const Dataset *data = cleaner->result.data;
	int64_t old_count = cleaner->result.summaries[FAULT_LEVEL_SHIFT].count;

	for (int i = 0; i < data->series_count; i++)
	{
		detect_faults(cleaner->result.limits[i], &data->series[i], &cleaner->faults);
		align_datums(&cleaner->faults, MAX_STEP_INDEX, &data->series[i]);
		FOR_EACH_FAULT(fault, &cleaner->faults)
		{
			if (fault->kind != FAULT_LEVEL_SHIFT || !fault_is_known(fault, MAX_STEP_INDEX))
				continue;
			count_fault(cleaner, &data->series[i], fault);
			move_live_datum(cleaner, &data->series[i], fault);
		}
	}
	return cleaner->result.summaries[FAULT_LEVEL_SHIFT].count > old_count;
}

static void
set_temperature_units(const Cleaner *cleaner)
{
	const CleaningResult *result = &cleaner->result;

	for (int column = TARGET_COLUMN + 1; column < cleaner->schema->column_count; column++)
	{
		Unit unit = find_temperature_unit(cleaner->runtime, result->data, cleaner->schema,
										  result->properties, column);

		for (int i = 0; i < result->data->series_count; i++)
			result->limits[i]->columns[column].unit = unit;
	}
}

static void
fit_all_limits(Cleaner *cleaner)
{
	CleaningResult *result = &cleaner->result;

	cleaner->runtime->release(result->properties);
	result->properties =
		classify_columns(cleaner->runtime, cleaner->schema, result->data)
			.properties;
	set_temperature_units(cleaner);
	for (int i = 0; i < result->data->series_count; i++)
		fit_quality_limits(cleaner->runtime, result->properties, result->data->timeline.step_days,
						   &result->data->series[i], result->limits[i]);
}

/* Returns whether any series had a spike. */
static bool
exclude_faults(Cleaner *cleaner)
{
	const Dataset *data = cleaner->result.data;

	for (int i = 0; i < data->series_count; i++)
	{
		detect_faults(cleaner->result.limits[i], &data->series[i], &cleaner->faults);
		exclude_faulty_values(&cleaner->faults, MAX_STEP_INDEX, &data->series[i]);
		FOR_EACH_FAULT(fault, &cleaner->faults)
		{
			if (fault->is_excluded && fault_is_known(fault, MAX_STEP_INDEX))
				count_fault(cleaner, &data->series[i], fault);
		}
	}
	return cleaner->result.summaries[FAULT_SPIKE].count > 0;
}

CleaningResult
clean_dataset(const Runtime *runtime, const Schema *schema, const ForecastOptions *options,
			  Forecaster *live, const Dataset *data)
{
	Cleaner cleaner = {
		.runtime = runtime,
		.schema = schema,
		.live = live,
		.faults = {runtime},
		.result = {.data = data,
				   .limits = runtime->allocate(data->series_count + 1, sizeof(QualityLimits *))}};

	for (int i = 0; i < data->series_count && options->has_quality_control; i++)
	{
		cleaner.result.limits[i] = quality_limits_create(runtime, schema->column_count);
		difference_counters(&cleaner, &data->series[i], cleaner.result.limits[i]);
	}
	for (int round = 0; options->has_quality_control; round++)
	{
		fit_all_limits(&cleaner);
		if (round == MAX_DATUM_ROUNDS || !correct_level_shifts(&cleaner))
			break;
	}
	if (exclude_faults(&cleaner) && options->has_quality_control)
	{
		/* Many spikes widen the limits, and so hide the smaller ones. */
		fit_all_limits(&cleaner);
		(void) exclude_faults(&cleaner);
	}
	runtime->release(cleaner.faults.faults);
	return cleaner.result;
}

static void
attach_to_model(const Runtime *runtime, const CleaningResult *cleaning, Forecaster *model)
{
	if (model == NULL || cleaning->properties == NULL)
		return;

	FeatureSpec *spec = &model->spec;

	/* Untrained series are tested by these, which format 1 lacks. */
	spec->properties =
		runtime_copy_array(runtime, spec->properties, spec->column_count, sizeof(ColumnProperties));
	for (int column = 0; column < spec->column_count; column++)
	{
		spec->properties[column].is_hydrograph = cleaning->properties[column].is_hydrograph;
		spec->properties[column].is_temperature = cleaning->properties[column].is_temperature;
	}
	for (int i = 0; i < cleaning->data->series_count; i++)
	{
		SeriesParameters *parameters =
			forecaster_edit_series(model, cleaning->data->series[i].name);

		if (parameters != NULL)
			parameters->limits = cleaning->limits[i];
	}
}

void
attach_quality_limits(const Runtime *runtime, const CleaningResult *cleaning,
					  TrainingResult *result)
{
	attach_to_model(runtime, cleaning, result->model);
	attach_to_model(runtime, cleaning, result->holdout_model);
}
