/*
 * feature_selection.c
 *		Choosing the window lengths and the order of the features.
 */
#include "forecast/features/feature_selection.h"

#include "forecast/config/defaults.h"
#include "forecast/features/feature_templates.h"
#include "math/min_max.h"

/*
 * Returns the column's group index, below MAX_PCA_GROUPS; -1 for the target or a constant column.
 */
static int
get_pca_group_index(const FeatureSpecBuilder *builder, int column)
{
	int kind = builder->spec.properties[column].kind;

	if (column == TARGET_COLUMN || kind == COLUMN_CONSTANT)
		return -1;
	return 2 * (kind - COLUMN_CONTINUOUS) +
		   (builder->schema->columns[column].role == ROLE_FUTURE_COVARIATE);
}

static void
add_pca_group(FeatureSpecBuilder *builder, int group_index, int column_count)
{
	FeatureSpec *spec = &builder->spec;
	int first_feature = spec->feature_count;

	for (int column = 1; column < spec->column_count; column++)
		if (get_pca_group_index(builder, column) == group_index)
			add_column_features(builder, column);
	if (!builder->is_baseline_only)
		spec->pca_groups[spec->pca_group_count++] =
			(PcaGroup){.width = (spec->feature_count - first_feature) / column_count,
					   .pca = {.inputs = column_count, .components = column_count}};
}

/*
 * Adds the network's features, then the baseline-only ones. Only counts if spec.features is NULL.
 */
static void
add_all_features(FeatureSpecBuilder *builder, bool is_compressed)
{
	FeatureSpec *spec = &builder->spec;
	int group_sizes[MAX_PCA_GROUPS] = {0};

	for (int column = 1; column < spec->column_count; column++)
		if (get_pca_group_index(builder, column) >= 0)
			group_sizes[get_pca_group_index(builder, column)]++;
	spec->feature_count = spec->pca_group_count = 0;
	for (int pass = 0; pass < 2; pass++)
	{
		builder->is_baseline_only = pass == 1;
		builder->gain_multiplier = 1;
		if (builder->feature_set == FEATURES_ENGINEERED)
			add_shared_features(builder);
		add_column_features(builder, TARGET_COLUMN);
		for (int column = 1; column < spec->column_count; column++)
		{
			int group_index = get_pca_group_index(builder, column);

			if (group_index < 0 || (is_compressed && group_sizes[group_index] >= 2))
				continue;
			builder->gain_multiplier =
				fminf(1, sqrtf(MAX_UNSCALED_COLUMNS / (float) group_sizes[group_index]));
			add_column_features(builder, column);
		}
		builder->gain_multiplier = 1;
		if (!builder->is_baseline_only)
			spec->uncompressed_count = spec->feature_count;
		for (int group_index = 0; group_index < MAX_PCA_GROUPS; group_index++)
			if (is_compressed && group_sizes[group_index] >= 2)
				add_pca_group(builder, group_index, group_sizes[group_index]);
	}
}

/*
 * Returns the default max_lag: up to DEFAULT_MAX_LAG_DAYS or three seasonal periods, limited to a
 * fraction of the history so that training can fit the longest lags.
 */
static int
choose_max_lag(const ColumnClassification *classification, double step_days)
{
	double max_lag = fmin(fmax(MIN_DEFAULT_LAG_STEPS, DEFAULT_MAX_LAG_DAYS / step_days),
						  (double) classification->max_target_count / 8);

	for (int season = 0; season < SEASON_COUNT; season++)
		max_lag = fmax(max_lag, fmin(3.0 * classification->season_steps[season] + 1,
									 (double) classification->max_target_count * 0.75));
	return (int) fmax(3, fmin(max_lag, MAX_LOOKBACK));
}

static int
choose_history_steps(const FeatureSpec *spec, const ColumnClassification *classification)
{
	int cycle_count = spec->period > MAX_SHORT_PERIOD ? LONG_HISTORY_CYCLES : HISTORY_CYCLES;

	return int_max(int_max(MIN_HISTORY_STEPS, HISTORY_HORIZONS * spec->horizon),
				   int_max(cycle_count * spec->period,
						   int_min(MAX_WINDOW_STEPS,
								   2 * classification->season_steps[SEASON_WEEK] + spec->period)));
}

static void
choose_windows(FeatureSpecBuilder *builder, const ForecastOptions *options)
{
	FeatureSpec *spec = &builder->spec;
	int lookback = (int) resolve_option(options->lookback, preset_get(options)->lookback);

	/* No window is set yet, so the spec's look-back is only its forward-fill steps. */
	int max_steps = int_min(MAX_LOOKBACK - feature_spec_get_lookback(spec),
							(int) resolve_option(lookback, MAX_LOOKBACK));
	double restart_steps = fmin(RUNOFF_RESTART_DAYS / builder->step_days, max_steps / 2.0);

	spec->max_lag =
		lookback != AUTOMATIC
			? max_steps
			: int_min(max_steps, choose_max_lag(builder->classification, builder->step_days));
	spec->period = builder->classification->period;
	if (spec->period > 0)
		spec->history_steps =
			int_min(max_steps, choose_history_steps(spec, builder->classification));
	if (builder->feature_set != FEATURES_ENGINEERED || builder->step_days > 1 ||
		restart_steps * builder->step_days < MIN_RUNOFF_RESTART_DAYS)
		return;
	spec->is_river = builder->classification->is_river;
	spec->has_runoff_model =
		builder->classification->has_rain &&
		(double) builder->classification->max_target_count * builder->step_days >=
			MIN_RUNOFF_HISTORY_DAYS;
	if (!spec->has_runoff_model && !spec->is_river)
		return;
	spec->restart_steps = (int) restart_steps;
	spec->max_lag = int_min(spec->max_lag, spec->restart_steps);
	spec->temperature_column = builder->classification->temperature_column;
}

FeatureSpec
select_features(const Runtime *runtime, const Schema *schema,
				const ColumnClassification *classification, double step_days, int horizon,
				const ForecastOptions *options)
{
	FeatureSpecBuilder builder = {.schema = schema,
								  .classification = classification,
								  .step_days = step_days,
								  .feature_set = preset_get(options)->feature_set,
								  .spec = {.horizon = horizon,
										   .column_count = schema->column_count,
										   .properties = classification->properties}};
	ColumnProperties *target = &classification->properties[TARGET_COLUMN];

	target->transform = (int) resolve_option(
		options->transform, resolve_option(preset_get(options)->transform, target->transform));
	choose_windows(&builder, options);
	add_all_features(&builder, options->pca > 0);
	builder.spec.features = runtime->allocate(builder.spec.feature_count, sizeof(Feature));
	add_all_features(&builder, options->pca > 0);
	return builder.spec;
}
