/*
 * intermittency.c
 *		Matching the moments of a normal distribution that is censored at zero.
 */
#include "forecast/general/intermittency.h"

#include <math.h>

#include "math/normal.h"

#define MIN_ZERO_FRACTION 0.1
#define MIN_RARE_ZERO_FRACTION 0.86
#define FULLY_RARE_ZERO_FRACTION 0.92

/* The latent mean is searched within this many deviations of zero. */
#define MAX_LATENT_Z 3
#define BISECTION_COUNT 10

typedef struct CensoredMoments
{
	double mean;
	double deviation;
} CensoredMoments;

/* Returns the moments of max(0, x), where x is normal with mean z and deviation 1. */
static CensoredMoments
compute_moments(double z)
{
	double probability = normal_upper_tail(-z);
	double mean = exp(-z * z / 2) / sqrt(2 * M_PI) + z * probability;

	return (CensoredMoments){mean, sqrt(probability + z * mean - mean * mean)};
}

typedef struct Demand
{
	double zero_fraction; /* 0 if an observation is negative */
	double mean;
	double deviation;
} Demand;

static Demand
summarize_demand(const History *history)
{
	double count = 0, zero_count = 0, sum = 0, squares = 0;

	for (int i = 0; i < history->count; i++)
	{
		double value = history->values[i];

		if (value < 0)
			return (Demand){0};
		if (isnan(value))
			continue;
		count++;
		zero_count += value == 0;
		sum += value;
		squares += value * value;
	}
	if (zero_count == 0)
		return (Demand){0};
	return (Demand){zero_count / count, sum / count, sqrt((squares - sum * sum / count) / count)};
}

static float
get_rarity(Demand demand)
{
	return (float) fmax(0, fmin(1, (demand.zero_fraction - MIN_RARE_ZERO_FRACTION) /
									   (FULLY_RARE_ZERO_FRACTION - MIN_RARE_ZERO_FRACTION)));
}

float
history_measure_rarity(const History *history)
{
	return get_rarity(summarize_demand(history));
}

void
history_censor_forecast(const History *history, PointForecast forecast)
{
	Demand demand = summarize_demand(history);
	bool is_censored = demand.zero_fraction >= MIN_ZERO_FRACTION;

	/* Smoothing would take one recent demand for a new level. */
	float weight = demand.deviation > 0 ? get_rarity(demand) : 0;

	for (int lead = 0; lead < history->horizon; lead++)
	{
		float mean = forecast.values[lead] =
			(1 - weight) * history->smoothed.values[lead] + weight * (float) demand.mean;
		float deviation = forecast.deviations[lead] =
			(1 - weight) * history->smoothed.deviations[lead] + weight * (float) demand.deviation;
		double z = 0;

		if (!is_censored || mean >= MAX_LATENT_Z * deviation)
			continue;
		for (int i = 1; i <= BISECTION_COUNT; i++)
		{
			CensoredMoments moments = compute_moments(z);

			z += ldexp(moments.mean * deviation < mean * moments.deviation ? MAX_LATENT_Z
																		   : -MAX_LATENT_Z,
					   -i);
		}
		forecast.deviations[lead] = (float) (deviation / compute_moments(z).deviation);
		forecast.values[lead] = (float) z * forecast.deviations[lead];
	}
}
