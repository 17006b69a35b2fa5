/*
 * dataset_subsample.c
 *		Subsampling a dataset that does not fit in memory together with the training state.
 */
#include "postgres.h"

#include <math.h>

#include "pg/common/server_runtime.h"
#include "pg/ingest/dataset_subsample.h"
#include "pg/ingest/row_buffer.h"

/* Approximate training memory: per row, and in total once the samples have their maximum size. */
#define TRAINING_BYTES_PER_ROW 2048
#define TRAINING_BYTES (48.0 * 1024 * 1024)

/*
 * Below this memory limit no parallel worker fits, and the rows and a sample each get a fixed
 * fraction of the limit.
 */
#define LOW_MEMORY_LIMIT (60.0 * 1024 * 1024)
#define LOW_MEMORY_FRACTION 0.2

/* From this memory limit up, each of a few processes can hold the largest example buffer. */
#define HIGH_MEMORY_LIMIT (512.0 * 1024 * 1024)

/*
 * A segment spans several look-backs, because its first rows are trained on without their history.
 */
#define SEGMENT_DAYS (6 * DAYS_PER_YEAR_MEAN)
#define MIN_SEGMENT_ROWS 2048
#define MAX_SEGMENT_ROWS 32768

/* Training fails with a memory limit error rather than reduce a series to fewer rows. */
#define MIN_ROW_QUOTA 256

/* A range of rows in a series. */
typedef struct Extent
{
	size_t first;
	size_t count;
} Extent;

size_t
subsample_get_row_limit(int column_count)
{
	double limit_bytes = max_memory_kb * 1024.0;
	double bytes = limit_bytes < LOW_MEMORY_LIMIT
					   ? LOW_MEMORY_FRACTION * limit_bytes
					   : limit_bytes - Max(TRAINING_BYTES, limit_bytes / 3);

	return (size_t) bytes / get_row_size(column_count);
}

/* Returns the rows from the first observed target of series to the last. */
static Extent
find_target_extent(const Series *series)
{
	size_t end = series_count_rows_to_last_target(series);
	size_t first = 0;

	while (first < end && isnan(series_fetch_row(series, first)->values[TARGET_COLUMN]))
		first++;
	return (Extent){first, end - first};
}

/*
 * Returns the largest number of rows per series that keeps the total within row_limit, but at least
 * MIN_ROW_QUOTA. Rows that short series do not use go to the long ones.
 */
static size_t
choose_row_quota(const Extent *extents, int count, size_t row_limit)
{
	size_t low = MIN_ROW_QUOTA;
	size_t high = row_limit;

	while (low < high)
	{
		size_t quota = high - (high - low) / 2;
		size_t total = 0;

		for (int i = 0; i < count; i++)
			total += Min(extents[i].count, quota);
		if (total <= row_limit)
			low = quota;
		else
			high = quota - 1;
	}
	return low;
}

/*
 * Copies at most quota rows in segments of at least segment_rows, if that many are kept. extent is
 * split into equal parts and the end of each is kept, so the latest rows are always included.
 */
static Series
copy_segments(const Series *series, Extent extent, size_t quota, size_t segment_rows)
{
	size_t row_bytes = get_row_size(series->column_count);
	size_t kept_count = Min(extent.count, quota);
	size_t segment_count = Max(kept_count / segment_rows, 1);
	Series copy = {.name = series->name,
				   .column_count = series->column_count,
				   .rows = memory_resize(NULL, kept_count, row_bytes)};

	for (size_t segment = 1; segment <= segment_count; segment++)
	{
		size_t skipped_count = extent.first + (extent.count - kept_count) * segment / segment_count;

		for (; copy.row_count < kept_count * segment / segment_count; copy.row_count++)
			memcpy(series_get_row(&copy, copy.row_count),
				   series_fetch_row(series, skipped_count + copy.row_count), row_bytes);
	}
	return copy;
}

static Series *
load_paged_series(const Dataset *data)
{
	size_t row_limit = subsample_get_row_limit(data->series[0].column_count);
	bool is_within_limit = (size_t) dataset_count_rows(data) <= row_limit;
	Extent *extents = palloc(sizeof(Extent) * data->series_count);

	for (int i = 0; i < data->series_count; i++)
		extents[i] = is_within_limit ? (Extent){0, data->series[i].row_count}
									 : find_target_extent(&data->series[i]);

	size_t quota = choose_row_quota(extents, data->series_count, row_limit);
	double segment_rows =
		fmin(MAX_SEGMENT_ROWS, fmax(MIN_SEGMENT_ROWS, SEGMENT_DAYS / data->timeline.step_days));
	Series *series = palloc(sizeof(Series) * data->series_count);

	for (int i = 0; i < data->series_count; i++)
		series[i] = copy_segments(&data->series[i], extents[i], quota, (size_t) segment_rows);
	return series;
}

const Dataset *
subsample_dataset(const Dataset *data)
{
	double limit_bytes = max_memory_kb * 1024.0;
	Dataset *subsample = palloc(sizeof(Dataset));

	*subsample = *data;
	if (data->series_count > 0 && data->series[0].pager != NULL)
		subsample->series = load_paged_series(data);
	if (limit_bytes < LOW_MEMORY_LIMIT &&
		(double) dataset_count_rows(subsample) * TRAINING_BYTES_PER_ROW > limit_bytes)
		subsample->sample_limit = (size_t) (LOW_MEMORY_FRACTION * limit_bytes) / sizeof(float);
	subsample->allows_full_example_buffer = limit_bytes >= HIGH_MEMORY_LIMIT;
	if (dataset_count_rows(subsample) < dataset_count_rows(data))
		ereport(NOTICE,
				errmsg("training on %lld of %lld rows, to stay within pg_flood.max_memory",
					   (long long) dataset_count_rows(subsample),
					   (long long) dataset_count_rows(data)),
				errdetail("Each series keeps its latest rows and, if memory allows, evenly spaced "
						  "earlier segments. Flood levels are computed from all rows."),
				errhint("A superuser can raise pg_flood.max_memory."));
	return subsample;
}
