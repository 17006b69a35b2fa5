/*
 * series.c
 *		Looking up rows by step index.
 */
#include "forecast/data/series.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

size_t
series_seek(const Series *series, int64_t step_index)
{
	size_t low = 0;
	size_t high = series->row_count;

	/* Step indexes increase by at least 1 per row, so a series without gaps needs no search. */
	if (high == 0 || step_index <= series_fetch_row(series, 0)->step_index)
		return 0;
	uint64_t max_index = (uint64_t) step_index - (uint64_t) series_fetch_row(series, 0)->step_index;
	if (max_index < high)
	{
		if (series_fetch_row(series, max_index)->step_index == step_index)
			return max_index;
		high = max_index;
	}
	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (series_fetch_row(series, middle)->step_index < step_index)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

double
series_get_value(const Series *series, int64_t step_index, int column)
{
	size_t index = series_seek(series, step_index);

	if (index == series->row_count || series_get_row(series, index)->step_index != step_index)
		return NAN;
	return series_get_row(series, index)->values[column];
}

Series
series_truncate(const Series *series, int64_t step_index)
{
	Series truncated = *series;

	truncated.row_count = series_seek(series, step_index + 1);
	return truncated;
}

Series
series_slice(const Series *series, StepRange steps)
{
	Series slice = series_truncate(series, steps.last);
	size_t first = series_seek(&slice, steps.first);

	slice.row_count -= first;
	if (slice.pager != NULL)
		slice.pager_offset += first;
	else if (first > 0)
		slice.rows = (char *) series_get_row(series, first);
	return slice;
}

int
compare_leading_names(const void *left, const void *right)
{
	return strcmp(*(const char *const *) left, *(const char *const *) right);
}

int64_t
dataset_count_rows(const Dataset *data)
{
	int64_t count = 0;

	for (int i = 0; i < data->series_count; i++)
		count += (int64_t) data->series[i].row_count;
	return count;
}

Series
series_get_archived_run(const Series *series, int horizon, size_t index)
{
	return (Series){.column_count = series->column_count,
					.row_count = (size_t) horizon,
					.rows = series->archive.rows +
							index * horizon * get_row_size(series->column_count)};
}

static int
compare_first_steps(const void *key, const void *row)
{
	int64_t step_index = *(const int64_t *) key;

	return (step_index > ((const Row *) row)->step_index) -
		   (step_index < ((const Row *) row)->step_index);
}

Series
series_find_archived_run(const Series *series, int horizon, int64_t issue_step)
{
	Series run = {.column_count = series->column_count};

	if (series->archive.run_count > 0)
		run.rows =
			bsearch(&(int64_t){issue_step + 1}, series->archive.rows, series->archive.run_count,
					horizon * get_row_size(series->column_count), compare_first_steps);
	run.row_count = run.rows != NULL ? (size_t) horizon : 0;
	return run;
}

int64_t
dataset_count_archived_runs(const Dataset *data)
{
	int64_t count = 0;

	for (int i = 0; i < data->series_count; i++)
		count += (int64_t) data->series[i].archive.run_count;
	return count;
}
