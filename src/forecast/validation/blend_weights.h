/*
 * blend_weights.h
 *		Choosing the components' weights from their forecasts of held-out rows.
 */
#ifndef FLOOD_BLEND_WEIGHTS_H
#define FLOOD_BLEND_WEIGHTS_H

#include "forecast/validation/validation.h"

/*
 * Replaces the weights of the model's components, which are the prior, by those that minimize the
 * blend's pinball loss on the pairs of spec. With few pairs they stay near the prior.
 */
extern void fit_blend_weights(const Runtime *runtime, Forecaster *model, const Dataset *data,
							  ValidationSpec spec);

#endif
