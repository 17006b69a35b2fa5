/*
 * component_setup.h
 *		Creating a forecaster's untrained components, and estimating their cost beforehand.
 */
#ifndef FLOOD_COMPONENT_SETUP_H
#define FLOOD_COMPONENT_SETUP_H

#include "forecast/training/hyperparameters.h"

/* The inputs of one training. */
typedef struct TrainingTask
{
	const Schema *schema;
	const Dataset *data;
	int horizon;
	const ForecastOptions *options;
	size_t origin_count;     /* of all rows, so that both models get the same hyperparameters */
	size_t max_origin_count; /* of one series, likewise */
	const FeatureSpec *final_spec; /* once it exists; both models have the same components */
} TrainingTask;

/* Returns the origins that the longest series needs for the local component. */
extern size_t count_local_origins(const TrainingTask *task);

/* Creates the components. The local one gets member_count networks with random weights. */
extern void setup_create_components(const Runtime *runtime, const TrainingTask *task,
									Forecaster *model, int member_count);

/* Approximate, for the final model if every series were trained. */
typedef struct TrainingCost
{
	int network_count; /* of the networks to train */
	double work;       /* their examples times the weights of each */
	double size;       /* of the stored weights, in bytes */
} TrainingCost;

/* member_count is that of the local component, or AUTOMATIC. */
extern TrainingCost setup_estimate_cost(const TrainingTask *task, const Forecaster *model,
										int member_count);

#endif
