/*
 * series_fit.h
 *		Fitting all that precedes network training: the series parameters, the feature scaling and
 *		the linear baseline.
 */
#ifndef FLOOD_SERIES_FIT_H
#define FLOOD_SERIES_FIT_H

#include "forecast/model/forecaster.h"
#include "learn/progress.h"

typedef struct SeriesFitSpec
{
	double budget_fraction; /* fraction of the default runoff calibration budget */
	bool is_refit;          /* refit the baseline and the next parameter set of each runoff model */
	ProgressRange progress;
} SeriesFitSpec;

/*
 * Adds parameters for each new series, and replaces those of a pooled series whose target count has
 * grown by REFIT_GROWTH_FACTOR. Fits the linear baseline if the model has none, and remaps the FiLM
 * indexes of existing members.
 */
extern void fit_series(const Runtime *runtime, Forecaster *model, const Dataset *data,
					   const SeriesFitSpec *fit_spec);

/* Returns SeriesParameters.local_weight for a series with target_count observations. */
extern float choose_local_weight(const FeatureSpec *spec, size_t target_count);

#endif
