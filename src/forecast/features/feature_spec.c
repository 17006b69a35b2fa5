/*
 * feature_spec.c
 *		Serializing a feature spec, and validating one that is read.
 */
#include "forecast/features/feature_spec.h"

#include "forecast/data/units.h"
#include "forecast/hydrology/runoff_model.h"
#include "learn/mlp.h"

const double season_days[SEASON_COUNT] = {1, 7, DAYS_PER_YEAR_MEAN};

static bool
is_feature_valid(const Feature *feature, const FeatureSpec *spec, const Schema *schema)
{
	bool is_lag_range =
		feature->first_offset <= feature->last_offset && feature->last_offset < spec->max_lag;
	bool is_lead = feature->first_offset >= 1 && feature->first_offset <= spec->horizon;
	bool is_lead_range = is_lead && feature->first_offset <= feature->last_offset &&
						 feature->last_offset <= spec->horizon;
	bool is_future_covariate = schema->columns[feature->column].role == ROLE_FUTURE_COVARIATE;
	int period = feature->variant < SEASON_COUNT ? spec->season_steps[feature->variant] : 0;

	switch (feature_kinds[feature->kind].bounds)
	{
		case BOUNDS_LAGS:
			return is_lag_range;
		case BOUNDS_LEADS:
			return is_lead_range && is_future_covariate;
		case BOUNDS_LEAD:
			return is_lead && is_future_covariate;
		case BOUNDS_SEASONAL_LEAD:
			return is_lead && is_future_covariate &&
				   feature->last_offset * period >= feature->first_offset &&
				   feature->last_offset * period < spec->max_lag;
		case BOUNDS_HARMONIC:
			return feature->variant < 2 * SEASON_COUNT;
		case BOUNDS_SEASONAL_LAGS:
			return is_lead && feature->first_offset <= period &&
				   feature->last_offset * period < spec->max_lag;
		case BOUNDS_RUNOFF_LEAD:
			return is_lead && spec->has_runoff_model;
		case BOUNDS_RUNOFF_LAGS:
			return is_lag_range && spec->has_runoff_model;
	}
	return false;
}

static void
serialize_feature(Codec *codec, Feature *feature, const FeatureSpec *spec, const Schema *schema)
{
	codec_int(codec, &feature->kind, 0, FEATURE_KIND_COUNT - 1);
	codec_int(codec, &feature->column, 0, spec->column_count - 1);
	codec_int(codec, &feature->first_offset, 0, MAX_LOOKBACK);
	codec_int(codec, &feature->last_offset, 0, MAX_LOOKBACK);

	codec_int(codec, &feature->variant, 0, RESERVOIR_COUNT - 1);
	codec_int(codec, &feature->baseline_lead, 0, spec->horizon);
	codec_int(codec, &feature->baseline_period, 0, MAX_LOOKBACK);
	codec_floats(codec, &feature->center, 1);
	codec_floats(codec, &feature->gain, 1);
	codec_check(codec, is_feature_valid(feature, spec, schema),
				"column, offsets and variant of a feature must be within the bounds of its kind");
}

int
feature_spec_get_lookback(const FeatureSpec *spec)
{
	int max_fill_steps = 0;

	for (int column = 0; column < spec->column_count; column++)
		max_fill_steps = spec->properties[column].forward_fill_steps > max_fill_steps
							 ? spec->properties[column].forward_fill_steps
							 : max_fill_steps;
	return feature_spec_get_window_steps(spec) + max_fill_steps;
}

int
feature_spec_count_network_inputs(const FeatureSpec *spec)
{
	int input_count = spec->uncompressed_count;

	for (int i = 0; i < spec->pca_group_count; i++)
		input_count += spec->pca_groups[i].width * spec->pca_groups[i].pca.components;
	return input_count;
}

static void
serialize_pca_groups(Codec *codec, FeatureSpec *spec)
{
	codec_int(codec, &spec->uncompressed_count, 1, spec->feature_count);
	codec_int(codec, &spec->pca_group_count, 0, MAX_PCA_GROUPS);

	int64_t used_count = spec->uncompressed_count;

	for (int i = 0; i < spec->pca_group_count; i++)
	{
		codec_int(codec, &spec->pca_groups[i].width, 1, MAX_MLP_INPUTS);
		pca_serialize(codec, &spec->pca_groups[i].pca);
		used_count += (int64_t) spec->pca_groups[i].width * spec->pca_groups[i].pca.inputs;
	}
	codec_check(codec, used_count <= spec->feature_count,
				"uncompressed and PCA features must not exceed feature_count");
}

static void
serialize_weather_corrections(Codec *codec, FeatureSpec *spec)
{
	bool is_present = spec->weather_corrections != NULL;

	codec_bool(codec, &is_present);
	if (is_present)
		codec_float_array(codec, (float **) &spec->weather_corrections,
						  2 * (size_t) spec->column_count * spec->horizon);
}

static bool
is_step_at_most_one_day(const Grid *grid)
{
	return grid->unit != STEP_MONTHS &&
		   grid->count <= (grid->unit == STEP_DAYS ? 1 : DAY_MICROSECONDS);
}

void
feature_spec_serialize(Codec *codec, FeatureSpec *spec, const Schema *schema)
{
	codec_int(codec, &spec->horizon, 1, MAX_HORIZON);
	spec->properties =
		codec_list(codec, spec->properties, &spec->column_count, schema->column_count,
				   schema->column_count, sizeof(ColumnProperties), 9);
	for (int column = 0; column < spec->column_count; column++)
	{
		ColumnProperties *properties = &spec->properties[column];

		codec_int(codec, &properties->kind,
				  column == TARGET_COLUMN ? COLUMN_CONTINUOUS : COLUMN_CONSTANT,
				  column == TARGET_COLUMN ? COLUMN_FLOW : COLUMN_RAIN);
		codec_int(codec, &properties->transform, TRANSFORM_NONE, TRANSFORM_LOG);
		codec_bool(codec, &properties->is_runoff_rain);
		if (codec_has_format(codec, 2))
		{
			codec_bool(codec, &properties->is_hydrograph);
			codec_bool(codec, &properties->is_temperature);
			codec_bool(codec, &properties->is_river_weather);
			codec_int(codec, &properties->unit, UNIT_UNKNOWN, UNIT_KELVIN);
			codec_floats(codec, &properties->shared_scale, 1);
			codec_floats(codec, &properties->effect, 1);
		}
		codec_int(codec, &properties->forward_fill_steps, 0,
				  column == TARGET_COLUMN ? 0 : MAX_LOOKBACK);
	}
	codec_int(codec, &spec->max_lag, 1, MAX_LOOKBACK);
	codec_int(codec, &spec->restart_steps, 0, MAX_LOOKBACK / 2);
	if (codec_has_format(codec, 2))
	{
		codec_bool(codec, &spec->has_runoff_model);
		codec_bool(codec, &spec->is_river);
		codec_int(codec, &spec->history_steps, 0, spec->restart_steps > 0 ? 0 : MAX_LOOKBACK);
		codec_int(codec, &spec->period, feature_spec_is_general(spec), MAX_LOOKBACK);
	}
	else
		spec->has_runoff_model = spec->restart_steps != 0;
	codec_check(codec,
				spec->has_runoff_model || spec->is_river ? spec->restart_steps >= spec->max_lag
														 : spec->restart_steps == 0,
				"restart_steps must be 0 or at least max_lag");
	codec_check(codec, spec->restart_steps == 0 || is_step_at_most_one_day(&schema->grid),
				"grid step must not exceed one day with a rainfall-runoff model");
	codec_int(codec, &spec->temperature_column, 0, spec->column_count - 1);
	for (int season = 0; season < SEASON_COUNT; season++)
		codec_int(codec, &spec->season_steps[season], 0, MAX_LOOKBACK);

	spec->features = codec_list(codec, spec->features, &spec->feature_count, 1, MAX_MLP_INPUTS,
								sizeof(Feature), 36);
	for (int i = 0; i < spec->feature_count; i++)
		serialize_feature(codec, &spec->features[i], spec, schema);
	serialize_pca_groups(codec, spec);
	if (codec_has_format(codec, 2))
		serialize_weather_corrections(codec, spec);
	codec_check(codec, feature_spec_get_lookback(spec) <= MAX_LOOKBACK,
				"look-back of the features must not exceed 16384 steps");
}

bool
feature_spec_has_continuous_covariates(const FeatureSpec *spec)
{
	for (int column = 1; column < spec->column_count; column++)
		if (spec->properties[column].shared_scale == 0 &&
			spec->properties[column].kind != COLUMN_CONSTANT)
			return true;
	return false;
}
