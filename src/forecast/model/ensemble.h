/*
 * ensemble.h
 *		The mean output of several networks of the same shape.
 */
#ifndef FLOOD_ENSEMBLE_H
#define FLOOD_ENSEMBLE_H

#include "learn/mlp.h"

typedef struct Ensemble
{
	int member_count;
	Mlp *const *members;

	/*
	 * The members' mean skip-connection weights, so that one product serves all members; or NULL.
	 */
	float *skip_weights;
} Ensemble;

extern Ensemble ensemble_create(const Runtime *runtime, Mlp *const *members, int member_count);

/* Computes outputs, with the pass's output_stride, from the pass's input and FiLM indexes. */
extern void ensemble_forward(const Ensemble *ensemble, MlpPass *pass, int row_count,
							 float *outputs);

#endif
