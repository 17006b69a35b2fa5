/*
 * general_classification.h
 *		Choosing the general components for a target that is not a river.
 */
#ifndef FLOOD_GENERAL_CLASSIFICATION_H
#define FLOOD_GENERAL_CLASSIFICATION_H

#include "forecast/features/column_classification.h"

/* Whether the target neither is a hydrograph nor follows rain as a river does. */
extern bool is_general_target(const ColumnClassification *classification);

/* Sets the period, the target's properties and each discrete covariate's shared_scale. */
extern void classify_general(const Runtime *runtime, const Dataset *data,
							 ColumnClassification *classification);

#endif
