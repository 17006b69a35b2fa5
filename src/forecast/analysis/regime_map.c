/*
 * regime_map.c
 *		Fitting a self-organizing map to a sample of states, and aggregating all states by cell.
 */
#include "forecast/analysis/regime_map.h"

#include "learn/som.h"
#include "math/min_max.h"
#include "math/random.h"

#define MAX_FITTED_STATES 4000
#define MIN_STATES_PER_CELL 8

/* Imputes missing elements with 0, which is their mean. */
static void
get_imputed_state(const StateVectors *states, size_t row, double *state)
{
	states_get_vector(states, row, state);
	for (int i = 0; i < states->width; i++)
		if (isnan(state[i]))
			state[i] = 0;
}

static Som
fit_map(const Runtime *runtime, const StateVectors *states, size_t state_count, int side)
{
	size_t sample_count = size_min(state_count, MAX_FITTED_STATES);
	double *values = runtime->allocate(sample_count, states->width * sizeof(double));
	Random random = random_create(0, 0);
	SomOptions options = AUTOMATIC_SOM_OPTIONS;

	/* Knuth's selection sampling: each state is equally likely to be selected. */
	for (size_t row = 0, selected_count = 0; selected_count < sample_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		if (!isnan(states_get_target(states, row)) &&
			random_index(&random, state_count--) < sample_count - selected_count)
			get_imputed_state(states, row, values + selected_count++ * states->width);
	}
	options.rows = options.columns = side;
	options.topology = TOPOLOGY_HEXAGONAL;

	Som som = som_fit(
		runtime, &(TrainingSet){.count = sample_count, .inputs = states->width, .values = values},
		&options);

	runtime->release(values);
	return som;
}

static double
compute_rise(const StateVectors *states, size_t row)
{
	int64_t step_index = series_get_row(&states->series, row)->step_index;
	double sum = 0;
	int count = 0;

	for (size_t i = series_seek(&states->series, step_index - states->windows[STATE_RISE] + 1);
		 i <= row; i++)
		if (!isnan(states_get_target(states, i)))
		{
			sum += states_get_target(states, row) - states_get_target(states, i);
			count++;
		}
	return sum / count;
}

/* A state is counted if its whole horizon has elapsed and contains an observed target. */
static void
accumulate_cells(const Runtime *runtime, const StateVectors *states, const Som *som,
				 double threshold, RegimeMap *map)
{
	double state[MAX_STATE_WIDTH] = {0};
	double distance;

	for (size_t row = 0; row < states->series.row_count; row++)
	{
		int64_t step_index = series_get_row(&states->series, row)->step_index;

		runtime->check_interrupt();
		if (isnan(states_get_target(states, row)))
			continue;
		get_imputed_state(states, row, state);

		/* The last iteration leaves the cell of the latest state. */
		map->current_cell = som_find_best_unit(runtime, som, state, &distance);

		RegimeCell *cell = &map->cells[map->current_cell];
		double peak = states_find_outcome_peak(states, row).peak;

		if (isnan(peak) || step_index + states->horizon > map->current_step)
			continue;
		cell->state_count++;
		cell->flood_count += is_beyond(states->direction, peak, threshold);
		cell->target += states_get_target(states, row);
		cell->rise += compute_rise(states, row);
		cell->peak += peak;
	}
}

RegimeMap
regime_map_create(const Runtime *runtime, const StateVectors *states, double threshold)
{
	RegimeMap map = {0};
	size_t state_count = 0;

	for (size_t row = 0; row < states->series.row_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		if (!isnan(states_get_target(states, row)))
		{
			state_count++;
			map.current_step = series_get_row(&states->series, row)->step_index;
		}
	}

	int side = (int) fmin(sqrt((double) state_count / MIN_STATES_PER_CELL), MAX_REGIME_SIDE);

	if (side < 2)
		return map;

	Som som = fit_map(runtime, states, state_count, side);

	map.side = side;
	accumulate_cells(runtime, states, &som, threshold, &map);
	for (int unit = 0; unit < side * side; unit++)
	{
		RegimeCell *cell = &map.cells[unit];

		som_get_position(&som, unit, &cell->x, &cell->y);
		cell->target /= cell->state_count;
		cell->rise /= cell->state_count;
		cell->peak /= cell->state_count;
	}
	return map;
}
