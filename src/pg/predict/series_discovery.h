/*
 * series_discovery.h
 *		Finding a query's series and their latest observations without reading their histories.
 */
#ifndef FLOOD_SERIES_DISCOVERY_H
#define FLOOD_SERIES_DISCOVERY_H

#include "nodes/pg_list.h"

#include "pg/predict/lookback_loader.h"

/*
 * False if the series column's type lacks the ordering or array type that the generated SQL needs.
 */
extern bool can_discover_series(const ForecastSource *source);

typedef struct DiscoveredSeries
{
	List *series_ends; /* of SeriesEnd */
	bool is_indexed;   /* an index finds each series' rows, and statements are quick to plan */
} DiscoveredSeries;

/* Finds the ends up to last_step of the named series, or of all if series is NULL. */
extern DiscoveredSeries discover_series(const ForecastSource *source, const char *series,
										int64 last_step);

#endif
