/*
 * staleness.c
 *		Detecting the series whose latest forecast is stale at the time of the call.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "utils/guc.h"

#include "forecast/analysis/river_detection.h"
#include "forecast/data/missing_value.h"
#include "pg/common/settings.h"
#include "pg/predict/staleness.h"

/* The staleness timeout is the longer of these two. */
#define MIN_TIMEOUT_STEPS 3
#define MIN_TIMEOUT_USECS (3 * USECS_PER_HOUR)

static int64
get_timeout_steps(const Grid *grid)
{
	return Max(MIN_TIMEOUT_STEPS, MIN_TIMEOUT_USECS / grid_get_step_length(grid));
}

/* Returns the staleness timeout, in steps, for a time step. View flood.health calls it. */
PG_FUNCTION_INFO_V1(flood_get_staleness_steps);
Datum
flood_get_staleness_steps(PG_FUNCTION_ARGS)
{
	Grid grid = grid_from_step(PG_GETARG_INTERVAL_P(0));

	PG_RETURN_INT64(get_timeout_steps(&grid));
}

/*
 * Converts instant to the time column's representation. Local time uses the stored query's time
 * zone, since a job's session may have any other.
 */
static Timestamp
convert_to_model_time(const ForecastSource *source, TimestampTz instant)
{
	int guc_nest_level = NewGUCNestLevel();

	if (source->is_stored && source->time_grid->zone == NULL)
		settings_set_local("TimeZone", source->query->spec.time_zone);

	Timestamp time = datum_to_time(source->time_grid, TimestampTzGetDatum(instant), TIMESTAMPTZOID);

	AtEOXact_GUC(false, guc_nest_level);
	return time;
}

StalenessContext
staleness_create(const ForecastSource *source, const LoadRequest *request)
{
	const TimeGrid *time_grid = source->time_grid;
	const Forecaster *forecaster = source->model->forecaster;
	Timestamp now = convert_to_model_time(source, GetCurrentStatementStartTimestamp());
	int64 timeout_steps = get_timeout_steps(&time_grid->grid);
	StalenessContext staleness = {.source = source,
								  .time = Min(request->as_of, now),
								  .step_index = -MAX_STEP_INDEX,
								  .active_from = MAX_STEP_INDEX,
								  .has_future_covariates =
									  schema_has_future_covariates(&forecaster->schema)};

	if (!TIMESTAMP_IS_NOBEGIN(staleness.time))
		staleness.step_index = Min(request->issues.last, time_floor_step(time_grid, now));
	if (staleness.step_index == time_floor_step(time_grid, now))
		staleness.active_from =
			time_floor_step(time_grid, convert_to_model_time(source, source->model->created_at)) -
			Max(forecaster->horizon, timeout_steps);
	return staleness;
}

/* No observation is due at a closed step. */
static int64
add_open_steps(const ForecastSource *source, const char *series, int64 step_index, int64 count)
{
	return schema_add_open_steps(&source->model->forecaster->schema, series, &source->timeline,
								 step_index, count);
}

int64
staleness_add_timeout(const ForecastSource *source, const char *series, int64 step_index)
{
	return add_open_steps(source, series, step_index, get_timeout_steps(&source->time_grid->grid));
}

static int64
get_first_stale_step(const StalenessContext *staleness, const char *series, int64 last_issue)
{
	return last_issue >= staleness->active_from
			   ? staleness_add_timeout(staleness->source, series, last_issue)
			   : MAX_STEP_INDEX;
}

int64
staleness_get_max_issue(const StalenessContext *staleness, const char *series, int64 latest_step)
{
	bool has_stopped =
		get_first_stale_step(staleness, series, latest_step) <= staleness->step_index;

	return has_stopped && staleness->has_future_covariates ? staleness->step_index - 1
														   : latest_step;
}

void
staleness_advance_issue_time(const StalenessContext *staleness, SeriesRows *rows)
{
	int64 max_issue = staleness_get_max_issue(staleness, rows->series.name, rows->last_issue);

	if (max_issue > rows->last_issue)
		rows->last_issue =
			series_fetch_row(&rows->series, series_seek(&rows->series, max_issue + 1) - 1)
				->step_index;
}

/* Returns the flags of marked values after the last issue time: they would have been a later one.
 */
static int
get_later_row_flags(const SeriesRows *rows, int64 last_step)
{
	Series later = series_slice(&rows->series, (StepRange){rows->last_issue + 1, last_step});
	int flags = 0;

	for (size_t i = 0; i < later.row_count; i++)
	{
		MissingCause cause = get_missing_cause(series_fetch_row(&later, i)->values[TARGET_COLUMN]);

		flags |= cause == MISSING_SENTINEL   ? FLAG_SUSPECT_OBSERVATION
				 : cause == MISSING_CONFLICT ? FLAG_INVALID_ROWS
											 : 0;
	}
	return flags;
}

/* Returns the number of steps by which series ended before training_end in training. */
static int64
get_training_lag(const Forecaster *forecaster, const char *series, int64 training_end)
{
	const SeriesParameters *parameters = forecaster_find_series(forecaster, series);

	return parameters != NULL ? training_end - parameters->last_step : 0;
}

/*
 * Any series, active or not, is also stale if it is more than one step behind as_of or the newest
 * series. Historical series other than rivers may simply end at different dates, so unless the
 * newest one is active, only the lag that has arisen since training counts.
 */
void
staleness_set_flags(const StalenessContext *staleness, const LoadRequest *request,
					int64 newest_issue, ForecastRows *rows)
{
	const Forecaster *forecaster = staleness->source->model->forecaster;
	int64 training_end = forecaster_get_last_step(forecaster);
	bool has_as_of = step_range_has_end(request->issues);

	if (has_as_of)
		newest_issue = request->issues.last;
	for (int i = 0; i < rows->count; i++)
		newest_issue = Max(newest_issue, rows->series[i].last_issue);

	bool is_historical =
		!has_as_of && newest_issue < staleness->active_from && !forecaster_is_river(forecaster);

	for (int i = 0; i < rows->count; i++)
	{
		SeriesRows *series = &rows->series[i];
		const char *name = series->series.name;
		int64 due_step = Min(newest_issue, staleness->step_index) -
						 (is_historical ? get_training_lag(forecaster, name, training_end) : 0);

		series->stale_from = get_first_stale_step(staleness, name, series->last_issue);
		if (series->stale_from <= staleness->step_index ||
			add_open_steps(staleness->source, name, series->last_issue, 2) <= due_step)
			series->status_flags = FLAG_STALE_TARGET;
		if (request->is_latest_only)
			series->status_flags |= get_later_row_flags(series, request->issues.last);
	}
}
