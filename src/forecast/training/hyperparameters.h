/*
 * hyperparameters.h
 *		Choosing the network shape and training settings that the user's options leave automatic.
 */
#ifndef FLOOD_HYPERPARAMETERS_H
#define FLOOD_HYPERPARAMETERS_H

#include "forecast/model/forecaster.h"

typedef struct Hyperparameters
{
	MlpShape shape;
	int members;
	OptimizerKind optimizer;
	double learning_rate;
	double weight_decay;
	int batch_size;
	int epochs;
	size_t epoch_examples; /* maximum; below the origin count if the compute budget applies */
	int64_t recent_steps;  /* training draws origins from this many latest steps of each series */
} Hyperparameters;

/* Returns the cost of one example for one member, in network weights. */
extern double hyperparameters_get_example_cost(const Hyperparameters *hyperparameters);

/* Returns the fraction of the origins to hold out. */
extern double choose_validation_fraction(const ForecastOptions *options, size_t origin_count);

/* model must have its spec, head and series_count set. If it has members, their shape is kept. */
extern Hyperparameters hyperparameters_choose(const Forecaster *model, size_t origin_count);

/* The result has no shape. Its epochs are 0 if the pretrained network is to be used as it is. */
extern Hyperparameters hyperparameters_choose_for_river(const Forecaster *model,
														size_t origin_count,
														double budget_fraction);

/* The result has no shape. */
extern Hyperparameters hyperparameters_choose_for_window(const Forecaster *model,
														 size_t origin_count,
														 double budget_fraction);

#endif
