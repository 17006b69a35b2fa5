/*
 * predictive_distribution.c
 *		Means, quantiles and normal scores of a mixture of weather scenarios.
 */
#include "forecast/model/predictive_distribution.h"

#include "forecast/model/quantile_function.h"

/* A mixture's quantile is found by secant steps and, if those do not converge, by bisection. */
#define MAX_SECANT_STEPS 10
#define MAX_BISECTION_STEPS 30

/* After a secant step of this fraction of the scale, the error is about its square. */
#define FINAL_STEP_FRACTION 1e-4

/* The effect of bounds on the mean is integrated over this many normal deviates of each sign. */
#define MEAN_NODE_COUNT 16
#define MEAN_NODE_SPACING 0.25

/* Returns the latent value, in the target's units, of a value in transformed space. */
static double
restore_value(const Forecast *forecast, double transformed_value)
{
	return column_scaler_invert(&forecast->scaler,
								invert_transform(forecast->head->transform, transformed_value));
}

static double
compute_latent_quantile(const Forecast *forecast, QuantileFunction function, double z)
{
	return restore_value(forecast, evaluate_quantile(function, z));
}

static double
get_node_weight(double z)
{
	return exp(-z * z / 2) * MEAN_NODE_SPACING / sqrt(2 * M_PI);
}

/* Whether the target is at its floor with a probability of at least a half. */
static bool
is_intermittent(const Forecast *forecast, QuantileFunction function)
{
	return forecast->domain.floor.is_set &&
		   compute_latent_quantile(forecast, function, 0) <= forecast->domain.floor.value;
}

/* The mean of rare demand may exceed its 95th percentile, so no interval limits it. */
static double
compute_intermittent_mean(const Forecast *forecast, QuantileFunction function)
{
	const TargetDomain *domain = &forecast->domain;
	double mean = domain->floor.value;

	for (int node = MEAN_NODE_COUNT; node > 0; node--)
	{
		double z = (node - 0.5) * MEAN_NODE_SPACING;

		mean += get_node_weight(z) *
				(target_domain_snap(domain, compute_latent_quantile(forecast, function, z)) -
				 domain->floor.value);
	}
	return mean;
}

/*
 * Adds to the mean of the latent value the mean change that the bounds make to it. As the head
 * does, keeps the result within the default prediction interval.
 */
static double
bound_mean(const Forecast *forecast, QuantileFunction function, double mean)
{
	const TargetDomain *domain = &forecast->domain;
	double change = 0;

	if (is_intermittent(forecast, function))
		return compute_intermittent_mean(forecast, function);
	for (int sign = -1; sign <= 1; sign += 2)
		for (int node = MEAN_NODE_COUNT; node > -MEAN_NODE_COUNT; node--)
		{
			double z = sign * (node - 0.5) * MEAN_NODE_SPACING;
			double latent = compute_latent_quantile(forecast, function, z);
			double difference = target_domain_clamp(domain, latent) - latent;

			if (sign * difference >= 0)
				break;
			change += difference * get_node_weight(z);
		}
	if (change == 0)
		return mean;
	return fmax(compute_latent_quantile(forecast, function, -MEAN_LIMIT_Z),
				fmin(compute_latent_quantile(forecast, function, MEAN_LIMIT_Z), mean + change));
}

double
forecast_get_mean(const Forecast *forecast, int lead)
{
	TargetDomain domain = get_domain(forecast);
	double sum = 0;

	if (forecast->scenario_count == 0)
		return NAN;
	for (int scenario = 0; scenario < forecast->scenario_count; scenario++)
	{
		double mean = column_scaler_invert(
			&forecast->scaler,
			get_distribution_row(forecast, scenario, DISTRIBUTION_MEAN)[lead - 1]);

		if (forecast->domain.floor.is_set || forecast->domain.ceiling.is_set)
			mean = bound_mean(forecast,
							  get_quantile_function(forecast, scenario, DISTRIBUTION_VALUE, lead),
							  mean);
		sum += target_domain_clamp(&domain, mean);
	}
	return target_domain_clamp(&domain, sum / forecast->scenario_count);
}

/* Returns the standard normal deviate of transformed_value, from the tail that is_below selects. */
static double
compute_mixture_deviate(const Forecast *forecast, int lead, double transformed_value, bool is_below)
{
	double tail = compute_tail(forecast, DISTRIBUTION_VALUE, lead, transformed_value, is_below);
	double deviate = tail <= 0 ? -INFINITY : tail >= 1 ? INFINITY : normal_quantile(tail);

	return is_below ? deviate : -deviate;
}

/*
 * Returns the mixture's quantile at z, in transformed space. It lies between those of the
 * scenarios, and the mixture's deviate is nearly linear in the value.
 */
static double
solve_mixture_quantile(const Forecast *forecast, int lead, double z)
{
	double low = INFINITY;
	double high = -INFINITY;
	double value = 0;
	double slope = 0;

	for (int scenario = 0; scenario < forecast->scenario_count; scenario++)
	{
		QuantileFunction function =
			get_quantile_function(forecast, scenario, DISTRIBUTION_VALUE, lead);
		double quantile = evaluate_quantile(function, z);

		low = quantile < low ? quantile : low;
		high = quantile > high ? quantile : high;
		value += quantile;
		slope += z < 0 ? function.lower_scale : function.upper_scale;
	}
	if (!(low < high))
		return high;
	value /= forecast->scenario_count;
	slope /= forecast->scenario_count;

	double final_step = FINAL_STEP_FRACTION * slope;
	double error = compute_mixture_deviate(forecast, lead, value, z < 0) - z;

	for (int i = 0; i < MAX_SECANT_STEPS + MAX_BISECTION_STEPS && error != 0; i++)
	{
		*(error < 0 ? &low : &high) = value;

		double next = value - slope * error;

		if (i >= MAX_SECANT_STEPS || !(next > low && next < high))
			next = (low + high) / 2;
		else if (i > 0 && fabs(next - value) < final_step)
			return next;

		double next_error = compute_mixture_deviate(forecast, lead, next, z < 0) - z;

		slope = (next - value) / (next_error - error);
		value = next;
		error = next_error;
	}
	return value;
}

double
forecast_get_quantile(const Forecast *forecast, int lead, double z)
{
	if (forecast->scenario_count == 0)
		return NAN;

	TargetDomain domain = get_domain(forecast);
	double latent = restore_value(forecast, solve_mixture_quantile(forecast, lead, z));
	double snapped = target_domain_snap(&domain, latent);

	/* The default interval must contain the mean, so it is never narrowed. */
	bool is_narrowed = fabs(z) >= MEAN_LIMIT_Z && (z > 0) == (snapped < latent);
	double quantile = is_narrowed ? target_domain_clamp(&domain, latent) : snapped;

	if (z >= MEAN_LIMIT_Z &&
		is_intermittent(forecast, get_quantile_function(forecast, 0, DISTRIBUTION_VALUE, lead)))
		return fmax(quantile, forecast_get_mean(forecast, lead));
	return quantile;
}

double
forecast_get_scenario_value(const Forecast *forecast, int scenario, int lead, double z)
{
	TargetDomain domain = get_domain(forecast);
	double value = target_domain_snap(
		&domain,
		compute_latent_quantile(
			forecast, get_quantile_function(forecast, scenario, DISTRIBUTION_VALUE, lead), z));

	return domain.is_integer ? floor(value + 0.5) : value;
}

double
forecast_get_spread(const Forecast *forecast, int lead, double z)
{
	QuantileFunction function = get_quantile_function(forecast, 0, DISTRIBUTION_VALUE, lead);

	function.median = 0;
	return evaluate_quantile(function, z);
}

double
forecast_get_normal_score(const Forecast *forecast, int lead, double observed, double uniform)
{
	const TargetDomain *domain = &forecast->domain;
	QuantileFunction function = get_quantile_function(forecast, 0, DISTRIBUTION_VALUE, lead);
	double value = target_domain_clamp(domain, observed);
	double low = invert_quantile(function, transform_threshold(forecast, domain, value, true));
	double high = invert_quantile(function, transform_threshold(forecast, domain, value, false));

	if (low >= high)
		return low;

	/* The range is mirrored to the upper tail, where probabilities keep their precision. */
	double sign = low > -high ? 1 : -1;
	double inner = sign > 0 ? low : -high;
	double outer = sign > 0 ? high : -low;
	double probability =
		(1 - uniform) * normal_upper_tail(inner) + uniform * normal_upper_tail(outer);

	return sign * (probability < MIN_PROBABILITY ? inner : -normal_quantile(probability));
}
