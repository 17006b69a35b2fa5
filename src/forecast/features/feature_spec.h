/*
 * feature_spec.h
 *		The list of a model's features. It is stored, so changes to feature selection do not affect
 *		existing weights.
 */
#ifndef FLOOD_FEATURE_SPEC_H
#define FLOOD_FEATURE_SPEC_H

#include "forecast/data/column_properties.h"
#include "forecast/data/column_scaler.h"
#include "forecast/data/schema.h"
#include "forecast/features/feature_kinds.h"
#include "learn/pca.h"
#include "math/min_max.h"

/* The values of this enum are stored in weights. */
typedef enum SeasonalPeriod
{
	SEASON_DAY,
	SEASON_WEEK,
	SEASON_YEAR,
	SEASON_COUNT
} SeasonalPeriod;

extern const double season_days[SEASON_COUNT];

/* feature_kinds.h defines first_offset, last_offset and variant for each kind. */
typedef struct Feature
{
	int kind; /* a FeatureKind */
	int column;
	int first_offset;
	int last_offset;
	int variant;

	/*
	 * The linear baseline uses the feature at leads baseline_lead + n * baseline_period, or at none
	 * if baseline_lead is 0.
	 */
	int baseline_lead;
	int baseline_period;

	/* The network's input is (value - center) * gain. */
	float center;
	float gain;
} Feature;

/* One group for each combination of covariate role and nonconstant ColumnKind. */
#define MAX_PCA_GROUPS 6

/* Columns whose features are compressed together: pca.inputs blocks of width features each. */
typedef struct PcaGroup
{
	int width;
	Pca pca;
} PcaGroup;

/* A run's scaled, mean-centered value x is replaced by offset + gain * x. */
typedef struct WeatherCorrection
{
	float offset;
	float gain;
} WeatherCorrection;

typedef struct FeatureSpec
{
	int horizon;
	int column_count;
	ColumnProperties *properties;
	int max_lag; /* steps that the features read, including the issue step */

	bool has_runoff_model;
	bool is_river; /* a daily river, whose windows also hold the inputs of a river network */

	/*
	 * 0 unless has_runoff_model or is_river. The simulation restarts at multiples of this step
	 * count, and a forecast uses the run that started one to two intervals earlier. That bounds the
	 * look-back at little cost.
	 */
	int restart_steps;
	/* Of a general model: the steps of its History, and their season. Else 0. */
	int history_steps;
	int period;

	int temperature_column;         /* 0 for none */
	int season_steps[SEASON_COUNT]; /* the target's period in steps; 0 if not seasonal */

	/* The order of features is: uncompressed network inputs, PCA groups, baseline-only features. */
	int uncompressed_count;
	int pca_group_count;
	PcaGroup pca_groups[MAX_PCA_GROUPS];
	int feature_count;
	Feature *features;

	/* For each column and lead, the regression of observations on weather runs; or NULL. */
	WeatherCorrection *weather_corrections;
} FeatureSpec;

/* Rows of features, each with the transformed target's change at every lead; NaN if unknown. */
typedef struct FeatureSample
{
	size_t count;
	float *features;
	float *changes;
} FeatureSample;

/* Returns the maximum number of window steps up to and including the first issue step. */
static inline int
feature_spec_get_window_steps(const FeatureSpec *spec)
{
	return spec->restart_steps > 0 ? 2 * spec->restart_steps
								   : int_max(spec->max_lag, spec->history_steps);
}

static inline bool
feature_spec_is_general(const FeatureSpec *spec)
{
	return spec->history_steps > 0;
}

/* Returns the window steps plus the earlier steps that can be forward-filled into the window. */
extern int feature_spec_get_lookback(const FeatureSpec *spec);

extern int feature_spec_count_network_inputs(const FeatureSpec *spec);

/* Reading validates that no feature accesses an index outside the dense window. */
extern void feature_spec_serialize(Codec *codec, FeatureSpec *spec, const Schema *schema);

/* Whether a covariate is neither constant nor a flag or category. */
extern bool feature_spec_has_continuous_covariates(const FeatureSpec *spec);

#endif
