/*
 * validation_model.h
 *		The job that trains a one-member model without the latest rows, scores it on them, and
 *		calibrates the final model's prediction intervals from its errors.
 */
#ifndef FLOOD_VALIDATION_MODEL_H
#define FLOOD_VALIDATION_MODEL_H

#include "forecast/training/training_loop.h"

typedef struct ValidationJob
{
	const Runtime *runtime;
	const Dataset *data;
	Forecaster *model;            /* the validation model, with its untrained member */
	const Dataset *training_data; /* data without the held-out rows */
	ProgressRange progress;
	size_t origin_count;

	/*
	 * The job sets the scores, the epoch losses, and the interval scale factors of result->model.
	 */
	TrainingResult *result;
	bool has_succeeded;
} ValidationJob;

/* These two make a Jobs list of one job, whose context is a ValidationJob. */
extern void validation_job_run(void *context, int job_index);

extern void validation_job_serialize(Codec *codec, void *context, int job_index);

#endif
