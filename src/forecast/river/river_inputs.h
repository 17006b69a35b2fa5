/*
 * river_inputs.h
 *		The inputs of a river network, shared by pretraining, fine-tuning and prediction.
 */
#ifndef FLOOD_RIVER_INPUTS_H
#define FLOOD_RIVER_INPUTS_H

#include "forecast/river/signatures.h"

#define RIVER_HORIZON 7
#define RIVER_FLOW_LAG_COUNT 8
#define RIVER_WEATHER_LAG_COUNT 4

/* The counts of the flow, weather, reservoir and signature inputs. */
#define RIVER_INPUT_COUNT                                                                          \
	(RIVER_FLOW_LAG_COUNT + 15 +                                                                   \
	 (RIVER_WEATHER_LAG_COUNT + RIVER_HORIZON) * (RIVER_RESERVOIR_COUNT + 2) + 1 +                 \
	 (2 + SMOOTHING_COUNT) * RIVER_RESERVOIR_COUNT + 8 + SIGNATURE_COUNT)

/* What is known at one issue time. */
typedef struct RiverIssue
{
	const RiverDay *days;
	int issue_index;
	int latest_index; /* of the last flow that may be read */
	const SignatureSums *sums;
	RiverWeather future[RIVER_HORIZON];
} RiverIssue;

/*
 * Writes RIVER_INPUT_COUNT inputs, which the caller then soft-clips. Returns the size of one unit
 * of the network's output, in the square root of the flow.
 */
extern float river_encode_inputs(const RiverIssue *issue, float *inputs);

#endif
