/*
 * river_inputs.c
 *		The formulas of a river network's inputs. Their constants bring each near unit variance.
 */
#include "forecast/river/river_inputs.h"

#include <math.h>

#include "math/min_max.h"

#define OUTPUT_UNIT_FRACTION 0.3F

/* Writes the recent flows relative to a scale that grows in a flood, and returns that scale. */
static float
encode_flow(const RiverIssue *issue, float rms, float **cursor)
{
	const RiverDay *days = issue->days;
	float *input = *cursor;
	float roots[RIVER_FLOW_LAG_COUNT];
	float logs[3];
	float peak = 0;

	for (int lag = 0; lag < RIVER_FLOW_LAG_COUNT; lag++)
	{
		roots[lag] = days[int_max(0, issue->latest_index - lag)].root_flow;
		peak = roots[lag] > peak ? roots[lag] : peak;
	}
	peak *= peak;

	float scale = sqrtf(rms * rms + 0.05F * peak * peak) + 1e-4F;
	float inverse_root = 1 / sqrtf(scale);

	for (int lag = 0; lag < RIVER_FLOW_LAG_COUNT; lag++)
	{
		roots[lag] *= inverse_root;
		*input++ = 2 * roots[lag] - 1.5F;
	}
	for (int lag = 0; lag < 3; lag++)
	{
		*input++ = roots[lag] * roots[lag] - 0.7F;
		logs[lag] = logf(roots[lag] * roots[lag] + 0.003F);
	}
	for (int lag = 0; lag < 4; lag++)
		*input++ = 6 * (roots[lag] - roots[lag + 1]);
	*input++ = logs[0] / 2 + 0.5F;
	*input++ = 3 * (logs[0] - logs[1]);
	*input++ = 3 * (logs[1] - logs[2]);
	for (int width = 16; width <= 64; width *= 2)
	{
		int before = issue->latest_index - width;
		double sum =
			days[issue->latest_index].root_flow_sum -
			(before >= 0 ? days[before].root_flow_sum : (before + 1) * (double) days[0].root_flow);

		*input++ = 2 * (float) sum / (float) width * inverse_root - 1.5F;
	}
	*input++ = 2 * rms / scale - 1.5F;
	*input++ = logf((float) (1 + issue->issue_index - issue->latest_index));
	*cursor = input;
	return scale;
}

static float *
encode_weather(const ReservoirState *restrict state, RiverWeather weather, float *restrict input)
{
	float gain = isnan(weather.rain) ? 0 : 0.1F;

	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		*input++ = gain * state->runoff[i];
	*input++ = state->temperature / 10 - 1;
	*input++ = (float) (gain == 0);
	return input;
}

static float *
encode_reservoirs(const ReservoirState *restrict state, float *restrict input)
{
	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		*input++ = sqrtf(sqrtf(fabsf(state->snow[i]))) / 2;
	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		*input++ = 3 * state->saturation[i] - (i == 0 ? 3 : 1.5F);
	for (int k = 0; k < SMOOTHING_COUNT; k++)
		for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
			*input++ = sqrtf(fabsf(state->smoothed_runoff[k][i])) - 1;
	for (int k = 0; k < SMOOTHING_COUNT; k++)
		*input++ = state->smoothed_temperature[k] / 10 - 1;
	for (int k = 1; k < 3; k++)
	{
		*input++ = 1 - state->rain_coverage[k];
		*input++ = 1 - state->temperature_coverage[k];
	}
	return input;
}

float
river_encode_inputs(const RiverIssue *issue, float *inputs)
{
	const RiverDay *today = &issue->days[issue->issue_index];
	ReservoirState future_states[RIVER_HORIZON];
	float *input = inputs + SIGNATURE_COUNT;
	float scale = encode_flow(issue, compute_signatures(issue->sums, inputs), &input);
	int missing_temperature_count = 0;

	input = encode_reservoirs(&today->state, input);
	for (int lag = 0; lag < RIVER_WEATHER_LAG_COUNT; lag++)
	{
		const RiverDay *day = today - int_min(lag, issue->issue_index);

		input = encode_weather(&day->state, day->weather, input);
	}
	reservoirs_simulate(&today->state, issue->future, RIVER_HORIZON, future_states);
	for (int lead = 0; lead < RIVER_HORIZON; lead++)
	{
		input = encode_weather(&future_states[lead], issue->future[lead], input);
		missing_temperature_count += isnan(issue->future[lead].temperature) != 0;
	}
	*input = (float) missing_temperature_count / RIVER_HORIZON;
	return OUTPUT_UNIT_FRACTION * sqrtf(scale);
}
