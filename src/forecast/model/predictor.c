/*
 * predictor.c
 *		Encoding batches of issue times, running the ensemble and decoding its outputs.
 */
#include "forecast/model/predictor.h"

#include "forecast/config/format_constants.h"
#include "forecast/model/component_batch.h"
#include "forecast/model/row_cleaner.h"
#include "forecast/model/series_domains.h"
#include "math/min_max.h"

#define BATCH_ROWS 96

struct Predictor
{
	const Runtime *runtime;
	const Forecaster *model;
	const Timeline *timeline;
	ComponentBatch components[MAX_COMPONENTS];
	FeatureContext *context;
	InputMask mask;
	float *features;
	SeriesParameters estimated_parameters; /* estimated for an untrained series */

	RowCleaner cleaner;
	bool are_rows_clean;
	const Series *series;
	const SeriesParameters *trained_parameters; /* NULL for an untrained series */
	const Weather *weather;
	const int64_t *step_indexes;
	size_t issue_count;
	size_t encoded_count; /* entries of step_indexes encoded so far */
	size_t window_end;    /* the first entry of step_indexes beyond the loaded window */
	size_t usable_run_count;

	/* A batch has one row for each weather member of each forecast. */
	int capacity;
	int row_count;
	float *interval_scales;
	float *distributions;
	int forecast_count;
	int returned_count;
	Forecast forecasts[BATCH_ROWS];
	bool closed_leads[MAX_HORIZON]; /* of the forecast returned last */
};

/*
 * Builds the runoff model for untrained series from parameter sets spread over the trained series.
 */
static RunoffModel *
create_fallback_runoff_model(const Runtime *runtime, const Forecaster *model)
{
	RunoffModel *fallback = runtime->allocate(1, sizeof(RunoffModel));

	*fallback = *model->trained_series[0].runoff_model;
	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
	{
		const RunoffModel *source =
			model->trained_series[set * model->series_count / RUNOFF_SET_COUNT].runoff_model;

		for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
			fallback->parameters[i][set] = source->parameters[i][set];
		fallback->offset[set] = source->offset[set];
		fallback->gain[set] = source->gain[set];
	}
	return fallback;
}

Predictor *
predictor_create(const Runtime *runtime, const Forecaster *model, const Timeline *timeline)
{
	Predictor *predictor = runtime->allocate(1, sizeof(Predictor));

	predictor->runtime = runtime;
	predictor->model = model;
	predictor->timeline = timeline;
	for (int i = 0; i < model->component_count; i++)
		predictor->components[i] = component_batch_create(runtime, model, &model->components[i]);
	predictor->context = feature_context_create(runtime, &model->schema, &model->spec, timeline);
	predictor->cleaner = row_cleaner_create(runtime, model, timeline);
	predictor->features = runtime->allocate(model->spec.feature_count, sizeof(float));
	predictor->estimated_parameters.scalers =
		runtime->allocate(model->spec.column_count, sizeof(ColumnScaler));
	if (model->spec.has_runoff_model)
		predictor->estimated_parameters.runoff_model = create_fallback_runoff_model(runtime, model);
	return predictor;
}

void
predictor_release(Predictor *predictor)
{
	for (int i = 0; i < predictor->model->component_count; i++)
		component_batch_release(&predictor->components[i]);
	row_cleaner_release(&predictor->cleaner);
	feature_context_release(predictor->context);
	predictor->runtime->release(predictor->interval_scales);
	predictor->runtime->release(predictor->features);
	predictor->runtime->release(predictor->estimated_parameters.scalers);
	predictor->runtime->release(predictor->estimated_parameters.runoff_model);
	predictor->runtime->release(predictor);
}

static void
reserve_batch(Predictor *predictor, int row_count)
{
	if (row_count <= predictor->capacity)
		return;

	size_t cell_count = (size_t) row_count * predictor->model->horizon;

	for (int i = 0; i < predictor->model->component_count; i++)
		component_batch_reserve(&predictor->components[i], row_count);
	predictor->runtime->release(predictor->interval_scales);
	predictor->interval_scales =
		predictor->runtime->allocate(cell_count * (1 + DISTRIBUTION_ROW_COUNT), sizeof(float));
	predictor->distributions = predictor->interval_scales + cell_count;
	predictor->capacity = row_count;
}

void
predictor_open(Predictor *predictor, const Series *series, const Weather *weather,
			   const int64_t *step_indexes, size_t issue_count)
{
	predictor->series = series;
	predictor->trained_parameters = forecaster_find_series(predictor->model, series->name);
	predictor->weather = weather;
	predictor->step_indexes = step_indexes;
	predictor->issue_count = issue_count;
	predictor->encoded_count = predictor->window_end = predictor->usable_run_count = 0;
	predictor->forecast_count = predictor->returned_count = 0;
}

void
predictor_set_mask(Predictor *predictor, InputMask mask)
{
	predictor->mask = mask;
}

void
predictor_skip_quality_control(Predictor *predictor)
{
	predictor->are_rows_clean = true;
}

static void
load_window(Predictor *predictor)
{
	const Forecaster *model = predictor->model;
	const int64_t *step_indexes = predictor->step_indexes;
	const SeriesParameters *parameters = predictor->trained_parameters;
	RowCleaner *cleaner = &predictor->cleaner;
	int64_t first = step_indexes[predictor->encoded_count];
	int64_t last = step_min(dense_window_get_last_issue(&model->spec, first),
							step_indexes[predictor->issue_count - 1]);
	StepRange fit_steps =
		forecaster_choose_fit_steps(predictor->runtime, model, predictor->series, first);
	size_t end = predictor->encoded_count + 1;

	last = step_min(last, fit_steps.first + model->lookback - 1);
	if (predictor->are_rows_clean)
		cleaner->rows = *predictor->series;
	else
		last = step_min(
			last, row_cleaner_prepare_window(cleaner, predictor->series, fit_steps, first, last));
	if (parameters == NULL)
	{
		parameters = &predictor->estimated_parameters;
		series_parameters_estimate(predictor->runtime, &model->spec, &cleaner->rows,
								   fit_steps.first, fit_steps.last, &model->trained_series[0],
								   &predictor->estimated_parameters);
		predictor->estimated_parameters.domain =
			forecaster_infer_domain(predictor->runtime, model, &cleaner->rows, fit_steps);
	}
	while (end < predictor->issue_count && step_indexes[end] <= last)
		end++;
	dense_window_load(predictor->context->window, &cleaner->rows, parameters, first,
					  step_indexes[end - 1]);
	predictor->window_end = end;
}

/* Returns the newest weather run that the next issue step may use, or NULL. */
static const WeatherRun *
find_usable_run(Predictor *predictor)
{
	const Weather *weather = predictor->weather;

	if (weather == NULL)
		return NULL;
	while (predictor->usable_run_count < weather->run_count &&
		   weather->runs[predictor->usable_run_count].usable_from <=
			   predictor->step_indexes[predictor->encoded_count])
		predictor->usable_run_count++;
	return predictor->usable_run_count > 0
			   ? weather_get_run(weather, predictor->usable_run_count - 1)
			   : NULL;
}

/* Returns the fraction of the past max_lag steps at which a river's temperature is missing. */
static float
measure_missing_temperature(const FeatureContext *context)
{
	const FeatureSpec *spec = context->window->spec;
	const int *counts = context->window->columns[spec->temperature_column].prefix_counts;

	if (spec->temperature_column == 0)
		return 0;
	return 1 - (float) (counts[context->last_visible[spec->temperature_column] + 1] -
						counts[context->oldest_index]) /
				   (float) spec->max_lag;
}

/*
 * Interpolates toward the AVAILABILITY_NO_FUTURE factor by the missing fraction of future values.
 */
static void
compute_interval_scales(const Predictor *predictor, bool is_single_run, float *interval_scales)
{
	const FeatureContext *context = predictor->context;
	const size_t horizon = (size_t) predictor->model->horizon;
	const float *calibrated_scales = predictor->model->interval_scales;
	bool is_stale = context->latest_indexes[TARGET_COLUMN] < context->issue_index;
	float missing_temperature = measure_missing_temperature(context);

	for (size_t lead = 0; lead < horizon; lead++)
	{
		float base_scale =
			calibrated_scales[(is_stale ? AVAILABILITY_STALE_TARGET : AVAILABILITY_COMPLETE) *
								  horizon +
							  lead];

		if (is_single_run)
			base_scale *= calibrated_scales[AVAILABILITY_WEATHER_RUN * horizon + lead] /
						  calibrated_scales[AVAILABILITY_COMPLETE * horizon + lead];

		base_scale *= 1 + missing_temperature *
							  (calibrated_scales[AVAILABILITY_NO_TEMPERATURE * horizon + lead] /
								   calibrated_scales[AVAILABILITY_COMPLETE * horizon + lead] -
							   1);

		float missing_fraction =
			(float) context->future_gap_counts[lead + 1] /
			(float) int_max(1, context->future_column_count * ((int) lead + 1));

		interval_scales[lead] =
			context->window->series_parameters->interval_scale *
			(base_scale +
			 missing_fraction *
				 (calibrated_scales[AVAILABILITY_NO_FUTURE * horizon + lead] - base_scale));
	}
}

static void
encode_row(Predictor *predictor, bool is_single_run)
{
	const Forecaster *model = predictor->model;
	size_t row = (size_t) predictor->row_count++;

	encode_components(predictor->components, row, predictor->context, predictor->features,
					  predictor->trained_parameters);
	compute_interval_scales(predictor, is_single_run,
							predictor->interval_scales + row * model->horizon);
}

static void
encode_forecast(Predictor *predictor, const WeatherRun *run, int member_count)
{
	const Forecaster *model = predictor->model;
	FeatureContext *context = predictor->context;
	Forecast *forecast = &predictor->forecasts[predictor->forecast_count++];
	InputMask mask = predictor->mask;

	if (predictor->encoded_count == predictor->window_end)
		load_window(predictor);
	if (predictor->weather && run == NULL)
		mask.trailing_leads = model->horizon;
	mask.is_scenario = run != NULL && run->usable_from == -MAX_STEP_INDEX;
	*forecast = (Forecast){
		.step_index = predictor->step_indexes[predictor->encoded_count++],
		.status_flags = predictor->trained_parameters ? 0 : FLAG_UNTRAINED_SERIES,
		.observed = NAN,
		.suspect_value = NAN,
		.rows = &predictor->cleaner.rows,
		.max_lag = model->spec.max_lag,
		.weather_run = (int64_t) predictor->usable_run_count - 1,
		.distributions = predictor->distributions +
						 (size_t) predictor->row_count * DISTRIBUTION_ROW_COUNT * model->horizon,
		.head = feature_spec_is_general(&model->spec) ? &model->window_head : &model->head,
		.scaler = context->window->series_parameters->scalers[TARGET_COLUMN],
		.runtime = predictor->runtime,
		.copula = model->copula,
		.tail_shape = model->tail_shape,
		.closed_leads = predictor->closed_leads};
	forecast->status_flags |=
		row_cleaner_get_status_flags(&predictor->cleaner, forecast->step_index);
	column_scaler_move(&forecast->scaler, predictor->cleaner.target_offset);
	forecaster_resolve_domain(model, forecast, context->window->series_parameters->domain,
							  predictor->cleaner.target_offset != 0);
	for (int member = 0; member < member_count; member++)
	{
		predictor->runtime->check_interrupt();
		if (!feature_context_seek(context, forecast->step_index, run ? &run->members[member] : NULL,
								  mask))
		{
			forecast->status_flags |= FLAG_NO_TARGET;
			return;
		}
		forecast->status_flags |= feature_context_get_status_flags(context);
		encode_row(predictor, run != NULL && !mask.is_scenario && member_count == 1);
	}
	forecast->scenario_count = member_count;
	forecast->observed_step = context->window->first_step + context->latest_indexes[TARGET_COLUMN];
	forecast->observed =
		series_get_value(predictor->series, forecast->observed_step, TARGET_COLUMN);
	forecast->suspect_value = row_cleaner_find_suspect_value(
		&predictor->cleaner, predictor->series, forecast->observed_step, forecast->step_index);
}

static void
encode_batch(Predictor *predictor)
{
	predictor->row_count = predictor->forecast_count = predictor->returned_count = 0;
	while (predictor->encoded_count < predictor->issue_count &&
		   predictor->forecast_count < BATCH_ROWS)
	{
		const WeatherRun *run = find_usable_run(predictor);
		int member_count = run ? run->member_count : 1;

		if (predictor->forecast_count == 0)
			reserve_batch(predictor, int_max(member_count,
											 (int) size_min(BATCH_ROWS, predictor->issue_count)));

		/* The forecasts of a batch point to the cleaned rows of one window. */
		if (predictor->row_count + member_count > predictor->capacity ||
			(predictor->forecast_count > 0 && predictor->encoded_count == predictor->window_end))
			return;
		encode_forecast(predictor, run, member_count);
	}
}

const Forecast *
predictor_next(Predictor *predictor)
{
	if (predictor->returned_count == predictor->forecast_count)
	{
		if (predictor->encoded_count == predictor->issue_count)
			return NULL;
		encode_batch(predictor);
		if (predictor->row_count > 0)
			blend_components(predictor->components, predictor->trained_parameters,
							 predictor->row_count, predictor->interval_scales,
							 predictor->distributions);
	}

	const Forecast *forecast = &predictor->forecasts[predictor->returned_count++];

	for (int lead = 1; lead <= predictor->model->horizon; lead++)
		predictor->closed_leads[lead - 1] =
			schema_is_closed_step(&predictor->model->schema, predictor->series->name,
								  predictor->timeline, forecast->step_index + lead);
	return forecast;
}
