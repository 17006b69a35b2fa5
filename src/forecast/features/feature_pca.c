/*
 * feature_pca.c
 *		Fitting and applying the principal components of each PcaGroup.
 */
#include "forecast/features/feature_pca.h"

#include <string.h>

/* Fits the components to each column's first feature: its value at the issue time. */
static void
fit_group(const Runtime *runtime, PcaGroup *group, const float *features, size_t stride,
		  size_t row_count, double pca_option)
{
	size_t column_count = (size_t) group->pca.inputs;
	double *values = runtime->allocate(row_count * column_count, sizeof(double));
	PcaOptions options = AUTOMATIC_PCA_OPTIONS;

	for (size_t row = 0; row < row_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		for (size_t column = 0; column < column_count; column++)
			values[row * column_count + column] = features[row * stride + column * group->width];
	}
	if (pca_option < 1)
		options.explained_variance = pca_option;
	else
		options.components = (int) fmin(pca_option, (double) column_count);
	group->pca = pca_fit(
		runtime, &(TrainingSet){.count = row_count, .inputs = (int) column_count, .values = values},
		&options);
	runtime->release(values);
}

void
feature_pca_fit(const Runtime *runtime, FeatureSpec *spec, const FeatureSample *sample,
				double pca_option)
{
	const float *features = sample->features + spec->uncompressed_count;

	for (PcaGroup *group = spec->pca_groups; group < spec->pca_groups + spec->pca_group_count;
		 group++)
	{
		fit_group(runtime, group, features, (size_t) spec->feature_count, sample->count,
				  pca_option);
		features += (size_t) group->width * group->pca.inputs;
	}
}

void
feature_pca_project(const FeatureSpec *spec, const float *features, float *input)
{
	memcpy(input, features, sizeof(float) * (size_t) spec->uncompressed_count);
	features += spec->uncompressed_count;
	input += spec->uncompressed_count;
	for (const PcaGroup *group = spec->pca_groups; group < spec->pca_groups + spec->pca_group_count;
		 group++)
	{
		const size_t width = (size_t) group->width;
		const size_t column_count = (size_t) group->pca.inputs;

		/* A component that all columns share then has the magnitude of a single column. */
		const double normalization = 1 / sqrt((double) column_count);

		for (size_t component = 0; component < (size_t) group->pca.components;
			 component++, input += width)
		{
			memset(input, 0, sizeof(float) * width);
			for (size_t column = 0; column < column_count; column++)
			{
				float loading =
					(float) (normalization * group->pca.axes[component * column_count + column]);

				for (size_t i = 0; i < width; i++)
					input[i] += loading * features[column * width + i];
			}
		}
		features += width * column_count;
	}
}
