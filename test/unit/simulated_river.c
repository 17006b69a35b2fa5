/*
 * simulated_river.c
 *		Simulated rivers and training helpers for the forecaster's tests.
 */
#include "unit/simulated_river.h"

#include <string.h>

#include "unit/testing.h"

static double
convert_step_to_days(const void *time_grid, int64_t step_index)
{
	return (double) step_index;
}

const Timeline daily_timeline = {.step_days = 1, .get_local_days = convert_step_to_days};

Series
river_simulate(int64_t seed, size_t day_count)
{
	Random random = random_create(seed, 0);
	Series series = {.name = "",
					 .column_count = RIVER_COLUMN_COUNT,
					 .row_count = day_count,
					 .rows = test_runtime.allocate(day_count, get_row_size(RIVER_COLUMN_COUNT))};
	double soil = 60;
	double channel = 10;

	for (size_t day = 0; day < day_count; day++)
	{
		Row *row = series_get_row(&series, day);
		double temperature =
			12 - 8 * cos((double) day * 2 * M_PI / 365.25) + 2 * random_normal(&random);
		double rain = random_uniform(&random) < 0.35 ? -9 * log(1 - random_uniform(&random)) : 0;
		double runoff = rain * soil * soil / 14400;

		row->step_index = (int64_t) day;
		row->values[RIVER_FLOW] = 1 + 0.3 * channel * exp(0.04 * random_normal(&random));
		row->values[RIVER_RAIN] = rain;
		row->values[RIVER_TEMPERATURE] = temperature;
		soil = fmin(120, soil + rain - runoff) * (1 - 0.002 * fmax(0, temperature));
		channel = 0.7 * channel + runoff;
	}
	return series;
}

Series
river_copy(const Series *series)
{
	Series copy = *series;

	copy.rows = test_runtime.allocate(series->row_count, get_row_size(series->column_count));
	memcpy(copy.rows, series->rows, series->row_count * get_row_size(series->column_count));
	return copy;
}

Schema
river_create_schema(ColumnRole covariate_role, bool is_pooled)
{
	ColumnSpec *columns = test_runtime.allocate(RIVER_COLUMN_COUNT, sizeof(ColumnSpec));

	columns[RIVER_FLOW] = (ColumnSpec){.name = "flow", .role = ROLE_TARGET};
	columns[RIVER_RAIN] = (ColumnSpec){.name = "rain", .role = covariate_role};
	columns[RIVER_TEMPERATURE] = (ColumnSpec){.name = "temperature", .role = covariate_role};
	return (Schema){.time_column = "day",
					.series_column = is_pooled ? "gauge" : "",
					.time_zone = "",
					.grid = {.unit = STEP_DAYS, .count = 1, .anchor_day = 1},
					.column_count = RIVER_COLUMN_COUNT,
					.columns = columns};
}

ForecastOptions
river_get_options(void)
{
	ForecastOptions options = AUTOMATIC_FORECAST_OPTIONS;

	options.members = 1;
	options.network.epochs = 3;
	options.network.depth = 1;
	options.network.hidden[0] = 12;
	return options;
}

TrainingResult
river_train(const Schema *schema, Series *series, int series_count, int horizon,
			const ForecastOptions *options)
{
	TrainingResult result = forecaster_train(
		&test_runtime, schema,
		&(Dataset){.timeline = daily_timeline, .series_count = series_count, .series = series},
		horizon, options);

	assert_int_equal(result.outcome, TRAINING_DONE);
	return result;
}

const Forecast *
river_forecast(const Forecaster *model, const Series *series, int64_t step_index, InputMask mask)
{
	Predictor *predictor = predictor_create(&test_runtime, model, &daily_timeline);

	predictor_set_mask(predictor, mask);
	predictor_open(predictor, series, NULL, &step_index, 1);
	return predictor_next(predictor);
}
