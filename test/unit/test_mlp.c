/*
 * test_mlp.c
 *		Tests the MLP and its optimizers against a naive double-precision implementation.
 */
#include "unit/testing.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "learn/optimizer.h"
#include "unit/simd_levels.h"

#define ROW_COUNT 9
#define MAX_WIDTH 32

static const MlpShape full_shape = {.inputs = 5,
									.outputs = 3,
									.depth = 2,
									.hidden = {17, 6},
									.output_activation = ACTIVATION_IDENTITY,
									.has_skip_connection = true,
									.film_count = 4};

typedef struct Fixture
{
	Mlp *mlp;
	MlpPass *pass;
	float *targets;
} Fixture;

static void
fill_random(Random *random, float *values, size_t count, double standard_deviation)
{
	for (size_t i = 0; i < count; i++)
		values[i] = (float) (standard_deviation * random_normal(random));
}

/* All values are random, including the padding. No row has FiLM index 1. */
static Fixture
create_random_fixture(const MlpShape *shape)
{
	Random random = random_create(3, shape->activation);
	Fixture fixture = {.mlp = mlp_create(&test_runtime, shape, &random)};

	fixture.pass = mlp_pass_create(&test_runtime, fixture.mlp, ROW_COUNT, true);
	fixture.targets = test_runtime.allocate(ROW_COUNT, fixture.pass->output_stride * sizeof(float));
	fill_random(&random, fixture.mlp->parameters, fixture.mlp->size,
				shape->is_residual ? 0.2 : 0.4);
	fill_random(&random, fixture.pass->input, (size_t) ROW_COUNT * fixture.pass->input_stride, 1);
	fill_random(&random, fixture.targets, (size_t) ROW_COUNT * fixture.pass->output_stride, 1);
	for (int row = 0; row < ROW_COUNT && shape->film_count > 0; row++)
		fixture.pass->film_indexes[row] = (row % 3 + 2) % 4;
	return fixture;
}

static double
run_batch(const Fixture *fixture)
{
	mlp_forward(fixture->mlp, fixture->pass, ROW_COUNT);
	double squares =
		mlp_compute_squared_loss(fixture->mlp, fixture->pass, fixture->targets, ROW_COUNT);

	mlp_backward(fixture->mlp, fixture->pass, ROW_COUNT);
	return squares / 2 / ROW_COUNT;
}

static double
compute_naive_activation(Activation activation, double x)
{
	const double results[] = {x / (1 + exp(-x)), fmax(0, x), tanh(x), 1 / (1 + exp(-x)), x};

	return results[activation];
}

static double
compute_naive_unit(const Fixture *fixture, int row, int index, size_t unit,
				   const double *layer_inputs)
{
	const Mlp *mlp = fixture->mlp;
	const MlpLayer *layer = &mlp->layers[index];
	const float *parameters = mlp->parameters + unit;
	double sum = parameters[layer->biases];

	for (size_t i = 0; i < (size_t) layer->inputs; i++)
		sum += layer_inputs[i] * parameters[layer->weights + i * layer->stride];
	if (index == mlp->shape.depth)
	{
		for (size_t i = 0; i < (size_t) mlp->shape.inputs && mlp->shape.has_skip_connection; i++)
			sum += (double) fixture->pass->input[(size_t) row * fixture->pass->input_stride + i] *
				   parameters[mlp->skip_connection + i * layer->stride];
		return compute_naive_activation(mlp->shape.output_activation, sum);
	}
	if (mlp->shape.film_count > 0 && (index == 0 || !mlp->shape.is_residual))
	{
		parameters +=
			mlp_get_film_offset(mlp, fixture->pass->film_indexes[row]) + layer->film_offset;
		sum = sum * (1.0 + parameters[0]) + parameters[layer->stride];
	}
	return mlp->shape.is_residual ? sum : compute_naive_activation(mlp->shape.activation, sum);
}

/* values[index + 1] has the layer's sums. The end of a block has no bias, so this subtracts it. */
static void
finish_naive_block_layer(const Mlp *mlp, int index, double (*values)[MAX_WIDTH])
{
	int width = mlp->shape.hidden[0];

	for (int unit = 0; unit < width; unit++)
		if (index % 2 == 1)
			values[index + 1][unit] /= 1 + exp(-values[index + 1][width + unit]);
		else
			values[index + 1][unit] +=
				values[index - 1][unit] - mlp->parameters[mlp->layers[index].biases + unit];
}

static double
compute_naive_loss(const Fixture *fixture)
{
	const Mlp *mlp = fixture->mlp;
	double squares = 0;

	for (int row = 0; row < ROW_COUNT; row++)
	{
		double values[MAX_HIDDEN_LAYERS + 2][MAX_WIDTH] = {0};

		for (int i = 0; i < mlp->shape.inputs; i++)
			values[0][i] = fixture->pass->input[row * fixture->pass->input_stride + i];
		for (int index = 0; index <= mlp->shape.depth; index++)
		{
			for (int unit = 0; unit < mlp->layers[index].units; unit++)
				values[index + 1][unit] =
					compute_naive_unit(fixture, row, index, unit, values[index]);
			if (mlp->shape.is_residual && index > 0 && index < mlp->shape.depth)
				finish_naive_block_layer(mlp, index, values);
		}
		for (int i = 0; i < mlp->shape.outputs; i++)
			squares += pow(values[mlp->shape.depth + 1][i] -
							   fixture->targets[row * fixture->pass->output_stride + i],
						   2);
	}
	return squares / 2 / ROW_COUNT;
}

static double
compute_numerical_gradient(const Fixture *fixture, float *parameter)
{
	float original = *parameter;
	float high = *parameter = original + 1e-6F;
	double loss_difference = compute_naive_loss(fixture);
	float low = *parameter = original - 1e-6F;

	loss_difference -= compute_naive_loss(fixture);
	*parameter = original;
	return loss_difference / ((double) high - low);
}

static void
check_gradients(const MlpShape *shape)
{
	Fixture fixture = create_random_fixture(shape);
	double *expected = test_runtime.allocate(fixture.mlp->size, sizeof(double));

	for (size_t i = 0; i < fixture.mlp->size; i++)
		expected[i] = compute_numerical_gradient(&fixture, &fixture.mlp->parameters[i]);
	while (select_next_simd_level())
	{
		assert_near(run_batch(&fixture), compute_naive_loss(&fixture), 1e-5);

		/* Padding and the unused FiLM set do not affect the loss. */
		for (size_t i = 0; i < fixture.mlp->size; i++)
			if (expected[i] != 0)
				assert_near(fixture.pass->gradient[i], expected[i], 1e-5);
	}
}

static void
test_mlp_gradients_match_numerical_gradients(void **state)
{
	for (int activation = 0; activation <= ACTIVATION_IDENTITY; activation++)
	{
		MlpShape shape = full_shape;

		shape.activation = activation;
		check_gradients(&shape);

		shape.output_activation = activation;
		shape.film_count = 0;
		shape.depth = 1;
		shape.has_skip_connection = false;
		check_gradients(&shape);

		shape.depth = 0;
		check_gradients(&shape);
	}
}

static void
test_residual_gradients_match_numerical_gradients(void **state)
{
	MlpShape shape = mlp_create_residual_shape(5, 3, MAX_WIDTH / 2, 2);

	shape.film_count = 4;
	check_gradients(&shape);
}

static void
test_extended_copy_has_the_same_outputs(void **state)
{
	MlpShape shape = mlp_create_residual_shape(5, 3, MAX_WIDTH / 2, 1);
	Fixture fixture = create_random_fixture(&shape);
	Mlp *extended = mlp_copy_extended(&test_runtime, fixture.mlp, 9, 2);
	MlpPass *pass = mlp_pass_create(&test_runtime, extended, 1, false);

	memcpy(pass->input, fixture.pass->input, 9 * sizeof(float));
	pass->film_indexes[0] = 1;
	mlp_forward(fixture.mlp, fixture.pass, 1);
	mlp_forward(extended, pass, 1);
	assert_memory_equal(pass->output, fixture.pass->output, 3 * sizeof(float));
}

static void
test_mlp_output_is_independent_of_batch(void **state)
{
	Fixture fixture = create_random_fixture(&full_shape);
	MlpPass *batch = fixture.pass;
	MlpPass *single_row = mlp_pass_create(&test_runtime, fixture.mlp, 1, false);

	while (select_next_simd_level())
		for (size_t row = 0; row < ROW_COUNT; row++)
		{
			memcpy(single_row->input, batch->input + row * batch->input_stride, 5 * sizeof(float));
			single_row->film_indexes[0] = batch->film_indexes[row];
			mlp_forward(fixture.mlp, batch, ROW_COUNT);
			mlp_forward(fixture.mlp, single_row, 1);
			assert_memory_equal(single_row->output, batch->output + row * batch->output_stride,
								3 * sizeof(float));
		}
}

/* Checks Loshchilov and Hutter's update on a weight, a skip weight, a bias and a FiLM scale. */
static void
check_optimizer(OptimizerKind kind)
{
	Fixture fixture = create_random_fixture(&full_shape);
	Mlp *mlp = fixture.mlp;
	Optimizer *optimizer = optimizer_create(&test_runtime, kind, mlp);
	const size_t checked_offsets[] = {0, mlp->skip_connection, mlp->biases_start,
									  mlp_get_film_offset(mlp, 2)};
	float inactive_film_scale = mlp->parameters[mlp_get_film_offset(mlp, 1)];
	double means[4] = {0};
	double squares[4] = {0};

	for (int step = 1; step <= 5; step++)
	{
		double expected[4];

		run_batch(&fixture);
		for (int i = 0; i < 4; i++)
		{
			double update = fixture.pass->gradient[checked_offsets[i]];

			means[i] = 0.9 * means[i] + 0.1 * update;
			squares[i] = 0.999 * squares[i] + 0.001 * update * update;
			if (kind == OPTIMIZER_ADAMW)
				update =
					means[i] / (1 - pow(0.9, step)) / sqrt(squares[i] / (1 - pow(0.999, step)));
			expected[i] =
				mlp->parameters[checked_offsets[i]] * (i < 2 ? 1 - 0.01 * 0.5 : 1) - 0.01 * update;
		}
		optimizer_step(optimizer, mlp, fixture.pass, 0.01, 0.5);
		for (int i = 0; i < 4; i++)
			assert_near(mlp->parameters[checked_offsets[i]], expected[i], 5e-6);
	}
	assert_near(mlp->parameters[mlp_get_film_offset(mlp, 1)], inactive_film_scale, 0);

	/* A FiLM set's bias correction starts at its own first step, not at the network's. */
	fixture.pass->film_indexes[0] = 1;
	run_batch(&fixture);
	optimizer_step(optimizer, mlp, fixture.pass, 0.01, 0.5);
	if (kind == OPTIMIZER_ADAMW)
		assert_near(fabsf(mlp->parameters[mlp_get_film_offset(mlp, 1)] - inactive_film_scale), 0.01,
					5e-6);
}

static void
test_optimizers_match_reference_formulas(void **state)
{
	while (select_next_simd_level())
	{
		check_optimizer(OPTIMIZER_ADAMW);
		check_optimizer(OPTIMIZER_SGD);
	}
	assert_near(optimizer_get_schedule_factor(0, 100), 0.05, 1e-12);
	assert_near(optimizer_get_schedule_factor(9, 100), 0.95, 1e-12);
	assert_near(optimizer_get_schedule_factor(99, 100), 0.5 / 90, 1e-12);
}

static void
test_mlp_copy_preserves_or_remaps_film(void **state)
{
	Fixture fixture = create_random_fixture(&full_shape);
	Fixture copy = fixture;
	double loss = compute_naive_loss(&fixture);
	const int sources[] = {-1, 0, 1, 2, 3};

	copy.mlp = mlp_copy(&test_runtime, fixture.mlp);
	assert_true(mlp_has_same_shape(copy.mlp, fixture.mlp));
	assert_near(compute_naive_loss(&copy), loss, 0);

	copy.mlp = mlp_copy_remapping_film(&test_runtime, fixture.mlp, 5, sources);
	for (int row = 0; row < ROW_COUNT; row++)
		copy.pass->film_indexes[row]++;
	assert_false(mlp_has_same_shape(copy.mlp, fixture.mlp));
	assert_near(compute_naive_loss(&copy), loss, 0);
	assert_near(copy.mlp->parameters[mlp_get_film_offset(copy.mlp, 0)], 0, 0);
}

static void
test_mlp_create_scales_weights_by_fan_in(void **state)
{
	MlpShape shape = full_shape;
	Random random = random_create(4, 0);
	double squares = 0;

	shape.inputs = 400;
	Mlp *mlp = mlp_create(&test_runtime, &shape, &random);

	mlp_zero_output(mlp);
	for (size_t i = 0; i < mlp->size; i++)
		squares += pow(mlp->parameters[i], 2);
	assert_near(squares, 17 + 6, 2.5);
	assert_int_equal(mlp_count_parameters(&shape), 401 * 17 + 18 * 6 + 407 * 3 + 4 * 2 * (17 + 6));

	mlp->parameters[17] = NAN;
	assert_true(mlp_is_finite(&test_runtime, mlp));
	mlp->parameters[16] = NAN;
	assert_false(mlp_is_finite(&test_runtime, mlp));
}

static void
train_once(void *argument)
{
	Fixture *fixture = argument;

	run_batch(fixture);
	optimizer_step(optimizer_create(&test_runtime, OPTIMIZER_ADAMW, fixture->mlp), fixture->mlp,
				   fixture->pass, 0.01, 0);
}

static void
test_mlp_restores_denormal_mode_on_interrupt(void **state)
{
	Fixture fixture = create_random_fixture(&full_shape);
	volatile float min_normal = FLT_MIN;
	long check_number = 1;

	for (; run_with_interrupt(check_number, train_once, &fixture); check_number++)
		assert_true(min_normal / 4 > 0);
	assert_true(min_normal / 4 > 0);
	assert_true(check_number > 10);
}

static void
test_mlp_releases_all_allocations(void **state)
{
	Fixture fixture = create_random_fixture(&full_shape);

	optimizer_release(optimizer_create(&test_runtime, OPTIMIZER_ADAMW, fixture.mlp));
	mlp_pass_release(mlp_pass_create(&test_runtime, fixture.mlp, 3, false));
	mlp_pass_release(fixture.pass);
	mlp_release(&test_runtime, fixture.mlp);
	test_runtime.release(fixture.targets);
	assert_int_equal(test_runtime_usage.bytes, 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_mlp_gradients_match_numerical_gradients),
		runtime_test(test_residual_gradients_match_numerical_gradients),
		runtime_test(test_extended_copy_has_the_same_outputs),
		runtime_test(test_mlp_output_is_independent_of_batch),
		runtime_test(test_optimizers_match_reference_formulas),
		runtime_test(test_mlp_copy_preserves_or_remaps_film),
		runtime_test(test_mlp_create_scales_weights_by_fan_in),
		runtime_test(test_mlp_restores_denormal_mode_on_interrupt),
		runtime_test(test_mlp_releases_all_allocations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
