/*
 * feature_extraction.h
 *		Computing feature vectors, for both training and prediction.
 */
#ifndef FLOOD_FEATURE_EXTRACTION_H
#define FLOOD_FEATURE_EXTRACTION_H

#include "forecast/features/feature_context.h"

/* Writes the spec's feature_count values, each as (value - center) * gain. */
extern void extract_features(const FeatureContext *context, float *values);

#endif
