/*
 * example_array.c
 *		The BatchSource of an array of examples.
 */
#include "forecast/training/example_array.h"

#include "math/matrix.h"
#include "math/min_max.h"
#include "math/paired_moments.h"
#include "math/simd.h"

#define CACHE_LINE_BYTES 64

/* order has twice the capacity, because the loss prefetches one batch beyond the last index. */
ExampleArray
example_array_create(const Runtime *runtime, const Head *head, int input_count, size_t capacity)
{
	size_t size = sizeof(Example) + count_example_floats(head, input_count) * sizeof(float);

	return (ExampleArray){.head = head,
						  .capacity = capacity,
						  .example_size = size,
						  .examples =
							  runtime->allocate(capacity * size + sizeof(float[SIMD_MAX_LANES]), 1),
						  .order = runtime->allocate(2 * capacity + 1, sizeof(uint32_t))};
}

void
example_array_release(const Runtime *runtime, const ExampleArray *array)
{
	runtime->release(array->examples);
	runtime->release(array->order);
}

static void
prefetch_example(const ExampleArray *array, size_t index)
{
	for (size_t byte = 0; byte < array->example_size + CACHE_LINE_BYTES; byte += CACHE_LINE_BYTES)
		__builtin_prefetch((char *) example_array_get(array, index) + byte, 0, 2);
}

static int
count_inputs(const ExampleArray *array)
{
	return (int) ((array->example_size - sizeof(Example)) / sizeof(float) -
				  count_example_floats(array->head, 0));
}

static void
load_inputs(void *context, MlpPass *pass, const uint32_t *indexes, int count)
{
	const ExampleArray *array = context;

	matrix_gather(
		pass->runtime, pass->input, pass->input_stride,
		&(Operand){example_array_get(array, 0)->values, array->example_size / sizeof(float), false},
		count_inputs(array), indexes, count);
	for (int row = 0; row < count; row++)
		pass->film_indexes[row] = example_array_get(array, indexes[row])->film_index;
}

static double
compute_loss(void *context, const Mlp *mlp, MlpPass *pass, const uint32_t *indexes, int count)
{
	const ExampleArray *array = context;
	double loss = 0;

	for (size_t row = 0; row < (size_t) count; row++)
	{
		const Example *example = example_array_get(array, indexes[row]);

		runtime_poll_interrupt(pass->runtime, row * pass->output_stride);
		prefetch_example(array, indexes[count + row]);
		loss +=
			example->weight *
			head_compute_loss(array->head, pass->output + row * pass->output_stride,
							  example->values + mlp->shape.inputs, example->weight / (float) count,
							  pass->output_gradient + row * pass->output_stride);
	}
	return loss;
}

static BatchSource
begin_pass(ExampleArray *array, size_t count)
{
	for (size_t i = 0; i < count; i++)
		array->order[i] = (uint32_t) i;
	return (BatchSource){array, load_inputs, compute_loss};
}

double
example_array_train(ExampleArray *array, NetworkTrainer *trainer)
{
	BatchSource source = begin_pass(array, array->count);

	return train_epoch(trainer, &source, array->order, array->count) / (double) array->count;
}

double
example_array_evaluate(ExampleArray *array, const NetworkTrainer *trainer, size_t max_count)
{
	size_t count = size_min(array->count, max_count);
	BatchSource source = begin_pass(array, count);

	return divide_or_nan(evaluate_loss(trainer, &source, array->order, count), (double) count);
}
