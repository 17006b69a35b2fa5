/*
 * limit_fit.h
 *		Fitting quality limits to rows that may themselves contain faults.
 */
#ifndef FLOOD_LIMIT_FIT_H
#define FLOOD_LIMIT_FIT_H

#include "forecast/data/column_properties.h"
#include "forecast/quality/quality_limits.h"

/* Sets all fields of limits but is_counter and unit, from rows whose counters have been
 * differenced. */
extern void fit_quality_limits(const Runtime *runtime, const ColumnProperties *properties,
							   double step_days, const Series *series, QualityLimits *limits);

#endif
