/*
 * weather_runs.h
 *		Storing weather forecast rows by series and run, and resampling one run at a time on demand.
 *
 * Rows that exceed a quarter of pg_flood.max_memory are kept in a temporary file.
 */
#ifndef FLOOD_WEATHER_RUNS_H
#define FLOOD_WEATHER_RUNS_H

#include "pg/ingest/row_buffer.h"
#include "pg/ingest/user_query.h"
#include "pg/time/time_grid.h"

typedef struct RunStore RunStore;

/* The parameters that all runs of a store share. */
typedef struct RunContext
{
	const UserQuery *query; /* for redacting errors */
	const Schema *schema;
	const TimeGrid *time_grid;
	int64 first_issue;
	int64 last_valid;
	int64 first_later_issue; /* a run can also serve the issue steps from this one on */
	bool has_local_times;    /* whether the runs' issue times are local times */
} RunContext;

extern RunStore *run_store_create(RunContext context);

/* values has one number for each column of the schema. */
extern void run_store_add_row(RunStore *store, const char *series, Timestamp run,
							  const char *member, Timestamp time, const double *values);

/* Removes the in-memory rows of series whose run is older than run. */
extern void run_store_drop_older(RunStore *store, const char *series, Timestamp run);

/* Ends loading. get_usable_from(argument, run) returns the first issue step that can use a run. */
extern void run_store_finish(RunStore *store, int64 (*get_usable_from)(void *, Timestamp),
							 void *argument);

/* Never returns NULL, but the result may have no runs. */
extern Weather *run_store_get_weather(const RunStore *store, const char *series);

/*
 * Returns the first step at which the run's first member has its maximum number of non-missing
 * columns.
 */
extern int64 weather_find_first_complete_step(const Weather *weather, size_t run_index);

/*
 * Returns the issue time of a run, or DT_NOBEGIN if the query has no issued_at. A local time is
 * interpreted in the session's TimeZone.
 */
extern TimestampTz weather_get_issue_time(const Weather *weather, int64 run_index);

/* Returns the dataset to pass to spill_release. */
extern const Dataset *run_store_get_rows(const RunStore *store);

#endif
