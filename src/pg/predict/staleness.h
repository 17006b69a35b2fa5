/*
 * staleness.h
 *		Detecting the series whose latest forecast is stale at the time of the call.
 *
 * A series is active unless its last forecast had expired before the model was created. An inactive
 * series is historical data, and is not compared with the current time.
 */
#ifndef FLOOD_STALENESS_H
#define FLOOD_STALENESS_H

#include "pg/predict/lookback_loader.h"

typedef struct StalenessContext
{
	const ForecastSource *source;
	Timestamp time;   /* the earlier of as_of and now, in the time column's representation */
	int64 step_index; /* the step that contains time; it may be unfinished */

	/* The minimum last issue time of an active series; MAX_STEP_INDEX if as_of is in the past. */
	int64 active_from;

	bool has_future_covariates;
} StalenessContext;

extern StalenessContext staleness_create(const ForecastSource *source, const LoadRequest *request);

/* Returns the step at which the staleness timeout, in open steps after step_index, elapses. */
extern int64 staleness_add_timeout(const ForecastSource *source, const char *series,
								   int64 step_index);

/* Returns the maximum issue time of a series whose observations end at latest_step. */
extern int64 staleness_get_max_issue(const StalenessContext *staleness, const char *series,
									 int64 latest_step);

/*
 * Advances the last issue time of a stopped series over the elapsed steps that have future
 * covariates.
 */
extern void staleness_advance_issue_time(const StalenessContext *staleness, SeriesRows *rows);

/* Sets each series' status_flags and stale_from. newest_issue is that of the series not in rows. */
extern void staleness_set_flags(const StalenessContext *staleness, const LoadRequest *request,
								int64 newest_issue, ForecastRows *rows);

#endif
