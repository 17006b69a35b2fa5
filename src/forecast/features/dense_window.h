/*
 * dense_window.h
 *		A range of one series in dense arrays, with prefix sums for constant-time window means.
 */
#ifndef FLOOD_DENSE_WINDOW_H
#define FLOOD_DENSE_WINDOW_H

#include "forecast/features/feature_spec.h"
#include "forecast/features/series_parameters.h"

/* One column of the window. Values are mean-centered, and NaN where missing. */
typedef struct ColumnWindow
{
	float *scaled;
	float *transformed;
	double *prefix_sums; /* before each index: of scaled for rain, else of transformed */
	int *prefix_counts;  /* observations before each index */
	int *latest_indexes; /* the last observation at or before each index, or -1 */
} ColumnWindow;

/* The sum of the transformed targets at an index and at each whole number of periods before it. */
typedef struct PhaseSum
{
	double sum;
	int count;
} PhaseSum;

/* The summed_index of a window whose river_days are not computed yet. */
#define RIVER_NOT_SIMULATED INT32_MIN

typedef struct DenseWindow
{
	const Runtime *runtime;
	const FeatureSpec *spec;
	const Timeline *timeline;
	const SeriesParameters *series_parameters;
	Series series;
	int64_t first_step;
	int length;
	int capacity;
	float temperature_decay; /* fraction of a temperature anomaly left after one step */
	ColumnWindow *columns;
	PhaseSum *phase_sums[SEASON_COUNT]; /* NULL for a season that the spec lacks */

	/* One entry per index, if there is a rainfall-runoff model. */
	Forcing *forcing;
	float *reservoirs;
	float *sqrt_flows;
	double *flow_prefix_sums; /* of runoff_estimate_target, before each index */

	/* For a river: one entry per index, and the signature sums up to summed_index. */
	RiverDay *river_days;
	SignatureSums signature_sums;
	int summed_index;
} DenseWindow;

extern DenseWindow *dense_window_create(const Runtime *runtime, const FeatureSpec *spec,
										const Timeline *timeline);
extern void dense_window_release(DenseWindow *window);

/* Returns the last issue step that can share a window with first_issue. */
extern int64_t dense_window_get_last_issue(const FeatureSpec *spec, int64_t first_issue);

/* Returns the first step of the window that serves first_issue. */
extern int64_t dense_window_get_first_step(const FeatureSpec *spec, int64_t first_issue);

/* Loads all that forecasts issued from first_issue to last_issue read, including their horizon. */
extern void dense_window_load(DenseWindow *window, const Series *series,
							  const SeriesParameters *parameters, int64_t first_issue,
							  int64_t last_issue);

/*
 * Loads length steps of the columns and the forcing's annual harmonics, without simulating runoff.
 */
extern void dense_window_load_rows(DenseWindow *window, const Series *series,
								   const SeriesParameters *parameters, int64_t first_step,
								   int length);

/* Returns the forcing at index, from observations up to last_visible[column]; from all if NULL. */
extern Forcing dense_window_get_forcing(const DenseWindow *window, int index,
										const int *last_visible);

/* Returns the climatological temperature at index, scaled and mean-centered. */
static inline float
dense_window_get_climatology(const DenseWindow *window, int index)
{
	const float *climatology = window->series_parameters->runoff_model->climatology;

	return climatology[0] + climatology[1] * window->forcing[index].season_cosine +
		   climatology[2] * window->forcing[index].season_sine;
}

/* Extrapolates a temperature from observed_index to index by decaying its anomaly. */
static inline float
dense_window_extrapolate_temperature(const DenseWindow *window, float temperature,
									 int observed_index, int index)
{
	if (observed_index == index)
		return temperature;

	float decay = index == observed_index + 1
					  ? window->temperature_decay
					  : powf(window->temperature_decay, (float) (index - observed_index));

	return dense_window_get_climatology(window, index) +
		   (temperature - dense_window_get_climatology(window, observed_index)) * decay;
}

/* Returns Forcing.rain from each column's scaled, mean-centered value, which may be NaN. */
static inline float
runoff_combine_rain(const DenseWindow *window, const float *values)
{
	float sum = 0;
	int count = 0;

	for (int column = 1; column < window->spec->column_count; column++)
	{
		float mean = window->series_parameters->scalers[column].mean;

		if (window->spec->properties[column].is_runoff_rain && !isnan(values[column]) && mean > 0)
		{
			sum += values[column] / mean;
			count++;
		}
	}
	return count > 0 && sum > (float) -count ? 1 + sum / (float) count : (float) (count == 0);
}

/*
 * Estimates the transformed, mean-centered target from one row of sqrt_flows, averaging the sets.
 */
static inline float
runoff_estimate_target(const RunoffModel *runoff_model, const float *sqrt_flows)
{
	float estimates[RUNOFF_SET_COUNT];

	for (int set = 0; set < RUNOFF_SET_COUNT; set++)
		estimates[set] = runoff_model->offset[set] + runoff_model->gain[set] * sqrt_flows[set];
	return average_sets(estimates);
}

#endif
