/*
 * weather_loader.h
 *		Loading a query of weather forecasts as runs and members on a model's grid.
 */
#ifndef FLOOD_WEATHER_LOADER_H
#define FLOOD_WEATHER_LOADER_H

#include "pg/ingest/range_grouping.h"
#include "pg/ingest/weather_runs.h"

/* Runs issued up to until also serve earlier issue times, from step first_issue on. */
typedef struct PostIssueRunLimits
{
	Timestamp until;
	int64 first_issue;
} PostIssueRunLimits;

#define NO_POST_ISSUE_RUNS ((PostIssueRunLimits){DT_NOBEGIN, MAX_STEP_INDEX})

/*
 * Loads the runs that forecasts issued in each SeriesRange of group can use, and sets the range's
 * rows->weather. A query without the series column applies to every series. Pass the result to
 * spill_release after the last forecast.
 */
extern const Dataset *weather_load(const UserQuery *query, const Schema *schema,
								   const TimeGrid *time_grid, const SeriesRangeGroup *group,
								   int horizon, PostIssueRunLimits later);

/* Raises any error that the query's names and types would cause, without running it. */
extern void weather_check(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid);

#endif
