/*
 * retraining.c
 *		Choosing between fine-tuning and training from scratch.
 *
 * Fine-tuning keeps the features, the network's size and the calibration. These must follow the
 * record, so a model is trained from scratch whenever enough of the data is new. Only the local
 * component is fine-tuned, so a model without one is always trained from scratch.
 */
#include "forecast/retraining/retraining.h"

#include "forecast/retraining/fine_tuning.h"
#include "forecast/retraining/retraining_checks.h"

/* Format 1 does not store origin_count. */
static double
count_trained_origins(const Forecaster *live)
{
	double count = (double) live->origin_count;

	for (int i = 0; i < live->series_count && live->origin_count == 0; i++)
		count += (double) live->trained_series[i].scaler_target_count;
	return count;
}

/* A model whose old rows were deleted knows more than the remaining ones could teach a new one. */
static bool
should_train_from_scratch(const Runtime *runtime, const Forecaster *live, const Dataset *data,
						  size_t origin_count)
{
	double growth = (double) origin_count / count_trained_origins(live);
	StepRange new_steps = {live->origin_count > 0 ? live->last_scratch_step + 1 : MAX_STEP_INDEX,
						   MAX_STEP_INDEX};
	double new_fraction =
		(double) count_all_origins(runtime, data, live->horizon, new_steps).total /
		(double) origin_count;

	return growth >= MIN_RETAINED_FRACTION &&
		   (growth >= 1 + SCRATCH_NEW_FRACTION || new_fraction >= SCRATCH_NEW_FRACTION ||
			(origin_count < SCRATCH_ORIGIN_COUNT && growth > 1) ||
			live->components[0].weight == 0 ||
			(double) dataset_count_archived_runs(data) >
				SCRATCH_ARCHIVE_GROWTH * (double) live->archived_run_count);
}

static void
copy_default_levels(const Forecaster *live, Forecaster *model)
{
	for (int i = 0; i < model->series_count; i++)
	{
		SeriesParameters *parameters = &model->trained_series[i];
		const SeriesParameters *old = forecaster_find_series(live, parameters->name);

		if (old == NULL)
			continue;
		parameters->two_year_flow = old->two_year_flow;
		parameters->history_years = old->history_years;
	}
}

/* Returns false, with result unchanged, if the rows are too few. */
static bool
train_from_scratch(const Runtime *runtime, const Forecaster *live, const Dataset *data,
				   size_t origin_count, TrainFunction train, TrainingResult *result)
{
	TrainingResult trained = train(runtime, &live->schema, data, live->horizon, &live->options);

	if (trained.outcome == TRAINING_TOO_FEW_ROWS)
		return false;
	trained.is_series_worse = result->is_series_worse;
	*result = trained;
	if (result->outcome != TRAINING_DONE)
		return true;
	result->model->name_encoding = live->name_encoding;
	copy_default_levels(live, result->model);

	/* The few held-out rows of a short record say less than its additional rows do. */
	if (result->holdout_model != NULL &&
		!passes_out_of_sample_test(runtime, live, result->holdout_model, data, result) &&
		origin_count >= SCRATCH_ORIGIN_COUNT && result->error_ratio > MAX_SCRATCH_ERROR_RATIO)
		result->outcome = TRAINING_REJECTED;
	return true;
}

TrainingResult
forecaster_retrain(const Runtime *runtime, Forecaster *live, const Dataset *data,
				   TrainFunction train)
{
	TrainingResult result = {.outcome = TRAINING_REJECTED,
							 .nse = NAN,
							 .skill = NAN,
							 .error_ratio = NAN,
							 .is_series_worse =
								 runtime->allocate(data->series_count, sizeof(bool))};
	Dataset filtered = *data;

	if (has_overwritten_history(runtime, live, data, &result) ||
		!filter_anomalous_series(runtime, live, &filtered, &result))
		return result;

	OriginCount origins = count_all_origins(runtime, &filtered, live->horizon, ALL_TIME);

	if (!should_train_from_scratch(runtime, live, &filtered, origins.total) ||
		!train_from_scratch(runtime, live, &filtered, origins.total, train, &result))
		forecaster_fine_tune(runtime, live, &filtered, origins, &result);
	if (result.model != NULL)
		result.model->retraining_count = (live->retraining_count + 1) % MAX_RETRAINING_COUNT;
	return result;
}
