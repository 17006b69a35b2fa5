/*
 * test_quantile_head.c
 *		Tests the output head's losses and distributions against reference formulas and numerical
 *		gradients.
 */
#include "unit/testing.h"

#include "forecast/model/predictive_distribution.h"
#include "forecast/model/river_network.h"
#include "math/normal.h"
#include "math/random.h"
#include "unit/simd_levels.h"
#include "unit/simulated_river.h"

#define MAX_LEADS 19

static const int horizons[] = {1, 3, 7, 8, MAX_LEADS};

typedef struct HeadCase
{
	Head head;
	float outputs[DISTRIBUTION_ROW_COUNT * MAX_LEADS];
	float loss_targets[LOSS_ROW_COUNT * MAX_LEADS];
	float interval_scales[MAX_LEADS];
	float distributions[2 * DISTRIBUTION_ROW_COUNT * MAX_LEADS];
} HeadCase;

static void
generate_case(Random *random, Head head, HeadCase *head_case)
{
	head_case->head = head;
	for (int i = 0; i < head_count_outputs(&head); i++)
		head_case->outputs[i] = 0.5F * (float) random_normal(random);
	for (int lead = 0; lead < head.horizon; lead++)
	{
		for (int row = 0; row < LOSS_ROW_COUNT; row++)
			head_case->loss_targets[row * head.horizon + lead] = 1 + (float) random_uniform(random);
		head_case->loss_targets[LOSS_UNIT * head.horizon + lead] *= 0.1F;
		head_case->loss_targets[LOSS_UNIT_RUNNING_MAX * head.horizon + lead] *= 0.1F;
		if (head.lacks_running_max)
			head_case->loss_targets[LOSS_FLOOR * head.horizon + lead] =
				fminf(head_case->loss_targets[LOSS_OBSERVED * head.horizon + lead],
					  head_case->loss_targets[LOSS_BASELINE * head.horizon + lead]);
		if (lead % 3 == 2)
			head_case
				->loss_targets[(LOSS_OBSERVED + lead % head_count_functions(&head)) * head.horizon +
							   lead] = NAN;
		head_case->interval_scales[lead] = 1;
	}
}

static double
compute_naive_quantile(const HeadCase *head_case, bool is_peak, int lead, double z)
{
	int horizon = head_case->head.horizon;
	const float *output = &head_case->outputs[is_peak * horizon + lead];
	double coefficients[4];

	for (int row = QUANTILE_LOWER_SCALE; row <= QUANTILE_TAIL; row++)
		coefficients[row] =
			1e-4 +
			log1p(exp(2.0 * output[(long) head_count_functions(&head_case->head) * row * horizon] -
					  (row == QUANTILE_TAIL ? 3 : 1.5)));
	return head_case->loss_targets[(LOSS_BASELINE + is_peak) * horizon + lead] +
		   head_case->loss_targets[(LOSS_UNIT + is_peak) * horizon + lead] *
			   (output[0] + coefficients[QUANTILE_LOWER_SCALE] * fmin(z, 0) +
				coefficients[QUANTILE_UPPER_SCALE] * fmax(z, 0) +
				coefficients[QUANTILE_TAIL] * pow(fmax(z, 0), 2));
}

/* The Huber loss of the mean, which is integrated numerically. All quantiles must be positive. */
static double
compute_naive_mean_loss(const HeadCase *head_case, int lead)
{
	double error = pow(head_case->loss_targets[LOSS_OBSERVED * head_case->head.horizon + lead], 2);

	for (int i = -160; i < 160; i++)
	{
		double z = (i + 0.5) / 20;

		error -= pow(compute_naive_quantile(head_case, false, lead, z), 2) * exp(-z * z / 2) /
				 sqrt(2 * M_PI) / 20;
	}
	return isnan(error) ? 0 : fabs(error) < 3 ? error * error / 2 : 3 * (fabs(error) - 1.5);
}

static double
get_lead_weight(const Head *head, int index)
{
	return head->lead_weights ? head->lead_weights[index] : 1;
}

static double
get_floor(const HeadCase *head_case, int lead)
{
	return head_case->head.lacks_running_max
			   ? head_case->loss_targets[LOSS_FLOOR * head_case->head.horizon + lead]
			   : -INFINITY;
}

static double
compute_naive_floor_loss(const HeadCase *head_case, int lead)
{
	int horizon = head_case->head.horizon;
	double observed = head_case->loss_targets[LOSS_OBSERVED * horizon + lead];
	double median = compute_naive_quantile(head_case, false, lead, 0);
	double distance = get_floor(head_case, lead) - median;
	double slope =
		(compute_naive_quantile(head_case, false, lead, copysign(1e-6, distance)) - median) /
		copysign(1e-6, distance);
	double error =
		1 / (1 + exp(-1.65 * distance / slope)) - (observed <= get_floor(head_case, lead));

	return isnan(observed) ? 0
						   : head_case->loss_targets[LOSS_UNIT * horizon + lead] * error * error;
}

static double
compute_naive_loss(const HeadCase *head_case)
{
	static const double levels[] = {0.02, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.995};
	int horizon = head_case->head.horizon;
	double loss = 0;
	double weight_sum = 0;

	for (int level = 0; level < 8; level++)
	{
		double z = normal_quantile(levels[level]);
		double weight = pow(exp(-z * z / 2), -0.4);

		weight_sum += weight / 4;
		for (int i = 0; i < head_count_functions(&head_case->head) * horizon; i++)
		{
			int is_peak = i / horizon;
			double residual = head_case->loss_targets[LOSS_OBSERVED * horizon + i] -
							  fmax(get_floor(head_case, i),
								   compute_naive_quantile(head_case, is_peak, i % horizon, z));

			loss += isnan(residual) ? 0
									: get_lead_weight(&head_case->head, i) * weight * residual *
										  (levels[level] - (residual < 0));
		}
	}
	loss /= weight_sum;
	for (int lead = 0; lead < horizon && head_case->head.mean_loss_weight > 0; lead++)
		loss += head_case->head.mean_loss_weight * get_lead_weight(&head_case->head, lead) *
				compute_naive_mean_loss(head_case, lead);
	for (int lead = 0; lead < horizon && head_case->head.lacks_running_max; lead++)
		loss += compute_naive_floor_loss(head_case, lead);
	return loss / horizon;
}

static double
compute_point_loss(const HeadCase *head_case)
{
	float gradient[MAX_LEADS];

	return head_compute_loss(&head_case->head, head_case->outputs, head_case->loss_targets, 1,
							 gradient);
}

static void
check_gradient(HeadCase *head_case, double (*compute_loss)(const HeadCase *), float perturbation,
			   double tolerance)
{
	float gradient[DISTRIBUTION_ROW_COUNT * MAX_LEADS];

	assert_near(head_compute_loss(&head_case->head, head_case->outputs, head_case->loss_targets,
								  0.5F, gradient),
				compute_loss(head_case), 2e-4 * compute_loss(head_case));
	for (int i = 0; i < head_count_outputs(&head_case->head); i++)
	{
		float output = head_case->outputs[i];

		head_case->outputs[i] = output + perturbation;
		double upper_loss = compute_loss(head_case);

		head_case->outputs[i] = output - perturbation;
		assert_near(gradient[i],
					0.5 * (upper_loss - compute_loss(head_case)) /
						((output + perturbation) - (output - perturbation)),
					tolerance);
		head_case->outputs[i] = output;
	}
}

static void
test_river_head_matches_naive_loss_and_gradient(void **state)
{
	while (select_next_simd_level())
	{
		Random random = random_create(2, 0);
		HeadCase head_case;

		generate_case(&random, river_head, &head_case);
		head_case.head.mean_loss_weight = 2.5F;
		head_case.loss_targets[LOSS_OBSERVED * RIVER_HORIZON + 1] = 4;
		check_gradient(&head_case, compute_naive_loss, 1e-4F, 2e-4);
	}
}

static void
test_quantile_head_matches_naive_loss_and_gradient(void **state)
{
	while (select_next_simd_level())
	{
		Random random = random_create(1, 0);
		HeadCase head_case;

		for (int i = 0; i < 10; i++)
		{
			generate_case(&random, (Head){.horizon = horizons[i % 5], .lacks_running_max = i >= 5},
						  &head_case);
			check_gradient(&head_case, compute_naive_loss, 1e-5F, 2e-4);
		}
	}
}

static void
test_point_head_matches_numerical_gradient(void **state)
{
	Random random = random_create(2, 0);
	HeadCase head_case;

	for (int activation = ACTIVATION_TANH; activation <= ACTIVATION_SIGMOID; activation++)
	{
		generate_case(&random, (Head){.horizon = 7, .kind = HEAD_POINT, .activation = activation},
					  &head_case);
		check_gradient(&head_case, compute_point_loss, 0.1F, 1e-3);
	}
}

/* Returns a mixture of scenario_count distributions. head_case keeps the inputs of the last. */
static Forecast
generate_forecast(Random *random, Head head, int scenario_count, HeadCase *head_case)
{
	for (int i = 0; i < scenario_count; i++)
	{
		generate_case(random, head, head_case);
		head_decode(&head, head_case->outputs, head_case->loss_targets, head_case->interval_scales,
					head_case->distributions + (size_t) i * DISTRIBUTION_ROW_COUNT * head.horizon);
	}
	return (Forecast){.scenario_count = scenario_count,
					  .distributions = head_case->distributions,
					  .head = &head_case->head,
					  .scaler = {.offset = 100, .scale = 3}};
}

static void
test_forecast_mean_equals_integral_of_quantiles(void **state)
{
	while (select_next_simd_level())
	{
		Random random = random_create(3, 0);
		HeadCase head_case;

		for (int i = 0; i < 5; i++)
		{
			Head head = {.horizon = horizons[i], .transform = i % 3};
			Forecast forecast = generate_forecast(&random, head, 1, &head_case);

			for (int lead = 1; lead <= head.horizon; lead++)
			{
				double mean = 0;

				for (int step = 0; step < 2000; step++)
					mean += invert_transform(
								head.transform,
								compute_naive_quantile(&head_case, false, lead - 1,
													   normal_quantile((step + 0.5) / 2000))) /
							2000;
				assert_near(forecast_get_mean(&forecast, lead), 100 + 3 * mean,
							(head.transform == TRANSFORM_LOG ? 0.1 : 0.003) * mean);
			}
		}
	}
}

static void
test_exceedances_invert_quantiles_and_are_monotonic(void **state)
{
	Random random = random_create(4, 0);
	HeadCase head_case;

	for (int round = 0; round < 200; round++)
	{
		Forecast forecast = generate_forecast(&random, (Head){.horizon = 7, .transform = round % 3},
											  1 + round % 2, &head_case);
		double level = 0.001 + 0.998 * random_uniform(&random);
		double threshold = get_quantile_at_probability(&forecast, 4, level);
		Exceedance exceedances[7];

		forecast_get_exceedances(&forecast, 7, threshold, exceedances);
		assert_near(exceedances[3].at_lead, 1 - level, 2e-3);
		assert_true(get_quantile_at_probability(&forecast, 4, level * 0.9) < threshold);
		assert_near(exceedances[0].by_lead, exceedances[0].at_lead, 0);
		for (int lead = 2; lead <= 7; lead++)
		{
			assert_true(exceedances[lead - 1].by_lead >= exceedances[lead - 2].by_lead &&
						exceedances[lead - 1].by_lead <= 1);
			assert_true(exceedances[lead - 1].by_lead >= exceedances[lead - 1].at_lead);
		}
	}
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_river_head_matches_naive_loss_and_gradient),
		cmocka_unit_test(test_quantile_head_matches_naive_loss_and_gradient),
		runtime_test(test_point_head_matches_numerical_gradient),
		runtime_test(test_forecast_mean_equals_integral_of_quantiles),
		runtime_test(test_exceedances_invert_quantiles_and_are_monotonic),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
