/*
 * trainer.h
 *		Training a forecaster from a dataset.
 */
#ifndef FLOOD_TRAINER_H
#define FLOOD_TRAINER_H

#include "forecast/training/training_result.h"

extern TrainingResult forecaster_train(const Runtime *runtime, const Schema *schema,
									   const Dataset *data, int horizon,
									   const ForecastOptions *options);

#endif
