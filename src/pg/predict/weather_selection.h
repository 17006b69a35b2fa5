/*
 * weather_selection.h
 *		Loading the weather runs that the issue times of a set of series may use.
 */
#ifndef FLOOD_WEATHER_SELECTION_H
#define FLOOD_WEATHER_SELECTION_H

#include "pg/predict/staleness.h"

/* Sets the weather of each series in rows, whose issue times must be final. */
extern void weather_select_runs(const LoadPlan *plan, const StalenessContext *staleness,
								ForecastRows *rows);

#endif
