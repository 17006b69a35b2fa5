/*
 * regime_map.h
 *		A self-organizing map of the states of one series, with the outcomes of each cell.
 */
#ifndef FLOOD_REGIME_MAP_H
#define FLOOD_REGIME_MAP_H

#include "forecast/analysis/state_vectors.h"

#define MAX_REGIME_SIDE 8

typedef struct RegimeCell
{
	double x; /* the center of a hexagon; neighbors are 1 apart */
	double y;
	int state_count;
	int flood_count; /* states after which the target exceeded the threshold within the horizon */

	/* Means over the cell's states, in the target's units; NaN for an empty cell. */
	double target;
	double rise; /* the target minus its mean over the STATE_RISE window */
	double peak; /* the most extreme target within the horizon */
} RegimeCell;

typedef struct RegimeMap
{
	int side; /* side * side cells in row-major order; 0 if the history is too short */
	int current_cell;
	int64_t current_step; /* of the latest target */
	RegimeCell cells[MAX_REGIME_SIDE * MAX_REGIME_SIDE];
} RegimeMap;

/* If threshold is NaN, every flood_count is 0. */
extern RegimeMap regime_map_create(const Runtime *runtime, const StateVectors *states,
								   double threshold);

#endif
