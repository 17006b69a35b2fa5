/*
 * tail_shape.c
 *		The magnitude of a forecast, and stretching the tails of the normal distribution.
 */
#include "forecast/distribution/tail_shape.h"

/* FROZEN, as the formulas below are. */
#define MAGNITUDE_LIMIT 2.5
#define MIN_TRANSFORMED_VARIANCE 1e-4

double
measure_magnitude(const ColumnScaler *scaler, double median)
{
	double excess = median - scaler->transformed_mean;

	if (!(excess > 0))
		return 0;

	/* The mean square of the transformed values is the mean of the scaled ones. */
	double variance = scaler->mean - (double) scaler->transformed_mean * scaler->transformed_mean;

	return excess / (sqrt(fmax(MIN_TRANSFORMED_VARIANCE, variance)) + excess / MAGNITUDE_LIMIT);
}

double
stretch_deviate(double z, double curvature)
{
	double excess = fabs(z) - DEFAULT_COVERAGE_Z;

	return excess > 0 ? z + copysign(curvature * excess * excess, z) : z;
}

double
unstretch_deviate(double stretched_z, double curvature)
{
	double excess = fabs(stretched_z) - DEFAULT_COVERAGE_Z;

	if (!(excess > 0) || isinf(excess))
		return stretched_z;
	return copysign(DEFAULT_COVERAGE_Z + 2 * excess / (1 + sqrt(1 + 4 * curvature * excess)),
					stretched_z);
}

void
tail_shape_serialize(Codec *codec, TailShape *shape)
{
	float *const fields[] = {&shape->lower_slope, &shape->upper_slope, &shape->curvature};

	for (size_t i = 0; i < sizeof(fields) / sizeof(fields[0]); i++)
	{
		codec_floats(codec, fields[i], 1);
		codec_check(codec, *fields[i] >= 0 && *fields[i] <= 1,
					"slopes and curvature of the tail shape must be from 0 to 1");
	}
}
