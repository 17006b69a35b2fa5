/*
 * test_state_vectors.c
 *		Tests state vectors, analogs and regime maps of simulated rivers against naive loops.
 */
#include "unit/testing.h"

#include "forecast/analysis/nearest_neighbors.h"
#include "forecast/analysis/regime_map.h"
#include "math/random.h"

#define DAY_COUNT 900
#define COLUMN_COUNT 3
#define STATE_WIDTH (COLUMN_COUNT * STATE_WINDOW_COUNT)
#define HORIZON 5
#define EVENT_STEPS 14

static const Timeline daily_timeline = {.step_days = 1};
static const int window_steps[STATE_WINDOW_COUNT] = {1, 3, EVENT_STEPS, 4 * EVENT_STEPS};

/*
 * Simulates flow from a linear reservoir, its rain, and a noise column. Rows and observations are
 * each dropped with probability missing_fraction.
 */
static Series
simulate_series(int64_t seed, double missing_fraction)
{
	Random random = random_create(seed, 0);
	Series series = {.name = "",
					 .column_count = COLUMN_COUNT,
					 .rows = test_runtime.allocate(DAY_COUNT, get_row_size(COLUMN_COUNT))};
	double flow = 1;

	for (int day = 0; day < DAY_COUNT; day++)
	{
		double rain = random_uniform(&random) < 0.3 ? -9 * log(1 - random_uniform(&random)) : 0;
		double observations[COLUMN_COUNT] = {flow, rain, 1e6 + random_normal(&random)};

		flow = 0.8 * flow + rain;
		if (random_uniform(&random) < missing_fraction)
			continue;

		Row *row = series_get_row(&series, series.row_count++);

		row->step_index = day;
		for (int i = 0; i < COLUMN_COUNT; i++)
			row->values[i] = random_uniform(&random) < missing_fraction ? NAN : observations[i];
	}
	return series;
}

static double
compute_mean(const double *values, int count)
{
	double sum = 0;
	int present_count = 0;

	for (int i = 0; i < count; i++)
		if (!isnan(values[i]))
		{
			sum += values[i];
			present_count++;
		}
	return present_count > 0 ? sum / present_count : NAN;
}

static double
compute_window_mean(const Series *series, int day, int column, int window)
{
	double values[4 * EVENT_STEPS];

	for (int lag = 0; lag < window_steps[window]; lag++)
		values[lag] = series_get_value(series, day - lag, column);
	return compute_mean(values, window_steps[window]);
}

/* Sets values to one standardized element of the state vectors of days 0 .. current_day. */
static void
compute_naive_element(const Series *series, int current_day, int element, double *values)
{
	double observed[DAY_COUNT];

	for (int day = 0; day <= current_day; day++)
	{
		double flow = series_get_value(series, day, TARGET_COLUMN);

		values[day] = compute_window_mean(series, day, element / STATE_WINDOW_COUNT,
										  element % STATE_WINDOW_COUNT);
		if (element == STATE_RISE)
			values[day] = flow - values[day];
		observed[day] = isnan(flow) ? NAN : values[day];
	}

	double mean = compute_mean(observed, current_day + 1);

	for (int day = 0; day <= current_day; day++)
		observed[day] = pow(observed[day] - mean, 2);

	double deviation = sqrt(compute_mean(observed, current_day + 1));

	for (int day = 0; day <= current_day; day++)
		values[day] = (values[day] - mean) / deviation;
}

static void
compute_naive_distances(const Series *series, int current_day, int width, double *distances)
{
	double weight_sum = 0;
	double values[DAY_COUNT];

	for (int day = 0; day <= current_day; day++)
		distances[day] = isnan(series_get_value(series, day, TARGET_COLUMN)) ? NAN : 0;
	for (int element = 0; element < width; element++)
	{
		double weight = element < STATE_WINDOW_COUNT ? 1 : 0.5;

		compute_naive_element(series, current_day, element, values);
		if (isnan(values[current_day]))
			continue;
		weight_sum += weight;
		for (int day = 0; day <= current_day; day++)
			distances[day] +=
				weight * (isnan(values[day]) ? pow(values[current_day], 2) + 1
											 : pow(values[current_day] - values[day], 2));
	}
	for (int day = 0; day <= current_day; day++)
		distances[day] = sqrt(distances[day] / weight_sum);
}

static double
compute_naive_peak(const Series *series, int day)
{
	double peak = NAN;

	for (int lead = 1; lead <= HORIZON; lead++)
		peak = fmax(peak, series_get_value(series, day + lead, TARGET_COLUMN));
	return peak;
}

/*
 * Returns the day with the smallest distance above min_distance that is also the minimum within
 * EVENT_STEPS of itself, or -1.
 */
static int
find_next_analog_naively(const Series *series, int current_day, const double *distances,
						 double min_distance)
{
	int best = -1;

	for (int day = 0; day < current_day - EVENT_STEPS; day++)
	{
		bool is_candidate =
			distances[day] > min_distance && !isnan(compute_naive_peak(series, day));

		for (int other = day < EVENT_STEPS ? 0 : day - EVENT_STEPS; other <= day + EVENT_STEPS;
			 other++)
			is_candidate &= !(distances[other] < distances[day]);
		if (is_candidate && (best < 0 || distances[day] < distances[best]))
			best = day;
	}
	return best;
}

static void
test_analogs_match_naive_search(void **state)
{
	for (int seed = 0; seed < 24; seed++)
	{
		Series series = simulate_series(seed, 0.1 * (seed % 3));
		bool is_target_only = seed % 4 == 0;
		int count = seed % 2 == 0 ? 4 : 100;
		int current_day = (int) series_get_row(&series, 300 + 15 * (size_t) seed)->step_index;
		StateVectors states = states_create(&test_runtime, &series, &daily_timeline, HORIZON,
											current_day, is_target_only);
		Analog analogs[100];
		int found_count = analogs_find(&test_runtime, &states, count, analogs);
		double distances[DAY_COUNT];
		double min_distance = -1;

		compute_naive_distances(&series, current_day,
								is_target_only ? STATE_WINDOW_COUNT : STATE_WIDTH, distances);
		assert_in_range(found_count, 4, count);
		for (int i = 0; i < found_count; i++)
		{
			int day = find_next_analog_naively(&series, current_day, distances, min_distance);
			OutcomePeak outcome = analogs[i].outcome;

			assert_int_equal(series_get_row(&series, analogs[i].row)->step_index, day);
			assert_near(analogs[i].distance, distances[day], 1e-6);
			assert_near(outcome.peak, compute_naive_peak(&series, day), 0);
			assert_near(series_get_value(&series, outcome.peak_step, TARGET_COLUMN), outcome.peak,
						0);
			min_distance = distances[day];
		}
		if (found_count < count)
			assert_int_equal(
				find_next_analog_naively(&series, current_day, distances, min_distance), -1);
	}
}

static void
test_regime_map_counts_each_state_once(void **state)
{
	Series series = simulate_series(1, 0.05);
	StateVectors states =
		states_create(&test_runtime, &series, &daily_timeline, HORIZON, 800, false);
	RegimeMap map = regime_map_create(&test_runtime, &states, 35);
	RegimeCell total = {0};

	assert_int_equal(map.side, MAX_REGIME_SIDE);
	assert_in_range(map.current_step, 795, 800);
	for (int unit = 0; unit < map.side * map.side; unit++)
	{
		const RegimeCell *cell = &map.cells[unit];

		total.state_count += cell->state_count;
		total.flood_count += cell->flood_count;
		total.target += cell->state_count > 0 ? cell->state_count * cell->target : 0;
	}
	assert_true(total.flood_count > 0);
	for (int day = 0; day + HORIZON <= map.current_step; day++)
		if (!isnan(series_get_value(&series, day, TARGET_COLUMN)))
		{
			total.state_count--;
			total.flood_count -= compute_naive_peak(&series, day) > 35;
			total.target -= series_get_value(&series, day, TARGET_COLUMN);
		}
	assert_int_equal(total.state_count, 0);
	assert_int_equal(total.flood_count, 0);
	assert_near(total.target, 0, 1e-6);
}

static void
test_regime_map_separates_floods_from_low_flows(void **state)
{
	Series series = simulate_series(2, 0);
	size_t max_row = 500;
	size_t min_row = 500;

	for (size_t row = 500; row < DAY_COUNT; row++)
	{
		double flow = series_get_row(&series, row)->values[TARGET_COLUMN];

		max_row = flow > series_get_row(&series, max_row)->values[TARGET_COLUMN] ? row : max_row;
		min_row = flow < series_get_row(&series, min_row)->values[TARGET_COLUMN] ? row : min_row;
	}

	StateVectors wet =
		states_create(&test_runtime, &series, &daily_timeline, HORIZON, (int64_t) max_row, false);
	StateVectors dry =
		states_create(&test_runtime, &series, &daily_timeline, HORIZON, (int64_t) min_row, false);
	RegimeMap wet_map = regime_map_create(&test_runtime, &wet, 30);
	RegimeMap dry_map = regime_map_create(&test_runtime, &dry, 30);
	const RegimeCell *high = &wet_map.cells[wet_map.current_cell];
	const RegimeCell *low = &dry_map.cells[dry_map.current_cell];

	assert_true(high->target > 30 && high->rise > 0 && 2 * high->flood_count > high->state_count);
	assert_true(low->target < 8 && 2 * low->flood_count < low->state_count);
}

static void
test_analogs_and_regimes_handle_short_or_constant_history(void **state)
{
	Series series = simulate_series(3, 0);
	Analog analog;
	StateVectors short_history =
		states_create(&test_runtime, &series, &daily_timeline, HORIZON, EVENT_STEPS, false);
	StateVectors empty = states_create(&test_runtime, &series, &daily_timeline, HORIZON, -1, false);

	assert_int_equal(analogs_find(&test_runtime, &short_history, 1, &analog), 0);
	assert_int_equal(regime_map_create(&test_runtime, &short_history, 1).side, 0);
	assert_int_equal(regime_map_create(&test_runtime, &empty, 1).side, 0);
	for (size_t row = 0; row < DAY_COUNT; row++)
		series_get_row(&series, row)->values[TARGET_COLUMN] = 7;

	StateVectors constant =
		states_create(&test_runtime, &series, &daily_timeline, HORIZON, DAY_COUNT, true);
	RegimeMap map = regime_map_create(&test_runtime, &constant, NAN);

	assert_int_equal(analogs_find(&test_runtime, &constant, 1, &analog), 0);
	assert_int_equal(map.cells[map.current_cell].state_count, DAY_COUNT - HORIZON);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_analogs_match_naive_search),
		runtime_test(test_regime_map_counts_each_state_once),
		runtime_test(test_regime_map_separates_floods_from_low_flows),
		runtime_test(test_analogs_and_regimes_handle_short_or_constant_history),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
