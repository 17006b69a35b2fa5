/*
 * quantile_head_kernels.h
 *		SIMD template for the quantile head's decoding, loss and gradient, one quantile function per
 *		lane.
 */

/*
 * Applies softplus to the three coefficients, so that they are positive and small ones change
 * proportionally, and writes their derivatives. Each stage runs for all three in turn, which lets
 * the CPU overlap them.
 */
SIMD_INLINE void
SIMD(apply_softplus)(Vec *rows, Vec *derivatives)
{
	Vec exponential[QUANTILE_PARAMETER_COUNT];
	Vec inverse[QUANTILE_PARAMETER_COUNT];

	FOR_EACH_COEFFICIENT(row)
	{
		rows[row] = 2.0F * rows[row] + (row == QUANTILE_TAIL ? TAIL_BIAS : SCALE_BIAS);
		exponential[row] = vec_exp(-vec_abs(rows[row]));
	}
	FOR_EACH_COEFFICIENT(row)
	{
		inverse[row] = 1.0F / ((1.0F + exponential[row]) * (2.0F + exponential[row]));
	}
	FOR_EACH_COEFFICIENT(row)
	{
		/* log(1 + exponential) = 2 atanh(ratio), which keeps its precision near zero. */
		Vec ratio = exponential[row] * (1.0F + exponential[row]) * inverse[row];
		Vec square = ratio * ratio;
		Vec taylor_series = 2.0F + square * (2.0F / 3) +
							square * square * (0.4F + square * (2.0F / 7 + square * (2.0F / 9)));

		derivatives[row] = vec_select(rows[row] > 0, vec_splat(2), 2.0F * exponential[row]) *
						   (2.0F + exponential[row]) * inverse[row];
		rows[row] = vec_max((Vec){0}, rows[row]) + MIN_QUANTILE_SCALE + ratio * taylor_series;
	}
}

/* Returns the quantile at z minus the median. */
SIMD_INLINE Vec
SIMD(compute_offset)(const Vec *function, float z)
{
	return z * (z < 0 ? function[QUANTILE_LOWER_SCALE]
					  : function[QUANTILE_UPPER_SCALE] + z * function[QUANTILE_TAIL]);
}

/* Decodes quantile function parameters into rows, with their derivatives by the outputs. */
SIMD_INLINE void
SIMD(decode_functions)(const Head *head, const float *outputs, const float *loss_targets,
					   int lane_count, Vec *rows, Vec *derivatives)
{
	const size_t horizon = (size_t) head->horizon;
	Vec unit = vec_load_part(loss_targets + LOSS_UNIT * horizon, lane_count);

	SIMD_UNROLL
	for (size_t row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
	{
		rows[row] = vec_load_part(outputs + row * head_count_functions(head) * horizon, lane_count);
		derivatives[row] = vec_splat(1);
	}
	SIMD(apply_softplus)(rows, derivatives);
	SIMD_UNROLL
	for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
	{
		rows[row] *= unit;
		derivatives[row] *= unit;
	}
	rows[QUANTILE_MEDIAN] += vec_load_part(loss_targets + LOSS_BASELINE * horizon, lane_count);
}

/*
 * Returns one distribution's pinball loss, and writes its negative gradient by each parameter. With
 * is_censored, a quantile below floor counts as floor (Powell's censored quantile regression).
 */
SIMD_INLINE Vec
SIMD(compute_pinball_loss)(const Vec *function, Vec observed, VecMask is_observed, bool is_censored,
						   Vec floor, Vec *negative_gradients)
{
	Vec distance = vec_mask(is_observed, observed) - function[QUANTILE_MEDIAN];
	Vec sums[QUANTILE_PARAMETER_COUNT] = {0};
	Vec censored_loss = {0};

	SIMD_UNROLL
	for (int i = 0; i < LOSS_LEVEL_COUNT; i++)
	{
		const float z = loss_levels[i].z;
		const float terms[QUANTILE_PARAMETER_COUNT] = {1, z < 0 ? z : 0, z > 0 ? z : 0,
													   z > 0 ? z * z : 0};
		const float slope_above = loss_levels[i].weight * loss_levels[i].probability;
		Vec offset = SIMD(compute_offset)(function, z);
		Vec slope = slope_above - vec_mask(distance < offset, vec_splat(loss_levels[i].weight));

		if (is_censored)
		{
			VecMask is_below_floor = function[QUANTILE_MEDIAN] + offset < floor;

			censored_loss +=
				vec_mask(is_below_floor & is_observed, slope_above * (observed - floor));
			slope = vec_mask(~is_below_floor, slope);
		}
		SIMD_UNROLL
		for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
			if (terms[row] != 0)
				sums[row] += slope * terms[row];
	}

	SIMD_UNROLL
	for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
		negative_gradients[row] = vec_mask(is_observed, sums[row]);
	return censored_loss + negative_gradients[QUANTILE_MEDIAN] * distance -
		   negative_gradients[QUANTILE_LOWER_SCALE] * function[QUANTILE_LOWER_SCALE] -
		   negative_gradients[QUANTILE_UPPER_SCALE] * function[QUANTILE_UPPER_SCALE] -
		   negative_gradients[QUANTILE_TAIL] * function[QUANTILE_TAIL];
}

/*
 * Returns the weighted Brier score of the probability of the floor, which the few quantile levels
 * determine only roughly, and adds to the negative gradients. It ignores the tail coefficient.
 */
SIMD_INLINE Vec
SIMD(compute_floor_loss)(const Vec *function, Vec observed, Vec floor, Vec weight,
						 Vec *negative_gradients)
{
	VecMask is_lower = floor < function[QUANTILE_MEDIAN];
	Vec scale =
		vec_select(is_lower, function[QUANTILE_LOWER_SCALE], function[QUANTILE_UPPER_SCALE]);
	Vec z = vec_max(vec_splat(-MAX_FLOOR_Z),
					vec_min(vec_splat(MAX_FLOOR_Z), (floor - function[QUANTILE_MEDIAN]) / scale));
	Vec probability = vec_sigmoid(LOGIT_PER_Z * z);
	Vec error = probability - vec_mask(observed <= floor, vec_splat(1));
	Vec slope = 2 * LOGIT_PER_Z * weight * error * probability * (1.0F - probability) / scale;

	negative_gradients[QUANTILE_MEDIAN] += slope;
	negative_gradients[QUANTILE_LOWER_SCALE] += vec_mask(is_lower, slope * z);
	negative_gradients[QUANTILE_UPPER_SCALE] += vec_mask(~is_lower, slope * z);
	return weight * error * error;
}

/* Returns the weighted Huber loss of the mean, and adds to the negative gradients. */
SIMD_INLINE Vec
SIMD(compute_mean_loss)(const Vec *function, Vec observed, Vec weight, Vec *negative_gradients)
{
	Vec derivatives[QUANTILE_PARAMETER_COUNT] = {0};
	Vec error = observed * vec_abs(observed);

	SIMD_UNROLL
	for (int i = 0; i < 3; i++)
	{
		const float z = mean_nodes[i].z;
		Vec lower = function[QUANTILE_MEDIAN] + SIMD(compute_offset)(function, -z);
		Vec upper = function[QUANTILE_MEDIAN] + SIMD(compute_offset)(function, z);
		Vec lower_slope = mean_nodes[i].weight * vec_abs(lower);
		Vec upper_slope = mean_nodes[i].weight * vec_abs(upper);

		error -= lower * lower_slope + upper * upper_slope;
		derivatives[QUANTILE_MEDIAN] += lower_slope + upper_slope;
		derivatives[QUANTILE_LOWER_SCALE] -= z * lower_slope;
		derivatives[QUANTILE_UPPER_SCALE] += z * upper_slope;
		derivatives[QUANTILE_TAIL] += z * z * upper_slope;
	}
	error = vec_mask(error == error, error); /* NOLINT(misc-redundant-expression) */

	Vec clipped = vec_min(vec_splat(HUBER_THRESHOLD), vec_max(vec_splat(-HUBER_THRESHOLD), error));

	SIMD_UNROLL
	for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
		negative_gradients[row] += 2.0F * weight * clipped * derivatives[row];
	return weight * clipped * (error - 0.5F * clipped);
}

static float
SIMD(compute_loss)(const Head *head, const float *outputs, const float *loss_targets,
				   float loss_weight, float *gradient)
{
	const size_t horizon = (size_t) head->horizon;
	const size_t stride = head_count_functions(head) * horizon;
	Vec loss = {0};

	for (size_t first = 0; first < stride; first += VEC_LANES)
	{
		const int lane_count = (int) (stride - first);
		Vec observed = vec_load_part(loss_targets + LOSS_OBSERVED * horizon + first, lane_count);
		VecMask is_observed = (vec_lane_indexes() < lane_count) &
							  (observed == observed); /* NOLINT(misc-redundant-expression) */
		Vec floor = head->lacks_running_max
						? vec_load_part(loss_targets + LOSS_FLOOR * horizon + first, lane_count)
						: (Vec){0};
		Vec rows[QUANTILE_PARAMETER_COUNT];
		Vec derivatives[QUANTILE_PARAMETER_COUNT];
		Vec negative_gradients[QUANTILE_PARAMETER_COUNT];

		SIMD(decode_functions)
		(head, outputs + first, loss_targets + first, lane_count, rows, derivatives);

		Vec lead_weights = head->lead_weights
							   ? vec_load_part(head->lead_weights + first, lane_count)
							   : vec_splat(1);

		loss += lead_weights * SIMD(compute_pinball_loss)(rows, observed, is_observed,
														  head->lacks_running_max, floor,
														  negative_gradients);
		if (head->lacks_running_max)
		{
			Vec unit = vec_load_part(loss_targets + LOSS_UNIT * horizon + first, lane_count);

			/* An unused lane has a unit of 0, and so would divide by a scale of 0. */
			rows[QUANTILE_LOWER_SCALE] += vec_mask(~is_observed, vec_splat(1));
			rows[QUANTILE_UPPER_SCALE] += vec_mask(~is_observed, vec_splat(1));
			loss += SIMD(compute_floor_loss)(rows, observed, floor,
											 vec_mask(is_observed, FLOOR_LOSS_WEIGHT * unit),
											 negative_gradients);
		}
		if (head->mean_loss_weight > 0 && first < horizon)
			loss += lead_weights *
					SIMD(compute_mean_loss)(rows, observed,
											vec_mask(vec_lane_indexes() < (int) (horizon - first),
													 vec_splat(head->mean_loss_weight)),
											negative_gradients);
		SIMD_UNROLL
		for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
			vec_store_part(gradient + row * stride + first,
						   -loss_weight * lead_weights * derivatives[row] * negative_gradients[row],
						   lane_count);
	}
	return vec_sum(loss);
}

/* Returns the quantile at z as a scaled value, with the transform inverted. */
SIMD_INLINE Vec
SIMD(compute_quantile)(int transform, const Vec *function, float z)
{
	Vec value = function[QUANTILE_MEDIAN] + SIMD(compute_offset)(function, z);

	if (transform == TRANSFORM_SQRT)
		return value * vec_abs(value);
	if (transform == TRANSFORM_LOG)
		return vec_min(vec_splat((float) MAX_SCALED), vec_exp(2.0F * value) - LOG_OFFSET);
	return value;
}

SIMD_INLINE Vec
SIMD(clamp_mean)(int transform, const Vec *function, Vec mean)
{
	return vec_max(SIMD(compute_quantile)(transform, function, -MEAN_LIMIT_Z),
				   vec_min(SIMD(compute_quantile)(transform, function, MEAN_LIMIT_Z), mean));
}

static void
SIMD(clamp_means)(const Head *head, float *distribution)
{
	const size_t stride = (size_t) head->horizon;

	for (int lead = 0; lead < head->horizon; lead += VEC_LANES)
	{
		const int lane_count = head->horizon - lead;
		float *means = distribution + DISTRIBUTION_MEAN * stride + lead;
		Vec function[QUANTILE_PARAMETER_COUNT];

		for (int row = 0; row < QUANTILE_PARAMETER_COUNT; row++)
			function[row] = vec_load_part(distribution + row * stride + lead, lane_count);
		vec_store_part(
			means, SIMD(clamp_mean)(head->transform, function, vec_load_part(means, lane_count)),
			lane_count);
	}
}

static void
SIMD(decode_distribution)(const Head *head, const float *outputs, const float *loss_targets,
						  const float *interval_scales, float *distribution)
{
	const size_t stride = (size_t) head->horizon;
	const size_t peak_offset = head->lacks_running_max ? 0 : stride;

	for (int lead = 0; lead < head->horizon; lead += VEC_LANES)
	{
		const int lane_count = head->horizon - lead;
		Vec interval_scale = vec_load_part(interval_scales + lead, lane_count);
		Vec rows[DISTRIBUTION_ROW_COUNT];
		Vec *value = rows + DISTRIBUTION_VALUE;
		Vec *peak = rows + DISTRIBUTION_RUNNING_MAX;
		Vec derivatives[QUANTILE_PARAMETER_COUNT];
		Vec mean = {0};

		SIMD(decode_functions)
		(head, outputs + lead, loss_targets + lead, lane_count, value, derivatives);
		SIMD(decode_functions)
		(head, outputs + peak_offset + lead, loss_targets + stride + lead, lane_count, peak,
		 derivatives);
		SIMD_UNROLL
		for (int i = 0; i < 3; i++)
			mean += mean_nodes[i].weight *
					(SIMD(compute_quantile)(head->transform, value, -mean_nodes[i].z) +
					 SIMD(compute_quantile)(head->transform, value, mean_nodes[i].z));
		SIMD_UNROLL
		for (int row = QUANTILE_LOWER_SCALE; row <= QUANTILE_TAIL; row++)
		{
			value[row] *= interval_scale;
			peak[row] *= interval_scale;
		}
		rows[DISTRIBUTION_MEAN] = SIMD(clamp_mean)(head->transform, value, mean);
		SIMD_UNROLL
		for (int row = 0; row < DISTRIBUTION_ROW_COUNT; row++)
			vec_store_part(distribution + row * stride + lead, rows[row], lane_count);
	}
}
