/*
 * epoch.c
 *		The mini-batch gradient descent loop, for every network that the extension trains.
 */
#include "learn/epoch.h"

#include "math/min_max.h"
#include "math/simd.h"

#define STEPS_PER_PROGRESS_REPORT 256

static double
get_learning_rate(const NetworkTrainer *trainer)
{
	double learning_rate = trainer->learning_rate;

	if (trainer->schedule == SCHEDULE_WARMUP_DECAY)
		return learning_rate * optimizer_get_schedule_factor(trainer->step, trainer->step_count);
	if (trainer->schedule == SCHEDULE_HARMONIC)
		return learning_rate / (1 + learning_rate * (double) trainer->step / 2);
	return learning_rate;
}

static double
run_forward(const NetworkTrainer *trainer, const BatchSource *source, const uint32_t *indexes,
			int count)
{
	source->load_inputs(source->context, trainer->pass, indexes, count);
	mlp_forward(trainer->mlp, trainer->pass, count);
	return source->compute_loss(source->context, trainer->mlp, trainer->pass, indexes, count);
}

/* Batch sizes differ by at most one, since a small last batch would give a noisy gradient. */
double
train_epoch(NetworkTrainer *trainer, const BatchSource *source, uint32_t *indexes, size_t count)
{
	const Runtime *runtime = trainer->pass->runtime;
	size_t batch_count = count_batches(count, (size_t) trainer->pass->capacity);
	double total_loss = 0;

	random_shuffle(runtime, &trainer->random, indexes, count);
	for (size_t batch = 0, first = 0; batch < batch_count; batch++)
	{
		int batch_size = (int) ((batch + 1) * count / batch_count - first);
		double loss = run_forward(trainer, source, indexes + first, batch_size);

		if (loss != 0)
		{
			mlp_backward(trainer->mlp, trainer->pass, batch_size);
			optimizer_step(trainer->optimizer, trainer->mlp, trainer->pass,
						   get_learning_rate(trainer), trainer->weight_decay);
		}
		trainer->step++;
		if (trainer->progress.to > 0 && (trainer->step % STEPS_PER_PROGRESS_REPORT == 0 ||
										 trainer->mlp->size > SIMD_CHUNK_FLOATS))
			runtime->report_progress(progress_interpolate(
				trainer->progress, (double) trainer->step / (double) trainer->step_count));
		total_loss += loss;
		first += batch_size;
	}
	return total_loss;
}

double
evaluate_loss(const NetworkTrainer *trainer, const BatchSource *source, const uint32_t *indexes,
			  size_t count)
{
	size_t capacity = (size_t) trainer->pass->capacity;
	double total_loss = 0;

	for (size_t first = 0; first < count; first += capacity)
		total_loss +=
			run_forward(trainer, source, indexes + first, (int) size_min(capacity, count - first));
	return total_loss;
}
