/*
 * normal.c
 *		The standard normal distribution.
 */
#include "math/normal.h"

#include <math.h>

#define SQRT_HALF 0.70710678118654752440
#define SQRT_TWO_PI 2.50662827463100050242

double
normal_upper_tail(double z)
{
	return 0.5 * erfc(z * SQRT_HALF);
}

/* Returns the z whose upper tail probability is tail_probability, which must be below 0.5. */
static double
invert_upper_tail(double tail_probability)
{
	if (tail_probability == 0)
		return INFINITY;

	/* Abramowitz and Stegun 26.2.22 is within 0.003; each Halley iteration cubes the error. */
	double t = sqrt(-2 * log(tail_probability));
	double z = t - (2.30753 + 0.27061 * t) / (1 + t * (0.99229 + 0.04481 * t));

	for (int i = 0; i < 2; i++)
	{
		double step = (normal_upper_tail(z) - tail_probability) / exp(-z * z / 2) * SQRT_TWO_PI;

		z += step / (1 - z * step / 2);
	}
	return z;
}

double
normal_quantile(double probability)
{
	if (probability == 0.5)
		return 0;
	return probability < 0.5 ? -invert_upper_tail(probability) : invert_upper_tail(1 - probability);
}
