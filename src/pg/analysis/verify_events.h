/*
 * verify_events.h
 *		flood_verify_events: the hits, misses and false alarms of a hindcast.
 */
#ifndef FLOOD_VERIFY_EVENTS_H
#define FLOOD_VERIFY_EVENTS_H

#include "forecast/analysis/event_verification.h"
#include "pg/analysis/score.h"

/*
 * Sets *events to a list of the VerifiedEvents of the named level in model_period. levels is from
 * levels_open_all. Returns false, with an empty list, if the level has no threshold for the series.
 */
extern bool verify_level(const ForecastSource *source, const List *levels, const char *level,
						 const SeriesRows *rows, ModelPeriod model_period, List **events);

#endif
