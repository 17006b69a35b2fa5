/*
 * retraining.h
 *		Updating a forecaster with the current rows.
 */
#ifndef FLOOD_RETRAINING_H
#define FLOOD_RETRAINING_H

#include "forecast/training/training_result.h"

/* forecaster_train, or a function that runs it in parallel. */
typedef TrainingResult (*TrainFunction)(const Runtime *runtime, const Schema *schema,
										const Dataset *data, int horizon,
										const ForecastOptions *options);

/* The result may share memory with live, and may hold live as its holdout_model. */
extern TrainingResult forecaster_retrain(const Runtime *runtime, Forecaster *live,
										 const Dataset *data, TrainFunction train);

#endif
