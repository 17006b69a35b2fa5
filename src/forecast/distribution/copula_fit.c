/*
 * copula_fit.c
 *		Correlations between probe leads, and a least-squares search for the copula's parameters.
 */
#include "forecast/distribution/copula_fit.h"

#include <math.h>

/* Every lead up to this one is a probe. */
#define DENSE_PROBE_COUNT 8

/* Scores are clamped to this magnitude, so that one event cannot determine a correlation. */
#define MAX_SCORE 3

/* The default copula weighs as much as this many forecasts. */
#define PRIOR_COUNT 10

/* The search tries DECAY_COUNT decays in geometric progression for each of the exponents. */
#define MAX_DECAY 4.0
#define DECAY_RATIO 0.85
#define DECAY_COUNT 52

static const float exponents[] = {MIN_COPULA_EXPONENT, 0.2F, 0.4F, 0.6F, 0.8F, 1};

typedef struct LeadCorrelation
{
	int earlier_lead;
	int later_lead;
	double value;
} LeadCorrelation;

/* Returns -1 if lead is not a probe. */
static int
find_probe(int lead, int horizon)
{
	if (lead <= DENSE_PROBE_COUNT)
		return lead - 1;
	for (int probe = DENSE_PROBE_COUNT, power = 2 * DENSE_PROBE_COUNT; probe < MAX_PROBE_COUNT - 1;
		 probe += 2, power *= 2)
		if (lead == power - 1 || lead == power)
			return probe + (lead == power);
	return lead == horizon ? MAX_PROBE_COUNT - 1 : -1;
}

void
copula_sample_add(CopulaSample *sample, int lead, int horizon, double normal_score)
{
	int probe = find_probe(lead, horizon);

	if (probe < 0)
		return;

	double score = fmax(-MAX_SCORE, fmin(MAX_SCORE, normal_score));

	for (int i = 0; i < sample->score_count; i++)
	{
		ProbePair *pair = &sample->pairs[probe][sample->score_probes[i]];

		pair->count++;
		pair->products += score * sample->scores[i];
		pair->earlier_squares += sample->scores[i] * sample->scores[i];
		pair->later_squares += score * score;
	}
	sample->leads[probe] = lead;
	sample->score_probes[sample->score_count] = probe;
	sample->scores[sample->score_count++] = score;
}

/* Scores are not centered, since a bias is an error that all leads share. Returns the count. */
static int
list_correlations(const CopulaSample *sample, LeadCorrelation *correlations)
{
	const LeadCopula prior = DEFAULT_LEAD_COPULA;
	int count = 0;

	for (int later = 1; later < MAX_PROBE_COUNT; later++)
		for (int earlier = 0; earlier < later; earlier++)
		{
			const ProbePair *pair = &sample->pairs[later][earlier];
			double norm = sqrt(pair->earlier_squares * pair->later_squares);

			if (norm == 0)
				continue;

			double prior_value = prior.persistent_share *
								 lead_copula_get_chain_correlation(&prior, sample->leads[earlier],
																   sample->leads[later]);

			correlations[count++] = (LeadCorrelation){
				sample->leads[earlier], sample->leads[later],
				(pair->count * pair->products / norm + PRIOR_COUNT * prior_value) /
					(pair->count + PRIOR_COUNT)};
		}
	return count;
}

/* Sets the best persistent_share for the other parameters. Returns the drop in squared error. */
static double
fit_persistent_share(const LeadCorrelation *correlations, int count, LeadCopula *copula)
{
	double products = 0;
	double squares = 1e-12;

	for (int i = 0; i < count; i++)
	{
		double chain_correlation = lead_copula_get_chain_correlation(
			copula, correlations[i].earlier_lead, correlations[i].later_lead);

		products += chain_correlation * correlations[i].value;
		squares += chain_correlation * chain_correlation;
	}
	copula->persistent_share = (float) fmax(0, fmin(MAX_PERSISTENT_SHARE, products / squares));
	return copula->persistent_share * (2 * products - copula->persistent_share * squares);
}

LeadCopula
copula_sample_fit(const CopulaSample *sample)
{
	LeadCorrelation correlations[MAX_PROBE_COUNT * MAX_PROBE_COUNT / 2];
	int count = list_correlations(sample, correlations);
	LeadCopula best = DEFAULT_LEAD_COPULA;

	if (count == 0)
		return best;

	double best_gain = fit_persistent_share(correlations, count, &best);

	for (size_t i = 0; i < sizeof(exponents) / sizeof(exponents[0]); i++)
		for (int j = 0; j < DECAY_COUNT; j++)
		{
			LeadCopula copula = {0, (float) (MAX_DECAY * pow(DECAY_RATIO, j)), exponents[i]};
			double gain = fit_persistent_share(correlations, count, &copula);

			if (gain > best_gain)
			{
				best = copula;
				best_gain = gain;
			}
		}
	return best;
}
