/*
 * fine_tuning.h
 *		Continuing the training of a forecaster on new rows.
 */
#ifndef FLOOD_FINE_TUNING_H
#define FLOOD_FINE_TUNING_H

#include "forecast/training/training_result.h"
#include "forecast/validation/forecast_origins.h"

/* Sets the outcome and the models of result. live becomes its holdout_model. */
extern void forecaster_fine_tune(const Runtime *runtime, Forecaster *live, const Dataset *data,
								 OriginCount origins, TrainingResult *result);

#endif
