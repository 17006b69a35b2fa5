/*
 * blend_weights.c
 *		Stacking: exponentiated gradient descent with a Kullback-Leibler penalty.
 */
#include "forecast/validation/blend_weights.h"

#include <math.h>

#include "forecast/config/defaults.h"

#define ITERATION_COUNT 40
#define LEARNING_RATE 8

/* The limits of one step in the logarithm of a weight. */
#define MAX_LOG_INCREASE 2
#define MAX_LOG_DECREASE 10

/* In standard deviations of the series. */
#define MIN_QUANTILE_RANGE 0.1F

/* The components that have a prior weight, and their residuals in the same order of pairs. */
typedef struct Stack
{
	int count;
	size_t pair_count;
	Component *components[MAX_COMPONENTS];
	double priors[MAX_COMPONENTS];
	PairResiduals *residuals[MAX_COMPONENTS];
} Stack;

/* Divides each pair's residuals by the range of all its quantiles, so that pairs weigh equally. */
static void
normalize_residuals(const Stack *stack)
{
	for (size_t pair = 0; pair < stack->pair_count; pair++)
	{
		float min = INFINITY;
		float max = -INFINITY;

		for (int i = 0; i < stack->count; i++)
		{
			min = fminf(min, stack->residuals[i][pair][SCORED_LEVEL_COUNT - 1]);
			max = fmaxf(max, stack->residuals[i][pair][0]);
		}
		for (int i = 0; i < stack->count; i++)
			for (int level = 0; level < SCORED_LEVEL_COUNT; level++)
				stack->residuals[i][pair][level] /= max - min + MIN_QUANTILE_RANGE;
	}
}

/* Writes the derivatives of the logarithm of the blend's loss by the weights. */
static void
compute_gradient(const Stack *stack, const double *weights, double *gradient)
{
	double loss = 1e-9;

	for (size_t pair = 0; pair < stack->pair_count; pair++)
		for (int level = 0; level < SCORED_LEVEL_COUNT; level++)
		{
			double residual = 0;

			for (int i = 0; i < stack->count; i++)
				residual += weights[i] * stack->residuals[i][pair][level];

			double slope = scored_levels[level].probability - (residual < 0);

			loss += slope * residual;
			for (int i = 0; i < stack->count; i++)
				gradient[i] += slope * stack->residuals[i][pair][level];
		}
	for (int i = 0; i < stack->count; i++)
		gradient[i] /= loss;
}

/* The step decays, because the loss is piecewise linear. */
static void
minimize_loss(const Runtime *runtime, const Stack *stack, double penalty, double *weights)
{
	for (int iteration = 0; iteration < ITERATION_COUNT; iteration++)
	{
		double gradient[MAX_COMPONENTS] = {0};
		double step = LEARNING_RATE / (1 + iteration / 10.0);
		double sum = 0;

		runtime->check_interrupt();
		compute_gradient(stack, weights, gradient);
		for (int i = 0; i < stack->count; i++)
		{
			double change =
				fmax(-MAX_LOG_DECREASE, fmin(MAX_LOG_INCREASE, -step * (gradient[i] - 1)));

			weights[i] = exp((log(weights[i]) + change + step * penalty * log(stack->priors[i])) /
							 (1 + step * penalty));
			sum += weights[i];
		}
		for (int i = 0; i < stack->count; i++)
			weights[i] /= sum;
	}
}

void
fit_blend_weights(const Runtime *runtime, Forecaster *model, const Dataset *data,
				  ValidationSpec spec)
{
	Stack stack = {0};
	double weights[MAX_COMPONENTS];

	FOR_EACH_COMPONENT (component, model)
	{
		if (component->weight == 0)
			continue;
		stack.components[stack.count] = component;
		stack.priors[stack.count] = weights[stack.count] = component->weight;
		stack.count++;
		component->weight = 0;
	}
	spec.keeps_residuals = true;
	spec.max_pairs = BLEND_MAX_PAIRS;

	double origin_count = 0;

	for (int i = 0; i < stack.count; i++)
	{
		stack.components[i]->weight = 1;

		const ValidationResult *result = validate_model(runtime, model, data, spec);

		stack.components[i]->weight = 0;
		stack.residuals[i] = result->residuals;
		stack.pair_count = (size_t) result->total.pair_count;
		origin_count = (double) result->total.origin_count;
	}
	/* Large errors keep their weight in a river's floods, and within a single series. */
	if (!model->spec.is_river && model->series_count > 1)
		normalize_residuals(&stack);
	if (stack.pair_count > 0)
		minimize_loss(runtime, &stack, MIN_BLEND_PENALTY + BLEND_PRIOR_ORIGINS / origin_count,
					  weights);
	for (int i = 0; i < stack.count; i++)
	{
		stack.components[i]->weight = (float) weights[i];
		runtime->release(stack.residuals[i]);
	}
}
