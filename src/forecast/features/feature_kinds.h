/*
 * feature_kinds.h
 *		The list of feature kinds. Weights store a kind by its position, so append new kinds.
 */
#ifndef FLOOD_FEATURE_KINDS_H
#define FLOOD_FEATURE_KINDS_H

/*
 * The constraints on first_offset, last_offset and variant that keep a feature within its window.
 */
typedef enum FeatureBounds
{
	BOUNDS_LAGS,          /* both offsets are lags */
	BOUNDS_LEADS,         /* both offsets are leads of a future covariate */
	BOUNDS_LEAD,          /* first_offset is a lead of a future covariate */
	BOUNDS_SEASONAL_LEAD, /* as BOUNDS_LEAD; last_offset counts periods of season variant */
	BOUNDS_HARMONIC,      /* variant selects a season, and cosine or sine */
	BOUNDS_SEASONAL_LAGS, /* first_offset is a lead; last_offset counts periods of season variant */
	BOUNDS_RUNOFF_LEAD,   /* first_offset is a lead of the rainfall-runoff model */
	BOUNDS_RUNOFF_LAGS    /* both offsets are lags of the rainfall-runoff model */
} FeatureBounds;

typedef enum FeatureScaling
{
	SCALING_STANDARDIZED,
	SCALING_FIXED /* for indicators and harmonics, which may be constant in the training rows */
} FeatureScaling;

/* KIND(name, bounds, scaling, the function of feature_extraction.c that computes and defines it) */
#define FOR_EACH_FEATURE_KIND(KIND)                                                                \
	KIND(FEATURE_SCALED_LAG, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_scaled_lag)                \
	KIND(FEATURE_TRANSFORMED_LAG, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_transformed_lag)      \
	KIND(FEATURE_LOG_LAG, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_log_lag)                      \
	KIND(FEATURE_SCALED_CHANGE, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_scaled_change)          \
	KIND(FEATURE_TRANSFORMED_CHANGE, BOUNDS_LAGS, SCALING_STANDARDIZED,                            \
		 compute_transformed_change)                                                               \
	KIND(FEATURE_WINDOW_MEAN, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_window_mean)              \
	KIND(FEATURE_MEAN_MINUS_LATEST, BOUNDS_LAGS, SCALING_STANDARDIZED, compute_mean_minus_latest)  \
	KIND(FEATURE_STALE_INDICATOR, BOUNDS_LAGS, SCALING_FIXED, compute_stale_indicator)             \
	KIND(FEATURE_LOG_AGE, BOUNDS_LAGS, SCALING_FIXED, compute_log_age)                             \
	KIND(FEATURE_FUTURE_MEAN, BOUNDS_LEADS, SCALING_STANDARDIZED, compute_future_mean)             \
	KIND(FEATURE_FUTURE_ROOT, BOUNDS_LEADS, SCALING_STANDARDIZED, compute_future_root)             \
	KIND(FEATURE_FUTURE_CHANGE, BOUNDS_LEAD, SCALING_STANDARDIZED, compute_future_change)          \
	KIND(FEATURE_FUTURE_SEASONAL, BOUNDS_SEASONAL_LEAD, SCALING_STANDARDIZED,                      \
		 compute_future_seasonal)                                                                  \
	KIND(FEATURE_FUTURE_SEASONAL_SQUARE, BOUNDS_SEASONAL_LEAD, SCALING_STANDARDIZED,               \
		 compute_future_seasonal)                                                                  \
	KIND(FEATURE_FUTURE_MISSING, BOUNDS_LEADS, SCALING_FIXED, compute_future_missing)              \
	KIND(FEATURE_HARMONIC, BOUNDS_HARMONIC, SCALING_FIXED, compute_harmonic)                       \
	KIND(FEATURE_SEASONAL_LAG, BOUNDS_SEASONAL_LAGS, SCALING_STANDARDIZED,                         \
		 compute_seasonal_change)                                                                  \
	KIND(FEATURE_SEASONAL_CHANGE, BOUNDS_SEASONAL_LAGS, SCALING_STANDARDIZED,                      \
		 compute_seasonal_change)                                                                  \
	KIND(FEATURE_RUNOFF_CHANGE, BOUNDS_RUNOFF_LEAD, SCALING_STANDARDIZED, compute_runoff_change)   \
	KIND(FEATURE_RUNOFF_SPREAD, BOUNDS_RUNOFF_LEAD, SCALING_STANDARDIZED, compute_runoff_change)   \
	KIND(FEATURE_RUNOFF_RESIDUAL, BOUNDS_RUNOFF_LAGS, SCALING_STANDARDIZED,                        \
		 compute_runoff_residual)                                                                  \
	KIND(FEATURE_RESERVOIR_LEVEL, BOUNDS_RUNOFF_LAGS, SCALING_STANDARDIZED, compute_reservoir_level)

#define DECLARE_FEATURE_KIND(name, bounds, scaling, compute) name,

typedef enum FeatureKind
{
	FOR_EACH_FEATURE_KIND(DECLARE_FEATURE_KIND) FEATURE_KIND_COUNT
} FeatureKind;

typedef struct FeatureDescriptor
{
	FeatureBounds bounds;
	FeatureScaling scaling;
} FeatureDescriptor;

#define DESCRIBE_FEATURE_KIND(name, bounds, scaling, compute) {bounds, scaling},

static const FeatureDescriptor feature_kinds[] = {FOR_EACH_FEATURE_KIND(DESCRIBE_FEATURE_KIND)};

#endif
