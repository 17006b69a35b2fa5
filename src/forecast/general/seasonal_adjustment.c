/*
 * seasonal_adjustment.c
 *		Classical decomposition, with recent cycles weighted more and noisy indexes shrunk.
 */
#include "forecast/general/seasonal_adjustment.h"

#include <math.h>

#include "math/min_max.h"

/* Each earlier cycle has this multiple of the next one's weight. */
#define CYCLE_DECAY 0.8F

/*
 * The indexes are scaled by 1 - penalty * (their noise variance) / (their variance). The penalty is
 * NOISE_PENALTY + SMALL_SAMPLE_PENALTY / (degrees of freedom).
 */
#define SMALL_SAMPLE_PENALTY 4
#define NOISE_PENALTY 1.2F
#define MIN_DEGREES_OF_FREEDOM 3

/* Sets trend to the centered mean over one period, continued linearly to both ends. */
static void
compute_trend(History *history)
{
	const int period = history->period;
	const int first = period / 2;
	const int last = history->count - period + first;
	float *trend = history->trend;
	double sum = 0;
	float mean = history->values[0];
	int count = 0;

	for (int i = 0; i < history->count; i++)
	{
		float entering = history->values[i];
		float leaving = i >= period ? history->values[i - period] : NAN;

		sum += (isnan(entering) ? 0 : entering) - (double) (isnan(leaving) ? 0 : leaving);
		count += !isnan(entering) - !isnan(leaving);
		mean = count > 0 ? (float) sum / (float) count : mean;
		if (i >= period - 1)
			trend[i - period + 1 + first] = mean;
	}

	/* The mean of an even period is centered half a step early. */
	for (int i = first; i < last && period % 2 == 0; i++)
		trend[i] = (trend[i] + trend[i + 1]) / 2;

	int span = int_min(period, last - first);
	float first_slope = (trend[first + span] - trend[first]) / (float) period;
	float last_slope = (trend[last] - trend[last - span]) / (float) period;

	for (int i = 0; i < first; i++)
		trend[i] = fmaxf(trend[first] - first_slope * (float) (first - i),
						 history->is_multiplicative ? trend[first] / 2 : -INFINITY);
	for (int i = last + 1; i < history->count; i++)
		trend[i] = fmaxf(trend[last] + last_slope * (float) (i - last),
						 history->is_multiplicative ? trend[last] / 2 : -INFINITY);
}

/* Sums over all phases, from which the indexes' significance follows. */
typedef struct SeasonVariance
{
	float between;            /* of the phases' mean deviations from the trend */
	float within;             /* weighted squares around those means */
	float degrees_of_freedom; /* of within, in the same weights */
	float inverse_counts;     /* of each phase's effective number of cycles */
	int repeated_count;       /* observations beyond the first of their phase */
} SeasonVariance;

static float
estimate_index(const History *history, int phase, SeasonVariance *variance)
{
	const int period = history->period;
	float weight = 1;
	float weights = 0;
	float squared_weights = 0;
	float deviations = 0;
	float squares = 0;
	float amplitudes = 0;
	float products = 0;
	float squared_amplitudes = 0;

	for (int i = phase + (history->count - 1 - phase) / period * period; i >= 0; i -= period)
	{
		float deviation = history->values[i] - history->trend[i];
		float amplitude = history->is_multiplicative ? history->trend[i] : 1;

		if (isnan(deviation))
			continue;
		variance->repeated_count += weights > 0;
		weights += weight;
		squared_weights += weight * weight;
		deviations += weight * deviation;
		squares += weight * deviation * deviation;
		amplitudes += weight * amplitude;
		products += weight * amplitude * deviation;
		squared_amplitudes += weight * amplitude * amplitude;
		weight *= CYCLE_DECAY;
	}
	if (!(amplitudes > 0))
		return 0;

	float index = deviations / amplitudes;

	variance->between += deviations * deviations / (weights * weights);
	variance->within += fmaxf(0, squares - index * (2 * products - index * squared_amplitudes));
	variance->degrees_of_freedom += weights - squared_weights / weights;
	variance->inverse_counts += squared_weights / (weights * weights);
	return index;
}

/* Returns the factor by which the indexes are shrunk. */
static float
estimate_indexes(History *history, SeasonVariance *variance)
{
	history->is_multiplicative = true;
	for (int i = 0; i < history->count; i++)
		history->is_multiplicative &= !(history->values[i] < 0);
	compute_trend(history);
	for (int phase = 0; phase < history->period; phase++)
		history->seasonal_indexes[phase] = estimate_index(history, phase, variance);
	if (variance->repeated_count < MIN_DEGREES_OF_FREEDOM || !(variance->between > 0))
		return 0;

	float noise = variance->within / variance->degrees_of_freedom * variance->inverse_counts;

	return fmaxf(0, 1 - (NOISE_PENALTY + SMALL_SAMPLE_PENALTY / (float) variance->repeated_count) *
							noise / variance->between);
}

float
history_adjust_seasonally(History *history)
{
	const int period = history->period;
	SeasonVariance variance = {0};
	float shrinkage =
		period > 1 && history->count > period ? estimate_indexes(history, &variance) : 0;

	for (int phase = 0; phase < period; phase++)
		history->seasonal_indexes[phase] *= shrinkage;
	for (int i = 0, phase = 0; i < history->count; i++, phase = phase + 1 < period ? phase + 1 : 0)
		history->adjusted[i] =
			history->values[i] -
			(shrinkage > 0 ? history_get_season(history, phase, history->trend[i]) : 0);
	return shrinkage * variance.inverse_counts / (float) period;
}
