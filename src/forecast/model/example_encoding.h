/*
 * example_encoding.h
 *		Encoding a FeatureContext as network inputs and loss targets.
 */
#ifndef FLOOD_EXAMPLE_ENCODING_H
#define FLOOD_EXAMPLE_ENCODING_H

#include "forecast/features/feature_context.h"
#include "forecast/model/forecaster.h"

/*
 * Writes the component's input row and the first LOSS_BASELINE_ROW_COUNT rows of loss_targets.
 * features are those of extract_features; they are read only if component_reads_features. Returns
 * the relative scale of the errors, by which training divides the example's loss.
 */
extern float example_encode_inputs(const Forecaster *model, const Component *component,
								   const FeatureContext *context, const float *features,
								   float *input, float *loss_targets);

extern bool component_reads_features(const Component *component);

/* Zeroes the inputs of a COMPONENT_RIVER that follow its river inputs. */
extern void example_drop_local_inputs(const Component *component, float *input);

/* Writes the remaining rows of loss_targets: the observed values and their running maximum. */
extern void example_encode_targets(const Head *head, const FeatureContext *context,
								   float *loss_targets);

#endif
