/*
 * series.h
 *		Sparse rows on a regular grid of integer step indexes. A step without a row uses no memory.
 */
#ifndef FLOOD_SERIES_H
#define FLOOD_SERIES_H

#include <stdbool.h>

#include "math/runtime.h"

#define MAX_SERIES 10000
#define MAX_COLUMNS 256
#define MAX_HORIZON 1000
#define MAX_LOOKBACK 16384
#define TARGET_COLUMN 0
#define DAYS_PER_YEAR_MEAN 365.2425

/* Step indexes are bounded by this magnitude, so their sums and differences cannot overflow. */
#define MAX_STEP_INDEX (INT64_C(1) << 60)

/* An inclusive range of step indexes. An end of -MAX_STEP_INDEX or MAX_STEP_INDEX is unbounded. */
typedef struct StepRange
{
	int64_t first;
	int64_t last;
} StepRange;

#define ALL_TIME ((StepRange){-MAX_STEP_INDEX, MAX_STEP_INDEX})

#define EMPTY_STEP_RANGE ((StepRange){MAX_STEP_INDEX, -MAX_STEP_INDEX})

static inline int64_t
step_min(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t
step_max(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline bool
step_range_has_start(StepRange range)
{
	return range.first > -MAX_STEP_INDEX;
}

static inline bool
step_range_has_end(StepRange range)
{
	return range.last < MAX_STEP_INDEX;
}

typedef struct Row
{
	int64_t step_index;
	double values[]; /* finite, or NaN for missing */
} Row;

/* Provides rows that are not in memory. A returned row stays valid for two further calls. */
typedef struct Pager
{
	Row *(*get_row)(struct Pager *pager, size_t index, bool is_write);
} Pager;

/* The weather runs that a series' training origins could use, as they were issued. */
typedef struct WeatherArchive
{
	size_t run_count;
	char *rows;    /* for each issue step in ascending order, one Row for each lead */
	bool is_dense; /* most origins have a run, so the others are trained without future weather */
} WeatherArchive;

typedef struct Series
{
	const char *name; /* "" when the model has no series column */
	int column_count;
	size_t row_count;
	char *rows; /* Rows of get_row_size(column_count) bytes, by strictly ascending step index */

	/*
	 * If pager is set, only series_fetch_row, series_edit_row and series_seek can access the rows.
	 * A paged series is never passed to a forecaster.
	 */
	Pager *pager;
	size_t pager_offset;

	/* The steps that were aggregated from rows off the grid, in ascending order. */
	int off_grid_range_count;
	StepRange *off_grid_ranges;

	WeatherArchive archive; /* empty outside training */
} Series;

/* Converts step indexes to local time, for the time of day and of year. */
typedef struct Timeline
{
	double step_days; /* 30.436875 for a month */

	/* Returns local time in days since 2000-01-01. Defined for every step index, row or not. */
	double (*get_local_days)(const void *context, int64_t step_index);
	const void *context;
} Timeline;

typedef struct Dataset
{
	Timeline timeline;
	int series_count;
	Series *series;      /* in strcmp order of name */
	size_t sample_limit; /* in floats, for each sample that training draws; 0 for none */
	bool allows_full_example_buffer; /* whether memory allows samples above the default size */
} Dataset;

/* One release of a weather forecast. Members have all columns; only future covariates are read. */
typedef struct WeatherRun
{
	int64_t usable_from; /* the first issue step that may use this run */
	int member_count;
	Series *members;
} WeatherRun;

/* The runs for one series, oldest first. */
typedef struct Weather
{
	size_t run_count;
	WeatherRun *runs;

	/* If set, only a run's usable_from is valid until this loads it, unloading the previous run. */
	void (*load_run)(const struct Weather *weather, size_t index);
} Weather;

/* Returns the run with its members loaded, valid until the next call. */
static inline const WeatherRun *
weather_get_run(const Weather *weather, size_t index)
{
	if (weather->load_run != NULL)
		weather->load_run(weather, index);
	return &weather->runs[index];
}

static inline int64_t
round_step_down(int64_t step_index, int multiple)
{
	int64_t remainder_steps = step_index % multiple;

	return step_index - (remainder_steps < 0 ? remainder_steps + multiple : remainder_steps);
}

static inline size_t
get_row_size(int column_count)
{
	return sizeof(Row) + sizeof(double) * (size_t) column_count;
}

static inline Row *
series_get_row(const Series *series, size_t index)
{
	return (Row *) (series->rows + index * get_row_size(series->column_count));
}

static inline const Row *
series_fetch_row(const Series *series, size_t index)
{
	return series->pager
			   ? series->pager->get_row(series->pager, series->pager_offset + index, false)
			   : series_get_row(series, index);
}

static inline Row *
series_edit_row(Series *series, size_t index)
{
	return series->pager ? series->pager->get_row(series->pager, series->pager_offset + index, true)
						 : series_get_row(series, index);
}

static inline size_t
dataset_limit_sample_floats(const Dataset *data, size_t default_limit)
{
	return data->sample_limit > 0 && data->sample_limit < default_limit ? data->sample_limit
																		: default_limit;
}

/* A qsort and bsearch comparator for names, or for structs whose first field is a name. */
extern int compare_leading_names(const void *left, const void *right);

/* Returns the index of the first row at or after step_index; row_count if there is none. */
extern size_t series_seek(const Series *series, int64_t step_index);

/* Returns a view of the series without its rows after step_index. */
extern Series series_truncate(const Series *series, int64_t step_index);

/* Returns a view of the rows in a range of steps. */
extern Series series_slice(const Series *series, StepRange steps);

/* Returns a view of one archived run, by its index. */
extern Series series_get_archived_run(const Series *series, int horizon, size_t index);

/* Returns a view of the archived run for issue_step; it has no rows if there is none. */
extern Series series_find_archived_run(const Series *series, int horizon, int64_t issue_step);

extern int64_t dataset_count_archived_runs(const Dataset *data);
extern int64_t dataset_count_rows(const Dataset *data);

/* Returns NaN if the row or the value is missing. */
extern double series_get_value(const Series *series, int64_t step_index, int column);

#endif
