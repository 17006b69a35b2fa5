/*
 * partition_reader.c
 *		Running a forecaster over a window partition in a single pass.
 *
 * Each row is read once, up to a block ahead of the current row. The buffer holds only the
 * look-back, the block and, with future covariates, one horizon after it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "forecast/model/forecast_cursor.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/row_merge.h"
#include "pg/ingest/tuple_decoder.h"
#include "pg/predict/partition_reader.h"

/*
 * Each block reprocesses one look-back, which favors long blocks. But the rows read ahead stay in
 * the executor's tuplestore, which is slow once it exceeds work_mem.
 */
#define MIN_BLOCK_LENGTH 1024
#define BLOCKS_PER_LOOKBACK 2

#define WINDOW_HINT "Use OVER (PARTITION BY <series column> ORDER BY <time column>)."

/* The state for decoding the observations of one row type. */
typedef struct RowLayout
{
	MemoryContext context;
	Oid type;
	int32 typmod;
	TupleDesc columns;
	Decoder *decoder;
	Datum *values;
	bool *nulls;
} RowLayout;

struct PartitionReader
{
	const Forecaster *model;
	SeriesNames *series_names;
	bool is_grantee;
	const TimeGrid *time_grid;
	Timeline timeline;
	Predictor *predictor;
	MemoryContext context;
	MemoryContext row_context;
	RowLayout layout;
	size_t block_length;
	int read_ahead_steps;

	/* The buffered rows. rows.name is NULL until the partition's first observation. */
	Series rows;
	int64 rows_read;
	bool is_exhausted;
	Timestamp last_time;
	int64 last_step;
	int64 off_grid_step; /* of the last row that was skipped */

	/*
	 * The queue of observations to forecast from: their step indexes and row positions in the
	 * partition. The first block_row_count entries form the current block.
	 */
	int64 *step_indexes;
	int64 *positions;
	size_t queue_length;
	size_t block_row_count;
	size_t next_index;

	const Forecast *forecast;
	int64 forecast_position;
};

PartitionReader *
partition_reader_create(const Forecaster *model, SeriesNames *series_names, bool is_grantee)
{
	PartitionReader *reader = palloc0(sizeof(PartitionReader));

	reader->model = model;
	reader->series_names = series_names;
	reader->is_grantee = is_grantee;
	reader->time_grid = time_grid_create(&model->schema);
	reader->timeline = time_grid_get_timeline(reader->time_grid);
	reader->predictor = predictor_create(&server_runtime, model, &reader->timeline);
	reader->context = CurrentMemoryContext;
	reader->row_context =
		AllocSetContextCreate(reader->context, "pg_flood window row", ALLOCSET_DEFAULT_SIZES);
	reader->layout.context =
		AllocSetContextCreate(reader->context, "pg_flood window layout", ALLOCSET_SMALL_SIZES);
	reader->block_length = Max(MIN_BLOCK_LENGTH, model->lookback / BLOCKS_PER_LOOKBACK);
	reader->read_ahead_steps = schema_has_future_covariates(&model->schema) ? model->horizon : 0;

	/* Step indexes increase strictly, so a range of n steps holds at most n rows. */
	size_t queue_capacity = reader->block_length + reader->read_ahead_steps + 1;

	reader->step_indexes = memory_resize(NULL, queue_capacity, sizeof(int64));
	reader->positions = memory_resize(NULL, queue_capacity, sizeof(int64));
	reader->rows.column_count = model->schema.column_count;
	reader->rows.rows = memory_resize(NULL, model->lookback + queue_capacity,
									  get_row_size(reader->rows.column_count));
	return reader;
}

void
partition_reader_start(PartitionReader *reader)
{
	if (reader->rows.name != NULL)
		pfree(unconstify(char *, reader->rows.name));
	reader->rows.name = NULL;
	reader->rows.row_count = 0;
	reader->rows_read = 0;
	reader->last_time = DT_NOBEGIN;
	reader->last_step = reader->off_grid_step = -MAX_STEP_INDEX;
	reader->is_exhausted = false;
	reader->queue_length = reader->block_row_count = reader->next_index = 0;
	reader->forecast_position = -1;
}

const char *
partition_reader_get_series(const PartitionReader *reader)
{
	return reader->rows.name;
}

bool
partition_reader_is_closed_step(const PartitionReader *reader, int64 step_index)
{
	return schema_is_closed_step(&reader->model->schema, reader->rows.name, &reader->timeline,
								 step_index);
}

static void
set_row_type(PartitionReader *reader, Oid type, int32 typmod)
{
	RowLayout *layout = &reader->layout;

	MemoryContextReset(layout->context);

	MemoryContext old_context = MemoryContextSwitchTo(layout->context);

	layout->type = type;
	layout->typmod = typmod;
	layout->columns = lookup_rowtype_tupdesc_copy(type, typmod);
	if (reader->is_grantee)
		decoder_require_columns_redacted(&reader->model->schema, layout->columns,
										 REQUIRE_ALL_COLUMNS, "observation");
	layout->decoder = decoder_create(&reader->model->schema, reader->time_grid, layout->columns,
									 REQUIRE_ALL_COLUMNS, "observation");
	series_names_attach(reader->series_names, &layout->decoder->series);
	layout->values = palloc(sizeof(Datum) * layout->columns->natts);
	layout->nulls = palloc(sizeof(bool) * layout->columns->natts);
	MemoryContextSwitchTo(old_context);
}

static void
deform_observation(PartitionReader *reader, Datum observation)
{
	RowLayout *layout = &reader->layout;
	HeapTupleHeader header = DatumGetHeapTupleHeader(observation);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};

	if (HeapTupleHeaderGetTypeId(header) != layout->type ||
		HeapTupleHeaderGetTypMod(header) != layout->typmod)
		set_row_type(reader, HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
	heap_deform_tuple(&tuple, layout->columns, layout->values, layout->nulls);
}

static void
check_series(const PartitionReader *reader, const char *series)
{
	if (strcmp(series, reader->rows.name) != 0)
		ereport(ERROR, errcode(ERRCODE_WINDOWING_ERROR),
				errmsg("window partition contains both series \"%s\" and \"%s\"", reader->rows.name,
					   series),
				errhint(WINDOW_HINT));
}

static void
check_order(const PartitionReader *reader, Timestamp time, bool is_duplicate)
{
	const char *series = reader->rows.name;

	if (time < reader->last_time)
		ereport(ERROR, errcode(ERRCODE_WINDOWING_ERROR),
				errmsg("window rows are not in ascending time order: %s follows %s",
					   format_time(reader->time_grid, time, series),
					   format_time(reader->time_grid, reader->last_time, "")),
				errhint(WINDOW_HINT));
	if (is_duplicate)
		ereport(
			ERROR, errcode(ERRCODE_WINDOWING_ERROR),
			errmsg("window partition has two rows for the step at %s",
				   format_time(reader->time_grid,
							   step_to_time(reader->time_grid, reader->last_step), series)),
			errdetail("A partition must contain one series, with at most one row per step."),
			errhint("Add the series column to PARTITION BY, or aggregate the rows by step first."));
}

/* Stores values at last_step, merging them with those of a duplicate row. */
static void
store_values(PartitionReader *reader, const double *values)
{
	Series *rows = &reader->rows;

	if (rows->row_count > 0 &&
		series_get_row(rows, rows->row_count - 1)->step_index == reader->last_step)
	{
		(void) merge_values(series_get_row(rows, rows->row_count - 1)->values, values,
							rows->column_count);
		return;
	}

	Row *row = series_get_row(rows, rows->row_count++);
	bool is_partial = reader->off_grid_step >= reader->last_step - 1;

	/* Next to skipped rows, an amount covers only a part of its step. */
	row->step_index = reader->last_step;
	for (int column = 0; column < rows->column_count; column++)
		row->values[column] =
			is_partial && reader->model->schema.columns[column].off_grid_aggregate == AGGREGATE_SUM
				? NAN
				: values[column];
}

static void
add_observation(PartitionReader *reader, Datum observation, int64 position)
{
	deform_observation(reader, observation);

	const RowLayout *layout = &reader->layout;
	const char *series = decoder_get_series(layout->decoder, layout->values, layout->nulls);
	Timestamp time = decoder_get_time(layout->decoder, layout->values, layout->nulls);
	int64 step_index;
	double values[MAX_COLUMNS];

	/* The partition of a pooled model is known to be one series, so an extra row is a fault. */
	bool is_tolerant =
		schema_has_series(&reader->model->schema) && !reader->time_grid->grid.is_binned;
	bool is_on_grid = time_find_nearest_step(reader->time_grid, time, &step_index);

	if (!is_on_grid && !is_tolerant)
		(void) time_require_step(reader->time_grid, time, series);
	if (reader->rows.name == NULL)
		reader->rows.name = MemoryContextStrdup(reader->context, series);
	check_series(reader, series);
	check_order(reader, time, !is_tolerant && step_index <= reader->last_step);
	reader->last_time = time;
	if (!is_on_grid)
	{
		reader->off_grid_step = time_to_bin(reader->time_grid, time);
		return;
	}
	if (step_index > reader->last_step)
	{
		reader->last_step = step_index;
		reader->step_indexes[reader->queue_length] = step_index;
		reader->positions[reader->queue_length++] = position;
	}
	if (decoder_get_values(layout->decoder, layout->values, layout->nulls, values))
		store_values(reader, values);
}

static void
read_row(PartitionReader *reader, WindowObject window)
{
	if (reader->rows_read > PG_INT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("window partition exceeds the maximum of %d rows", PG_INT32_MAX));
	CHECK_FOR_INTERRUPTS();

	MemoryContext old_context = MemoryContextSwitchTo(reader->row_context);
	bool isnull;
	Datum observation =
		WinGetFuncArgInPartition(window, OBSERVATION_ARGUMENT, (int) reader->rows_read,
								 WINDOW_SEEK_HEAD, false, &isnull, &reader->is_exhausted);

	if (!isnull)
		add_observation(reader, observation, reader->rows_read);
	reader->rows_read++;
	MemoryContextSwitchTo(old_context);
	MemoryContextReset(reader->row_context);
}

/* Drops the finished block, and the rows that are outside the look-back of all later forecasts. */
static void
drop_block(PartitionReader *reader)
{
	Series *rows = &reader->rows;
	size_t dropped_count = series_seek(rows, reader->step_indexes[reader->block_row_count - 1] + 2 -
												 reader->model->lookback);

	rows->row_count -= dropped_count;
	memmove(rows->rows, series_get_row(rows, dropped_count),
			rows->row_count * get_row_size(rows->column_count));
	reader->queue_length -= reader->block_row_count;
	memmove(reader->step_indexes, reader->step_indexes + reader->block_row_count,
			reader->queue_length * sizeof(int64));
	memmove(reader->positions, reader->positions + reader->block_row_count,
			reader->queue_length * sizeof(int64));
}

/* One more step is read, since a duplicate of the last one may follow it. */
static bool
is_block_ready(const PartitionReader *reader)
{
	return reader->is_exhausted ||
		   (reader->queue_length >= reader->block_length &&
			reader->last_step >
				reader->step_indexes[reader->block_length - 1] + reader->read_ahead_steps);
}

static void
start_block(PartitionReader *reader, WindowObject window)
{
	if (reader->block_row_count > 0)
		drop_block(reader);
	while (!is_block_ready(reader))
		read_row(reader, window);
	reader->block_row_count = Min(reader->queue_length, reader->block_length);
	reader->next_index = 0;
	if (reader->block_row_count > 0)
		predictor_open(reader->predictor, &reader->rows, NULL, reader->step_indexes,
					   reader->block_row_count);
}

const Forecast *
partition_reader_get_forecast(PartitionReader *reader, WindowObject window)
{
	int64 position = WinGetCurrentPosition(window);
	MemoryContext old_context = MemoryContextSwitchTo(reader->context);

	while (reader->forecast_position < position)
	{
		if (reader->next_index == reader->block_row_count)
			start_block(reader, window);
		if (reader->block_row_count == 0 || reader->positions[reader->next_index] > position)
			break;
		reader->forecast = predictor_next(reader->predictor);
		reader->forecast_position = reader->positions[reader->next_index++];
	}
	MemoryContextSwitchTo(old_context);

	/* All rows before position have been read, so the executor may discard them. */
	WinSetMarkPosition(window, position);
	return reader->forecast_position == position ? reader->forecast : NULL;
}
