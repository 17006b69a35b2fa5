/*
 * feature_selection.h
 *		Choosing the feature spec from the column classification.
 */
#ifndef FLOOD_FEATURE_SELECTION_H
#define FLOOD_FEATURE_SELECTION_H

#include "forecast/config/preset.h"
#include "forecast/features/column_classification.h"

/* Each feature's center is 0, and its gain is the standard deviation that it should get. */
extern FeatureSpec select_features(const Runtime *runtime, const Schema *schema,
								   const ColumnClassification *classification, double step_days,
								   int horizon, const ForecastOptions *options);

#endif
