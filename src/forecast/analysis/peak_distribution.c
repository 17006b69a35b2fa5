/*
 * peak_distribution.c
 *		The distribution of the target's maximum or minimum over the horizon of a forecast.
 */
#include "forecast/analysis/peak_distribution.h"

#include <float.h>
#include <math.h>

#include "math/normal.h"

#define BISECTION_COUNT 20

ForecastPeak
forecast_find_peak(const Forecast *forecast, Direction direction)
{
	ForecastPeak peak = {NAN, forecast->step_index};

	for (int lead = 1; lead <= forecast->head->horizon; lead++)
	{
		double mean = forecast_get_open_mean(forecast, lead);

		if (isnan(peak.value) || is_beyond(direction, mean, peak.value))
			peak = (ForecastPeak){mean, forecast->step_index + lead};
	}
	return peak;
}

void
forecast_get_crossings(const Forecast *forecast, int lead_count, Threshold threshold,
					   Exceedance *crossings)
{
	if (threshold.direction == DIRECTION_BELOW)
		forecast_get_shortfalls(forecast, lead_count, threshold.value, crossings);
	else
		forecast_get_exceedances(forecast, lead_count, threshold.value, crossings);
}

/* Returns the most extreme value that some lead is beyond with tail_probability. */
static double
find_extreme_lead_quantile(const Forecast *forecast, Direction direction, double tail_probability)
{
	double z = orient_value(direction, -normal_quantile(tail_probability));
	double max_quantile = NAN;

	for (int lead = 1; lead <= forecast->head->horizon; lead++)
	{
		forecast->runtime->check_interrupt();
		max_quantile = fmax(max_quantile,
							orient_value(direction, forecast_get_open_quantile(forecast, lead, z)));
	}
	return orient_value(direction, max_quantile);
}

static double
compute_crossing_probability(const Forecast *forecast, Direction direction, double value)
{
	Exceedance crossings[MAX_HORIZON];

	forecast->runtime->check_interrupt();
	forecast_get_crossings(forecast, forecast->head->horizon,
						   (Threshold){.value = value, .direction = direction}, crossings);
	return crossings[forecast->head->horizon - 1].by_lead;
}

double
forecast_get_peak_quantile(const Forecast *forecast, Direction direction, double tail_probability)
{
	/* The probability of a union lies between the maximum and the sum of its terms. */
	double inner = find_extreme_lead_quantile(forecast, direction, tail_probability);
	double outer =
		find_extreme_lead_quantile(forecast, direction, tail_probability / forecast->head->horizon);

	/* The peak may equal a bound of the target, which bisection would only approach. */
	if (compute_crossing_probability(forecast, direction, inner) <= tail_probability)
		outer = inner;
	for (int i = 0; i < BISECTION_COUNT && is_beyond(direction, outer, inner); i++)
	{
		double middle = (inner + outer) / 2;

		if (compute_crossing_probability(forecast, direction, middle) > tail_probability)
			inner = middle;
		else
			outer = middle;
	}
	return forecast->domain.is_integer ? floor(outer + 0.5) : outer;
}

PeakInterval
forecast_get_peak_interval(const Forecast *forecast, Direction direction, double coverage)
{
	double inner =
		forecast_get_peak_quantile(forecast, direction, fmin(1 - DBL_EPSILON, (1 + coverage) / 2));
	double outer = forecast_get_peak_quantile(forecast, direction, (1 - coverage) / 2);

	return direction == DIRECTION_BELOW ? (PeakInterval){outer, inner}
										: (PeakInterval){inner, outer};
}
