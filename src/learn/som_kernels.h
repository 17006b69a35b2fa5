/*
 * som_kernels.h
 *		SIMD kernel template for som.c. Each vector lane holds one unit of the map.
 */
SIMD_INLINE Vec
SIMD(compute_squared_distances)(const float *weights, const float *input, int inputs)
{
	Vec sums[4] = {0};
	int i = 0;

	for (; i + 4 <= inputs; i += 4)
	{
		SIMD_UNROLL
		for (int k = 0; k < 4; k++)
		{
			Vec difference = vec_load(weights + (i + k) * BLOCK_UNITS) - input[i + k];

			sums[k] = vec_fma(difference, difference, sums[k]);
		}
	}
	for (; i < inputs; i++)
	{
		Vec difference = vec_load(weights + i * BLOCK_UNITS) - input[i];

		sums[0] = vec_fma(difference, difference, sums[0]);
	}
	return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Returns the nearest unit other than excluded_unit. Ties go to the lowest index. */
static NearestUnit
SIMD(find_nearest_unit)(const Som *som, const float *input, int excluded_unit)
{
	int units = count_units(som);
	Vec min_squared = vec_splat(INFINITY);
	VecMask nearest = {0};

	for (int first = 0; first < units; first += VEC_LANES)
	{
		VecMask unit = vec_lane_indexes() + first;
		Vec squared_distance = SIMD(compute_squared_distances)(
			som->codebook + get_codebook_index(som, first, 0), input, som->scaling.count);
		VecMask is_nearer =
			(squared_distance < min_squared) & (unit < units) & (unit != excluded_unit);

		min_squared = vec_select(is_nearer, squared_distance, min_squared);
		nearest = (is_nearer & unit) | (~is_nearer & nearest);
	}

	NearestUnit best = {nearest[0], min_squared[0]};

	for (int lane = 1; lane < VEC_LANES; lane++)
		if (min_squared[lane] < best.squared_distance ||
			(min_squared[lane] == best.squared_distance && nearest[lane] < best.unit))
			best = (NearestUnit){nearest[lane], min_squared[lane]};
	return best;
}

/* Moves each unit toward input, weighted by a Gaussian of its grid distance from winner. */
static void
SIMD(update_units)(const SomTrainer *trainer, const float *input, int winner)
{
	const Som *som = trainer->som;
	int units = count_units(som);
	int inputs = som->scaling.count;
	float exponent_scale = (float) (-0.5 / fmax(trainer->radius * trainer->radius, 1e-6));

	for (int first = 0; first < units; first += VEC_LANES)
	{
		Vec dx = vec_load(trainer->x + first) - trainer->x[winner];
		Vec dy = vec_load(trainer->y + first) - trainer->y[winner];
		Vec neighborhood = vec_exp((dx * dx + dy * dy) * exponent_scale);

		neighborhood = vec_mask(neighborhood > MIN_NEIGHBORHOOD_WEIGHT, neighborhood);
		if (vec_sum(neighborhood) == 0)
			continue;

		Vec step_size = neighborhood * (float) trainer->learning_rate;
		float *weights = som->codebook + get_codebook_index(som, first, 0);

		for (int i = 0; i < inputs; i++, weights += BLOCK_UNITS)
			vec_store(weights, vec_fma(step_size, input[i] - vec_load(weights), vec_load(weights)));
	}
}
