/*
 * origin_sampler.h
 *		Iterating over a random sample of the origins, one dense window at a time.
 */
#ifndef FLOOD_ORIGIN_SAMPLER_H
#define FLOOD_ORIGIN_SAMPLER_H

#include "forecast/validation/forecast_origins.h"

/* The origins that share one dense window. */
typedef struct OriginBlock
{
	const Series *series;
	const SeriesParameters *series_parameters;
	size_t first_row;
	size_t last_row;
	size_t origin_count;
} OriginBlock;

/* Values of recent_steps. */
#define ALL_ORIGINS MAX_STEP_INDEX
#define HELD_OUT_ORIGINS 0

typedef struct OriginSampler
{
	const Runtime *runtime;
	const Forecaster *model;
	FeatureContext *context; /* its window is loaded for the origin last returned */
	int64_t recent_steps;
	size_t origin_count;
	size_t block_count;
	OriginBlock *blocks;
	uint32_t *block_order;

	Random *random;
	size_t remaining_count;
	size_t available_count; /* origins left in the selected blocks */
	size_t position;        /* index into block_order */
	size_t next_row;
	bool is_loaded;
} OriginSampler;

/* Samples each trained series' origins from recent_steps before its last training step on. */
extern OriginSampler *sampler_create(const Runtime *runtime, const Forecaster *model,
									 const Dataset *data, int64_t recent_steps);
extern void sampler_release(OriginSampler *sampler);

/* Starts a sample of count origins, or of all if there are fewer. Returns the sample size. */
extern size_t sampler_begin(OriginSampler *sampler, size_t count, Random *random);

/* Returns the step index of the next origin. Call it once for each origin of the sample. */
extern int64_t sampler_next(OriginSampler *sampler);

#endif
