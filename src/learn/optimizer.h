/*
 * optimizer.h
 *		Gradient descent updates of a network's parameters.
 */
#ifndef FLOOD_OPTIMIZER_H
#define FLOOD_OPTIMIZER_H

#include "learn/mlp.h"

typedef struct Optimizer Optimizer;

/* AdamW has betas of 0.9 and 0.999; SGD has no momentum. */
extern Optimizer *optimizer_create(const Runtime *runtime, OptimizerKind kind, const Mlp *mlp);
extern void optimizer_release(Optimizer *optimizer);

/*
 * Updates the parameters from the gradient of mlp_backward. Weight matrices, but not biases or FiLM
 * sets, are first multiplied by 1 - learning_rate * weight_decay. FiLM sets that the batch does not
 * use keep their parameters and moments.
 */
extern void optimizer_step(Optimizer *optimizer, Mlp *mlp, const MlpPass *pass,
						   double learning_rate, double weight_decay);

/*
 * Returns the fraction of the peak learning rate at step 0 .. step_count - 1: linear warmup over
 * the first 10% of the steps, then linear decay to zero.
 */
extern double optimizer_get_schedule_factor(int64_t step, int64_t step_count);

#endif
