/*
 * test_forecaster.c
 *		Tests training, forecasting and fine-tuning on simulated rivers, without a server.
 */
#include "forecast/retraining/retraining.h"
#include "unit/testing.h"

#include "forecast/validation/validation.h"
#include "unit/simulated_river.h"

#define DAY_COUNT 1100
#define TRAINING_DAY_COUNT 900
#define HORIZON 5

static const InputMask no_mask = {0};

static Forecaster *
train_on_training_period(const Series *river, ColumnRole covariate_role)
{
	Schema schema = river_create_schema(covariate_role, false);
	ForecastOptions options = river_get_options();
	Series training_rows = *river;

	training_rows.row_count = TRAINING_DAY_COUNT;
	return river_train(&schema, &training_rows, 1, HORIZON, &options).model;
}

static void
assert_same_forecast(const Forecast *a, const Forecast *b)
{
	for (int lead = 1; lead <= HORIZON; lead++)
	{
		assert_near(forecast_get_mean(a, lead), forecast_get_mean(b, lead), 1e-4);
		assert_near(get_quantile_at_probability(a, lead, 0.9),
					get_quantile_at_probability(b, lead, 0.9), 1e-4);
	}
}

static void
set_observations(const Series *series, int column, int64_t first, int64_t last, double value)
{
	for (size_t i = series_seek(series, first); i < series_seek(series, last + 1); i++)
		series_get_row(series, i)->values[column] = value;
}

static void
test_forecast_reads_only_its_window(void **state)
{
	Series river = river_simulate(1, DAY_COUNT);

	for (int role = ROLE_PAST_COVARIATE; role <= ROLE_FUTURE_COVARIATE; role++)
	{
		const Forecaster *model = train_on_training_period(&river, role);

		for (int64_t step_index = 1080; step_index < 1100; step_index += 7)
		{
			Series modified = river_copy(&river);

			for (int column = 0; column < RIVER_COLUMN_COUNT; column++)
			{
				bool is_future_covariate = column != RIVER_FLOW && role == ROLE_FUTURE_COVARIATE;

				set_observations(&modified, column, 0, step_index - model->lookback, 77);
				set_observations(&modified, column,
								 step_index + 1 + (is_future_covariate ? HORIZON : 0), DAY_COUNT,
								 77);
			}
			assert_same_forecast(river_forecast(model, &river, step_index, no_mask),
								 river_forecast(model, &modified, step_index, no_mask));
		}
	}
}

static void
test_forecast_treats_masked_input_as_missing(void **state)
{
	Series river = river_simulate(2, DAY_COUNT);
	Series with_gaps = river_copy(&river);
	const Forecaster *model = train_on_training_period(&river, ROLE_FUTURE_COVARIATE);

	set_observations(&with_gaps, RIVER_FLOW, 998, 1000, NAN);
	for (int column = RIVER_RAIN; column < RIVER_COLUMN_COUNT; column++)
	{
		set_observations(&with_gaps, column, 999, 1000, NAN);
		set_observations(&with_gaps, column, 1004, 1005, NAN);
	}

	const Forecast *missing = river_forecast(model, &with_gaps, 1000, no_mask);

	assert_same_forecast(
		missing,
		river_forecast(model, &river, 1000,
					   (InputMask){.target_steps = 3, .covariate_steps = 2, .trailing_leads = 2}));
	assert_int_equal(missing->status_flags & ~FLAG_BEYOND_RANGE,
					 FLAG_STALE_TARGET | FLAG_GAPS | FLAG_NO_FUTURE_WEATHER);
}

static void
test_forecast_forward_fills_sparse_column(void **state)
{
	Series filled = river_simulate(3, DAY_COUNT);
	Series sparse = river_copy(&filled);
	Schema schema = river_create_schema(ROLE_FUTURE_COVARIATE, false);
	ForecastOptions options = river_get_options();

	schema.columns[RIVER_TEMPERATURE].sampling_interval = 3 * DAY_MICROSECONDS;
	for (int64_t day = 0; day < DAY_COUNT; day += 3)
	{
		set_observations(&filled, RIVER_TEMPERATURE, day + 1, day + 2,
						 series_get_value(&filled, day, RIVER_TEMPERATURE));
		set_observations(&sparse, RIVER_TEMPERATURE, day + 1, day + 2, NAN);
	}

	const Forecaster *model = river_train(&schema, &sparse, 1, HORIZON, &options).model;
	const Forecast *forecast = river_forecast(model, &sparse, 1000, no_mask);

	assert_same_forecast(forecast, river_forecast(model, &filled, 1000, no_mask));
	assert_int_equal(forecast->status_flags & (FLAG_GAPS | FLAG_NO_FUTURE_WEATHER), 0);
}

static void
test_intervals_keep_coverage_and_widen_without_future_covariates(void **state)
{
	Series river = river_simulate(4, 2500);
	Series training_rows = series_truncate(&river, TRAINING_DAY_COUNT - 1);
	Schema schema = river_create_schema(ROLE_FUTURE_COVARIATE, false);
	ForecastOptions options = AUTOMATIC_FORECAST_OPTIONS;

	/* Calibration compensates for the overfitting of the default local network. */
	options.pretrained = false;

	const Forecaster *model = river_train(&schema, &training_rows, 1, HORIZON, &options).model;
	const InputMask masks[] = {no_mask, {.trailing_leads = HORIZON}};
	double widths[2] = {0};

	for (int i = 0; i < 2; i++)
	{
		double coverage = 0;

		for (int64_t step_index = TRAINING_DAY_COUNT; step_index < TRAINING_DAY_COUNT + 1500;
			 step_index += 5)
		{
			const Forecast *forecast = river_forecast(model, &river, step_index, masks[i]);
			double observed = series_get_value(&river, step_index + 4, RIVER_FLOW);
			double lower = get_quantile_at_probability(forecast, 4, 0.05);
			double upper = get_quantile_at_probability(forecast, 4, 0.95);

			coverage += (observed >= lower && observed <= upper) / 300.0;
			widths[i] += upper - lower;
		}
		assert_near(coverage, 0.9, 0.08);
	}
	assert_true(widths[1] > 1.5 * widths[0]);
}

static void
test_intervals_are_calibrated_on_long_history(void **state)
{
	Series river = river_simulate(12, 9000);
	Series training_rows = river;
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
	ForecastOptions options = river_get_options();

	training_rows.row_count = 6000;
	options.network.validation = 0.4;

	const Forecaster *model = river_train(&schema, &training_rows, 1, HORIZON, &options).model;
	const ValidationResult *validation =
		validate_model(&test_runtime, model,
					   &(Dataset){.timeline = daily_timeline, .series_count = 1, .series = &river},
					   (ValidationSpec){.period = {6000, MAX_STEP_INDEX}, .max_pairs = SIZE_MAX});

	assert_near(validation->series[0].required_interval_scale, 1, 0.08);
}

static void
test_forecast_extrapolates_beyond_historical_maximum(void **state)
{
	Series river = river_simulate(5, DAY_COUNT);
	const Forecaster *model = train_on_training_period(&river, ROLE_FUTURE_COVARIATE);
	double max_rain = summarize_column(&test_runtime, &river, RIVER_RAIN, 0, DAY_COUNT).max;
	double previous_flow = summarize_column(&test_runtime, &river, RIVER_FLOW, 0, DAY_COUNT).max;

	for (int multiple = 2; multiple <= 4; multiple++)
	{
		set_observations(&river, RIVER_RAIN, 1001, 1001, multiple * max_rain);

		const Forecast *forecast = river_forecast(model, &river, 1000, no_mask);

		assert_true(forecast_get_mean(forecast, 2) > 1.1 * previous_flow);
		assert_true(forecast->status_flags & FLAG_BEYOND_RANGE);
		previous_flow = forecast_get_mean(forecast, 2);
	}
}

static TrainingOutcome
fine_tune_on_scaled_flow(Forecaster *live_model, const Series *river, size_t day_count,
						 double factor, double shift)
{
	Series modified = river_copy(river);

	modified.row_count = TRAINING_DAY_COUNT + day_count;
	for (size_t day = TRAINING_DAY_COUNT; day < modified.row_count; day++)
		series_get_row(&modified, day)->values[RIVER_FLOW] =
			factor * series_get_row(river, day)->values[RIVER_FLOW] + shift;
	return forecaster_retrain(
			   &test_runtime, live_model,
			   &(Dataset){.timeline = daily_timeline, .series_count = 1, .series = &modified},
			   forecaster_train)
		.outcome;
}

static void
test_fine_tuning_accepts_valid_rows_and_rejects_anomalous_rows(void **state)
{
	Series river = river_simulate(6, DAY_COUNT);
	Forecaster *live_model = train_on_training_period(&river, ROLE_PAST_COVARIATE);

	for (size_t day_count = 30; day_count <= 180; day_count += 150)
	{
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 1, 0),
						 TRAINING_DONE);
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 1.5, 0),
						 TRAINING_DONE);
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 35.3, 0),
						 TRAINING_REJECTED);
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 1000, 0),
						 TRAINING_REJECTED);
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 0, 0),
						 TRAINING_REJECTED);
		assert_int_equal(fine_tune_on_scaled_flow(live_model, &river, day_count, 0, 2),
						 TRAINING_REJECTED);
	}
}

static void
test_fine_tuning_skips_only_the_anomalous_series(void **state)
{
	Series rivers[] = {river_simulate(7, 500), river_simulate(8, 500), river_simulate(9, 500)};
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, true);
	ForecastOptions options = river_get_options();

	rivers[0].name = "a";
	rivers[1].name = "b";
	rivers[2].name = "c";
	rivers[1].row_count = rivers[2].row_count = 470;

	Forecaster *live_model = river_train(&schema, rivers + 1, 2, HORIZON, &options).model;

	rivers[1].row_count = rivers[2].row_count = 500;
	set_observations(&rivers[1], RIVER_FLOW, 470, 500, 9000);

	TrainingResult result = forecaster_retrain(
		&test_runtime, live_model,
		&(Dataset){.timeline = daily_timeline, .series_count = 3, .series = rivers},
		forecaster_train);

	assert_int_equal(result.outcome, TRAINING_DONE);
	assert_memory_equal(result.is_series_worse, ((bool[]){false, true, false}), 3);
	assert_int_equal(forecaster_find_series(result.model, "a")->last_step, 499);
	assert_int_equal(forecaster_find_series(result.model, "b")->last_step, 469);
	assert_int_equal(forecaster_find_series(result.model, "c")->last_step, 499);
}

static void
test_training_memory_is_independent_of_gap_length(void **state)
{
	Series river = river_simulate(10, TRAINING_DAY_COUNT);

	train_on_training_period(&river, ROLE_PAST_COVARIATE);

	size_t peak_bytes_without_gap = test_runtime_usage.peak_bytes;

	for (size_t day = TRAINING_DAY_COUNT / 2; day < TRAINING_DAY_COUNT; day++)
		series_get_row(&river, day)->step_index += 1000000000;
	train_on_training_period(&river, ROLE_PAST_COVARIATE);
	assert_true(test_runtime_usage.peak_bytes < 3 * peak_bytes_without_gap);
}

static void
test_forecast_is_unchanged_by_serialization(void **state)
{
	Series river = river_simulate(11, DAY_COUNT);
	const Forecaster *model = train_on_training_period(&river, ROLE_FUTURE_COVARIATE);
	size_t size = envelope_get_size(&test_runtime, forecaster_serialize, model);
	unsigned char *bytes = test_runtime.allocate(size, 1);
	Forecaster decoded = {0};

	assert_null(envelope_encode(&test_runtime, WEIGHTS_FORECASTER, forecaster_serialize, model,
								bytes, size));
	assert_null(envelope_decode(&test_runtime, forecaster_serialize, &decoded, bytes, size));
	assert_same_forecast(river_forecast(&decoded, &river, 1000, no_mask),
						 river_forecast(model, &river, 1000, no_mask));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_forecast_reads_only_its_window),
		runtime_test(test_forecast_treats_masked_input_as_missing),
		runtime_test(test_forecast_forward_fills_sparse_column),
		runtime_test(test_intervals_keep_coverage_and_widen_without_future_covariates),
		runtime_test(test_intervals_are_calibrated_on_long_history),
		runtime_test(test_forecast_extrapolates_beyond_historical_maximum),
		runtime_test(test_fine_tuning_accepts_valid_rows_and_rejects_anomalous_rows),
		runtime_test(test_fine_tuning_skips_only_the_anomalous_series),
		runtime_test(test_training_memory_is_independent_of_gap_length),
		runtime_test(test_forecast_is_unchanged_by_serialization),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
