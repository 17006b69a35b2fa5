/*
 * score.h
 *		flood_score: choosing the evaluation period and returning the scores.
 */
#ifndef FLOOD_SCORE_H
#define FLOOD_SCORE_H

#include "forecast/analysis/evaluator.h"
#include "pg/predict/predict_arguments.h"

typedef enum EvaluationPeriod
{
	PERIOD_AFTER_TRAINING,
	PERIOD_VALIDATION,
	PERIOD_ALL,
	PERIOD_REQUESTED,
	PERIOD_BACKTEST
} EvaluationPeriod;

/* The live model and, if rows were held out in training, the validation model. */
typedef struct EvaluationModels
{
	ModelPeriod live;
	ModelPeriod holdout; /* its model is NULL when there is none */
} EvaluationModels;

extern EvaluationModels score_open_models(const ForecastSource *source);

/* Counts the observed targets from first_step to last_step, inclusive. */
extern int64 score_count_targets(const Series *series, int64 first_step, int64 last_step);

/*
 * Chooses the issue times up to last_step on which to evaluate series, and the model to use. Sets
 * *period to the first choice with enough targets: the rows after training, the validation rows, or
 * all rows.
 */
extern ModelPeriod score_choose_period(const EvaluationModels *models, const Series *series,
									   int64 last_step, EvaluationPeriod *period);

/* Returns the live model over issues if has_since, and otherwise acts as score_choose_period. */
extern ModelPeriod score_resolve_period(const EvaluationModels *models, const Series *series,
										StepRange issues, bool has_since, EvaluationPeriod *period);

/*
 * Sets the threshold of spec, evaluates it, and adds one row per lead to the materialized result.
 */
extern void score_put_evaluation(FunctionCallInfo fcinfo, const ForecastSource *source,
								 const ThresholdArgument *threshold_argument, EvaluationSpec spec,
								 EvaluationPeriod period);

#endif
