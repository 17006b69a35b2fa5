/*
 * river_classification.h
 *		Deciding whether a target is a daily river, and inferring the units of its weather.
 */
#ifndef FLOOD_RIVER_CLASSIFICATION_H
#define FLOOD_RIVER_CLASSIFICATION_H

#include "forecast/data/units.h"
#include "forecast/features/column_classification.h"

/*
 * Sets is_river and, for a river, the properties of its target and the units of its weather. A
 * column whose values fit no unit, or more than one, keeps UNIT_UNKNOWN.
 */
extern void classify_river(const Runtime *runtime, const Dataset *data,
						   const Schema *schema, ColumnClassification *classification);

/*
 * Returns the declared or inferred unit of a column of air temperature, at any step, and
 * UNIT_UNKNOWN for any other column. Values that fit no unit, or more than one, are taken as
 * Celsius.
 */
extern Unit find_temperature_unit(const Runtime *runtime, const Dataset *data, const Schema *schema,
								  const ColumnProperties *properties, int column);

#endif
