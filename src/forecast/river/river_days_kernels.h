/*
 * river_days_kernels.h
 *		SIMD template for one day of the fixed reservoirs, one reservoir per lane.
 */

SIMD_INLINE Vec
SIMD(clamp_vector)(Vec value, float min, float max)
{
	return vec_min(vec_splat(max), vec_max(vec_splat(min), value));
}

/* Degree-day snow, and a soil that passes water in proportion to its saturation cubed. */
static void
SIMD(advance_reservoirs)(const ReservoirState *before, float rain, ReservoirState *after)
{
	float evaporation = 0.16F * (after->temperature > -3 ? after->temperature + 3 : 0);

	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i += VEC_LANES)
	{
		int lanes = RIVER_RESERVOIR_COUNT - i;
		Vec warmth = after->temperature - vec_load_part(melting_points + i, lanes);
		Vec snowfall = rain * SIMD(clamp_vector)(0.5F - 0.25F * warmth, 0, 1);
		Vec snow = vec_load_part(before->snow + i, lanes) + snowfall;
		Vec melt = vec_min(snow, SIMD(clamp_vector)(1.5F + 3.0F * warmth, 0, MAX_SNOW));
		Vec water = rain - snowfall + melt;
		Vec inverse_capacity = vec_load_part(inverse_capacities + i, lanes);
		Vec saturation = vec_load_part(before->saturation + i, lanes);
		Vec midday = vec_min(vec_splat(1), saturation + 0.5F * water * inverse_capacity);
		Vec runoff = water * midday * midday * midday;

		saturation += (water - runoff - evaporation * saturation) * inverse_capacity;
		vec_store_part(after->snow + i, vec_min(vec_splat(MAX_SNOW), snow - melt), lanes);
		vec_store_part(after->saturation + i, SIMD(clamp_vector)(saturation, 0, 1), lanes);
		vec_store_part(after->runoff + i, runoff, lanes);
		for (int k = 0; k < SMOOTHING_COUNT; k++)
		{
			Vec smoothed = vec_load_part(before->smoothed_runoff[k] + i, lanes);

			vec_store_part(after->smoothed_runoff[k] + i,
						   smoothed + smoothing_rates[k] * (runoff - smoothed), lanes);
		}
	}
}
