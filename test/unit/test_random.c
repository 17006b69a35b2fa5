/*
 * test_random.c
 *		Tests random numbers and the normal distribution against published values.
 */
#include "unit/testing.h"

#include <math.h>

#include "math/normal.h"
#include "math/random.h"

#define SAMPLE_COUNT 60000

static void
test_random_bits_match_splitmix64(void **state)
{
	Random random = {0};

	assert_int_equal(random_bits(&random), UINT64_C(0xE220A8397B1DCDAF));
	assert_int_equal(random_bits(&random), UINT64_C(0x6E789E6AA1B965F4));
	assert_int_not_equal(random_create(0, 1).state, random_create(1, 0).state);
}

static void
test_random_normal_matches_normal_cdf(void **state)
{
	Random random = random_create(1, 0);
	double counts_below[3] = {0};

	for (int i = 0; i < SAMPLE_COUNT; i++)
	{
		double z = random_normal(&random);

		counts_below[0] += z < -2;
		counts_below[1] += z < 0;
		counts_below[2] += z < 1;
	}
	assert_near(counts_below[0] / SAMPLE_COUNT, 0.02275, 0.002);
	assert_near(counts_below[1] / SAMPLE_COUNT, 0.5, 0.007);
	assert_near(counts_below[2] / SAMPLE_COUNT, 0.84134, 0.005);
}

static void
test_random_permutation_is_uniform(void **state)
{
	Random random = random_create(2, 0);
	double counts[3][3] = {0};

	for (int i = 0; i < SAMPLE_COUNT; i++)
	{
		uint32_t *order = create_random_permutation(&test_runtime, &random, 3);

		counts[order[0]][order[1]]++;
		test_runtime.release(order);
	}
	for (int first = 0; first < 3; first++)
		for (int second = 0; second < 3; second++)
			assert_near(counts[first][second] / SAMPLE_COUNT, first == second ? 0 : 1.0 / 6, 0.005);
}

static void
test_normal_functions_match_tables(void **state)
{
	assert_near(normal_upper_tail(-1), 0.841344746068543, 1e-15);
	assert_near(normal_upper_tail(10), 7.61985302416e-24, 1e-34);
	assert_near(normal_quantile(0.975), 1.959963984540054, 1e-14);
	assert_near(normal_quantile(0.5), 0, 0);
	assert_true(normal_quantile(0) == -INFINITY && normal_quantile(1) == INFINITY);
	assert_true(isnan(normal_quantile(1.5)) && isnan(normal_quantile(-0.5)));
	for (int tenths = -370; tenths <= 30; tenths++)
		assert_near(normal_quantile(normal_upper_tail(-tenths / 10.0)), tenths / 10.0, 1e-12);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_random_bits_match_splitmix64),
		runtime_test(test_random_normal_matches_normal_cdf),
		runtime_test(test_random_permutation_is_uniform),
		runtime_test(test_normal_functions_match_tables),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
