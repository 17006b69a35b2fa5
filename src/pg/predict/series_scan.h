/*
 * series_scan.h
 *		Iterating over the series of a request, with one batch of them in memory at a time.
 *
 *	scan = series_scan_open(source, LATEST_ISSUES);
 *	while ((rows = series_scan_next(scan)) != NULL) ...
 *
 * The result is that of forecast_source_load, in the same order.
 */
#ifndef FLOOD_SERIES_SCAN_H
#define FLOOD_SERIES_SCAN_H

#include "pg/predict/lookback_loader.h"

typedef struct SeriesScan SeriesScan;

extern SeriesScan *series_scan_open(const ForecastSource *source, LoadRequest request);
extern SeriesScan *series_scan_open_plan(LoadPlan plan);

/* Sets plan->newest_issue, which a slice of the plan needs to detect its stale series. */
extern void series_scan_find_newest_issue(LoadPlan *plan);

/*
 * Returns the next series, valid until the next call. Its rows are in memory unless
 * request.is_spill_allowed. After the last series, frees the scan and returns NULL.
 */
extern const SeriesRows *series_scan_next(SeriesScan *scan);

#endif
