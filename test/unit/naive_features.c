/*
 * naive_features.c
 *		A reference implementation of every feature kind, for comparison with extract_features.
 */
#include "unit/naive_features.h"

#include "unit/testing.h"

#define NO_STEP INT64_MIN

typedef enum ValueForm
{
	FORM_SCALED,
	FORM_TRANSFORMED
} ValueForm;

static bool
is_rain(const NaiveContext *context, int column)
{
	return context->spec->properties[column].kind == COLUMN_RAIN;
}

static int64_t
get_oldest_step(const NaiveContext *context)
{
	return context->issue_step - context->spec->max_lag + 1;
}

static bool
is_masked(const NaiveContext *context, int column, int64_t step)
{
	int64_t lead = step - context->issue_step;

	if (column == TARGET_COLUMN)
		return lead > -context->mask.target_steps;
	if (lead <= 0)
		return lead > -context->mask.covariate_steps;
	return lead > context->spec->horizon - context->mask.trailing_leads;
}

/* Returns an observation minus its training mean, or NaN if it is missing or masked. */
static double
get_value(const NaiveContext *context, int column, int64_t step, ValueForm form)
{
	const ColumnScaler *scaler = &context->parameters->scalers[column];
	double scaled =
		(series_get_value(context->series, step, column) - scaler->offset) / scaler->scale;

	if (is_masked(context, column, step))
		return NAN;
	if (form == FORM_SCALED)
		return scaled - scaler->mean;

	const double transformed[] = {[TRANSFORM_NONE] = scaled,
								  [TRANSFORM_SQRT] = sqrt(scaled),
								  [TRANSFORM_LOG] = log(scaled + 0.01) / 2};

	return transformed[context->spec->properties[column].transform] - scaler->transformed_mean;
}

/* Returns the last step in first .. last at which column is observed, or NO_STEP. */
static int64_t
find_last_observation(const NaiveContext *context, int column, int64_t first, int64_t last)
{
	for (int64_t step = last; step >= first; step--)
		if (!isnan(get_value(context, column, step, FORM_SCALED)))
			return step;
	return NO_STEP;
}

static int64_t
find_latest_step(const NaiveContext *context, int column)
{
	return find_last_observation(context, column, get_oldest_step(context), context->issue_step);
}

static double
get_latest_value(const NaiveContext *context, int column, ValueForm form)
{
	int64_t step = find_latest_step(context, column);

	return step == NO_STEP ? 0 : get_value(context, column, step, form);
}

/*
 * Returns the value at step, which may be a lead. Missing rain is imputed with its mean, and any
 * other column with its previous observation in the look-back, or else its latest.
 */
static double
get_imputed_value(const NaiveContext *context, int column, int64_t step, ValueForm form)
{
	int64_t observed_step = find_last_observation(context, column, get_oldest_step(context), step);

	if (is_rain(context, column) && observed_step != step)
		return 0;
	return observed_step == NO_STEP ? get_latest_value(context, column, form)
									: get_value(context, column, observed_step, form);
}

/* Returns the mean transformed observation at last, last - stride, ... >= first; NaN if none. */
static double
average_observations(const NaiveContext *context, int column, int64_t first, int64_t last,
					 int stride)
{
	double sum = 0;
	int count = 0;

	for (int64_t step = last; step >= first && step >= get_oldest_step(context); step -= stride)
	{
		double value = get_value(context, column, step, FORM_TRANSFORMED);

		sum += isnan(value) ? 0 : value;
		count += !isnan(value);
	}
	return count > 0 ? sum / count : NAN;
}

static double
average_imputed_values(const NaiveContext *context, int column, int64_t first, int64_t last)
{
	double sum = 0;

	for (int64_t step = first; step <= last; step++)
		sum += get_imputed_value(context, column, step, FORM_SCALED);
	return sum / (double) (last - first + 1);
}

static double
compute_window_mean(const NaiveContext *context, int column, int64_t first, int64_t last)
{
	if (is_rain(context, column))
		return average_imputed_values(context, column, first, last);

	double mean = average_observations(context, column, first, last, 1);

	return isnan(mean) ? get_imputed_value(context, column, last, FORM_TRANSFORMED) : mean;
}

static double
compute_log_age(const NaiveContext *context, int column)
{
	int64_t step = find_latest_step(context, column);

	return log1p(
		(double) (context->issue_step - (step == NO_STEP ? get_oldest_step(context) : step)));
}

static double
compute_future_seasonal(const NaiveContext *context, const Feature *feature, int exponent)
{
	int64_t step = context->issue_step + feature->first_offset;
	int64_t past_step = step - feature->last_offset * context->spec->season_steps[feature->variant];

	return pow(get_imputed_value(context, feature->column, step, FORM_SCALED), exponent) -
		   pow(get_imputed_value(context, feature->column, past_step, FORM_SCALED), exponent);
}

static double
compute_missing_fraction(const NaiveContext *context, int64_t first, int64_t last)
{
	double missing_count = 0;
	double count = 0;

	for (int column = 1; column < context->spec->column_count; column++)
		for (int64_t step = first; step <= last; step++)
		{
			missing_count += isnan(get_value(context, column, step, FORM_SCALED)) ? 1 : 0;
			count++;
		}
	return missing_count / count;
}

static double
compute_harmonic(const NaiveContext *context, const Feature *feature)
{
	const double period_days[] = {[SEASON_DAY] = 1, [SEASON_WEEK] = 7, [SEASON_YEAR] = 365.2425};
	double angle = 2 * M_PI * feature->first_offset * (double) context->issue_step /
				   period_days[feature->variant / 2];

	return feature->variant % 2 == 0 ? cos(angle) : sin(angle);
}

/* Returns the mean target at 1 .. feature->last_offset periods before step; NaN if none. */
static double
compute_seasonal_mean(const NaiveContext *context, const Feature *feature, int64_t step)
{
	int period = context->spec->season_steps[feature->variant];

	return average_observations(context, TARGET_COLUMN, step - feature->last_offset * period,
								step - period, period);
}

static double
subtract_from_seasonal_mean(const NaiveContext *context, const Feature *feature, double reference)
{
	double difference =
		compute_seasonal_mean(context, feature, context->issue_step + feature->first_offset) -
		reference;

	return isnan(difference) ? 0 : difference;
}

static double
compute_climatology(const NaiveContext *context, int64_t step)
{
	const float *coefficients = context->parameters->runoff_model->climatology;
	double angle = 2 * M_PI * (double) step / 365.2425;

	return coefficients[0] + coefficients[1] * cos(angle) + coefficients[2] * sin(angle);
}

/* The last observed anomaly decays toward climatology with a time constant of 4 days. */
static double
compute_temperature(const NaiveContext *context, int64_t step)
{
	int column = context->spec->temperature_column;
	int64_t observed_step = find_last_observation(context, column, context->simulation_start, step);

	if (column == 0 || observed_step == NO_STEP)
		return compute_climatology(context, step);

	double anomaly = get_value(context, column, observed_step, FORM_SCALED) -
					 compute_climatology(context, observed_step);

	return compute_climatology(context, step) + anomaly * exp((double) (observed_step - step) / 4);
}

/* Returns the rain as a multiple of its mean, or 1 if it is missing. Supports one rain column. */
static double
compute_rain(const NaiveContext *context, int64_t step)
{
	for (int column = 1; column < context->spec->column_count; column++)
	{
		double value = get_value(context, column, step, FORM_SCALED);

		if (context->spec->properties[column].is_runoff_rain && !isnan(value))
			return fmax(0, 1 + value / context->parameters->scalers[column].mean);
	}
	return 1;
}

void
naive_simulate_runoff(NaiveContext *context)
{
	int restart_steps = context->spec->restart_steps;
	int64_t start = (context->issue_step / restart_steps - 1) * restart_steps;
	int step_count = (int) (context->issue_step - start) + 1 + context->spec->horizon;
	size_t row_size = RUNOFF_SET_COUNT * sizeof(float);
	Forcing *forcing = test_runtime.allocate(step_count, sizeof(Forcing));

	context->simulation_start = start;
	context->root_flows = test_runtime.allocate(step_count, row_size);
	context->reservoirs = test_runtime.allocate(step_count, RESERVOIR_COUNT * row_size);
	for (int i = 0; i < step_count; i++)
	{
		double angle = 2 * M_PI * (double) (start + i) / 365.2425;

		forcing[i] = (Forcing){.rain = (float) compute_rain(context, start + i),
							   .temperature = (float) compute_temperature(context, start + i),
							   .season_cosine = (float) cos(angle),
							   .season_sine = (float) sin(angle)};
	}
	runoff_simulate(
		&(RunoffSimulation){.lane_count = RUNOFF_SET_COUNT,
							.step_days = 1,
							.parameters = context->parameters->runoff_model->parameters[0],
							.forcing = forcing,
							.step_count = step_count,
							.sqrt_flows = context->root_flows,
							.reservoirs = context->reservoirs});
	test_runtime.release(forcing);
}

/* Returns one parameter set's estimate of the transformed target. */
static double
get_simulated_target(const NaiveContext *context, int64_t step, int set)
{
	const RunoffModel *model = context->parameters->runoff_model;
	double root_flow =
		context->root_flows[(step - context->simulation_start) * RUNOFF_SET_COUNT + set];

	return model->offset[set] + model->gain[set] * root_flow;
}

static double
average_simulated_targets(const NaiveContext *context, int64_t first, int64_t last)
{
	double sum = 0;

	for (int64_t step = first; step <= last; step++)
		for (int set = 0; set < RUNOFF_SET_COUNT; set++)
			sum += get_simulated_target(context, step, set);
	return sum / (double) (last - first + 1) / RUNOFF_SET_COUNT;
}

static double
compute_runoff_change(const NaiveContext *context, int64_t step)
{
	int64_t latest_step = find_latest_step(context, TARGET_COLUMN);

	return average_simulated_targets(context, step, step) -
		   average_simulated_targets(context, latest_step, latest_step);
}

static double
compute_runoff_spread(const NaiveContext *context, int64_t step)
{
	int64_t latest_step = find_latest_step(context, TARGET_COLUMN);
	double mean = compute_runoff_change(context, step);
	double sum = 0;

	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
		sum += pow(get_simulated_target(context, step, set) -
					   get_simulated_target(context, latest_step, set) - mean,
				   2);
	return sqrt(sum / RUNOFF_SET_COUNT);
}

/* The offsets count back from the latest target. A window excludes steps with masked inputs. */
static double
compute_runoff_residual(const NaiveContext *context, const Feature *feature)
{
	int64_t oldest_step = get_oldest_step(context);
	int64_t latest_step = find_latest_step(context, TARGET_COLUMN);
	int64_t first = latest_step - feature->last_offset;
	int64_t last = latest_step - feature->first_offset;

	if (first < oldest_step)
		first = oldest_step;
	if (feature->first_offset == feature->last_offset)
	{
		int64_t step = find_last_observation(context, TARGET_COLUMN, oldest_step, first);

		first = last = step == NO_STEP ? latest_step : step;
	}
	else if (last > context->issue_step - context->mask.covariate_steps)
		last = context->issue_step - context->mask.covariate_steps;

	double observed = average_observations(context, TARGET_COLUMN, first, last, 1);

	return isnan(observed) ? 0 : observed - average_simulated_targets(context, first, last);
}

static double
compute_reservoir_level(const NaiveContext *context, int reservoir)
{
	int64_t row = (context->issue_step - context->simulation_start) * RESERVOIR_COUNT + reservoir;
	double sum = 0;

	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
		sum += context->reservoirs[row * RUNOFF_SET_COUNT + set];
	return sqrt(fabs(sum) / RUNOFF_SET_COUNT);
}

double
naive_compute_feature(const NaiveContext *context, const Feature *feature)
{
	int column = feature->column;
	double mean = context->parameters->scalers[column].mean;
	int64_t first_lag_step = context->issue_step - feature->first_offset;
	int64_t last_lag_step = context->issue_step - feature->last_offset;
	int64_t first_lead_step = context->issue_step + feature->first_offset;
	int64_t last_lead_step = context->issue_step + feature->last_offset;

	/* No default case, so that the compiler also reports a kind without a reference. */
	switch ((FeatureKind) feature->kind)
	{
		case FEATURE_SCALED_LAG:
			return get_imputed_value(context, column, first_lag_step, FORM_SCALED);
		case FEATURE_TRANSFORMED_LAG:
			return get_imputed_value(context, column, first_lag_step, FORM_TRANSFORMED);
		case FEATURE_LOG_LAG:
			return log(fabs(get_imputed_value(context, column, first_lag_step, FORM_SCALED) +
							mean) +
					   0.01) /
				   2;
		case FEATURE_SCALED_CHANGE:
			return get_imputed_value(context, column, first_lag_step, FORM_SCALED) -
				   get_imputed_value(context, column, last_lag_step, FORM_SCALED);
		case FEATURE_TRANSFORMED_CHANGE:
			return get_imputed_value(context, column, first_lag_step, FORM_TRANSFORMED) -
				   get_imputed_value(context, column, last_lag_step, FORM_TRANSFORMED);
		case FEATURE_WINDOW_MEAN:
			return compute_window_mean(context, column, last_lag_step, first_lag_step);
		case FEATURE_MEAN_MINUS_LATEST:
			return compute_window_mean(context, column, last_lag_step, first_lag_step) -
				   get_latest_value(context, column, FORM_TRANSFORMED);
		case FEATURE_STALE_INDICATOR:
			return isnan(get_value(context, column, context->issue_step, FORM_SCALED)) ? 1 : 0;
		case FEATURE_LOG_AGE:
			return compute_log_age(context, column);
		case FEATURE_FUTURE_MEAN:
			return average_imputed_values(context, column, first_lead_step, last_lead_step);
		case FEATURE_FUTURE_ROOT:
			return sqrt(
				fabs(average_imputed_values(context, column, first_lead_step, last_lead_step) +
					 mean) +
				1e-3);
		case FEATURE_FUTURE_CHANGE:
			return get_imputed_value(context, column, first_lead_step, FORM_SCALED) -
				   get_latest_value(context, column, FORM_SCALED);
		case FEATURE_FUTURE_SEASONAL:
			return compute_future_seasonal(context, feature, 1);
		case FEATURE_FUTURE_SEASONAL_SQUARE:
			return compute_future_seasonal(context, feature, 2);
		case FEATURE_FUTURE_MISSING:
			return compute_missing_fraction(context, first_lead_step, last_lead_step);
		case FEATURE_HARMONIC:
			return compute_harmonic(context, feature);
		case FEATURE_SEASONAL_LAG:
			return subtract_from_seasonal_mean(
				context, feature, get_latest_value(context, TARGET_COLUMN, FORM_TRANSFORMED));
		case FEATURE_SEASONAL_CHANGE:
			return subtract_from_seasonal_mean(
				context, feature,
				compute_seasonal_mean(context, feature, find_latest_step(context, TARGET_COLUMN)));
		case FEATURE_RUNOFF_CHANGE:
			return compute_runoff_change(context, first_lead_step);
		case FEATURE_RUNOFF_SPREAD:
			return compute_runoff_spread(context, first_lead_step);
		case FEATURE_RUNOFF_RESIDUAL:
			return compute_runoff_residual(context, feature);
		case FEATURE_RESERVOIR_LEVEL:
			return compute_reservoir_level(context, feature->variant);
		case FEATURE_KIND_COUNT:
			break;
	}
	fail_msg("feature kind %d has no reference implementation", feature->kind);
	return NAN;
}
