/*
 * test_learners.c
 *		Tests backpropagation, eigendecomposition, PCA and the SOM against reference computations.
 */
#include "unit/testing.h"

#include <string.h>

#include "learn/backprop.h"
#include "learn/pca.h"
#include "learn/som.h"
#include "math/eigen.h"
#include "math/min_max.h"
#include "unit/simd_levels.h"

#define MAX_SIZE 37

static double
compute_sigmoid(double x)
{
	return 1 / (1 + exp(-x));
}

/* One example, two inputs, two hidden units, one output. */
static void
test_backprop_step_matches_textbook_formulas(void **state)
{
	const double row[] = {0.3, -1.2, 0.9};
	const double learning_rate = 0.5;
	LearnerHyperparameters hyperparameters = {.shape = {.inputs = 2,
														.outputs = 1,
														.depth = 1,
														.hidden = {2},
														.activation = ACTIVATION_SIGMOID,
														.output_activation = ACTIVATION_SIGMOID},
											  .members = 1,
											  .optimizer = OPTIMIZER_SGD,
											  .learning_rate = learning_rate,
											  .batch_size = 1,
											  .epochs = 1};
	MlpModel network = {.input = {2, (double[]){0, 0}, (double[]){1, 1}},
						.output = {1, (double[]){0}, (double[]){1}},
						.is_classic = true};
	Random random = random_create(0, 0);
	const Mlp *initial = mlp_create(&test_runtime, &hyperparameters.shape, &random);

	assert_int_equal(backprop_train(&test_runtime, &(TrainingSet){1, 2, 1, row, NULL},
									&hyperparameters, &network),
					 FIT_DONE);

	const MlpLayer *first = &initial->layers[0];
	const MlpLayer *second = &initial->layers[1];
	const float *before = initial->parameters;
	const float *after = network.members[0]->parameters;
	const size_t outgoing[] = {second->weights, second->weights + second->stride};
	double hidden[2];

	for (int j = 0; j < 2; j++)
		hidden[j] = compute_sigmoid(row[0] * before[j] + row[1] * before[first->stride + j]);

	double output =
		compute_sigmoid(hidden[0] * before[outgoing[0]] + hidden[1] * before[outgoing[1]]);
	double delta = (row[2] - output) * output * (1 - output);

	assert_near(network.training_errors[0], pow(row[2] - output, 2), 1e-6);
	assert_near(after[second->biases], learning_rate * delta, 1e-6);
	for (int j = 0; j < 2; j++)
	{
		double hidden_delta = delta * before[outgoing[j]] * hidden[j] * (1 - hidden[j]);

		assert_near(after[outgoing[j]], before[outgoing[j]] + learning_rate * delta * hidden[j],
					1e-6);
		assert_near(after[first->biases + j], learning_rate * hidden_delta, 1e-6);
		for (int i = 0; i < 2; i++)
			assert_near(after[i * first->stride + j],
						before[i * first->stride + j] + learning_rate * hidden_delta * row[i],
						1e-6);
	}
}

/* The vectors must be orthonormal and satisfy A v = value * v. */
static void
check_eigenvectors(const double *matrix, size_t size, const double *values, const double *vectors)
{
	double scale = fmax(fabs(values[0]), fabs(values[size - 1]));

	for (size_t k = 0; k < size; k++)
	{
		assert_true(k == 0 || values[k] <= values[k - 1]);
		for (size_t i = 0; i < size; i++)
		{
			double product = 0;
			double inner_product = 0;

			for (size_t j = 0; j < size; j++)
			{
				product += matrix[i * size + j] * vectors[k * size + j];
				inner_product += vectors[i * size + j] * vectors[k * size + j];
			}
			assert_near(product, values[k] * vectors[k * size + i], 1e-13 * scale);
			assert_near(inner_product, i == k, 1e-13);
		}
	}
}

static double
generate_matrix_element(Random *random, int matrix_kind, size_t i, size_t j)
{
	double noise = random_normal(random);
	const double elements[] = {noise,
							   1e150 * noise,
							   1e-150 * noise,
							   0,
							   1,
							   noise * pow(10, -(double) (i + j)),
							   noise > 1,
							   i == j ? 2 : -(double) (j == i + 1)};

	return elements[matrix_kind];
}

static void
test_eigen_decompose_returns_orthonormal_eigenvectors(void **state)
{
	static double matrix[MAX_SIZE * MAX_SIZE];
	static double copy[MAX_SIZE * MAX_SIZE];
	static double vectors[MAX_SIZE * MAX_SIZE];
	double values[MAX_SIZE];
	Random random = random_create(1, 0);

	for (size_t size = 1; size <= MAX_SIZE; size += 1 + size / 6)
		for (int matrix_kind = 0; matrix_kind < 8; matrix_kind++)
		{
			for (size_t i = 0; i < size; i++)
				for (size_t j = i; j < size; j++)
					matrix[i * size + j] = matrix[j * size + i] =
						generate_matrix_element(&random, matrix_kind, i, j);
			memcpy(copy, matrix, sizeof(copy));
			eigen_decompose(&test_runtime, copy, size, values, vectors);
			check_eigenvectors(matrix, size, values, vectors);

			/* The second-difference matrix has a closed form. */
			for (size_t k = 0; k < size && matrix_kind == 7; k++)
				assert_near(values[k], 2 + 2 * cos(M_PI * (double) (k + 1) / (double) (size + 1)),
							1e-13);
		}
}

static TrainingSet
create_random_training_set(size_t count, int inputs, double offset)
{
	Random random = random_create(2, inputs);
	double *values = test_runtime.allocate(count * inputs, sizeof(double));

	for (size_t i = 0; i < count * inputs; i++)
		values[i] = offset + random_uniform(&random) * (double) (1 + i % inputs);
	return (TrainingSet){.count = count, .inputs = inputs, .values = values};
}

static double
compute_naive_covariance(const TrainingSet *training_set, int i, int j)
{
	const double *origin = training_set_get_row(training_set, 0);
	double count = (double) training_set->count;
	double sums[3] = {0};

	for (size_t index = 0; index < training_set->count; index++)
	{
		const double *row = training_set_get_row(training_set, index);

		sums[0] += row[i] - origin[i];
		sums[1] += row[j] - origin[j];
		sums[2] += (row[i] - origin[i]) * (row[j] - origin[j]);
	}
	return (sums[2] - sums[0] * sums[1] / count) / (count - 1);
}

static void
test_pca_diagonalizes_covariance(void **state)
{
	static double covariance[MAX_SIZE * MAX_SIZE];

	for (int inputs = 1; inputs <= MAX_SIZE; inputs += 6)
	{
		TrainingSet training_set = create_random_training_set(71, inputs, 1e6);

		for (int i = 0; i < inputs * inputs; i++)
			covariance[i] = compute_naive_covariance(&training_set, i / inputs, i % inputs);
		while (select_next_simd_level())
		{
			Pca pca = pca_fit(&test_runtime, &training_set, &(PcaOptions){inputs, AUTOMATIC});
			double projection[MAX_SIZE];
			double restored[MAX_SIZE];

			check_eigenvectors(covariance, inputs, pca.eigenvalues, pca.axes);
			pca_project(&pca, training_set.values, projection);
			pca_reconstruct(&pca, projection, restored);
			for (int i = 0; i < inputs; i++)
				assert_near(restored[i], training_set.values[i], 1e-8);
		}
	}
}

static int
find_nearest_naively(const Som *som, const double *input, int excluded, double *distance)
{
	int nearest = 0;

	*distance = INFINITY;
	for (int unit = 0; unit < som->rows * som->columns; unit++)
	{
		double length = 0;

		for (int i = 0; i < som->scaling.count; i++)
			length = hypot(length, som_get_weight(som, unit, i) - input[i]);
		if (unit != excluded && length < *distance)
		{
			*distance = length;
			nearest = unit;
		}
	}
	return nearest;
}

static bool
are_units_adjacent(const Som *som, int a, int b)
{
	int upper = int_min(a, b);
	int lower = int_max(a, b);
	int row_offset = lower / som->columns - upper / som->columns;
	int column_offset = lower % som->columns - upper % som->columns;
	int non_adjacent_offset = upper / som->columns % 2 == 0 ? 1 : -1;

	if (som->topology == TOPOLOGY_HEXAGONAL && row_offset == 1 &&
		column_offset == non_adjacent_offset)
		return false;
	return row_offset <= 1 && column_offset >= -1 && column_offset <= 1;
}

static void
check_som(const TrainingSet *training_set, const SomOptions *options)
{
	Som som = som_fit(&test_runtime, training_set, options);
	double count = (double) training_set->count;
	double distance_sum = 0;
	double non_adjacent_count = 0;

	for (size_t index = 0; index < training_set->count; index++)
	{
		const double *input = training_set_get_row(training_set, index);
		double expected;
		double distance;
		int nearest = find_nearest_naively(&som, input, -1, &expected);

		assert_int_equal(som_find_best_unit(&test_runtime, &som, input, &distance), nearest);
		assert_near(distance, expected, 1e-5);
		distance_sum += distance;
		non_adjacent_count += !are_units_adjacent(
			&som, nearest, find_nearest_naively(&som, input, nearest, &distance));
	}
	assert_near(som.quantization_error, distance_sum / count, 1e-5);
	assert_near(som.topographic_error, non_adjacent_count / count, 1e-12);
}

static void
test_som_matches_naive_search(void **state)
{
	TrainingSet training_set = create_random_training_set(200, 7, -1e4);
	SomOptions options = AUTOMATIC_SOM_OPTIONS;

	options.rows = 5;
	options.columns = 7;
	options.epochs = 3;
	while (select_next_simd_level())
		for (options.topology = 0; options.topology <= TOPOLOGY_HEXAGONAL; options.topology++)
			check_som(&training_set, &options);
}

static void
test_som_orders_units_in_one_dimension(void **state)
{
	TrainingSet training_set = create_random_training_set(300, 1, 0);
	SomOptions options = AUTOMATIC_SOM_OPTIONS;

	options.rows = 1;
	options.columns = 19;
	while (select_next_simd_level())
	{
		Som som = som_fit(&test_runtime, &training_set, &options);
		double span = som_get_weight(&som, 18, 0) - som_get_weight(&som, 0, 0);

		assert_true(fabs(span) > 0.85);
		for (int unit = 1; unit < 19; unit++)
			assert_true((som_get_weight(&som, unit, 0) - som_get_weight(&som, unit - 1, 0)) * span >
						0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_backprop_step_matches_textbook_formulas),
		runtime_test(test_eigen_decompose_returns_orthonormal_eigenvectors),
		runtime_test(test_pca_diagonalizes_covariance),
		runtime_test(test_som_matches_naive_search),
		runtime_test(test_som_orders_units_in_one_dimension),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
