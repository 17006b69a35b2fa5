/*
 * window_inputs.c
 *		Normalizing, filling and summarizing a window.
 */
#include "forecast/general/window_inputs.h"

#include <math.h>
#include <string.h>

#include "math/min_max.h"

/* One unit of input or output is this many mean absolute changes. */
#define WINDOW_UNIT 3.0F

/* The whole history has this share in a window's scale. */
#define HISTORY_SCALE_SHARE 0.2F

/* This fraction of the level is added to the scale, up to a number of standard deviations. */
#define LEVEL_SCALE_FRACTION 0.002F
#define MAX_LEVEL_SCALE 0.02F

/* The smoothed forecast's deviation counts as at least this fraction of the scale. */
#define MIN_DEVIATION_FRACTION 0.2F

/* Stands for the scale of a constant history, in standard deviations of the series. */
#define CONSTANT_HISTORY_SCALE 1.0F

/* The summary has the fraction of missing values in each of this many parts of the window. */
#define GAP_BLOCK_COUNT 6

/* It flags a missing value in each of this many latest steps. */
#define RECENT_GAP_COUNT 3

typedef struct WindowSummary
{
	float gaps[GAP_BLOCK_COUNT];
	float recent_gaps[RECENT_GAP_COUNT];
	float relative_scale;
	float relative_deviation;
	float forecast_changes[3];
	float history_mean;
	float history_scale;
} WindowSummary;

_Static_assert(sizeof(WindowSummary) == WINDOW_SUMMARY_COUNT * sizeof(float),
			   "WINDOW_SUMMARY_COUNT must match WindowSummary");

/* Returns the mean of the values from first on, or with a lag that of their absolute changes. */
static float
compute_mean(const float *values, int first, int end, int lag, float fallback)
{
	float sum = 0;
	int count = 0;

	for (int i = int_max(0, first) + lag; i < end; i++)
	{
		float value = lag > 0 ? fabsf(values[i] - values[i - lag]) : values[i];

		sum += isnan(value) ? 0 : value;
		count += !isnan(value);
	}
	return count > 0 ? sum / (float) count : fallback;
}

static float
compute_scale(const History *history, const float *values, int first)
{
	float step_change =
		compute_mean(values, first, history->count, 1, history->smoothed.deviations[0]);

	return (step_change +
			compute_mean(values, first, history->count, history->period, step_change)) /
		   2;
}

/*
 * Fills a gap with the value before it. Steps before the first observation repeat the first cycle.
 */
static void
fill_gaps(float *inputs, int step_count, int padding_count, int period, WindowSummary *summary)
{
	float previous = 0;

	for (int i = 0; i < step_count; i++)
	{
		if (isnan(inputs[i]))
		{
			summary->gaps[i * GAP_BLOCK_COUNT / step_count] += GAP_BLOCK_COUNT / (float) step_count;
			if (i >= step_count - RECENT_GAP_COUNT)
				summary->recent_gaps[step_count - 1 - i] = 1;
			inputs[i] = previous;
		}
		previous = inputs[i];
	}
	for (int i = padding_count - 1; i >= 0; i--)
		inputs[i] = i + period < step_count ? inputs[i + period] : 0;
}

float
window_encode_inputs(const History *history, int step_count, bool is_adjusted, float *inputs,
					 PointForecast baseline)
{
	const float *values = is_adjusted ? history->adjusted : history->values;
	const float *smoothed = history->smoothed.values;
	const int end = history->count;
	const int first = end - step_count;
	float history_mean = compute_mean(values, 0, end, 0, 0);
	float history_scale = compute_scale(history, values, 0);
	if (history_scale < MIN_HISTORY_SCALE / 100)
		history_scale = CONSTANT_HISTORY_SCALE;

	float center = compute_mean(values, end - history->period, end, 0, smoothed[0]);
	float scale = (1 - HISTORY_SCALE_SHARE) * compute_scale(history, values, first) +
				  HISTORY_SCALE_SHARE * history_scale +
				  fminf(LEVEL_SCALE_FRACTION * fabsf(center), MAX_LEVEL_SCALE) + MIN_HISTORY_SCALE;
	float min_deviation = MIN_DEVIATION_FRACTION * scale;
	float gain = 1 / (WINDOW_UNIT * scale);
	WindowSummary summary = {
		.relative_scale = logf(scale / (fabsf(center) + scale)) / 2 + 1,
		.relative_deviation = logf(fmaxf(min_deviation, history->smoothed.deviations[0]) / scale),
		.history_mean = gain * (history_mean - center) / 3,
		.history_scale = logf((history_scale + MIN_HISTORY_SCALE) / scale)};

	for (int i = 0; i < 3; i++)
		summary.forecast_changes[i] = gain * (smoothed[i * (history->horizon - 1) / 2] - center);
	for (int i = 0; i < step_count; i++)
		inputs[i] = first + i < 0 ? NAN : gain * (values[first + i] - center);
	fill_gaps(inputs, step_count, -first, is_adjusted ? 1 : history->period, &summary);
	memcpy(inputs + step_count, &summary, sizeof(summary));
	for (int lead = 0; lead < history->horizon; lead++)
	{
		int index = end + lead % history->period - history->period;
		bool has_last_cycle = !is_adjusted && index >= 0 && !isnan(values[index]);

		baseline.values[lead] =
			has_last_cycle ? (values[index] + smoothed[lead]) / 2 : smoothed[lead];
		baseline.deviations[lead] =
			WINDOW_UNIT *
			(is_adjusted ? fmaxf(min_deviation, history->smoothed.deviations[lead]) : scale);
	}
	return scale;
}
