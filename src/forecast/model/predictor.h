/*
 * predictor.h
 *		An iterator over the forecasts of one series, computed in batches.
 */
#ifndef FLOOD_PREDICTOR_H
#define FLOOD_PREDICTOR_H

#include "forecast/features/feature_context.h"
#include "forecast/model/forecaster.h"
#include "forecast/model/predictive_distribution.h"

typedef struct Predictor Predictor;

/* A predictor can be reopened for any number of series, and reuses its memory. */
extern Predictor *predictor_create(const Runtime *runtime, const Forecaster *model,
								   const Timeline *timeline);

/*
 * Opens the predictor on the issue steps in step_indexes, which must ascend and need not have rows.
 * Future covariates come from weather or, if that is NULL, from the series' later rows. series,
 * weather and step_indexes must outlive the iteration. Each call loads a full look-back, so long
 * runs of steps are cheapest.
 */
extern void predictor_open(Predictor *predictor, const Series *series, const Weather *weather,
						   const int64_t *step_indexes, size_t issue_count);

/* Applies the input mask to all later forecasts, to measure the error that an outage causes. */
extern void predictor_set_mask(Predictor *predictor, InputMask mask);

/* Declares that all later rows have been cleaned already. */
extern void predictor_skip_quality_control(Predictor *predictor);

/* Returns the next forecast, valid until the next call; NULL after the last. */
extern const Forecast *predictor_next(Predictor *predictor);

extern void predictor_release(Predictor *predictor);

#endif
