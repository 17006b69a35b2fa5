/*
 * validation_split.c
 *		Choosing the latest rows to hold out for validation.
 */
#include "forecast/validation/validation_split.h"

#include <stdlib.h>

#define SPLIT_SAMPLE_SIZE 32768

static int
compare_step_indexes(const void *left, const void *right)
{
	int64_t a = *(const int64_t *) left;
	int64_t b = *(const int64_t *) right;

	return (a > b) - (a < b);
}

/* Returns the step after which about this fraction of the origins lie. */
static int64_t
find_split_step(const Runtime *runtime, const Dataset *data, int horizon, size_t origin_count,
				double fraction)
{
	size_t stride = origin_count / SPLIT_SAMPLE_SIZE + 1;
	int64_t *step_indexes = runtime->allocate(origin_count / stride + 1, sizeof(int64_t));
	size_t seen_count = 0;
	size_t sample_count = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		const Series *series = &data->series[i];

		for (size_t row = 0;
			 (row = find_next_origin(runtime, series, row, horizon, ALL_TIME)) < series->row_count;
			 row++)
			if (seen_count++ % stride == 0)
				step_indexes[sample_count++] = series_get_row(series, row)->step_index;
	}
	qsort(step_indexes, sample_count, sizeof(int64_t), compare_step_indexes);

	int64_t split_step = step_indexes[(size_t) ((1 - fraction) * (double) (sample_count - 1))];

	runtime->release(step_indexes);
	return split_step;
}

static Dataset *
copy_dataset(const Runtime *runtime, const Dataset *data)
{
	Dataset *copy = runtime_copy_array(runtime, data, 1, sizeof(Dataset));

	copy->series = runtime_copy_array(runtime, data->series, data->series_count, sizeof(Series));
	return copy;
}

static const Dataset *
truncate_dataset(const Runtime *runtime, const Dataset *data, int horizon, int64_t last_step)
{
	Dataset *view = copy_dataset(runtime, data);

	for (int i = 0; i < data->series_count; i++)
		view->series[i] = series_truncate(&data->series[i], last_step);
	return count_all_origins(runtime, view, horizon, ALL_TIME).max >= MIN_SERIES_ORIGINS ? view
																						 : NULL;
}

const Dataset *
split_at_common_step(const Runtime *runtime, const Dataset *data, int horizon, OriginCount origins,
					 double fraction)
{
	if (fraction <= 0)
		return NULL;

	const Dataset *view = truncate_dataset(
		runtime, data, horizon, find_split_step(runtime, data, horizon, origins.total, fraction));

	if (view != NULL)
		return view;

	/* Many short, early series can put the split before the start of all the others. */
	return truncate_dataset(
		runtime, data, horizon,
		find_split_step(runtime, &(Dataset){.series_count = 1, .series = origins.longest_series},
						horizon, origins.max, fraction));
}

const Dataset *
split_each_series(const Runtime *runtime, const Dataset *data, int horizon, double fraction,
				  size_t min_count)
{
	Dataset *view = copy_dataset(runtime, data);
	bool is_split = false;

	for (Series *series = view->series; series < view->series + view->series_count; series++)
	{
		size_t count = count_origins(runtime, series, horizon, ALL_TIME);
		size_t held_out_count =
			(size_t) fmax(ceil(fraction * (double) count), (double) size_min(min_count, count / 3));

		if (held_out_count == 0 || count < held_out_count + MIN_GENERAL_ORIGINS)
			continue;

		size_t row = find_next_origin(runtime, series, 0, horizon, ALL_TIME);

		for (size_t i = 0; i < count - held_out_count; i++)
			row = find_next_origin(runtime, series, row + 1, horizon, ALL_TIME);
		*series = series_truncate(series, series_get_row(series, row)->step_index);
		is_split = true;
	}
	return is_split ? view : NULL;
}
