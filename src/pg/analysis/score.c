/*
 * score.c
 *		flood_score: choosing the evaluation period and returning the scores.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/analysis/score.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"

/* The rows after training are preferred once the longest lead has about this many pairs. */
#define MIN_PAIR_COUNT 30

enum
{
	ARG_MODEL,
	ARG_QUERY,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_LEVEL
};

static const char *const period_names[] = {[PERIOD_AFTER_TRAINING] = "after training",
										   [PERIOD_VALIDATION] = "validation",
										   [PERIOD_ALL] = "all",
										   [PERIOD_REQUESTED] = "requested",
										   [PERIOD_BACKTEST] = "backtest"};

/* Adds the columns of type flood.score, starting at column "n". */
static void
add_scores(DatumList *row, const LeadScores *lead, double threshold, EvaluationPeriod period,
		   const TimeGrid *time_grid)
{
	datum_list_add_bigint(row, lead->pair_count);
	for (int score = 0; score < SCORE_COUNT; score++)
	{
		if (score == SCORE_BRIER_SKILL)
			datum_list_add(row, INT8OID, Int64GetDatum(lead->event_count), isnan(threshold));
		datum_list_add_float(row, lead->scores[score]);
	}
	datum_list_add_float(row, threshold);
	datum_list_add_bool(row, lead->is_in_sample);
	datum_list_add_bool(row, lead->has_observed_weather);
	datum_list_add_text(row, period_names[period]);
	datum_list_add_timestamptz(row, step_to_timestamptz(time_grid, lead->first_valid_step),
							   lead->pair_count == 0);
	datum_list_add_timestamptz(row, step_to_timestamptz(time_grid, lead->last_valid_step),
							   lead->pair_count == 0);
}

void
score_put_evaluation(FunctionCallInfo fcinfo, const ForecastSource *source,
					 const ThresholdArgument *threshold_argument, EvaluationSpec spec,
					 EvaluationPeriod period)
{
	SeriesRows rows = *spec.rows;
	const char *series = rows.series.name;
	int horizon = source->model->forecaster->horizon;
	LeadScores *leads = palloc(sizeof(LeadScores) * horizon);

	spec.threshold = predict_resolve_threshold(threshold_argument, series);

	void *row_buffer = spill_read(&rows.series, spec.model_periods[0].first_issue - MAX_LOOKBACK);

	spec.rows = &rows;
	spec.timeline = &source->timeline;
	evaluate_series(&server_runtime, &spec, leads);
	server_runtime.release(row_buffer);

	for (int i = 0; i < horizon; i++)
	{
		DatumList row = {0};

		row_add_series(&row, source->model, series);
		datum_list_add_int(&row, i + 1);
		add_scores(&row, &leads[i], spec.threshold.value, period, source->time_grid);
		datum_list_put_row(fcinfo, &row);
	}
	pfree(leads);
}

static ModelPeriod
create_model_period(const Forecaster *forecaster, const ForecastSource *source)
{
	return (ModelPeriod){
		.model = forecaster,
		.cursor = forecaster != NULL
					  ? forecast_cursor_create(&server_runtime, forecaster, &source->timeline)
					  : NULL};
}

EvaluationModels
score_open_models(const ForecastSource *source)
{
	return (EvaluationModels){
		.live = create_model_period(source->model->forecaster, source),
		.holdout = create_model_period(model_get_holdout_model(source->model), source)};
}

static ModelPeriod
restrict_model_period(ModelPeriod model_period, int64 first_step, int64 last_step)
{
	model_period.first_issue = first_step;
	model_period.last_issue = last_step;
	return model_period;
}

/* Returns the first step index of series that forecaster was not trained on. */
static int64
get_first_out_of_sample_step(const Forecaster *forecaster, const Series *series)
{
	const SeriesParameters *series_parameters = forecaster_find_series(forecaster, series->name);

	return series_parameters != NULL ? series_parameters->last_step + 1 : -MAX_STEP_INDEX;
}

int64
score_count_targets(const Series *series, int64 first_step, int64 last_step)
{
	size_t end = series_seek(series, last_step + 1);
	int64 count = 0;

	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		CHECK_FOR_INTERRUPTS();
		count += !isnan(series_fetch_row(series, i)->values[TARGET_COLUMN]);
	}
	return count;
}

ModelPeriod
score_choose_period(const EvaluationModels *models, const Series *series, int64 last_step,
					EvaluationPeriod *period)
{
	int64 first_new_step = get_first_out_of_sample_step(models->live.model, series);
	int64 first_validation_step = models->holdout.model != NULL
									  ? get_first_out_of_sample_step(models->holdout.model, series)
									  : first_new_step;
	int64 new_target_count = score_count_targets(series, first_new_step, last_step);
	int64 validation_target_count =
		score_count_targets(series, first_validation_step, Min(first_new_step - 1, last_step));
	int64 min_target_count =
		Min(models->live.model->horizon + MIN_PAIR_COUNT, validation_target_count);

	/* A pair needs two observed targets: one at the issue time and one at the valid time. */
	if (new_target_count >= Max(min_target_count, 2) || first_new_step == -MAX_STEP_INDEX)
	{
		*period = PERIOD_AFTER_TRAINING;
		return restrict_model_period(models->live, first_new_step, last_step);
	}
	if (validation_target_count >= 2)
	{
		*period = PERIOD_VALIDATION;
		return restrict_model_period(models->holdout, first_validation_step, last_step);
	}
	*period = PERIOD_ALL;
	return restrict_model_period(models->live, -MAX_STEP_INDEX, last_step);
}

ModelPeriod
score_resolve_period(const EvaluationModels *models, const Series *series, StepRange issues,
					 bool has_since, EvaluationPeriod *period)
{
	*period = PERIOD_REQUESTED;
	return has_since ? restrict_model_period(models->live, issues.first, issues.last)
					 : score_choose_period(models, series, issues.last, period);
}

PG_FUNCTION_INFO_V1(flood_score);
Datum
flood_score(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	ThresholdArgument threshold_argument = predict_get_threshold_argument(fcinfo, ARG_LEVEL, model);
	const ForecastSource *source =
		forecast_source_open(model, argument_get_text(fcinfo, ARG_QUERY), NULL);
	LoadRequest request =
		predict_get_range_request(fcinfo, ARG_SINCE, ARG_UNTIL, "until", source->time_grid);

	request.includes_outcomes = request.is_spill_allowed = true;

	EvaluationModels models = score_open_models(source);
	SeriesScan *scan = series_scan_open(source, request);
	const SeriesRows *series;

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	while ((series = series_scan_next(scan)) != NULL)
	{
		EvaluationPeriod period;
		ModelPeriod model_period = score_resolve_period(&models, &series->series, request.issues,
														!PG_ARGISNULL(ARG_SINCE), &period);

		score_put_evaluation(fcinfo, source, &threshold_argument,
							 (EvaluationSpec){.rows = series,
											  .model_period_count = 1,
											  .model_periods = &model_period,
											  .last_valid_step = request.issues.last},
							 period);
	}
	return (Datum) 0;
}
