/*
 * test_river.c
 *		Tests the river inputs against naive formulas, and the pretrained network on simulated
 *rivers.
 */
#include "unit/testing.h"

#include "forecast/model/river_network.h"
#include "forecast/training/pretrained_weights.h"
#include "math/paired_moments.h"
#include "unit/simd_levels.h"
#include "unit/simulated_river.h"

#define DAY_COUNT 500

static RiverDay *
simulate_days(int seed)
{
	Series river = river_simulate(seed, DAY_COUNT);
	RiverDay *days = test_runtime.allocate(DAY_COUNT, sizeof(RiverDay));

	for (size_t i = 0; i < DAY_COUNT; i++)
	{
		const double *values = series_get_row(&river, i)->values;

		days[i].flow = i % 50 == 49 ? NAN : (float) values[RIVER_FLOW];
		days[i].weather =
			(RiverWeather){(float) values[RIVER_RAIN], (float) values[RIVER_TEMPERATURE] - 8};
	}
	river_days_simulate(days, DAY_COUNT);
	return days;
}

/* Reservoir 5 melts at 3 degrees and holds 150 mm. */
static void
test_reservoirs_match_naive_simulation(void **state)
{
	while (select_next_simd_level())
	{
		const RiverDay *days = simulate_days(1);
		double snow = 0;
		double max_snow = 0;
		double soil = 0.6 * 150;

		for (const RiverDay *day = days; day < days + DAY_COUNT; day++)
		{
			double warmth = day->weather.temperature - 3;
			double snowfall = day->weather.rain * fmax(0, fmin(1, (2 - warmth) / 4));
			double melt = fmin(snow + snowfall, fmax(0, 3 * (warmth + 0.5)));
			double water = day->weather.rain - snowfall + melt;
			double runoff = water * pow(fmin(1, (soil + water / 2) / 150), 3);

			snow += snowfall - melt;
			max_snow = fmax(max_snow, snow);
			soil = fmin(150, soil + water - runoff - 0.16 * fmax(0, warmth + 6) * soil / 150);
			assert_near(day->state.runoff[5], runoff, 0.01);
			assert_near(day->state.snow[5], snow, 0.01);
			assert_near(day->state.runoff[0], day->weather.rain, 1e-4);
		}
		assert_true(max_snow > 20);
	}
}

static void
test_signatures_match_naive_statistics(void **state)
{
	const RiverDay *days = simulate_days(2);
	SignatureSums sums = {0};
	PairedMoments moments = {0};
	float signatures[SIGNATURE_COUNT];
	double squares = 0;
	double rise_count = 0;

	for (int i = 2; i < DAY_COUNT; i++)
	{
		if (isnan(days[i].flow + days[i - 1].flow))
			continue;
		moments_add(&moments, sqrtf(days[i].flow), sqrtf(days[i].state.smoothed_runoff[2][7]));
		squares += pow(days[i].flow, 2);
		rise_count += days[i].flow > days[i - 1].flow;
	}
	signature_sums_add(&sums, days, 0, 99);
	signature_sums_add(&sums, days, 100, DAY_COUNT - 1);
	assert_near(compute_signatures(&sums, signatures), sqrt(squares / moments.count), 1e-3);
	assert_near((signatures[7] + 1.5) / 5, rise_count / moments.count, 1e-5);
	assert_near((signatures[SIGNATURE_COUNT - 1] + 1.5) / 3,
				moments.cross_products / sqrt(moments.observed_squares * moments.forecast_squares),
				0.01);
}

static void
encode_inputs(const RiverDay *days, float *inputs)
{
	SignatureSums sums = {0};
	RiverIssue issue = {.days = days, .issue_index = 300, .latest_index = 300, .sums = &sums};

	signature_sums_add(&sums, days, 0, issue.latest_index);
	for (int i = 0; i <= RIVER_INPUT_COUNT; i++)
		inputs[i] = NAN;
	river_encode_inputs(&issue, inputs);
}

static void
test_inputs_are_independent_of_flow_unit_and_of_later_days(void **state)
{
	RiverDay *days = simulate_days(3);
	float expected[RIVER_INPUT_COUNT + 1];
	float actual[RIVER_INPUT_COUNT + 1];

	encode_inputs(days, expected);
	for (int i = 0; i < DAY_COUNT; i++)
		days[i] = i <= 300 ? (RiverDay){.flow = 35 * days[i].flow, .weather = days[i].weather}
						   : (RiverDay){0};
	river_days_simulate(days, DAY_COUNT);
	encode_inputs(days, actual);
	for (int i = 0; i < RIVER_INPUT_COUNT; i++)
		assert_near(actual[i], expected[i], 2e-3);
	assert_true(isnan(actual[RIVER_INPUT_COUNT]));
}

static void
test_pretrained_network_fits_the_inputs(void **state)
{
	const Mlp *network = load_pretrained_river_network(&test_runtime);

	assert_non_null(network);
	assert_int_equal(network->shape.inputs, RIVER_INPUT_COUNT);
	assert_int_equal(network->shape.outputs, head_count_outputs(&river_head));
}

/* The effect of the river network must fade over the leads after its horizon. */
static void
test_long_horizon_has_no_jump(void **state)
{
	Series river = river_simulate(4, DAY_COUNT);
	Series training_rows = series_truncate(&river, series_get_row(&river, 99)->step_index);
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
	Forecaster *model =
		river_train(&schema, &training_rows, 1, 40, &(ForecastOptions) AUTOMATIC_FORECAST_OPTIONS)
			.model;
	int64_t step_index = series_get_row(&river, 300)->step_index;
	const Forecast *blended = river_forecast(model, &river, step_index, (InputMask){0});

	assert_int_equal(model->component_count, 2);
	model->components[1].weight = 0;

	const Forecast *local = river_forecast(model, &river, step_index, (InputMask){0});
	double effects[41];

	for (int lead = 1; lead <= 40; lead++)
	{
		size_t index = DISTRIBUTION_VALUE * 40 + lead - 1;

		effects[lead] = fabsf(blended->distributions[index] - local->distributions[index]);
	}
	assert_true(effects[RIVER_HORIZON] > 0.01);
	assert_true(effects[RIVER_HORIZON + 1] > 0.8 * effects[RIVER_HORIZON]);
	assert_true(effects[40] < 0.05 * effects[RIVER_HORIZON]);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_reservoirs_match_naive_simulation),
		runtime_test(test_signatures_match_naive_statistics),
		runtime_test(test_inputs_are_independent_of_flow_unit_and_of_later_days),
		runtime_test(test_pretrained_network_fits_the_inputs),
		runtime_test(test_long_horizon_has_no_jump),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
