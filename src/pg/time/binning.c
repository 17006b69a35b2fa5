/*
 * binning.c
 *		Aggregating the observations in each step's interval into one value.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "forecast/data/missing_value.h"
#include "pg/time/binning.h"

void
bin_add(Bin *bin, Aggregate aggregate, double value, double weight)
{
	if (isnan(value))
	{
		if (get_missing_cause(value) > get_missing_cause(bin->marked_value))
			bin->marked_value = value;
		return;
	}
	if (aggregate == AGGREGATE_SUM)
		bin->value += value;
	else if (aggregate == AGGREGATE_MAX)
		bin->value = bin->weight > 0 ? Max(bin->value, value) : value;
	else if (aggregate == AGGREGATE_LAST)
		bin->value = value;
	else
		bin->value += value * weight;
	bin->weight += weight;
}

double
bin_get_result(const Bin *bin, Aggregate aggregate, double full_weight)
{
	if (bin->weight == 0 || (aggregate == AGGREGATE_SUM && bin->weight < full_weight))
		return isnan(bin->marked_value) ? bin->marked_value : NAN;
	if (aggregate == AGGREGATE_MEAN || aggregate == AGGREGATE_DEFAULT)
		return bin->value / bin->weight;
	return bin->value;
}

/* Adding 0.1 allows for a month shorter than the mean month, and for a 23-hour day in a month. */
double
bin_get_capacity(TimeInterval interval, int64 sampling_interval)
{
	return sampling_interval > 0 ? floor(((double) interval.end - (double) interval.start) /
											 (double) sampling_interval +
										 0.1)
								 : 0;
}

static bool
is_next_observation_in_bin(const Row *row, int64 sampling_interval, const TimeGrid *time_grid)
{
	int64 months =
		sampling_interval % MONTH_MICROSECONDS == 0 ? sampling_interval / MONTH_MICROSECONDS : 0;
	Timestamp next_time = row->step_index + sampling_interval + months * USECS_PER_DAY;

	return sampling_interval > 0 &&
		   time_to_bin(time_grid, next_time) == time_to_bin(time_grid, row->step_index);
}

/*
 * The mean of half a day is not the daily mean, and an hour that is labeled by its end would be
 * issued before it had ended.
 */
int64
binning_find_unfinished_step(const Series *series, const Schema *schema, const TimeGrid *time_grid)
{
	for (size_t i = series->row_count; i-- > 0;)
	{
		const Row *row = series_fetch_row(series, i);
		bool has_observation = false;

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < schema->column_count; column++)
		{
			if (isnan(row->values[column]) || schema->columns[column].role == ROLE_FUTURE_COVARIATE)
				continue;
			if (!is_next_observation_in_bin(
					row, schema_get_sampling_interval(&schema->columns[column], series->name),
					time_grid))
				return MAX_STEP_INDEX;
			has_observation = true;
		}
		if (has_observation)
			return time_to_bin(time_grid, row->step_index);
	}
	return MAX_STEP_INDEX;
}

/*
 * Aggregates the rows of step_index into bins, starting at row index. Returns the next row's index.
 */
static size_t
fill_bins(Bin *bins, const Series *series, size_t index, const Schema *schema,
		  const TimeGrid *time_grid, int64 step_index)
{
	memset(bins, 0, sizeof(Bin) * schema->column_count);
	do
	{
		const Row *row = series_fetch_row(series, index++);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < schema->column_count; column++)
			bin_add(&bins[column], schema->columns[column].aggregate, row->values[column], 1);
	} while (index < series->row_count &&
			 time_to_bin(time_grid, series_fetch_row(series, index)->step_index) <= step_index);
	return index;
}

void
binning_apply(Series *series, const Schema *schema, const TimeGrid *time_grid, int64 last_step,
			  int64 unfinished_step, SumCounts *sum_counts)
{
	Bin bins[MAX_COLUMNS];
	int64 sampling_intervals[MAX_COLUMNS];
	size_t kept_count = 0;

	for (int i = 0; i < schema->column_count; i++)
		sampling_intervals[i] = schema_get_sampling_interval(&schema->columns[i], series->name);
	for (size_t index = 0; index < series->row_count;)
	{
		int64 step_index = time_to_bin(time_grid, series_fetch_row(series, index)->step_index);

		if (step_index > last_step)
			break;

		TimeInterval interval = step_to_interval(time_grid, step_index);
		bool has_value = false;

		index = fill_bins(bins, series, index, schema, time_grid, step_index);

		Row *row = series_edit_row(series, kept_count);

		row->step_index = step_index;
		for (int i = 0; i < schema->column_count; i++)
		{
			const ColumnSpec *column = &schema->columns[i];
			double value = bin_get_result(&bins[i], column->aggregate,
										  bin_get_capacity(interval, sampling_intervals[i]));

			sum_counts[i].complete += !isnan(value);
			sum_counts[i].incomplete += isnan(value) && bins[i].weight > 0;
			if (step_index == unfinished_step && column->role != ROLE_FUTURE_COVARIATE)
				value = NAN;
			row->values[i] = value;
			has_value |= !isnan(value) || get_missing_cause(value) != MISSING_UNMARKED;
		}
		kept_count += has_value;
	}
	series->row_count = kept_count;
}
