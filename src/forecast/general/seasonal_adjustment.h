/*
 * seasonal_adjustment.h
 *		Removing the season from a History.
 */
#ifndef FLOOD_SEASONAL_ADJUSTMENT_H
#define FLOOD_SEASONAL_ADJUSTMENT_H

#include "forecast/general/history.h"

/* Returns the fraction of the noise variance that the indexes absorb. */
extern float history_adjust_seasonally(History *history);

/* Returns the season's addition to an adjusted value of this level. */
static inline float
history_get_season(const History *history, int phase, float level)
{
	return history->seasonal_indexes[phase] * (!history->is_multiplicative ? 1
											   : level > 0                 ? level
																		   : 0);
}

#endif
