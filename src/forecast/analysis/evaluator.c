/*
 * evaluator.c
 *		Pairing the forecasts of a series with the observed targets, and scoring each lead.
 */
#include "forecast/analysis/evaluator.h"

#include <math.h>
#include <string.h>

#include "forecast/analysis/peak_distribution.h"
#include "forecast/model/row_cleaner.h"
#include "forecast/validation/pair_iterator.h"
#include "math/normal.h"

typedef struct Evaluator
{
	const Runtime *runtime;
	const EvaluationSpec *spec;
	int horizon;
	RowCleaner cleaner;
	Series outcomes; /* without the targets that quality control excludes */
	EventDefinition events;
	MetricAccumulator *accumulators; /* this and the next two have one entry per lead */
	LeadScores *results;
	Exceedance *exceedances;
	double interval_z;
	double level_z[CRPS_LEVEL_COUNT];

	/* These describe the current model period. */
	const SeriesParameters *trained_parameters;
	bool has_future_covariates;
} Evaluator;

static bool
uses_observed_weather(const Evaluator *evaluator, const Forecast *forecast)
{
	const Weather *weather = evaluator->spec->rows->weather;

	if (!evaluator->has_future_covariates || weather == NULL)
		return evaluator->has_future_covariates;
	return forecast->weather_run >= 0 && (forecast->status_flags & FLAG_NO_FUTURE_WEATHER) == 0 &&
		   weather->runs[forecast->weather_run].usable_from <= -MAX_STEP_INDEX;
}

static void
add_pair(Evaluator *evaluator, const Forecast *forecast, int lead, ForecastPair *pair)
{
	LeadScores *result = &evaluator->results[lead - 1];
	const SeriesParameters *parameters = evaluator->trained_parameters;

	evaluator->runtime->check_interrupt();
	pair->mean = forecast_get_mean(forecast, lead);
	pair->lower_bound = forecast_get_quantile(forecast, lead, -evaluator->interval_z);
	pair->upper_bound = forecast_get_quantile(forecast, lead, evaluator->interval_z);
	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
		pair->quantiles[i] = forecast_get_quantile(forecast, lead, evaluator->level_z[i]);
	pair->exceedance = evaluator->exceedances[lead - 1].at_lead;
	pair->flood_probability = evaluator->exceedances[lead - 1].by_lead;
	metrics_add(&evaluator->accumulators[lead - 1], &evaluator->events, pair);
	if (evaluator->spec->on_pair != NULL)
		evaluator->spec->on_pair(evaluator->spec->callback_argument, lead, pair);

	if (result->pair_count++ == 0)
		result->first_valid_step = pair->step_index;
	result->last_valid_step = pair->step_index;
	result->is_in_sample |= parameters != NULL && pair->step_index >= parameters->first_step &&
							pair->step_index <= parameters->last_step;
	result->has_observed_weather |= uses_observed_weather(evaluator, forecast);
}

static void
evaluate_model_period(Evaluator *evaluator, const ModelPeriod *model_period)
{
	const SeriesRows *rows = evaluator->spec->rows;
	PairIterator pairs = {.predictor = forecast_cursor_open(model_period->cursor, rows,
															model_period->first_issue,
															model_period->last_issue),
						  .series = &evaluator->outcomes,
						  .last_step = evaluator->spec->last_valid_step};
	Threshold threshold = evaluator->events.threshold;
	ForecastPair pair = {0};

	evaluator->trained_parameters = forecaster_find_series(model_period->model, rows->series.name);
	evaluator->has_future_covariates = schema_has_future_covariates(&model_period->model->schema);
	while (pair_iterator_next(&pairs))
	{
		if (pairs.is_first_of_forecast)
		{
			forecast_get_crossings(pairs.forecast, evaluator->horizon, threshold,
								   evaluator->exceedances);
			pair = (ForecastPair){.persistence = pairs.forecast->observed};
		}
		pair.step_index = pairs.forecast->step_index + pairs.lead;
		pair.observed = pairs.observed;
		pair.flood_indicator = pairs.is_after_gap
								   ? NAN
								   : (double) (pair.flood_indicator == 1 ||
											   threshold_is_exceeded_by(threshold, pair.observed));
		if (!fault_list_has_unknown_shift(&evaluator->cleaner.faults, pairs.forecast->step_index,
										  pair.step_index))
			add_pair(evaluator, pairs.forecast, pairs.lead, &pair);
	}
}

void
evaluate_series(const Runtime *runtime, const EvaluationSpec *spec, LeadScores *results)
{
	const Series *series = &spec->rows->series;
	int horizon = spec->model_periods[0].model->horizon;
	Evaluator evaluator = {
		.runtime = runtime,
		.spec = spec,
		.horizon = horizon,
		.events = {.threshold = spec->threshold,
				   .peak_window = horizon,
				   .peaks = runtime->allocate(series->row_count / 2 + 1, sizeof(Row *))},
		.accumulators = runtime->allocate(horizon, sizeof(MetricAccumulator)),
		.results = results,
		.exceedances = runtime->allocate(horizon, sizeof(Exceedance)),
		.interval_z = normal_get_interval_z(DEFAULT_COVERAGE)};

	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
		evaluator.level_z[i] = normal_quantile(get_crps_level(i));
	memset(results, 0, sizeof(LeadScores) * horizon);
	evaluator.cleaner = row_cleaner_create(
		runtime, spec->model_periods[spec->model_period_count - 1].model, spec->timeline);
	evaluator.outcomes =
		row_cleaner_clean_history(&evaluator.cleaner, series, DATUM_AS_OBSERVED, false);
	events_find_peaks(&evaluator.events, &evaluator.outcomes,
					  spec->model_periods[0].first_issue + 1, spec->last_valid_step);
	for (int i = 0; i < spec->model_period_count; i++)
		evaluate_model_period(&evaluator, &spec->model_periods[i]);
	for (int i = 0; i < horizon; i++)
	{
		metrics_finish(&evaluator.accumulators[i], &evaluator.events, results[i].scores);
		results[i].event_count = evaluator.accumulators[i].event_count;
	}
	row_cleaner_release(&evaluator.cleaner);
	runtime->release(evaluator.events.peaks);
	runtime->release(evaluator.accumulators);
	runtime->release(evaluator.exceedances);
}
