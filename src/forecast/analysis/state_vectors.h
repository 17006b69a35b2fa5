/*
 * state_vectors.h
 *		The state of a series at each row, as a vector for distance comparisons.
 *
 * A state holds each column's means over four windows: one step, a few steps, event_steps and 4 *
 * event_steps. The target's second element is its latest value minus that mean, which distinguishes
 * rising from falling flow. Each element is standardized over the history, and all covariates
 * together have the same weight as the target.
 */
#ifndef FLOOD_STATE_VECTORS_H
#define FLOOD_STATE_VECTORS_H

#include "forecast/analysis/threshold.h"
#include "forecast/data/column_scaler.h"

#define STATE_WINDOW_COUNT 4
#define STATE_RISE 1
#define MAX_STATE_WIDTH (STATE_WINDOW_COUNT * MAX_COLUMNS)

typedef struct StateVectors
{
	Series series; /* truncated to last_step */
	int horizon;
	Direction direction; /* of the outcome peaks; the caller may change it from DIRECTION_ABOVE */
	int event_steps;     /* states more steps apart than this belong to different events */
	int column_count;
	int width; /* elements in a state vector */
	int windows[STATE_WINDOW_COUNT];

	/* For each row and column: the sum and count of the observations in earlier rows. */
	double *prefix_sums;
	uint32_t *prefix_counts;

	double *means;
	double *gains;
} StateVectors;

/* The most extreme target within the horizon after a row. */
typedef struct OutcomePeak
{
	double peak; /* NaN if no target was observed */
	int64_t peak_step;
} OutcomePeak;

/* Reads no row after last_step and, if is_target_only, no covariate. */
extern StateVectors states_create(const Runtime *runtime, const Series *series,
								  const Timeline *timeline, int horizon, int64_t last_step,
								  bool is_target_only);

/* Fills state[0 .. width - 1], with NaN for an empty window or a constant element. */
extern void states_get_vector(const StateVectors *states, size_t row, double *state);

extern OutcomePeak states_find_outcome_peak(const StateVectors *states, size_t row);

static inline double
states_get_target(const StateVectors *states, size_t row)
{
	return series_get_row(&states->series, row)->values[TARGET_COLUMN];
}

/* Returns the variance that one element of a state is scaled to over the history. */
static inline double
states_get_weight(const StateVectors *states, int element)
{
	return element < STATE_WINDOW_COUNT ? 1 : 1.0 / (states->column_count - 1);
}

#endif
