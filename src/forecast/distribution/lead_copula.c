/*
 * lead_copula.c
 *		The copula's correlations, and its crossing probabilities by forward filtering on a grid.
 */
#include "forecast/distribution/lead_copula.h"

#include <math.h>
#include <string.h>

#include "math/min_max.h"
#include "math/normal.h"

/* The Markov chain's state is discretized on NODE_COUNT nodes, symmetric around 0. */
#define NODE_COUNT 64
#define NODE_SPACING 0.16
#define CENTER_INDEX ((NODE_COUNT - 1) / 2.0)

/* The normal distribution is truncated at this many standard deviations. */
#define MAX_DEVIATIONS 6

double
lead_copula_get_chain_correlation(const LeadCopula *copula, int first_lead, int last_lead)
{
	return exp(-(double) copula->decay *
			   (pow(last_lead, copula->exponent) - pow(first_lead, copula->exponent)) /
			   copula->exponent);
}

/* Adds mass to masses as a normal distribution. center and variance are in units of nodes. */
static void
spread_mass(double mass, double center, double variance, double *masses)
{
	/* A sampled density would have the wrong moments, whereas three nodes can match them. */
	if (variance < 0.5)
	{
		int nearest = (int) lround(center);
		double offset = center - nearest;
		double second_moment = variance + offset * offset;

		masses[int_max(0, nearest - 1)] += mass * (second_moment - offset) / 2;
		masses[nearest] += mass * (1 - second_moment);
		masses[int_min(NODE_COUNT - 1, nearest + 1)] += mass * (second_moment + offset) / 2;
		return;
	}

	double radius = MAX_DEVIATIONS * sqrt(variance);
	int first = (int) fmax(0, ceil(center - radius));
	int last = (int) fmin(NODE_COUNT - 1, center + radius);
	double offset = first - center;
	double density = mass * exp(-offset * offset / (2 * variance)) / sqrt(2 * M_PI * variance);
	double ratio = exp(-(offset + 0.5) / variance);
	double ratio_factor = exp(-1 / variance);

	for (int node = first; node <= last; node++)
	{
		masses[node] += density;
		density *= ratio;
		ratio *= ratio_factor;
	}
}

static void
advance_chain(double correlation, double *masses)
{
	double variance = (1 - correlation * correlation) / (NODE_SPACING * NODE_SPACING);
	double next_masses[NODE_COUNT] = {0};

	for (int node = 0; node < NODE_COUNT; node++)
		if (masses[node] > 1e-12)
			spread_mass(masses[node], CENTER_INDEX + correlation * (node - CENTER_INDEX), variance,
						next_masses);
	memcpy(masses, next_masses, sizeof(next_masses));
}

void
lead_copula_add_crossings(const LeadCopula *copula, int lead_count, const double *limits,
						  double *probabilities)
{
	double loading = sqrt((double) copula->persistent_share) * NODE_SPACING;
	double noise_deviation = sqrt(1.0 - copula->persistent_share);
	double masses[NODE_COUNT] = {0}; /* of the paths that have not crossed */
	double crossed_mass = 0;
	int state_lead = 0;

	spread_mass(1, CENTER_INDEX, 1 / (NODE_SPACING * NODE_SPACING), masses);
	for (int lead = 1; lead <= lead_count; lead++)
	{
		if (limits[lead - 1] > -MAX_DEVIATIONS)
		{
			if (state_lead > 0)
				advance_chain(lead_copula_get_chain_correlation(copula, state_lead, lead), masses);
			state_lead = lead;
			for (int node = 0; node < NODE_COUNT; node++)
			{
				double z = (loading * (node - CENTER_INDEX) - limits[lead - 1]) / noise_deviation;

				if (z > MAX_DEVIATIONS)
					break;

				double mass = masses[node] * normal_upper_tail(z);

				masses[node] -= mass;
				crossed_mass += mass;
			}
		}
		probabilities[lead - 1] += fmin(1, crossed_mass);
	}
}

void
lead_copula_serialize(Codec *codec, LeadCopula *copula)
{
	codec_floats(codec, &copula->persistent_share, 1);
	codec_floats(codec, &copula->decay, 1);
	codec_floats(codec, &copula->exponent, 1);
	codec_check(codec,
				copula->persistent_share >= 0 && copula->persistent_share <= MAX_PERSISTENT_SHARE &&
					copula->decay >= 0 && copula->exponent >= MIN_COPULA_EXPONENT &&
					copula->exponent <= 1,
				"persistent_share of the copula must be from 0 to 0.99, decay nonnegative, "
				"and exponent from 0.01 to 1");
}
