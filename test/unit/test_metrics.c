/*
 * test_metrics.c
 *		Tests the metric accumulators against naive computations and worked examples.
 */
#include <math.h>

#include "forecast/analysis/metrics.h"
#include "unit/testing.h"

#define PAIR_COUNT 500

static double
generate_perturbation(int index, double frequency)
{
	return sin(index * index * frequency);
}

static double
compute_mean(const double *values)
{
	double sum = 0;

	for (int i = 0; i < PAIR_COUNT; i++)
		sum += values[i];
	return sum / PAIR_COUNT;
}

static double
compute_covariance(const double *left, const double *right)
{
	double left_mean = compute_mean(left);
	double right_mean = compute_mean(right);
	double sum = 0;

	for (int i = 0; i < PAIR_COUNT; i++)
		sum += (left[i] - left_mean) * (right[i] - right_mean);
	return sum / PAIR_COUNT;
}

static void
check_against_two_passes(double offset, int split)
{
	double observed[PAIR_COUNT];
	double forecast[PAIR_COUNT];
	PairedMoments moments = {0};
	PairedMoments second_part = {0};
	double mse = 0;
	double mae = 0;

	for (int i = 0; i < PAIR_COUNT; i++)
	{
		observed[i] = offset + 3 * generate_perturbation(i, 0.7);
		forecast[i] = observed[i] + 0.4 + generate_perturbation(i, 1.3);
		mse += pow(forecast[i] - observed[i], 2) / PAIR_COUNT;
		mae += fabs(forecast[i] - observed[i]) / PAIR_COUNT;
		moments_add(i < split ? &moments : &second_part, observed[i], forecast[i]);
	}
	moments_merge(&moments, &second_part);

	double observed_variance = compute_covariance(observed, observed);
	double forecast_variance = compute_covariance(forecast, forecast);
	double r = compute_covariance(observed, forecast) / sqrt(observed_variance * forecast_variance);
	double alpha = sqrt(forecast_variance / observed_variance);
	double beta = compute_mean(forecast) / compute_mean(observed);

	assert_near(moments_get_nse(&moments), 1 - mse / observed_variance, 1e-6);
	assert_near(moments_get_kge(&moments),
				1 - sqrt(pow(r - 1, 2) + pow(alpha - 1, 2) + pow(beta - 1, 2)), 1e-6);
	assert_near(moments_get_rmse(&moments), sqrt(mse), 1e-9);
	assert_near(moments_get_mae(&moments), mae, 1e-9);
	assert_near(moments_get_bias(&moments), compute_mean(forecast) - compute_mean(observed), 1e-5);
}

static void
test_moments_match_two_pass_computation(void **state)
{
	(void) state;
	for (int split = 0; split <= PAIR_COUNT; split += 125)
	{
		check_against_two_passes(10, split);
		check_against_two_passes(1e9, split);
	}
}

static void
test_moments_return_nan_for_undefined_metrics(void **state)
{
	PairedMoments moments = {0};

	(void) state;
	moments_merge(&moments, &(PairedMoments){0});
	assert_true(isnan(moments_get_rmse(&moments)) && isnan(moments_get_bias(&moments)));
	for (int i = 0; i < 10; i++)
		moments_add(&moments, 0.1, i);
	assert_true(isnan(moments_get_nse(&moments)) && isnan(moments_get_kge(&moments)));
}

/* Forecasting the mean gives an NSE of 0 and a KGE of 1 - sqrt(2). */
static void
test_moments_score_mean_forecast_at_known_values(void **state)
{
	PairedMoments moments = {0};

	(void) state;
	for (int i = 1; i <= 5; i++)
		moments_add(&moments, i, 3);
	assert_near(moments_get_nse(&moments), 0, 1e-12);
	assert_near(moments_get_kge(&moments), 1 - sqrt(2), 1e-12);
}

/* The CRPS of a uniform distribution on [0, 1] at y is (y^3 + (1 - y)^3) / 3. */
static void
test_crps_matches_closed_form(void **state)
{
	EventDefinition no_events = {.threshold.value = NAN};

	(void) state;
	for (int step = 0; step <= 7; step++)
	{
		MetricAccumulator accumulator = {0};
		ForecastPair pair = {.observed = step / 7.0};
		double scores[SCORE_COUNT];

		for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
			pair.quantiles[i] = get_crps_level(i);
		metrics_add(&accumulator, &no_events, &pair);
		metrics_finish(&accumulator, &no_events, scores);
		assert_near(scores[SCORE_CRPS], (pow(pair.observed, 3) + pow(1 - pair.observed, 3)) / 3,
					1e-3);
		assert_true(isnan(scores[SCORE_POD]) && isnan(scores[SCORE_PEAK_ERROR]));
	}
}

#define STEP_COUNT 14

/* Two floods above 5: steps 2 to 4, with a dip, and step 10. Omits the pair at skipped_step. */
static void
score_two_floods(int skipped_step, double *scores)
{
	static const double observed[STEP_COUNT] = {1, 1, 6, 4, 9, 2, 1, 1, 1, 1, 7, 1, 1, 5};
	static const double mean[STEP_COUNT] = {1, 1, 2, 6, 7, 8, 9, 1, 1, 1, 4, 2, 1, 1};
	static _Alignas(Row) char rows[STEP_COUNT * (sizeof(Row) + sizeof(double))];
	Series series = {.column_count = 1, .row_count = STEP_COUNT, .rows = rows};
	const Row *peaks[STEP_COUNT / 2];
	EventDefinition events = {
		.threshold = {.value = 5, .alert_probability = 0.5}, .peak_window = 1, .peaks = peaks};
	MetricAccumulator accumulator = {0};

	for (int i = 0; i < STEP_COUNT; i++)
	{
		series_get_row(&series, i)->step_index = i;
		series_get_row(&series, i)->values[0] = observed[i];
	}
	events_find_peaks(&events, &series, 0, STEP_COUNT - 1);
	assert_int_equal(events.peak_count, 2);
	for (int i = 0; i < STEP_COUNT; i++)
	{
		ForecastPair pair = {.step_index = i,
							 .observed = observed[i],
							 .persistence = 1,
							 .mean = mean[i],
							 .lower_bound = mean[i] - 1,
							 .upper_bound = mean[i] + 1,
							 .exceedance = mean[i] > 5 ? 0.5 : 0,
							 .flood_indicator = NAN};

		if (i != skipped_step)
			metrics_add(&accumulator, &events, &pair);
	}
	metrics_finish(&accumulator, &events, scores);
}

static void
test_event_metrics_match_worked_example(void **state)
{
	double scores[SCORE_COUNT];

	(void) state;
	score_two_floods(-1, scores);
	assert_near(scores[SCORE_POD], 1.0 / 3, 1e-12);
	assert_near(scores[SCORE_FAR], 3.0 / 4, 1e-12);
	assert_near(scores[SCORE_CSI], 1.0 / 6, 1e-12);
	assert_near(scores[SCORE_BRIER_SKILL], 1 - (2 + 4 * 0.25) / (3 * 11.0 / 14), 1e-12);
	assert_near(scores[SCORE_COVERAGE], 7.0 / 14, 1e-12);
	assert_near(scores[SCORE_PERSISTENCE_SKILL], 1 - 150.0 / 151, 1e-12);
	assert_near(scores[SCORE_PEAK_ERROR], ((8 - 9) + (4 - 7)) / 2.0, 1e-12);
	assert_near(scores[SCORE_PEAK_TIMING], (1 + 0) / 2.0, 1e-12);
	assert_true(isnan(scores[SCORE_FLOOD_BRIER_SKILL]));
}

static void
test_peak_metrics_exclude_peak_without_forecast(void **state)
{
	double scores[SCORE_COUNT];

	(void) state;
	score_two_floods(4, scores);
	assert_near(scores[SCORE_PEAK_ERROR], 4 - 7, 1e-12);
	assert_near(scores[SCORE_PEAK_TIMING], 0, 1e-12);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_moments_match_two_pass_computation),
		cmocka_unit_test(test_moments_return_nan_for_undefined_metrics),
		cmocka_unit_test(test_moments_score_mean_forecast_at_known_values),
		cmocka_unit_test(test_crps_matches_closed_form),
		cmocka_unit_test(test_event_metrics_match_worked_example),
		cmocka_unit_test(test_peak_metrics_exclude_peak_without_forecast),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
