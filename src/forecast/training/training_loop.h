/*
 * training_loop.h
 *		One run of gradient descent over a forecaster's ensemble.
 */
#ifndef FLOOD_TRAINING_LOOP_H
#define FLOOD_TRAINING_LOOP_H

#include "forecast/training/hyperparameters.h"
#include "forecast/training/training_result.h"
#include "forecast/validation/forecast_origins.h"
#include "learn/parallel_jobs.h"

typedef struct TrainingRun
{
	Hyperparameters hyperparameters; /* with this run's epochs and learning rate */
	const Dataset *full_data;        /* with the held-out rows for the validation loss; or NULL */
	uint64_t stream;                 /* random number stream; distinct for each run on a model */
	ProgressRange progress;
	int component_index;
} TrainingRun;

/*
 * Writes one run for each component that needs training, the slowest first, and returns their
 * count. Setting full_data selects the shorter runs of a validation model.
 */
extern int plan_training_runs(const Forecaster *model, size_t origin_count,
							  const Dataset *full_data, ProgressRange progress, TrainingRun *runs);

typedef struct TrainingLoop TrainingLoop;

/*
 * Returns the jobs that train the members, members_per_job each. Their context is a TrainingLoop.
 */
extern Jobs training_loop_create_jobs(const Runtime *runtime, Forecaster *model,
									  const Dataset *data, const TrainingRun *training_run,
									  int members_per_job);

/*
 * Sets result's epoch losses after the jobs have run, and frees loop. Returns false on divergence.
 */
extern bool training_loop_finish(TrainingLoop *loop, TrainingResult *result);

/* Creates, runs and finishes the jobs serially in this process. */
extern bool training_loop_run(const Runtime *runtime, Forecaster *model, const Dataset *data,
							  const TrainingRun *training_run, TrainingResult *result);

#endif
