/*
 * differential_evolution_kernels.h
 *		SIMD template for the regression sums between simulated and observed flow changes.
 */

/* Computes the weighted sums of u, u * u and u * v for simulated change u and observed change v. */
static void
SIMD(sum_changes)(const Objective *objective, const float *sqrt_flows,
				  float sums[3][EVOLUTION_POPULATION])
{
	for (int lane = 0; lane < EVOLUTION_POPULATION; lane += VEC_LANES)
	{
		Vec sum = {0};
		Vec squares = {0};
		Vec products = {0};

		for (size_t step = (size_t) objective->lag; step < (size_t) objective->step_count; step++)
		{
			const float *flow = sqrt_flows + step * EVOLUTION_POPULATION + lane;
			Vec change = vec_load(flow) -
						 objective->lag_coefficient *
							 vec_load(flow - (size_t) objective->lag * EVOLUTION_POPULATION);
			Vec weighted = change * objective->weights[step];

			sum += weighted;
			squares += weighted * change;
			products += weighted * objective->changes[step];
		}
		vec_store(sums[0] + lane, sum);
		vec_store(sums[1] + lane, squares);
		vec_store(sums[2] + lane, products);
	}
}
