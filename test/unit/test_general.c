/*
 * test_general.c
 *		Tests smoothing, intermittency and window inputs on simulated histories with known answers.
 */
#include "unit/testing.h"

#include <math.h>

#include "forecast/general/intermittency.h"
#include "forecast/general/smoothing.h"
#include "forecast/general/window_inputs.h"
#include "math/random.h"

#define CAPACITY 200
#define HORIZON 12
#define WINDOW_STEPS 30
#define INPUT_COUNT (WINDOW_STEPS + WINDOW_SUMMARY_COUNT)

static History *
create_history(int count, int period)
{
	History *history = history_create(&test_runtime, CAPACITY, HORIZON, period);

	history->count = count;
	return history;
}

static float
get_cycle_value(int index, int period, float level)
{
	return level + (float) ((index % period) * (index % period) % 5);
}

static void
test_smoothing_continues_an_exact_cycle(void **state)
{
	for (int period = 4; period <= 12; period++)
		for (int level = -20; level <= 20; level += 40)
		{
			History *history = create_history(5 * period + 1, period);

			for (int i = 0; i < history->count; i++)
				history->values[i] = get_cycle_value(i, period, (float) level);
			history_smooth(history);
			for (int lead = 0; lead < HORIZON; lead++)
				assert_near(history->smoothed.values[lead],
							get_cycle_value(history->count + lead, period, (float) level), 1e-3);
		}
}

/* White noise keeps its deviation at every lead, and that of a random walk grows as a root. */
static void
test_smoothing_deviations_match_the_process(void **state)
{
	for (int is_walk = 0; is_walk <= 1; is_walk++)
	{
		Random random = random_create(1, 0);
		History *history = create_history(CAPACITY, 7);
		double first_sum = 0;
		double last_sum = 0;

		for (int trial = 0; trial < 100; trial++)
		{
			for (int i = 0; i < CAPACITY; i++)
				history->values[i] = (is_walk && i > 0 ? history->values[i - 1] : 100) +
									 (float) random_normal(&random);
			history_smooth(history);
			first_sum += history->smoothed.deviations[0];
			last_sum += history->smoothed.deviations[HORIZON - 1];
		}
		assert_near(first_sum / 100, 1, 0.15);
		assert_near(last_sum / first_sum / (is_walk ? sqrt(HORIZON) : 1), 1, 0.15);
	}
}

static void
test_naive_forecast_repeats_the_latest_observed_cycle(void **state)
{
	History *history = create_history(8, 3);
	float values[HORIZON];
	float deviations[HORIZON];

	for (int i = 0; i < 8; i++)
		history->values[i] = i == 6 ? NAN : (float) i;
	history_smooth(history);
	history_repeat_values(history, 3, (PointForecast){values, deviations});
	for (int lead = 0; lead < HORIZON; lead++)
		assert_near(values[lead], ((float[]){5, 3, 7})[lead % 3], 0);
	assert_near(deviations[9] / deviations[0], 2, 1e-6);
}

static void
test_censored_forecast_keeps_the_smoothed_mean(void **state)
{
	Random random = random_create(2, 0);
	History *history = create_history(CAPACITY, 1);
	float values[HORIZON];
	float deviations[HORIZON];
	double sum = 0;

	for (int i = 0; i < CAPACITY; i++)
		history->values[i] = random_uniform(&random) < 0.25 ? 3 : 0;
	history_smooth(history);
	history_censor_forecast(history, (PointForecast){values, deviations});
	for (int i = 0; i < 100000; i++)
		sum += fmax(0, values[0] + deviations[0] * random_normal(&random));
	assert_true(values[0] < 0);
	assert_near(sum / 100000, history->smoothed.values[0], 0.03);
}

/* Property: any history with a first observation gives finite inputs and positive units. */
static void
test_random_histories_give_finite_inputs(void **state)
{
	for (int seed = 0; seed < 500; seed++)
	{
		Random random = random_create(seed, 0);
		History *history = create_history(1 + (int) random_index(&random, seed % 2 ? 12 : CAPACITY),
										  1 + (int) random_index(&random, 12));
		double gap_fraction = random_uniform(&random);
		double scale = seed % 7 == 0 ? 0 : pow(10, 11 * random_uniform(&random) - 6);
		float inputs[INPUT_COUNT];
		float values[HORIZON];
		float units[HORIZON];

		for (int i = 0; i < history->count; i++)
			history->values[i] = i > 0 && random_uniform(&random) < gap_fraction
									 ? NAN
									 : (float) (scale * fmax(-(seed % 3), random_normal(&random)));
		history_smooth(history);
		assert_true(window_encode_inputs(history, WINDOW_STEPS, seed % 5 < 2, inputs,
										 (PointForecast){values, units}) > 0);
		for (int i = 0; i < INPUT_COUNT; i++)
			assert_true(isfinite(inputs[i]));
		for (int lead = 0; lead < HORIZON; lead++)
			assert_true(isfinite(values[lead]) && isfinite(units[lead]) && units[lead] > 0);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_smoothing_continues_an_exact_cycle),
		runtime_test(test_smoothing_deviations_match_the_process),
		runtime_test(test_naive_forecast_repeats_the_latest_observed_cycle),
		runtime_test(test_censored_forecast_keeps_the_smoothed_mean),
		runtime_test(test_random_histories_give_finite_inputs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
