/*
 * state_vectors.c
 *		Computing the state vector of any row in constant time, from prefix sums.
 */
#include "forecast/analysis/state_vectors.h"

#include "math/min_max.h"

/* An event lasts two weeks, or less at very fine steps, but never less than two horizons. */
#define EVENT_DAYS 14
#define MAX_EVENT_STEPS 1344
#define MIN_EVENT_STEPS 4

/*
 * A window mean of standardized values with at most this variance is constant except for rounding.
 */
#define MIN_VARIANCE 1e-12

static void
compute_prefix_sums(const Runtime *runtime, StateVectors *states, int column, int64_t last_step)
{
	ColumnSummary summary =
		summarize_column(runtime, &states->series, column, -MAX_STEP_INDEX, last_step);

	for (size_t row = 0; row < states->series.row_count; row++)
	{
		size_t index = row * states->column_count + column;
		double observation = series_get_row(&states->series, row)->values[column];
		double scaled = (observation - summary.mean) / summary.deviation;
		bool is_usable = isfinite(scaled);

		runtime_poll_interrupt(runtime, row);
		states->prefix_sums[index + states->column_count] =
			states->prefix_sums[index] + (is_usable ? scaled : 0);
		states->prefix_counts[index + states->column_count] =
			states->prefix_counts[index] + is_usable;
	}
}

static void
compute_window_means(const StateVectors *states, size_t row, double *means)
{
	int64_t step_index = series_get_row(&states->series, row)->step_index;
	size_t end = (row + 1) * states->column_count;

	for (int window = 0; window < STATE_WINDOW_COUNT; window++)
	{
		size_t begin = series_seek(&states->series, step_index - states->windows[window] + 1) *
					   states->column_count;

		for (int column = 0; column < states->column_count; column++)
		{
			uint32_t count =
				states->prefix_counts[end + column] - states->prefix_counts[begin + column];

			means[column * STATE_WINDOW_COUNT + window] =
				count > 0
					? (states->prefix_sums[end + column] - states->prefix_sums[begin + column]) /
						  count
					: NAN;
		}
	}
	means[STATE_RISE] = means[0] - means[STATE_RISE];
}

static void
fit_standardization(const Runtime *runtime, StateVectors *states)
{
	double means[MAX_STATE_WIDTH] = {0};
	double counts[MAX_STATE_WIDTH] = {0};
	double squares[MAX_STATE_WIDTH] = {0};

	for (size_t row = 0; row < states->series.row_count; row++)
	{
		runtime_poll_interrupt(runtime, row);
		if (isnan(states_get_target(states, row)))
			continue;
		compute_window_means(states, row, means);
		for (int i = 0; i < states->width; i++)
			if (!isnan(means[i]))
			{
				counts[i]++;
				states->means[i] += means[i];
				squares[i] += means[i] * means[i];
			}
	}
	for (int i = 0; i < states->width; i++)
	{
		states->means[i] /= counts[i];

		double variance = squares[i] / counts[i] - states->means[i] * states->means[i];

		states->gains[i] =
			variance > MIN_VARIANCE ? sqrt(states_get_weight(states, i) / variance) : NAN;
	}
}

StateVectors
states_create(const Runtime *runtime, const Series *series, const Timeline *timeline, int horizon,
			  int64_t last_step, bool is_target_only)
{
	int event_steps = int_max((int) lround(fmin(EVENT_DAYS / timeline->step_days, MAX_EVENT_STEPS)),
							  int_max(2 * horizon, MIN_EVENT_STEPS));
	StateVectors states = {.series = *series,
						   .horizon = horizon,
						   .event_steps = event_steps,
						   .column_count = is_target_only ? 1 : series->column_count,
						   .windows = {1, 2 + horizon / 4, event_steps, 4 * event_steps}};

	states.series.row_count = series_seek(series, last_step + 1);
	states.width = states.column_count * STATE_WINDOW_COUNT;
	states.prefix_sums =
		runtime->allocate(states.series.row_count + 1, states.column_count * sizeof(double));
	states.prefix_counts =
		runtime->allocate(states.series.row_count + 1, states.column_count * sizeof(uint32_t));
	states.means = runtime->allocate(states.width, 2 * sizeof(double));
	states.gains = states.means + states.width;
	for (int column = 0; column < states.column_count; column++)
		compute_prefix_sums(runtime, &states, column, last_step);
	fit_standardization(runtime, &states);
	return states;
}

void
states_get_vector(const StateVectors *states, size_t row, double *state)
{
	compute_window_means(states, row, state);
	for (int i = 0; i < states->width; i++)
		state[i] = (state[i] - states->means[i]) * states->gains[i];
}

OutcomePeak
states_find_outcome_peak(const StateVectors *states, size_t row)
{
	const Series *series = &states->series;
	size_t end = series_seek(series, series_get_row(series, row)->step_index + states->horizon + 1);
	OutcomePeak outcome = {.peak = NAN};

	while (++row < end)
	{
		double target = states_get_target(states, row);

		if (!isnan(target) &&
			(isnan(outcome.peak) || is_beyond(states->direction, target, outcome.peak)))
			outcome =
				(OutcomePeak){.peak = target, .peak_step = series_get_row(series, row)->step_index};
	}
	return outcome;
}
