/*
 * feature_extraction.c
 *		The formula of each feature kind.
 *
 * Window columns are mean-centered, so returning 0 for an unknown value imputes the mean.
 */
#include "forecast/features/feature_extraction.h"

#include "math/min_max.h"

static bool
is_rain(const FeatureContext *context, int column)
{
	return context->window->spec->properties[column].kind == COLUMN_RAIN;
}

static float
get_latest_value(const FeatureContext *context, int column, const float *values)
{
	return context->latest_indexes[column] < 0 ? 0 : values[context->latest_indexes[column]];
}

/*
 * Returns the value at lag. Missing rain is imputed with the mean; other gaps are forward-filled.
 */
static inline float
get_lagged_value(const FeatureContext *context, int column, const float *values, int lag)
{
	int index = context->issue_index - lag;

	if (index <= context->last_visible[column] && !isnan(values[index]))
		return values[index];
	if (is_rain(context, column))
		return 0;
	index = context->window->columns[column]
				.latest_indexes[int_min(index, context->last_visible[column])];
	return index < context->oldest_index ? get_latest_value(context, column, values)
										 : values[index];
}

/* The mean over lags first_offset to last_offset. */
static inline __attribute__((always_inline)) float
compute_window_mean(const FeatureContext *context, const Feature *feature)
{
	const ColumnWindow *column_window = &context->window->columns[feature->column];
	int begin = context->issue_index - feature->last_offset;
	int end = int_max(begin, int_min(context->issue_index - feature->first_offset,
									 context->last_visible[feature->column]) +
								 1);
	float sum = (float) (column_window->prefix_sums[end] - column_window->prefix_sums[begin]);
	int count = is_rain(context, feature->column)
					? feature->last_offset - feature->first_offset + 1
					: column_window->prefix_counts[end] - column_window->prefix_counts[begin];

	return count > 0 ? sum / (float) count
					 : get_lagged_value(context, feature->column, column_window->transformed,
										feature->first_offset);
}

static float
average_future_values(const FeatureContext *context, int column, int first_lead, int last_lead)
{
	const double *sums = context->future_sums + feature_context_get_future_offset(context, column);

	return (float) (sums[last_lead] - sums[first_lead - 1]) / (float) (last_lead - first_lead + 1);
}

/*
 * The value at lead first_offset minus the value last_offset periods earlier. For
 * FEATURE_FUTURE_SEASONAL_SQUARE, the difference of their squares.
 */
static float
compute_future_seasonal(const FeatureContext *context, const Feature *feature)
{
	int period = context->window->spec->season_steps[feature->variant];
	float future = average_future_values(context, feature->column, feature->first_offset,
										 feature->first_offset);
	float past =
		get_lagged_value(context, feature->column, context->window->columns[feature->column].scaled,
						 feature->last_offset * period - feature->first_offset);

	return feature->kind == FEATURE_FUTURE_SEASONAL ? future - past : future * future - past * past;
}

/* The missing fraction of all future covariates at leads first_offset to last_offset. */
static float
compute_future_missing(const FeatureContext *context, const Feature *feature)
{
	int gap_count = context->future_gap_counts[feature->last_offset] -
					context->future_gap_counts[feature->first_offset - 1];

	return (float) gap_count /
		   (float) int_max(1, context->future_column_count *
								  (feature->last_offset - feature->first_offset + 1));
}

/*
 * Harmonic first_offset of SeasonalPeriod variant / 2: its cosine, or its sine if variant is odd.
 */
static float
compute_harmonic(const FeatureContext *context, const Feature *feature)
{
	double cycles = context->issue_days / season_days[feature->variant / 2] * feature->first_offset;
	float angle = (float) (2 * M_PI * (cycles - floor(cycles)));

	return feature->variant % 2 == 0 ? cosf(angle) : sinf(angle);
}

/* The mean target at index - period, index - 2 * period and so on; NaN when all are missing. */
static inline float
compute_phase_mean(const FeatureContext *context, const Feature *feature, int index)
{
	const PhaseSum *sums = context->window->phase_sums[feature->variant];
	int period = context->window->spec->season_steps[feature->variant];
	int newest = index - period;
	int oldest = index - feature->last_offset * period;

	while (newest > context->last_visible[TARGET_COLUMN])
		newest -= period;
	while (oldest < context->oldest_index)
		oldest += period;
	if (newest < oldest)
		return NAN;

	PhaseSum before = oldest < period ? (PhaseSum){0} : sums[oldest - period];

	return (float) (sums[newest].sum - before.sum) / (float) (sums[newest].count - before.count);
}

/*
 * The mean target at the phase of lead first_offset over last_offset periods, minus the latest
 * target (FEATURE_SEASONAL_LAG) or minus the same mean at the latest target's phase.
 */
static float
compute_seasonal_change(const FeatureContext *context, const Feature *feature)
{
	int latest = context->latest_indexes[TARGET_COLUMN];
	float from = feature->kind == FEATURE_SEASONAL_LAG
					 ? context->window->columns[TARGET_COLUMN].transformed[latest]
					 : compute_phase_mean(context, feature, latest);
	float change =
		compute_phase_mean(context, feature, context->issue_index + feature->first_offset) - from;

	return isnan(change) ? 0 : change;
}

static const float *
get_sqrt_flows(const FeatureContext *context, int index)
{
	if (index <= context->branch_index)
		return context->window->sqrt_flows + (size_t) index * RUNOFF_SET_COUNT;
	return context->sqrt_flows + (size_t) (index - context->branch_index - 1) * RUNOFF_SET_COUNT;
}

/*
 * The change in simulated flow from the latest target to lead first_offset: its mean over the
 * parameter sets (FEATURE_RUNOFF_CHANGE) or its standard deviation.
 */
static float
compute_runoff_change(const FeatureContext *context, const Feature *feature)
{
	const float *gain = context->window->series_parameters->runoff_model->gain;
	const float *from = get_sqrt_flows(context, context->latest_indexes[TARGET_COLUMN]);
	const float *to = get_sqrt_flows(context, context->issue_index + feature->first_offset);
	float changes[RUNOFF_SET_COUNT];
	float squares[RUNOFF_SET_COUNT];

	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
	{
		changes[set] = gain[set] * (to[set] - from[set]);
		squares[set] = changes[set] * changes[set];
	}

	float mean = average_sets(changes);

	return feature->kind == FEATURE_RUNOFF_CHANGE
			   ? mean
			   : sqrtf(fabsf(average_sets(squares) - mean * mean));
}

/*
 * The target minus the simulated flow, first_offset to last_offset steps before the latest target.
 */
static float
compute_runoff_residual(const FeatureContext *context, const Feature *feature)
{
	const DenseWindow *window = context->window;
	const ColumnWindow *column_window = &window->columns[TARGET_COLUMN];
	int latest = context->latest_indexes[TARGET_COLUMN];

	if (feature->first_offset == feature->last_offset)
	{
		int index =
			column_window
				->latest_indexes[int_max(context->oldest_index, latest - feature->first_offset)];

		index = index < context->oldest_index ? latest : index;
		return column_window->transformed[index] -
			   runoff_estimate_target(window->series_parameters->runoff_model,
									  get_sqrt_flows(context, index));
	}

	int begin = int_max(context->oldest_index, latest - feature->last_offset);
	int end = int_max(begin, int_min(latest - feature->first_offset, context->branch_index) + 1);
	int count = column_window->prefix_counts[end] - column_window->prefix_counts[begin];

	if (count == 0)
		return 0;
	return (float) ((column_window->prefix_sums[end] - column_window->prefix_sums[begin]) / count -
					(window->flow_prefix_sums[end] - window->flow_prefix_sums[begin]) /
						(end - begin));
}

/* The square root of the level of Reservoir variant, averaged over the parameter sets. */
static inline float
compute_reservoir_level(const FeatureContext *context, const Feature *feature)
{
	int index = context->issue_index;
	const float *reservoirs =
		index <= context->branch_index
			? context->window->reservoirs + (size_t) index * RESERVOIR_COUNT * RUNOFF_SET_COUNT
			: context->reservoirs +
				  (size_t) (index - context->branch_index - 1) * RESERVOIR_COUNT * RUNOFF_SET_COUNT;

	return sqrtf(fabsf(average_sets(reservoirs + (size_t) feature->variant * RUNOFF_SET_COUNT)));
}

static inline const ColumnWindow *
get_column_window(const FeatureContext *context, const Feature *feature)
{
	return &context->window->columns[feature->column];
}

static inline float
get_column_mean(const FeatureContext *context, const Feature *feature)
{
	return context->window->series_parameters->scalers[feature->column].mean;
}

/* The scaled value at lag first_offset. */
static inline float
compute_scaled_lag(const FeatureContext *context, const Feature *feature)
{
	return get_lagged_value(context, feature->column, get_column_window(context, feature)->scaled,
							feature->first_offset);
}

/* The transformed value at lag first_offset. */
static inline float
compute_transformed_lag(const FeatureContext *context, const Feature *feature)
{
	return get_lagged_value(context, feature->column,
							get_column_window(context, feature)->transformed,
							feature->first_offset);
}

/* The logarithm of the scaled value at lag first_offset. */
static inline float
compute_log_lag(const FeatureContext *context, const Feature *feature)
{
	return apply_transform(TRANSFORM_LOG, fabsf(compute_scaled_lag(context, feature) +
												get_column_mean(context, feature)));
}

/* The scaled value at lag first_offset minus that at lag last_offset. */
static inline float
compute_scaled_change(const FeatureContext *context, const Feature *feature)
{
	return compute_scaled_lag(context, feature) -
		   get_lagged_value(context, feature->column, get_column_window(context, feature)->scaled,
							feature->last_offset);
}

/* The transformed value at lag first_offset minus that at lag last_offset. */
static inline float
compute_transformed_change(const FeatureContext *context, const Feature *feature)
{
	return compute_transformed_lag(context, feature) -
		   get_lagged_value(context, feature->column,
							get_column_window(context, feature)->transformed, feature->last_offset);
}

/* The mean over lags first_offset to last_offset minus the latest value. */
static inline float
compute_mean_minus_latest(const FeatureContext *context, const Feature *feature)
{
	return compute_window_mean(context, feature) -
		   get_latest_value(context, feature->column,
							get_column_window(context, feature)->transformed);
}

/* 1 if the value at the issue time is missing. */
static inline float
compute_stale_indicator(const FeatureContext *context, const Feature *feature)
{
	return (float) (context->latest_indexes[feature->column] != context->issue_index);
}

/* log(1 + the steps since the latest value). */
static inline float
compute_log_age(const FeatureContext *context, const Feature *feature)
{
	int age = context->issue_index -
			  int_max(context->latest_indexes[feature->column], context->oldest_index);

	return age == 0 ? 0 : logf((float) (1 + age));
}

/* The mean over leads first_offset to last_offset. */
static inline float
compute_future_mean(const FeatureContext *context, const Feature *feature)
{
	return average_future_values(context, feature->column, feature->first_offset,
								 feature->last_offset);
}

/* The square root of the uncentered mean over leads first_offset to last_offset. */
static inline float
compute_future_root(const FeatureContext *context, const Feature *feature)
{
	return sqrtf(fabsf(compute_future_mean(context, feature) + get_column_mean(context, feature)) +
				 1e-3F);
}

/* The value at lead first_offset minus the latest value. */
static inline float
compute_future_change(const FeatureContext *context, const Feature *feature)
{
	return average_future_values(context, feature->column, feature->first_offset,
								 feature->first_offset) -
		   get_latest_value(context, feature->column, get_column_window(context, feature)->scaled);
}

#define COMPUTE_FEATURE_KIND(name, bounds, scaling, compute)                                       \
	case name:                                                                                     \
		return compute(context, feature);

static inline float
compute_feature(const FeatureContext *context, const Feature *feature)
{
	switch (feature->kind)
	{
		FOR_EACH_FEATURE_KIND(COMPUTE_FEATURE_KIND) /* NOLINT(bugprone-branch-clone) */
	}
	return 0;
}

void
extract_features(const FeatureContext *context, float *restrict values)
{
	const FeatureSpec *spec = context->window->spec;

	for (int i = 0; i < spec->feature_count; i++)
	{
		const Feature *feature = &spec->features[i];

		values[i] = (compute_feature(context, feature) - feature->center) * feature->gain;
	}
}
