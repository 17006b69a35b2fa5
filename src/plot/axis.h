/*
 * axis.h
 *		Tick selection for numeric and date axes, and formatting of numbers and dates.
 *
 * A date is local time in days since 2000-01-01, as returned by Timeline.get_local_days.
 */
#ifndef FLOOD_AXIS_H
#define FLOOD_AXIS_H

#define MAX_TICKS 16

typedef struct ShortText
{
	char text[40];
} ShortText;

typedef enum AxisKind
{
	AXIS_NUMBERS,
	AXIS_COUNTS,
	AXIS_PERCENTAGES, /* fractions, labeled as percentages */
	AXIS_DATES
} AxisKind;

typedef struct Tick
{
	double value;
	ShortText label;
	ShortText context; /* the year or date, on ticks where it changes */
} Tick;

typedef struct Axis
{
	double low;
	double high;
	int tick_count;
	Tick ticks[MAX_TICKS];
} Axis;

/*
 * Creates an axis over [low, high], extended if they are equal, with at most max_ticks ticks.
 * max_ticks must be from 3 to MAX_TICKS - 2.
 */
extern Axis axis_create(AxisKind kind, double low, double high, int max_ticks);

/* Like axis_create, but extends both ends to a tick, which may add two ticks. Not for dates. */
extern Axis axis_create_rounded(AxisKind kind, double low, double high, int max_ticks);

/* Formats value, omitting the digits finer than resolution. */
extern ShortText format_number(double value, double resolution);

/* Formats as "23%", or as "<1%" or ">99%" at the extremes, since no forecast is certain. */
extern ShortText format_probability(double probability);

/* Formats as "30 Jun 2024", plus the time of day to the precision that step_days requires. */
extern ShortText format_date(double date, double step_days);

#endif
