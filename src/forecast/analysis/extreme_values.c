/*
 * extreme_values.c
 *		Return levels by L-moments: from annual maxima, or from peaks over a threshold.
 *
 * Both fits give the level as a function of "rate", the mean number of floods per year above that
 * level. The annual maximum stays below the level with probability exp(-rate).
 *
 * Low levels come from the same fits to the negated target.
 */
#include "forecast/analysis/extreme_values.h"

#include <math.h>
#include <stdlib.h>

#include "math/random.h"

#define MONTH_COUNT 12
#define MIN_YEAR_COMPLETENESS 0.8 /* observed fraction needed to use a year's maximum */
#define MIN_ANNUAL_MAXIMA 10
#define PEAKS_PER_YEAR 3.0
#define PEAK_SEPARATION_DAYS 7.0
#define MIN_PEAKS 4
#define GUMBEL_SHAPE_TOLERANCE 1e-8 /* a smaller abs(shape) uses the Gumbel limit */
#define RESAMPLE_COUNT 400
#define TAIL_RESAMPLE_COUNT 20 /* 5% on each side */

/* A small sample often suggests an upper bound (a positive shape) that a longer history exceeds. */
#define MIN_PEAK_SHAPE (-0.5)
#define MAX_PEAK_SHAPE 0.1

/* A flood peak. time is in years of observed time since the start of the history. */
typedef struct Peak
{
	double value; /* must be first, for compare_descending */
	double time;
} Peak;

static int
compare_descending(const void *left, const void *right)
{
	double a = *(const double *) left;
	double b = *(const double *) right;

	return (a < b) - (a > b);
}

static double
compute_return_level(const Gev *gev, double rate)
{
	if (fabs(gev->shape) < GUMBEL_SHAPE_TOLERANCE)
		return gev->location - gev->scale * log(rate);
	return gev->location - gev->scale * expm1(gev->shape * log(rate)) / gev->shape;
}

static double
convert_period_to_rate(double return_period)
{
	return -log1p(-1 / return_period);
}

/* Computes the first three sample L-moments, relative to origin, of 3 or more descending peaks. */
static void
compute_l_moments(const Peak *peaks, size_t count, double origin, double moments[3])
{
	double n = (double) count;
	double weighted[3] = {0};

	for (size_t i = 0; i < count; i++)
	{
		double smaller_count = n - 1 - (double) i;
		double term = (peaks[i].value - origin) / n;

		weighted[0] += term;
		weighted[1] += term * smaller_count / (n - 1);
		weighted[2] += term * smaller_count * (smaller_count - 1) / ((n - 1) * (n - 2));
	}
	moments[0] = weighted[0];
	moments[1] = 2 * weighted[1] - weighted[0];
	moments[2] = 6 * weighted[2] - 6 * weighted[1] + weighted[0];
}

/* Fits a GEV distribution, with Hosking's approximation of the shape from the L-skewness. */
static Gev
fit_annual_maxima(const Peak *maxima, size_t count)
{
	double origin = maxima[count - 1].value;
	double moments[3];

	compute_l_moments(maxima, count, origin, moments);

	double c = 2 / (3 + moments[2] / moments[1]) - log(2) / log(3);
	double shape = 7.8590 * c + 2.9554 * c * c;

	if (fabs(shape) < GUMBEL_SHAPE_TOLERANCE)
		shape = GUMBEL_SHAPE_TOLERANCE;

	double gamma = tgamma(1 + shape);
	double scale = -moments[1] * shape / (expm1(-shape * log(2)) * gamma);

	return (Gev){origin + moments[0] - scale * (1 - gamma) / shape, scale, shape};
}

/*
 * Returns the fraction of all one-year windows of the circular history whose maximum is
 * peaks[index]. peaks must be in descending order.
 */
static double
compute_maximum_fraction(const Peak *peaks, size_t index, double history_years)
{
	double before = history_years;
	double after = history_years;

	for (size_t i = 0; i < index; i++)
	{
		double separation = fmod(peaks[index].time - peaks[i].time + history_years, history_years);

		before = fmin(before, separation);
		after = fmin(after, history_years - separation);
	}
	return (fmin(before, 1) + fmin(after, 1) - fmin(before + after, 1)) / history_years;
}

/* Returns the interquartile mean of the one-year maxima, which varies less than their median. */
static double
estimate_median_maximum(const Peak *peaks, size_t count, double history_years)
{
	double sum = 0;
	double covered_fraction = 0.25;
	double cumulative_fraction = 0;

	for (size_t i = 0; i < count && covered_fraction < 0.75; i++)
	{
		cumulative_fraction =
			i + 1 < count ? cumulative_fraction + compute_maximum_fraction(peaks, i, history_years)
						  : 1;

		double weight = fmax(0, fmin(cumulative_fraction, 0.75) - covered_fraction);

		sum += weight * peaks[i].value;
		covered_fraction += weight;
	}
	return 2 * sum;
}

/*
 * Takes the shape and scale from a generalized Pareto tail above the last of the descending peaks.
 * The location comes from the one-year maxima, because floods are not a Poisson process: snow melts
 * once a year.
 */
static Gev
fit_peaks(const Peak *peaks, size_t count, double history_years)
{
	double threshold = peaks[count - 1].value;
	double rate = (double) (count - 1) / history_years;
	double moments[3];

	compute_l_moments(peaks, count - 1, threshold, moments);

	double shape = fmax(MIN_PEAK_SHAPE, fmin(MAX_PEAK_SHAPE, moments[0] / moments[1] - 2));
	Gev gev = {0, (1 + shape) * moments[0] * pow(rate, -shape), shape};

	gev.location = estimate_median_maximum(peaks, count, history_years) -
				   compute_return_level(&gev, convert_period_to_rate(2));
	return gev;
}

static Gev
fit_sample(const Extremes *extremes, const Peak *peaks)
{
	if (extremes->method == EXTREMES_ANNUAL_MAXIMA)
		return fit_annual_maxima(peaks, extremes->peak_count);
	return fit_peaks(peaks, extremes->peak_count, extremes->history_years);
}

static double
get_target(const Series *series, Direction direction, size_t row)
{
	return orient_value(direction, series_fetch_row(series, row)->values[TARGET_COLUMN]);
}

/* Returns the first day of a month, both counted from January 1, 2000. */
static double
get_month_start(double month)
{
	/* In years that begin in March, the leap day is last and five months have 153 days. */
	double year = floor((month - 2) / MONTH_COUNT);
	double month_of_year = month - 2 - MONTH_COUNT * year;

	return 60 + 365 * year + floor(year / 4) - floor(year / 100) + floor(year / 400) +
		   floor((153 * month_of_year + 2) / 5);
}

static double
get_row_day(const Timeline *timeline, const Series *series, size_t row)
{
	return timeline->get_local_days(timeline->context, series_fetch_row(series, row)->step_index);
}

/* Returns the month of a row, counted from January 2000. */
static double
get_row_month(const Timeline *timeline, const Series *series, size_t row)
{
	double day = get_row_day(timeline, series, row);
	double month = floor(day * MONTH_COUNT / DAYS_PER_YEAR_MEAN);

	return month - (day < get_month_start(month)) + (day >= get_month_start(month + 1));
}

/* Returns the first row after row first in month or later. Bisects: get_local_days may be slow. */
static size_t
find_month_row(const Timeline *timeline, const Series *series, size_t first, double month)
{
	double start_day = get_month_start(month);
	size_t low = first + 1;

	/* A bound near the result keeps a paged series within a few pages. */
	double max_row_count =
		2 * (start_day - get_row_day(timeline, series, first) + 1) / timeline->step_days;
	size_t high = (size_t) fmin((double) series->row_count, (double) low + max_row_count);

	while (low < high)
	{
		size_t middle = low + (high - low) / 2;

		if (get_row_day(timeline, series, middle) < start_day)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/*
 * Returns the month with the lowest mean oriented target, from 0 for January. A water year starts
 * in that month, so that one flood is unlikely to give the maxima of two years.
 */
static int
find_lowest_month(const Runtime *runtime, const Timeline *timeline, const Series *series,
				  Direction direction)
{
	double sums[MONTH_COUNT] = {0};
	double counts[MONTH_COUNT] = {0};
	double min_mean = INFINITY;
	int lowest_month = 0;

	/* Annual steps have no seasons, and a boundary in their own month could split them unevenly. */
	if (timeline->step_days > DAYS_PER_YEAR_MEAN / 2)
		return 0;
	for (size_t row = 0; row < series->row_count;)
	{
		double month = get_row_month(timeline, series, row);
		int index = (int) (month - MONTH_COUNT * floor(month / MONTH_COUNT));

		for (size_t end = find_month_row(timeline, series, row, month + 1); row < end; row++)
		{
			double value = get_target(series, direction, row);

			sums[index] += isnan(value) ? 0 : value;
			counts[index] += !isnan(value);
		}
		runtime->check_interrupt();
	}
	for (int month = 0; month < MONTH_COUNT; month++)
		if (counts[month] > 0 && sums[month] / counts[month] < min_mean)
		{
			min_mean = sums[month] / counts[month];
			lowest_month = month;
		}
	return lowest_month;
}

/*
 * Returns the number of complete years that start in first_month, and writes their maxima unless
 * maxima is NULL.
 */
static size_t
find_annual_maxima(const Runtime *runtime, const Timeline *timeline, const Series *series,
				   Direction direction, int first_month, Peak *maxima, double *observed_years)
{
	size_t count = 0;

	*observed_years = 0;
	for (size_t row = 0; row < series->row_count;)
	{
		double year = floor((get_row_month(timeline, series, row) - first_month) / MONTH_COUNT);
		double maximum = -INFINITY;
		size_t observed_count = 0;

		for (size_t end =
				 find_month_row(timeline, series, row, first_month + MONTH_COUNT * (year + 1));
			 row < end; row++)
		{
			double value = get_target(series, direction, row);

			observed_count += !isnan(value);
			if (value > maximum)
				maximum = value;
		}

		double observed_fraction =
			(double) observed_count * timeline->step_days / DAYS_PER_YEAR_MEAN;

		*observed_years += observed_fraction;
		if (observed_fraction >= MIN_YEAR_COMPLETENESS)
		{
			if (maxima != NULL)
				maxima[count].value = maximum;
			count++;
		}
		runtime->check_interrupt();
	}
	return count;
}

/* Whether row is the first maximum within separation_steps. Most rows fail at an adjacent one. */
static bool
is_peak(const Series *series, Direction direction, size_t row, int64_t separation_steps)
{
	int64_t step_index = series_fetch_row(series, row)->step_index;
	double value = get_target(series, direction, row);

	if (isnan(value))
		return false;
	for (size_t distance = 1;; distance++)
	{
		bool has_earlier =
			distance <= row &&
			step_index - series_fetch_row(series, row - distance)->step_index <= separation_steps;
		bool has_later =
			row + distance < series->row_count &&
			series_fetch_row(series, row + distance)->step_index - step_index <= separation_steps;

		if (!has_earlier && !has_later)
			return true;
		if ((has_earlier && get_target(series, direction, row - distance) >= value) ||
			(has_later && get_target(series, direction, row + distance) > value))
			return false;
	}
}

/* Returns the number of independent peaks, and writes them unless peaks is NULL. */
static size_t
find_peaks(const Runtime *runtime, const Timeline *timeline, const Series *series,
		   Direction direction, Peak *peaks)
{
	int64_t separation_steps = (int64_t) ceil(PEAK_SEPARATION_DAYS / timeline->step_days);
	size_t count = 0;
	size_t observed_count = 0;

	for (size_t row = 0; row < series->row_count; row++)
	{
		observed_count += !isnan(get_target(series, direction, row));
		if (row % 4096 == 0)
			runtime->check_interrupt();
		if (!is_peak(series, direction, row, separation_steps))
			continue;
		if (peaks != NULL)
			peaks[count] =
				(Peak){get_target(series, direction, row),
					   (double) observed_count * timeline->step_days / DAYS_PER_YEAR_MEAN};
		count++;
	}
	return count;
}

Extremes
extremes_fit(const Runtime *runtime, const Timeline *timeline, const Series *series,
			 Direction direction)
{
	Extremes extremes = {.method = EXTREMES_NONE, .direction = direction};
	int first_month = find_lowest_month(runtime, timeline, series, direction);
	size_t count = find_annual_maxima(runtime, timeline, series, direction, first_month, NULL,
									  &extremes.history_years);
	bool is_annual = count >= MIN_ANNUAL_MAXIMA;

	if (extremes.history_years < MIN_HISTORY_YEARS)
		return extremes;
	if (!is_annual)
		count = find_peaks(runtime, timeline, series, direction, NULL);
	if (count < MIN_PEAKS)
		return extremes;

	Peak *peaks = runtime->allocate(count, sizeof(Peak));

	if (is_annual)
	{
		extremes.peak_count = find_annual_maxima(runtime, timeline, series, direction, first_month,
												 peaks, &extremes.history_years);
		extremes.history_years = (double) count;
	}
	else
	{
		find_peaks(runtime, timeline, series, direction, peaks);
		extremes.peak_count =
			(size_t) fmin((double) count, round(PEAKS_PER_YEAR * extremes.history_years) + 1);
	}
	qsort(peaks, count, sizeof(Peak), compare_descending);
	extremes.method = is_annual ? EXTREMES_ANNUAL_MAXIMA : EXTREMES_PEAKS;
	extremes.is_nonnegative = direction == DIRECTION_BELOW && peaks[0].value <= 0;

	/* The shape limits allow no bound at zero, so a fit to positive troughs would be far too low.
	 */
	extremes.is_logarithmic = extremes.is_nonnegative && !is_annual && peaks[0].value < 0;
	for (size_t i = 0; extremes.is_logarithmic && i < count; i++)
		peaks[i].value = -log(-peaks[i].value);
	extremes.gev = fit_sample(&extremes, peaks);

	/* One or two floods above a constant, as in a dry riverbed, do not determine a distribution. */
	if (peaks[MIN_PEAKS - 2].value == peaks[extremes.peak_count - 1].value ||
		!(extremes.gev.scale > 0 && isfinite(extremes.gev.scale)))
		extremes.method = EXTREMES_NONE;
	runtime->release(peaks);
	return extremes;
}

/* Returns the level of the oriented target. */
static double
get_fitted_level(const Extremes *extremes, double return_period)
{
	if (extremes->method == EXTREMES_NONE ||
		return_period > MAX_EXTRAPOLATION * extremes->history_years)
		return NAN;

	double level = compute_return_level(&extremes->gev, convert_period_to_rate(return_period));

	return isfinite(level) ? level : NAN;
}

static double
convert_to_target(const Extremes *extremes, double fitted_level)
{
	if (extremes->is_logarithmic)
		return exp(-fitted_level);
	return extremes->is_nonnegative && fitted_level >= 0
			   ? 0
			   : orient_value(extremes->direction, fitted_level);
}

double
extremes_get_level(const Extremes *extremes, double return_period)
{
	return convert_to_target(extremes, get_fitted_level(extremes, return_period));
}

/*
 * Refits a simulated history of the same size, drawn from the fitted distribution. The rates of its
 * descending peaks are cumulative sums of exponential gaps, so no sort is needed.
 */
static Gev
fit_bootstrap_sample(const Extremes *extremes, Random *random, Peak *peaks)
{
	double rate = 0;

	for (size_t i = 0; i < extremes->peak_count; i++)
	{
		double gap = -log1p(-random_uniform(random));

		rate += gap / (extremes->history_years -
					   (extremes->method == EXTREMES_ANNUAL_MAXIMA ? (double) i : 0));
		peaks[i].value = compute_return_level(&extremes->gev, rate);
		if (extremes->method == EXTREMES_PEAKS)
			peaks[i].time = random_uniform(random) * extremes->history_years;
	}
	return fit_sample(extremes, peaks);
}

/* Returns the scale that studentizes a level's error. With a free shape it grows with the level. */
static double
get_error_scale(ExtremesMethod method, const Gev *gev, double level)
{
	return gev->scale + (method == EXTREMES_ANNUAL_MAXIMA ? fabs(level - gev->location) : 0);
}

/* A studentized parametric bootstrap: percentile intervals are too narrow for rare floods. */
void
extremes_get_confidence_bounds(const Runtime *runtime, const Extremes *extremes,
							   const double *return_periods, int period_count, double *lower,
							   double *upper)
{
	Gev refits[RESAMPLE_COUNT];

	if (extremes->method != EXTREMES_NONE)
	{
		Random random = random_create(0, 0);
		Peak *peaks = runtime->allocate(extremes->peak_count, sizeof(Peak));

		for (int i = 0; i < RESAMPLE_COUNT; i++)
		{
			runtime->check_interrupt();
			refits[i] = fit_bootstrap_sample(extremes, &random, peaks);
		}
		runtime->release(peaks);
	}
	for (int period = 0; period < period_count; period++)
	{
		double level = get_fitted_level(extremes, return_periods[period]);
		double errors[RESAMPLE_COUNT];

		lower[period] = upper[period] = NAN;
		if (extremes->method == EXTREMES_NONE || isnan(level))
			continue;
		for (int i = 0; i < RESAMPLE_COUNT; i++)
		{
			double refitted =
				compute_return_level(&refits[i], convert_period_to_rate(return_periods[period]));

			errors[i] =
				(refitted - level) / get_error_scale(extremes->method, &refits[i], refitted);
		}
		qsort(errors, RESAMPLE_COUNT, sizeof(double), compare_descending);

		double error_scale = get_error_scale(extremes->method, &extremes->gev, level);
		double inner = convert_to_target(
			extremes, level - error_scale * fmax(0, errors[TAIL_RESAMPLE_COUNT - 1]));
		double outer = convert_to_target(
			extremes, level - error_scale * fmin(0, errors[RESAMPLE_COUNT - TAIL_RESAMPLE_COUNT]));

		lower[period] = fmin(inner, outer);
		upper[period] = fmax(inner, outer);
		runtime->check_interrupt();
	}
}
