/*
 * mlp_kernels.h
 *		SIMD kernel template for mlp_pass.c: activations, FiLM and the squared loss.
 */
SIMD_INLINE Vec
SIMD(apply_activation)(Activation activation, Vec x, Vec *derivative)
{
	Vec y;

	switch (activation)
	{
		case ACTIVATION_SILU:
		{
			Vec gate = vec_sigmoid(x);

			y = x * gate;
			*derivative = vec_fma(y, 1.0F - gate, gate);
			return y;
		}
		case ACTIVATION_RELU:
			*derivative = vec_mask(x > 0.0F, vec_splat(1));
			return vec_max(vec_splat(0), x);
		case ACTIVATION_TANH:
			y = vec_fma(vec_sigmoid(x + x), vec_splat(2), vec_splat(-1));
			*derivative = vec_fma(y, -y, vec_splat(1));
			return y;
		case ACTIVATION_SIGMOID:
			y = vec_sigmoid(x);
			*derivative = y * (1.0F - y);
			return y;
		default:
			*derivative = vec_splat(1);
			return x;
	}
}

SIMD_INLINE void
SIMD(activate_rows)(const LayerChunk *chunk, Activation activation, bool has_film)
{
	MlpLayerPass buffers = *chunk->buffers;
	size_t width = chunk->layer->stride;

	for (size_t row = chunk->first; row < chunk->end; row++)
	{
		const float *scales =
			has_film ? chunk->mlp->parameters + get_film_scales_offset(chunk, row) : NULL;
		size_t offset = row * buffers.stride;

		for (size_t i = 0; i < width; i += VEC_LANES, offset += VEC_LANES)
		{
			Vec sum = vec_load(buffers.sums + offset);
			Vec derivative;

			if (has_film)
				sum = vec_fma(sum, 1.0F + vec_load(scales + i), vec_load(scales + width + i));
			vec_store(buffers.values + offset,
					  SIMD(apply_activation)(activation, sum, &derivative));
			if (buffers.derivatives != NULL)
				vec_store(buffers.derivatives + offset, derivative);
		}
	}
}

/* values = activation(sums * (1 + scale) + shift). Also stores the derivatives, if allocated. */
static void
SIMD(activate_chunk)(const LayerChunk *chunk)
{
	if (chunk->activation == ACTIVATION_SILU && chunk->has_film)
		SIMD(activate_rows)(chunk, ACTIVATION_SILU, true);
	else if (chunk->activation == ACTIVATION_SILU)
		SIMD(activate_rows)(chunk, ACTIVATION_SILU, false);
	else if (chunk->activation == ACTIVATION_RELU && !chunk->has_film)
		SIMD(activate_rows)(chunk, ACTIVATION_RELU, false);
	else
		SIMD(activate_rows)(chunk, chunk->activation, chunk->has_film);
}

/* values = sums * sigmoid(gates). Also stores the derivatives by both, if allocated. */
static void
SIMD(gate_chunk)(const LayerChunk *chunk)
{
	MlpLayerPass buffers = *chunk->buffers;
	size_t width = chunk->layer->units / 2;

	for (size_t row = chunk->first; row < chunk->end; row++)
		for (size_t i = row * buffers.stride; i < row * buffers.stride + width; i += VEC_LANES)
		{
			Vec gate = vec_sigmoid(vec_load(buffers.sums + i + width));
			Vec value = vec_load(buffers.sums + i) * gate;

			vec_store(buffers.values + i, value);
			if (buffers.derivatives == NULL)
				continue;
			vec_store(buffers.derivatives + i, gate);
			vec_store(buffers.derivatives + i + width, value * (1.0F - gate));
		}
}

/* A value and its gate get the same gradient, which their derivatives then multiply. */
static void
SIMD(copy_gradient_to_gates)(const LayerChunk *chunk)
{
	size_t width = chunk->layer->units / 2;

	for (size_t row = chunk->first; row < chunk->end; row++)
	{
		float *gradient = chunk->buffers->gradient + row * chunk->buffers->stride;

		memcpy(gradient + width, gradient, width * sizeof(float));
	}
}

SIMD_INLINE void
SIMD(backpropagate_rows)(const LayerChunk *chunk, size_t first, int rows)
{
	MlpLayerPass buffers = *chunk->buffers;
	float *bias_gradient = chunk->pass->gradient + chunk->layer->biases;
	int units = chunk->layer->units;

	for (int i = 0; i < units; i += VEC_LANES)
	{
		Vec total = vec_load(bias_gradient + i);

		SIMD_UNROLL
		for (int row = 0; row < rows; row++)
		{
			size_t offset = (first + row) * buffers.stride + i;
			Vec delta = vec_load(buffers.gradient + offset);

			if (buffers.derivatives != NULL)
			{
				delta *= vec_load(buffers.derivatives + offset);
				vec_store(buffers.gradient + offset, delta);
			}
			total += delta;
		}
		vec_store(bias_gradient + i, total);
	}
}

/* Backpropagates the gradient through the activation, and accumulates the bias gradient. */
static void
SIMD(backpropagate_chunk)(const LayerChunk *chunk)
{
	size_t row = chunk->first;

	for (; row + 4 <= chunk->end; row += 4)
		SIMD(backpropagate_rows)(chunk, row, 4);
	for (; row < chunk->end; row++)
		SIMD(backpropagate_rows)(chunk, row, 1);
}

/* Like backpropagate_chunk, but also through FiLM, accumulating the scale and shift gradients. */
static void
SIMD(backpropagate_film_chunk)(const LayerChunk *chunk)
{
	MlpLayerPass buffers = *chunk->buffers;
	float *bias_gradient = chunk->pass->gradient + chunk->layer->biases;
	int units = chunk->layer->units;

	for (size_t row = chunk->first; row < chunk->end; row++)
	{
		const float *scales = chunk->mlp->parameters + get_film_scales_offset(chunk, row);
		float *scale_gradient = chunk->pass->gradient + get_film_scales_offset(chunk, row);
		float *shift_gradient = scale_gradient + chunk->layer->stride;
		size_t offset = row * buffers.stride;

		for (int i = 0; i < units; i += VEC_LANES, offset += VEC_LANES)
		{
			Vec delta =
				vec_load(buffers.gradient + offset) * vec_load(buffers.derivatives + offset);

			vec_store(scale_gradient + i, vec_fma(delta, vec_load(buffers.sums + offset),
												  vec_load(scale_gradient + i)));
			vec_store(shift_gradient + i, vec_load(shift_gradient + i) + delta);
			delta *= 1.0F + vec_load(scales + i);
			vec_store(buffers.gradient + offset, delta);
			vec_store(bias_gradient + i, vec_load(bias_gradient + i) + delta);
		}
	}
}

static float
SIMD(compute_squared_loss)(const LayerChunk *chunk, const float *targets, float weight)
{
	MlpLayerPass buffers = *chunk->buffers;
	int units = chunk->layer->units;
	Vec total = vec_splat(0);

	for (size_t row = chunk->first; row < chunk->end; row++)
	{
		size_t offset = row * buffers.stride;

		for (int i = 0; i < units; i += VEC_LANES, offset += VEC_LANES)
		{
			Vec error = vec_mask(vec_lane_indexes() < units - i,
								 vec_load(buffers.values + offset) - vec_load(targets + offset));

			total = vec_fma(error, error, total);
			if (buffers.gradient != NULL)
				vec_store(buffers.gradient + offset, error * weight);
		}
	}
	return vec_sum(total);
}
