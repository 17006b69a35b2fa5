/*
 * dataset_cleaning.h
 *		Quality control of the rows that a model is about to be trained on.
 */
#ifndef FLOOD_DATASET_CLEANING_H
#define FLOOD_DATASET_CLEANING_H

#include "forecast/model/forecaster.h"
#include "forecast/quality/fault.h"
#include "forecast/training/training_result.h"

typedef struct FaultSummary
{
	int64_t count;      /* of values, or of level shifts, or of series with a counter */
	const char *series; /* of the first fault */
	Fault first;
} FaultSummary;

typedef struct CleaningResult
{
	const Dataset *data;
	ColumnProperties *properties;
	QualityLimits **limits; /* by series of data; NULL entries without quality control */
	FaultSummary summaries[FAULT_KIND_COUNT];
} CleaningResult;

/*
 * Corrects the rows of data in place, with hindsight, so that each series is in its newest datum.
 * live is NULL, or a copy of the model to be retrained, whose scalers are moved to that datum.
 */
extern CleaningResult clean_dataset(const Runtime *runtime, const Schema *schema,
									const ForecastOptions *options, Forecaster *live,
									const Dataset *data);

/* Gives each trained series of the result's models its limits. Call it after training, which needs
 * no checks. */
extern void attach_quality_limits(const Runtime *runtime, const CleaningResult *cleaning,
								  TrainingResult *result);

#endif
