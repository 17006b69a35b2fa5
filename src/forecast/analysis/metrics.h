/*
 * metrics.h
 *		The scores of one series' forecasts at one lead. docs/scores.md defines them.
 */
#ifndef FLOOD_METRICS_H
#define FLOOD_METRICS_H

#include <stdbool.h>

#include "forecast/analysis/threshold.h"
#include "forecast/data/series.h"
#include "math/paired_moments.h"

#define CRPS_LEVEL_COUNT 20

/* One forecast at one lead, with the observed target. */
typedef struct ForecastPair
{
	int64_t step_index; /* the valid time */
	double observed;
	double persistence; /* the latest observation at the issue time */
	double mean;
	double lower_bound;
	double upper_bound;
	double quantiles[CRPS_LEVEL_COUNT]; /* at get_crps_level(0), get_crps_level(1), ... */
	double exceedance;
	double flood_probability;
	double flood_indicator; /* 1 if the threshold was exceeded up to this lead, else 0; NaN after a
							   gap */
} ForecastPair;

/* The definition of a flood event in one series, shared by all leads. */
typedef struct EventDefinition
{
	Threshold threshold;
	int peak_window; /* steps on each side of an observed peak to search for the forecast peak */
	size_t peak_count;
	const Row **peaks; /* in ascending step order, more than 2 * peak_window apart */
} EventDefinition;

/* The most extreme forecast so far around one observed peak. */
typedef struct PeakSearch
{
	size_t peak_index;
	bool has_forecast;
	bool has_forecast_at_peak;
	double forecast_peak;
	int64_t forecast_peak_step;
} PeakSearch;

/* Must be zero-initialized. */
typedef struct MetricAccumulator
{
	PairedMoments mean;
	PairedMoments exceedance;
	PairedMoments flood_probability;
	double persistence_squared_error;
	double pinball_loss;
	int64_t covered_count;
	int64_t event_count;
	int64_t predicted_event_count;
	int64_t hit_count;
	int64_t peak_count;
	double peak_error;
	double peak_delay;
	PeakSearch search;
} MetricAccumulator;

typedef enum Score
{
	SCORE_NSE,
	SCORE_KGE,
	SCORE_RMSE,
	SCORE_MAE,
	SCORE_BIAS,
	SCORE_PERSISTENCE_SKILL,
	SCORE_CRPS,
	SCORE_COVERAGE,
	SCORE_BRIER_SKILL, /* this and those after it need a threshold */
	SCORE_FLOOD_BRIER_SKILL,
	SCORE_POD,
	SCORE_FAR,
	SCORE_CSI,
	SCORE_PEAK_ERROR,
	SCORE_PEAK_TIMING,
	SCORE_COUNT
} Score;

static inline double
get_crps_level(int index)
{
	return (index + 0.5) / CRPS_LEVEL_COUNT;
}

/*
 * Finds the peak of each flood from first_step to last_step, inclusive. definition->peaks must have
 * capacity for (row_count + 1) / 2 entries, and definition->peak_window must be at least 1.
 */
extern void events_find_peaks(EventDefinition *definition, const Series *series, int64_t first_step,
							  int64_t last_step);

/* Pairs must be added in ascending order of step_index. */
extern void metrics_add(MetricAccumulator *accumulator, const EventDefinition *definition,
						const ForecastPair *pair);

/* Finalizes the accumulator and fills scores[SCORE_COUNT], with NaN where a score is undefined. */
extern void metrics_finish(MetricAccumulator *accumulator, const EventDefinition *definition,
						   double *scores);

#endif
