/*
 * column_scaler.h
 *		Scaling and transforming one column of one series for the network.
 *
 * An observation is "scaled" to (observation - offset) / scale, and then "transformed" by the
 * column's Transform.
 */
#ifndef FLOOD_COLUMN_SCALER_H
#define FLOOD_COLUMN_SCALER_H

#include <math.h>
#include <stdbool.h>

#include "forecast/config/format_constants.h"
#include "forecast/data/series.h"
#include "learn/codec.h"

typedef struct ColumnSummary
{
	double count;
	double negative_count;
	double mean;
	double deviation;
	double skewness;
	double min;
	double max;
} ColumnSummary;

typedef struct ColumnScaler
{
	double offset;
	double scale;        /* 0 for a constant covariate, which is treated as missing */
	bool is_nonnegative; /* observed >= 0, and cannot be negative, unlike stage or temperature */
	float mean;          /* this and the next three are statistics of the scaled values */
	float transformed_mean;
	float min;
	float max;
} ColumnScaler;

/* Summarizes all rows, with outliers and rare negative values clamped to the range of the others.
 */
extern ColumnSummary summarize_column_robustly(const Runtime *runtime, const Series *series,
											   int column);

/* Both functions read the rows from first_step to last_step, inclusive. */
extern ColumnSummary summarize_column(const Runtime *runtime, const Series *series, int column,
									  int64_t first_step, int64_t last_step);
extern ColumnScaler column_scaler_fit(const Runtime *runtime, const Series *series, int column,
									  int64_t first_step, int64_t last_step, Transform transform,
									  bool is_flow, bool is_river);

extern void column_scaler_serialize(Codec *codec, ColumnScaler *scaler);

/* Adapts the scaler to observations that are higher by offset, as after a change of datum. */
static inline void
column_scaler_move(ColumnScaler *scaler, double offset)
{
	scaler->offset += offset;
	scaler->is_nonnegative &= offset >= 0;
}

/* Returns the scaled observation, clamped to +-MAX_SCALED. NaN stays NaN. */
static inline float
column_scaler_apply(const ColumnScaler *scaler, double observation)
{
	double scaled = scaler->scale > 0 ? (observation - scaler->offset) / scaler->scale : NAN;

	return (float) (scaled > MAX_SCALED ? MAX_SCALED : scaled < -MAX_SCALED ? -MAX_SCALED : scaled);
}

/* Limits forecasts and bounds, so that their squares are finite even if weights are corrupt. */
#define MAX_FORECAST_MAGNITUDE 1e100

/* The inverse of column_scaler_apply. */
static inline double
column_scaler_invert(const ColumnScaler *scaler, double scaled)
{
	double value = scaler->offset + scaler->scale * scaled;

	return fabs(value) > MAX_FORECAST_MAGNITUDE ? copysign(MAX_FORECAST_MAGNITUDE, value) : value;
}

/* Each transform is increasing over all reals, so values below the offset keep their order. */
static inline float
apply_transform(Transform transform, float scaled)
{
	if (transform == TRANSFORM_SQRT)
		return copysignf(sqrtf(fabsf(scaled)), scaled);
	if (transform == TRANSFORM_LOG)
		return (scaled < 0 ? scaled / LOG_OFFSET + logf(LOG_OFFSET) : logf(scaled + LOG_OFFSET)) /
			   2;
	return scaled;
}

static inline double
invert_transform(Transform transform, double value)
{
	if (transform == TRANSFORM_SQRT)
		return value * fabs(value);
	if (transform == TRANSFORM_LOG)
		return fmin(exp(2 * value) - LOG_OFFSET, MAX_SCALED);
	return value;
}

#endif
