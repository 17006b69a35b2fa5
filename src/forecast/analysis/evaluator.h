/*
 * evaluator.h
 *		Pairing the forecasts of a series with the observed targets, and scoring each lead.
 */
#ifndef FLOOD_EVALUATOR_H
#define FLOOD_EVALUATOR_H

#include "forecast/analysis/metrics.h"
#include "forecast/model/forecast_cursor.h"

/* A range of issue times, and the model that forecasts them. */
typedef struct ModelPeriod
{
	const Forecaster *model;
	ForecastCursor *cursor;
	int64_t first_issue;
	int64_t last_issue;
} ModelPeriod;

/* The evaluation of one series. model_periods must ascend and must not overlap. */
typedef struct EvaluationSpec
{
	const SeriesRows *rows;
	const Timeline *timeline;
	int model_period_count;
	const ModelPeriod *model_periods;
	int64_t last_valid_step; /* later observations are not scored */
	Threshold threshold;

	/* Called with callback_argument for each pair; may be NULL. */
	void (*on_pair)(void *argument, int lead, const ForecastPair *pair);
	void *callback_argument;
} EvaluationSpec;

typedef struct LeadScores
{
	int64_t pair_count;
	int64_t event_count;
	int64_t first_valid_step; /* valid steps of the first and last pair, if any */
	int64_t last_valid_step;
	bool is_in_sample;         /* some valid step lies in its model's training period */
	bool has_observed_weather; /* some forecast used future covariates not from a dated weather run
								*/
	double scores[SCORE_COUNT];
} LeadScores;

/* Fills one result for each lead. All model periods must have the same horizon. */
extern void evaluate_series(const Runtime *runtime, const EvaluationSpec *spec,
							LeadScores *results);

#endif
