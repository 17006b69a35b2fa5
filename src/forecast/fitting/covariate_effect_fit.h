/*
 * covariate_effect_fit.h
 *		Fitting the multiplicative effect of each future covariate, over all series.
 */
#ifndef FLOOD_COVARIATE_EFFECT_FIT_H
#define FLOOD_COVARIATE_EFFECT_FIT_H

#include "forecast/model/forecaster.h"

/* Sets ColumnProperties.effect. The effects stay 0 if a target is negative or transformed. */
extern void fit_covariate_effects(const Runtime *runtime, Forecaster *model, const Dataset *data);

#endif
