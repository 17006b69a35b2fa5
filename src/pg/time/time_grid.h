/*
 * time_grid.h
 *		Converting between times and the step indexes of a model's grid.
 *
 * A "time" is a local time if the model's time column is a date or a timestamp, and an absolute
 * time if it is a timestamptz. A step's "label" is the time that identifies it. Only the
 * conversions from and to timestamptz read the session's TimeZone, and only for local times, as a
 * cast would.
 */
#ifndef FLOOD_TIME_GRID_H
#define FLOOD_TIME_GRID_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "forecast/data/schema.h"
#include "forecast/data/series.h"

/* The mean month of the Gregorian calendar. */
#define MONTH_MICROSECONDS INT64_C(2629746000000)

/* Observation times range from about 4300 BC to the year 20,000, so no sum of times overflows. */
#define EARLIEST_TIME (MIN_TIMESTAMP + 150000 * USECS_PER_DAY)
#define LATEST_TIME (INT64_C(1) << 59)

typedef struct TimeGrid
{
	Grid grid;
	pg_tz *zone; /* NULL if times are local */
} TimeGrid;

/* The interval that a step covers: (start, end] for steps shorter than a day, else [start, end). */
typedef struct TimeInterval
{
	Timestamp start;
	Timestamp end;
} TimeInterval;

/* An unknown time zone is an error. */
extern pg_tz *lookup_time_zone(const char *name);
extern TimeGrid *time_grid_create(const Schema *schema);

/* time_grid must outlive the result. */
extern Timeline time_grid_get_timeline(const TimeGrid *time_grid);

/* Returns the label of step_index, or an infinite time beyond the range of timestamps. */
extern Timestamp step_to_time(const TimeGrid *time_grid, int64 step_index);

/* Return the label of step_index as in result columns: issued_at and valid_at, or valid_local. */
extern TimestampTz step_to_timestamptz(const TimeGrid *time_grid, int64 step_index);
extern Timestamp step_to_local_time(const TimeGrid *time_grid, int64 step_index);

/*
 * Return the last step at or before timestamp (for as_of and until), or the first step at or after
 * it (for since). An infinite timestamp gives MAX_STEP_INDEX or its negative.
 */
extern int64 timestamptz_floor_step(const TimeGrid *time_grid, TimestampTz timestamp);
extern int64 timestamptz_ceil_step(const TimeGrid *time_grid, TimestampTz timestamp);

/* Returns the index of the last step whose label is at or before time. */
extern int64 time_floor_step(const TimeGrid *time_grid, Timestamp time);

/* Return a step's interval, and the step whose interval contains time, even on an unbinned grid. */
extern TimeInterval step_to_interval(const TimeGrid *time_grid, int64 step_index);
extern int64 time_to_bin(const TimeGrid *time_grid, Timestamp time);

/*
 * Returns the step index of an observation: its bin if the grid is binned, else the nearest step.
 */
extern int64 time_to_step(const TimeGrid *time_grid, Timestamp time);

/*
 * Sets *step_index to the step with the nearest label, on any grid. Returns false if time is
 * off-grid.
 */
extern bool time_find_nearest_step(const TimeGrid *time_grid, Timestamp time, int64 *step_index);

/* Like time_find_nearest_step, but an off-grid time is an error, whose message names series. */
extern int64 time_require_step(const TimeGrid *time_grid, Timestamp time, const char *series);

/*
 * Converts a date, timestamp or timestamptz to a time, which may be infinite. For a domain, type
 * must be its base type.
 */
extern Timestamp datum_to_time(const TimeGrid *time_grid, Datum value, Oid type);

/* Convert between a time and the local time in the grid's time zone. */
extern Timestamp time_to_local(const TimeGrid *time_grid, Timestamp time);
extern Timestamp time_from_local(const TimeGrid *time_grid, Timestamp local_time);

/* Return the step in microseconds (nominal for days and months), or as an interval. */
extern int64 grid_get_step_length(const Grid *grid);
extern Interval *grid_get_step(const Grid *grid);

/* Return an unanchored grid for step, or for length microseconds. An invalid step is an error. */
extern Grid grid_from_step(const Interval *step);
extern Grid grid_from_length(int64 length);

/* Returns grid as a binned grid, aligned like date_trunc: to midnight, Monday or January. */
extern Grid grid_align_bins(Grid grid, const TimeGrid *time_grid);

/* Returns how far an observation may be from a grid with this spacing, both in microseconds. */
extern int64 get_grid_tolerance(int64 spacing);

/* Format for messages: "2021-06-19", "2021-06-19 06:00:00+03 in series "x"", and "15 minutes". */
extern char *format_time(const TimeGrid *time_grid, Timestamp time, const char *series);
extern char *format_duration(int64 length);

/* Returns an SQL literal of time that an index scan can compare with a column of base type type. */
extern char *format_time_literal(const TimeGrid *time_grid, Timestamp time, Oid type);

/* An infinite time is returned unchanged. */
static inline Timestamp
shift_time(Timestamp time, int64 microseconds)
{
	return TIMESTAMP_NOT_FINITE(time) ? time : time + microseconds;
}

/* Division that rounds down, and its remainder, for a positive divisor. */
static inline int64
floor_divide(int64 dividend, int64 divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static inline int64
floor_modulo(int64 dividend, int64 divisor)
{
	return dividend - floor_divide(dividend, divisor) * divisor;
}

/* Interprets time in the session's time zone. */
extern TimestampTz convert_local_time(Timestamp time);

#endif
