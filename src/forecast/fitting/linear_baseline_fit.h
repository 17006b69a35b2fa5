/*
 * linear_baseline_fit.h
 *		Fitting the feature scaling, linear baseline and residual scales to unmasked examples.
 */
#ifndef FLOOD_LINEAR_BASELINE_FIT_H
#define FLOOD_LINEAR_BASELINE_FIT_H

#include "forecast/model/forecaster.h"

/*
 * Fits new baselines. If the model has none yet, first fits the
 * features' centers, gains and principal components.
 */
extern void fit_model_baseline(const Runtime *runtime, Forecaster *model, const Dataset *data);

/* Returns the linear baseline's RMSE on one series divided by its RMSE on all series. */
extern float measure_residual_scale(const Runtime *runtime, const Forecaster *model,
									const Timeline *timeline, const Series *series);

#endif
