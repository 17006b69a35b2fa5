/*
 * issue_rows.c
 *		Building the archive rows for each series' latest forecast.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "utils/guc.h"

#include "forecast/analysis/peak_distribution.h"
#include "math/normal.h"
#include "pg/common/server_runtime.h"
#include "pg/common/settings.h"
#include "pg/ingest/weather_loader.h"
#include "pg/operations/issue_rows.h"
#include "pg/predict/predict_arguments.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"
#include "pg/predict/staleness.h"

/* Late and corrected observations are detected at least this many horizons back. */
#define MIN_REVISION_HORIZONS 4

/* A series' first issue archives this much history, so that its dashboard does not start empty. */
#define INITIAL_HISTORY_DAYS 30
#define MIN_INITIAL_HISTORY_STEPS 90
#define MAX_INITIAL_HISTORY_STEPS 720

typedef struct IssueContext
{
	const ForecastSource *source;
	int horizon;

	/* The number of steps up to an issue time in which changes to the target are detected. */
	int revision_steps;
	int initial_history_steps;
	int loaded_steps; /* steps loaded up to an issue time */
	List *levels;     /* from levels_open_all */
	Exceedance *exceedances;
	Archive *archive;
} IssueContext;

static bool
has_target(const Forecast *forecast)
{
	return (forecast->status_flags & FLAG_NO_TARGET) == 0;
}

static void
add_time(const IssueContext *context, DatumList *row, int64 step_index, bool is_known)
{
	Timestamp time = is_known ? step_to_time(context->source->time_grid, step_index) : 0;

	datum_list_add(row, TIMESTAMPTZOID, TimestampGetDatum(time), !is_known);
}

static void
add_leads(const IssueContext *context, const char *series, const Forecast *forecast)
{
	Threshold threshold = level_get_threshold(linitial(context->levels), series);
	double bound_z = normal_get_interval_z(DEFAULT_COVERAGE);

	forecast_get_crossings(forecast, context->horizon, threshold, context->exceedances);
	for (int lead = 1; lead <= context->horizon; lead++)
	{
		DatumList row = datum_list_create_with_text(series);
		Timestamp local_time =
			step_to_local_time(context->source->time_grid, forecast->step_index + lead);

		datum_list_add_int(&row, lead);
		add_time(context, &row, forecast->step_index + lead, true);
		datum_list_add(&row, TIMESTAMPOID, TimestampGetDatum(local_time), false);
		datum_list_add_float(&row, forecast_get_open_mean(forecast, lead));
		datum_list_add_float(&row, forecast_get_open_quantile(forecast, lead, -bound_z));
		datum_list_add_float(&row, forecast_get_open_quantile(forecast, lead, bound_z));
		datum_list_add_float(&row, threshold.value);
		datum_list_add_float(&row, forecast_is_closed(forecast, lead)
									   ? NAN
									   : context->exceedances[lead - 1].at_lead);
		datum_list_add_float(&row, context->exceedances[lead - 1].by_lead);
		archive_add(context->archive, PART_LEAD, &row);
	}
}

static void
add_risks(const IssueContext *context, const char *series, const Forecast *forecast,
		  const LevelRisk *levels, int level_count)
{
	for (const LevelRisk *level = levels; level < levels + level_count; level++)
	{
		DatumList row = datum_list_create_with_text(series);
		ForecastPeak peak = forecast_find_peak(forecast, level->threshold.direction);

		datum_list_add_text(&row, level->name);
		datum_list_add_float(&row, level->threshold.value);
		datum_list_add_float(&row, level->threshold.alert_probability);
		datum_list_add_float(&row, level->probability);
		add_time(context, &row, forecast->step_index + level->crossing_lead,
				 level->crossing_lead > 0);
		datum_list_add_float(&row, peak.value);
		add_time(context, &row, peak.step_index, !isnan(peak.value));
		archive_add(context->archive, PART_RISK, &row);
	}
}

/* Directions are not part of the rows of add_risks, so that stored digests stay valid. */
static void
add_below_levels(DatumList *row, const LevelRisk *levels, int level_count)
{
	ArrayBuildState *names = NULL;

	for (int i = 0; i < level_count; i++)
		if (levels[i].threshold.direction == DIRECTION_BELOW)
			array_add_text(&names, levels[i].name);
	datum_list_add_array(row, TEXTARRAYOID, names);
}

static uint64
hash_revision_window(const IssueContext *context, const Series *series, int64 issue)
{
	size_t end = series_seek(series, issue + 1);
	uint64 hash = 0;

	for (size_t i = series_seek(series, issue - context->revision_steps + 1); i < end; i++)
	{
		const Row *row = series_get_row(series, i);

		/* get_row_size(1) covers the step index and the target, which is the first column. */
		if (!isnan(row->values[TARGET_COLUMN]))
			hash = hash_bytes_extended((const unsigned char *) row, (int) get_row_size(1), hash);
	}
	return hash;
}

/*
 * Returns the series' rows from first_step on. After a pause in issuing, first_step precedes the
 * loaded window, and the rows are queried again.
 */
static const Series *
load_series_from(const IssueContext *context, const SeriesRows *rows, int64 first_step)
{
	const ForecastSource *source = context->source;
	const Schema *schema = &source->model->forecaster->schema;
	RowRange range = {.series = schema_has_series(schema) ? rows->series.name : NULL,
					  .first_step = first_step,
					  .last_step = rows->last_issue};

	if (first_step > rows->last_issue - context->loaded_steps)
		return &rows->series;

	const Dataset *data = dataset_load(source->query, schema, source->time_grid, range, NULL);

	return data->series_count > 0 ? &data->series[0] : &rows->series;
}

/*
 * Adds the targets observed since the last issue, and the whole revision window if any target in it
 * has changed. Returns the first step index whose archived observations are replaced.
 */
static int64
add_observations(const IssueContext *context, const SeriesRows *rows, const LastIssue *last_issue)
{
	int64 previous_issue = rows->last_issue;

	if (last_issue->is_found)
		previous_issue =
			Min(previous_issue, time_floor_step(context->source->time_grid, last_issue->issued));

	int64 first_step =
		previous_issue -
		(last_issue->is_found ? context->revision_steps : context->initial_history_steps) + 1;
	const Series *series = load_series_from(context, rows, first_step);
	size_t end = series_seek(series, rows->last_issue + 1);

	if (last_issue->is_found &&
		hash_revision_window(context, series, previous_issue) == last_issue->observations_hash)
		first_step = previous_issue + 1;
	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		const Row *observation = series_get_row(series, i);
		DatumList row = datum_list_create_with_text(rows->series.name);

		add_time(context, &row, observation->step_index, true);
		datum_list_add_float(&row, observation->values[TARGET_COLUMN]);
		if (!isnan(observation->values[TARGET_COLUMN]))
			archive_add(context->archive, PART_OBSERVATION, &row);
	}
	return first_step;
}

/*
 * Returns the issue time of the forecast's weather run, or DT_NOBEGIN for none. Local time is
 * interpreted in the weather query's time zone, not the session's.
 */
static TimestampTz
get_weather_issue_time(const IssueContext *context, const SeriesRows *rows,
					   const Forecast *forecast)
{
	if (forecast->weather_run < 0)
		return DT_NOBEGIN;

	int guc_nest_level = NewGUCNestLevel();

	settings_set_local("TimeZone", context->source->weather->spec.time_zone);

	TimestampTz time = weather_get_issue_time(rows->weather, forecast->weather_run);

	AtEOXact_GUC(false, guc_nest_level);
	return time;
}

static void
issue_series(const IssueContext *context, const SeriesRows *rows, const Forecast *forecast)
{
	const char *series = rows->series.name;
	int level_count;

	archive_begin_series(context->archive);

	LastIssue last_issue =
		archive_read_last_issue(context->source->model, context->source->time_grid, series);
	const LevelRisk *levels = levels_evaluate(context->levels, series, forecast, &level_count);
	TimestampTz weather_issued_at = get_weather_issue_time(context, rows, forecast);
	uint64 observations_hash = hash_revision_window(context, &rows->series, forecast->step_index);

	add_leads(context, series, forecast);
	add_risks(context, series, forecast, levels, level_count);

	/*
	 * Forecasts are deterministic, so a hash of the results detects any relevant change of input.
	 */
	uint64 digest = hash_combine64(
		hash_combine64(archive_get_digest(context->archive), observations_hash),
		hash_combine64(weather_issued_at,
					   forecast->status_flags | (rows->status_flags & ~FLAG_STALE_TARGET)));
	bool is_new = !last_issue.is_found || digest != last_issue.digest;

	if (is_new)
	{
		Alert alert = alert_update(last_issue.alert, levels, level_count, forecast);
		DatumList row = datum_list_create_with_text(series);

		add_time(context, &row, forecast->step_index, true);
		add_time(context, &row, forecast->observed_step, has_target(forecast));
		datum_list_add_float(&row, has_target(forecast) ? forecast->observed : NAN);
		datum_list_add(&row, TIMESTAMPTZOID, TimestampTzGetDatum(weather_issued_at),
					   weather_issued_at == DT_NOBEGIN);
		datum_list_add_text(&row, format_status(forecast->status_flags | rows->status_flags));
		add_time(context, &row, rows->stale_from, rows->stale_from < MAX_STEP_INDEX);
		add_time(context, &row,
				 staleness_add_timeout(context->source, series,
									   has_target(forecast) ? forecast->observed_step
															: forecast->step_index),
				 has_target(forecast));
		datum_list_add_text(&row, last_issue.alert.level);
		datum_list_add_text(&row, alert.level);
		datum_list_add_float(&row, alert.threshold);
		add_time(context, &row, alert.held_step, alert.level != NULL);
		datum_list_add_float(&row, alert.log_spread);
		datum_list_add_bool(&row, (alert.level != NULL ? alert : last_issue.alert).direction ==
									  DIRECTION_BELOW);
		add_below_levels(&row, levels, level_count);
		datum_list_add_float(&row, forecast->suspect_value);
		datum_list_add_bigint(&row, observations_hash);
		datum_list_add_bigint(&row, digest);
		add_time(context, &row, add_observations(context, rows, &last_issue), true);
		archive_add(context->archive, PART_ISSUE, &row);
	}
	archive_end_series(context->archive, is_new);
}

static int
count_initial_history_steps(const ForecastSource *source)
{
	double steps =
		Min(ceil(INITIAL_HISTORY_DAYS / source->timeline.step_days), MAX_INITIAL_HISTORY_STEPS);

	return Max((int) Max(steps, MIN_INITIAL_HISTORY_STEPS),
			   MIN_REVISION_HORIZONS * source->model->forecaster->horizon);
}

static int
count_revision_steps(const Forecaster *forecaster)
{
	return Max(forecaster->lookback * 3 / 4, MIN_REVISION_HORIZONS * forecaster->horizon);
}

LoadRequest
issue_create_request(const ForecastSource *source)
{
	const Forecaster *forecaster = source->model->forecaster;
	LoadRequest request = LATEST_ISSUES;

	request.min_lookback = Max(forecaster->lookback, count_revision_steps(forecaster) * 4 / 3);

	/* A series that is added later gets the part of its history that every issue loads. */
	if (archive_is_empty(source->model))
		request.min_lookback = Max(request.min_lookback, count_initial_history_steps(source));
	return request;
}

int
issue_add_rows(const LoadPlan *plan, Archive *archive)
{
	const ForecastSource *source = plan->source;
	const Forecaster *forecaster = source->model->forecaster;
	IssueContext context = {.source = source,
							.horizon = forecaster->horizon,
							.revision_steps = count_revision_steps(forecaster),
							.initial_history_steps = Min(plan->request.min_lookback,
														 count_initial_history_steps(source)),
							.loaded_steps = plan->request.min_lookback,
							.levels = levels_open_all(source->model),
							.exceedances = palloc(sizeof(Exceedance) * forecaster->horizon),
							.archive = archive};
	ForecastCursor *cursor = forecast_cursor_create(&server_runtime, forecaster, &source->timeline);
	SeriesScan *scan = series_scan_open_plan(*plan);
	const SeriesRows *rows;
	int forecast_count = 0;

	while ((rows = series_scan_next(scan)) != NULL)
	{
		if (!series_rows_has_issues(rows))
			continue;
		forecast_cursor_open(cursor, rows, rows->last_issue, rows->last_issue);
		issue_series(&context, rows, forecast_cursor_next(cursor));
		forecast_count++;
	}
	return forecast_count;
}
