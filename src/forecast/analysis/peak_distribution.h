/*
 * peak_distribution.h
 *		The distribution of the target's maximum or minimum over the horizon of a forecast.
 */
#ifndef FLOOD_PEAK_DISTRIBUTION_H
#define FLOOD_PEAK_DISTRIBUTION_H

#include "forecast/analysis/threshold.h"
#include "forecast/model/predictive_distribution.h"

/* Returns the mean at lead, or NaN at a closed step. */
static inline double
forecast_get_open_mean(const Forecast *forecast, int lead)
{
	return forecast_is_closed(forecast, lead) ? NAN : forecast_get_mean(forecast, lead);
}

/* Returns the quantile at lead, or NaN at a closed step. */
static inline double
forecast_get_open_quantile(const Forecast *forecast, int lead, double z)
{
	return forecast_is_closed(forecast, lead) ? NAN : forecast_get_quantile(forecast, lead, z);
}

typedef struct ForecastPeak
{
	double value; /* NaN without a target or an open lead */
	int64_t step_index;
} ForecastPeak;

/* Returns the most extreme mean in direction, at the first open lead that has it. */
extern ForecastPeak forecast_find_peak(const Forecast *forecast, Direction direction);

/* Acts as forecast_get_exceedances or forecast_get_shortfalls, by the threshold's direction. */
extern void forecast_get_crossings(const Forecast *forecast, int lead_count, Threshold threshold,
								   Exceedance *crossings);

/* Returns the value that the peak is beyond with tail_probability. */
extern double forecast_get_peak_quantile(const Forecast *forecast, Direction direction,
										 double tail_probability);

typedef struct PeakInterval
{
	double lower_bound;
	double upper_bound;
} PeakInterval;

/*
 * Returns the central interval with the given coverage; NaN without a target. It inverts
 * forecast_get_crossings, so it agrees with the flood probability of every threshold.
 */
extern PeakInterval forecast_get_peak_interval(const Forecast *forecast, Direction direction,
											   double coverage);

#endif
