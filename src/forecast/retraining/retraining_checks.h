/*
 * retraining_checks.h
 *		The checks that keep invalid rows from replacing a good model.
 */
#ifndef FLOOD_RETRAINING_CHECKS_H
#define FLOOD_RETRAINING_CHECKS_H

#include "forecast/training/training_result.h"
#include "forecast/validation/validation.h"

/*
 * Truncates each anomalous series in data to its last training step. Returns false if some series
 * is anomalous and no other has new rows.
 */
extern bool filter_anomalous_series(const Runtime *runtime, const Forecaster *live, Dataset *data,
									TrainingResult *result);

/* Whether the rows that live was trained on have since been overwritten with invalid values. */
extern bool has_overwritten_history(const Runtime *runtime, const Forecaster *live,
									const Dataset *data, TrainingResult *result);

/* Compares candidate with live on rows that neither was trained on, and sets error_ratio. */
extern bool passes_out_of_sample_test(const Runtime *runtime, const Forecaster *live,
									  const Forecaster *candidate, const Dataset *data,
									  TrainingResult *result);

/* Compares result->model with live on the rows that live was trained on. */
extern bool passes_in_sample_test(const Runtime *runtime, const Forecaster *live,
								  const Dataset *data, TrainingResult *result);

#endif
