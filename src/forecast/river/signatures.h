/*
 * signatures.h
 *		Scale-free descriptions of a catchment's behavior, from a record of any length.
 */
#ifndef FLOOD_SIGNATURES_H
#define FLOOD_SIGNATURES_H

#include "forecast/river/river_days.h"

/* The change of flow is correlated with the runoff at lags 0 to 2, and the flow with 3 smoothings.
 */
#define RESPONSE_LAG_COUNT 3
#define SIGNATURE_SMOOTHING_COUNT 3
#define SIGNATURE_COUNT                                                                            \
	(14 + RIVER_RESERVOIR_COUNT * (RESPONSE_LAG_COUNT + 2 + SIGNATURE_SMOOTHING_COUNT))

/* Sums over the days that have a flow, as the day before does. "root" is the flow's square root. */
typedef struct SignatureSums
{
	float day_count;
	float flow;
	float flow_square;
	float root;
	float change_square;
	float root_change_square;
	float root_change_autocovariance;
	float root_fall;
	float rise_count;
	float zero_count;
	float temperature;
	float freezing_rain;
	float rain_count;
	float temperature_count;
	float runoff_square[RIVER_RESERVOIR_COUNT];
	float root_change_times_runoff[RESPONSE_LAG_COUNT][RIVER_RESERVOIR_COUNT];
	float smoothed[SIGNATURE_SMOOTHING_COUNT][RIVER_RESERVOIR_COUNT];
	float smoothed_root[SIGNATURE_SMOOTHING_COUNT][RIVER_RESERVOIR_COUNT];
	float root_times_smoothed_root[SIGNATURE_SMOOTHING_COUNT][RIVER_RESERVOIR_COUNT];
} SignatureSums;

#define SIGNATURE_SUM_COUNT (sizeof(SignatureSums) / sizeof(float))

/* Adds days[first .. last]. */
extern void signature_sums_add(SignatureSums *sums, const RiverDay *days, int first, int last);

/* Writes SIGNATURE_COUNT values, and returns the root mean square of the flow. */
extern float compute_signatures(const SignatureSums *sums, float *signatures);

#endif
