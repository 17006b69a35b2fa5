/*
 * paired_moments.c
 *		Streaming moments of (observed, forecast) pairs, and the metrics derived from them.
 */
#include "math/paired_moments.h"

#include <math.h>

/* The pairwise update of Chan, Golub and LeVeque. Requires other->count > 0. */
static inline void
merge_nonempty(PairedMoments *total, const PairedMoments *other)
{
	double other_fraction = other->count / (total->count + other->count);
	double weight = total->count * other_fraction;
	double observed_delta = other->observed_mean - total->observed_mean;
	double forecast_delta = other->forecast_mean - total->forecast_mean;

	total->count += other->count;
	total->observed_mean += other_fraction * observed_delta;
	total->forecast_mean += other_fraction * forecast_delta;
	total->observed_squares += other->observed_squares + weight * observed_delta * observed_delta;
	total->forecast_squares += other->forecast_squares + weight * forecast_delta * forecast_delta;
	total->cross_products += other->cross_products + weight * observed_delta * forecast_delta;
	total->squared_error += other->squared_error;
	total->absolute_error += other->absolute_error;
}

void
moments_add(PairedMoments *moments, double observed, double forecast)
{
	double error = forecast - observed;
	PairedMoments pair = {.count = 1,
						  .observed_mean = observed,
						  .forecast_mean = forecast,
						  .squared_error = error * error,
						  .absolute_error = fabs(error)};

	merge_nonempty(moments, &pair);
}

void
moments_merge(PairedMoments *total, const PairedMoments *other)
{
	if (other->count > 0)
		merge_nonempty(total, other);
}

double
divide_or_nan(double numerator, double denominator)
{
	return denominator > 0 ? numerator / denominator : NAN;
}

double
moments_get_nse(const PairedMoments *moments)
{
	return 1 - divide_or_nan(moments->squared_error, moments->observed_squares);
}

/* Kling-Gupta efficiency, 2009 definition. A constant forecast has correlation 0. */
double
moments_get_kge(const PairedMoments *moments)
{
	if (moments->observed_squares <= 0 || moments->observed_mean == 0)
		return NAN;

	double observed_norm = sqrt(moments->observed_squares);
	double forecast_norm = sqrt(moments->forecast_squares);
	double correlation =
		forecast_norm > 0 ? moments->cross_products / observed_norm / forecast_norm : 0;

	return 1 - hypot(hypot(correlation - 1, forecast_norm / observed_norm - 1),
					 moments->forecast_mean / moments->observed_mean - 1);
}

double
moments_get_mse(const PairedMoments *moments)
{
	return divide_or_nan(moments->squared_error, moments->count);
}

double
moments_get_rmse(const PairedMoments *moments)
{
	return sqrt(moments_get_mse(moments));
}

double
moments_get_mae(const PairedMoments *moments)
{
	return divide_or_nan(moments->absolute_error, moments->count);
}

double
moments_get_bias(const PairedMoments *moments)
{
	return moments->count > 0 ? moments->forecast_mean - moments->observed_mean : NAN;
}
