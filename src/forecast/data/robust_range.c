/*
 * robust_range.c
 *		Maxima and minima that ignore a few erroneous values.
 */
#include "forecast/data/robust_range.h"

#include "math/min_max.h"

#define OBSERVATIONS_PER_OUTLIER 50
#define MAX_GAP_RATIO 2

/* Spikes of many sizes leave no gap, so a range is also limited to this many median-filtered ones.
 */
#define MAX_FILTERED_RANGE_MULTIPLE 4

void
top_values_add(TopValues *top, double value)
{
	int position = top->count;

	while (position > 0 && top->values[position - 1] < value)
		position--;
	if (position == TOP_VALUE_COUNT || (position > 0 && top->values[position - 1] == value))
		return;
	top->count = int_min(top->count + 1, TOP_VALUE_COUNT);
	for (int i = top->count - 1; i > position; i--)
		top->values[i] = top->values[i - 1];
	top->values[position] = value;
}

double
top_values_get_robust_max(const TopValues *top, double origin, size_t observation_count)
{
	if (top->count == 0 || top->values[0] <= origin)
		return origin;

	int index = (int) size_min(observation_count / OBSERVATIONS_PER_OUTLIER, top->count - 1);

	while (index > 0 &&
		   (top->values[index] <= origin ||
			top->values[index - 1] - origin <= MAX_GAP_RATIO * (top->values[index] - origin)))
		index--;
	return top->values[index];
}

/* The extremes of a stream. lowest holds negated values. */
typedef struct Extrema
{
	TopValues highest;
	TopValues lowest;
} Extrema;

static inline void
add_extrema(Extrema *extrema, double value)
{
	if (top_values_accepts(&extrema->highest, value))
		top_values_add(&extrema->highest, value);
	if (top_values_accepts(&extrema->lowest, -value))
		top_values_add(&extrema->lowest, -value);
}

/* Each end is measured from an inner value of the opposite end, which no outlier affects. */
static ValueRange
get_range(const Extrema *extrema, size_t count)
{
	int inner = (int) size_min(count / OBSERVATIONS_PER_OUTLIER, (extrema->highest.count - 1) / 2);

	return (ValueRange){
		-top_values_get_robust_max(&extrema->lowest, -extrema->highest.values[inner], count),
		top_values_get_robust_max(&extrema->highest, -extrema->lowest.values[inner], count)};
}

ValueRange
find_robust_range(const Runtime *runtime, const Series *series, int column)
{
	Extrema raw = {0};
	Extrema filtered = {0};
	MedianFilter filter = {0};

	for (size_t row = 0; row < series->row_count; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		runtime_poll_interrupt(runtime, row);
		if (isnan(value))
			continue;
		add_extrema(&raw, value);
		add_extrema(&filtered, median_filter_add(&filter, value));
	}

	size_t count = filter.count;

	if (count == 0)
		return (ValueRange){0};

	ValueRange range = get_range(&raw, count);
	ValueRange inner = count >= OBSERVATIONS_PER_OUTLIER ? get_range(&filtered, count) : range;
	double max_width = MAX_FILTERED_RANGE_MULTIPLE * (inner.max - inner.min);

	if (max_width == 0)
		return range;
	return (ValueRange){fmax(range.min, inner.max - max_width),
						fmin(range.max, inner.min + max_width)};
}
