/*
 * feature_context.h
 *		The data available at one issue time: visible observations and future covariates.
 */
#ifndef FLOOD_FEATURE_CONTEXT_H
#define FLOOD_FEATURE_CONTEXT_H

#include "forecast/features/dense_window.h"
#include "forecast/general/history.h"

/* Observations to treat as missing, which simulates outages in training and calibration. */
typedef struct InputMask
{
	int target_steps;       /* latest steps of the target to mask */
	int covariate_steps;    /* latest steps of the covariates to mask */
	int covariate_column;   /* the only covariate to mask, or 0 for all */
	int trailing_leads;     /* final leads of the future covariates to mask */
	bool has_weather_error; /* distort observed future rain as a weather forecast would */
	bool is_scenario;       /* the weather has no issue time, so it gets no WeatherCorrection */
} InputMask;

/* All indexes refer to the window's arrays. */
typedef struct FeatureContext
{
	const Schema *schema;
	DenseWindow *window;
	int issue_index;
	int oldest_index;    /* the first index within max_lag */
	int *last_visible;   /* per column: the last unmasked past index */
	int *latest_indexes; /* per column: the last visible observation within max_lag, or -1 */
	double issue_days;   /* the local issue time, in days since 2000-01-01 */

	/* Rows of horizon + 1 per column, indexed by lead from 1. Values are NaN where missing. */
	float *future_values;
	double *future_sums;    /* cumulative by lead, with missing values imputed */
	int *future_gap_counts; /* one row: cumulative by lead, over all columns */
	int future_column_count;

	/* The runoff simulation from branch_index + 1 to the end of the horizon. */
	int branch_index;
	Forcing *forcing;
	float *sqrt_flows;
	float *reservoirs;

	History *history; /* of a general model; its count is 0 until history_window_get */
} FeatureContext;

extern FeatureContext *feature_context_create(const Runtime *runtime, const Schema *schema,
											  const FeatureSpec *spec, const Timeline *timeline);
extern void feature_context_release(FeatureContext *context);

/*
 * Positions the context at issue step step_index of the loaded window. Future covariates come from
 * weather or, if that is NULL, from the window. Returns false if no target is visible within
 * max_lag.
 */
extern bool feature_context_seek(FeatureContext *context, int64_t step_index, const Series *weather,
								 InputMask mask);

/* Returns the StatusFlag bits that apply to the inputs at the current issue time. */
extern int feature_context_get_status_flags(const FeatureContext *context);

/* Returns the latest visible target, transformed but not mean-centered. */
static inline float
feature_context_get_latest_target(const FeatureContext *context)
{
	const DenseWindow *window = context->window;

	return window->columns[TARGET_COLUMN].transformed[context->latest_indexes[TARGET_COLUMN]] +
		   window->series_parameters->scalers[TARGET_COLUMN].transformed_mean;
}

static inline size_t
feature_context_get_future_offset(const FeatureContext *context, int column)
{
	return (size_t) column * (size_t) (context->window->spec->horizon + 1);
}

#endif
