/*
 * fine_tuning.c
 *		A short training run of the local component on all rows, past floods included.
 *
 * The other components stay as they are, since repeated tuning would overfit them.
 */
#include "forecast/retraining/fine_tuning.h"

#include "forecast/config/defaults.h"
#include "forecast/retraining/retraining_checks.h"
#include "forecast/fitting/series_fit.h"
#include "forecast/training/training_loop.h"
#include "forecast/validation/validation_split.h"
#include "math/min_max.h"

/* Returns a value below 1 if old rows were deleted and too few remain to represent past floods. */
static double
get_retained_fraction(const Forecaster *model, const Dataset *data, OriginCount origins)
{
	double trained_row_count = 1;

	for (int i = 0; i < model->series_count; i++)
		trained_row_count =
			fmax(trained_row_count, (double) model->trained_series[i].scaler_target_count);

	double required_origins =
		fmin(trained_row_count / 2, MIN_REFIT_DAYS / data->timeline.step_days);

	return fmin(1, (double) origins.max / required_origins);
}

/* Whether a series has enough origins, and is trained or fits within MAX_SERIES. */
static bool
has_trainable_series(const Runtime *runtime, const Forecaster *live, const Dataset *data)
{
	for (const Series *series = data->series; series < data->series + data->series_count; series++)
		if ((live->series_count < MAX_SERIES ||
			 forecaster_find_series(live, series->name) != NULL) &&
			count_origins(runtime, series, live->horizon, ALL_TIME) >=
				forecaster_get_min_origins(live))
			return true;
	return false;
}

/* full_data is NULL unless it has held-out rows that data lacks. */
static bool
run_fine_tuning(const Runtime *runtime, const Dataset *data, const Dataset *full_data,
				OriginCount origins, const SeriesFitSpec *fit_spec, TrainingResult *result)
{
	Forecaster *model = result->model;

	fit_series(runtime, model, data, fit_spec);

	TrainingRun training_run = {.hyperparameters = hyperparameters_choose(model, origins.total),
								.full_data = full_data,
								.stream =
									2 * (uint64_t) model->retraining_count + (full_data ? 1 : 2),
								.progress = {fit_spec->progress.to, full_data ? 0.6 : 1}};

	training_run.hyperparameters.epochs =
		int_max(1, (int) (FINE_TUNING_EPOCH_FRACTION * training_run.hyperparameters.epochs));
	training_run.hyperparameters.learning_rate *=
		FINE_TUNING_RATE_FRACTION * get_retained_fraction(model, data, origins);
	return training_loop_run(runtime, model, data, &training_run, result);
}

static TrainingOutcome
fine_tune_and_validate(const Runtime *runtime, const Forecaster *live, const Dataset *data,
					   OriginCount origins, TrainingResult *result)
{
	int64_t last_trained_step = forecaster_get_last_step(live);
	double validation_origins =
		FINE_TUNING_VALIDATION_FRACTION *
		(double) count_all_origins(runtime, data, live->horizon,
								   (StepRange){last_trained_step + 1, MAX_STEP_INDEX})
			.total;
	const Dataset *training_data =
		split_at_common_step(runtime, data, live->horizon, origins,
							 validation_origins >= FINE_TUNING_MIN_VALIDATION_ORIGINS
								 ? validation_origins / (double) origins.total
								 : 0);

	/* A split before last_trained_step would score the live model on its training rows. */
	if (training_data != NULL && (count_all_origins(runtime, training_data, live->horizon,
													(StepRange){last_trained_step, MAX_STEP_INDEX})
										  .total == 0 ||
								  !has_trainable_series(runtime, live, training_data)))
		training_data = NULL;

	SeriesFitSpec fit_spec = {.budget_fraction = 1,
							  .is_refit = get_retained_fraction(live, data, origins) >= 1,
							  .progress = {0, 0.3}};

	if (!run_fine_tuning(runtime, training_data ? training_data : data, training_data ? data : NULL,
						 origins, &fit_spec, result))
		return TRAINING_DIVERGED;
	if (training_data != NULL)
	{
		if (!passes_out_of_sample_test(runtime, live, result->model, data, result))
			return TRAINING_REJECTED;
		fit_spec = (SeriesFitSpec){.budget_fraction = 1, .progress = {0.6, 0.6}};
		if (!run_fine_tuning(runtime, data, NULL, origins, &fit_spec, result))
			return TRAINING_DIVERGED;
	}
	return passes_in_sample_test(runtime, live, data, result) ? TRAINING_DONE : TRAINING_REJECTED;
}

void
forecaster_fine_tune(const Runtime *runtime, Forecaster *live, const Dataset *data,
					 OriginCount origins, TrainingResult *result)
{
	result->usable_origin_count = origins.max;
	result->required_origin_count = 2 * (size_t) MIN_SERIES_ORIGINS;
	result->outcome = TRAINING_TOO_FEW_ROWS;
	if (result->usable_origin_count < result->required_origin_count ||
		!has_trainable_series(runtime, live, data))
		return;
	result->holdout_model = live;
	result->model = forecaster_copy(runtime, live);
	result->outcome = fine_tune_and_validate(runtime, live, data, origins, result);
}
