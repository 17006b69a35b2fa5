/*
 * model_setup.h
 *		Creating an untrained forecaster, without its components.
 */
#ifndef FLOOD_MODEL_SETUP_H
#define FLOOD_MODEL_SETUP_H

#include "forecast/training/component_setup.h"
#include "forecast/training/training_result.h"

/* Returns the origins that the longest series needs. */
extern size_t setup_count_required_origins(const TrainingTask *task);

/* Chooses the features. Sets *model unless the options conflict. */
extern TrainingOutcome setup_create_model(const Runtime *runtime, const TrainingTask *task,
										  Forecaster **model);

#endif
