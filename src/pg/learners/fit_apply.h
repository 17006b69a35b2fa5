/*
 * fit_apply.h
 *		Decoding the weights that flood_fit returns.
 */
#ifndef FLOOD_FIT_APPLY_H
#define FLOOD_FIT_APPLY_H

#include "learn/mlp_model.h"
#include "learn/pca.h"
#include "learn/som.h"

typedef struct Learner
{
	WeightsKind kind;
	union
	{
		MlpModel network; /* mlp, perceptron and adaline */
		Pca pca;
		Som som;
	} as;
} Learner;

/* A forecaster's weights are an error. */
extern Learner learner_decode(const bytea *weights);

#endif
