/*
 * trainer.c
 *		The stages of training.
 *
 * 1. Split the rows by time, and create two models: the final one for all rows, and a one-member
 *    validation model for the rows before the split.
 * 2. Fit each model's series parameters, rainfall-runoff models and linear baseline.
 * 3. Train the networks. The validation model gives out-of-sample scores and calibrates the final
 *    model's prediction intervals.
 *
 * Every process of a parallel training runs all stages, and they share the jobs of stages 2 and 3.
 */
#include "forecast/training/trainer.h"

#include "forecast/config/defaults.h"
#include "forecast/training/model_setup.h"
#include "forecast/fitting/series_fit.h"
#include "forecast/training/validation_model.h"
#include "forecast/validation/validation_split.h"
#include "math/min_max.h"

/* Storing needs three copies: the weights, their serialized bytes, and the tuple. */
#define STORAGE_COPY_COUNT 3

/* The fraction of the progress that stage 2 takes, if there are rainfall-runoff models. */
#define SERIES_FIT_PROGRESS 0.4

/* The validation job, if there is one, and then the jobs of the final model's components. */
typedef struct NetworkJobs
{
	int count;
	int list_count;
	Jobs lists[1 + MAX_COMPONENTS];
} NetworkJobs;

static void
add_jobs(NetworkJobs *jobs, Jobs list)
{
	jobs->lists[jobs->list_count++] = list;
	jobs->count += list.count;
}

/* Returns the list that has the job, and makes *job an index into that list. */
static const Jobs *
find_job_list(const NetworkJobs *jobs, int *job)
{
	const Jobs *list = jobs->lists;

	for (; *job >= list->count; list++)
		*job -= list->count;
	return list;
}

static void
run_network_job(void *context, int job)
{
	const Jobs *list = find_job_list(context, &job);

	list->run(list->context, job);
}

static void
serialize_network_job(Codec *codec, void *context, int job)
{
	const Jobs *list = find_job_list(context, &job);

	list->serialize(codec, list->context, job);
}

/* Fails early if there is no memory to store the weights, and otherwise launches the workers. */
static void
reserve_resources(const Runtime *runtime, const TrainingTask *task, const Forecaster *model,
				  bool has_validation)
{
	TrainingCost cost = setup_estimate_cost(task, model, AUTOMATIC);
	TrainingCost validation_cost =
		has_validation ? setup_estimate_cost(task, model, 1) : (TrainingCost){0};
	int search_count = model->spec.has_runoff_model ? RUNOFF_SET_COUNT : 0;

	parallel_launch_workers(runtime, int_max(search_count, cost.network_count + has_validation) - 1,
							cost.work + validation_cost.work,
							(size_t) (STORAGE_COPY_COUNT * (cost.size + validation_cost.size)));
}

/* training_data and validation_model are NULL without a validation split. */
static TrainingOutcome
train_networks(const Runtime *runtime, const TrainingTask *task, const Dataset *training_data,
			   Forecaster *validation_model, double progress, TrainingResult *result)
{
	Forecaster *model = result->model;
	bool has_validation = validation_model != NULL;
	NetworkJobs jobs = {0};
	TrainingRun runs[MAX_COMPONENTS];
	ValidationJob validation = {
		.runtime = runtime,
		.data = task->data,
		.model = validation_model,
		.training_data = training_data,
		.origin_count = task->origin_count,
		.progress = {progress,
					 progress_interpolate((ProgressRange){progress, 1}, has_validation ? 0.25 : 0)},
		.result = result,
		.has_succeeded = true};
	TrainingResult unused_log = {0};

	if (has_validation)
	{
		setup_create_components(runtime, task, validation_model, 1);
		add_jobs(&jobs, (Jobs){1, &validation, validation_job_run, validation_job_serialize});
	}
	setup_create_components(runtime, task, model,
							hyperparameters_choose(model, task->origin_count).members);

	int run_count = plan_training_runs(model, task->origin_count, NULL,
									   (ProgressRange){validation.progress.to, 1}, runs);

	/* Members in one job share their examples. The validation job takes about as long as one. */
	for (int i = 0; i < run_count; i++)
		add_jobs(&jobs, training_loop_create_jobs(
							runtime, model, task->data, &runs[i],
							(int) count_batches(runs[i].hyperparameters.members + has_validation,
												parallel_count_processes(runtime))));
	parallel_run_jobs(runtime, &(Jobs){jobs.count, &jobs, run_network_job, serialize_network_job});

	bool has_succeeded = validation.has_succeeded;

	for (int i = 0; i < run_count; i++)
		has_succeeded &=
			training_loop_finish(jobs.lists[has_validation + i].context,
								 has_validation || i < run_count - 1 ? &unused_log : result);
	return has_succeeded ? TRAINING_DONE : TRAINING_DIVERGED;
}

static TrainingOutcome
run_stages(const Runtime *runtime, const TrainingTask *task, const Dataset *training_data,
		   TrainingResult *result)
{
	Forecaster *model = result->model;
	Forecaster *validation = NULL;
	ProgressRange fit_progress = {0, model->spec.has_runoff_model ? SERIES_FIT_PROGRESS : 0};

	model->origin_count = (int64_t) task->origin_count;
	reserve_resources(runtime, task, model, training_data != NULL);
	fit_series(runtime, model, task->data,
			   &(SeriesFitSpec){.budget_fraction = 1,
								.progress = progress_get_subrange(fit_progress, 0,
																  1 - VALIDATION_BUDGET_FRACTION)});
	model->last_scratch_step = forecaster_get_last_step(model);
	if (training_data != NULL)
	{
		TrainingTask validation_task = *task;

		validation_task.data = training_data;
		validation_task.final_spec = &model->spec;

		TrainingOutcome outcome = setup_create_model(runtime, &validation_task, &validation);

		if (outcome != TRAINING_DONE)
			return outcome;
		fit_series(runtime, validation, training_data,
				   &(SeriesFitSpec){.budget_fraction = VALIDATION_BUDGET_FRACTION,
									.progress = progress_get_subrange(
										fit_progress, 1 - VALIDATION_BUDGET_FRACTION, 1)});

		/* The rows that are loaded for the final model must also serve the validation model. */
		model->lookback = int_max(model->lookback, validation->lookback);
		result->holdout_model = validation;
	}
	return train_networks(runtime, task, training_data, validation, fit_progress.to, result);
}

TrainingResult
forecaster_train(const Runtime *runtime, const Schema *schema, const Dataset *data, int horizon,
				 const ForecastOptions *options)
{
	OriginCount origins = count_all_origins(runtime, data, horizon, ALL_TIME);
	TrainingTask task = {schema, data, horizon, options, origins.total, origins.max, NULL};
	TrainingResult result = {.outcome = TRAINING_TOO_FEW_ROWS,
							 .nse = NAN,
							 .skill = NAN,
							 .error_ratio = NAN,
							 .usable_origin_count = origins.max,
							 .required_origin_count = setup_count_required_origins(&task)};

	if (result.usable_origin_count < result.required_origin_count)
		return result;
	result.outcome = setup_create_model(runtime, &task, &result.model);
	if (result.outcome != TRAINING_DONE)
		return result;

	bool is_general = feature_spec_is_general(&result.model->spec);
	bool is_automatic = options->network.validation == AUTOMATIC;
	double fraction = choose_validation_fraction(options, origins.total);
	const Dataset *training_data =
		is_general ? split_each_series(runtime, data, horizon, fraction, is_automatic ? horizon : 0)
				   : split_at_common_step(runtime, data, horizon, origins, fraction);

	if (fraction > 0 && training_data == NULL && !(is_general && is_automatic))
	{
		result.outcome = TRAINING_TOO_FEW_ROWS;
		result.required_origin_count = (size_t) fmax(
			(double) origins.max + 1,
			ceil(((double) forecaster_get_min_origins(result.model) + 1) / (1 - fraction)));
	}
	else
		result.outcome = run_stages(runtime, &task, training_data, &result);
	return result;
}
