/*
 * smoothing.c
 *		A likelihood-weighted mean of exponential smoothing models with fixed parameters.
 *
 * One family adds about half of the regression slope as a drift, as the theta method does. The
 * second has a damped trend. The third continues its trend in full, and counts only if it fits
 * decisively better.
 */
#include "forecast/general/smoothing.h"

#include <math.h>

#include "forecast/general/seasonal_adjustment.h"
#include "math/min_max.h"
#include "math/paired_moments.h"

#define FAMILY_SIZE 8
#define MODEL_COUNT (FAMILY_COUNT * FAMILY_SIZE)

typedef enum Family
{
	FAMILY_DRIFT,
	FAMILY_DAMPED,
	FAMILY_LINEAR,
	FAMILY_COUNT
} Family;

static const float level_rates[FAMILY_SIZE] = {0.03F, 0.08F, 0.15F, 0.25F, 0.4F, 0.6F, 0.8F, 1};

#define DRIFT_FRACTION 0.55F
#define TREND_RATE 0.15F /* relative to the level's rate */

/* The trend's factor per step. It lasts for more steps in yearly and quarterly series. */
#define DAMPING 0.85F
#define COARSE_DAMPING 0.95F
#define MAX_COARSE_PERIOD 4

/* The damped family's share of the forecast. */
#define DAMPED_SHARE 0.35F

/* The linear family has half of the weight if its squared errors are this fraction of the others'.
 */
#define LINEAR_ERROR_RATIO 0.6F
#define LINEAR_TREND_RATE 0.4F
#define MIN_LINEAR_ERRORS 4

/* The initial level is the mean of this many observations. */
#define INITIAL_COUNT 4

/* Each earlier error has this multiple of the next one's weight. */
#define ERROR_DECAY 0.975F
#define LIKELIHOOD_EXPONENT 0.5F

/* With n errors, their variance is multiplied by (n + SMALL_SAMPLE_COUNT) / (n - 1). */
#define SMALL_SAMPLE_COUNT 3

/* Without errors to measure, their deviation is this fraction of the level. */
#define PRIOR_RELATIVE_DEVIATION 0.2F

typedef struct SmoothingModels
{
	float level_rates[MODEL_COUNT];
	float trend_rates[MODEL_COUNT];
	float dampings[MODEL_COUNT];
	float levels[MODEL_COUNT];
	float trends[MODEL_COUNT];
	float squared_errors[MODEL_COUNT];
	float error_count;
} SmoothingModels;

/* Returns the regression slope, shrunk if it has few observations. */
static float
estimate_slope(const History *history)
{
	double count = 0;
	double times = 0;
	double squared_times = 0;
	double values = 0;
	double products = 0;

	for (int i = 0; i < history->count; i++)
	{
		if (isnan(history->adjusted[i]))
			continue;
		count++;
		times += i;
		squared_times += (double) i * i;
		values += history->adjusted[i];
		products += (double) i * history->adjusted[i];
	}
	return (float) ((count * products - times * values) /
					(count * squared_times - times * times + 2 * count));
}

static SmoothingModels
initialize_models(const History *history)
{
	SmoothingModels models = {0};
	float slope = estimate_slope(history);
	float drift = DRIFT_FRACTION * slope;
	float damping = history->period <= MAX_COARSE_PERIOD ? COARSE_DAMPING : DAMPING;
	float sum = 0;
	int count = 0;

	for (int i = 0; i < history->count && count < INITIAL_COUNT; i++)
	{
		sum += isnan(history->adjusted[i]) ? 0 : history->adjusted[i] - drift * (float) i;
		count += !isnan(history->adjusted[i]);
	}
	for (int i = 0; i < MODEL_COUNT; i++)
	{
		Family family = i / FAMILY_SIZE;
		float rate = level_rates[i % FAMILY_SIZE];

		models.level_rates[i] = rate;
		models.trend_rates[i] = rate * ((float[]){0, TREND_RATE, LINEAR_TREND_RATE})[family];
		models.dampings[i] = family == FAMILY_DAMPED ? damping : 1;
		models.levels[i] = rate * history->adjusted[0] + (1 - rate) * sum / (float) count;
		models.trends[i] = family == FAMILY_LINEAR ? slope : drift;
	}
	return models;
}

static void
run_models(const History *history, SmoothingModels *restrict models)
{
	for (int index = 1; index < history->count; index++)
	{
		bool is_observed = !isnan(history->adjusted[index]);
		float value = is_observed ? history->adjusted[index] : 0;
		float weight = is_observed ? 1 : 0;
		float retained = is_observed ? ERROR_DECAY : 1;

		for (int i = 0; i < MODEL_COUNT; i++)
		{
			float trend = models->dampings[i] * models->trends[i];
			float forecast = models->levels[i] + trend;
			float error = weight * (value - forecast);

			models->levels[i] = forecast + models->level_rates[i] * error;
			models->trends[i] = trend + models->trend_rates[i] * error;
			models->squared_errors[i] = retained * models->squared_errors[i] + error * error;
		}
		models->error_count = retained * models->error_count + weight;
	}
}

/* Writes weights that sum to 1, and returns the smallest of the squared errors. */
static float
weigh_family(const float *errors, float error_count, float *weights)
{
	const float offset = MIN_HISTORY_SCALE * MIN_HISTORY_SCALE;
	float min_error = errors[0];
	float sum = 0;

	for (int i = 1; i < FAMILY_SIZE; i++)
		min_error = fminf(min_error, errors[i]);
	for (int i = 0; i < FAMILY_SIZE; i++)
	{
		weights[i] =
			powf((min_error + offset) / (errors[i] + offset), LIKELIHOOD_EXPONENT * error_count);
		sum += weights[i];
	}
	for (int i = 0; i < FAMILY_SIZE; i++)
		weights[i] /= sum;
	return min_error + offset;
}

static void
weigh_models(const SmoothingModels *models, float *weights)
{
	float errors[FAMILY_COUNT];

	for (size_t family = 0; family < FAMILY_COUNT; family++)
		errors[family] = weigh_family(models->squared_errors + family * FAMILY_SIZE,
									  models->error_count, weights + family * FAMILY_SIZE);

	float ratio = errors[FAMILY_LINEAR] / fminf(errors[FAMILY_DRIFT], errors[FAMILY_DAMPED]);
	float linear_share =
		models->error_count < MIN_LINEAR_ERRORS
			? 0
			: 1 / (1 + powf(ratio / LINEAR_ERROR_RATIO, LIKELIHOOD_EXPONENT * models->error_count));
	const float shares[] = {(1 - linear_share) * (1 - DAMPED_SHARE),
							(1 - linear_share) * DAMPED_SHARE, linear_share};

	for (int i = 0; i < MODEL_COUNT; i++)
		weights[i] *= shares[i / FAMILY_SIZE];
}

/* The one-step error variance, inflated for a small sample and for the fitted season. */
static float
estimate_variance(const SmoothingModels *models, const float *weights, float absorbed_fraction)
{
	float count = models->error_count;
	float squares = 0;
	float prior = PRIOR_RELATIVE_DEVIATION * models->levels[FAMILY_SIZE - 1];

	for (int i = 0; i < MODEL_COUNT; i++)
		squares += weights[i] * models->squared_errors[i];
	if (count < 1.5F)
		return fminf(prior * prior, 1e4F) + squares;
	return squares / count * (count + SMALL_SAMPLE_COUNT) / (count - 1) * (1 + absorbed_fraction) /
		   fmaxf(0.25F, 1 - absorbed_fraction);
}

void
history_smooth(History *history)
{
	float absorbed_fraction = history_adjust_seasonally(history);
	SmoothingModels models = initialize_models(history);
	float weights[MODEL_COUNT];
	float responses[MODEL_COUNT]; /* of the forecast at this lead to one past error */
	float trend_responses[MODEL_COUNT];
	float growth = 1; /* of the error variance since lead 1 */

	run_models(history, &models);
	weigh_models(&models, weights);

	float variance = estimate_variance(&models, weights, absorbed_fraction);

	for (int i = 0; i < MODEL_COUNT; i++)
	{
		responses[i] = models.level_rates[i];
		trend_responses[i] = models.trend_rates[i];
	}
	for (int lead = 0; lead < history->horizon; lead++)
	{
		float level = 0;
		float response = 0;

		for (int i = 0; i < MODEL_COUNT; i++)
		{
			models.trends[i] *= models.dampings[i];
			models.levels[i] += models.trends[i];
			trend_responses[i] *= models.dampings[i];
			responses[i] += trend_responses[i];
			level += weights[i] * models.levels[i];
			response += weights[i] * responses[i];
		}

		float season =
			history_get_season(history, (history->count + lead) % history->period, level);
		float amplitude = history->is_multiplicative && level > 0 ? 1 + season / level / 2 : 1;

		history->smoothed.values[lead] = level + season;
		history->smoothed.deviations[lead] =
			fmaxf(MIN_HISTORY_SCALE, amplitude * sqrtf(variance * growth));
		growth += response * response;
	}
}
