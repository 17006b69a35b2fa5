/*
 * test_extreme_values.c
 *		Tests return levels against the distributions that simulated histories are drawn from.
 */
#include <math.h>

#include "forecast/analysis/extreme_values.h"
#include "forecast/analysis/river_detection.h"
#include "math/random.h"
#include "unit/testing.h"

#define DAYS_PER_YEAR 365.2425

static double
convert_daily_step(const void *time_grid, int64_t step_index)
{
	return (double) step_index;
}

static double
convert_yearly_step(const void *time_grid, int64_t step_index)
{
	return ((double) step_index + 0.5) * DAYS_PER_YEAR;
}

static const Timeline daily_timeline = {.step_days = 1, .get_local_days = convert_daily_step};
static const Timeline yearly_timeline = {.step_days = DAYS_PER_YEAR,
										 .get_local_days = convert_yearly_step};

static double *
get_target_pointer(const Series *series, size_t row)
{
	return &series_get_row(series, row)->values[TARGET_COLUMN];
}

static Series
create_zero_series(size_t count, int64_t first_step)
{
	Series series = {.name = "",
					 .column_count = 1,
					 .row_count = count,
					 .rows = test_runtime.allocate(count, get_row_size(1))};

	for (size_t i = 0; i < count; i++)
		series_get_row(&series, i)->step_index = first_step + (int64_t) i;
	return series;
}

/* The textbook quantile function, with location 100 and scale 30. */
static double
compute_gev_quantile(double shape, double probability)
{
	return 100 + 30 * (1 - pow(-log(probability), shape)) / shape;
}

static Series
simulate_gev_history(Random *random, double shape, size_t count)
{
	Series series = create_zero_series(count, -50);

	for (size_t i = 0; i < count; i++)
		*get_target_pointer(&series, i) = compute_gev_quantile(shape, random_uniform(random));
	return series;
}

/* Daily flow is exponential, so P(annual maximum < x) = (1 - e^-x)^365. */
static Series
simulate_daily_history(Random *random, size_t count)
{
	Series series = create_zero_series(count, 0);

	for (size_t i = 0; i < count; i++)
		*get_target_pointer(&series, i) = -log1p(-random_uniform(random));
	return series;
}

static double
compute_daily_return_level(double period)
{
	return -log(1 - pow(1 - 1 / period, 1 / DAYS_PER_YEAR));
}

static bool
bounds_contain(const Extremes *extremes, double period, double true_level)
{
	double level = extremes_get_level(extremes, period);
	double lower;
	double upper;

	extremes_get_confidence_bounds(&test_runtime, extremes, &period, 1, &lower, &upper);
	assert_true(lower <= level && level <= upper);
	return lower <= true_level && true_level <= upper;
}

static void
test_extremes_recover_gev_from_annual_maxima(void **state)
{
	const double shapes[] = {-0.25, 0.001, 0.2};
	Random random = random_create(1, 0);

	for (int i = 0; i < 3; i++)
	{
		Series series = simulate_gev_history(&random, shapes[i], 50000);
		Extremes extremes = extremes_fit(&test_runtime, &yearly_timeline, &series, DIRECTION_ABOVE);

		assert_int_equal(extremes.method, EXTREMES_ANNUAL_MAXIMA);
		assert_near(extremes.history_years, 50000, 0);
		assert_near(extremes.gev.shape, shapes[i], 0.015);
		assert_near(extremes_get_level(&extremes, 2) / compute_gev_quantile(shapes[i], 0.5), 1,
					0.01);
		assert_near(extremes_get_level(&extremes, 100) / compute_gev_quantile(shapes[i], 0.99), 1,
					0.03);
	}
}

static void
test_extremes_annual_maxima_bounds_have_nominal_coverage(void **state)
{
	Random random = random_create(2, 0);
	int short_period_hits = 0;
	int long_period_hits = 0;

	for (int i = 0; i < 400; i++)
	{
		Series series = simulate_gev_history(&random, -0.1, 40);
		Extremes extremes = extremes_fit(&test_runtime, &yearly_timeline, &series, DIRECTION_ABOVE);

		short_period_hits += bounds_contain(&extremes, 2, compute_gev_quantile(-0.1, 0.5));
		long_period_hits += bounds_contain(&extremes, 100, compute_gev_quantile(-0.1, 0.99));
	}
	print_message("# covered out of 400: %d at 2 years, %d at 100\n", short_period_hits,
				  long_period_hits);
	assert_in_range(short_period_hits, 340, 380);
	assert_in_range(long_period_hits, 340, 380);
}

static void
test_extremes_peaks_method_is_unbiased_with_nominal_coverage(void **state)
{
	Random random = random_create(3, 0);
	double mean = 0;
	int short_period_hits = 0;
	int long_period_hits = 0;

	for (int i = 0; i < 400; i++)
	{
		Series series = simulate_daily_history(&random, 1461);
		Extremes extremes = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);

		assert_int_equal(extremes.method, EXTREMES_PEAKS);
		mean += extremes_get_level(&extremes, 2) / 400;
		short_period_hits += bounds_contain(&extremes, 2, compute_daily_return_level(2));
		long_period_hits += bounds_contain(&extremes, 20, compute_daily_return_level(20));
	}
	print_message("# covered out of 400: %d at 2 years, %d at 20; mean / true level %.3f\n",
				  short_period_hits, long_period_hits, mean / compute_daily_return_level(2));
	assert_near(mean / compute_daily_return_level(2), 1, 0.02);
	assert_in_range(short_period_hits, 340, 380);
	assert_in_range(long_period_hits, 340, 380);
}

/* One snowmelt peak per year with median 100, and small noise otherwise. */
static void
test_extremes_recover_median_snowmelt_peak(void **state)
{
	Random random = random_create(7, 0);
	double mean = 0;

	for (int i = 0; i < 400; i++)
	{
		Series series = simulate_daily_history(&random, 1461);

		for (size_t day = 130; day < series.row_count; day += 365)
			*get_target_pointer(&series, day) = 70 + 60 * random_uniform(&random);

		Extremes extremes = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);

		mean += extremes_get_level(&extremes, 2) / 400;
	}
	print_message("# mean of the 2-year levels: %.1f\n", mean);
	assert_near(mean, 100, 3);
}

static void
test_extremes_exclude_incomplete_year(void **state)
{
	Random random = random_create(4, 0);
	Series series = simulate_daily_history(&random, 4383); /* 2000 to 2011 */
	Series eleven_years = series;

	/* January has the lowest mean, so the water years are calendar years. */
	*get_target_pointer(&series, 10) = -1000;
	eleven_years.row_count -= 365;
	for (size_t i = 4383 - 100; i < 4383; i++)
		*get_target_pointer(&series, i) = NAN;

	Extremes incomplete = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);
	Extremes expected =
		extremes_fit(&test_runtime, &daily_timeline, &eleven_years, DIRECTION_ABOVE);

	assert_near(incomplete.history_years, 11, 0);
	assert_near(extremes_get_level(&incomplete, 10), extremes_get_level(&expected, 10), 0);
}

/* Each winter has one flood from December 29 to January 3, and July has the lowest flow. */
static void
test_extremes_count_new_year_flood_once(void **state)
{
	enum
	{
		YEAR_COUNT = 20,
		FIRST_DAY = -7489 /* July 1, 1979 */
	};
	Random random = random_create(7, 0);
	Series maxima = simulate_gev_history(&random, -0.1, YEAR_COUNT);
	Series daily = create_zero_series(7305, FIRST_DAY);

	for (size_t i = 0; i < daily.row_count; i++)
	{
		double day_of_year = fmod((double) i, 365.25);

		*get_target_pointer(&daily, i) =
			day_of_year > 180 && day_of_year < 187
				? *get_target_pointer(&maxima, (size_t) ((double) i / 365.25))
				: 1 - (day_of_year < 25);
	}

	Extremes actual = extremes_fit(&test_runtime, &daily_timeline, &daily, DIRECTION_ABOVE);
	Extremes expected = extremes_fit(&test_runtime, &yearly_timeline, &maxima, DIRECTION_ABOVE);

	assert_near(actual.history_years, YEAR_COUNT, 0);
	assert_near(extremes_get_level(&actual, 2), extremes_get_level(&expected, 2), 1e-9);
	assert_near(extremes_get_level(&actual, 50), extremes_get_level(&expected, 50), 1e-9);
}

static void
test_extremes_are_affine_equivariant(void **state)
{
	Random random = random_create(5, 0);

	for (size_t count = 1000; count < 9000; count *= 2)
	{
		Series series = simulate_daily_history(&random, count);
		Extremes before = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);

		for (size_t i = 0; i < count; i++)
			*get_target_pointer(&series, i) = 100 * *get_target_pointer(&series, i) - 1e9;

		Extremes after = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);

		assert_near(extremes_get_level(&after, 10), 100 * extremes_get_level(&before, 10) - 1e9,
					1e-3);
	}
}

static void
test_extremes_return_nan_for_insufficient_history(void **state)
{
	Random random = random_create(6, 0);
	const Series insufficient[] = {{.name = "", .column_count = 1},
								   simulate_daily_history(&random, 700),
								   create_zero_series(2000, 0),
								   create_zero_series(9000, -9000)};

	for (int i = 0; i < 4; i++)
	{
		Extremes extremes =
			extremes_fit(&test_runtime, &daily_timeline, &insufficient[i], DIRECTION_ABOVE);
		double period = 2;
		double lower;
		double upper;

		extremes_get_confidence_bounds(&test_runtime, &extremes, &period, 1, &lower, &upper);
		assert_true(isnan(extremes_get_level(&extremes, period)) && isnan(lower) && isnan(upper));
	}

	Series series = simulate_daily_history(&random, 1461);
	Extremes four_years = extremes_fit(&test_runtime, &daily_timeline, &series, DIRECTION_ABOVE);

	assert_false(isnan(extremes_get_level(&four_years, 40)));
	assert_true(isnan(extremes_get_level(&four_years, 41)));
}

/* One nonzero maximum among zeros has the maximum possible skewness. */
static void
test_extremes_return_nan_for_single_flood(void **state)
{
	Series series = create_zero_series(30, 0);

	*get_target_pointer(&series, 7) = 50;

	Extremes extremes = extremes_fit(&test_runtime, &yearly_timeline, &series, DIRECTION_ABOVE);

	assert_true(isnan(extremes_get_level(&extremes, 2)));
}

/* Weights of format 1 have an estimate of the default level, but never is_hydrograph. */
static void
test_river_detection_keeps_existing_default_level(void **state)
{
	ColumnProperties target = {.kind = COLUMN_CONTINUOUS};
	SeriesParameters series[] = {{.two_year_flow = NAN}, {.two_year_flow = NAN}};
	Forecaster model = {.spec.properties = &target, .series_count = 2, .trained_series = series};

	assert_false(forecaster_is_river(&model));
	series[1].history_years = 1.5;
	assert_true(forecaster_is_river(&model));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_extremes_recover_gev_from_annual_maxima),
		runtime_test(test_extremes_annual_maxima_bounds_have_nominal_coverage),
		runtime_test(test_extremes_peaks_method_is_unbiased_with_nominal_coverage),
		runtime_test(test_extremes_recover_median_snowmelt_peak),
		runtime_test(test_extremes_exclude_incomplete_year),
		runtime_test(test_extremes_count_new_year_flood_once),
		runtime_test(test_extremes_are_affine_equivariant),
		runtime_test(test_extremes_return_nan_for_insufficient_history),
		runtime_test(test_extremes_return_nan_for_single_flood),
		runtime_test(test_river_detection_keeps_existing_default_level),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
