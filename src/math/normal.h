/*
 * normal.h
 *		The standard normal distribution.
 */
#ifndef FLOOD_NORMAL_H
#define FLOOD_NORMAL_H

/* Returns 1 - cdf(z), without cancellation for large z. */
extern double normal_upper_tail(double z);

/* The inverse cdf. Returns -infinity for 0, infinity for 1, and NaN outside [0, 1]. */
extern double normal_quantile(double probability);

/* Returns the z such that [-z, z] has probability coverage. */
static inline double
normal_get_interval_z(double coverage)
{
	return -normal_quantile((1 - coverage) / 2);
}

#endif
