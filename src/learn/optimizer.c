/*
 * optimizer.c
 *		AdamW and stochastic gradient descent.
 */
#include "learn/optimizer.h"
#include "math/min_max.h"

#define BETA1 0.9F
#define BETA2 0.999F
#define EPSILON 1e-8
#define WARMUP_FRACTION 0.1

/* Adam's bias correction terms: 1 - beta ^ steps for each moment. */
typedef struct BiasCorrection
{
	double first_moment;
	double second_moment;
} BiasCorrection;

struct Optimizer
{
	const Runtime *runtime;
	OptimizerKind kind;
	float *first_moments;
	float *second_moments;
	BiasCorrection shared_correction;
	BiasCorrection *film_corrections; /* each counts only the steps whose batch used its FiLM set */
};

typedef struct ParameterUpdate
{
	float *parameters;
	const float *gradient;
	float *first_moments;
	float *second_moments;
	float learning_rate;
	float decay_factor;
	float epsilon_squared;
} ParameterUpdate;

#define SIMD_TEMPLATE "learn/optimizer_kernels.h"
#include "math/simd_compile.h"

Optimizer *
optimizer_create(const Runtime *runtime, OptimizerKind kind, const Mlp *mlp)
{
	Optimizer *optimizer = runtime->allocate(1, sizeof(Optimizer));

	optimizer->runtime = runtime;
	optimizer->kind = kind;
	optimizer->film_corrections = runtime->allocate(mlp->shape.film_count, sizeof(BiasCorrection));
	if (kind == OPTIMIZER_ADAMW)
	{
		optimizer->first_moments = runtime->allocate(mlp->size, sizeof(float));
		optimizer->second_moments = runtime->allocate(mlp->size, sizeof(float));
	}
	return optimizer;
}

void
optimizer_release(Optimizer *optimizer)
{
	void (*release)(void *) = optimizer->runtime->release;

	release(optimizer->first_moments);
	release(optimizer->second_moments);
	release(optimizer->film_corrections);
	release(optimizer);
}

/* Advances correction by one step, and folds it into the learning rate and epsilon of update. */
static void
begin_step(const Optimizer *optimizer, BiasCorrection *correction, double learning_rate,
		   ParameterUpdate *update)
{
	if (optimizer->kind == OPTIMIZER_ADAMW)
	{
		correction->first_moment += (1 - BETA1) * (1 - correction->first_moment);
		correction->second_moment += (1 - BETA2) * (1 - correction->second_moment);
		learning_rate *= sqrt(correction->second_moment) / correction->first_moment;
		update->epsilon_squared = (float) (EPSILON * EPSILON * correction->second_moment);
	}
	update->learning_rate = (float) learning_rate;
}

static void
apply_update(const Optimizer *optimizer, const ParameterUpdate *update, size_t first, size_t end)
{
	for (; first < end; first += SIMD_CHUNK_FLOATS)
	{
		size_t chunk_end = size_min(end, first + SIMD_CHUNK_FLOATS);
		uint64_t saved_fp_control = simd_flush_denormals();

		if (optimizer->kind == OPTIMIZER_ADAMW)
			SIMD_CALL(apply_adamw)(update, first, chunk_end);
		else
			SIMD_CALL(apply_sgd)(update, first, chunk_end);
		simd_restore_denormals(saved_fp_control);
		optimizer->runtime->check_interrupt();
	}
}

void
optimizer_step(Optimizer *optimizer, Mlp *mlp, const MlpPass *pass, double learning_rate,
			   double weight_decay)
{
	ParameterUpdate update = {.parameters = mlp->parameters,
							  .gradient = pass->gradient,
							  .first_moments = optimizer->first_moments,
							  .second_moments = optimizer->second_moments,
							  .decay_factor = (float) (1 - learning_rate * weight_decay)};

	begin_step(optimizer, &optimizer->shared_correction, learning_rate, &update);
	apply_update(optimizer, &update, 0, mlp->biases_start);
	update.decay_factor = 1;
	apply_update(optimizer, &update, mlp->biases_start, mlp->film_start);

	for (int i = 0; i < pass->active_film_count; i++)
	{
		size_t start = mlp_get_film_offset(mlp, pass->active_film_indexes[i]);

		begin_step(optimizer, &optimizer->film_corrections[pass->active_film_indexes[i]],
				   learning_rate, &update);
		apply_update(optimizer, &update, start, start + mlp->film_size);
	}
}

double
optimizer_get_schedule_factor(int64_t step, int64_t step_count)
{
	double fraction_done = ((double) step + 0.5) / (double) step_count;

	return fraction_done < WARMUP_FRACTION ? fraction_done / WARMUP_FRACTION
										   : (1 - fraction_done) / (1 - WARMUP_FRACTION);
}
