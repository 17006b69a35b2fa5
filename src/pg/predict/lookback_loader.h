/*
 * lookback_loader.h
 *		Loading the look-back windows that a set of forecasts needs.
 *
 *	source = forecast_source_open(model_open(...), NULL, NULL);
 *	rows = forecast_source_load(source, LATEST_ISSUES);
 *	cursor = forecast_cursor_create(&server_runtime, model->forecaster, &source->timeline);
 *	for each of rows->series:
 *		forecast_cursor_open(cursor, series, series->first_issue, series->last_issue);
 *		while ((forecast = forecast_cursor_next(cursor)) != NULL) ...
 *	forecast_source_close(source);
 *
 * Everything is allocated in the current memory context.
 */
#ifndef FLOOD_LOOKBACK_LOADER_H
#define FLOOD_LOOKBACK_LOADER_H

#include "forecast/model/forecast_cursor.h"
#include "pg/predict/forecast_source.h"

/* Specifies the forecasts whose input rows are to be loaded. */
typedef struct LoadRequest
{
	const char *series; /* NULL for all */
	StepRange issues;

	/*
	 * The as-of time of the last forecasts, in the time column's representation. DT_NOBEGIN in a
	 * hindcast.
	 */
	Timestamp as_of;
	bool is_latest_only;    /* only each series' last issue time in the range */
	bool includes_outcomes; /* also load the rows at the valid times */
	bool is_spill_allowed;  /* the caller reads each series through spill_read */
	int min_lookback;       /* minimum number of steps to load up to each issue time */

	/* Load no weather, and only the rows that determine each series' last issue time. */
	bool is_issue_time_only;
} LoadRequest;

#define ALL_ISSUES ((LoadRequest){.issues = ALL_TIME, .as_of = DT_NOEND})
#define LATEST_ISSUES ((LoadRequest){.issues = ALL_TIME, .as_of = DT_NOEND, .is_latest_only = true})

/* Every series of the query and, if that is the stored one, of the model; in strcmp order. */
typedef struct ForecastRows
{
	int count;
	SeriesRows *series;
} ForecastRows;

typedef struct SeriesEnd
{
	const char *name; /* must be first, for compare_leading_names */

	/* An upper bound on the series' issue times in a request; -MAX_STEP_INDEX if it has none. */
	int64 latest_step;

	/* A step that must be loaded even if it precedes the look-back; MAX_STEP_INDEX for none. */
	int64 required_step;
} SeriesEnd;

/* A request with the series that it covers. */
typedef struct LoadPlan
{
	const ForecastSource *source;
	LoadRequest request;

	/* In strcmp order. NULL, with a count of 0, if only loading the rows reveals the series. */
	const SeriesEnd *series_ends;
	int series_count;

	bool is_indexed;    /* a statement for a few series reads only their rows */
	bool is_partial;    /* the request covers other series too */
	int64 newest_issue; /* the last issue time of any of those; -MAX_STEP_INDEX for none */
} LoadPlan;

/*
 * Loads little more than the look-back windows, of all series at once: see series_scan.h. An
 * unknown request.series is an error.
 */
extern ForecastRows *forecast_source_load(const ForecastSource *source, LoadRequest request);

/* The two phases of forecast_source_load. */
extern LoadPlan load_plan_create(const ForecastSource *source, LoadRequest request);
extern ForecastRows *load_plan_execute(const LoadPlan *plan);

/* Returns a plan for count series of plan, from index first on. */
extern LoadPlan load_plan_slice(const LoadPlan *plan, int first, int count);

/* Returns about how many steps the plan loads for the series at index. */
extern int64 load_plan_count_steps(const LoadPlan *plan, int index);

/*
 * Narrows all_rows, loaded with ALL_ISSUES, to LATEST_ISSUES. Reuses the rows, and loads newer
 * weather runs.
 */
extern ForecastRows forecast_source_select_latest(const ForecastSource *source,
												  const ForecastRows *all_rows);

#endif
