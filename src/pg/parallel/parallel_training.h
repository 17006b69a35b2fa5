/*
 * parallel_training.h
 *		Training with parallel workers. The results equal those of serial training.
 */
#ifndef FLOOD_PARALLEL_TRAINING_H
#define FLOOD_PARALLEL_TRAINING_H

#include "forecast/training/trainer.h"
#include "learn/mlp_model.h"

/* A TrainFunction. runtime must be server_runtime, and data->timeline that of schema's grid. */
extern TrainingResult parallel_train(const Runtime *runtime, const Schema *schema,
									 const Dataset *data, int horizon,
									 const ForecastOptions *options);

/* Runs network_fit_mlp. */
extern FitOutcome parallel_fit_mlp(const TrainingSet *examples, NetworkOptions options, int members,
								   MlpModel *network);

#endif
