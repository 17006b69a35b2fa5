/*
 * feature_pca.h
 *		Option "pca": replacing similar columns by their principal components.
 *
 * Columns of one role and kind have the same features. Each feature is projected across those
 * columns, so the network gets fifty rain gauges as a few spatial patterns at every lag.
 */
#ifndef FLOOD_FEATURE_PCA_H
#define FLOOD_FEATURE_PCA_H

#include "forecast/features/feature_spec.h"

/* Fits each PcaGroup. pca_option is an explained variance fraction if below 1, else a count. */
extern void feature_pca_fit(const Runtime *runtime, FeatureSpec *spec, const FeatureSample *sample,
							double pca_option);

/* Maps features to the feature_spec_count_network_inputs values of the network's input. */
extern void feature_pca_project(const FeatureSpec *spec, const float *features, float *input);

#endif
