/*
 * fault_detection.c
 *		The tests for marked values, stuck values and impossible rain.
 */
#include "forecast/quality/fault_detection.h"

#include "forecast/data/missing_value.h"
#include "forecast/quality/jump_test.h"
#include "forecast/quality/wetness.h"
#include "math/min_max.h"

/* Negative rain within this fraction of the training maximum is a rounding error. */
#define ROUNDING_FRACTION 1e-6

/* A river has responded to rain if it rose by this fraction of its largest change. */
#define MIN_RESPONSE_FRACTION 0.2

/* Snow causes no response, which excuses precipitation up to this severity. */
#define MAX_SNOWFALL_SEVERITY 1.5

/* Repeats that are only a few times longer than usual need this wetness to be a fault. */
#define STUCK_WETNESS 0.25
#define CERTAIN_REPEAT_MULTIPLE 4

static void
exclude_step(FaultList *faults, FaultKind kind, int column, int64_t step_index, StepRange known)
{
	fault_list_add(faults, (Fault){.kind = kind,
								   .column = column,
								   .steps = {step_index, step_index},
								   .known = known,
								   .is_excluded = true});
}

/* Returns the index of the first row with a missing value, or row_count. */
static size_t
find_incomplete_row(const Runtime *runtime, const Series *series)
{
	const Series rows = *series;

	for (size_t index = 0; index < rows.row_count; index++)
	{
		const double *values = series_fetch_row(&rows, index)->values;

		runtime_poll_interrupt(runtime, index);
		for (int column = 0; column < rows.column_count; column++)
			if (isnan(values[column]))
				return index;
	}
	return rows.row_count;
}

static void
find_marked_values(const Series *series, int column, size_t first_index, FaultList *faults)
{
	for (size_t index = first_index; index < series->row_count; index++)
	{
		const Row *row = series_fetch_row(series, index);
		MissingCause cause = get_missing_cause(row->values[column]);

		runtime_poll_interrupt(faults->runtime, index);
		if (cause != MISSING_UNMARKED)
			exclude_step(faults, cause == MISSING_SENTINEL ? FAULT_SENTINEL : FAULT_CONFLICT,
						 column, row->step_index, ALL_TIME);
	}
}

/* The first steps at which the target has responded to rain, and has failed to. */
typedef struct Response
{
	int64_t rise_step;
	int64_t failure_step; /* each is MAX_STEP_INDEX if it has not happened */
} Response;

/* severity is the rain in row_index over the limit of UNANSWERED_RAIN_MULTIPLE. */
static Response
find_response(const QualityLimits *limits, const Series *series, size_t row_index, double severity)
{
	const ColumnLimits *target_limits = &limits->columns[TARGET_COLUMN];
	int64_t last_step =
		series_fetch_row(series, row_index)->step_index + count_response_steps(limits) / 2;
	double min_rise = MIN_RESPONSE_FRACTION * severity * severity * target_limits->max_change;
	double min = INFINITY;
	bool is_conclusive = target_limits->rule == RULE_HYDROGRAPH;

	for (size_t index = row_index - (row_index > 0); index < series->row_count; index++)
	{
		const Row *row = series_fetch_row(series, index);
		double target = row->values[TARGET_COLUMN];

		if (target - min > min_rise)
			return (Response){row->step_index, MAX_STEP_INDEX};
		is_conclusive &=
			!isnan(target) && (severity > MAX_SNOWFALL_SEVERITY || !is_freezing(limits, row));
		min = fmin(min, target);
		if (row->step_index >= last_step)
			return (Response){MAX_STEP_INDEX, is_conclusive ? row->step_index : MAX_STEP_INDEX};
	}
	return (Response){MAX_STEP_INDEX, MAX_STEP_INDEX};
}

static void
find_impossible_rain(const QualityLimits *limits, const Series *series, int column,
					 FaultList *faults)
{
	ValueRange range = limits->columns[column].range;

	/* A weighing gauge reports small negative amounts routinely, and its range then shows it. */
	double min = fmin(2 * range.min, -ROUNDING_FRACTION * range.max);
	double scale = range.max * sqrt(limits->tolerance);

	for (size_t index = 0; index < series->row_count; index++)
	{
		const Row *row = series_fetch_row(series, index);
		int64_t step_index = row->step_index;
		double rain = row->values[column];

		runtime_poll_interrupt(faults->runtime, index);
		if (rain < min)
			exclude_step(faults, FAULT_SENTINEL, column, step_index, ALL_TIME);
		if (!(rain > UNANSWERED_RAIN_MULTIPLE * scale))
			continue;

		Response response =
			find_response(limits, series, index, rain / scale / UNANSWERED_RAIN_MULTIPLE);
		StepRange known = {response.failure_step, MAX_STEP_INDEX};

		if (rain > IMPOSSIBLE_RAIN_MULTIPLE * scale)
			known = ALL_TIME;
		else if (rain > IMPROBABLE_RAIN_MULTIPLE * scale &&
				 !(series_get_value(series, step_index - 1, column) > range.max))
			known = (StepRange){-MAX_STEP_INDEX,
								response.rise_step - (response.rise_step < MAX_STEP_INDEX)};
		if (known.first < MAX_STEP_INDEX)
			exclude_step(faults, FAULT_SPIKE, column, step_index, known);
	}
}

/* Whether the target cannot rise by this much up to row_index without rain. */
static bool
is_rainless_rise(const QualityLimits *limits, const Series *series, size_t row_index, double rise)
{
	const ColumnLimits *target = &limits->columns[TARGET_COLUMN];

	return rise < target->range.max - target->range.min &&
		   rise > sqrt(limits->tolerance) * (RAINLESS_DRY_RISE_MULTIPLE * target->max_dry_rise +
											 RAINLESS_CHANGE_FRACTION * target->max_change) &&
		   measure_wetness(limits, series, TARGET_COLUMN, row_index) < DRY_WETNESS &&
		   measure_snowmelt(limits, series, row_index) < DRY_WETNESS;
}

static inline bool
is_wet(const Row *row, int column)
{
	return fabs(row->values[column]) > 0;
}

/* Returns the index of the last wet row within step_count steps after the wet one at first_index.
 */
static size_t
skip_showers(const Series *series, int column, size_t first_index, int step_count)
{
	int64_t last_step = series_fetch_row(series, first_index)->step_index + step_count;
	size_t index = size_min(first_index + step_count, series->row_count - 1);

	while (series_fetch_row(series, index)->step_index > last_step ||
		   !is_wet(series_fetch_row(series, index), column))
		index--;
	return index;
}

/*
 * A blocked rain gauge reports zeros, which only a rise of the river reveals. The rise must last
 * for two observations and lie within the range, since a spike or a level shift proves nothing.
 */
static void
find_blocked_gauge(const QualityLimits *limits, const Series *series, int column, FaultList *faults)
{
	const ColumnLimits *target_limits = &limits->columns[TARGET_COLUMN];
	int min_steps = count_response_steps(limits);
	int64_t run_start = MAX_STEP_INDEX;
	double min_target = INFINITY, previous_target = NAN;
	bool is_reported = false;

	for (size_t index = 0, iteration = 0; index < series->row_count; index++)
	{
		runtime_poll_interrupt(faults->runtime, iteration++);
		if (is_wet(series_fetch_row(series, index), column))
			index = skip_showers(series, column, index, min_steps);

		const Row *row = series_fetch_row(series, index);
		int64_t step_index = row->step_index;
		double target = row->values[TARGET_COLUMN];
		double rain = row->values[column];

		if (is_wet(row, column))
		{
			run_start = MAX_STEP_INDEX;
			min_target = INFINITY;
			is_reported = false;
		}
		else if (is_reported)
			faults->faults[faults->count - 1].steps.last = step_index;
		else if (rain == 0 &&
				 step_index - (run_start = step_min(run_start, step_index)) >= min_steps / 2)
		{
			double rise = (target < previous_target ? target : previous_target) - min_target;

			is_reported = rise > 0 && target <= target_limits->range.max &&
						  target != previous_target && step_index - run_start >= min_steps &&
						  is_rainless_rise(limits, series, index, rise);
			if (is_reported)
				fault_list_add(faults, (Fault){.kind = FAULT_STUCK,
											   .column = column,
											   .steps = {run_start, step_index},
											   .known = {step_index, MAX_STEP_INDEX},
											   .is_excluded = true});

			/* A dropout is no base for a rise. */
			double base = target > previous_target ? target : previous_target;

			min_target = base < min_target && !isnan(target) ? base : min_target;
		}
		previous_target = target;
	}
}

/* Whether repeat_count repeats of value, which end in row_index, cannot be real. */
static bool
is_stuck(const QualityLimits *limits, const Series *series, int column, size_t row_index,
		 double value, int repeat_count)
{
	const ColumnLimits *own = &limits->columns[column];
	int usual_count = own->max_repeats[get_quartile(own, value)];
	double limit =
		floor((REPEAT_MULTIPLE * usual_count + MIN_STUCK_REPEATS) * sqrt(limits->tolerance));

	if (repeat_count < limit)
		return false;
	if (own->rule == RULE_GENERIC)
		return usual_count <= 1 && value != own->range.max && value != 0 &&
			   repeat_count >= CERTAIN_REPEAT_MULTIPLE * limit;
	if (own->rule != RULE_HYDROGRAPH)
		return true;
	return (usual_count <= 1 && repeat_count >= limit + 2) ||
		   repeat_count >= CERTAIN_REPEAT_MULTIPLE * limit ||
		   measure_wetness(limits, series, column, row_index) > STUCK_WETNESS;
}

/* The first observation of a run is kept. A frozen river's repeats are not counted. */
static void
find_stuck_values(const QualityLimits *limits, const Series *series, int column, FaultList *faults)
{
	bool can_freeze = limits->columns[column].rule == RULE_HYDROGRAPH;

	/* A dry river, a dry rain gauge and an empty reservoir hold the minimum of their range. */
	double min = limits->columns[column].range.min;
	double previous = NAN; /* NaN after a value at or below min */
	int64_t run_start = 0;
	int repeat_count = 0;
	bool is_reported = false;

	for (size_t index = 0; index < series->row_count; index++)
	{
		const Row *row = series_fetch_row(series, index);
		int64_t step_index = row->step_index;
		double value = row->values[column];

		runtime_poll_interrupt(faults->runtime, index);
		if (isnan(value))
			continue;
		if (value != previous)
		{
			previous = value > min ? value : NAN;
			run_start = step_index;
			repeat_count = 0;
			is_reported = false;
		}
		else if (is_reported)
			faults->faults[faults->count - 1].steps.last = step_index;
		else if (!(can_freeze && is_freezing(limits, row)) &&
				 (repeat_count += repeat_count < INT32_MAX) >= MIN_STUCK_REPEATS &&
				 is_stuck(limits, series, column, index, value, repeat_count))
		{
			is_reported = true;
			fault_list_add(faults,
						   (Fault){.kind = FAULT_STUCK,
								   .column = column,
								   .steps = {run_start + 1, step_index},
								   .known = {step_index, MAX_STEP_INDEX},
								   .is_excluded = true,
								   .is_known_ahead = limits->columns[column].rule == RULE_RAIN});
		}
	}
}

void
detect_faults(const QualityLimits *limits, const Series *series, FaultList *faults)
{
	size_t first_incomplete = find_incomplete_row(faults->runtime, series);

	faults->count = faults->shift_count = 0;
	for (int column = 0; column < series->column_count; column++)
	{
		QualityRule rule = limits ? limits->columns[column].rule : RULE_NONE;

		find_marked_values(series, column, first_incomplete, faults);
		if (rule == RULE_NONE)
			continue;
		if (rule == RULE_RAIN)
			find_impossible_rain(limits, series, column, faults);
		else
			find_jumps(limits, series, column, faults);
		find_stuck_values(limits, series, column, faults);
		if (rule == RULE_RAIN && limits->columns[TARGET_COLUMN].rule == RULE_HYDROGRAPH)
			find_blocked_gauge(limits, series, column, faults);
	}
}
