/*
 * schema.h
 *		The input schema that is stored with the weights: the time grid and the columns.
 */
#ifndef FLOOD_SCHEMA_H
#define FLOOD_SCHEMA_H

#include "forecast/data/series.h"
#include "learn/codec.h"

#define MAX_SENTINELS 16
#define MAX_CATEGORIES 64
#define MAX_CATEGORY_BYTES 255
#define MAX_STEP_YEARS 100
#define MAX_BIN_TOLERANCE INT64_C(30000000)
#define DAY_MICROSECONDS INT64_C(86400000000)

/* The values of these enums are stored in weights. */
typedef enum ColumnRole
{
	ROLE_TARGET,
	ROLE_PAST_COVARIATE,
	ROLE_FUTURE_COVARIATE
} ColumnRole;

typedef enum Aggregate
{
	AGGREGATE_DEFAULT, /* unspecified; binned as a mean */
	AGGREGATE_MEAN,
	AGGREGATE_SUM,
	AGGREGATE_MAX,
	AGGREGATE_LAST
} Aggregate;

typedef enum StepUnit
{
	STEP_MICROSECONDS, /* elapsed time */
	STEP_DAYS,         /* local days, of 23 to 25 hours */
	STEP_MONTHS
} StepUnit;

typedef struct SeriesInterval
{
	const char *series;
	int64_t interval;
} SeriesInterval;

typedef struct ColumnSpec
{
	const char *name; /* of the query's column */

	/*
	 * NULL for a numeric column. A categorical input is a run of adjacent indicator columns with
	 * one name, each of which is 1 where the input equals its category and 0 elsewhere.
	 */
	const char *category;

	int role;                  /* a ColumnRole */
	int unit;                  /* the declared Unit */
	int aggregate;             /* an Aggregate */
	int off_grid_aggregate;    /* for rows between the steps of an unbinned grid; not stored */
	int64_t sampling_interval; /* microseconds between observations; 0 if irregular */

	/* On a binned grid, the series with a different sampling interval, in strcmp order. */
	int series_interval_count;
	SeriesInterval *series_intervals;

	/*
	 * Missing-value sentinels. A count of -1 declares that no value is a sentinel, not even -999.
	 */
	int sentinel_count;
	double *sentinels;

	/*
	 * The training range, which distinguishes sentinels from observations later; 0 and 0 if empty.
	 */
	double min;
	double max;
} ColumnSpec;

/* Maps step indexes to times. Step index 0 is at the anchor. */
typedef struct Grid
{
	int unit;      /* a StepUnit */
	int64_t count; /* units in a step */

	/* Microseconds after 2000-01-01 00:00, less than a step; for months, only the time of day. */
	int64_t anchor;
	int anchor_month; /* for months: 0 is January 2000 */
	int anchor_day;   /* for months: clamped to the month's length, so 31 means month ends */

	bool is_binned;    /* each step aggregates the observations of an interval */
	int64_t tolerance; /* microseconds within which a time is snapped to a bin boundary */
} Grid;

/*
 * A schedule is a string with one of these characters for each step of the week, from Monday 00:00
 * local time. The target does not exist at a closed step. NULL and "" mean that no step is closed.
 */
#define SCHEDULE_CLOSED '0'
#define SCHEDULE_OPEN '1'

typedef struct SeriesSchedule
{
	const char *series;
	const char *schedule;
} SeriesSchedule;

typedef struct Schema
{
	const char *time_column;
	const char *series_column; /* "" for none */
	const char *time_zone;     /* of a timestamptz time column; "" for local time */
	Grid grid;
	int column_count;
	ColumnSpec *columns; /* the target is first */

	/* The rows are transactions: they may share a time, and their sum over an empty bin is 0. */
	bool has_transactions;

	const char *default_schedule;
	int series_schedule_count;
	SeriesSchedule *series_schedules; /* the series with another schedule, in strcmp order */
} Schema;

/* Returns the maximum Grid.count for the unit. */
extern int64_t schema_get_max_step_count(StepUnit unit);

/* Returns the column's sampling interval in the named series, in microseconds. */
extern int64_t schema_get_sampling_interval(const ColumnSpec *column, const char *series);
extern bool schema_has_future_covariates(const Schema *schema);

/* Returns the number of adjacent columns, from first_column on, that have its name. */
extern int schema_count_indicators(const Schema *schema, int first_column);

/* Returns the number of steps in a week, or 0 if the grid cannot have a schedule. */
extern int grid_get_schedule_length(const Grid *grid);

/* Returns the position of a step in a schedule. */
extern int schedule_get_index(const Timeline *timeline, int64_t step_index);

/* Whether the series' schedule excludes the step, as it does a shop's nights or weekends. */
extern bool schema_is_closed_step(const Schema *schema, const char *series,
								  const Timeline *timeline, int64_t step_index);

/* Returns the step that is open_count open steps after step_index. */
extern int64_t schema_add_open_steps(const Schema *schema, const char *series,
									 const Timeline *timeline, int64_t step_index,
									 int64_t open_count);

/* Writes the schema, or reads and validates it. */
extern void schema_serialize(Codec *codec, Schema *schema);

static inline bool
schema_has_series(const Schema *schema)
{
	return schema->series_column[0] != '\0';
}

#endif
