/*
 * dataset_loader.c
 *		Loading a Dataset from a user's query, whose rows may come in any order.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/common/memory_limit.h"
#include "pg/common/settings.h"
#include "pg/ingest/conflict_hint.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/dataset_subsample.h"
#include "pg/ingest/predicate_builder.h"
#include "pg/ingest/row_merge.h"
#include "pg/ingest/series_names.h"
#include "pg/ingest/spill.h"
#include "pg/ingest/tuple_decoder.h"
#include "pg/time/binning.h"
#include "pg/time/frequency_inference.h"
#include "pg/time/transactions.h"
#include "pg/time/weekly_schedule.h"

/* Training accepts one conflict in this many rows, in any number of series. */
#define ROWS_PER_RARE_CONFLICT 100

struct DatasetLoader
{
	const UserQuery *query;
	const Schema *schema;
	const TimeGrid *time_grid;
	RowRange range;
	const char *condition;
	TimeInterval times; /* inclusive */

	/* Set for training only. */
	Schema *new_schema;
	const Interval *step;

	SeriesNames *series_names;
	Decoder *decoder;
	RowBuffer *row_buffer;
	Spill *spill;
	ConflictLog conflicts;
	Timestamp last_target_time; /* among the loaded rows */
	Dataset *data;
};

/*
 * Returns the inclusive bounds of the row times in range. On a binned grid they include the next
 * bin, whose rows show that the last bin has ended. On an unbinned one, they include the rows off
 * the grid that would be aggregated into the range.
 */
static TimeInterval
get_time_bounds(const TimeGrid *time_grid, RowRange range)
{
	int64 step_length = grid_get_step_length(&time_grid->grid);

	if (!time_grid->grid.is_binned)
		return (TimeInterval){Min(shift_time(step_to_time(time_grid, range.first_step),
											 -get_grid_tolerance(step_length)),
								  shift_time(step_to_interval(time_grid, range.first_step).start,
											 1 + get_grid_tolerance(step_length))),
							  Max(shift_time(step_to_time(time_grid, range.last_step),
											 get_grid_tolerance(step_length)),
								  shift_time(step_to_interval(time_grid, range.last_step).end,
											 -1 - get_grid_tolerance(step_length)))};

	TimeInterval first = step_to_interval(time_grid, range.first_step);
	TimeInterval last = step_to_interval(time_grid, range.last_step + 1);

	if (step_length < USECS_PER_DAY)
		return (TimeInterval){shift_time(first.start, time_grid->grid.tolerance + 1),
							  shift_time(last.end, time_grid->grid.tolerance)};
	return (TimeInterval){shift_time(first.start, -time_grid->grid.tolerance),
						  shift_time(last.end, -time_grid->grid.tolerance - 1)};
}

char *
dataset_build_predicate(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
						RowRange range)
{
	return build_range_predicate(query, schema, time_grid, range.series,
								 get_time_bounds(time_grid, range));
}

void
dataset_loader_add(DatasetLoader *loader, const Datum *values, const bool *nulls)
{
	Timestamp time = decoder_get_time(loader->decoder, values, nulls);

	if (time < loader->times.start || time > loader->times.end)
		return;

	const char *name = decoder_get_series(loader->decoder, values, nulls);

	if (loader->range.series != NULL && strcmp(name, loader->range.series) != 0)
		return;

	RowGroup *group = row_buffer_get_group(loader->row_buffer, name);

	if (loader->range.is_spill_allowed)
		spill_reserve_row(loader->spill, group);

	Row *row = row_group_reserve_row(group);

	if (list_length(loader->row_buffer->groups) > MAX_SERIES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("series column \"%s\" exceeds the limit of %d distinct values",
					   loader->schema->series_column, MAX_SERIES),
				errhint("Split the series among several models."));
	row->step_index = time;
	group->series.row_count += decoder_get_values(loader->decoder, values, nulls, row->values);
	if (time > loader->last_target_time && !isnan(row->values[TARGET_COLUMN]))
		loader->last_target_time = time;
}

static void
open_row_buffer(DatasetLoader *loader, TupleDesc columns, const char *source)
{
	loader->decoder =
		decoder_create(loader->schema, loader->time_grid, columns, REQUIRE_ALL_COLUMNS, source);
	series_names_attach(loader->series_names, &loader->decoder->series);
	loader->last_target_time = DT_NOBEGIN;
	loader->row_buffer = row_buffer_create(loader->schema->column_count);
	if (loader->new_schema != NULL)
		decoder_begin_range_fit(loader->decoder);
}

static void
receive_row(void *argument, const TupleTableSlot *tuple)
{
	dataset_loader_add(argument, tuple->tts_values, tuple->tts_isnull);
}

/* A long scan would load the JIT library: 50 MB outside pg_flood.max_memory. */
static void
disable_jit(void)
{
	settings_set_local("jit", "off");
}

static void
read_query(DatasetLoader *loader)
{
	loader->series_names = loader->query->spec.series_names;
	open_row_buffer(loader, loader->query->columns,
					query_purpose_names[loader->query->spec.purpose]);
	if (loader->range.is_spill_allowed)
	{
		loader->spill =
			spill_create(loader->row_buffer, subsample_get_row_limit(loader->schema->column_count));
		disable_jit();
	}

	char *condition = build_range_predicate(loader->query, loader->schema, loader->time_grid,
											loader->range.series, loader->times);

	if (loader->condition != NULL)
		condition = psprintf("%s AND (%s)", condition, loader->condition);
	query_scan_where(loader->query, condition, receive_row, loader);
}

/* Builds loader->data from the buffered rows, sorted by time. Only transactions may share a time.
 */
static void
build_dataset(DatasetLoader *loader)
{
	ListCell *cell;

	bool is_sorted = loader->range.is_spill_allowed && spill_finish(loader->spill);

	row_buffer_sort_groups(loader->row_buffer);
	loader->data = palloc0(sizeof(Dataset));
	loader->data->series = palloc(sizeof(Series) * list_length(loader->row_buffer->groups));
	foreach (cell, loader->row_buffer->groups)
	{
		Series *series = &((RowGroup *) lfirst(cell))->series;

		if (!is_sorted)
			series_sort(series);
		if (loader->new_schema != NULL)
			decoder_mark_sentinels(loader->decoder, series);
		loader->data->series[loader->data->series_count++] = *series;
	}
	if (loader->new_schema != NULL && loader->step != NULL)
		loader->new_schema->has_transactions = transactions_detect(loader->schema, loader->data);
	foreach (cell, loader->row_buffer->groups)
	{
		Series *series = &((RowGroup *) lfirst(cell))->series;

		if (loader->schema->has_transactions)
			transactions_sort_ties(series);
		else
			series_merge(series, NULL, &loader->conflicts);
		loader->data->series[foreach_current_index(cell)] = *series;
	}
}

/*
 * Conflicts in a minority of the data are faults, which must not stop training or the other series.
 * Otherwise the query is wrong. A new model is held to the stricter test, since its author can
 * react.
 */
static void
check_conflicts(const DatasetLoader *loader)
{
	const ConflictLog *conflicts = &loader->conflicts;
	int64 row_count = dataset_count_rows(loader->data);
	bool is_rare = conflicts->row_count <= Max(1, row_count / ROWS_PER_RARE_CONFLICT);

	if (loader->new_schema != NULL
			? !is_rare && 2 * conflicts->series_count > loader->data->series_count
			: 2 * conflicts->row_count > row_count + 1)
		reject_conflicts(conflicts, loader->schema, loader->time_grid,
						 build_conflict_hint(loader->query, loader->schema, loader->time_grid,
											 conflicts, loader->data));
}

/*
 * Warns if most sums of a column are incomplete. Returns true if it did, so a load warns only once.
 */
static bool
warn_incomplete_sums(const Schema *schema, const Series *series, const SumCounts *sum_counts)
{
	for (int i = 0; i < schema->column_count; i++)
		if (sum_counts[i].incomplete > sum_counts[i].complete)
		{
			ereport(WARNING, errcode(ERRCODE_WARNING),
					errmsg("most sums of column \"%s\" are incomplete, and count as missing",
						   schema->columns[i].name),
					errdetail("A complete sum needs an observation every %s%s.",
							  format_duration(
								  schema_get_sampling_interval(&schema->columns[i], series->name)),
							  series->name[0] != '\0'
								  ? psprintf(", which series \"%s\" lacks", series->name)
								  : ""),
					errhint("If the column is sampled less often, or only when it is nonzero, "
							"compute the sums in the query."));
			return true;
		}
	return false;
}

static void
receive_last_time(void *last_time, const TupleTableSlot *row)
{
	/* Each of the three time types is passed by value. */
	*(NullableDatum *) last_time = (NullableDatum){row->tts_values[0], row->tts_isnull[0]};
}

int64
dataset_find_last_complete_bin(const UserQuery *query, const Schema *schema,
							   const TimeGrid *time_grid)
{
	const char *time_sql = format_column_sql(schema->time_column);
	NullableDatum last_time = {.isnull = true};

	query_scan(query,
			   psprintf("SELECT %s FROM %s q WHERE %s IS NOT NULL AND %s ORDER BY 1 DESC LIMIT 1",
						time_sql, query->subquery, time_sql,
						build_has_value_predicate(query, schema->columns[TARGET_COLUMN].name)),
			   receive_last_time, &last_time);
	if (last_time.isnull)
		return -MAX_STEP_INDEX;

	Field field = columns_find(query->columns, schema->time_column);

	field.index = 0;
	return transactions_get_last_complete_bin(
		time_grid, decoder_read_time(time_grid, field, schema->time_column, &last_time.value,
									 &last_time.isnull));
}

/* All series are complete up to the last transaction of any, whether that was loaded or not. */
static int64
find_last_complete_bin(const DatasetLoader *loader)
{
	return loader->new_schema != NULL
			   ? transactions_get_last_complete_bin(loader->time_grid, loader->last_target_time)
			   : dataset_find_last_complete_bin(loader->query, loader->schema, loader->time_grid);
}

/* Replaces each series of data by a copy in memory that has no empty bin up to last_step. */
static void
fill_empty_bins(Dataset *data, const Schema *schema, int64 last_step)
{
	Series first_series = data->series[0];

	for (int i = 0; i < data->series_count; i++)
	{
		Series sparse = data->series[i];

		data->series[i] = transactions_fill_empty_bins(&sparse, schema, last_step);
		if (sparse.pager == NULL)
			memory_release(sparse.rows);
	}
	spill_release(&(Dataset){.series_count = 1, .series = &first_series});
}

static void
align_to_grid(DatasetLoader *loader)
{
	bool is_training = loader->new_schema != NULL;
	bool has_warned = !is_training;
	bool has_transactions = loader->schema->has_transactions && loader->row_buffer->groups != NIL;
	int64 last_complete_bin = has_transactions ? find_last_complete_bin(loader) : MAX_STEP_INDEX;
	ListCell *cell;

	loader->data->timeline = time_grid_get_timeline(loader->time_grid);
	loader->data->series_count = 0;
	foreach (cell, loader->row_buffer->groups)
	{
		RowGroup *group = lfirst(cell);

		if (loader->time_grid->grid.is_binned)
		{
			SumCounts sum_counts[MAX_COLUMNS] = {0};
			int64 unfinished_step =
				has_transactions ? last_complete_bin + 1
								 : binning_find_unfinished_step(&group->series, loader->schema,
																loader->time_grid);

			binning_apply(&group->series, loader->schema, loader->time_grid,
						  loader->range.last_step, unfinished_step, sum_counts);
			has_warned =
				has_warned || warn_incomplete_sums(loader->schema, &group->series, sum_counts);
		}
		else
			series_assign_steps(&group->series, loader->schema, loader->time_grid, is_training,
								&loader->conflicts);
		group->series.row_count = series_seek(&group->series, loader->range.last_step + 1);
		row_group_trim(group);
		if (group->series.row_count > 0 || !is_training)
			loader->data->series[loader->data->series_count++] = group->series;
	}
	hash_destroy(loader->row_buffer->index);
	if (!loader->range.allows_any_conflicts)
		check_conflicts(loader);
	if (has_transactions && loader->data->series_count > 0)
		fill_empty_bins(loader->data, loader->schema,
						Min(last_complete_bin, loader->range.last_step));
}

static void
load_for_model(void *argument)
{
	read_query(argument);
	build_dataset(argument);
	align_to_grid(argument);
}

Dataset *
dataset_load(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
			 RowRange range, const char *condition)
{
	DatasetLoader loader = {.query = query,
							.schema = schema,
							.time_grid = time_grid,
							.range = range,
							.condition = condition,
							.times = get_time_bounds(time_grid, range)};

	query_run_in_context(query, load_for_model, &loader);
	return loader.data;
}

Dataset *
dataset_load_history(const UserQuery *query, const Schema *schema, const char *series)
{
	return dataset_load(
		query, schema, time_grid_create(schema),
		(RowRange){series, -MAX_STEP_INDEX, MAX_STEP_INDEX, .is_spill_allowed = true}, NULL);
}

void
dataset_check_query(const UserQuery *query, const Schema *schema)
{
	dataset_load(query, schema, time_grid_create(schema), ALL_ROWS, "false");
}

static void
require_rows(const DatasetLoader *loader)
{
	if (dataset_count_rows(loader->data) > 0)
		return;
	ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
			loader->times.end == DT_NOEND
				? errmsg("query returned no rows to train on")
				: errmsg("query returned no rows to train on up to %s",
						 format_time(loader->time_grid, loader->times.end, "")),
			loader->row_buffer->groups != NIL ? errdetail("Every value in its rows is missing.")
											  : 0);
}

Dataset *
dataset_loader_finish(DatasetLoader *loader)
{
	series_names_rename_new(loader->series_names, loader->row_buffer);
	decoder_store_ranges(loader->decoder, loader->new_schema);
	build_dataset(loader);
	check_conflicts(loader);
	require_rows(loader);
	infer_frequency(loader->new_schema, loader->data, loader->step);
	loader->time_grid = time_grid_create(loader->schema);
	align_to_grid(loader);
	if (loader->data->series_count == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("too few rows to train on"),
				errdetail("The rows do not cover one complete step."));
	infer_weekly_schedules(loader->new_schema, loader->data);
	return loader->data;
}

static void
receive_categories(void *collector, const TupleTableSlot *tuple)
{
	category_collector_add(collector, tuple->tts_values, tuple->tts_isnull);
}

/* The width of a row depends on the categories, so they take a scan of their own. */
static void
collect_categories(const DatasetLoader *loader)
{
	CategoryCollector *collector =
		category_collector_create(loader->new_schema, loader->query->columns);

	if (collector == NULL)
		return;
	disable_jit();
	query_scan_where(loader->query,
					 build_range_predicate(loader->query, loader->schema, loader->time_grid, NULL,
										   loader->times),
					 receive_categories, collector);
	category_collector_finish(collector);
}

static void
load_for_training(void *argument)
{
	collect_categories(argument);
	read_query(argument);
	(void) dataset_loader_finish(argument);
}

static DatasetLoader *
create_training_loader(Schema *schema, const Interval *step, TimestampTz until)
{
	/* The grid is not inferred yet, but the time zone suffices to convert times. */
	const TimeGrid *time_grid = time_grid_create(schema);
	DatasetLoader *loader = palloc(sizeof(DatasetLoader));

	*loader = (DatasetLoader){
		.schema = schema,
		.time_grid = time_grid,
		.range = ALL_ROWS,
		.times = {DT_NOBEGIN, datum_to_time(time_grid, TimestampTzGetDatum(until), TIMESTAMPTZOID)},
		.new_schema = schema,
		.step = step};

	/* Reject an invalid step before reading any row. */
	if (step != NULL)
		(void) grid_from_step(step);
	return loader;
}

Dataset *
dataset_load_new(const UserQuery *query, Schema *schema, const Interval *step, TimestampTz until)
{
	DatasetLoader *loader = create_training_loader(schema, step, until);

	loader->query = query;
	loader->range.is_spill_allowed = true;
	query_run_in_context(query, load_for_training, loader);
	return loader->data;
}

DatasetLoader *
dataset_loader_begin(TupleDesc columns, Schema *schema, const Interval *step)
{
	DatasetLoader *loader = create_training_loader(schema, step, DT_NOEND);

	loader->series_names = series_names_create(NULL, NULL);
	open_row_buffer(loader, columns, "observation");
	return loader;
}
