/*
 * training_set.c
 *		Fitting, applying and serializing the scaling of a training set.
 */
#include "learn/training_set.h"

#include "math/simd.h"

Scaling
scaling_create(const Runtime *runtime, int count)
{
	return (Scaling){count, runtime->allocate(count, sizeof(double)),
					 runtime->allocate(count, sizeof(double))};
}

Scaling
scaling_fit(const Runtime *runtime, const TrainingSet *training_set, int first_column, int count)
{
	Scaling scaling = scaling_create(runtime, count);
	double *restrict means = scaling.means;
	double *restrict squares = scaling.scales;

	/* Welford's algorithm: a large offset loses no precision, and a constant stays exact. */
	for (size_t index = 0; index < training_set->count; index++)
	{
		const double *row = training_set_get_row(training_set, index) + first_column;
		double weight = 1 / (double) (index + 1);

		for (int i = 0; i < count; i++)
		{
			double deviation = row[i] - means[i];

			means[i] += weight * deviation;
			squares[i] += deviation * (row[i] - means[i]);
		}
		runtime->check_interrupt();
	}
	for (int i = 0; i < count; i++)
		squares[i] = sqrt(squares[i] / (double) training_set->count);
	return scaling;
}

void
scaling_apply(const Scaling *scaling, const double *values, float *scaled)
{
	for (int i = 0; i < scaling->count; i++)
		scaled[i] = (float) scaling_apply_one(scaling, i, values[i]);
}

float *
scaling_apply_all(const Runtime *runtime, const Scaling *scaling, const TrainingSet *training_set,
				  int first_column)
{
	size_t width = scaling->count;
	float *scaled = runtime->allocate(training_set->count * width + SIMD_MAX_LANES, sizeof(float));

	for (size_t index = 0; index < training_set->count; index++)
	{
		scaling_apply(scaling, training_set_get_row(training_set, index) + first_column,
					  scaled + index * width);
		runtime->check_interrupt();
	}
	return scaled;
}

void
scaling_serialize(Codec *codec, Scaling *scaling, int count)
{
	if (codec->is_reading)
		scaling->count = count;
	codec_double_array(codec, &scaling->means, count);
	codec_double_array(codec, &scaling->scales, count);
}
