/*
 * row_merge.c
 *		Merging duplicate rows, and aggregating rows that are off the grid.
 */
#include "postgres.h"

#include "common/shortest_dec.h"
#include "miscadmin.h"

#include "forecast/data/missing_value.h"
#include "pg/common/memory_limit.h"
#include "pg/ingest/row_merge.h"
#include "pg/time/binning.h"

int
merge_values(double *merged, const double *values, int column_count)
{
	int conflict_column = -1;

	for (int column = column_count - 1; column >= 0; column--)
	{
		MissingCause cause = get_missing_cause(merged[column]);

		if (!isnan(merged[column] + values[column]) && merged[column] != values[column])
		{
			merged[column] = mark_missing(MISSING_CONFLICT, 0);
			conflict_column = column;
		}
		else if (get_missing_cause(values[column]) == MISSING_CONFLICT ||
				 (isnan(merged[column]) && cause != MISSING_CONFLICT &&
				  (!isnan(values[column]) || cause == MISSING_UNMARKED)))
			merged[column] = values[column];
	}
	return conflict_column;
}

void
series_merge(Series *series, const TimeGrid *time_grid, ConflictLog *log)
{
	size_t kept_count = Min(series->row_count, 1);
	size_t last_logged_count = 0;
	double old_values[MAX_COLUMNS];

	for (size_t i = 1; i < series->row_count; i++)
	{
		const Row *row = series_fetch_row(series, i);

		CHECK_FOR_INTERRUPTS();
		if (row->step_index != series_fetch_row(series, kept_count - 1)->step_index)
		{
			if (kept_count++ < i)
				memcpy(series_edit_row(series, kept_count - 1), row,
					   get_row_size(series->column_count));
			continue;
		}

		double *merged = series_edit_row(series, kept_count - 1)->values;

		memcpy(old_values, merged, sizeof(double) * series->column_count);

		int column = merge_values(merged, row->values, series->column_count);

		if (column < 0 || last_logged_count == kept_count)
			continue;
		if (log->row_count == 0)
			*log = (ConflictLog){.series = series->name,
								 .time = time_grid ? step_to_time(time_grid, row->step_index)
												   : row->step_index,
								 .column = column,
								 .values = {Min(old_values[column], row->values[column]),
											Max(old_values[column], row->values[column])}};
		log->row_count++;
		log->series_count += last_logged_count == 0;
		last_logged_count = kept_count;
	}
	series->row_count = kept_count;
}

/* When daylight saving time ends, one hour of local time between 01:00 and 04:00 occurs twice. */
static const char *
get_dst_hint(const TimeGrid *time_grid, Timestamp time)
{
	int64 time_of_day = floor_modulo(time, USECS_PER_DAY);

	return time_grid->zone == NULL && time_of_day >= USECS_PER_HOUR &&
				   time_of_day < 4 * USECS_PER_HOUR
			   ? " If daylight saving time ended at that time, the time column must be a "
				 "timestamptz."
			   : "";
}

void
reject_conflicts(const ConflictLog *log, const Schema *schema, const TimeGrid *time_grid,
				 const char *hint)
{
	if (log->row_count > 0)
		ereport(ERROR, errcode(ERRCODE_CARDINALITY_VIOLATION),
				errmsg("two rows have the same time %s",
					   format_time(time_grid, log->time, log->series)),
				errdetail("They disagree on column \"%s\": %s and %s.",
						  schema->columns[log->column].name,
						  double_to_shortest_decimal(log->values[0]),
						  double_to_shortest_decimal(log->values[1])),
				errhint("%s%s", hint, get_dst_hint(time_grid, log->time)));
}

static void
add_off_grid_step(Series *series, int64 step_index)
{
	int count = series->off_grid_range_count;

	if (count > 0 && step_index <= series->off_grid_ranges[count - 1].last + 1)
	{
		series->off_grid_ranges[count - 1].last = step_index;
		return;
	}

	/* The capacity doubles whenever the count reaches a power of two. */
	if ((count & (count - 1)) == 0)
		series->off_grid_ranges =
			memory_resize(series->off_grid_ranges, Max(1, 2 * (size_t) count), sizeof(StepRange));
	series->off_grid_ranges[series->off_grid_range_count++] = (StepRange){step_index, step_index};
}

/* Replaces each run of rows in off_grid_ranges that share a step by copies of their aggregate. */
static void
aggregate_off_grid_rows(Series *series, const Schema *schema)
{
	int range_index = 0;

	for (size_t first = 0, end = 0;
		 first < series->row_count && range_index < series->off_grid_range_count; first = end)
	{
		int64 step_index = series_fetch_row(series, first)->step_index;
		Bin bins[MAX_COLUMNS];

		memset(bins, 0, sizeof(Bin) * series->column_count);
		for (; end < series->row_count && series_fetch_row(series, end)->step_index == step_index;
			 end++)
		{
			const double *values = series_fetch_row(series, end)->values;

			CHECK_FOR_INTERRUPTS();
			for (int column = 0; column < series->column_count; column++)
				bin_add(&bins[column], schema->columns[column].off_grid_aggregate, values[column],
						1);
		}
		if (step_index < series->off_grid_ranges[range_index].first)
			continue;
		range_index += step_index >= series->off_grid_ranges[range_index].last;
		for (size_t i = first; i < end; i++)
			for (int column = 0; column < series->column_count; column++)
				series_edit_row(series, i)->values[column] =
					bin_get_result(&bins[column], schema->columns[column].off_grid_aggregate, 0);
	}
}

/* Drops the rows of the last step if it is off the grid, and their spacing predicts more of them.
 */
static void
drop_unfinished_step(Series *series, const TimeGrid *time_grid)
{
	size_t count = series->row_count;
	int64 step_index;

	if (count < 2)
		return;

	Timestamp last_time = series_fetch_row(series, count - 1)->step_index;
	Timestamp previous_time = series_fetch_row(series, count - 2)->step_index;
	int64 spacing = last_time - previous_time;

	if (time_find_nearest_step(time_grid, last_time, &step_index) &&
		time_find_nearest_step(time_grid, previous_time, &step_index))
		return;
	step_index = time_to_step(time_grid, last_time);
	if (time_to_step(time_grid, last_time + spacing) != step_index)
		return;
	while (series->row_count > 0 &&
		   time_to_step(time_grid, series_fetch_row(series, series->row_count - 1)->step_index) ==
			   step_index)
		series->row_count--;
}

void
series_assign_steps(Series *series, const Schema *schema, const TimeGrid *time_grid, bool is_strict,
					ConflictLog *log)
{
	int64 previous_step = -MAX_STEP_INDEX;
	bool has_duplicate_step = false;

	if (!is_strict)
		drop_unfinished_step(series, time_grid);
	for (size_t i = 0; i < series->row_count; i++)
	{
		Row *row = series_edit_row(series, i);
		int64 step_index;

		CHECK_FOR_INTERRUPTS();
		if (is_strict)
			step_index = time_require_step(time_grid, row->step_index, series->name);
		else if (!time_find_nearest_step(time_grid, row->step_index, &step_index))
		{
			step_index = Max(previous_step, time_to_bin(time_grid, row->step_index));
			add_off_grid_step(series, step_index);
		}
		has_duplicate_step |= step_index <= previous_step;
		previous_step = row->step_index = Max(previous_step, step_index);
	}
	aggregate_off_grid_rows(series, schema);
	if (has_duplicate_step)
		series_merge(series, time_grid, log);
}
