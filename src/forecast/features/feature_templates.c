/*
 * feature_templates.c
 *		Generating features. A feature's gain sets its initial influence on the network.
 */
#include "forecast/features/feature_templates.h"

#include "forecast/config/defaults.h"
#include "forecast/hydrology/runoff_model.h"
#include "math/min_max.h"

/*
 * Appends the feature if it belongs to the current pass. Only counts it if spec.features is NULL.
 */
static void
append_feature(FeatureSpecBuilder *builder, bool is_network_input, Feature feature)
{
	if (is_network_input == builder->is_baseline_only)
		return;
	feature.gain *= builder->gain_multiplier;
	if (builder->spec.features)
		builder->spec.features[builder->spec.feature_count] = feature;
	builder->spec.feature_count++;
}

static void
add_lag_feature(FeatureSpecBuilder *builder, FeatureKind kind, int column, int first_offset,
				int last_offset, float gain, bool is_baseline_term)
{
	if (last_offset < builder->spec.max_lag)
		append_feature(builder, true,
					   (Feature){.kind = kind,
								 .column = column,
								 .first_offset = first_offset,
								 .last_offset = last_offset,
								 .baseline_lead = is_baseline_term,
								 .baseline_period = 1,
								 .gain = gain});
}

static void
add_lead_feature(FeatureSpecBuilder *builder, FeatureKind kind, int column, int first_offset,
				 int last_offset, float gain)
{
	append_feature(builder, true,
				   (Feature){.kind = kind,
							 .column = column,
							 .first_offset = first_offset,
							 .last_offset = int_min(last_offset, builder->spec.horizon),
							 .gain = gain});
}

static int
get_lead_stride(int lead_count)
{
	return (lead_count + MAX_NETWORK_LEADS - 1) / MAX_NETWORK_LEADS;
}

static void
add_recent_lags(FeatureSpecBuilder *builder, int column)
{
	const ColumnProperties *properties = &builder->spec.properties[column];
	bool is_target = column == TARGET_COLUMN;
	bool is_transformed = properties->transform != TRANSFORM_NONE;

	for (int lag = 0; lag < SCALED_LAG_COUNT; lag++)
		add_lag_feature(builder, FEATURE_SCALED_LAG, column, lag, lag, SCALED_LAG_GAIN, false);
	for (int lag = 0; lag < TRANSFORMED_LAG_COUNT && is_transformed; lag++)
		add_lag_feature(builder, FEATURE_TRANSFORMED_LAG, column, lag, lag, TRANSFORMED_LAG_GAIN,
						is_target && lag == 0);
	if (is_target || properties->kind == COLUMN_FLOW)
	{
		add_lag_feature(builder, FEATURE_TRANSFORMED_CHANGE, column, 0, 1, CHANGE_GAIN, true);
		add_lag_feature(builder, FEATURE_TRANSFORMED_CHANGE, column, 1, 2, CHANGE_GAIN, true);
	}
	if (is_target && is_transformed)
	{
		add_lag_feature(builder, FEATURE_SCALED_CHANGE, column, 0, 1, CHANGE_GAIN, false);
		add_lag_feature(builder, FEATURE_LOG_LAG, column, 0, 0, TRANSFORMED_LAG_GAIN, false);
	}
}

/* Window widths double, so the feature count is logarithmic in max_lag. */
static void
add_window_means(FeatureSpecBuilder *builder, int column)
{
	for (int width = 4; width < 2 * builder->spec.max_lag; width *= 2)
	{
		int last_offset = int_min(width, builder->spec.max_lag) - 1;

		add_lag_feature(builder, FEATURE_WINDOW_MEAN, column, 0, last_offset, WINDOW_MEAN_GAIN,
						false);
		if (column == TARGET_COLUMN && !builder->spec.has_runoff_model)
			add_lag_feature(builder, FEATURE_MEAN_MINUS_LATEST, column, 0, last_offset, CHANGE_GAIN,
							true);
	}
}

static void
add_staleness_indicators(FeatureSpecBuilder *builder, int column)
{
	add_lag_feature(builder, FEATURE_LOG_AGE, column, 0, 0, 1, false);
	if (column == TARGET_COLUMN)
		add_lag_feature(builder, FEATURE_STALE_INDICATOR, column, 0, 0, 1, false);
}

static void
add_future_means(FeatureSpecBuilder *builder, int column)
{
	int horizon = builder->spec.horizon;
	int stride = get_lead_stride(horizon);
	bool is_rain = builder->spec.properties[column].kind == COLUMN_RAIN;

	for (int lead = 1; lead <= horizon; lead += stride)
	{
		add_lead_feature(builder, FEATURE_FUTURE_MEAN, column, lead, lead + stride - 1,
						 is_rain                          ? FUTURE_RAIN_GAIN
						 : builder->spec.has_runoff_model ? FUTURE_WEATHER_GAIN
														  : FUTURE_COVARIATE_GAIN);
		if (is_rain)
			add_lead_feature(builder, FEATURE_FUTURE_ROOT, column, lead, lead + stride - 1,
							 FUTURE_RAIN_ROOT_GAIN);
	}
	for (int lead_count = 2 * stride; is_rain && lead_count < horizon + lead_count / 2;
		 lead_count += (lead_count + 1) / 2)
		add_lead_feature(builder, FEATURE_FUTURE_MEAN, column, 1, lead_count, FUTURE_RAIN_GAIN);
}

static void
add_future_missing_indicators(FeatureSpecBuilder *builder, int column)
{
	for (int lead = 1; lead <= builder->spec.horizon; lead *= 2)
		add_lead_feature(builder, FEATURE_FUTURE_MISSING, column, lead, 2 * lead - 1, 1);
}

static void
add_harmonics(FeatureSpecBuilder *builder)
{
	double history_days = (double) builder->classification->max_target_count * builder->step_days;

	for (int season = 0; season < SEASON_COUNT; season++)
	{
		bool is_seasonal = builder->classification->season_steps[season] > 0;
		double steps = season_days[season] / builder->step_days;

		if (steps < 1.9 || history_days < 1.5 * season_days[season] ||
			(season == SEASON_WEEK && !is_seasonal))
			continue;
		for (int harmonic = 1; harmonic <= (is_seasonal ? 3 : 1) && 2 * harmonic < steps + 1;
			 harmonic++)
			for (int is_sine = 0; is_sine < 2; is_sine++)
				append_feature(builder, true,
							   (Feature){.kind = FEATURE_HARMONIC,
										 .first_offset = harmonic,
										 .variant = 2 * season + is_sine,
										 .gain = HARMONIC_GAIN});
	}
}

/* Adds the target one period before each lead, and its means over 3, 9 and 27 periods. */
static void
add_seasonal_lags(FeatureSpecBuilder *builder, SeasonalPeriod season)
{
	int period = builder->classification->season_steps[season];
	int phase_count = int_min(period, builder->spec.horizon);
	int max_periods = (builder->spec.max_lag - 1) / period;

	builder->spec.season_steps[season] = period;
	for (int period_count = 1; period_count < 3 * max_periods && period_count < 30;
		 period_count *= 3)
	{
		for (int lead = 1; lead <= phase_count; lead++)
		{
			Feature feature = {.kind = FEATURE_SEASONAL_LAG,
							   .first_offset = lead,
							   .last_offset = int_min(period_count, max_periods),
							   .variant = season,
							   .baseline_lead = lead,
							   .baseline_period = period,
							   .gain = SEASONAL_GAIN};

			append_feature(builder,
						   period_count <= 9 && period_count != 3 &&
							   (lead - 1) % get_lead_stride(phase_count) == 0,
						   feature);
			feature.kind = FEATURE_SEASONAL_CHANGE;
			append_feature(builder, false, feature);
		}
	}
}

/* Adds a future covariate's differences from the steps whose targets the linear baseline uses. */
static void
add_future_changes(FeatureSpecBuilder *builder, int column)
{
	const FeatureSpec *spec = &builder->spec;

	for (int lead = 1; lead <= spec->horizon; lead++)
	{
		Feature feature = {.kind = FEATURE_FUTURE_CHANGE,
						   .column = column,
						   .first_offset = lead,
						   .baseline_lead = lead,
						   .gain = FUTURE_SEASONAL_GAIN};

		append_feature(builder, false, feature);
		for (int season = 0; season < SEASON_COUNT; season++)
		{
			int period = spec->season_steps[season];

			feature.variant = season;
			feature.last_offset = period > 0 ? (lead + period - 1) / period : 0;
			if (period == 0 || feature.last_offset * period >= spec->max_lag)
				continue;
			feature.kind = FEATURE_FUTURE_SEASONAL;
			append_feature(builder, lead % (2 * get_lead_stride(spec->horizon)) == 0, feature);
			feature.kind = FEATURE_FUTURE_SEASONAL_SQUARE;
			if (spec->properties[column].kind != COLUMN_RAIN)
				append_feature(builder, false, feature);
		}
	}
}

static bool
is_only_runoff_rain(const FeatureSpec *spec, int column)
{
	for (int other = 0; other < spec->column_count; other++)
		if (spec->properties[other].is_runoff_rain != (other == column))
			return false;
	return true;
}

/*
 * Adds the rain of the last steps before each lead to the linear baseline, for a direct response.
 */
static void
add_rain_delays(FeatureSpecBuilder *builder, int column, bool is_future_covariate)
{
	for (int lead = 1; lead <= builder->spec.horizon; lead++)
	{
		for (int rain_lead = lead - RAIN_DELAY_COUNT + 1;
			 rain_lead <= (is_future_covariate ? lead : 0); rain_lead++)
		{
			int offset = rain_lead > 0 ? rain_lead : -rain_lead;

			if (rain_lead > 0 || offset < builder->spec.max_lag)
				append_feature(
					builder, false,
					(Feature){.kind = rain_lead > 0 ? FEATURE_FUTURE_ROOT : FEATURE_TRANSFORMED_LAG,
							  .column = column,
							  .first_offset = offset,
							  .last_offset = offset,
							  .baseline_lead = lead,
							  .gain = 1});
		}
	}
}

static void
add_runoff_features(FeatureSpecBuilder *builder)
{
	int horizon = builder->spec.horizon;
	int stride = get_lead_stride(horizon);

	for (int lead = 1; lead <= horizon; lead++)
	{
		bool is_network_input = (horizon - lead) % stride == 0;

		append_feature(builder, is_network_input,
					   (Feature){.kind = FEATURE_RUNOFF_CHANGE,
								 .first_offset = lead,
								 .baseline_lead = lead,
								 .gain = RUNOFF_CHANGE_GAIN});

		if (is_network_input)
			add_lead_feature(builder, FEATURE_RUNOFF_SPREAD, TARGET_COLUMN, lead, lead,
							 RUNOFF_SPREAD_GAIN);
	}
	for (int lag = 0; lag < 3; lag++)
		add_lag_feature(builder, FEATURE_RUNOFF_RESIDUAL, TARGET_COLUMN, lag, lag,
						RUNOFF_RESIDUAL_GAIN, true);
	for (int width = 8; width <= builder->spec.max_lag / 2; width *= 4)
		add_lag_feature(builder, FEATURE_RUNOFF_RESIDUAL, TARGET_COLUMN, 0, width - 1,
						RUNOFF_RESIDUAL_GAIN, true);
	for (int reservoir = 0; reservoir <= RESERVOIR_SLOW; reservoir++)
	{
		if (reservoir <= RESERVOIR_HIGH_SNOW && builder->spec.temperature_column == 0)
			continue;
		append_feature(builder, true,
					   (Feature){.kind = FEATURE_RESERVOIR_LEVEL,
								 .variant = reservoir,
								 .gain = RESERVOIR_GAIN});
	}
}

/* The FEATURES_LAGS set: one scaled value for each lag, and for each lead of a future covariate. */
static void
add_consecutive_lags(FeatureSpecBuilder *builder, int column, bool is_future_covariate)
{
	for (int lag = 0; lag < builder->spec.max_lag; lag++)
		add_lag_feature(builder, FEATURE_SCALED_LAG, column, lag, lag, 1, false);
	for (int lead = 1; lead <= builder->spec.horizon && is_future_covariate; lead++)
		add_lead_feature(builder, FEATURE_FUTURE_MEAN, column, lead, lead, 1);
}

void
add_column_features(FeatureSpecBuilder *builder, int column)
{
	bool is_future_covariate = builder->schema->columns[column].role == ROLE_FUTURE_COVARIATE;

	if (builder->feature_set == FEATURES_LAGS)
	{
		add_consecutive_lags(builder, column, is_future_covariate);
		return;
	}
	add_recent_lags(builder, column);
	add_window_means(builder, column);
	add_staleness_indicators(builder, column);
	if (is_only_runoff_rain(&builder->spec, column) && builder->step_days >= 1)
		add_rain_delays(builder, column, is_future_covariate);
	if (is_future_covariate)
		add_future_means(builder, column);
	if (is_future_covariate && !builder->spec.has_runoff_model)
		add_future_changes(builder, column);
}

void
add_shared_features(FeatureSpecBuilder *builder)
{
	if (builder->spec.has_runoff_model)
		add_runoff_features(builder);
	for (int season = 0; season < SEASON_COUNT; season++)
		if (builder->classification->season_steps[season] > 0)
			add_seasonal_lags(builder, season);
	add_harmonics(builder);
	for (int column = 1; column < builder->spec.column_count; column++)
	{
		if (builder->schema->columns[column].role == ROLE_FUTURE_COVARIATE)
		{
			add_future_missing_indicators(builder, column);
			break;
		}
	}
}
