/*
 * simulated_river.h
 *		Simulated rivers and training helpers for the forecaster's tests.
 */
#ifndef FLOOD_TEST_SIMULATED_RIVER_H
#define FLOOD_TEST_SIMULATED_RIVER_H

#include "forecast/model/predictor.h"
#include "forecast/training/trainer.h"
#include "math/normal.h"

enum
{
	RIVER_FLOW,
	RIVER_RAIN,
	RIVER_TEMPERATURE,
	RIVER_COLUMN_COUNT
};

extern const Timeline daily_timeline;

/*
 * One row per day from step index 0. Rain fills a soil reservoir, and runoff grows with its level.
 */
extern Series river_simulate(int64_t seed, size_t day_count);

extern Series river_copy(const Series *series);
extern Schema river_create_schema(ColumnRole covariate_role, bool is_pooled);

/* Options for a single small member and few epochs. */
extern ForecastOptions river_get_options(void);

/* Fails the test unless the training succeeds. */
extern TrainingResult river_train(const Schema *schema, Series *series, int series_count,
								  int horizon, const ForecastOptions *options);

static inline double
get_quantile_at_probability(const Forecast *forecast, int lead, double probability)
{
	return forecast_get_quantile(forecast, lead, normal_quantile(probability));
}

/* The result is valid until the test ends. */
extern const Forecast *river_forecast(const Forecaster *model, const Series *series,
									  int64_t step_index, InputMask mask);

#endif
