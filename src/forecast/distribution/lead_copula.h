/*
 * lead_copula.h
 *		The Gaussian copula that links the errors of a forecast's leads.
 *
 * The normal score of lead k is sqrt(persistent_share) * m[k] plus independent noise, where m is a
 * standard normal Markov chain. Leads k < l have the correlation
 *
 *		persistent_share * exp(-decay * (l^exponent - k^exponent) / exponent)
 *
 * This covers a random walk (exponent near 0, decay 0.5), an autoregression (exponent 1), an
 * uncertain level (decay 0) and white noise, with three parameters for any horizon.
 */
#ifndef FLOOD_LEAD_COPULA_H
#define FLOOD_LEAD_COPULA_H

#include "learn/codec.h"

/* The noise must be wide enough for the grid of lead_copula_add_crossings. */
#define MAX_PERSISTENT_SHARE 0.99F
#define MIN_COPULA_EXPONENT 0.01F

typedef struct LeadCopula
{
	float persistent_share;
	float decay;
	float exponent;
} LeadCopula;

/* FROZEN: the copula of weights of format 1, and the prior of every estimate. */
#define DEFAULT_LEAD_COPULA ((LeadCopula){0.95F, 0.45F, 0.25F})

/* Returns the correlation of the Markov chain between first_lead and a later last_lead. */
extern double lead_copula_get_chain_correlation(const LeadCopula *copula, int first_lead,
												int last_lead);

/*
 * Adds to probabilities[k - 1] the probability that some lead j <= k has a normal score below
 * limits[j - 1], for each k up to lead_count. Limits may be infinite.
 */
extern void lead_copula_add_crossings(const LeadCopula *copula, int lead_count,
									  const double *limits, double *probabilities);

extern void lead_copula_serialize(Codec *codec, LeadCopula *copula);

#endif
