/*
 * river_classification.c
 *		The plausible ranges of daily rain and temperature in each unit.
 */
#include "forecast/features/river_classification.h"

#include "forecast/config/defaults.h"
#include "forecast/data/units.h"

/* One column over all series, with its outliers clamped. */
typedef struct PooledSummary
{
	double day_count; /* of the longest series */
	double min;
	double max;
	double mean;
	double intensity; /* the mean of the values weighted by themselves: that of a typical storm */
} PooledSummary;

static PooledSummary
summarize_pooled(const Runtime *runtime, const Dataset *data, int column)
{
	PooledSummary pooled = {.min = INFINITY, .max = -INFINITY};
	double count = 0;
	double sum = 0;
	double squares = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		ColumnSummary summary = summarize_column_robustly(runtime, &data->series[i], column);

		if (summary.count == 0)
			continue;
		pooled.day_count = fmax(pooled.day_count, summary.count);
		pooled.min = fmin(pooled.min, summary.min);
		pooled.max = fmax(pooled.max, summary.max);
		count += summary.count;
		sum += summary.count * summary.mean;
		squares +=
			summary.count * (summary.mean * summary.mean + summary.deviation * summary.deviation);
	}
	pooled.mean = sum / fmax(1, count);
	pooled.intensity = sum > 0 ? squares / sum : 0;
	return pooled;
}

/* An indicator column has only one nonzero value, which then equals its intensity. */
static bool
is_plausible_rain(PooledSummary summary, Unit unit)
{
	double intensity = convert_to_standard_unit(unit, summary.intensity);

	return summary.intensity < 0.99 * summary.max && intensity <= MAX_RAIN_INTENSITY &&
		   intensity >= MIN_RAIN_INTENSITY * fmin(1, summary.day_count / DAYS_PER_YEAR_MEAN);
}

static bool
is_plausible_temperature(PooledSummary summary, Unit unit)
{
	double max = convert_to_standard_unit(unit, summary.max);
	double min = convert_to_standard_unit(unit, summary.min);
	bool has_summer = summary.day_count > 0.8 * DAYS_PER_YEAR_MEAN;

	return min > MIN_AIR_TEMPERATURE && max < MAX_AIR_TEMPERATURE &&
		   convert_to_standard_unit(unit, summary.mean) < MAX_MEAN_TEMPERATURE &&
		   max - min > MIN_TEMPERATURE_RANGE &&
		   max > (has_summer                ? MIN_SUMMER_TEMPERATURE
				  : unit == UNIT_FAHRENHEIT ? 0
											: MIN_AIR_TEMPERATURE);
}

/* Returns the only plausible unit from first to last, or UNIT_UNKNOWN. */
static Unit
infer_unit(PooledSummary summary, Unit first, Unit last)
{
	Unit result = UNIT_UNKNOWN;

	for (Unit unit = first; unit <= last; unit++)
	{
		if (!(is_temperature_unit(unit) ? is_plausible_temperature : is_plausible_rain)(summary,
																						unit))
			continue;
		if (result != UNIT_UNKNOWN)
			return UNIT_UNKNOWN;
		result = unit;
	}
	return result;
}

/* A short record may show neither the response to rain nor the annual cycle of temperature. */
static void
infer_units(const Runtime *runtime, const Dataset *data, bool is_short,
			ColumnClassification *classification)
{
	int column_count = data->series[0].column_count;
	int temperature_column = classification->temperature_column;
	int continuous_count = 0;

	for (int column = 1; column < column_count; column++)
		continuous_count += classification->properties[column].kind == COLUMN_CONTINUOUS;
	for (int column = 1; column < column_count; column++)
	{
		ColumnProperties *properties = &classification->properties[column];
		bool is_rain = classification->has_rain ? properties->is_runoff_rain
												: is_short && properties->kind == COLUMN_RAIN;
		bool is_temperature = temperature_column > 0 ? properties->is_temperature
													 : is_short && continuous_count == 1 &&
														   classification->persistences[column] >
															   MIN_TEMPERATURE_AUTOCORRELATION;

		properties->is_river_weather = is_rain || is_temperature;
		if (properties->is_river_weather)
			properties->unit = infer_unit(summarize_pooled(runtime, data, column),
										  is_rain ? UNIT_MILLIMETER : UNIT_CELSIUS,
										  is_rain ? UNIT_METER : UNIT_KELVIN);
	}
}

static bool
has_declared_temperature(const Schema *schema)
{
	for (int column = 1; column < schema->column_count; column++)
		if (is_temperature_unit(schema->columns[column].unit))
			return true;
	return false;
}

Unit
find_temperature_unit(const Runtime *runtime, const Dataset *data, const Schema *schema,
					  const ColumnProperties *properties, int column)
{
	Unit unit = schema->columns[column].unit;

	if (is_temperature_unit(unit))
		return unit;
	if (!properties[column].is_temperature || has_declared_temperature(schema))
		return UNIT_UNKNOWN;
	unit = infer_unit(summarize_pooled(runtime, data, column), UNIT_CELSIUS, UNIT_KELVIN);
	return unit == UNIT_UNKNOWN ? UNIT_CELSIUS : unit;
}

/* A declared temperature replaces the inferred one. Returns whether any column has a rain unit. */
static bool
apply_declared_units(const Schema *schema, ColumnProperties *properties)
{
	int column_count = schema->column_count;
	bool is_temperature_declared = has_declared_temperature(schema);
	bool has_rain = false;

	for (int column = 1; column < column_count; column++)
	{
		if (schema->columns[column].unit != UNIT_UNKNOWN ||
			(is_temperature_declared && properties[column].kind != COLUMN_RAIN))
		{
			properties[column].unit = schema->columns[column].unit;
			properties[column].is_river_weather = schema->columns[column].unit != UNIT_UNKNOWN;
		}
		has_rain |= properties[column].unit != UNIT_UNKNOWN &&
					!is_temperature_unit(properties[column].unit);
	}
	return has_rain;
}

void
classify_river(const Runtime *runtime, const Dataset *data, const Schema *schema,
			   ColumnClassification *classification)
{
	ColumnProperties *target = &classification->properties[TARGET_COLUMN];
	bool is_short = classification->max_target_count < LONG_RECORD_DAYS;

	if (data->timeline.step_days != 1)
		return;
	infer_units(runtime, data, is_short, classification);

	bool has_rain = apply_declared_units(schema, classification->properties);

	/* A dry season may have no recession, or no flow at all. */
	classification->is_river =
		target->is_hydrograph ||
		(is_short && has_rain && classification->season_steps[SEASON_WEEK] == 0 &&
		 (classification->has_rain ||
		  classification->persistences[TARGET_COLUMN] > MIN_FLOW_AUTOCORRELATION ||
		  summarize_pooled(runtime, data, TARGET_COLUMN).max == 0));
	if (classification->is_river)
	{
		target->kind = COLUMN_FLOW;
		target->transform = TRANSFORM_SQRT;
	}
}
