/*
 * counter.c
 *		Detecting and differencing running totals.
 */
#include "forecast/quality/counter.h"

#include <math.h>

#include "math/min_max.h"

#define MIN_POSITIVE_COUNT 30
#define MAX_RESET_FRACTION 0.2
#define MIN_ZERO_FRACTION 0.1

/* A period begins with this many rises without a decrease, or with two plateaus of this length. */
#define MIN_RISE_COUNT 10
#define MIN_RISE_DAYS 2
#define MIN_PLATEAU_DAYS 0.25
#define MIN_ONSET_OBSERVATIONS 7

/* So it does with this many values in a row above any real amount, over MIN_PLATEAU_DAYS. */
#define MIN_EXCESS_COUNT 6

/*
 * And so it does if its changes are this improbable for amounts per step, after
 * MIN_IMPROBABLE_RISES rises. The resolution of an amount is at least RESOLUTION_FRACTION of the
 * largest one.
 */
#define MAX_ONSET_LIKELIHOOD 1e-8
#define MIN_IMPROBABLE_RISES 3
#define RESOLUTION_FRACTION 0.003

/* Daily amounts thin out faster beyond this fraction of the largest one. */
#define TAIL_FRACTION 0.5

/* A sensor may be stuck, so only this many repeats of a value are evidence of a counter. */
#define MAX_EVIDENT_REPEATS 3

/* It ends with two resets within this many observations, or days. */
#define MIN_RESET_OBSERVATIONS 4
#define MIN_RESET_DAYS 0.5

/* The changes of a column after its positive values. */
typedef struct ChangeCounts
{
	double total;
	double rises;
	double repeats;
	double resets;
	double zeros; /* among all values */
} ChangeCounts;

static ChangeCounts
count_changes(const Runtime *runtime, const Series *series, int column)
{
	ChangeCounts counts = {0};
	double previous = NAN;

	for (size_t row = 0; row < series->row_count; row++)
	{
		double value = series_fetch_row(series, row)->values[column];

		runtime_poll_interrupt(runtime, row);
		if (isnan(value))
			continue;
		if (previous > 0)
		{
			counts.total++;
			counts.rises += value > previous;
			counts.repeats += value == previous;
			counts.resets += is_counter_reset(previous, value);
		}
		counts.zeros += value == 0;
		previous = value;
	}
	return counts;
}

/*
 * After a positive value, rain per step decreases about half of the time, and a counter only when
 * it resets. Unlike a price or a trend, a counter is often constant, often rises, and falls only
 * by resets.
 */
bool
is_counter_column(const Runtime *runtime, const Series *series, int column)
{
	ChangeCounts counts = count_changes(runtime, series, column);
	double jitter_count = counts.total - counts.rises - counts.repeats - counts.resets;

	return counts.total >= MIN_POSITIVE_COUNT &&
		   counts.resets < MAX_RESET_FRACTION * counts.total &&
		   counts.rises > 1.5 * counts.resets && counts.rises > 0.05 * counts.total &&
		   counts.repeats > 0.03 * counts.total && jitter_count < 0.03 * counts.rises;
}

/* Consecutive observations without a decrease, of which all but the last are positive. */
typedef struct MonotonicRun
{
	int64_t count;
	int64_t rise_count;
	int64_t repeat_count; /* of the last value */
	int64_t plateau_count;
	int64_t excess_count; /* values above max_amount */
	double likelihood;    /* of its changes, if the values were amounts per step */
} MonotonicRun;

static int
count_plateau_steps(const AmountLimits *limits)
{
	double step_count = MIN_PLATEAU_DAYS / limits->step_days;

	return step_count < MAX_LOOKBACK ? (int) step_count : MAX_LOOKBACK;
}

static void
extend_run(const AmountLimits *limits, double previous, double value, MonotonicRun *run)
{
	int usual_repeats = int_max(1, limits->max_repeats);
	double resolution = RESOLUTION_FRACTION * limits->max_amount * usual_repeats;

	run->rise_count += value > previous;
	run->repeat_count = value == previous ? run->repeat_count + 1 : 0;
	run->plateau_count +=
		run->repeat_count == int_max(limits->max_repeats + 1, count_plateau_steps(limits));
	if (limits->max_amount == 0)
		return;
	run->excess_count += value > limits->max_amount;

	/* Rain within a day intensifies gradually, so a rise is evidence only between days. */
	bool is_daily = limits->step_days >= 1;
	bool is_unusual_repeat = run->repeat_count >= usual_repeats &&
							 run->repeat_count < usual_repeats + MAX_EVIDENT_REPEATS;
	double tail_ratio = is_daily ? value / (TAIL_FRACTION * limits->max_amount) : 0;

	/* The probability of so small a change is about its size times the density of the amounts. */
	if (value > previous ? is_daily : is_unusual_repeat)
		run->likelihood *= (value - previous + resolution) /
						   ((value + resolution) * (1 + tail_ratio * tail_ratio));
}

static bool
is_onset(const AmountLimits *limits, const MonotonicRun *run, int64_t step_count)
{
	if (run->rise_count >= MIN_IMPROBABLE_RISES &&
		(run->likelihood < MAX_ONSET_LIKELIHOOD ||
		 run->excess_count >= int_max(MIN_EXCESS_COUNT, count_plateau_steps(limits))))
		return true;
	return run->count >= MIN_ONSET_OBSERVATIONS &&
		   (run->plateau_count >= 2 || (run->rise_count >= MIN_RISE_COUNT &&
										(double) step_count * limits->step_days >= MIN_RISE_DAYS));
}

/* Sets period's first step and known_from. Returns the row index of known_from, or row_count. */
static size_t
find_onset(const Runtime *runtime, const Series *series, int column, const AmountLimits *limits,
		   CounterPeriod *period)
{
	MonotonicRun run = {0};
	double previous = 0;
	int64_t first_step = 0;

	for (size_t index = series_seek(series, period->steps.last + 1); index < series->row_count;
		 index++)
	{
		const Row *row = series_fetch_row(series, index);
		double value = row->values[column];

		runtime_poll_interrupt(runtime, index);
		if (isnan(value))
			continue;
		if (value < previous || previous <= 0)
		{
			first_step = row->step_index;
			run = (MonotonicRun){.count = 1, .likelihood = 1};
		}
		else
		{
			run.count++;
			extend_run(limits, previous, value, &run);
			if (is_onset(limits, &run, row->step_index - first_step))
			{
				period->steps.first = first_step;
				period->known_from = row->step_index;
				return index;
			}
		}
		previous = value;
	}
	return series->row_count;
}

bool
find_counter_period(const Runtime *runtime, const Series *series, int column, AmountLimits limits,
					CounterPeriod *period)
{
	if (period->steps.last == MAX_STEP_INDEX)
		return false;

	size_t onset_index = find_onset(runtime, series, column, &limits, period);
	double min_reset_spacing = fmax(MIN_RESET_OBSERVATIONS, MIN_RESET_DAYS / limits.step_days);
	double reset_spacing = INFINITY;
	double previous = NAN;

	period->steps.last = MAX_STEP_INDEX;
	for (size_t index = onset_index; index < series->row_count; index++)
	{
		const Row *row = series_fetch_row(series, index);
		double value = row->values[column];

		runtime_poll_interrupt(runtime, index);
		if (!(value >= 0))
			continue;
		if (is_counter_reset(previous, value) && reset_spacing < min_reset_spacing)
		{
			period->steps.last = row->step_index;
			break;
		}
		reset_spacing = is_counter_reset(previous, value) ? 1 : reset_spacing + 1;
		previous = value;
	}
	return onset_index < series->row_count;
}

bool
is_counter_period_certain(const Runtime *runtime, const Series *series, int column, StepRange steps)
{
	Series totals = series_slice(series, steps);
	Series amounts = series_truncate(series, steps.first - 1);

	if (!is_counter_column(runtime, &totals, column))
		return false;

	ChangeCounts counts = count_changes(runtime, &amounts, column);

	return counts.total >= MIN_POSITIVE_COUNT &&
		   counts.resets >= MAX_RESET_FRACTION * counts.total &&
		   counts.zeros > MIN_ZERO_FRACTION * (double) amounts.row_count;
}

AmountLimits
get_amount_limits(const QualityLimits *limits, int column)
{
	const ColumnLimits *own = &limits->columns[column];

	return (AmountLimits){.step_days = limits->step_days,
						  .max_repeats = own->max_repeats[QUARTILE_COUNT - 1],
						  .max_amount = own->range.max * sqrt(limits->tolerance)};
}

/* Whether previous is an erroneous total, since value continues the one before it. */
static bool
is_total_resumed(double older, double previous, double value)
{
	return older > 0 && value >= older && !is_counter_reset(value, older) &&
		   (is_counter_reset(older, previous) || is_counter_reset(previous, value));
}

void
difference_counter(const Runtime *runtime, Series *series, int column, int sampling_steps)
{
	double older = NAN, previous = NAN;
	int64_t previous_step = -MAX_STEP_INDEX;

	for (size_t index = 0; index < series->row_count; index++)
	{
		Row *row = series_edit_row(series, index);
		double value = row->values[column];

		runtime_poll_interrupt(runtime, index);
		if (!(value >= 0))
			continue;
		if (is_total_resumed(older, previous, value))
			previous = older;
		row->values[column] = row->step_index - previous_step > sampling_steps ? NAN
							  : is_counter_reset(previous, value)              ? value
																  : fmax(0, value - previous);
		older = previous;
		previous = value;
		previous_step = row->step_index;
	}
}
