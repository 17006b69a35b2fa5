/*
 * test_distribution.c
 *		Tests a forecast's copula, bounds and tails against simulation and closed forms.
 */
#include "unit/testing.h"

#include "forecast/distribution/copula_fit.h"
#include "forecast/model/predictive_distribution.h"
#include "math/normal.h"
#include "math/random.h"

#define MAX_TEST_HORIZON 100
#define SIMULATION_COUNT 4000

static const LeadCopula copulas[] = {
	{0.95F, 0.45F, 0.25F}, {0.99F, 0.5F, 0.01F}, {0.5F, 0, 1}, {0, 1, 1}, {0.99F, 0.004F, 1}};

/* Returns a forecast whose scenario i is normal, with mean 100 + 30 * i and deviation 10. */
static Forecast
create_normal_forecast(int horizon, int scenario_count)
{
	Head *head = test_runtime.allocate(1, sizeof(Head));
	float *cells = test_runtime.allocate((size_t) scenario_count * DISTRIBUTION_ROW_COUNT * horizon,
										 sizeof(float));
	float *cell = cells;

	*head = (Head){.horizon = horizon};
	for (int i = 0; i < scenario_count; i++)
	{
		const float mean = 3 * (float) i;
		const float rows[DISTRIBUTION_ROW_COUNT] = {mean, 1, 1, 0, mean, 1, 1, 0, mean};

		for (int index = 0; index < DISTRIBUTION_ROW_COUNT * horizon; index++)
			*cell++ = rows[index / horizon];
	}
	return (Forecast){.scenario_count = scenario_count,
					  .distributions = cells,
					  .head = head,
					  .scaler = {.offset = 100, .scale = 10},
					  .runtime = &test_runtime,
					  .copula = DEFAULT_LEAD_COPULA};
}

/* The correlation that lead_copula.h documents, for lead <= other_lead. */
static double
compute_correlation(LeadCopula copula, int lead, int other_lead)
{
	double distance =
		(pow(other_lead, copula.exponent) - pow(lead, copula.exponent)) / copula.exponent;

	return lead == other_lead ? 1 : copula.persistent_share * exp(-copula.decay * distance);
}

/* Returns SIMULATION_COUNT rows of normal scores, from the Cholesky factor of the correlations. */
static double *
simulate_scores(LeadCopula copula, int horizon)
{
	static double factor[MAX_TEST_HORIZON][MAX_TEST_HORIZON];
	double *scores = test_runtime.allocate((size_t) SIMULATION_COUNT * horizon, sizeof(double));
	Random random = random_create(1, 0);

	for (int i = 0; i < horizon; i++)
		for (int j = 0; j <= i; j++)
		{
			double sum = compute_correlation(copula, j + 1, i + 1);

			for (int k = 0; k < j; k++)
				sum -= factor[i][k] * factor[j][k];
			factor[i][j] = i == j ? sqrt(sum) : sum / factor[j][j];
		}
	for (size_t row = 0; row < SIMULATION_COUNT; row++)
		for (int j = 0; j < horizon; j++)
		{
			double deviate = random_normal(&random);

			for (int i = j; i < horizon; i++)
				scores[row * horizon + i] += factor[i][j] * deviate;
		}
	return scores;
}

static void
assert_frequency(double probability, double count)
{
	assert_near(probability, count / SIMULATION_COUNT,
				4 * sqrt(probability * (1 - probability) / SIMULATION_COUNT) + 1e-3);
}

static void
test_shortfalls_match_simulation(void **state)
{
	Forecast forecast = create_normal_forecast(MAX_TEST_HORIZON, 1);
	Exceedance shortfalls[MAX_TEST_HORIZON];

	for (size_t i = 0; i < sizeof(copulas) / sizeof(copulas[0]); i++)
	{
		const double *scores = simulate_scores(copulas[i], MAX_TEST_HORIZON);

		forecast.copula = copulas[i];
		for (int z = -3; z <= 1; z++)
		{
			double first_counts[MAX_TEST_HORIZON + 1] = {0};
			double count = 0;

			for (int row = 0; row < SIMULATION_COUNT; row++)
			{
				int index = 0;

				while (index < MAX_TEST_HORIZON && scores[row * MAX_TEST_HORIZON + index] >= z)
					index++;
				first_counts[index]++;
			}
			forecast_get_shortfalls(&forecast, MAX_TEST_HORIZON, 100 + 10 * z, shortfalls);
			for (int index = 0; index < MAX_TEST_HORIZON; index++)
			{
				count += first_counts[index];
				assert_near(shortfalls[index].at_lead, normal_upper_tail(-z), 1e-6);
				assert_frequency(shortfalls[index].by_lead, count);
			}
		}
	}
}

static void
test_shortfalls_mix_scenarios_and_skip_closed_leads(void **state)
{
	Forecast forecast = create_normal_forecast(4, 2);
	Exceedance shortfalls[4];
	double low = normal_upper_tail(0);
	double high = normal_upper_tail(3);

	forecast.copula.persistent_share = 0;
	forecast.closed_leads = (const bool[]){true, false, true, false};
	forecast_get_shortfalls(&forecast, 4, 100, shortfalls);
	assert_near(shortfalls[0].by_lead, 0, 0);
	assert_near(shortfalls[2].by_lead, (low + high) / 2, 1e-6);
	assert_near(shortfalls[3].by_lead, 1 - (pow(1 - low, 2) + pow(1 - high, 2)) / 2, 1e-5);
}

static void
test_shortfalls_of_nonnegative_target_are_zero_at_zero(void **state)
{
	Forecast forecast = create_normal_forecast(2, 1);
	Exceedance shortfalls[2];

	forecast.scaler = (ColumnScaler){.scale = 1, .is_nonnegative = true};
	forecast_get_shortfalls(&forecast, 2, 0, shortfalls);
	assert_near(shortfalls[1].by_lead, 0, 0);
	forecast_get_shortfalls(&forecast, 2, 1e-6, shortfalls);
	assert_near(shortfalls[1].at_lead, 0.5, 1e-3);
	forecast_get_shortfalls(&forecast, 2, NAN, shortfalls);
	assert_true(isnan(shortfalls[1].by_lead));
}

static void
test_copula_fit_recovers_correlations(void **state)
{
	for (size_t i = 0; i < sizeof(copulas) / sizeof(copulas[0]); i++)
	{
		const double *score = simulate_scores(copulas[i], MAX_TEST_HORIZON);
		CopulaSample sample = {0};

		for (int row = 0; row < SIMULATION_COUNT; row++)
		{
			copula_sample_begin_forecast(&sample);
			for (int lead = 1; lead <= MAX_TEST_HORIZON; lead++, score++)
				if ((row + lead) % 5 != 0)
					copula_sample_add(&sample, lead, MAX_TEST_HORIZON, *score);
		}

		LeadCopula fitted = copula_sample_fit(&sample);

		for (int lead = 1; lead < MAX_TEST_HORIZON; lead += 11)
			for (int other_lead = lead + 1; other_lead <= MAX_TEST_HORIZON; other_lead += 7)
				assert_near(compute_correlation(fitted, lead, other_lead),
							compute_correlation(copulas[i], lead, other_lead), 0.06);
	}
	assert_near(copula_sample_fit(&(CopulaSample){0}).decay, DEFAULT_LEAD_COPULA.decay, 0);
}

static void
test_bounded_mean_equals_that_of_censored_normal(void **state)
{
	Forecast forecast = create_normal_forecast(1, 1);

	for (int z = -1; z <= 1; z++)
	{
		/* The expected excess of a standard normal value over z. */
		double excess = exp(-z * z / 2.0) / sqrt(2 * M_PI) - z * normal_upper_tail(z);

		forecast.domain = (TargetDomain){.ceiling = {true, 100 + 10 * z, 0}};
		assert_near(forecast_get_mean(&forecast, 1), 100 - 10 * excess, 0.03);
		forecast.domain = (TargetDomain){.floor = {true, 100 - 10 * z, 0}};
		assert_near(forecast_get_mean(&forecast, 1), 100 + 10 * excess, 0.03);
	}
}

static void
test_integer_probabilities_have_continuity_correction(void **state)
{
	Forecast forecast = create_normal_forecast(1, 1);
	Exceedance above;
	Exceedance below;

	forecast.domain.is_integer = true;
	forecast_get_exceedances(&forecast, 1, 100, &above);
	forecast_get_shortfalls(&forecast, 1, 100, &below);
	assert_near(above.at_lead, normal_upper_tail(0.05), 1e-6);
	assert_near(below.at_lead, normal_upper_tail(0.05), 1e-6);
	forecast_get_shortfalls(&forecast, 1, 100.1, &below);
	assert_near(above.at_lead + below.at_lead, 1, 1e-6);
}

/* The median of scenario 0 is at the series' mean, and that of scenario 1 is 2.5 deviations above.
 */
static void
test_tail_shape_widens_high_forecasts_and_far_tails(void **state)
{
	Forecast forecast = create_normal_forecast(1, 2);
	Exceedance exceedance;

	forecast.scaler.mean = 1.44F;
	forecast.tail_shape = (TailShape){0.2F, 0.4F, 0.5F};
	assert_near(forecast_get_scenario_value(&forecast, 0, 1, 1), 110, 1e-4);
	assert_near(forecast_get_scenario_value(&forecast, 0, 1, DEFAULT_COVERAGE_Z + 2),
				100 + 10 * (DEFAULT_COVERAGE_Z + 4), 1e-4);
	assert_near(forecast_get_scenario_value(&forecast, 1, 1, -1), 130 - 10 * 1.25, 1e-4);
	assert_near(forecast_get_scenario_value(&forecast, 1, 1, 1), 130 + 10 * 1.5, 1e-4);
	for (int z = -4; z <= 4; z++)
	{
		forecast_get_exceedances(&forecast, 1, forecast_get_quantile(&forecast, 1, z), &exceedance);
		assert_near(normal_quantile(exceedance.at_lead), -z, 1e-4);
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_shortfalls_match_simulation),
		runtime_test(test_shortfalls_mix_scenarios_and_skip_closed_leads),
		runtime_test(test_shortfalls_of_nonnegative_target_are_zero_at_zero),
		runtime_test(test_copula_fit_recovers_correlations),
		runtime_test(test_bounded_mean_equals_that_of_censored_normal),
		runtime_test(test_integer_probabilities_have_continuity_correction),
		runtime_test(test_tail_shape_widens_high_forecasts_and_far_tails),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
