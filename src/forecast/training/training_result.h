/*
 * training_result.h
 *		The result of training or fine-tuning.
 */
#ifndef FLOOD_TRAINING_RESULT_H
#define FLOOD_TRAINING_RESULT_H

#include "forecast/model/forecaster.h"

typedef enum TrainingOutcome
{
	TRAINING_DONE,
	TRAINING_TOO_FEW_ROWS,
	TRAINING_NEGATIVE_TARGET, /* option "transform" requires a nonnegative target */
	TRAINING_TOO_LARGE,       /* the features or weights would exceed their size limit */
	TRAINING_DIVERGED,
	TRAINING_REJECTED /* the fine-tuned model was worse than the live one */
} TrainingOutcome;

typedef struct EpochLoss
{
	double training;
	double validation; /* NaN when no rows are held out */
} EpochLoss;

typedef struct TrainingResult
{
	TrainingOutcome outcome;
	Forecaster *model;

	/*
	 * A model that was not trained on rows after its series' last_step: the validation model, which
	 * is not calibrated, or the live model of a fine-tuning. NULL if no rows were held out.
	 */
	Forecaster *holdout_model;
	double nse;   /* on the held-out rows, over all leads; NaN when undefined */
	double skill; /* against the best of persistence and the seasonal naive forecasts */

	int epoch_count;   /* after divergence, the epochs completed */
	EpochLoss *epochs; /* of the validation model, if there is one */

	size_t usable_origin_count; /* for TRAINING_TOO_FEW_ROWS: origins of the longest series */
	size_t required_origin_count;

	/* Set by forecaster_retrain: the comparison on rows that neither model was trained on. */
	size_t evaluated_origin_count;
	double error_ratio;    /* squared error, tuned over live; NaN with too few rows to evaluate */
	bool *is_series_worse; /* one per dataset series */
} TrainingResult;

#endif
