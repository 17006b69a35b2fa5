/*
 * units.h
 *		The units of rain and temperature.
 */
#ifndef FLOOD_UNITS_H
#define FLOOD_UNITS_H

#include <stdbool.h>

/* These values are stored in weights. */
typedef enum Unit
{
	UNIT_UNKNOWN,
	UNIT_MILLIMETER,
	UNIT_INCH,
	UNIT_METER,
	UNIT_CELSIUS,
	UNIT_FAHRENHEIT,
	UNIT_KELVIN
} Unit;

static inline bool
is_temperature_unit(Unit unit)
{
	return unit >= UNIT_CELSIUS;
}

/* Returns value in millimeters or degrees Celsius. */
static inline double
convert_to_standard_unit(Unit unit, double value)
{
	static const double factors[] = {1, 1, 25.4, 1000, 1, 1 / 1.8, 1};
	static const double zeros[] = {0, 0, 0, 0, 0, 32, 273.15};

	return (value - zeros[unit]) * factors[unit];
}

#endif
