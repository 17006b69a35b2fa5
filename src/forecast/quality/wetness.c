/*
 * wetness.c
 *		Measuring recent rain, upstream rises and snowmelt. These are computed on demand, since few
 *		rises need an explanation.
 */
#include "forecast/quality/wetness.h"

#include "forecast/data/units.h"

/* A catchment reaches higher than its weather station, so it can freeze above 0 C there. */
#define FREEZING_CELSIUS 2

/* Rain is unknown if more than this fraction of its recent observations is missing. */
#define MAX_MISSING_FRACTION 0.1

int
count_response_steps(const QualityLimits *limits)
{
	return (int) fmax(2, fmin(MAX_LOOKBACK, RESPONSE_DAYS / limits->step_days));
}

/* Returns the index of the first row among the step_count steps that end at row_index. */
static size_t
find_window_start(const Series *series, size_t row_index, int step_count)
{
	return series_seek(series, series_fetch_row(series, row_index)->step_index - step_count + 1);
}

/* Returns one input's wetness, or NaN if it has too few recent observations. */
static double
measure_input(const QualityLimits *limits, const Series *series, int column, size_t row_index)
{
	const ColumnLimits *input = &limits->columns[column];
	int step_count = count_response_steps(limits);
	double count = 0, sum = 0, min = INFINITY, rise = 0;

	for (size_t row = find_window_start(series, row_index, step_count); row <= row_index; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		if (isnan(value))
			continue;
		count++;
		sum += value;
		min = value < min ? value : min;
		rise = value - min > rise ? value - min : rise;
	}
	if (input->rule == RULE_HYDROGRAPH)
		return rise / (input->range.max - input->range.min);
	if (count == 0 || count * input->sampling_steps < (1 - MAX_MISSING_FRACTION) * step_count)
		return NAN;
	return fmax(0, sum / count / input->max_rain_mean);
}

double
measure_wetness(const QualityLimits *limits, const Series *series, int column, size_t row_index)
{
	double rain = NAN;
	double upstream = 0;

	for (int input = 0; input < limits->column_count; input++)
	{
		if (limits->columns[input].rule == RULE_RAIN)
			rain = fmax(rain, measure_input(limits, series, input, row_index));
		else if (limits->columns[input].rule == RULE_HYDROGRAPH && input != column)
			upstream = fmax(upstream, measure_input(limits, series, input, row_index));
	}
	return isnan(rain) && upstream < 1 ? NAN : fmax(rain, upstream);
}

/* Returns the first column with this rule, or -1. */
static int
find_column(const QualityLimits *limits, QualityRule rule)
{
	for (int column = 0; column < limits->column_count; column++)
		if (limits->columns[column].rule == (int) rule)
			return column;
	return -1;
}

static double
get_celsius(const QualityLimits *limits, const Row *row, int column)
{
	return convert_to_standard_unit(limits->columns[column].unit, row->values[column]);
}

double
measure_snowmelt(const QualityLimits *limits, const Series *series, size_t row_index)
{
	int rain_column = find_column(limits, RULE_RAIN);
	int temperature_column = find_column(limits, RULE_TEMPERATURE);

	if (rain_column < 0 || temperature_column < 0)
		return 0;

	const ColumnLimits *rain = &limits->columns[rain_column];
	int season_steps = (int) fmin(MAX_LOOKBACK, SNOW_SEASON_DAYS / limits->step_days + 1);
	size_t first_recent = find_window_start(series, row_index, count_response_steps(limits));
	double celsius = NAN, snow = 0, recent_melt = 0;

	for (size_t index = find_window_start(series, row_index, season_steps); index <= row_index;
		 index++)
	{
		const Row *row = series_fetch_row(series, index);

		if (!isnan(row->values[temperature_column]))
			celsius = get_celsius(limits, row, temperature_column);
		if (celsius < FREEZING_CELSIUS && row->values[rain_column] > 0)
			snow += row->values[rain_column] * rain->sampling_steps;

		double melt = fmin(snow, rain->mean * fmax(0, celsius));

		snow -= melt;
		recent_melt += index >= first_recent ? melt : 0;
	}
	return recent_melt / count_response_steps(limits) / rain->max_rain_mean;
}

bool
is_freezing(const QualityLimits *limits, const Row *row)
{
	int column = find_column(limits, RULE_TEMPERATURE);

	return column >= 0 && get_celsius(limits, row, column) < FREEZING_CELSIUS;
}
