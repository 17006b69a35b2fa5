/*
 * time_grid.c
 *		Converting between times and the step indexes of a model's grid.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "pg/common/server_compat.h"
#include "pg/time/time_grid.h"

#define MAX_GRID_TOLERANCE (30 * USECS_PER_MINUTE)
#define FIRST_MONDAY (2 * USECS_PER_DAY)

/* Labels have a wider range than observation times, but well within the range of timestamps. */
#define MIN_LABEL (MIN_TIMESTAMP + 400 * USECS_PER_DAY)
#define MAX_LABEL (INT64_C(1) << 62)

pg_tz *
lookup_time_zone(const char *name)
{
	pg_tz *zone = pg_tzset(name);

	if (zone == NULL || !pg_tz_acceptable(zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name),
				errhint("Option \"time_zone\" takes a name from pg_timezone_names."));
	return zone;
}

TimeGrid *
time_grid_create(const Schema *schema)
{
	TimeGrid *time_grid = palloc0(sizeof(TimeGrid));

	time_grid->grid = schema->grid;
	if (schema->time_zone[0] != '\0')
		time_grid->zone = lookup_time_zone(schema->time_zone);
	return time_grid;
}

int64
get_grid_tolerance(int64 spacing)
{
	return Min(spacing / 10, MAX_GRID_TOLERANCE);
}

int64
grid_get_step_length(const Grid *grid)
{
	if (grid->unit == STEP_MONTHS)
		return grid->count * MONTH_MICROSECONDS;
	return grid->count * (grid->unit == STEP_DAYS ? USECS_PER_DAY : 1);
}

Interval *
grid_get_step(const Grid *grid)
{
	Interval *step = palloc0(sizeof(Interval));

	if (grid->unit == STEP_MONTHS)
		step->month = (int32) grid->count;
	else if (grid->unit == STEP_DAYS)
		step->day = (int32) grid->count;
	else
		step->time = grid->count;
	return step;
}

static Grid
make_grid(StepUnit unit, int64 count)
{
	if (count < 1 || count > schema_get_max_step_count(unit))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("step must be positive and at most %d years", MAX_STEP_YEARS));
	return (Grid){.unit = unit, .count = count, .anchor_day = unit == STEP_MONTHS};
}

Grid
grid_from_length(int64 length)
{
	if (length % MONTH_MICROSECONDS == 0)
		return make_grid(STEP_MONTHS, length / MONTH_MICROSECONDS);
	if (length % USECS_PER_DAY == 0)
		return make_grid(STEP_DAYS, length / USECS_PER_DAY);
	return make_grid(STEP_MICROSECONDS, length);
}

Grid
grid_from_step(const Interval *step)
{
	if (step->day == 0 && step->time == 0)
		return make_grid(STEP_MONTHS, step->month);
	if (step->month != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("step cannot mix months with days or hours"));

	double length = (double) step->day * USECS_PER_DAY + (double) step->time;

	if (length <= 0 || length > (double) schema_get_max_step_count(STEP_MICROSECONDS) ||
		step->time < 0 || step->day < 0)
		return make_grid(STEP_MICROSECONDS, 0);
	return grid_from_length(step->day * USECS_PER_DAY + step->time);
}

Grid
grid_align_bins(Grid grid, const TimeGrid *time_grid)
{
	int64 length = grid_get_step_length(&grid);

	grid.is_binned = true;
	if (grid.unit == STEP_MICROSECONDS)
		grid.anchor = floor_modulo(time_from_local(time_grid, 0), length);
	else if (grid.unit == STEP_DAYS)
		grid.anchor = FIRST_MONDAY % length;
	return grid;
}

static bool
is_in_label_range(Timestamp time)
{
	return time >= MIN_LABEL && time <= MAX_LABEL;
}

Timestamp
time_to_local(const TimeGrid *time_grid, Timestamp time)
{
	long offset;

	if (time_grid->zone == NULL || !is_in_label_range(time))
		return time;
	if (!pg_get_timezone_offset(time_grid->zone, &offset))
	{
		pg_time_t seconds = timestamptz_to_time_t(time - floor_modulo(time, USECS_PER_SEC));

		offset = pg_localtime(&seconds, time_grid->zone)->tm_gmtoff;
	}
	return time + offset * USECS_PER_SEC;
}

Timestamp
time_from_local(const TimeGrid *time_grid, Timestamp local_time)
{
	struct pg_tm fields;
	fsec_t fraction;

	if (time_grid->zone == NULL || !is_in_label_range(local_time))
		return local_time;
	(void) timestamp2tm(local_time, NULL, &fields, &fraction, NULL, NULL);
	return local_time + DetermineTimeZoneOffset(&fields, time_grid->zone) * USECS_PER_SEC;
}

/*
 * Returns midnight on day of month, where month 0 is January 2000. Clamps day to the month's
 * length.
 */
static Timestamp
make_date_from_month(int64 month, int day)
{
	int year = 2000 + (int) floor_divide(month, MONTHS_PER_YEAR);
	int month_of_year = (int) floor_modulo(month, MONTHS_PER_YEAR);

	day = Min(day, day_tab[isleap(year)][month_of_year]);
	return (date2j(year, month_of_year + 1, day) - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY;
}

/*
 * Returns the label of step_index in grid time: local time for steps of days or months, else a
 * time.
 */
static Timestamp
get_grid_label(const Grid *grid, int64 step_index)
{
	int64 length = grid_get_step_length(grid);
	double approximate_time = (double) step_index * (double) length;

	if (approximate_time < (double) MIN_LABEL)
		return DT_NOBEGIN;
	if (approximate_time > (double) MAX_LABEL)
		return DT_NOEND;
	if (grid->unit != STEP_MONTHS)
		return step_index * length + grid->anchor;
	return make_date_from_month(step_index * grid->count + grid->anchor_month, grid->anchor_day) +
		   grid->anchor;
}

Timestamp
step_to_time(const TimeGrid *time_grid, int64 step_index)
{
	Timestamp label = get_grid_label(&time_grid->grid, step_index);

	return time_grid->grid.unit == STEP_MICROSECONDS ? label : time_from_local(time_grid, label);
}

Timestamp
step_to_local_time(const TimeGrid *time_grid, int64 step_index)
{
	Timestamp label = get_grid_label(&time_grid->grid, step_index);

	return time_grid->grid.unit == STEP_MICROSECONDS ? time_to_local(time_grid, label) : label;
}

TimestampTz
convert_local_time(Timestamp time)
{
	return DatumGetTimestampTz(DirectFunctionCall1(timestamp_timestamptz, TimestampGetDatum(time)));
}

TimestampTz
step_to_timestamptz(const TimeGrid *time_grid, int64 step_index)
{
	Timestamp time = step_to_time(time_grid, step_index);

	return time_grid->zone != NULL ? time : convert_local_time(time);
}

static double
get_local_days(const void *argument, int64_t step_index)
{
	const TimeGrid *time_grid = argument;
	Timestamp local_time = step_to_local_time(time_grid, step_index);

	if (TIMESTAMP_NOT_FINITE(local_time))
		return (double) step_index * (double) grid_get_step_length(&time_grid->grid) /
			   USECS_PER_DAY;
	return (double) local_time / USECS_PER_DAY;
}

Timeline
time_grid_get_timeline(const TimeGrid *time_grid)
{
	return (Timeline){.step_days = (double) grid_get_step_length(&time_grid->grid) / USECS_PER_DAY,
					  .get_local_days = get_local_days,
					  .context = time_grid};
}

/* Converts time to grid time, as defined at get_grid_label. */
static Timestamp
convert_to_grid_time(const TimeGrid *time_grid, Timestamp time)
{
	return time_grid->grid.unit == STEP_MICROSECONDS ? time : time_to_local(time_grid, time);
}

static int64
find_floor_step(const Grid *grid, Timestamp time)
{
	if (time < EARLIEST_TIME || time > LATEST_TIME)
		return time < 0 ? -MAX_STEP_INDEX : MAX_STEP_INDEX;
	if (grid->unit != STEP_MONTHS)
		return floor_divide(time - grid->anchor, grid_get_step_length(grid));

	/* Calendar months stay close to multiples of the mean month, so this is a tight upper bound. */
	int64 step_index = floor_divide(time, grid_get_step_length(grid)) + 1;

	while (get_grid_label(grid, step_index) > time)
		step_index--;
	return step_index;
}

int64
time_floor_step(const TimeGrid *time_grid, Timestamp time)
{
	return find_floor_step(&time_grid->grid, convert_to_grid_time(time_grid, time));
}

Timestamp
datum_to_time(const TimeGrid *time_grid, Datum value, Oid type)
{
	if (type == TIMESTAMPTZOID)
		return DatumGetTimestamp(time_grid->zone != NULL ||
										 !is_in_label_range(DatumGetTimestampTz(value))
									 ? value
									 : DirectFunctionCall1(timestamptz_timestamp, value));

	Timestamp local_time = type == DATEOID ? compat_date_to_timestamp(DatumGetDateADT(value))
										   : DatumGetTimestamp(value);

	return time_from_local(time_grid, local_time);
}

int64
timestamptz_floor_step(const TimeGrid *time_grid, TimestampTz timestamp)
{
	return time_floor_step(
		time_grid, datum_to_time(time_grid, TimestampTzGetDatum(timestamp), TIMESTAMPTZOID));
}

int64
timestamptz_ceil_step(const TimeGrid *time_grid, TimestampTz timestamp)
{
	int64 step_index = timestamptz_floor_step(time_grid, timestamp);

	if (step_index == MAX_STEP_INDEX || step_index == -MAX_STEP_INDEX)
		return step_index;
	return step_index + (step_to_timestamptz(time_grid, step_index) < timestamp);
}

static bool
is_labeled_by_end(const Grid *grid)
{
	return grid_get_step_length(grid) < USECS_PER_DAY;
}

/*
 * Returns the grid whose labels are the interval starts, for steps of a day or more. On a month-end
 * grid, intervals start on the first day of a month.
 */
static TimeGrid
get_interval_start_grid(const TimeGrid *time_grid)
{
	TimeGrid start_grid = *time_grid;

	if (start_grid.grid.unit == STEP_MONTHS && start_grid.grid.anchor_day == 31)
	{
		start_grid.grid.anchor_month -= (int) start_grid.grid.count - 1;
		start_grid.grid.anchor_day = 1;
		start_grid.grid.anchor = 0;
	}
	return start_grid;
}

TimeInterval
step_to_interval(const TimeGrid *time_grid, int64 step_index)
{
	TimeGrid start_grid = get_interval_start_grid(time_grid);

	step_index -= is_labeled_by_end(&time_grid->grid);
	return (TimeInterval){step_to_time(&start_grid, step_index),
						  step_to_time(&start_grid, step_index + 1)};
}

int64
time_to_bin(const TimeGrid *time_grid, Timestamp time)
{
	if (time < EARLIEST_TIME || time > LATEST_TIME)
		return time_floor_step(time_grid, time);
	if (is_labeled_by_end(&time_grid->grid))
		return time_floor_step(time_grid, time - time_grid->grid.tolerance - 1) + 1;

	TimeGrid start_grid = get_interval_start_grid(time_grid);

	return time_floor_step(&start_grid, time + time_grid->grid.tolerance);
}

bool
time_find_nearest_step(const TimeGrid *time_grid, Timestamp time, int64 *step_index)
{
	const Grid *grid = &time_grid->grid;
	int64 tolerance = get_grid_tolerance(grid_get_step_length(grid));
	Timestamp grid_time = convert_to_grid_time(time_grid, time);

	*step_index = find_floor_step(grid, grid_time);

	Timestamp previous_label = get_grid_label(grid, *step_index);

	if (grid_time == previous_label || TIMESTAMP_NOT_FINITE(previous_label))
		return !TIMESTAMP_NOT_FINITE(previous_label);

	int64 after_previous = grid_time - previous_label;
	int64 before_next = get_grid_label(grid, *step_index + 1) - grid_time;

	*step_index += before_next < after_previous;

	/*
	 * If daylight saving time skips midnight, the day starts at another local time than its label.
	 */
	return Min(before_next, after_previous) <= tolerance ||
		   fabs((double) time - (double) step_to_time(time_grid, *step_index)) <=
			   (double) tolerance;
}

int64
time_to_step(const TimeGrid *time_grid, Timestamp time)
{
	int64 step_index;

	if (!time_grid->grid.is_binned && time_find_nearest_step(time_grid, time, &step_index))
		return step_index;
	return time_to_bin(time_grid, time);
}
