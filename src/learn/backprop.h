/*
 * backprop.h
 *		The training loop shared by mlp, perceptron and adaline.
 */
#ifndef FLOOD_BACKPROP_H
#define FLOOD_BACKPROP_H

#include "learn/epoch.h"
#include "learn/mlp_model.h"

typedef struct LearnerHyperparameters
{
	MlpShape shape;
	int members;
	OptimizerKind optimizer;
	double learning_rate;
	LearningRateSchedule schedule;
	double weight_decay;
	int batch_size;
	int epochs;
	size_t validation_count; /* trailing rows held out to select each member's best epoch */
	int64_t seed;
} LearnerHyperparameters;

/*
 * Trains the members of network, whose scalings and flags must be set. Threshold units stop after
 * an epoch without a misclassification.
 */
extern FitOutcome backprop_train(const Runtime *runtime, const TrainingSet *training_set,
								 const LearnerHyperparameters *hyperparameters, MlpModel *network);

#endif
