/*
 * mlp.c
 *		Layout, initialization and serialization of a multilayer perceptron's parameters.
 */
#include "learn/mlp.h"

#include <math.h>
#include <string.h>

#include "math/min_max.h"
#include "math/simd.h"

/* A matrix with padded rows within the parameter array. */
typedef struct ParameterBlock
{
	size_t offset;
	int rows;
	int columns;
	size_t stride;
} ParameterBlock;

/* Each layer's weights, biases, FiLM scales and FiLM shifts, plus the skip connection. */
#define MAX_BLOCKS (4 * (MAX_HIDDEN_LAYERS + 1) + 1)

MlpShape
mlp_create_residual_shape(int inputs, int outputs, int width, int block_count)
{
	MlpShape shape = {.inputs = inputs,
					  .outputs = outputs,
					  .depth = 1 + 2 * block_count,
					  .output_activation = ACTIVATION_IDENTITY,
					  .is_residual = true};

	for (int i = 0; i < shape.depth; i++)
		shape.hidden[i] = width;
	return shape;
}

/* Returns an Mlp with all offsets and sizes set, and no parameter array. */
static Mlp
compute_layout(const MlpShape *shape)
{
	Mlp mlp = {.shape = *shape};
	int depth = shape->depth;
	size_t size = 0;

	mlp.shape.has_skip_connection = shape->has_skip_connection && depth > 0;
	for (int i = 0; i <= depth; i++)
	{
		MlpLayer *layer = &mlp.layers[i];

		layer->inputs = i == 0 ? shape->inputs : shape->hidden[i - 1];
		layer->units = i == depth ? shape->outputs : shape->hidden[i];
		layer->units *= mlp_is_gated_layer(shape, i) ? 2 : 1;
		layer->stride = simd_pad_count(layer->units);
		layer->weights = size;
		size += (size_t) layer->inputs * layer->stride;
	}
	mlp.skip_connection = size;
	if (mlp.shape.has_skip_connection)
		size += (size_t) shape->inputs * mlp.layers[depth].stride;

	mlp.biases_start = size;
	for (int i = 0; i <= depth; i++)
	{
		mlp.layers[i].biases = size;
		size += mlp.layers[i].stride;
	}
	mlp.film_start = size;
	for (int i = 0; i < mlp_count_film_layers(shape); i++)
	{
		mlp.layers[i].film_offset = mlp.film_size;
		mlp.film_size += 2 * (size_t) mlp.layers[i].stride;
	}
	mlp.size = size + shape->film_count * mlp.film_size;
	return mlp;
}

/* Fills blocks in serialization order and returns their count. Padding is not serialized. */
static int
list_blocks(const Mlp *mlp, ParameterBlock *blocks)
{
	const MlpShape *shape = &mlp->shape;
	int count = 0;

	for (int i = 0; i <= shape->depth; i++)
	{
		const MlpLayer *layer = &mlp->layers[i];
		size_t film_scales = mlp->film_start + layer->film_offset;

		blocks[count++] =
			(ParameterBlock){layer->weights, layer->inputs, layer->units, layer->stride};
		if (!mlp_is_block_output(shape, i))
			blocks[count++] = (ParameterBlock){layer->biases, 1, layer->units, layer->stride};
		if (i < mlp_count_film_layers(shape))
		{
			blocks[count++] =
				(ParameterBlock){film_scales, shape->film_count, layer->units, mlp->film_size};
			blocks[count++] = (ParameterBlock){film_scales + layer->stride, shape->film_count,
											   layer->units, mlp->film_size};
		}
		if (i == shape->depth && shape->has_skip_connection)
			blocks[count++] =
				(ParameterBlock){mlp->skip_connection, shape->inputs, layer->units, layer->stride};
	}
	return count;
}

static float *
get_block_row(const Mlp *mlp, const ParameterBlock *block, int row)
{
	return mlp->parameters + block->offset + row * block->stride;
}

static Mlp *
allocate_mlp(const Runtime *runtime, const MlpShape *shape)
{
	Mlp *mlp = runtime->allocate(1, sizeof(Mlp));

	*mlp = compute_layout(shape);
	mlp->parameters = runtime->allocate(mlp->size, sizeof(float));
	return mlp;
}

Mlp *
mlp_create(const Runtime *runtime, const MlpShape *shape, Random *random)
{
	Mlp *mlp = allocate_mlp(runtime, shape);
	ParameterBlock blocks[MAX_BLOCKS];
	int count = list_blocks(mlp, blocks);

	for (const ParameterBlock *block = blocks; block < blocks + count; block++)
		for (int row = 0; row < block->rows && block->offset < mlp->biases_start; row++)
		{
			float *weights = get_block_row(mlp, block, row);
			double standard_deviation = 1 / sqrt(block->rows);

			for (int column = 0; column < block->columns; column++)
				weights[column] = (float) (standard_deviation * random_normal(random));
			runtime->check_interrupt();
		}
	return mlp;
}

void
mlp_zero_output(Mlp *mlp)
{
	size_t start = mlp->layers[mlp->shape.depth].weights;

	memset(mlp->parameters + start, 0, (mlp->biases_start - start) * sizeof(float));
}

static void
copy_floats(const Runtime *runtime, float *destination, const float *source, size_t count)
{
	for (size_t offset = 0; offset < count; offset += SIMD_CHUNK_FLOATS)
	{
		memcpy(destination + offset, source + offset,
			   size_min(count - offset, SIMD_CHUNK_FLOATS) * sizeof(float));
		runtime->check_interrupt();
	}
}

Mlp *
mlp_copy(const Runtime *runtime, const Mlp *mlp)
{
	Mlp *copy = allocate_mlp(runtime, &mlp->shape);

	copy_floats(runtime, copy->parameters, mlp->parameters, mlp->size);
	return copy;
}

Mlp *
mlp_copy_remapping_film(const Runtime *runtime, const Mlp *mlp, int film_count, const int *sources)
{
	MlpShape shape = mlp->shape;

	shape.film_count = film_count;
	Mlp *copy = allocate_mlp(runtime, &shape);

	copy_floats(runtime, copy->parameters, mlp->parameters, mlp->film_start);
	for (int film_index = 0; film_index < film_count; film_index++)
		if (sources[film_index] >= 0)
			copy_floats(runtime, copy->parameters + mlp_get_film_offset(copy, film_index),
						mlp->parameters + mlp_get_film_offset(mlp, sources[film_index]),
						mlp->film_size);
	return copy;
}

Mlp *
mlp_copy_extended(const Runtime *runtime, const Mlp *mlp, int inputs, int film_count)
{
	MlpShape shape = mlp->shape;
	ParameterBlock from[MAX_BLOCKS];
	ParameterBlock to[MAX_BLOCKS];

	shape.inputs = inputs;
	shape.film_count = film_count;
	Mlp *copy = allocate_mlp(runtime, &shape);
	int count = int_min(list_blocks(mlp, from), list_blocks(copy, to));

	for (int i = 0; i < count; i++)
		for (int row = 0; row < from[i].rows; row++)
			copy_floats(runtime, get_block_row(copy, &to[i], row),
						get_block_row(mlp, &from[i], row), from[i].columns);
	return copy;
}

void
mlp_release(const Runtime *runtime, Mlp *mlp)
{
	runtime->release(mlp->parameters);
	runtime->release(mlp);
}

size_t
mlp_count_parameters(const MlpShape *shape)
{
	Mlp mlp = compute_layout(shape);
	ParameterBlock blocks[MAX_BLOCKS];
	int count = list_blocks(&mlp, blocks);
	size_t total = 0;

	for (int i = 0; i < count; i++)
		total += (size_t) blocks[i].rows * blocks[i].columns;
	return total;
}

bool
mlp_has_same_shape(const Mlp *a, const Mlp *b)
{
	const MlpShape *x = &a->shape;
	const MlpShape *y = &b->shape;

	return x->inputs == y->inputs && x->outputs == y->outputs && x->depth == y->depth &&
		   memcmp(x->hidden, y->hidden, x->depth * sizeof(int)) == 0 &&
		   x->activation == y->activation && x->output_activation == y->output_activation &&
		   x->has_skip_connection == y->has_skip_connection && x->film_count == y->film_count &&
		   x->is_residual == y->is_residual;
}

bool
mlp_is_finite(const Runtime *runtime, const Mlp *mlp)
{
	ParameterBlock blocks[MAX_BLOCKS];
	int count = list_blocks(mlp, blocks);

	for (const ParameterBlock *block = blocks; block < blocks + count; block++)
		for (int row = 0; row < block->rows; row++)
		{
			if (!floats_are_finite(get_block_row(mlp, block, row), block->columns))
				return false;
			runtime->check_interrupt();
		}
	return true;
}

static void
serialize_shape(Codec *codec, MlpShape *shape)
{
	codec_int(codec, &shape->inputs, 1, MAX_MLP_INPUTS);
	codec_int(codec, &shape->outputs, 1, MAX_MLP_OUTPUTS);
	codec_int(codec, &shape->depth, 0, MAX_HIDDEN_LAYERS);
	for (int i = 0; i < shape->depth; i++)
		codec_int(codec, &shape->hidden[i], 1, MAX_LAYER_WIDTH);
	codec_int(codec, &shape->activation, 0, ACTIVATION_IDENTITY);
	codec_int(codec, &shape->output_activation, 0, ACTIVATION_IDENTITY);
	codec_bool(codec, &shape->has_skip_connection);
	codec_int(codec, &shape->film_count, 0, MAX_FILM_COUNT);
	if (codec_has_format(codec, 2))
		codec_bool(codec, &shape->is_residual);
	for (int i = 0; i <= shape->depth && shape->is_residual; i++)
		shape->is_residual = codec_check(
			codec,
			i == shape->depth ? i % 2 == 1 : shape->hidden[i] == simd_pad_count(shape->hidden[0]),
			"hidden layers of a residual network must be odd in number, and have one width "
			"that is a multiple of 16");
}

void
mlp_serialize(Codec *codec, Mlp **mlp)
{
	MlpShape shape = codec->is_reading ? (MlpShape){0} : (*mlp)->shape;

	serialize_shape(codec, &shape);
	if (codec_check_remaining(codec, mlp_count_parameters(&shape), sizeof(float)))
	{
		if (codec->is_reading)
			*mlp = allocate_mlp(codec->runtime, &shape);

		ParameterBlock blocks[MAX_BLOCKS];
		int count = list_blocks(*mlp, blocks);

		for (const ParameterBlock *block = blocks; block < blocks + count; block++)
			for (int row = 0; row < block->rows; row++)
				codec_floats(codec, get_block_row(*mlp, block, row), block->columns);
	}
	if (codec->is_reading && !codec_is_valid(codec))
		*mlp = NULL;
}
