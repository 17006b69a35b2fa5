/*
 * smoothing.h
 *		The exponential smoothing forecast of a History.
 */
#ifndef FLOOD_SMOOTHING_H
#define FLOOD_SMOOTHING_H

#include "forecast/general/history.h"

/* Adjusts the history seasonally, and sets history->smoothed. It needs only one observation. */
extern void history_smooth(History *history);

#endif
