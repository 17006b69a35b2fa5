/*
 * example_rows_kernels.h
 *		SIMD template for soft-clipping network inputs at INPUT_CLIP_THRESHOLD.
 */
static void
SIMD(soft_clip_inputs)(float *inputs, int count)
{
	for (int i = 0; i < count; i += VEC_LANES)
	{
		Vec input = vec_load_part(inputs + i, count - i);
		Vec magnitude = vec_abs(input);
		Vec clipped = 2.0F * vec_sqrt(INPUT_CLIP_THRESHOLD * magnitude) - INPUT_CLIP_THRESHOLD;

		clipped = vec_select(input < 0, -clipped, clipped);
		vec_store_part(inputs + i, vec_select(magnitude > INPUT_CLIP_THRESHOLD, clipped, input),
					   count - i);
	}
}
