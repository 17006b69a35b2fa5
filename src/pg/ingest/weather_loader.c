/*
 * weather_loader.c
 *		Loading a query of weather forecasts as runs and members on a model's grid.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "pg/common/settings.h"
#include "pg/ingest/predicate_builder.h"
#include "pg/ingest/series_names.h"
#include "pg/ingest/tuple_decoder.h"
#include "pg/ingest/weather_loader.h"

#define RUN_COLUMN "issued_at"
#define MEMBER_COLUMN "member"

/* A value may cover up to a month, and its duration is inferred from the adjacent rows. */
#define VALID_TIME_MARGIN (32 * USECS_PER_DAY)

/* The issue times of one series, or of all if the query has no series column. */
typedef struct SeriesRequest
{
	const char *series;
	int64 first_issue;
	Timestamp first_run; /* the newest run so far that first_issue can use; older ones are unused */
} SeriesRequest;

typedef struct WeatherLoad
{
	const UserQuery *query;
	Schema schema; /* the model's, with the weather query's time column */
	const TimeGrid *time_grid;
	const List *ranges;
	const List *names; /* the series to select in SQL; NIL for all */
	RowRange issues;
	int horizon;
	PostIssueRunLimits later;

	Decoder *decoder;
	Field run;
	SeriesKey member;
	int request_count;
	SeriesRequest *requests; /* in strcmp order of series */
	RunStore *store;

	/* The last result of get_usable_from. */
	Timestamp cached_run;
	int64 cached_step;
} WeatherLoad;

/*
 * Returns model_time_column if columns has it, or else the only time column other than issued_at.
 * If there is no unique one, returns model_time_column, which the decoder reports as missing.
 */
static const char *
find_time_column(TupleDesc columns, const char *model_time_column)
{
	const char *time_column = NULL;

	if (columns_find(columns, model_time_column).index >= 0)
		return model_time_column;
	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(columns, i)->attname);

		if (!columns_is_time(getBaseType(TupleDescAttr(columns, i)->atttypid)) ||
			strcmp(name, RUN_COLUMN) == 0)
			continue;
		if (time_column != NULL)
			return model_time_column;
		time_column = name;
	}
	return time_column != NULL ? time_column : model_time_column;
}

static void
match_columns(void *argument)
{
	WeatherLoad *load = argument;
	TupleDesc columns = load->query->columns;

	if (!schema_has_future_covariates(&load->schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("argument \"weather\" requires a model trained with known_ahead"),
				errhint("Train the model with the weather query's value columns in known_ahead."));

	load->schema.time_column = find_time_column(columns, load->schema.time_column);
	load->decoder =
		decoder_create(&load->schema, load->time_grid, columns, REQUIRE_WEATHER_COLUMNS, "weather");
	series_names_attach(load->query->spec.series_names, &load->decoder->series);

	/* A model's time or series column keeps its role even if it is named issued_at or member. */
	load->run = columns_find(columns, RUN_COLUMN);
	if (load->run.index == load->decoder->time.index)
		load->run.index = -1;
	if (load->run.index >= 0)
		(void) columns_require_time(columns, RUN_COLUMN, "weather");
	series_key_open(&load->member, columns, MEMBER_COLUMN);
	if (load->member.field.index == load->decoder->series.field.index)
		load->member.field.index = -1;
}

void
weather_check(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid)
{
	WeatherLoad load = {.query = query, .schema = *schema, .time_grid = time_grid};

	query_run_in_context(query, match_columns, &load);
}

static char *
build_valid_time_predicate(const WeatherLoad *load, Timestamp start, Timestamp end)
{
	char *predicate = build_range_predicate(load->query, &load->schema, load->time_grid,
											load->issues.series, (TimeInterval){start, end});

	if (load->names == NIL)
		return predicate;
	return psprintf("%s AND %s", predicate,
					build_series_predicate(load->query, &load->schema, load->names));
}

/*
 * Returns a subquery for the minimum, over all series, of the newest run at first_issue. Only runs
 * with a value from first_valid on count; if there is none, it yields NULL.
 */
static char *
build_oldest_run_subquery(const WeatherLoad *load, Timestamp first_issue, Timestamp first_valid)
{
	return psprintf("(SELECT pg_catalog.min(newest) FROM ("
					"SELECT pg_catalog.max(q.issued_at) AS newest FROM %s AS q "
					"WHERE %s AND q.issued_at <= %s GROUP BY %s) AS runs)",
					load->query->subquery, build_valid_time_predicate(load, first_valid, DT_NOEND),
					format_time_literal(load->time_grid, first_issue, load->run.type),
					load->decoder->series.field.index >= 0
						? format_column_sql(load->schema.series_column)
						: "()");
}

/* The second subquery scans more rows, and runs only when every run has ended. */
static char *
build_run_lower_bound(const WeatherLoad *load, Timestamp first_issue)
{
	return psprintf("COALESCE(%s, %s, '-infinity')",
					build_oldest_run_subquery(load, first_issue, first_issue),
					build_oldest_run_subquery(load, first_issue, first_issue - VALID_TIME_MARGIN));
}

/*
 * Selects rows with a NULL issued_at too, so that the decoder rejects them with a specific error.
 */
static char *
build_weather_predicate(const WeatherLoad *load)
{
	const TimeGrid *time_grid = load->time_grid;
	Timestamp first_issue = step_to_time(time_grid, load->issues.first_step);
	Timestamp last_run = Max(step_to_time(time_grid, load->issues.last_step), load->later.until);
	Timestamp last_valid = step_to_interval(time_grid, load->issues.last_step + load->horizon).end;
	char *valid_time_predicate =
		build_valid_time_predicate(load, shift_time(first_issue, -VALID_TIME_MARGIN),
								   shift_time(last_valid, VALID_TIME_MARGIN));

	if (load->run.index < 0)
		return valid_time_predicate;
	return psprintf("%s AND (q.issued_at BETWEEN %s AND %s OR q.issued_at IS NULL)",
					valid_time_predicate,
					TIMESTAMP_IS_NOBEGIN(first_issue) ? "'-infinity'"
													  : build_run_lower_bound(load, first_issue),
					format_time_literal(time_grid, last_run, load->run.type));
}

/* A timestamptz is not converted: in local time, two runs an hour apart could become equal. */
static Timestamp
read_run_time(const WeatherLoad *load, const Datum *values, const bool *nulls)
{
	if (load->run.index < 0)
		return 0;

	Timestamp time = decoder_read_time(load->time_grid, load->run, RUN_COLUMN, values, nulls);

	return load->run.type == TIMESTAMPTZOID ? DatumGetTimestampTz(values[load->run.index]) : time;
}

/* Returns the first issue step that can use the run issued at time run. */
static int64
get_usable_from(void *argument, Timestamp run)
{
	WeatherLoad *load = argument;

	if (load->run.index < 0)
		return -MAX_STEP_INDEX;
	if (run != load->cached_run)
		load->cached_step = load->run.type == TIMESTAMPTZOID
								? timestamptz_ceil_step(load->time_grid, run)
								: time_floor_step(load->time_grid, run - 1) + 1;
	load->cached_run = run;
	return load->cached_step;
}

static void
build_requests(WeatherLoad *load)
{
	bool is_shared = load->decoder->series.field.index < 0;

	load->request_count = is_shared ? 1 : list_length(load->ranges);
	load->requests = palloc(sizeof(SeriesRequest) * load->request_count);
	for (int i = 0; i < load->request_count; i++)
	{
		const SeriesRange *range = list_nth(load->ranges, i);

		load->requests[i] = is_shared ? (SeriesRequest){"", load->issues.first_step, DT_NOBEGIN}
									  : (SeriesRequest){range->name, range->first_step, DT_NOBEGIN};
	}
	qsort(load->requests, load->request_count, sizeof(SeriesRequest), compare_leading_names);
}

/* The SQL predicate covers the group's earliest series, so this filters again for each series. */
static void
receive_row(void *argument, const TupleTableSlot *tuple)
{
	WeatherLoad *load = argument;
	const Datum *values = tuple->tts_values;
	const bool *nulls = tuple->tts_isnull;
	Timestamp time = decoder_get_time(load->decoder, values, nulls);
	Timestamp run = read_run_time(load, values, nulls);
	SeriesRequest *request =
		bsearch(&(SeriesRequest){decoder_get_series(load->decoder, values, nulls)}, load->requests,
				load->request_count, sizeof(SeriesRequest), compare_leading_names);
	double observations[MAX_COLUMNS];

	if (request == NULL || run < request->first_run ||
		!decoder_get_values(load->decoder, values, nulls, observations))
		return;
	if (run > request->first_run && get_usable_from(load, run) <= request->first_issue)
	{
		request->first_run = run;
		run_store_drop_older(load->store, request->series, run);
	}

	const char *member = series_key_read(&load->member, values, nulls);

	run_store_add_row(load->store, request->series, run, member != NULL ? member : "", time,
					  observations);
}

/*
 * Lowers usable_from for the runs in load->later. A later run must cover the first lead, since
 * older runs do not fill its gaps.
 */
static void
admit_later_runs(const WeatherLoad *load, const SeriesRequest *request)
{
	Weather *weather = run_store_get_weather(load->store, request->series);
	int64 first_issue = Max(load->later.first_issue, request->first_issue);
	int64 earliest_step = MAX_STEP_INDEX;

	for (size_t i = weather->run_count; i-- > 0 && weather->runs[i].usable_from > first_issue;)
	{
		if (earliest_step > first_issue)
			earliest_step = Min(earliest_step,
								Max(first_issue, weather_find_first_complete_step(weather, i) - 1));
		weather->runs[i].usable_from = Min(weather->runs[i].usable_from, earliest_step);
	}
}

static void
load_weather(void *argument)
{
	WeatherLoad *load = argument;
	ListCell *cell;

	/* A long scan would load the JIT's library, which pg_flood.max_memory does not cover. */
	settings_set_local("jit", "off");
	match_columns(load);
	build_requests(load);
	load->store = run_store_create((RunContext){
		.query = load->query,
		.schema = &load->schema,
		.time_grid = load->time_grid,
		.first_issue = load->issues.first_step,
		.last_valid = load->issues.last_step + load->horizon,
		.first_later_issue = load->later.first_issue,
		.has_local_times = load->time_grid->zone == NULL && load->run.type != TIMESTAMPTZOID});
	query_scan_where(load->query, build_weather_predicate(load), receive_row, load);
	run_store_finish(load->store, get_usable_from, load);
	for (int i = 0; i < load->request_count; i++)
		admit_later_runs(load, &load->requests[i]);
	foreach (cell, load->ranges)
	{
		const SeriesRange *range = lfirst(cell);

		range->rows->weather = run_store_get_weather(
			load->store, load->decoder->series.field.index < 0 ? "" : range->name);
	}
}

const Dataset *
weather_load(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
			 const SeriesRangeGroup *group, int horizon, PostIssueRunLimits later)
{
	bool has_later_runs = later.first_issue <= group->range.last_step && later.until > DT_NOBEGIN;

	/* The store keeps a pointer to its schema. */
	WeatherLoad *load = palloc(sizeof(WeatherLoad));

	*load = (WeatherLoad){.query = query,
						  .schema = *schema,
						  .time_grid = time_grid,
						  .ranges = group->ranges,
						  .names = group->needs_series_predicate ? group->names : NIL,
						  .issues = group->range,
						  .horizon = horizon,
						  .later = has_later_runs ? later : NO_POST_ISSUE_RUNS,
						  .cached_run = DT_NOBEGIN};
	query_run_in_context(query, load_weather, load);
	return run_store_get_rows(load->store);
}
