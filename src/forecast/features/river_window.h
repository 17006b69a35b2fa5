/*
 * river_window.h
 *		The view of a dense window that a river network reads: flow, and weather in standard units.
 */
#ifndef FLOOD_RIVER_WINDOW_H
#define FLOOD_RIVER_WINDOW_H

#include "forecast/features/feature_context.h"
#include "forecast/river/river_inputs.h"

/* The result is valid until the next call. Ascending issue times are cheapest. */
extern RiverIssue river_window_get_issue(const FeatureContext *context);

/* Adds the rows after signature_step, up to last_step, to the signature sums of parameters. */
extern void river_add_signatures(const Runtime *runtime, const FeatureSpec *spec,
								 const Timeline *timeline, const Series *series,
								 SeriesParameters *parameters);

#endif
