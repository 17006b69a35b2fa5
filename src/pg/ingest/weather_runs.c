/*
 * weather_runs.c
 *		Storing weather forecast rows by series and run, and resampling one run at a time on demand.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/row_merge.h"
#include "pg/ingest/spill.h"
#include "pg/ingest/weather_resample.h"
#include "pg/ingest/weather_runs.h"

#define MAX_WEATHER_MEMBERS 1000

/* The rows in memory may take 1 / MEMORY_DIVISOR of pg_flood.max_memory. */
#define MEMORY_DIVISOR 4

/* Stored in place of a Row, so that series_sort and the spill file order it by run. */
typedef struct RawRow
{
	Timestamp run;
	Timestamp time;
	union
	{
		const char *name;
		int64 padding;
	} member;
	double values[]; /* the future covariates */
} RawRow;

#define RAW_HEADER_COLUMNS ((int) ((sizeof(RawRow) - sizeof(Row)) / sizeof(double)))

typedef struct SeriesWeather
{
	Weather weather; /* must be first: a Weather pointer is cast to this struct */
	RunStore *store;
	const Series *rows;
	size_t *run_starts; /* each run's first row index, then the row count */
} SeriesWeather;

struct RunStore
{
	RunContext context;
	int future_column_count;
	int future_columns[MAX_COLUMNS];

	RowBuffer *row_buffer;
	RowBuffer *member_names; /* empty groups, used to intern member names */
	Spill *spill;

	Dataset rows;
	SeriesWeather *series; /* parallel to rows.series */

	MemoryContext run_memory_context;
	const WeatherRun *loaded_run; /* or NULL */
};

/* The arguments of resample_members. */
typedef struct RunLoad
{
	const SeriesWeather *series;
	size_t index;
	int max_members;
} RunLoad;

RunStore *
run_store_create(RunContext context)
{
	RunStore *store = palloc0(sizeof(RunStore));

	store->context = context;
	for (int i = 0; i < context.schema->column_count; i++)
		if (context.schema->columns[i].role == ROLE_FUTURE_COVARIATE)
			store->future_columns[store->future_column_count++] = i;

	int column_count = RAW_HEADER_COLUMNS + store->future_column_count;

	store->row_buffer = row_buffer_create(column_count);
	store->member_names = row_buffer_create(0);
	store->spill = spill_create(store->row_buffer, (size_t) max_memory_kb * 1024 / MEMORY_DIVISOR /
													   get_row_size(column_count));
	store->run_memory_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood weather run", ALLOCSET_DEFAULT_SIZES);
	return store;
}

void
run_store_add_row(RunStore *store, const char *series, Timestamp run, const char *member,
				  Timestamp time, const double *values)
{
	RowGroup *group = row_buffer_get_group(store->row_buffer, series);

	spill_reserve_row(store->spill, group);

	RawRow *row = (RawRow *) row_group_reserve_row(group);

	*row = (RawRow){run, time, {row_buffer_get_group(store->member_names, member)->series.name}};
	for (int i = 0; i < store->future_column_count; i++)
		row->values[i] = values[store->future_columns[i]];
	group->series.row_count++;
}

void
run_store_drop_older(RunStore *store, const char *series, Timestamp run)
{
	Series *rows = &row_buffer_get_group(store->row_buffer, series)->series;
	size_t kept_count = 0;

	for (size_t i = 0; i < rows->row_count; i++)
	{
		runtime_poll_interrupt(&server_runtime, i);
		if (series_get_row(rows, i)->step_index >= run)
			memmove(series_get_row(rows, kept_count++), series_get_row(rows, i),
					get_row_size(rows->column_count));
	}
	spill_subtract_rows(store->spill, rows->row_count - kept_count);
	rows->row_count = kept_count;
}

static RowBuffer *
group_by_member(const SeriesWeather *series, size_t run_index)
{
	const RunStore *store = series->store;
	int column_count = store->context.schema->column_count;
	RowBuffer *members = row_buffer_create(column_count);

	for (size_t i = series->run_starts[run_index]; i < series->run_starts[run_index + 1]; i++)
	{
		const RawRow *raw = (const RawRow *) series_fetch_row(series->rows, i);
		RowGroup *member = row_buffer_get_group(members, raw->member.name);
		Row *row = row_group_reserve_row(member);

		CHECK_FOR_INTERRUPTS();
		if (list_length(members->groups) > MAX_WEATHER_MEMBERS)
			ereport(
				ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a weather run has more than the limit of %d members", MAX_WEATHER_MEMBERS));
		row->step_index = raw->time;
		for (int column = 0; column < column_count; column++)
			row->values[column] = NAN;
		for (int future_index = 0; future_index < store->future_column_count; future_index++)
			row->values[store->future_columns[future_index]] = raw->values[future_index];
		member->series.row_count++;
	}
	row_buffer_sort_groups(members);
	return members;
}

static void
resample_members(void *argument)
{
	const RunLoad *load = argument;
	const RunContext *context = &load->series->store->context;
	WeatherRun *run = &load->series->weather.runs[load->index];
	const List *groups = group_by_member(load->series, load->index)->groups;

	run->member_count = Min(list_length(groups), load->max_members);
	run->members = palloc(sizeof(Series) * run->member_count);
	for (int i = 0; i < run->member_count; i++)
	{
		RowGroup *member = list_nth(groups, i);

		member->series.name = load->series->rows->name;
		series_sort(&member->series);
		ConflictLog conflicts = {0};

		series_merge(&member->series, NULL, &conflicts);

		/* In operation, one series' conflicting rows count as missing, and must not stop the
		 * others. */
		if (!context->query->spec.is_stored || member->series.name[0] == '\0')
			reject_conflicts(
				&conflicts, context->schema, context->time_grid,
				"The weather query needs column issued_at for several runs, column member for "
				"an ensemble, and the model's series column for several series.");
		resample_weather(
			member, context->schema, context->time_grid,
			Max(context->first_issue, Min(run->usable_from, context->first_later_issue)),
			context->last_valid);
		run->members[i] = member->series;
	}
}

static void
load_members(const Weather *weather, size_t index, int max_members)
{
	RunLoad load = {(const SeriesWeather *) weather, index, max_members};
	RunStore *store = load.series->store;

	store->loaded_run = NULL;
	MemoryContextReset(store->run_memory_context);

	MemoryContext caller_context = MemoryContextSwitchTo(store->run_memory_context);

	query_run_in_context(store->context.query, resample_members, &load);
	MemoryContextSwitchTo(caller_context);
}

static void
load_run(const Weather *weather, size_t index)
{
	RunStore *store = ((const SeriesWeather *) weather)->store;

	if (store->loaded_run != &weather->runs[index])
		load_members(weather, index, MAX_WEATHER_MEMBERS);
	store->loaded_run = &weather->runs[index];
}

int64
weather_find_first_complete_step(const Weather *weather, size_t run_index)
{
	int64 first = MAX_STEP_INDEX;
	int max_count = 0;

	load_members(weather, run_index, 1);

	const Series *member = weather->runs[run_index].members;

	for (size_t i = 0; i < member->row_count; i++)
	{
		int count = 0;

		for (int column = 0; column < member->column_count; column++)
			count += !isnan(series_get_row(member, i)->values[column]);
		if (count > max_count)
			first = series_get_row(member, i)->step_index;
		max_count = Max(max_count, count);
	}
	return first;
}

/* Returns the number of runs, and stores where each starts unless run_starts is NULL. */
static size_t
find_run_starts(const Series *rows, size_t *run_starts)
{
	size_t count = 0;
	Timestamp previous_run = DT_NOBEGIN;

	for (size_t i = 0; i < rows->row_count; i++)
	{
		Timestamp run = series_fetch_row(rows, i)->step_index;

		runtime_poll_interrupt(&server_runtime, i);
		if (run != previous_run && run_starts != NULL)
			run_starts[count] = i;
		count += run != previous_run;
		previous_run = run;
	}
	return count;
}

void
run_store_finish(RunStore *store, int64 (*get_usable_from)(void *, Timestamp), void *argument)
{
	bool is_sorted = spill_finish(store->spill);
	int series_count = list_length(store->row_buffer->groups);

	row_buffer_sort_groups(store->row_buffer);
	store->rows = (Dataset){.series_count = series_count,
							.series = memory_resize(NULL, series_count, sizeof(Series))};
	store->series = memory_resize(NULL, series_count, sizeof(SeriesWeather));
	for (int i = 0; i < series_count; i++)
	{
		RowGroup *group = list_nth(store->row_buffer->groups, i);
		Series *rows = &store->rows.series[i];

		row_group_trim(group);
		*rows = group->series;
		if (!is_sorted)
			series_sort(rows);

		size_t run_count = find_run_starts(rows, NULL);
		size_t *run_starts = memory_resize(NULL, run_count + 1, sizeof(size_t));
		WeatherRun *runs = memory_resize(NULL, run_count, sizeof(WeatherRun));

		run_starts[find_run_starts(rows, run_starts)] = rows->row_count;
		for (size_t run = 0; run < run_count; run++)
			runs[run] =
				(WeatherRun){.usable_from = get_usable_from(
								 argument, series_fetch_row(rows, run_starts[run])->step_index)};
		store->series[i] = (SeriesWeather){{run_count, runs, load_run}, store, rows, run_starts};
	}
	hash_destroy(store->row_buffer->index);
	hash_destroy(store->member_names->index);
}

Weather *
run_store_get_weather(const RunStore *store, const char *series)
{
	const Series *found = bsearch(&series, store->rows.series, store->rows.series_count,
								  sizeof(Series), compare_leading_names);

	return found != NULL ? &store->series[found - store->rows.series].weather
						 : palloc0(sizeof(Weather));
}

TimestampTz
weather_get_issue_time(const Weather *weather, int64 run_index)
{
	const SeriesWeather *series = (const SeriesWeather *) weather;
	Timestamp time = series_fetch_row(series->rows, series->run_starts[run_index])->step_index;

	if (weather->runs[run_index].usable_from == -MAX_STEP_INDEX)
		return DT_NOBEGIN;
	return series->store->context.has_local_times ? convert_local_time(time) : time;
}

const Dataset *
run_store_get_rows(const RunStore *store)
{
	return &store->rows;
}
