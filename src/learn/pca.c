/*
 * pca.c
 *		Finding principal components, and projecting onto them.
 */
#include "learn/pca.h"

#include "math/eigen.h"
#include "math/min_max.h"

#define SIMD_TEMPLATE "learn/pca_kernels.h"
#include "math/simd_compile.h"

#define BATCH_ROWS 32

/* Rounding error assigns about this fraction of the variance to zero-variance directions. */
#define VARIANCE_TOLERANCE 1e-12

/* Returns the upper triangle of the centered inputs' scatter matrix, in rows of stride doubles. */
static double *
sum_products(const Runtime *runtime, const TrainingSet *training_set, const double *means,
			 size_t stride)
{
	double *sums = runtime->allocate(stride * stride, sizeof(double));
	double *batch = runtime->allocate(BATCH_ROWS * stride, sizeof(double));

	for (size_t first_row = 0; first_row < training_set->count; first_row += BATCH_ROWS)
	{
		size_t rows = size_min(BATCH_ROWS, training_set->count - first_row);

		for (size_t row = 0; row < rows; row++)
		{
			const double *input = training_set_get_row(training_set, first_row + row);

			for (int i = 0; i < training_set->inputs; i++)
				batch[row * stride + i] = input[i] - means[i];
		}
		for (int first = 0; first < training_set->inputs; first += 4)
		{
			SIMD_CALL(add_products)(sums, batch, rows, stride, first);
			runtime->check_interrupt();
		}
	}
	runtime->release(batch);
	return sums;
}

static double *
compute_covariance(const Runtime *runtime, const TrainingSet *training_set, const double *means)
{
	size_t size = training_set->inputs;
	size_t stride = simd_pad_count(training_set->inputs);
	double *sums = sum_products(runtime, training_set, means, stride);
	double *matrix = runtime->allocate(size * size, sizeof(double));
	double degrees_of_freedom = fmax(1, (double) training_set->count - 1);

	for (size_t i = 0; i < size; i++)
	{
		for (size_t j = i; j < size; j++)
			matrix[i * size + j] = matrix[j * size + i] = sums[i * stride + j] / degrees_of_freedom;
		runtime->check_interrupt();
	}
	runtime->release(sums);
	return matrix;
}

double
pca_get_explained_variance(const Pca *pca)
{
	double explained = 0;
	double total = 0;

	for (int i = 0; i < pca->inputs; i++)
	{
		total += pca->eigenvalues[i];
		if (i < pca->components)
			explained = total;
	}
	return total > 0 ? explained / total : 1;
}

Pca
pca_fit(const Runtime *runtime, const TrainingSet *training_set, const PcaOptions *options)
{
	size_t size = training_set->inputs;
	Scaling scaling = scaling_fit(runtime, training_set, 0, training_set->inputs);
	Pca pca = {.inputs = training_set->inputs,
			   .components = 1,
			   .means = scaling.means,
			   .eigenvalues = runtime->allocate(size, sizeof(double)),
			   .axes = runtime->allocate(size * size, sizeof(double))};
	double *matrix = compute_covariance(runtime, training_set, pca.means);

	eigen_decompose(runtime, matrix, size, pca.eigenvalues, pca.axes);
	runtime->release(matrix);
	runtime->release(scaling.scales);
	for (size_t i = 0; i < size; i++)
		pca.eigenvalues[i] = fmax(0, pca.eigenvalues[i]);

	double explained_variance = options->explained_variance == AUTOMATIC
									? DEFAULT_EXPLAINED_VARIANCE
									: options->explained_variance;

	if (options->components != AUTOMATIC)
		pca.components = int_min(options->components, pca.inputs);
	else
		while (pca_get_explained_variance(&pca) < explained_variance - VARIANCE_TOLERANCE)
			pca.components++;
	return pca;
}

void
pca_project(const Pca *pca, const double *input, double *projection)
{
	double centered[MAX_PCA_INPUTS];

	for (int i = 0; i < pca->inputs; i++)
		centered[i] = input[i] - pca->means[i];
	for (int k = 0; k < pca->components; k++)
		projection[k] = dot_product(centered, pca->axes + (size_t) k * pca->inputs, pca->inputs);
}

void
pca_reconstruct(const Pca *pca, const double *projection, double *input)
{
	memcpy(input, pca->means, pca->inputs * sizeof(double));
	for (int k = 0; k < pca->components; k++)
		add_multiple(input, projection[k], pca->axes + (size_t) k * pca->inputs, pca->inputs);
}

void
pca_serialize(Codec *codec, void *object)
{
	Pca *pca = object;

	codec_int(codec, &pca->inputs, 1, MAX_PCA_INPUTS);
	codec_int(codec, &pca->components, 1, pca->inputs);
	codec_double_array(codec, &pca->means, pca->inputs);
	codec_double_array(codec, &pca->eigenvalues, pca->inputs);
	codec_double_array(codec, &pca->axes, (size_t) pca->components * pca->inputs);
}
