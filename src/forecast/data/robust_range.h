/*
 * robust_range.h
 *		Maxima and minima that ignore a few erroneous values.
 */
#ifndef FLOOD_ROBUST_RANGE_H
#define FLOOD_ROBUST_RANGE_H

#include <math.h>

#include "forecast/data/series.h"

#define TOP_VALUE_COUNT 16

/* The largest distinct values of a stream, in descending order. Starts as zeros. */
typedef struct TopValues
{
	int count;
	double values[TOP_VALUE_COUNT];
} TopValues;

typedef struct ValueRange
{
	double min;
	double max;
} ValueRange;

static inline bool
top_values_accepts(const TopValues *top, double value)
{
	return top->count < TOP_VALUE_COUNT ? !isnan(value) : value > top->values[TOP_VALUE_COUNT - 1];
}

extern void top_values_add(TopValues *top, double value);

/*
 * Returns the largest value that is not isolated: each value up to it is at most twice as far from
 * origin as the next smaller one. At most 1 in 50 of observation_count values can be isolated.
 * Returns origin if there is no larger value.
 */
extern double top_values_get_robust_max(const TopValues *top, double origin,
										size_t observation_count);

static inline double
get_median_of_three(double a, double b, double c)
{
	double low = a < b ? a : b;
	double high = a < b ? b : a;

	return c < low ? low : c > high ? high : c;
}

/* A running median of three values. Starts as zeros. */
typedef struct MedianFilter
{
	size_t count;
	double previous[2];
} MedianFilter;

/* Returns the median of value and the two before it; NaN for the first two values. */
static inline double
median_filter_add(MedianFilter *filter, double value)
{
	double median = filter->count >= 2
						? get_median_of_three(filter->previous[0], filter->previous[1], value)
						: NAN;

	filter->previous[filter->count++ % 2] = value;
	return median;
}

/* Returns the range of a column without isolated extremes and spikes; {0, 0} if it has no value. */
extern ValueRange find_robust_range(const Runtime *runtime, const Series *series, int column);

#endif
