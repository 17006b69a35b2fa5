/*
 * history.c
 *		Allocating a History, and its naive forecasts.
 */
#include "forecast/general/history.h"

#include <math.h>

History *
history_create(const Runtime *runtime, int capacity, int horizon, int period)
{
	size_t float_count = 3 * (size_t) capacity + 4 * (size_t) horizon + (size_t) period;
	History *history = runtime->allocate(1, sizeof(History) + float_count * sizeof(float));

	history->horizon = horizon;
	history->period = period;
	history->values = (float *) (history + 1);
	history->trend = history->values + capacity;
	history->adjusted = history->trend + capacity;
	history->factors = history->adjusted + capacity;
	history->discrete_factors = history->factors + horizon;
	history->smoothed.values = history->discrete_factors + horizon;
	history->smoothed.deviations = history->smoothed.values + horizon;
	history->seasonal_indexes = history->smoothed.deviations + horizon;
	return history;
}

/* The deviation of a change over one period. The smoothed forecast's counts as one more change. */
static float
estimate_change_deviation(const History *history, int period)
{
	float squares = history->smoothed.deviations[0] * history->smoothed.deviations[0];
	float count = 1;

	for (int i = period; i < history->count; i++)
	{
		float change = history->values[i] - history->values[i - period];

		squares += isnan(change) ? 0 : change * change;
		count += isnan(change) ? 0.0F : 1.0F;
	}
	return sqrtf(squares / count);
}

void
history_repeat_values(const History *history, int period, PointForecast forecast)
{
	float deviation = estimate_change_deviation(history, period);

	for (int lead = 0; lead < history->horizon; lead++)
	{
		int index = history->count + lead % period - period;
		int cycle_count = lead / period + 1;

		for (; index >= 0 && isnan(history->values[index]); index -= period)
			cycle_count++;
		forecast.values[lead] =
			index >= 0 ? history->values[index] : history->smoothed.values[lead];
		forecast.deviations[lead] = deviation * sqrtf((float) cycle_count);
	}
}
