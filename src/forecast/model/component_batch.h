/*
 * component_batch.h
 *		Running each component on a batch of issue times, and blending their distributions.
 */
#ifndef FLOOD_COMPONENT_BATCH_H
#define FLOOD_COMPONENT_BATCH_H

#include "forecast/features/feature_context.h"
#include "forecast/model/ensemble.h"
#include "forecast/model/forecaster.h"

typedef struct ComponentBatch
{
	const Runtime *runtime;
	const Forecaster *model;
	const Component *component;
	const Head *head;
	Ensemble ensemble;
	MlpPass *pass; /* NULL before component_batch_reserve, and without networks */
	float *outputs;
	float *loss_targets;
	float *lead_weights; /* for each row and lead: a factor of the local component's weight */
	float *rarities;     /* of the smoothing component: history_measure_rarity of each row */

	/* Of one row, in the component's own horizon. */
	float *interval_scales;
	float *distribution;
} ComponentBatch;

extern ComponentBatch component_batch_create(const Runtime *runtime, const Forecaster *model,
											 const Component *component);
extern void component_batch_reserve(ComponentBatch *batch, int row_count);
extern void component_batch_release(ComponentBatch *batch);

/*
 * Encodes the context's issue time for each component that contributes. features is a workspace
 * for extract_features, and parameters is NULL for an untrained series.
 */
extern void encode_components(ComponentBatch *batches, size_t row, const FeatureContext *context,
							  float *features, const SeriesParameters *parameters);

/*
 * Computes the distributions of the encoded rows, which belong to one series. batches has one entry
 * for each of the model's components.
 */
extern void blend_components(const ComponentBatch *batches, const SeriesParameters *parameters,
							 int row_count, const float *interval_scales, float *distributions);

#endif
