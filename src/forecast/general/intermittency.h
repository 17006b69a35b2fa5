/*
 * intermittency.h
 *		The smoothed forecast of a series that is often zero.
 */
#ifndef FLOOD_INTERMITTENCY_H
#define FLOOD_INTERMITTENCY_H

#include "forecast/general/history.h"

/*
 * Copies history->smoothed to forecast. If the history has many zeros, writes instead the normal
 * distributions that have those means and deviations once their negative values become zero. For
 * rare demand, the mean and deviation are those of the history.
 */
extern void history_censor_forecast(const History *history, PointForecast forecast);

/* Returns 0 for a history with frequent demand, rising to 1 for one that is nearly always zero. */
extern float history_measure_rarity(const History *history);

#endif
