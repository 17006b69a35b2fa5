/*
 * history.h
 *		The recent targets of a general series at one issue time, and what is derived from them.
 *
 * FROZEN: stored weights depend on every formula and constant in this directory.
 */
#ifndef FLOOD_HISTORY_H
#define FLOOD_HISTORY_H

#include <stdbool.h>

#include "math/runtime.h"

/* A forecast with normal errors, for each lead. */
typedef struct PointForecast
{
	float *values;
	float *deviations;
} PointForecast;

typedef struct History
{
	int horizon;
	int period; /* of the season in steps; 1 for none */

	/*
	 * From the first observation in the look-back to the issue step, without the covariates'
	 * effects. They are scaled, but zero is the target's own. NaN is missing.
	 */
	int count;
	float *values;
	float zero; /* the transformed target that corresponds to a value of 0 */

	/* For each lead: the covariates' effect, and that of the discrete ones alone. */
	float *factors;
	float *discrete_factors;

	/* Set by history_adjust_seasonally. */
	bool is_multiplicative;
	float *seasonal_indexes; /* by index modulo period */
	float *trend;
	float *adjusted; /* values without their season */

	/* Set by history_smooth. */
	PointForecast smoothed;
} History;

/* The smallest error scale, in standard deviations of the series. */
#define MIN_HISTORY_SCALE 1e-3F

extern History *history_create(const Runtime *runtime, int capacity, int horizon, int period);

/*
 * Repeats the latest value at the same phase of period, which may be 1. Writes the forecast to
 * values and deviations.
 */
extern void history_repeat_values(const History *history, int period, PointForecast forecast);

#endif
