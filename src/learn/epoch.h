/*
 * epoch.h
 *		The mini-batch gradient descent loop, for every network that the extension trains.
 */
#ifndef FLOOD_EPOCH_H
#define FLOOD_EPOCH_H

#include "learn/optimizer.h"
#include "learn/progress.h"

/* Examples, addressed by index, and their loss function. */
typedef struct BatchSource
{
	void *context;

	/* Copies the examples' inputs and FiLM indexes into the pass. */
	void (*load_inputs)(void *context, MlpPass *pass, const uint32_t *indexes, int count);

	/* Returns the sum of the losses, and sets the pass's output_gradient to that of their mean. */
	double (*compute_loss)(void *context, const Mlp *mlp, MlpPass *pass, const uint32_t *indexes,
						   int count);
} BatchSource;

typedef enum LearningRateSchedule
{
	SCHEDULE_CONSTANT,
	SCHEDULE_WARMUP_DECAY, /* optimizer_get_schedule_factor */
	SCHEDULE_HARMONIC      /* tends to 2 / step, where the delta rule converges to least squares */
} LearningRateSchedule;

/* The optimization state of one network. */
typedef struct NetworkTrainer
{
	Mlp *mlp;
	MlpPass *pass; /* its capacity is the largest batch size; trainers may share one */
	Optimizer *optimizer;
	Random random; /* for shuffling */
	LearningRateSchedule schedule;
	double learning_rate;
	double weight_decay;
	int64_t step;
	int64_t step_count; /* of the whole schedule */

	/* Reported as step goes from 0 to step_count. Leave both ends zero to report nothing. */
	ProgressRange progress;
} NetworkTrainer;

static inline size_t
count_batches(size_t example_count, size_t batch_size)
{
	return (example_count + batch_size - 1) / batch_size;
}

/* Shuffles indexes, takes one optimizer step for each batch, and returns the sum of the losses. */
extern double train_epoch(NetworkTrainer *trainer, const BatchSource *source, uint32_t *indexes,
						  size_t count);

/* Returns the sum of the losses, without changing the network. */
extern double evaluate_loss(const NetworkTrainer *trainer, const BatchSource *source,
							const uint32_t *indexes, size_t count);

#endif
