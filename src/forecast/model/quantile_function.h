/*
 * quantile_function.h
 *		The quantile function of one scenario and lead of a Forecast, in transformed space.
 */
#ifndef FLOOD_QUANTILE_FUNCTION_H
#define FLOOD_QUANTILE_FUNCTION_H

#include "forecast/model/predictive_distribution.h"
#include "math/normal.h"

/* Smaller probabilities become zero, since they would underflow when cast to real or squared. */
#define MIN_PROBABILITY 1e-15

typedef struct QuantileFunction
{
	double median;
	double lower_scale;
	double upper_scale;
	double tail_coefficient;
	double curvature;
} QuantileFunction;

static inline const float *
get_distribution_row(const Forecast *forecast, int scenario, int row)
{
	return forecast->distributions +
		   ((size_t) scenario * DISTRIBUTION_ROW_COUNT + row) * forecast->head->horizon;
}

static inline QuantileFunction
get_quantile_function(const Forecast *forecast, int scenario, DistributionRow first_row, int lead)
{
	const float *cell = get_distribution_row(forecast, scenario, first_row) + lead - 1;
	size_t stride = (size_t) forecast->head->horizon;
	QuantileFunction function = {cell[0], cell[QUANTILE_LOWER_SCALE * stride],
								 cell[QUANTILE_UPPER_SCALE * stride], cell[QUANTILE_TAIL * stride],
								 0};
	const TailShape *shape = &forecast->tail_shape;

	if (shape->curvature == 0)
		return function;

	double magnitude = measure_magnitude(&forecast->scaler, function.median);

	function.lower_scale *= 1 + shape->lower_slope * magnitude;
	function.upper_scale *= 1 + shape->upper_slope * magnitude;
	function.tail_coefficient *= 1 + shape->upper_slope * magnitude;
	function.curvature = shape->curvature / (1 + CURVATURE_DAMPING * magnitude);
	return function;
}

static inline double
evaluate_quantile(QuantileFunction function, double z)
{
	z = stretch_deviate(z, function.curvature);
	return function.median + z * (z < 0 ? function.lower_scale
										: function.upper_scale + function.tail_coefficient * z);
}

/* The inverse of evaluate_quantile: returns z for a transformed value. */
static inline double
invert_quantile(QuantileFunction function, double value)
{
	double distance = value - function.median;
	double z = distance < 0 || isinf(distance)
				   ? distance / function.lower_scale
				   : 2 * distance /
						 (function.upper_scale + sqrt(function.upper_scale * function.upper_scale +
													  4 * function.tail_coefficient * distance));

	return function.curvature > 0 ? unstretch_deviate(z, function.curvature) : z;
}

/* Returns the probability of a value below transformed_value if is_below, or else above it. */
static inline double
compute_tail(const Forecast *forecast, DistributionRow first_row, int lead,
			 double transformed_value, bool is_below)
{
	double sum = 0;

	for (int scenario = 0; scenario < forecast->scenario_count; scenario++)
	{
		double z = invert_quantile(get_quantile_function(forecast, scenario, first_row, lead),
								   transformed_value);

		sum += normal_upper_tail(is_below ? -z : z);
	}
	return sum < MIN_PROBABILITY ? 0 : sum / forecast->scenario_count;
}

/* Without another floor, the target is nonnegative if the training and the latest targets are. */
static inline TargetDomain
get_domain(const Forecast *forecast)
{
	TargetDomain domain = forecast->domain;

	if (!domain.floor.is_set && forecast->scaler.is_nonnegative && forecast->observed >= 0 &&
		(!domain.ceiling.is_set || domain.ceiling.value > 0))
		domain.floor = (DomainBound){.is_set = true};
	return domain;
}

/* Returns target_domain_get_cutoff in transformed space. */
static inline double
transform_threshold(const Forecast *forecast, const TargetDomain *domain, double threshold,
					bool is_below)
{
	double cutoff = target_domain_get_cutoff(domain, threshold, is_below);

	return isinf(cutoff) ? cutoff
						 : apply_transform(forecast->head->transform,
										   column_scaler_apply(&forecast->scaler, cutoff));
}

#endif
