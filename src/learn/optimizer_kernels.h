/*
 * optimizer_kernels.h
 *		SIMD kernel template for optimizer.c.
 */
static void
SIMD(apply_adamw)(const ParameterUpdate *update, size_t first, size_t end)
{
	ParameterUpdate local = *update;

	for (size_t i = first; i < end; i += VEC_LANES)
	{
		Vec gradient = vec_load(local.gradient + i);
		Vec first_moment =
			vec_fma(vec_load(local.first_moments + i), vec_splat(BETA1), gradient * (1 - BETA1));
		Vec second_moment = vec_fma(vec_load(local.second_moments + i), vec_splat(BETA2),
									gradient * (1 - BETA2) * gradient);

		/* The approximation avoids a division; its error in the fourth digit is harmless. */
		Vec step = first_moment * vec_approximate_rsqrt(second_moment + local.epsilon_squared);

		vec_store(local.first_moments + i, first_moment);
		vec_store(local.second_moments + i, second_moment);
		vec_store(local.parameters + i,
				  vec_fma(step, vec_splat(-local.learning_rate),
						  vec_load(local.parameters + i) * local.decay_factor));
	}
}

static void
SIMD(apply_sgd)(const ParameterUpdate *update, size_t first, size_t end)
{
	ParameterUpdate local = *update;

	for (size_t i = first; i < end; i += VEC_LANES)
		vec_store(local.parameters + i,
				  vec_fma(vec_load(local.gradient + i), vec_splat(-local.learning_rate),
						  vec_load(local.parameters + i) * local.decay_factor));
}
