/*
 * nearest_neighbors.c
 *		Computing each row's distance from the latest state, and keeping the nearest per event.
 */
#include "forecast/analysis/nearest_neighbors.h"

/*
 * Skips elements that are missing in current. An element missing in past counts as a random draw
 * from the history, so that a gap never matches. Returns NaN if all of current is missing.
 */
static double
compute_distance(const StateVectors *states, const double *current, const double *past)
{
	double squares = 0;
	double weights = 0;

	for (int i = 0; i < states->width; i++)
	{
		if (isnan(current[i]))
			continue;

		double weight = states_get_weight(states, i);

		squares += isnan(past[i]) ? current[i] * current[i] + weight
								  : (current[i] - past[i]) * (current[i] - past[i]);
		weights += weight;
	}
	return sqrt(squares / weights);
}

/* Returns one distance per row; NaN for a row without a target. */
static double *
compute_all_distances(const Runtime *runtime, const StateVectors *states)
{
	double *distances = runtime->allocate(states->series.row_count, sizeof(double));
	double current[MAX_STATE_WIDTH] = {0};
	double past[MAX_STATE_WIDTH] = {0};

	states_get_vector(states, states->series.row_count - 1, current);
	for (size_t row = 0; row < states->series.row_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		states_get_vector(states, row, past);
		distances[row] =
			isnan(states_get_target(states, row)) ? NAN : compute_distance(states, current, past);
	}
	return distances;
}

/* The earlier row wins a tie. Scanning both directions rejects most rows within two steps. */
static bool
is_nearest_of_event(const StateVectors *states, const double *distances, size_t row)
{
	const Series *series = &states->series;
	int64_t step_index = series_get_row(series, row)->step_index;
	size_t before = row - series_seek(series, step_index - states->event_steps);
	size_t after = series_seek(series, step_index + states->event_steps + 1) - row - 1;

	for (size_t offset = 1; offset <= before || offset <= after; offset++)
		if ((offset <= before && distances[row - offset] <= distances[row]) ||
			(offset <= after && distances[row + offset] < distances[row]))
			return false;
	return true;
}

/* Inserts analog in order of distance, keeping at most max_count. Returns the new count. */
static int
insert_analog(Analog *analogs, int found_count, int max_count, Analog analog)
{
	int index = found_count;

	for (; index > 0 && analogs[index - 1].distance > analog.distance; index--)
		if (index < max_count)
			analogs[index] = analogs[index - 1];
	if (index < max_count)
		analogs[index] = analog;
	return found_count + (found_count < max_count);
}

int
analogs_find(const Runtime *runtime, const StateVectors *states, int max_count, Analog *analogs)
{
	const Series *series = &states->series;
	int64_t current_step = series_get_row(series, series->row_count - 1)->step_index;
	size_t end = series_seek(series, current_step - states->event_steps);
	double *distances = compute_all_distances(runtime, states);
	int found_count = 0;

	for (size_t row = 0; row < end; row++)
	{
		runtime_poll_interrupt(runtime, row);
		if (isnan(distances[row]) || !is_nearest_of_event(states, distances, row))
			continue;

		Analog analog = {row, distances[row], states_find_outcome_peak(states, row)};

		if (!isnan(analog.outcome.peak))
			found_count = insert_analog(analogs, found_count, max_count, analog);
	}
	runtime->release(distances);
	return found_count;
}
