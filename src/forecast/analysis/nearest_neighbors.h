/*
 * nearest_neighbors.h
 *		Analogs: the past states of a series that are nearest to its latest state.
 */
#ifndef FLOOD_NEAREST_NEIGHBORS_H
#define FLOOD_NEAREST_NEIGHBORS_H

#include "forecast/analysis/state_vectors.h"

#define MAX_ANALOGS 1000

typedef struct Analog
{
	size_t row;
	double distance; /* the root mean square difference of the states, in standard deviations */
	OutcomePeak outcome;
} Analog;

/*
 * Finds up to max_count analogs of the last row, nearest first, and returns their number. Each is
 * the nearest row within event_steps of itself, and more than event_steps before the last row.
 */
extern int analogs_find(const Runtime *runtime, const StateVectors *states, int max_count,
						Analog *analogs);

#endif
