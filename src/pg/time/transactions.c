/*
 * transactions.c
 *		Sums over transactions, where a step without a row is zero instead of missing.
 *
 * A meter reports on a schedule, or at least reports its zeros, so its absent rows are an outage.
 * A log of transactions does neither.
 */
#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/timestamp.h"

#include "forecast/data/missing_value.h"
#include "pg/common/memory_limit.h"
#include "pg/time/transactions.h"

#define MIN_GAP_COUNT 8
#define MAX_ZERO_FRACTION 0.05

/* A gap repeats the preceding one if they differ by at most this fraction of it. */
#define GAP_TOLERANCE 0.25

typedef struct TimingSummary
{
	int64 observation_count;
	int64 zero_count;
	int64 gap_count; /* the gaps that follow another */
	int64 repeated_gap_count;
} TimingSummary;

/* An exact duplicate is skipped, unless the column is a constant that counts the rows. */
static void
summarize_series(TimingSummary *summary, const Series *series, int column, bool is_constant)
{
	Timestamp previous_time = DT_NOBEGIN;
	double previous_value = NAN;
	double previous_gap = NAN;

	for (size_t i = 0; i < series->row_count; i++)
	{
		const Row *row = series_fetch_row(series, i);
		double value = row->values[column];

		CHECK_FOR_INTERRUPTS();
		if (isnan(value) ||
			(row->step_index == previous_time && value == previous_value && !is_constant))
			continue;

		double gap = previous_time == DT_NOBEGIN ? NAN : (double) (row->step_index - previous_time);

		summary->observation_count++;
		summary->zero_count += value == 0;
		summary->gap_count += !isnan(previous_gap);
		summary->repeated_gap_count +=
			gap > 0 && fabs(gap - previous_gap) <= GAP_TOLERANCE * previous_gap;
		previous_time = row->step_index;
		previous_value = value;
		previous_gap = gap;
	}
}

static TimingSummary
summarize_timing(const Schema *schema, const Dataset *data, int column)
{
	TimingSummary summary = {0};

	for (int i = 0; i < data->series_count; i++)
		summarize_series(&summary, &data->series[i], column,
						 schema->columns[column].min == schema->columns[column].max);
	return summary;
}

static bool
is_irregular(TimingSummary summary)
{
	return summary.gap_count >= MIN_GAP_COUNT && 2 * summary.repeated_gap_count < summary.gap_count;
}

bool
transactions_has_irregular_times(const Schema *schema, const Dataset *data, int column)
{
	return is_irregular(summarize_timing(schema, data, column));
}

bool
transactions_detect(const Schema *schema, const Dataset *data)
{
	if (schema->columns[TARGET_COLUMN].aggregate != AGGREGATE_SUM)
		return false;

	TimingSummary summary = summarize_timing(schema, data, TARGET_COLUMN);

	return is_irregular(summary) &&
		   (double) summary.zero_count <= MAX_ZERO_FRACTION * (double) summary.observation_count;
}

int64
transactions_get_last_complete_bin(const TimeGrid *time_grid, Timestamp last_time)
{
	Timestamp now = datum_to_time(
		time_grid, TimestampTzGetDatum(GetCurrentStatementStartTimestamp()), TIMESTAMPTZOID);
	Timestamp next_day =
		time_from_local(time_grid, shift_time(time_to_local(time_grid, last_time), USECS_PER_DAY));
	int64 bin = time_to_bin(time_grid, last_time);

	return bin - (bin == time_to_bin(time_grid, now) || bin == time_to_bin(time_grid, next_day));
}

static int
compare_rows(const void *left, const void *right, void *column_count)
{
	const Row *a = left;
	const Row *b = right;

	if (a->step_index != b->step_index)
		return a->step_index < b->step_index ? -1 : 1;
	return memcmp(a->values, b->values, sizeof(double) * *(const int *) column_count);
}

void
transactions_sort_ties(Series *series)
{
	if (series->pager == NULL)
		qsort_interruptible(series->rows, series->row_count, get_row_size(series->column_count),
							compare_rows, &series->column_count);
}

/* Returns the step index of the first row with a target or a past covariate, or MAX_STEP_INDEX. */
static int64
find_first_observed_step(const Series *series, const Schema *schema)
{
	for (size_t i = 0; i < series->row_count; i++)
	{
		const Row *row = series_fetch_row(series, i);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < schema->column_count; column++)
			if (schema->columns[column].role != ROLE_FUTURE_COVARIATE &&
				!isnan(row->values[column]))
				return row->step_index;
	}
	return MAX_STEP_INDEX;
}

/* A marked NaN is a transaction of unknown amount, and stays missing. */
static void
zero_missing_sums(Row *row, const Schema *schema)
{
	for (int i = 0; i < schema->column_count; i++)
	{
		const ColumnSpec *column = &schema->columns[i];

		if (column->aggregate == AGGREGATE_SUM && column->sampling_interval == 0 &&
			column->role != ROLE_FUTURE_COVARIATE && isnan(row->values[i]) &&
			get_missing_cause(row->values[i]) == MISSING_UNMARKED)
			row->values[i] = 0;
	}
}

/* Appends a copy of source to series, or an empty row if it is NULL. */
static Row *
append_row(Series *series, int64 step_index, const Row *source)
{
	Row *row = series_get_row(series, series->row_count++);

	CHECK_FOR_INTERRUPTS();
	row->step_index = step_index;
	for (int i = 0; i < series->column_count; i++)
		row->values[i] = source != NULL ? source->values[i] : NAN;
	return row;
}

Series
transactions_fill_empty_bins(const Series *series, const Schema *schema, int64 last_step)
{
	int64 step_index = find_first_observed_step(series, schema);
	size_t capacity = series->row_count + (size_t) Max(last_step - step_index + 1, 0);
	Series filled = {.name = series->name,
					 .column_count = series->column_count,
					 .rows =
						 memory_resize(NULL, Max(capacity, 1), get_row_size(series->column_count))};

	for (size_t i = 0; i <= series->row_count; i++)
	{
		const Row *row = i < series->row_count ? series_fetch_row(series, i) : NULL;

		for (; step_index <= last_step && (row == NULL || step_index < row->step_index);
			 step_index++)
			zero_missing_sums(append_row(&filled, step_index, NULL), schema);
		if (row == NULL)
			break;

		Row *copy = append_row(&filled, row->step_index, row);

		if (row->step_index == step_index && step_index++ <= last_step)
			zero_missing_sums(copy, schema);
	}
	return filled;
}
