/*
 * test_kernels.c
 *		Tests every SIMD variant of the vector and matrix kernels against libm and naive loops.
 */
#include "unit/testing.h"

#include <float.h>

#include "math/matrix.h"
#include "math/random.h"
#include "unit/simd_levels.h"

typedef enum Helper
{
	HELPER_EXP,
	HELPER_SIGMOID,
	HELPER_SQRT,
	HELPER_RSQRT,
	HELPER_CLAMPED_ABS
} Helper;

#define SIMD_TEMPLATE "unit/helper_kernels.h"
#include "math/simd_compile.h"

static double
compute_reference(Helper helper, double x)
{
	const double results[] = {exp(x), 1 / (1 + exp(-x)), sqrt(x), 1 / sqrt(x),
							  fmin(2, fmax(1, fabs(x)))};

	return results[helper];
}

static void
check_helper(Helper helper, bool has_positive_inputs, double tolerance)
{
	Random random = random_create(1, helper);

	for (int count = 1; count < 100; count++)
	{
		/* Exact sizes, so that AddressSanitizer detects any access to an extra lane. */
		float *inputs = test_runtime.allocate(count, sizeof(float));
		float *outputs = test_runtime.allocate(count, sizeof(float));
		double expected_total = 0;

		for (int i = 0; i < count; i++)
		{
			double x = 80 * pow(2 * random_uniform(&random) - 1, 3);

			inputs[i] = (float) (has_positive_inputs ? exp(x) : x);
		}
		float total = SIMD_CALL(map_helper)(helper, inputs, outputs, count);

		for (int i = 0; i < count; i++)
		{
			double expected = compute_reference(helper, inputs[i]);

			assert_near(outputs[i], expected, tolerance * fabs(expected));
			expected_total += fabsf(outputs[i]);
		}
		assert_near(total, expected_total, 1e-5 * expected_total);
	}
}

static void
test_vector_helpers_match_libm(void **state)
{
	while (select_next_simd_level())
	{
		check_helper(HELPER_EXP, false, 4e-7);
		check_helper(HELPER_SIGMOID, false, 5e-7);
		check_helper(HELPER_SQRT, true, 1e-7);
		check_helper(HELPER_RSQRT, true, 5e-4);
		check_helper(HELPER_CLAMPED_ABS, false, 0);
	}
}

static void
test_vector_helpers_propagate_nan_and_do_not_overflow(void **state)
{
	const float inputs[] = {NAN, -INFINITY, INFINITY};
	float outputs[3];

	while (select_next_simd_level())
		for (Helper helper = HELPER_EXP; helper <= HELPER_CLAMPED_ABS; helper++)
		{
			SIMD_CALL(map_helper)(helper, inputs, outputs, 3);
			assert_true(isnan(outputs[0]));
			if (helper == HELPER_SIGMOID)
			{
				assert_near(outputs[1], 0, 1e-37);
				assert_near(outputs[2], 1, 0);
			}
		}
}

/* The padding is NaN, so any result that depends on it becomes NaN. */
static Operand
create_random_operand(Random *random, int rows, int columns, bool is_transposed)
{
	size_t height = is_transposed ? columns : rows;
	size_t width = is_transposed ? rows : columns;
	size_t stride = simd_pad_count((int) width);
	float *values = test_runtime.allocate(height * stride, sizeof(float));

	for (size_t i = 0; i < height * stride; i++)
		values[i] = i % stride < width ? (float) random_uniform(random) - 0.5F : NAN;
	return (Operand){values, stride, is_transposed};
}

static double
get_element(const Operand *operand, size_t row, size_t column)
{
	if (operand->values == NULL)
		return 0;
	return operand->values[operand->is_transposed ? column * operand->stride + row
												  : row * operand->stride + column];
}

/* The bits of variant select the transpositions and the kind of start operand. */
static void
check_product(Random *random, int rows, int columns, int depth, int variant)
{
	Operand result = create_random_operand(random, rows, columns, false);
	MatrixProduct product = {.rows = rows,
							 .columns = columns,
							 .depth = depth,
							 .left = create_random_operand(random, rows, depth, variant & 1),
							 .right = create_random_operand(random, depth, columns, variant & 2),
							 .result = (float *) result.values,
							 .result_stride = result.stride};

	if (variant & 4)
		product.start = create_random_operand(random, rows, columns, false);
	if (variant & 8)
		product.start.stride = 0;
	matrix_multiply(&test_runtime, &product);

	for (int row = 0; row < rows; row++)
		for (int column = 0; column < columns; column++)
		{
			double sum = get_element(&product.start, row, column);

			for (int k = 0; k < depth; k++)
				sum += get_element(&product.left, row, k) * get_element(&product.right, k, column);
			assert_near(get_element(&result, row, column), sum, 2e-5);
		}
}

static void
test_matrix_multiply_matches_naive_loop(void **state)
{
	Random random = random_create(2, 0);

	while (select_next_simd_level())
	{
		for (int iteration = 0; iteration < 320; iteration++)
			check_product(&random, 1 + iteration % 23, 1 + (int) random_index(&random, 70),
						  1 + (int) random_index(&random, 20), iteration % 16);

		/* These sizes cross block boundaries and trigger panel packing. */
		for (int variant = 4; variant < 8; variant++)
		{
			check_product(&random, 271, 19, 131, variant);
			check_product(&random, 33, 53, 259, variant);
			check_product(&random, 3, 1031, 5, variant + 8);
		}
	}
}

static void
test_matrix_gather_copies_indexed_rows(void **state)
{
	const uint32_t indexes[] = {4, 0, 4, 2};
	float source[5 * 19 + SIMD_MAX_LANES] = {0};

	for (int i = 0; i < 5 * 19; i++)
		source[i] = (float) i;
	while (select_next_simd_level())
	{
		float destination[4][32] = {0};

		matrix_gather(&test_runtime, &destination[0][0], 32, &(Operand){source, 19, false}, 19,
					  indexes, 4);
		for (int row = 0; row < 4; row++)
			for (int column = 0; column < 19; column++)
				assert_near(destination[row][column], indexes[row] * 19 + column, 0);
	}
}

static void
test_floats_are_finite_checks_every_index(void **state)
{
	float values[11] = {FLT_MAX, -FLT_MAX, FLT_TRUE_MIN};

	for (int i = 10; i >= 0; i--)
	{
		values[i] = i % 2 ? NAN : -INFINITY;
		assert_true(floats_are_finite(values, i));
		assert_false(floats_are_finite(values, 11));
		values[i] = 0;
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_vector_helpers_match_libm),
		runtime_test(test_vector_helpers_propagate_nan_and_do_not_overflow),
		runtime_test(test_matrix_multiply_matches_naive_loop),
		runtime_test(test_matrix_gather_copies_indexed_rows),
		runtime_test(test_floats_are_finite_checks_every_index),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
