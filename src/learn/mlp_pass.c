/*
 * mlp_pass.c
 *		Forward and backward passes through a multilayer perceptron.
 */
#include "learn/mlp.h"

#include "math/matrix.h"
#include "math/min_max.h"

/* The rows first .. end - 1 of one layer, which a kernel processes between two interrupt checks. */
typedef struct LayerChunk
{
	const Mlp *mlp;
	const MlpPass *pass;
	const MlpLayer *layer;
	const MlpLayerPass *buffers;
	Activation activation;
	bool has_film;
	size_t first;
	size_t end;
} LayerChunk;

static inline size_t
get_film_scales_offset(const LayerChunk *chunk, size_t row)
{
	return mlp_get_film_offset(chunk->mlp, chunk->pass->film_indexes[row]) +
		   chunk->layer->film_offset;
}

#define SIMD_TEMPLATE "learn/mlp_kernels.h"
#include "math/simd_compile.h"

static bool
layer_has_film(const Mlp *mlp, int layer)
{
	return mlp->shape.film_count > 0 && layer < mlp_count_film_layers(&mlp->shape);
}

static Activation
get_activation(const Mlp *mlp, int layer)
{
	if (layer == mlp->shape.depth)
		return mlp->shape.output_activation;
	return mlp->shape.is_residual ? ACTIVATION_IDENTITY : mlp->shape.activation;
}

static MlpLayerPass
create_layer_pass(const Runtime *runtime, const Mlp *mlp, int layer, int capacity, bool is_training)
{
	MlpLayerPass buffers = {.stride = simd_get_stride(mlp->layers[layer].units)};
	size_t row_size = buffers.stride * sizeof(float);

	buffers.sums = buffers.values = runtime->allocate(capacity, row_size);
	if (!is_training)
		return buffers;

	/* A hidden layer's values are dead once their gradient is computed, so they share a buffer. */
	buffers.gradient =
		layer < mlp->shape.depth ? buffers.values : runtime->allocate(capacity, row_size);
	if (layer_has_film(mlp, layer))
		buffers.sums = runtime->allocate(capacity, row_size);
	if (layer_has_film(mlp, layer) || get_activation(mlp, layer) != ACTIVATION_IDENTITY ||
		mlp_is_gated_layer(&mlp->shape, layer))
		buffers.derivatives = runtime->allocate(capacity, row_size);
	return buffers;
}

MlpPass *
mlp_pass_create(const Runtime *runtime, const Mlp *mlp, int capacity, bool is_training)
{
	MlpPass *pass = runtime->allocate(1, sizeof(MlpPass));
	int depth = mlp->shape.depth;

	pass->runtime = runtime;
	pass->capacity = capacity;
	pass->input_stride = simd_get_stride(mlp->shape.inputs);
	pass->input = runtime->allocate(capacity, pass->input_stride * sizeof(float));
	pass->film_indexes = runtime->allocate(capacity, sizeof(int));
	for (int layer = 0; layer <= depth; layer++)
		pass->layers[layer] = create_layer_pass(runtime, mlp, layer, capacity, is_training);
	pass->output = pass->layers[depth].values;
	pass->output_gradient = pass->layers[depth].gradient;
	pass->output_stride = pass->layers[depth].stride;
	if (is_training)
	{
		pass->gradient = runtime->allocate(mlp->size, sizeof(float));
		pass->active_film_indexes = runtime->allocate(mlp->shape.film_count, sizeof(int));
		pass->is_film_active = runtime->allocate(mlp->shape.film_count, sizeof(bool));
	}
	return pass;
}

void
mlp_pass_release(MlpPass *pass)
{
	void (*release)(void *) = pass->runtime->release;

	for (int layer = 0; layer <= MAX_HIDDEN_LAYERS; layer++)
	{
		MlpLayerPass *buffers = &pass->layers[layer];

		if (buffers->sums != buffers->values)
			release(buffers->sums);
		release(buffers->values);
		release(buffers->derivatives);
	}
	release(pass->output_gradient);
	release(pass->input);
	release(pass->film_indexes);
	release(pass->gradient);
	release(pass->active_film_indexes);
	release(pass->is_film_active);
	release(pass);
}

/* Returns an iterator positioned before the first chunk; see advance_chunk. */
static LayerChunk
begin_chunks(const Mlp *mlp, const MlpPass *pass, int layer)
{
	return (LayerChunk){.mlp = mlp,
						.pass = pass,
						.layer = &mlp->layers[layer],
						.buffers = &pass->layers[layer],
						.activation = get_activation(mlp, layer),
						.has_film = layer_has_film(mlp, layer)};
}

static bool
advance_chunk(LayerChunk *chunk, size_t rows)
{
	if (chunk->end == rows)
		return false;
	chunk->pass->runtime->check_interrupt();
	chunk->first = chunk->end;
	chunk->end = size_min(rows, chunk->first + simd_get_chunk_rows(chunk->layer->stride));
	return true;
}

static void
run_kernel(void (*kernel)(const LayerChunk *), const Mlp *mlp, MlpPass *pass, int layer, int rows)
{
	for (LayerChunk chunk = begin_chunks(mlp, pass, layer); advance_chunk(&chunk, rows);)
	{
		uint64_t saved_fp_control = simd_flush_denormals();

		kernel(&chunk);
		simd_restore_denormals(saved_fp_control);
	}
}

static Operand
get_layer_input(const MlpPass *pass, int layer, bool is_transposed)
{
	if (layer == 0)
		return (Operand){pass->input, pass->input_stride, is_transposed};
	return (Operand){pass->layers[layer - 1].values, pass->layers[layer - 1].stride, is_transposed};
}

/* sums (rows x units) = input (rows x inputs) * weights (inputs x units) + biases */
static void
forward_layer(const Mlp *mlp, MlpPass *pass, int index, int rows)
{
	const MlpLayer *layer = &mlp->layers[index];
	const MlpLayerPass *buffers = &pass->layers[index];
	MatrixProduct sums = {.rows = rows,
						  .columns = layer->units,
						  .depth = layer->inputs,
						  .left = get_layer_input(pass, index, false),
						  .right = {mlp->parameters + layer->weights, layer->stride, false},
						  .start = {mlp->parameters + layer->biases, 0, false},
						  .result = buffers->sums,
						  .result_stride = buffers->stride};

	if (mlp_is_block_output(&mlp->shape, index))
		sums.start = get_layer_input(pass, index - 1, false);
	matrix_multiply(pass->runtime, &sums);
	if (index == mlp->shape.depth && mlp->shape.has_skip_connection)
	{
		sums.depth = mlp->shape.inputs;
		sums.left = get_layer_input(pass, 0, false);
		sums.right.values = mlp->parameters + mlp->skip_connection;
		sums.start = (Operand){buffers->sums, buffers->stride, false};
		matrix_multiply(pass->runtime, &sums);
	}
	if (mlp_is_gated_layer(&mlp->shape, index))
		run_kernel(SIMD_CALL(gate_chunk), mlp, pass, index, rows);
	else if (layer_has_film(mlp, index) || get_activation(mlp, index) != ACTIVATION_IDENTITY)
		run_kernel(SIMD_CALL(activate_chunk), mlp, pass, index, rows);
}

/*
 * weight gradient (inputs x units) = input' (inputs x rows) * sum gradient (rows x units)
 * input gradient (rows x inputs) = sum gradient (rows x units) * weights' (units x inputs)
 */
static void
backward_layer(const Mlp *mlp, MlpPass *pass, int index, int rows)
{
	const MlpLayer *layer = &mlp->layers[index];
	Operand sum_gradient = {pass->layers[index].gradient, pass->layers[index].stride, false};

	memset(pass->gradient + layer->biases, 0, layer->stride * sizeof(float));
	if (mlp_is_gated_layer(&mlp->shape, index))
		run_kernel(SIMD_CALL(copy_gradient_to_gates), mlp, pass, index, rows);
	if (!mlp_is_block_output(&mlp->shape, index))
		run_kernel(layer_has_film(mlp, index) ? SIMD_CALL(backpropagate_film_chunk)
											  : SIMD_CALL(backpropagate_chunk),
				   mlp, pass, index, rows);

	MatrixProduct weight_gradient = {.rows = layer->inputs,
									 .columns = layer->units,
									 .depth = rows,
									 .left = get_layer_input(pass, index, true),
									 .right = sum_gradient,
									 .result = pass->gradient + layer->weights,
									 .result_stride = layer->stride};

	matrix_multiply(pass->runtime, &weight_gradient);
	if (index == mlp->shape.depth && mlp->shape.has_skip_connection)
	{
		weight_gradient.rows = mlp->shape.inputs;
		weight_gradient.left = get_layer_input(pass, 0, true);
		weight_gradient.result = pass->gradient + mlp->skip_connection;
		matrix_multiply(pass->runtime, &weight_gradient);
	}
	if (index == 0)
		return;

	MatrixProduct input_gradient = {
		.rows = rows,
		.columns = layer->inputs,
		.depth = layer->units,
		.left = sum_gradient,
		.right = {mlp->parameters + layer->weights, layer->stride, true},
		.result = pass->layers[index - 1].gradient,
		.result_stride = pass->layers[index - 1].stride};

	if (mlp_is_gated_layer(&mlp->shape, index))
		input_gradient.start =
			(Operand){pass->layers[index + 1].gradient, pass->layers[index + 1].stride, false};
	matrix_multiply(pass->runtime, &input_gradient);
}

void
mlp_forward(const Mlp *mlp, MlpPass *pass, int rows)
{
	for (int layer = 0; layer <= mlp->shape.depth; layer++)
		forward_layer(mlp, pass, layer, rows);
}

/* Lists the FiLM indexes that occur in the batch, and zeroes their gradients. */
static void
reset_active_film_gradients(const Mlp *mlp, MlpPass *pass, int rows)
{
	while (pass->active_film_count > 0)
		pass->is_film_active[pass->active_film_indexes[--pass->active_film_count]] = false;

	for (int row = 0; row < rows; row++)
	{
		int film_index = pass->film_indexes[row];

		if (pass->is_film_active[film_index])
			continue;
		pass->is_film_active[film_index] = true;
		pass->active_film_indexes[pass->active_film_count++] = film_index;
		memset(pass->gradient + mlp_get_film_offset(mlp, film_index), 0,
			   mlp->film_size * sizeof(float));
		runtime_poll_interrupt(pass->runtime, pass->active_film_count);
	}
}

void
mlp_backward(const Mlp *mlp, MlpPass *pass, int rows)
{
	if (layer_has_film(mlp, 0))
		reset_active_film_gradients(mlp, pass, rows);
	for (int layer = mlp->shape.depth; layer >= 0; layer--)
		backward_layer(mlp, pass, layer, rows);
}

double
mlp_compute_squared_loss(const Mlp *mlp, MlpPass *pass, const float *targets, int rows)
{
	LayerChunk chunk = begin_chunks(mlp, pass, mlp->shape.depth);
	double total = 0;

	while (advance_chunk(&chunk, rows))
		total += SIMD_CALL(compute_squared_loss)(&chunk, targets, 1.0F / (float) rows);
	return total;
}
