/*
 * sentinels.c
 *		The common missing-value sentinels, and the test of their plausibility.
 */
#include "forecast/data/sentinels.h"

#include <float.h>

#include "forecast/data/missing_value.h"

#define COMMON_SENTINEL_COUNT ((int) (sizeof(common_sentinels) / sizeof(double)))
#define MIN_COMMON_MAGNITUDE 99

/*
 * A water level can fall to -99 cm, but only gradually, so nearby values are observed too. A flood
 * can rise abruptly, so a positive sentinel must exceed the range by a larger factor.
 */
#define NEGATIVE_RANGE_FACTOR 1.5
#define POSITIVE_RANGE_FACTOR 5

static const double common_sentinels[] = {
	-99,   -99.9, -99.99, -777,  -888,    -998,     -999,   -999.9, -999.99, -6999,   -7777,
	-7999, -8888, -9998,  -9999, -9999.9, -9999.99, -32767, -32768, -99999,  -999999, -9999999,
	999,   999.9, 999.99, 9999,  9999.9,  9999.99,  32767,  65535,  99999,   999999,  9999999};

/* Also matches a sentinel that was rounded to type real. Returns NaN if there is no match. */
static double
find_sentinel(double value, const double *sentinels, int count)
{
	for (int i = 0; i < count; i++)
		if (value == sentinels[i] || value == (double) (float) sentinels[i])
			return sentinels[i];
	return NAN;
}

bool
is_declared_sentinel(const ColumnSpec *column, double value)
{
	return !isnan(find_sentinel(value, column->sentinels, column->sentinel_count));
}

bool
is_sentinel_candidate(const ColumnSpec *column, double value)
{
	return fabs(value) >= MAX_MAGNITUDE ||
		   (fabs(value) >= MIN_COMMON_MAGNITUDE && column->sentinel_count >= 0 &&
			!isnan(find_sentinel(value, common_sentinels, COMMON_SENTINEL_COUNT)));
}

double
mark_undeclared_sentinel(const ColumnSpec *column, double value)
{
	bool is_far = value < NEGATIVE_RANGE_FACTOR * fmin(column->min, 0) ||
				  value > POSITIVE_RANGE_FACTOR * fmax(column->max, 0) ||
				  fabs(value) >= MAX_MAGNITUDE;

	if (!is_far || !is_sentinel_candidate(column, value))
		return value;
	return mark_missing(MISSING_SENTINEL, fabs(value) > FLT_MAX
											  ? copysignf(INFINITY, value < 0 ? -1 : 1)
											  : (float) value);
}

double
get_marked_sentinel(double marked)
{
	double rounded = get_marked_value(marked);
	double exact = find_sentinel(rounded, common_sentinels, COMMON_SENTINEL_COUNT);

	return isnan(exact) ? rounded : exact;
}
