/*
 * runoff_model_fit.h
 *		Preparing the history of a series, and calibrating its rainfall-runoff model.
 */
#ifndef FLOOD_RUNOFF_MODEL_FIT_H
#define FLOOD_RUNOFF_MODEL_FIT_H

#include "forecast/features/series_parameters.h"
#include "forecast/hydrology/differential_evolution.h"

/* One calibration search for a series whose scalers and step range are set. */
typedef struct SeriesSearch
{
	Series series;
	SeriesParameters *series_parameters;
	EvolutionTask task;
	int index;
} SeriesSearch;

/* Returns the length of the calibration period in steps, before a leading gap is trimmed. */
extern int runoff_count_history_steps(const FeatureSpec *spec, const Timeline *timeline,
									  const SeriesParameters *parameters, double compute_budget);

/* Sets the runoff model's climatology, and the parameter sets that this search replaces. */
extern void runoff_fit_series(const Runtime *runtime, const FeatureSpec *spec,
							  const Timeline *timeline, const SeriesSearch *search, Random random);

#endif
