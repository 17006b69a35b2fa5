/*
 * row_cleaner.c
 *		Scanning a series for faults, and correcting a copy of it if it has any.
 */
#include "forecast/model/row_cleaner.h"

#include "forecast/config/status_flags.h"
#include "forecast/features/dense_window.h"
#include "forecast/quality/counter.h"
#include "forecast/quality/datum_offset.h"
#include "forecast/quality/fault_detection.h"
#include "forecast/quality/limit_fit.h"

/* Off-grid rows set FLAG_INVALID_ROWS for this many steps. */
#define OFF_GRID_FLAG_STEPS 8

RowCleaner
row_cleaner_create(const Runtime *runtime, const Forecaster *model, const Timeline *timeline)
{
	return (RowCleaner){
		.runtime = runtime, .model = model, .step_days = timeline->step_days, .faults = {runtime}};
}

void
row_cleaner_release(const RowCleaner *cleaner)
{
	if (cleaner->estimated_limits != NULL)
		quality_limits_release(cleaner->runtime, cleaner->estimated_limits);
	cleaner->runtime->release(cleaner->faults.faults);
	cleaner->runtime->release(cleaner->buffer);
}

static Series *
edit_rows(RowCleaner *cleaner)
{
	Series *rows = &cleaner->rows;
	size_t row_size = get_row_size(rows->column_count);

	if (cleaner->is_writable || rows->row_count == 0)
		return rows;
	if (rows->row_count > cleaner->buffer_capacity)
	{
		cleaner->runtime->release(cleaner->buffer);
		cleaner->buffer = cleaner->runtime->allocate(rows->row_count, row_size);
		cleaner->buffer_capacity = rows->row_count;
	}
	rows->rows = memcpy(cleaner->buffer, rows->rows, rows->row_count * row_size);
	cleaner->is_writable = true;
	return rows;
}

static void
difference_counters(RowCleaner *cleaner, const QualityLimits *limits)
{
	for (int column = 0; column < limits->column_count; column++)
		if (limits->columns[column].is_counter)
			difference_counter(cleaner->runtime, edit_rows(cleaner), column,
							   cleaner->model->spec.properties[column].forward_fill_steps + 1);
}

/* Returns how many steps after its issue time a forecast reads the column. */
static int
count_future_steps(const Forecaster *model, int column)
{
	return model->schema.columns[column].role == ROLE_FUTURE_COVARIATE ? model->horizon : 0;
}

/*
 * Differences the running totals that are known at issue_step in columns of rain per step. Returns
 * the last issue step that knows the same ones.
 */
static int64_t
difference_counter_periods(RowCleaner *cleaner, int64_t issue_step)
{
	const Forecaster *model = cleaner->model;
	int64_t last_equivalent = MAX_STEP_INDEX;

	for (int column = 0; cleaner->limits != NULL && column < cleaner->rows.column_count; column++)
	{
		const ColumnLimits *limits = &cleaner->limits->columns[column];
		int lead = count_future_steps(model, column);
		CounterPeriod period = NO_COUNTER_PERIOD;

		while (can_become_counter(limits) &&
			   find_counter_period(cleaner->runtime, &cleaner->rows, column,
								   get_amount_limits(cleaner->limits, column), &period))
		{
			if (period.known_from - lead > issue_step)
			{
				last_equivalent = step_min(last_equivalent, period.known_from - lead - 1);
				break;
			}

			Series totals = series_slice(edit_rows(cleaner), period.steps);

			difference_counter(cleaner->runtime, &totals, column, limits->sampling_steps);
		}
	}
	return last_equivalent;
}

static const QualityLimits *
estimate_limits(RowCleaner *cleaner, StepRange fit_steps)
{
	const FeatureSpec *spec = &cleaner->model->spec;
	Series fit_rows = series_slice(&cleaner->rows, fit_steps);

	if (cleaner->estimated_limits == NULL)
		cleaner->estimated_limits = quality_limits_create(cleaner->runtime, spec->column_count);

	QualityLimits *limits = cleaner->estimated_limits;

	for (int column = 0; column < spec->column_count; column++)
	{
		limits->columns[column].unit =
			cleaner->model->trained_series[0].limits->columns[column].unit;
		limits->columns[column].is_counter = spec->properties[column].kind == COLUMN_RAIN &&
											 is_counter_column(cleaner->runtime, &fit_rows, column);
	}
	difference_counters(cleaner, limits);
	fit_rows = series_slice(&cleaner->rows, fit_steps);
	fit_quality_limits(cleaner->runtime, spec->properties, cleaner->step_days, &fit_rows, limits);
	return limits;
}

/*
 * Finds the faults of series. An untrained series gets limits from its rows in fit_steps. Returns
 * the last issue step for which the scan is that of issue_step.
 */
static int64_t
scan_series(RowCleaner *cleaner, const Series *series, StepRange fit_steps, int64_t issue_step,
			bool is_in_place)
{
	const SeriesParameters *parameters = forecaster_find_series(cleaner->model, series->name);

	cleaner->rows = *series;
	cleaner->is_writable = is_in_place;
	cleaner->limits = parameters ? parameters->limits : NULL;
	cleaner->target_offset = 0;
	cleaner->has_new_datum = false;
	if (cleaner->limits != NULL)
		difference_counters(cleaner, cleaner->limits);
	else if (parameters == NULL && cleaner->model->trained_series[0].limits != NULL)
		cleaner->limits = estimate_limits(cleaner, fit_steps);

	int64_t last_equivalent = difference_counter_periods(cleaner, issue_step);

	detect_faults(cleaner->limits, &cleaner->rows, &cleaner->faults);
	for (size_t i = 0; i < cleaner->faults.count; i++)
	{
		Fault *fault = &cleaner->faults.faults[i];

		/* Future values alone may be a scenario of steady rain, so a repeat must have been
		 * observed. */
		if (fault->is_known_ahead)
			fault->known.first =
				step_max(fault->steps.first,
						 fault->known.first - count_future_steps(cleaner->model, fault->column));
	}
	return last_equivalent;
}

/*
 * Returns whether any column was moved. An untrained series is scaled by its own rows, so it needs
 * no particular datum.
 */
static bool
move_to_training_datum(RowCleaner *cleaner, int64_t issue_step)
{
	const FeatureSpec *spec = &cleaner->model->spec;
	int64_t first_step = dense_window_get_first_step(spec, issue_step);

	/* The runoff model's warm-up period is the same for all issue times of a window. */
	StepRange reference_steps = {
		first_step, spec->has_runoff_model ? first_step + spec->restart_steps - 1 : issue_step};
	bool is_moved = false;

	for (int column = 0; column < spec->column_count; column++)
	{
		double offset = find_datum_offset(cleaner->limits, &cleaner->faults, &cleaner->rows, column,
										  reference_steps, issue_step);

		if (offset == 0)
			continue;
		for (size_t row = 0; row < cleaner->rows.row_count; row++)
			series_get_row(edit_rows(cleaner), row)->values[column] -= offset;
		cleaner->has_new_datum |= issue_step > cleaner->limits->last_step;
		if (column == TARGET_COLUMN)
			cleaner->target_offset = offset;
		is_moved = true;
	}
	return is_moved;
}

int64_t
row_cleaner_prepare_window(RowCleaner *cleaner, const Series *series, StepRange fit_steps,
						   int64_t issue_step, int64_t last_issue)
{
	const FeatureSpec *spec = &cleaner->model->spec;
	int fill_steps = feature_spec_get_lookback(spec) - feature_spec_get_window_steps(spec);
	int64_t first_step = dense_window_get_first_step(spec, issue_step) - fill_steps;
	Series slice = series_slice(
		series, (StepRange){step_min(fit_steps.first, first_step), last_issue + spec->horizon});
	int64_t last_equivalent = scan_series(cleaner, &slice, fit_steps, issue_step, false);

	if (fault_list_has_correction(&cleaner->faults, issue_step))
	{
		exclude_faulty_values(&cleaner->faults, issue_step, edit_rows(cleaner));
		align_datums(&cleaner->faults, issue_step, &cleaner->rows);
	}
	if (cleaner->limits != NULL && cleaner->limits != cleaner->estimated_limits &&
		move_to_training_datum(cleaner, issue_step) && !spec->has_runoff_model)
		return issue_step;
	return step_min(last_equivalent, fault_list_find_last_equivalent(&cleaner->faults, issue_step));
}

int
row_cleaner_get_status_flags(const RowCleaner *cleaner, int64_t issue_step)
{
	const Forecaster *model = cleaner->model;
	const Series *rows = &cleaner->rows;
	int flags = cleaner->has_new_datum ? FLAG_SUSPECT_OBSERVATION : 0;

	FOR_EACH_FAULT(fault, &cleaner->faults)
	{
		if (fault->kind != FAULT_LEVEL_SHIFT && fault_is_known(fault, issue_step) &&
			fault->steps.first <= issue_step + count_future_steps(model, fault->column) &&
			fault->steps.last > issue_step - model->spec.max_lag)
			flags |= fault->kind == FAULT_CONFLICT ? FLAG_INVALID_ROWS : FLAG_SUSPECT_OBSERVATION;
	}
	for (int i = 0; i < rows->off_grid_range_count && rows->off_grid_ranges[i].first <= issue_step;
		 i++)
		if (rows->off_grid_ranges[i].last > issue_step - OFF_GRID_FLAG_STEPS)
			flags |= FLAG_INVALID_ROWS;
	return flags;
}

double
row_cleaner_find_suspect_value(const RowCleaner *cleaner, const Series *series,
							   int64_t observed_step, int64_t issue_step)
{
	FOR_EACH_FAULT(fault, &cleaner->faults)
	{
		if (fault->column == TARGET_COLUMN && fault->is_plausible &&
			fault_is_known(fault, issue_step) && fault->steps.first > observed_step &&
			fault->steps.first <= issue_step)
			return series_get_value(series, fault->steps.first, TARGET_COLUMN);
	}
	return NAN;
}

Series
row_cleaner_clean_history(RowCleaner *cleaner, const Series *series, DatumChoice datum,
						  bool is_in_place)
{
	(void) scan_series(cleaner, series, ALL_TIME, MAX_STEP_INDEX, is_in_place);
	if (fault_list_has_correction(&cleaner->faults, MAX_STEP_INDEX))
		exclude_faulty_values(&cleaner->faults, MAX_STEP_INDEX, edit_rows(cleaner));
	if (datum == DATUM_NEWEST)
		align_datums(&cleaner->faults, MAX_STEP_INDEX, &cleaner->rows);
	return cleaner->rows;
}
