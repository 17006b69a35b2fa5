/*
 * helper_kernels.h
 *		SIMD kernel template that exposes the vector helpers to test_kernels.c.
 */
/* Applies helper to each input, and returns the sum of the outputs' absolute values. */
static float
SIMD(map_helper)(Helper helper, const float *inputs, float *outputs, int count)
{
	Vec total = vec_splat(0);

	for (int i = 0; i < count; i += VEC_LANES)
	{
		Vec x = vec_load_part(inputs + i, count - i);
		Vec results[] = {vec_exp(x), vec_sigmoid(x), vec_sqrt(x), vec_approximate_rsqrt(x),
						 vec_min(vec_splat(2), vec_max(vec_splat(1), vec_abs(x)))};

		vec_store_part(outputs + i, results[helper], count - i);
		total = vec_select(vec_lane_indexes() < count - i, total + vec_abs(results[helper]), total);
	}
	return vec_sum(total);
}
