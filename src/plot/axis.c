/*
 * axis.c
 *		Tick selection for numeric and date axes, and formatting of numbers and dates.
 */
#include "plot/axis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#define MINUTE 60.0
#define HOUR 3600.0
#define DAY 86400.0
#define MONTH (30.436875 * DAY)
#define YEAR (12 * MONTH)
#define UNIX_TIME_2000 946684800
#define FIRST_MONDAY (2 * DAY)

/* Candidate tick intervals in seconds. Longer intervals are round numbers of years. */
static const double date_steps[] = {
	1,           2,           5,        15,       30,        MINUTE,    2 * MINUTE, 5 * MINUTE,
	15 * MINUTE, 30 * MINUTE, HOUR,     2 * HOUR, 3 * HOUR,  6 * HOUR,  12 * HOUR,  DAY,
	2 * DAY,     7 * DAY,     14 * DAY, MONTH,    2 * MONTH, 3 * MONTH, 6 * MONTH};

static struct tm
convert_to_civil_time(double seconds)
{
	time_t time = (time_t) llround(seconds) + UNIX_TIME_2000;
	struct tm civil = {0};

	gmtime_r(&time, &civil);
	return civil;
}

/*
 * Formats seconds since 2000-01-01, removing the leading space of %e. strftime has no portable
 * format for an unpadded day.
 */
static ShortText
format_seconds(double seconds, const char *format)
{
	struct tm civil = convert_to_civil_time(seconds);
	ShortText label = {0};

	if (strftime(label.text, sizeof(label.text), format, &civil) > 0 && label.text[0] == ' ')
		memmove(label.text, label.text + 1, sizeof(label.text) - 1);
	return label;
}

ShortText
format_date(double date, double step_days)
{
	double step = step_days * DAY;

	return format_seconds(date * DAY, step < MINUTE ? "%e %b %Y %H:%M:%S"
									  : step < DAY  ? "%e %b %Y %H:%M"
													: "%e %b %Y");
}

ShortText
format_number(double value, double resolution)
{
	ShortText label;
	double decimals = resolution > 0 ? fmax(0, -floor(log10(resolution) + 1e-9)) : 0;
	double digits = floor(log10(fabs(value))) - floor(log10(resolution) + 1e-9) + 1;

	if (value == 0 || digits < 0)
		return (ShortText){"0"};
	if (fabs(value) >= 1e9 || decimals > 6)
		snprintf(label.text, sizeof(label.text), "%.*g", (int) fmin(fmax(digits, 1), 15), value);
	else
		snprintf(label.text, sizeof(label.text), "%.*f", (int) decimals, value);
	return label;
}

static ShortText
format_percentage(double fraction)
{
	ShortText label;

	snprintf(label.text, sizeof(label.text), "%.0f%%", 100 * fraction);
	return label;
}

ShortText
format_probability(double probability)
{
	if (probability < 0.01)
		return (ShortText){"<1%"};
	return probability > 0.99 ? (ShortText){">99%"} : format_percentage(probability);
}

/* Returns the smallest value >= min_step that is 1, 2 or 5 times a power of ten. */
static double
round_step_up(double min_step)
{
	double power = pow(10, floor(log10(min_step)));
	double multiple = min_step / power - 1e-9;

	return power * (multiple <= 1 ? 1 : multiple <= 2 ? 2 : multiple <= 5 ? 5 : 10);
}

static double
choose_number_step(AxisKind kind, const Axis *axis, int max_ticks)
{
	return fmax(round_step_up((axis->high - axis->low) / (max_ticks - 1)), kind == AXIS_COUNTS);
}

static void
add_number_ticks(Axis *axis, AxisKind kind, double step)
{
	double first = ceil(axis->low / step - 1e-6);

	while (axis->tick_count < MAX_TICKS && first + axis->tick_count <= axis->high / step + 1e-6)
	{
		double value = (first + axis->tick_count) * step;

		axis->ticks[axis->tick_count++] =
			(Tick){.value = value,
				   .label = kind == AXIS_PERCENTAGES ? format_percentage(value)
													 : format_number(value, step)};
	}
}

static double
choose_date_step(double min_seconds)
{
	for (size_t i = 0; i < sizeof(date_steps) / sizeof(date_steps[0]); i++)
		if (date_steps[i] >= min_seconds)
			return date_steps[i];
	return YEAR * fmax(1, round_step_up(min_seconds / YEAR));
}

/*
 * Returns the time of tick number index, in seconds. Steps under a month count from a Monday.
 * Longer ones count calendar months from year 0, since months differ in length.
 */
static double
get_date_tick(double step, double index)
{
	if (step < MONTH)
		return FIRST_MONDAY + index * step;

	struct tm civil = {
		.tm_year = -1900, .tm_mon = (int) (index * round(step / MONTH)), .tm_mday = 1};

	return (double) (timegm(&civil) - UNIX_TIME_2000);
}

static void
add_date_ticks(Axis *axis, int max_ticks)
{
	double low = round(axis->low * DAY);
	double high = round(axis->high * DAY);
	double step = choose_date_step((high - low) / (max_ticks - 1));
	double first = floor((step < MONTH ? low - FIRST_MONDAY : low + 2000 * YEAR) / step) - 1;
	const char *format = step < MINUTE  ? "%H:%M:%S"
						 : step < DAY   ? "%H:%M"
						 : step < MONTH ? "%e %b"
						 : step < YEAR  ? "%b"
										: "%Y";
	ShortText context = {0};

	for (int i = 0; axis->tick_count < MAX_TICKS && get_date_tick(step, first + i) <= high; i++)
	{
		double seconds = get_date_tick(step, first + i);

		if (seconds < low)
			continue;

		Tick *tick = &axis->ticks[axis->tick_count++];
		ShortText tick_context = format_seconds(seconds, step < DAY ? "%e %b %Y" : "%Y");

		*tick = (Tick){.value = seconds / DAY, .label = format_seconds(seconds, format)};
		if (step < YEAR && strcmp(tick_context.text, context.text) != 0)
			tick->context = context = tick_context;
	}
}

/* A range too narrow to label is extended upward only, so that a minimum of zero is preserved. */
static Axis
create_empty_axis(AxisKind kind, double low, double high)
{
	double min_range = kind == AXIS_DATES ? 2 / DAY : fmax(fabs(low) * 1e-12, 1e-300);

	if (high - low < min_range)
		high = low + (kind == AXIS_DATES ? min_range : fmax(1, 10 * min_range));
	return (Axis){.low = low, .high = high};
}

Axis
axis_create(AxisKind kind, double low, double high, int max_ticks)
{
	Axis axis = create_empty_axis(kind, low, high);

	if (kind == AXIS_DATES)
		add_date_ticks(&axis, max_ticks);
	else
		add_number_ticks(&axis, kind, choose_number_step(kind, &axis, max_ticks));
	return axis;
}

Axis
axis_create_rounded(AxisKind kind, double low, double high, int max_ticks)
{
	Axis axis = create_empty_axis(kind, low, high);
	double step = choose_number_step(kind, &axis, max_ticks);

	axis.low = floor(axis.low / step + 1e-9) * step;
	axis.high = ceil(axis.high / step - 1e-9) * step;
	add_number_ticks(&axis, kind, step);
	return axis;
}
