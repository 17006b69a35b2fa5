/*
 * feature_context.c
 *		Positioning a FeatureContext at an issue time, and deriving its status flags.
 */
#include "forecast/features/feature_context.h"

#include "forecast/config/defaults.h"
#include "forecast/config/status_flags.h"
#include "math/min_max.h"
#include "math/random.h"

/* A missing or out-of-range observation in this many latest steps sets a status flag. */
#define RECENT_STEPS 8

/*
 * An observation is out of range if it lies outside the training range by this fraction of that
 * range, or is negative in a nonnegative column.
 */
#define RANGE_MARGIN 0.05F
#define ROUNDING_TOLERANCE 1e-4F

FeatureContext *
feature_context_create(const Runtime *runtime, const Schema *schema, const FeatureSpec *spec,
					   const Timeline *timeline)
{
	FeatureContext *context = runtime->allocate(1, sizeof(FeatureContext));
	size_t row_length = (size_t) spec->horizon + 1;
	size_t simulation_steps = spec->has_runoff_model ? (size_t) spec->max_lag + row_length : 1;

	context->schema = schema;
	context->window = dense_window_create(runtime, spec, timeline);
	context->last_visible =
		runtime->allocate(2 * (size_t) spec->column_count + row_length, sizeof(int));
	context->latest_indexes = context->last_visible + spec->column_count;
	context->future_gap_counts = context->latest_indexes + spec->column_count;
	context->future_values = runtime->allocate(spec->column_count * row_length, sizeof(float));
	context->future_sums = runtime->allocate(spec->column_count * row_length, sizeof(double));
	context->forcing = runtime->allocate(simulation_steps, sizeof(Forcing));
	context->sqrt_flows = runtime->allocate(
		simulation_steps * RUNOFF_SET_COUNT * (1 + RESERVOIR_COUNT), sizeof(float));
	context->reservoirs = context->sqrt_flows + simulation_steps * RUNOFF_SET_COUNT;
	if (feature_spec_is_general(spec))
		context->history = history_create(runtime, feature_spec_get_window_steps(spec),
										  spec->horizon, spec->period);
	return context;
}

void
feature_context_release(FeatureContext *context)
{
	const Runtime *runtime = context->window->runtime;

	dense_window_release(context->window);
	runtime->release(context->last_visible);
	runtime->release(context->future_values);
	runtime->release(context->future_sums);
	runtime->release(context->forcing);
	runtime->release(context->sqrt_flows);
	runtime->release(context->history);
	runtime->release(context);
}

static bool
is_column_used(const FeatureContext *context, int column)
{
	return context->window->series_parameters->scalers[column].scale > 0 &&
		   context->window->spec->properties[column].kind != COLUMN_CONSTANT;
}

/* No value is due at a closed step of the series' weekly schedule. index is in the window. */
static bool
is_closed_step(const FeatureContext *context, int index)
{
	const DenseWindow *window = context->window;

	return schema_is_closed_step(context->schema, window->series_parameters->name, window->timeline,
								 window->first_step + index);
}

static bool
is_used_future_covariate(const FeatureContext *context, int column)
{
	return context->schema->columns[column].role == ROLE_FUTURE_COVARIATE &&
		   is_column_used(context, column);
}

static void
find_latest_observations(FeatureContext *context, InputMask mask)
{
	const DenseWindow *window = context->window;

	for (int column = 0; column < window->spec->column_count; column++)
	{
		bool is_column_masked = mask.covariate_column == 0 || mask.covariate_column == column;
		int masked_steps = column == TARGET_COLUMN ? mask.target_steps
						   : is_column_masked      ? mask.covariate_steps
												   : 0;
		int last_visible = int_max(context->oldest_index, context->issue_index - masked_steps);
		int latest = window->columns[column].latest_indexes[last_visible];

		context->last_visible[column] = last_visible;
		context->latest_indexes[column] = latest < context->oldest_index ? -1 : latest;
	}
}

static double
get_forward_filled_value(const Series *weather, int64_t step_index, int column, int fill_steps)
{
	double value = NAN;

	for (int lag = 0; lag <= fill_steps && isnan(value); lag++)
		value = series_get_value(weather, step_index - lag, column);
	return value;
}

static float
get_run_value(const FeatureContext *context, const Series *weather, int column, int lead,
			  bool is_scenario)
{
	const DenseWindow *window = context->window;
	const FeatureSpec *spec = window->spec;
	const ColumnScaler *scaler = &window->series_parameters->scalers[column];
	int64_t step_index = window->first_step + context->issue_index + lead;
	float value =
		column_scaler_apply(scaler,
							get_forward_filled_value(weather, step_index, column,
													 spec->properties[column].forward_fill_steps)) -
		scaler->mean;

	if (spec->weather_corrections == NULL || is_scenario)
		return value;

	WeatherCorrection correction = spec->weather_corrections[column * spec->horizon + lead - 1];

	value = correction.offset + correction.gain * value;
	return spec->properties[column].kind == COLUMN_RAIN && value < scaler->min - scaler->mean
			   ? scaler->min - scaler->mean
			   : value;
}

/* Multiplies the rain by one random factor and, from a random lead on, replaces it by past rain. */
static void
add_weather_error(const FeatureContext *context, int column, float *future_values)
{
	const DenseWindow *window = context->window;
	const ColumnScaler *scaler = &window->series_parameters->scalers[column];
	Random random = random_create(window->first_step + context->issue_index, 0);
	float factor = (float) exp(RAIN_FORECAST_LOG_ERROR *
							   (random_normal(&random) - RAIN_FORECAST_LOG_ERROR / 2));
	double correct_days =
		RAIN_FORECAST_SKILL_DAYS * log(RAIN_FORECAST_SKILL / (1 - random_uniform(&random)));
	size_t shift = random_index(&random, (size_t) context->issue_index + 1);

	for (int lead = 1; lead <= window->spec->horizon; lead++)
	{
		float rain =
			lead * window->timeline->step_days <= correct_days
				? future_values[lead]
				: window->columns[column].scaled[(shift + lead) % (context->issue_index + 1)];

		if (!isnan(future_values[lead] + rain))
			future_values[lead] =
				scaler->min + factor * (rain + scaler->mean - scaler->min) - scaler->mean;
	}
}

static void
load_future_values(FeatureContext *context, int column, const Series *weather, InputMask mask)
{
	const DenseWindow *window = context->window;
	float *future_values =
		context->future_values + feature_context_get_future_offset(context, column);
	int visible_leads = context->schema->columns[column].role == ROLE_FUTURE_COVARIATE
							? window->spec->horizon - mask.trailing_leads
							: 0;

	for (int lead = 1; lead <= window->spec->horizon; lead++)
		future_values[lead] = lead > visible_leads ? NAN
							  : weather
								  ? get_run_value(context, weather, column, lead, mask.is_scenario)
								  : window->columns[column].scaled[context->issue_index + lead];
	if (mask.has_weather_error && weather == NULL &&
		window->spec->properties[column].kind == COLUMN_RAIN)
		add_weather_error(context, column, future_values);
}

/* Imputes missing rain with its mean, and any other covariate with its last value. */
static void
sum_future_values(FeatureContext *context, int column)
{
	const DenseWindow *window = context->window;
	const float *future_values =
		context->future_values + feature_context_get_future_offset(context, column);
	double *sums = context->future_sums + feature_context_get_future_offset(context, column);
	bool is_persistent = window->spec->properties[column].kind != COLUMN_RAIN;
	int latest = context->latest_indexes[column];
	float imputed_value = is_persistent && latest >= 0 ? window->columns[column].scaled[latest] : 0;
	int is_counted = is_used_future_covariate(context, column);
	int gap_count = 0;

	for (int lead = 1; lead <= window->spec->horizon; lead++)
	{
		bool is_missing = isnan(future_values[lead]);

		sums[lead] = sums[lead - 1] + (is_missing ? imputed_value : future_values[lead]);
		imputed_value = is_persistent && !is_missing ? future_values[lead] : imputed_value;
		gap_count +=
			is_missing && is_counted && !is_closed_step(context, context->issue_index + lead);
		context->future_gap_counts[lead] += gap_count;
	}
	context->future_column_count += is_counted;
}

static void
load_future_covariates(FeatureContext *context, const Series *weather, InputMask mask)
{
	const DenseWindow *window = context->window;
	const FeatureSpec *spec = window->spec;
	Series archived_run = series_find_archived_run(&window->series, spec->horizon,
												   window->first_step + context->issue_index);

	if (weather == NULL && (archived_run.row_count > 0 || window->series.archive.is_dense))
		weather = &archived_run;
	context->future_column_count = 0;
	for (int lead = 1; lead <= spec->horizon; lead++)
		context->future_gap_counts[lead] = 0;
	for (int column = 1; column < spec->column_count; column++)
	{
		load_future_values(context, column, weather, mask);
		if (context->schema->columns[column].role == ROLE_FUTURE_COVARIATE)
			sum_future_values(context, column);
	}
}

static void
compute_future_forcing(const FeatureContext *context, Forcing *forcing)
{
	const DenseWindow *window = context->window;
	int temperature_column = window->spec->temperature_column;
	float temperature =
		dense_window_get_forcing(window, context->issue_index, context->last_visible).temperature;
	float values[MAX_COLUMNS];

	values[TARGET_COLUMN] = NAN;
	for (int lead = 1; lead <= window->spec->horizon; lead++)
	{
		int index = context->issue_index + lead;

		for (int column = 1; column < window->spec->column_count; column++)
			values[column] =
				context->future_values[feature_context_get_future_offset(context, column) + lead];
		temperature =
			isnan(values[temperature_column])
				? dense_window_extrapolate_temperature(window, temperature, index - 1, index)
				: values[temperature_column];
		forcing[lead - 1] = window->forcing[index];
		forcing[lead - 1].rain = runoff_combine_rain(window, values);
		forcing[lead - 1].temperature = temperature;
	}
}

/* The window's simulation is valid up to the first masked step; this one continues from there. */
static void
simulate_runoff(FeatureContext *context)
{
	const DenseWindow *window = context->window;

	context->branch_index = context->issue_index;
	for (int column = 1; column < window->spec->column_count; column++)
		context->branch_index = int_min(context->branch_index, context->last_visible[column]);

	int past_steps = context->issue_index - context->branch_index;

	for (int step = 0; step < past_steps; step++)
		context->forcing[step] = dense_window_get_forcing(window, context->branch_index + 1 + step,
														  context->last_visible);
	compute_future_forcing(context, context->forcing + past_steps);
	runoff_simulate(&(RunoffSimulation){
		.lane_count = RUNOFF_SET_COUNT,
		.step_days = (float) window->timeline->step_days,
		.parameters = window->series_parameters->runoff_model->parameters[0],
		.initial_reservoirs = window->reservoirs +
							  (size_t) context->branch_index * RESERVOIR_COUNT * RUNOFF_SET_COUNT,
		.forcing = context->forcing,
		.step_count = past_steps + window->spec->horizon,
		.sqrt_flows = context->sqrt_flows,
		.reservoirs = past_steps > 0 ? context->reservoirs : NULL});
}

bool
feature_context_seek(FeatureContext *context, int64_t step_index, const Series *weather,
					 InputMask mask)
{
	const DenseWindow *window = context->window;

	context->issue_index = (int) (step_index - window->first_step);
	context->oldest_index = context->issue_index - window->spec->max_lag + 1;
	if (context->history != NULL)
		context->history->count = 0;
	find_latest_observations(context, mask);
	if (context->latest_indexes[TARGET_COLUMN] < 0)
		return false;
	context->issue_days = window->timeline->get_local_days(window->timeline->context, step_index);
	load_future_covariates(context, weather, mask);
	if (window->spec->has_runoff_model)
		simulate_runoff(context);
	return true;
}

static int
get_value_flags(const ColumnScaler *scaler, const float *values, int count)
{
	float margin = RANGE_MARGIN * (scaler->max - scaler->min);
	float zero =
		scaler->is_nonnegative ? column_scaler_apply(scaler, 0) - ROUNDING_TOLERANCE : -INFINITY;
	float lower_limit = scaler->min - margin > zero ? scaler->min - margin : zero;
	int status_flags = 0;

	for (int i = 0; i < count; i++)
	{
		float value = values[i] + scaler->mean;

		if (!(value >= lower_limit && value <= scaler->max + margin))
			status_flags |= isnan(value) ? FLAG_GAPS : FLAG_BEYOND_RANGE;
	}
	return status_flags;
}

/*
 * A stale target and missing future covariates have separate flags, so they do not set FLAG_GAPS.
 */
static int
get_column_flags(const FeatureContext *context, int column)
{
	const DenseWindow *window = context->window;
	const ColumnScaler *scaler = &window->series_parameters->scalers[column];
	const float *future_values =
		context->future_values + feature_context_get_future_offset(context, column) + 1;
	int first = int_max(context->oldest_index, context->issue_index - RECENT_STEPS + 1);
	int last = column == TARGET_COLUMN ? context->latest_indexes[column] : context->issue_index;
	int status_flags = 0;

	for (int index = first; index <= last; index++)
	{
		int flags = get_value_flags(scaler, window->columns[column].scaled + index, 1);

		if (flags != FLAG_GAPS || !is_closed_step(context, index))
			status_flags |= flags;
	}
	if (is_used_future_covariate(context, column))
		status_flags |=
			get_value_flags(scaler, future_values, window->spec->horizon) & FLAG_BEYOND_RANGE;
	return status_flags;
}

int
feature_context_get_status_flags(const FeatureContext *context)
{
	const DenseWindow *window = context->window;
	const int *counts = window->columns[TARGET_COLUMN].prefix_counts;
	int status_flags = 0;

	for (int column = 0; column < window->spec->column_count; column++)
		if (is_column_used(context, column))
			status_flags |= get_column_flags(context, column);
	for (int index = context->latest_indexes[TARGET_COLUMN] + 1;
		 index <= context->issue_index && (status_flags & FLAG_STALE_TARGET) == 0; index++)
		if (!is_closed_step(context, index))
			status_flags |= FLAG_STALE_TARGET;
	if (counts[context->oldest_index + (window->spec->max_lag + 1) / 2] ==
		counts[context->oldest_index])
		status_flags |= FLAG_SHORT_HISTORY;
	if (context->future_gap_counts[window->spec->horizon] > 0)
		status_flags |= FLAG_NO_FUTURE_WEATHER;
	return status_flags;
}
