/*
 * test_features.c
 *		Tests features, column classification, the rainfall-runoff model and the linear baseline
 *		against naive computations and known results.
 */
#include "unit/testing.h"

#include "forecast/features/column_classification.h"
#include "forecast/features/feature_extraction.h"
#include "unit/naive_features.h"
#include "unit/simd_levels.h"
#include "unit/simulated_river.h"

#define DAY_COUNT 800
#define HORIZON 5
#define MAX_LAG 30
#define MAX_FEATURES 1000

/* A river with a weekly cycle, and a missing value in about one row in five. */
static Series
simulate_river_with_gaps(void)
{
	Series series = river_simulate(1, DAY_COUNT);
	Random random = random_create(1, 1);

	for (size_t day = 0; day < DAY_COUNT; day++)
	{
		double *values = series_get_row(&series, day)->values;

		values[RIVER_FLOW] += day % 7 == 0 ? 2 : 0;
		if (random_uniform(&random) < 0.2)
			values[random_index(&random, RIVER_COLUMN_COUNT)] = NAN;
	}
	return series;
}

/* Compares every feature at one issue time, and counts the nonzero ones by kind. */
static void
check_issue_time(FeatureContext *context, NaiveContext naive, int *nonzero_counts)
{
	const FeatureSpec *spec = naive.spec;
	float *values = test_runtime.allocate(spec->feature_count, sizeof(float));

	dense_window_load(context->window, naive.series, naive.parameters, naive.issue_step,
					  naive.issue_step);
	assert_true(feature_context_seek(context, naive.issue_step, NULL, naive.mask));
	extract_features(context, values);
	if (spec->has_runoff_model)
		naive_simulate_runoff(&naive);
	for (int i = 0; i < spec->feature_count; i++)
	{
		const Feature *feature = &spec->features[i];
		double expected = naive_compute_feature(&naive, feature);
		double actual = values[i] / feature->gain + feature->center;

		if (!(fabs(actual - expected) <= 1e-4))
			fail_msg("kind %d, column %d, offsets %d .. %d, variant %d at step %d: "
					 "expected %.8g, got %.8g",
					 feature->kind, feature->column, feature->first_offset, feature->last_offset,
					 feature->variant, (int) naive.issue_step, expected, actual);
		nonzero_counts[feature->kind] += fabs(expected) > 0.01;
	}
	test_runtime.release(naive.reservoirs);
	test_runtime.release(naive.root_flows);
	test_runtime.release(values);
}

/* Checks issue times throughout series, without and with input masks. */
static void
check_features(const FeatureSpec *spec, const SeriesParameters *parameters, const Series *series,
			   int *nonzero_counts)
{
	const InputMask masks[] = {
		{0}, {.target_steps = 2}, {.target_steps = 1, .covariate_steps = 3, .trailing_leads = 2}};
	Schema schema = river_create_schema(ROLE_FUTURE_COVARIATE, false);
	FeatureContext *context = feature_context_create(&test_runtime, &schema, spec, &daily_timeline);

	for (int64_t issue_step = 3; issue_step < DAY_COUNT; issue_step += 13)
		for (size_t i = 0; i < sizeof(masks) / sizeof(masks[0]); i++)
			check_issue_time(context,
							 (NaiveContext){.spec = spec,
											.parameters = parameters,
											.series = series,
											.issue_step = issue_step,
											.mask = masks[i]},
							 nonzero_counts);
}

static void
test_features_of_trained_model_match_naive_computation(void **state)
{
	Series series = simulate_river_with_gaps();
	Schema schema = river_create_schema(ROLE_FUTURE_COVARIATE, false);
	ForecastOptions options = river_get_options();
	const Forecaster *model = river_train(&schema, &series, 1, HORIZON, &options).model;
	int nonzero_counts[FEATURE_KIND_COUNT] = {0};

	check_features(&model->spec, &model->trained_series[0], &series, nonzero_counts);
	assert_true(nonzero_counts[FEATURE_SCALED_CHANGE] && nonzero_counts[FEATURE_WINDOW_MEAN] &&
				nonzero_counts[FEATURE_FUTURE_MEAN] && nonzero_counts[FEATURE_SEASONAL_LAG]);
}

/* Appends a feature of kind for each column and variant in the inclusive ranges. */
static void
add_features(FeatureSpec *spec, int kind, const int columns[2], const int offsets[2],
			 const int variants[2])
{
	for (int column = columns[0]; column <= columns[1]; column++)
		for (int variant = variants[0]; variant <= variants[1]; variant++)
		{
			assert_true(spec->feature_count < MAX_FEATURES);
			spec->features[spec->feature_count++] = (Feature){.kind = kind,
															  .column = column,
															  .first_offset = offsets[0],
															  .last_offset = offsets[1],
															  .variant = variant,
															  .center = 0.25F,
															  .gain = 2};
		}
}

/* Appends features of kind, with offsets inside and at the limits of its FeatureBounds. */
static void
add_features_of_kind(FeatureSpec *spec, int kind)
{
	static const int lags[][2] = {{0, 0}, {2, 2},           {0, 1},
								  {3, 9}, {0, MAX_LAG - 1}, {MAX_LAG - 1, MAX_LAG - 1}};
	static const int leads[][2] = {{1, 1}, {2, 2},       {1, 2},
								   {2, 4}, {1, HORIZON}, {HORIZON, HORIZON}};
	static const int leads_and_periods[][2] = {{1, 1}, {2, 2},       {1, 4},
											   {3, 3}, {HORIZON, 1}, {HORIZON, 4}};
	const int all_columns[] = {RIVER_FLOW, RIVER_TEMPERATURE};
	const int covariates[] = {RIVER_RAIN, RIVER_TEMPERATURE};
	const int target[] = {RIVER_FLOW, RIVER_FLOW};
	const int no_variant[] = {0, 0};
	const int weekly[] = {SEASON_WEEK, SEASON_WEEK};

	for (size_t i = 0; i < sizeof(lags) / sizeof(lags[0]); i++)
		switch (feature_kinds[kind].bounds)
		{
			case BOUNDS_LAGS:
				add_features(spec, kind, all_columns, lags[i], no_variant);
				break;
			case BOUNDS_LEADS:
			case BOUNDS_LEAD:
				add_features(spec, kind, covariates, leads[i], no_variant);
				break;
			case BOUNDS_SEASONAL_LEAD:
				add_features(spec, kind, covariates, leads_and_periods[i], weekly);
				break;
			case BOUNDS_HARMONIC:
				add_features(spec, kind, target, leads[i], (int[]){0, 2 * SEASON_COUNT - 1});
				break;
			case BOUNDS_SEASONAL_LAGS:
				add_features(spec, kind, target, leads_and_periods[i], weekly);
				break;
			case BOUNDS_RUNOFF_LEAD:
				add_features(spec, kind, target, leads[i], no_variant);
				break;
			case BOUNDS_RUNOFF_LAGS:
				add_features(spec, kind, target, lags[i], (int[]){0, RESERVOIR_COUNT - 1});
				break;
		}
}

static RunoffModel
create_random_runoff_model(void)
{
	Random random = random_create(5, 0);
	RunoffModel model = {.climatology = {0.1F, -1.2F, 0.3F}};

	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
	{
		for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
			model.parameters[i][set] = runoff_decode_parameter(i, (float) random_uniform(&random));
		model.offset[set] = (float) -random_uniform(&random);
		model.gain[set] = (float) (0.5 + random_uniform(&random));
	}
	return model;
}

/* No trained model uses every kind, so this builds a spec from the list of kinds. */
static void
test_features_of_every_kind_match_naive_computation(void **state)
{
	ColumnProperties properties[] = {
		[RIVER_FLOW] = {.kind = COLUMN_FLOW},
		[RIVER_RAIN] = {.kind = COLUMN_RAIN, .transform = TRANSFORM_SQRT, .is_runoff_rain = true},
		[RIVER_TEMPERATURE] = {.kind = COLUMN_CONTINUOUS, .transform = TRANSFORM_NONE}};
	FeatureSpec spec = {.horizon = HORIZON,
						.column_count = RIVER_COLUMN_COUNT,
						.properties = properties,
						.max_lag = MAX_LAG,
						.has_runoff_model = true,
						.restart_steps = 64,
						.temperature_column = RIVER_TEMPERATURE,
						.season_steps = {[SEASON_WEEK] = 7},
						.features = test_runtime.allocate(MAX_FEATURES, sizeof(Feature))};
	RunoffModel runoff_model = create_random_runoff_model();
	ColumnScaler scalers[RIVER_COLUMN_COUNT];
	SeriesParameters parameters = {.scalers = scalers, .runoff_model = &runoff_model};
	Series series = simulate_river_with_gaps();
	int nonzero_counts[FEATURE_KIND_COUNT] = {0};

	/* Long gaps: shorter than the look-back in the target, and longer in the covariates. */
	for (size_t day = 0; day < 20; day++)
		series_get_row(&series, 200 + day)->values[RIVER_FLOW] = NAN;
	for (size_t day = 0; day < 50; day++)
	{
		series_get_row(&series, 400 + day)->values[RIVER_RAIN] = NAN;
		series_get_row(&series, 600 + day)->values[RIVER_TEMPERATURE] = NAN;
	}
	for (int kind = 0; kind < FEATURE_KIND_COUNT; kind++)
		add_features_of_kind(&spec, kind);
	for (int transform = TRANSFORM_NONE; transform <= TRANSFORM_LOG; transform++)
	{
		properties[RIVER_FLOW].transform = transform;
		series_parameters_fit_scalers(&test_runtime, &spec, &series, 0, DAY_COUNT, &parameters);
		check_features(&spec, &parameters, &series, nonzero_counts);
	}
	for (int kind = 0; kind < FEATURE_KIND_COUNT; kind++)
		if (nonzero_counts[kind] == 0)
			fail_msg("feature kind %d was never compared with a nonzero value", kind);
}

static void
test_classification_identifies_column_kinds(void **state)
{
	Series series = river_simulate(2, DAY_COUNT);
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
	ColumnClassification classification = classify_columns(
		&test_runtime, &schema,
		&(Dataset){.timeline = daily_timeline, .series_count = 1, .series = &series});

	assert_int_equal(classification.properties[RIVER_FLOW].kind, COLUMN_FLOW);
	assert_int_equal(classification.properties[RIVER_RAIN].kind, COLUMN_RAIN);
	assert_true(classification.has_rain && classification.properties[RIVER_RAIN].is_runoff_rain);
	assert_int_equal(classification.temperature_column, RIVER_TEMPERATURE);
	assert_int_equal(classification.season_steps[SEASON_WEEK], 0);
}

static double
sum_stored_water(const float *parameters, const float *reservoirs, size_t set)
{
	double water = 0;

	for (size_t reservoir = 0; reservoir < RESERVOIR_COUNT; reservoir++)
		water += reservoirs[reservoir * RUNOFF_SET_COUNT + set] *
				 (reservoir <= RESERVOIR_HIGH_SNOW ? 1.0 / 3
				  : reservoir == RESERVOIR_SOIL
					  ? parameters[(size_t) RUNOFF_SOIL_CAPACITY * RUNOFF_SET_COUNT + set]
					  : 1);
	return water;
}

/* Without evaporation or snowfall correction, total rain equals outflow plus storage. */
static void
test_runoff_model_conserves_water(void **state)
{
	enum
	{
		STEP_COUNT = 500
	};
	static Forcing forcing[STEP_COUNT];
	static float flows[STEP_COUNT][RUNOFF_SET_COUNT];
	static float reservoirs[STEP_COUNT][RESERVOIR_COUNT * RUNOFF_SET_COUNT];
	const float empty[RESERVOIR_COUNT * RUNOFF_SET_COUNT] = {0};
	Random random = random_create(3, 0);
	RunoffModel runoff_model;
	double total_rain = 0;

	for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
		for (int set = 0; set < RUNOFF_SET_COUNT; set++)
			runoff_model.parameters[i][set] =
				i == RUNOFF_EVAPORATION ? 0
				: i == RUNOFF_SNOWFALL_CORRECTION
					? 1
					: runoff_decode_parameter(i, (float) random_uniform(&random));
	for (int step = 0; step < STEP_COUNT; step++)
	{
		forcing[step] = (Forcing){.rain = step % 3 == 0 ? 9 * (float) random_uniform(&random) : 0,
								  .temperature = 2 * sinf((float) step / 40)};
		total_rain += 0.5 * forcing[step].rain;
	}
	while (select_next_simd_level())
	{
		runoff_simulate(&(RunoffSimulation){.lane_count = RUNOFF_SET_COUNT,
											.step_days = 0.5F,
											.parameters = runoff_model.parameters[0],
											.initial_reservoirs = empty,
											.forcing = forcing,
											.step_count = STEP_COUNT,
											.sqrt_flows = flows[0],
											.reservoirs = reservoirs[0]});
		for (size_t set = 0; set < RUNOFF_SET_COUNT; set++)
		{
			double water =
				sum_stored_water(runoff_model.parameters[0], reservoirs[STEP_COUNT - 1], set);

			for (int step = 0; step < STEP_COUNT; step++)
				water += 0.5 * flows[step][set] * flows[step][set];
			assert_near(water, total_rain, 1e-3 * total_rain);
		}
	}
}

static void
test_linear_baseline_recovers_known_coefficients(void **state)
{
	enum
	{
		ROW_COUNT = 20000
	};
	Feature features[] = {{.baseline_lead = 1, .baseline_period = 1}, {.baseline_lead = 2}, {0}};
	FeatureSpec spec = {.horizon = 2, .feature_count = 3, .features = features};
	FeatureSample sample = {ROW_COUNT, test_runtime.allocate(ROW_COUNT, 3 * sizeof(float)),
							test_runtime.allocate(ROW_COUNT, 2 * sizeof(float))};
	Random random = random_create(4, 0);

	for (size_t row = 0; row < ROW_COUNT; row++)
	{
		float *x = sample.features + 3 * row;

		for (int i = 0; i < 3; i++)
			x[i] = (float) random_normal(&random);
		sample.changes[2 * row] = row % 5 == 0 ? NAN : 0.5F + 2 * x[0] + 0.3F * x[2];
		sample.changes[2 * row + 1] = x[0] - 3 * x[1] + 0.6F * x[2];
	}

	const LinearBaseline *baselines =
		linear_baseline_fit(&test_runtime, &spec, &sample, (float[MAX_COLUMNS]){0});

	assert_near(linear_baseline_predict_change(&baselines[0], (float[]){1, 1, 1}), 2.5, 0.02);
	assert_near(linear_baseline_predict_change(&baselines[1], (float[]){1, 1, 1}), -2, 0.02);
	assert_near(baselines[0].rmse, 0.3, 0.03);
	assert_near(baselines[1].unexplained_fraction, 0.36 / 10.36, 0.005);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_features_of_trained_model_match_naive_computation),
		runtime_test(test_features_of_every_kind_match_naive_computation),
		runtime_test(test_classification_identifies_column_kinds),
		runtime_test(test_runoff_model_conserves_water),
		runtime_test(test_linear_baseline_recovers_known_coefficients),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
