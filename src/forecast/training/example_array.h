/*
 * example_array.h
 *		Encoded examples for one head, and gradient descent over them.
 */
#ifndef FLOOD_EXAMPLE_ARRAY_H
#define FLOOD_EXAMPLE_ARRAY_H

#include "forecast/model/quantile_head.h"

typedef struct Example
{
	int film_index;
	bool is_masked;
	float weight;
	float values[]; /* the network's inputs, then the loss targets */
} Example;

typedef struct ExampleArray
{
	const Head *head;
	size_t capacity;
	size_t count;
	size_t example_size; /* in bytes */
	char *examples;
	uint32_t *order;
} ExampleArray;

static inline size_t
count_example_floats(const Head *head, int input_count)
{
	return (size_t) input_count + (size_t) LOSS_ROW_COUNT * head->horizon;
}

extern ExampleArray example_array_create(const Runtime *runtime, const Head *head, int input_count,
										 size_t capacity);
extern void example_array_release(const Runtime *runtime, const ExampleArray *array);

static inline Example *
example_array_get(const ExampleArray *array, size_t index)
{
	return (Example *) (array->examples + index * array->example_size);
}

/* Trains on one shuffled pass over the examples. Returns the mean loss. */
extern double example_array_train(ExampleArray *array, NetworkTrainer *trainer);

/* Returns the mean loss on the first max_count examples; NaN if there are none. */
extern double example_array_evaluate(ExampleArray *array, const NetworkTrainer *trainer,
									 size_t max_count);

#endif
