/*
 * copula_fit.h
 *		Estimating a LeadCopula from the normal scores of held-out errors.
 */
#ifndef FLOOD_COPULA_FIT_H
#define FLOOD_COPULA_FIT_H

#include "forecast/distribution/lead_copula.h"

/* Correlations are measured between the first leads, each pair 2^n - 1 and 2^n, and the last. */
#define MAX_PROBE_COUNT 21

/* Sums over the forecasts that have a score at both of two probes. */
typedef struct ProbePair
{
	double count;
	double products;
	double earlier_squares;
	double later_squares;
} ProbePair;

/* Must be zero-initialized. */
typedef struct CopulaSample
{
	int leads[MAX_PROBE_COUNT];
	ProbePair pairs[MAX_PROBE_COUNT][MAX_PROBE_COUNT]; /* by later probe, then earlier probe */

	/* The current forecast's probes so far. */
	int score_count;
	int score_probes[MAX_PROBE_COUNT];
	double scores[MAX_PROBE_COUNT];
} CopulaSample;

static inline void
copula_sample_begin_forecast(CopulaSample *sample)
{
	sample->score_count = 0;
}

/* Adds the normal score of one lead. The leads of a forecast must strictly ascend. */
extern void copula_sample_add(CopulaSample *sample, int lead, int horizon, double normal_score);

/* Returns the copula closest to the sample's correlations, after shrinking them to the default. */
extern LeadCopula copula_sample_fit(const CopulaSample *sample);

#endif
