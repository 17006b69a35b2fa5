/*
 * example_buffer.h
 *		Training examples that are built once and shared by all members. The buffer's size is
 *		bounded, so memory does not grow with rows times lags.
 */
#ifndef FLOOD_EXAMPLE_BUFFER_H
#define FLOOD_EXAMPLE_BUFFER_H

#include "forecast/training/example_array.h"
#include "forecast/fitting/origin_sampler.h"

typedef struct ExampleBuffer
{
	OriginSampler *sampler;
	const Component *component;
	ExampleArray array;
	float *features; /* of the example being built */
} ExampleBuffer;

/* Creates a buffer for the origins of sampler_create, with at most max_capacity examples. */
extern ExampleBuffer example_buffer_create(const Runtime *runtime, const Forecaster *model,
										   const Component *component, const Dataset *data,
										   int64_t recent_steps, size_t max_capacity);
extern void example_buffer_release(const ExampleBuffer *buffer);

/* Replaces the examples. With has_masking, some get an input mask or the neutral FiLM index. */
extern void example_buffer_fill(ExampleBuffer *buffer, size_t count, bool has_masking,
								Random *random);

#endif
