/*
 * limit_fit.c
 *		Fitting quality limits to rows that may themselves contain faults.
 */
#include "forecast/quality/limit_fit.h"

#include <stdlib.h>

#include "forecast/data/units.h"
#include "forecast/quality/wetness.h"
#include "math/min_max.h"
#include "math/random.h"

/* A column with fewer observations gets no tests. */
#define MIN_OBSERVATIONS 30

/* The tolerance is (REFERENCE_YEARS / years of history) ^ TOLERANCE_EXPONENT, within limits. */
#define REFERENCE_YEARS 10
#define TOLERANCE_EXPONENT 0.7
#define MAX_TOLERANCE 30

#define QUARTILE_SAMPLE_SIZE 128

/* Negative rain is a gauge's noise if it is more frequent than one in this many observations. */
#define OBSERVATIONS_PER_ROUTINE_NEGATIVE 50

/* In each quartile, this many runs of repeats may be faults, plus one in so many observations. */
#define MIN_FAULTY_RUNS 2
#define OBSERVATIONS_PER_FAULTY_RUN 20000
#define OBSERVATIONS_PER_FAULTY_RAIN_RUN 1000

/* The longest runs of repeats, in descending order. */
typedef struct RunLengths
{
	int lengths[TOP_VALUE_COUNT];
} RunLengths;

static QualityRule
choose_rule(const ColumnProperties *properties, int column, Unit unit)
{
	bool is_river = properties[TARGET_COLUMN].is_hydrograph;

	if (properties[column].kind == COLUMN_CONSTANT)
		return RULE_NONE;
	if (is_river && is_temperature_unit(unit))
		return RULE_TEMPERATURE;
	if (properties[column].is_hydrograph)
		return RULE_HYDROGRAPH;
	if (is_river && properties[column].kind == COLUMN_RAIN)
		return RULE_RAIN;
	return RULE_GENERIC;
}

/* Sets the mean and the quartile bounds. Returns the number of observations. */
static size_t
fit_distribution(const Runtime *runtime, const Series *series, int column, ColumnLimits *limits)
{
	double sample[QUARTILE_SAMPLE_SIZE];
	Random random = random_create(0, 0);
	size_t count = 0;
	double sum = 0;

	for (size_t row = 0; row < series->row_count; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		runtime_poll_interrupt(runtime, row);
		if (isnan(value))
			continue;

		/* Reservoir sampling. */
		size_t index = count < QUARTILE_SAMPLE_SIZE ? count : random_index(&random, count + 1);

		if (index < QUARTILE_SAMPLE_SIZE)
			sample[index] = value;
		sum += get_median_of_three(limits->range.min, limits->range.max, value);
		count++;
	}

	size_t sample_size = size_min(count, QUARTILE_SAMPLE_SIZE);

	qsort(sample, sample_size, sizeof(double), compare_doubles);
	for (int i = 1; i < QUARTILE_COUNT && count > 0; i++)
		limits->quartile_bounds[i - 1] = sample[i * sample_size / QUARTILE_COUNT];
	limits->mean = sum / fmax(1, (double) count);
	return count;
}

static void
add_run(RunLengths *runs, int length)
{
	int position = TOP_VALUE_COUNT;

	for (; position > 0 && runs->lengths[position - 1] < length; position--)
		if (position < TOP_VALUE_COUNT)
			runs->lengths[position] = runs->lengths[position - 1];
	if (position < TOP_VALUE_COUNT)
		runs->lengths[position] = length;
}

static void
fit_repeats(const Runtime *runtime, const Series *series, int column, size_t count,
			ColumnLimits *limits)
{
	RunLengths runs[QUARTILE_COUNT] = {0};
	double previous = NAN;
	int repeat_count = 0;

	for (size_t row = 0; row <= series->row_count; row++)
	{
		double value =
			row < series->row_count ? series_fetch_row(series, row)->values[column] : INFINITY;

		runtime_poll_interrupt(runtime, row);
		if (isnan(value))
			continue;
		if (value != previous && repeat_count > 0 && previous > limits->range.min)
			add_run(&runs[get_quartile(limits, previous)], repeat_count);
		repeat_count = value == previous ? int_min(repeat_count + 1, MAX_LOOKBACK) : 0;
		previous = value;
	}

	size_t rank = size_min(MIN_FAULTY_RUNS + count / (limits->rule == RULE_RAIN
														  ? OBSERVATIONS_PER_FAULTY_RAIN_RUN
														  : OBSERVATIONS_PER_FAULTY_RUN),
						   TOP_VALUE_COUNT - 1);

	/* A lower quartile repeats at least as long as a higher one. */
	for (int i = QUARTILE_COUNT - 1; i >= 0; i--)
		limits->max_repeats[i] =
			int_max(runs[i].lengths[rank], i + 1 < QUARTILE_COUNT ? limits->max_repeats[i + 1] : 0);
}

static bool
has_routine_negatives(const Runtime *runtime, const Series *series, int column, size_t count)
{
	size_t negative_count = 0;

	for (size_t row = 0; row < series->row_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		negative_count += series_fetch_row(series, row)->values[column] < 0;
	}
	return negative_count * OBSERVATIONS_PER_ROUTINE_NEGATIVE > count;
}

/* Returns the smallest positive value, or 0 if the river was ever dry twice in a row. */
static double
find_min_without_dropouts(const Runtime *runtime, const Series *series, int column)
{
	double min = INFINITY;
	double previous = NAN;

	for (size_t row = 0; row < series->row_count; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		runtime_poll_interrupt(runtime, row);
		if (value == 0 && previous == 0)
			return 0;
		min = value > 0 && value < min ? value : min;
		previous = isnan(value) ? previous : value;
	}
	return isinf(min) ? 0 : min;
}

/* Values beyond the robust range count as its maximum. */
static double
find_max_rain_mean(const Runtime *runtime, const QualityLimits *limits, const Series *series,
				   int column)
{
	const ColumnLimits *rain = &limits->columns[column];
	int step_count = count_response_steps(limits);
	double sum = 0;
	double max_sum = 0;
	size_t first = 0;

	for (size_t row = 0; row < series->row_count; row++)
	{
		int64_t last_step = series_fetch_row(series, row)->step_index;

		runtime_poll_interrupt(runtime, row);
		sum += fmin(rain->range.max, fmax(0, series_fetch_row(series, row)->values[column]));
		for (; series_fetch_row(series, first)->step_index <= last_step - step_count; first++)
			sum -= fmin(rain->range.max, fmax(0, series_fetch_row(series, first)->values[column]));
		max_sum = sum > max_sum ? sum : max_sum;
	}
	return max_sum * rain->sampling_steps / step_count;
}

static void
fit_changes(const Runtime *runtime, const Series *series, int column, QualityLimits *limits)
{
	ColumnLimits *own = &limits->columns[column];
	TopValues changes = {0}, dry_rises = {0}, fall_ratios = {0};
	MedianFilter filter = {0};
	double previous_median = NAN;
	size_t previous_row = 0;

	for (size_t row = 0; row < series->row_count; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		runtime_poll_interrupt(runtime, row);
		if (isnan(value))
			continue;

		double median = median_filter_add(&filter, value);
		double rise = median - previous_median;

		if (top_values_accepts(&changes, fabs(rise)))
			top_values_add(&changes, fabs(rise));
		if (own->rule == RULE_HYDROGRAPH && rise < 0)
			top_values_add(&fall_ratios, get_fall_ratio(own->range, previous_median, median));
		if (own->rule == RULE_HYDROGRAPH && rise > 0 && top_values_accepts(&dry_rises, rise) &&
			measure_wetness(limits, series, column, previous_row) < DRY_WETNESS)
			top_values_add(&dry_rises, rise);
		previous_median = median;
		previous_row = row;
	}
	own->max_change = top_values_get_robust_max(&changes, 0, filter.count);
	own->max_dry_rise = top_values_get_robust_max(&dry_rises, 0, filter.count);
	own->max_fall_ratio = top_values_get_robust_max(&fall_ratios, 1, filter.count);
}

void
fit_quality_limits(const Runtime *runtime, const ColumnProperties *properties, double step_days,
				   const Series *series, QualityLimits *limits)
{
	limits->step_days = step_days;
	limits->last_step =
		series->row_count > 0 ? series_fetch_row(series, series->row_count - 1)->step_index : 0;
	for (int column = 0; column < limits->column_count; column++)
	{
		ColumnLimits *own = &limits->columns[column];

		*own = (ColumnLimits){.rule = choose_rule(properties, column, own->unit),
							  .is_counter = own->is_counter,
							  .unit = own->unit,
							  .sampling_steps = properties[column].forward_fill_steps + 1,
							  .range = find_robust_range(runtime, series, column)};
		if (own->rule == RULE_HYDROGRAPH && own->range.min == 0)
			own->range.min =
				fmin(own->range.max, find_min_without_dropouts(runtime, series, column));

		size_t count = fit_distribution(runtime, series, column, own);
		double years = (double) count * step_days / DAYS_PER_YEAR_MEAN;

		if (column == TARGET_COLUMN)
			limits->tolerance =
				fmax(1, fmin(MAX_TOLERANCE, pow(REFERENCE_YEARS / years, TOLERANCE_EXPONENT)));
		if (own->rule == RULE_RAIN && own->range.min < 0 &&
			!has_routine_negatives(runtime, series, column, count))
			own->range.min = fmin(0, own->range.max);
		if (own->rule == RULE_RAIN)
			own->max_rain_mean = find_max_rain_mean(runtime, limits, series, column);
		if (count < MIN_OBSERVATIONS || own->range.max == own->range.min)
			own->rule = RULE_NONE;
		fit_repeats(runtime, series, column, count, own);
	}

	/* Dry rises depend on the rain's limits. */
	for (int column = 0; column < limits->column_count; column++)
		if (limits->columns[column].rule != RULE_NONE && limits->columns[column].rule != RULE_RAIN)
			fit_changes(runtime, series, column, limits);
}
