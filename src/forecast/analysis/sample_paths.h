/*
 * sample_paths.h
 *		Random trajectories of a forecast, and the summary of its horizon.
 */
#ifndef FLOOD_SAMPLE_PATHS_H
#define FLOOD_SAMPLE_PATHS_H

#include "forecast/analysis/peak_distribution.h"
#include "math/random.h"

typedef struct PathSampler
{
	const Forecast *forecast;
	Random random;
	int scenario;                           /* of the next path */
	double chain_correlations[MAX_HORIZON]; /* of each lead with the one before */
} PathSampler;

/* The paths depend only on seed, the forecast, its issue time and the name of its series. */
extern void path_sampler_open(PathSampler *sampler, const Forecast *forecast, int64_t seed);

/*
 * Writes one value for each lead: NaN at a closed lead or without a target. Successive paths take
 * the scenarios in turn.
 */
extern void path_sampler_next(PathSampler *sampler, double *values);

/* Over the open leads. Without any, or without a target, values are NaN and steps are 0. */
typedef struct HorizonSummary
{
	double peak; /* the median of the maximum */
	PeakInterval peak_interval;
	int64_t peak_step; /* of the highest mean */
	int64_t earliest_peak_step;
	int64_t latest_peak_step;
	double total; /* the sum of the means */
	double total_lower_bound;
	double total_upper_bound;
} HorizonSummary;

/* The intervals of the total and of the peak's step come from the paths of seed 0. */
extern HorizonSummary forecast_summarize_horizon(const Forecast *forecast, double coverage);

#endif
