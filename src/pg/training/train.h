/*
 * train.h
 *		Running a training job, and reporting its errors and warnings.
 */
#ifndef FLOOD_TRAIN_H
#define FLOOD_TRAIN_H

#include "fmgr.h"

#include "forecast/training/dataset_cleaning.h"
#include "forecast/training/trainer.h"
#include "pg/common/options.h"
#include "pg/ingest/user_query.h"

typedef struct TrainingRequest
{
	const char *model;       /* NULL unless the result is stored */
	const char *description; /* follows "model" in messages, if model is NULL */
	const UserQuery *query;  /* NULL for a group of flood_weights */
	const UserQuery *weather;
	int horizon;
	TrainOptions options;
	Schema *schema;
	const Dataset *data;
	TrainingResult training;
} TrainingRequest;

/*
 * Sets the rest of job, up to its data, from the arguments that flood_train and flood_forecast have
 * in the same order. query_index is the position of the first. Without job->model, the queries run
 * as the caller. Call spill_release(job->data) afterward.
 */
extern void train_load_arguments(TrainingRequest *job, FunctionCallInfo fcinfo, int query_index,
								 TimestampTz until);

/* Cleans job->data in place unless it is paged, sets job->training and reports progress. Failure is
 * an error; negative skill is a warning. */
extern void train_run(TrainingRequest *job);

/* Trains on the rows of cleaning and on the archived runs of weather, which may be NULL. */
extern TrainingResult train_cleaned_dataset(const Schema *schema, const UserQuery *weather,
											const CleaningResult *cleaning, int horizon,
											const ForecastOptions *options);

/* Raises an error with a remedy unless training->outcome is TRAINING_DONE. */
extern void train_require_success(const TrainingResult *training, const Schema *schema);

#endif
