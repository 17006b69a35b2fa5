/*
 * history_window.h
 *		The History of a FeatureContext's issue time.
 */
#ifndef FLOOD_HISTORY_WINDOW_H
#define FLOOD_HISTORY_WINDOW_H

#include "forecast/features/feature_context.h"

/* Returns the smoothed history. It is computed on the first call after feature_context_seek. */
extern const History *history_window_get(const FeatureContext *context);

#endif
