/*
 * linear_baseline.h
 *		A ridge regression for each lead, which gives the forecast that the network corrects.
 *
 * Weight decay keeps a network from overfitting, but also from passing an input through at full
 * strength. Least squares has no such bias, and does not saturate above the training maximum.
 */
#ifndef FLOOD_LINEAR_BASELINE_H
#define FLOOD_LINEAR_BASELINE_H

#include "forecast/features/feature_spec.h"

#define MAX_BASELINE_TERMS 48

typedef struct LinearBaseline
{
	int term_count;
	int feature_indexes[MAX_BASELINE_TERMS];
	float coefficients[MAX_BASELINE_TERMS];
	float intercept;
	float rmse;                 /* on the training sample */
	float unexplained_fraction; /* in-sample squared error relative to persistence */
} LinearBaseline;

/*
 * Returns an array with one baseline for each lead. outlier_sizes has, for each column, the scaled
 * size of an outlier that the training rows have but the sample may lack, or 0.
 */
extern LinearBaseline *linear_baseline_fit(const Runtime *runtime, const FeatureSpec *spec,
										   const FeatureSample *sample, const float *outlier_sizes);

static inline float
linear_baseline_predict_change(const LinearBaseline *baseline, const float *features)
{
	float change = baseline->intercept;

	for (int term = 0; term < baseline->term_count; term++)
		change += baseline->coefficients[term] * features[baseline->feature_indexes[term]];
	return change;
}

extern void linear_baseline_serialize(Codec *codec, LinearBaseline **baselines,
									  const FeatureSpec *spec);

#endif
