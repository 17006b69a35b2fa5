/*
 * test_quality.c
 *		Tests the robust range, running totals, and the causality of fault detection.
 */
#include <math.h>
#include <string.h>

#include "forecast/data/units.h"
#include "forecast/quality/counter.h"
#include "forecast/quality/fault_detection.h"
#include "forecast/quality/wetness.h"
#include "forecast/training/dataset_cleaning.h"
#include "math/random.h"
#include "unit/simulated_river.h"
#include "unit/testing.h"

#define DAY_COUNT 1500
#define TRAINING_DAYS 1100
#define RESET_DAYS 90

static double *
get_cell(const Series *series, size_t row, int column)
{
	return &series_get_row(series, row)->values[column];
}

static double
find_max(const Series *series, int column)
{
	double max = -INFINITY;

	for (size_t row = 0; row < series->row_count; row++)
		max = fmax(max, *get_cell(series, row, column));
	return max;
}

/* Returns a copy whose rain is a running total from first_row on. */
static Series
accumulate_rain(const Series *river, size_t first_row)
{
	Series totals = river_copy(river);

	for (size_t row = first_row + 1; row < totals.row_count; row++)
		if ((row - first_row) % RESET_DAYS != 0)
			*get_cell(&totals, row, RIVER_RAIN) += *get_cell(&totals, row - 1, RIVER_RAIN);
	return totals;
}

static void
test_robust_range_ignores_isolated_extremes(void **state)
{
	Series series = river_simulate(1, DAY_COUNT);

	for (size_t row = 0; row < DAY_COUNT; row++)
		*get_cell(&series, row, RIVER_FLOW) = (double) (row % 101);
	*get_cell(&series, 50, RIVER_FLOW) = -999;
	*get_cell(&series, 350, RIVER_FLOW) = 5000;
	*get_cell(&series, 650, RIVER_FLOW) = 1e9;
	*get_cell(&series, 950, RIVER_FLOW) = NAN;

	ValueRange range = find_robust_range(&test_runtime, &series, RIVER_FLOW);

	assert_near(range.min, 0, 0);
	assert_near(range.max, 100, 0);
}

static void
test_robust_range_keeps_floods(void **state)
{
	for (int seed = 1; seed <= 10; seed++)
	{
		Series river = river_simulate(seed, DAY_COUNT);

		assert_near(find_robust_range(&test_runtime, &river, RIVER_FLOW).max,
					find_max(&river, RIVER_FLOW), 0);
	}
}

static void
test_counter_is_differenced_to_the_original_rain(void **state)
{
	Series river = river_simulate(2, DAY_COUNT);
	Series totals = accumulate_rain(&river, 0);

	for (int column = 0; column < RIVER_COLUMN_COUNT; column++)
		assert_false(is_counter_column(&test_runtime, &river, column));
	assert_true(is_counter_column(&test_runtime, &totals, RIVER_RAIN));
	difference_counter(&test_runtime, &totals, RIVER_RAIN, 1);
	assert_true(isnan(*get_cell(&totals, 0, RIVER_RAIN)));
	for (size_t row = 1; row < DAY_COUNT; row++)
		assert_near(*get_cell(&totals, row, RIVER_RAIN), *get_cell(&river, row, RIVER_RAIN), 1e-9);
}

static void
test_counter_does_not_turn_an_erroneous_total_into_rain(void **state)
{
	/* A gap, a dropout, a spike, a negative value and a reset. */
	const double totals[] = {100, 102, NAN, 105, 105, 0, 106, 900, 107, -1, 108, 3, 4};
	const double expected[] = {NAN, 2, NAN, NAN, 0, 0, 1, 794, 1, -1, NAN, 3, 1};
	Series series = river_simulate(3, sizeof(totals) / sizeof(double));

	for (size_t row = 0; row < series.row_count; row++)
		*get_cell(&series, row, RIVER_RAIN) = totals[row];
	difference_counter(&test_runtime, &series, RIVER_RAIN, 1);
	for (size_t row = 0; row < series.row_count; row++)
		if (isnan(expected[row]))
			assert_true(isnan(*get_cell(&series, row, RIVER_RAIN)));
		else
			assert_near(*get_cell(&series, row, RIVER_RAIN), expected[row], 0);
}

static void
test_counter_period_starts_with_the_running_total(void **state)
{
	for (int seed = 1; seed <= 10; seed++)
	{
		Series river = river_simulate(seed, DAY_COUNT);
		Series totals = accumulate_rain(&river, TRAINING_DAYS);
		CounterPeriod period = NO_COUNTER_PERIOD;

		assert_false(find_counter_period(&test_runtime, &river, RIVER_RAIN,
										 (AmountLimits){.step_days = 1}, &period));
		period = NO_COUNTER_PERIOD;
		assert_true(find_counter_period(&test_runtime, &totals, RIVER_RAIN,
										(AmountLimits){.step_days = 1}, &period));
		assert_in_range(period.steps.first, TRAINING_DAYS - 3, TRAINING_DAYS + 15);
		assert_in_range(period.known_from, TRAINING_DAYS, TRAINING_DAYS + 30);
		assert_int_equal(period.steps.last, MAX_STEP_INDEX);
	}
}

/* Returns the step at which daily or hourly rain is recognized as a counter, or -1. */
static int64_t
find_onset_step(const double *values, size_t count, AmountLimits limits)
{
	Series series = river_simulate(1, count);
	CounterPeriod period = NO_COUNTER_PERIOD;

	for (size_t row = 0; row < count; row++)
		*get_cell(&series, row, RIVER_RAIN) = values[row];
	return find_counter_period(&test_runtime, &series, RIVER_RAIN, limits, &period)
			   ? period.known_from
			   : -1;
}

static void
test_counter_onset_is_told_from_storms(void **state)
{
	const AmountLimits daily = {.step_days = 1, .max_repeats = 1, .max_amount = 60};
	const AmountLimits hourly = {.step_days = 1.0 / 24, .max_repeats = 2, .max_amount = 15};
	const double totals[] = {0, 12, 20, 20, 20.4, 31, 31, 31.2, 40};
	const double storm[] = {0, 1, 3, 8, 15, 30, 55, 90, 140};
	const double stuck[] = {0, 2, 25, 25, 25, 25, 25, 25, 40};
	const double front[] = {0.9, 1, 3.8, 4.5, 6.4, 7, 9.4, 11.3, 11.5};
	const double storm_totals[] = {4, 9, 16, 20, 27, 31, 38, 40, 47};

	assert_in_range(find_onset_step(totals, 9, daily), 5, 7);
	assert_int_equal(find_onset_step(storm, 9, daily), -1);
	assert_int_equal(find_onset_step(stuck, 9, daily), -1);
	assert_int_equal(find_onset_step(front, 9, hourly), -1);
	assert_int_equal(find_onset_step(storm_totals, 9, hourly), 7);
}

static const QualityLimits *
fit_limits(const Series *river)
{
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
	ForecastOptions options = river_get_options();
	Series series = river_copy(river);
	Dataset data = {.timeline = daily_timeline, .series_count = 1, .series = &series};

	series.row_count = TRAINING_DAYS;
	return clean_dataset(&test_runtime, &schema, &options, NULL, &data).limits[0];
}

static void
test_freezing_follows_the_unit_of_temperature(void **state)
{
	/* The second case is a polar climate, whose values would be plausible in Celsius too. */
	const struct
	{
		Unit declared_unit;
		double factor, offset, freezing_value, thawing_value;
	} cases[] = {{UNIT_UNKNOWN, 1.8, 32, 30, 40},
				 {UNIT_FAHRENHEIT, 1, 0, 30, 40},
				 {UNIT_UNKNOWN, 1, 273.15, 272, 280},
				 {UNIT_UNKNOWN, 1, 0, -1, 30}};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
	{
		Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
		ForecastOptions options = river_get_options();
		Series series = river_simulate(1, TRAINING_DAYS);
		Dataset data = {.timeline = daily_timeline, .series_count = 1, .series = &series};

		schema.columns[RIVER_TEMPERATURE].unit = cases[i].declared_unit;
		for (size_t row = 0; row < TRAINING_DAYS; row++)
			*get_cell(&series, row, RIVER_TEMPERATURE) =
				*get_cell(&series, row, RIVER_TEMPERATURE) * cases[i].factor + cases[i].offset;

		const QualityLimits *limits =
			clean_dataset(&test_runtime, &schema, &options, NULL, &data).limits[0];

		*get_cell(&series, 0, RIVER_TEMPERATURE) = cases[i].freezing_value;
		*get_cell(&series, 1, RIVER_TEMPERATURE) = cases[i].thawing_value;
		assert_true(is_freezing(limits, series_get_row(&series, 0)));
		assert_false(is_freezing(limits, series_get_row(&series, 1)));
	}
}

static void
inject_random_fault(Random *random, Series *series)
{
	int column = (int) random_index(random, RIVER_COLUMN_COUNT);
	size_t first = TRAINING_DAYS + random_index(random, DAY_COUNT - TRAINING_DAYS - 40);
	size_t kind = random_index(random, 5);
	size_t end = kind == 0 ? DAY_COUNT : first + 1 + random_index(random, kind == 1 ? 4 : 30);
	double size =
		exp(0.05 * (double) random_index(random, 100)) * (random_index(random, 4) ? 5 : -5);

	for (size_t row = first; row < end; row++)
	{
		double *value = get_cell(series, row, column);

		*value = kind <= 1   ? *value + size
				 : kind == 2 ? *get_cell(series, first, column)
				 : kind == 3 ? 0
							 : NAN;
	}
}

/* Returns the rows as they are corrected at issue_step, by the faults of those up to last_step. */
static Series
correct_rows(const QualityLimits *limits, const Series *series, int64_t issue_step,
			 int64_t last_step, FaultList *faults)
{
	Series visible = series_truncate(series, last_step);
	Series corrected = river_copy(series);

	detect_faults(limits, &visible, faults);
	exclude_faulty_values(faults, issue_step, &corrected);
	align_datums(faults, issue_step, &corrected);
	return corrected;
}

static void
test_corrections_do_not_depend_on_later_rows(void **state)
{
	int counts[FAULT_KIND_COUNT] = {0};

	for (int seed = 1; seed <= 40; seed++)
	{
		Random random = random_create(seed, 0);
		Series series = river_simulate(seed, DAY_COUNT);
		const QualityLimits *limits = fit_limits(&series);
		FaultList faults = {.runtime = &test_runtime};

		for (int i = 0; i < 8; i++)
			inject_random_fault(&random, &series);
		series = series_slice(&series, (StepRange){TRAINING_DAYS - 50, DAY_COUNT});
		for (int64_t issue_step = TRAINING_DAYS; issue_step < DAY_COUNT; issue_step += 3)
		{
			Series causal = correct_rows(limits, &series, issue_step, issue_step, &faults);
			Series hindcast = correct_rows(limits, &series, issue_step, DAY_COUNT, &faults);
			size_t row_count = series_seek(&series, issue_step + 1);

			if (memcmp(causal.rows, hindcast.rows, row_count * get_row_size(RIVER_COLUMN_COUNT)) !=
				0)
				fail_msg("seed %d: later rows change the corrections at step %d", seed,
						 (int) issue_step);
			test_runtime.release(causal.rows);
			test_runtime.release(hindcast.rows);
		}
		FOR_EACH_FAULT(fault, &faults)
		{
			counts[fault->kind]++;
		}
	}
	assert_true(counts[FAULT_SPIKE] > 10 && counts[FAULT_STUCK] > 10 &&
				counts[FAULT_LEVEL_SHIFT] > 10);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_robust_range_ignores_isolated_extremes),
		runtime_test(test_robust_range_keeps_floods),
		runtime_test(test_counter_is_differenced_to_the_original_rain),
		runtime_test(test_counter_does_not_turn_an_erroneous_total_into_rain),
		runtime_test(test_counter_period_starts_with_the_running_total),
		runtime_test(test_counter_onset_is_told_from_storms),
		runtime_test(test_freezing_follows_the_unit_of_temperature),
		runtime_test(test_corrections_do_not_depend_on_later_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
