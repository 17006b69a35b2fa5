/*
 * jump_test.c
 *		Finding spikes, dropouts and level shifts.
 *
 * Each observation is compared with the last accepted one. An abnormal jump is then decided by the
 * observations after it: a return is a spike, a plateau is a level shift, and a recession is a real
 * flood. Until then, only a value that cannot be real is excluded.
 */
#include "forecast/quality/jump_test.h"

#include <stdlib.h>

#include "forecast/quality/jump_classification.h"
#include "forecast/quality/wetness.h"
#include "math/min_max.h"

#define SEED_OBSERVATIONS 5
#define USUAL_LEVEL_WEIGHT 0.02

#define MIN_RECESSION_FRACTION 0.01
#define MAX_BURST_REMAINDER 0.03

/* A fall has been reversed if at most this fraction of it remains, since the river recedes too. */
#define FALL_REVERSAL_TOLERANCE 0.6

/* These multiples of max_change are abnormal for RULE_TEMPERATURE and RULE_GENERIC. */
#define TEMPERATURE_JUMP_MULTIPLE 2
#define GENERIC_JUMP_MULTIPLE 5

static inline Observation
find_observation(const JumpScan *scan, size_t row_index)
{
	for (; row_index < scan->series->row_count; row_index++)
	{
		const Row *row = series_fetch_row(scan->series, row_index);

		runtime_poll_interrupt(scan->faults->runtime, row_index);
		if (!isnan(row->values[scan->column]))
			return (Observation){row_index, row->step_index, row->values[scan->column]};
	}
	return (Observation){row_index, MAX_STEP_INDEX, NAN};
}

static void
move_range(JumpScan *scan, double offset)
{
	scan->range.min += offset;
	scan->range.max += offset;
	scan->min_accepted += offset;
	scan->usual_level += offset;
}

/* Reports scan->change as a level shift. */
static void
shift_datum(JumpScan *scan, int64_t known_from)
{
	LevelChange *change = &scan->change;

	fault_list_add(scan->faults, (Fault){.kind = FAULT_LEVEL_SHIFT,
										 .column = scan->column,
										 .steps = {change->step_index, change->step_index},
										 .known = {known_from, MAX_STEP_INDEX},
										 .offset = change->size});
	change->fault_number = scan->faults->count;
	move_range(scan, change->size);
}

static void
withdraw_shift(JumpScan *scan, int64_t step_index)
{
	LevelChange *change = &scan->change;

	scan->faults->faults[change->fault_number - 1].known.last = step_index - 1;
	scan->range.max -= change->size;
	scan->range.min = scan->min_accepted = change->old_min;
	*change = (LevelChange){0};
}

/* A level change that observation soon reverses in one jump was a burst of erroneous values. */
static void
exclude_reversed_change(JumpScan *scan, Observation observation)
{
	LevelChange change = scan->change;
	bool is_shift = change.fault_number > 0;
	double days = (double) (observation.step_index - change.step_index) * scan->limits->step_days;

	/* A flash flood falls quickly too, but it leaves a recession. */
	double max_remainder = is_shift ? MAX_RECEDED_FRACTION : MAX_BURST_REMAINDER;

	if (days > MAX_BURST_DAYS ||
		fabs(observation.value - change.old_level) > max_remainder * fabs(change.size) ||
		fabs(observation.value - scan->accepted.value) <
			(1 - MAX_RECEDED_FRACTION) * fabs(change.size))
		return;
	if (is_shift)
		withdraw_shift(scan, observation.step_index);
	else if (change.observation_count < 2 || !is_impossible_fall(scan, scan->accepted, observation))
		return;
	scan->change = (LevelChange){0};
	fault_list_add(scan->faults, (Fault){.kind = FAULT_SPIKE,
										 .column = scan->column,
										 .steps = {change.step_index, observation.step_index - 1},
										 .known = {observation.step_index, MAX_STEP_INDEX},
										 .is_excluded = true});
	scan->accepted = observation;
}

static void
follow_level_change(JumpScan *scan, Observation observation)
{
	LevelChange *change = &scan->change;
	double remaining_fraction = (observation.value - change->old_level) / change->size;

	if (change->fault_number > 0)
	{
		if (change->size > 0 && remaining_fraction <= MAX_RECEDED_FRACTION &&
			observation.value < change->old_min + change->size * (1 - MAX_RECEDED_FRACTION))
			withdraw_shift(scan, observation.step_index);
	}
	else if (remaining_fraction < 1 - MAX_RECEDED_FRACTION)
		change->size = 0;
	else if (count_days(scan, ++change->observation_count) >=
				 (change->size < 0 ? SUSTAINED_FALL_DAYS
				  : change->size > scan->tolerance * scan->column_limits->max_change
					  ? SUSTAINED_RISE_DAYS
					  : SMALL_SHIFT_DAYS) &&
			 observation.value != scan->accepted.value)
		shift_datum(scan, observation.step_index);
}

static inline void
accept_observation(JumpScan *scan, Observation observation)
{
	if (scan->change.size != 0)
		follow_level_change(scan, observation);
	if (scan->column_limits->rule == RULE_GENERIC)
		scan->usual_level += (observation.value - scan->usual_level) * USUAL_LEVEL_WEIGHT;
	scan->accepted_count++;
	scan->accepted_change = observation.value - scan->accepted.value;

	/* A repeated value may be stuck, so the next change is judged as if after a gap. */
	if (scan->accepted_change != 0 || observation.value <= scan->range.min)
		scan->accepted = observation;
	if (observation.value < scan->min_accepted)
	{
		scan->min_accepted = observation.value;
		scan->range.min = fmin(scan->range.min, observation.value);
	}
}

/* A jump, and the observations after it that have not decided it. */
typedef struct Episode
{
	JumpClass class;
	Observation first;
	Observation last;
	double plateau_change; /* between the first two observations */
} Episode;

/* Reports the suspicion that held from the jump until the observation that decided it. */
static void
report_suspicion(const JumpScan *scan, const Episode *episode, int64_t last_known_step)
{
	if (episode->class >= JUMP_SUSPECT)
		fault_list_add(scan->faults,
					   (Fault){.kind = FAULT_SPIKE,
							   .column = scan->column,
							   .steps = {episode->first.step_index, episode->last.step_index},
							   .known = {-MAX_STEP_INDEX, last_known_step},
							   .is_excluded = episode->class >= JUMP_EXCLUDED,
							   .is_plausible = episode->class != JUMP_IMPOSSIBLE});
}

static bool
is_spike_reversal(const JumpScan *scan, const Episode *episode, Observation next)
{
	double jump = episode->last.value - scan->accepted.value;
	bool is_dropout = jump < 0 && episode->class >= JUMP_EXCLUDED;

	if ((next.value - scan->accepted.value) / jump >
		(is_dropout ? FALL_REVERSAL_TOLERANCE : JUMP_TOLERANCE))
		return false;
	if (episode->class >= JUMP_EXCLUDED || scan->column_limits->rule == RULE_TEMPERATURE)
		return true;
	if (scan->column_limits->rule != RULE_HYDROGRAPH ||
		!is_impossible_fall(scan, episode->last, next))
		return false;

	/* A flash flood leaves at least a trace of a recession. */
	return (next.value - scan->accepted.value) / jump < MIN_RECESSION_FRACTION ||
		   measure_wetness(scan->limits, scan->series, scan->column, episode->first.row_index) <
			   2 * DRY_WETNESS;
}

/* Returns the jump without the change that the steps around it suggest is natural. */
static double
estimate_offset(const JumpScan *scan, const Episode *episode)
{
	return episode->first.value - scan->accepted.value -
		   get_median_of_three(scan->accepted_change, episode->plateau_change, 0);
}

static bool
can_be_level_shift(const JumpScan *scan, const Episode *episode)
{
	const ColumnLimits *limits = scan->column_limits;
	double jump = episode->first.value - scan->accepted.value;

	/* The end of a promotion or of an outage returns to the usual level. */
	if (limits->rule == RULE_GENERIC)
		return (episode->first.value - scan->usual_level) / jump > 1 - MAX_RECEDED_FRACTION;

	/* A dam can cut the flow, but not below its minimum. */
	if (limits->rule != RULE_HYDROGRAPH || jump < 0)
		return episode->class == JUMP_IMPOSSIBLE;
	return episode->class >= JUMP_SUSPECT ||
		   jump > UNCONFIRMED_RISE_MULTIPLE * scan->tolerance * limits->max_change *
					  get_gap_factor(scan, scan->accepted, episode->first);
}

static bool
can_become_level_shift(const JumpScan *scan, const Episode *episode)
{
	double jump = episode->first.value - scan->accepted.value;

	if (scan->column_limits->rule != RULE_HYDROGRAPH ||
		(scan->change.fault_number == 0 && fabs(jump) <= fabs(scan->change.size)))
		return false;
	return jump > 0
			   ? jump > get_min_shift(scan) * get_gap_factor(scan, scan->accepted, episode->first)
			   : is_fall_below_history(scan, episode->first);
}

static int
count_shift_observations(const JumpScan *scan)
{
	if (scan->column_limits->rule == RULE_GENERIC)
		return MAX_SHIFT_OBSERVATIONS;
	return (int) get_median_of_three(MIN_SHIFT_OBSERVATIONS, MAX_SHIFT_OBSERVATIONS,
									 SHIFT_DAYS / scan->limits->step_days /
										 scan->column_limits->sampling_steps);
}

/* Decides the jump to episode.first. Returns the next observation to test. */
static Observation
follow_episode(JumpScan *scan, Episode episode)
{
	double jump = episode.first.value - scan->accepted.value;
	bool is_excluded = episode.class >= JUMP_EXCLUDED;
	int required_count = count_shift_observations(scan);
	int plateau_count = 1;
	Observation next;

	for (;; episode.last = next)
	{
		next = find_observation(scan, episode.last.row_index + 1);
		if (isnan(next.value))
		{
			report_suspicion(scan, &episode, MAX_STEP_INDEX);
			return next;
		}

		if (fabs(next.value - episode.first.value) >
				JUMP_TOLERANCE * fabs(jump) * (is_excluded ? 5 : 1) ||
			fabs(next.value - episode.last.value) > 2 * scan->column_limits->max_change)
			break;
		if (plateau_count == 1)
			episode.plateau_change = next.value - episode.last.value;

		/* The observation that confirms a level shift must show that the sensor is not stuck. */
		plateau_count += plateau_count + 1 < required_count || next.value != episode.first.value ||
						 episode.class < JUMP_SUSPECT;
		if (plateau_count == required_count)
			break;
	}

	bool is_plateau = plateau_count == required_count;

	if (!is_plateau &&
		(is_spike_reversal(scan, &episode, next) || episode.class == JUMP_IMPOSSIBLE))
	{
		report_suspicion(scan, &episode, is_excluded ? MAX_STEP_INDEX : next.step_index - 1);
		if (!is_excluded)
			fault_list_add(scan->faults,
						   (Fault){.kind = FAULT_SPIKE,
								   .column = scan->column,
								   .steps = {episode.first.step_index, episode.last.step_index},
								   .known = {next.step_index, MAX_STEP_INDEX},
								   .is_excluded = true});
		return next;
	}
	report_suspicion(scan, &episode, next.step_index - 1);

	bool is_shift =
		is_plateau && next.value != episode.first.value && can_be_level_shift(scan, &episode);

	if (is_shift || can_become_level_shift(scan, &episode))
		scan->change = (LevelChange){.step_index = episode.first.step_index,
									 .size = estimate_offset(scan, &episode),
									 .old_level = scan->accepted.value,
									 .old_min = scan->range.min,
									 .observation_count = plateau_count};
	if (is_shift)
		shift_datum(scan, next.step_index);
	scan->accepted = episode.last;
	accept_observation(scan, episode.last);
	return next;
}

/* The first observation may itself be a spike, so the scan starts from the median of a few. */
static Observation
choose_seed(const JumpScan *scan, Observation first)
{
	double values[SEED_OBSERVATIONS];
	int count = 0;

	for (Observation next = first; count < SEED_OBSERVATIONS && !isnan(next.value);
		 next = find_observation(scan, next.row_index + 1))
		values[count++] = next.value;
	qsort(values, count, sizeof(double), compare_doubles);
	if (count > 0 && measure_excess(scan, first.value) > 0)
		first.value = values[(count - 1) / 2];
	return first;
}

/* A cheap sufficient condition for JUMP_NORMAL, which most observations meet. */
static inline bool
is_plainly_normal(const JumpScan *scan, double value)
{
	double previous = scan->accepted.value;

	if (scan->column_limits->rule != RULE_HYDROGRAPH)
		return fabs(value - previous) <= scan->normal_change;
	return value - previous <= scan->normal_change && value != 0 && value >= scan->min_accepted &&
		   FALL_RATIO_MULTIPLE * (value - scan->range.min) >= previous - scan->range.min;
}

void
find_jumps(const QualityLimits *limits, const Series *series, int column, FaultList *faults)
{
	const ColumnLimits *own = &limits->columns[column];
	JumpScan scan = {.limits = limits,
					 .column_limits = own,
					 .series = series,
					 .column = column,
					 .faults = faults,
					 .width = own->range.max - own->range.min,
					 .range = own->range,
					 .min_accepted = -INFINITY};
	Observation next = find_observation(&scan, 0);
	bool is_hydrograph = own->rule == RULE_HYDROGRAPH;

	/* The floods of a river that is mostly dry vary by orders of magnitude. */
	scan.tolerance =
		limits->tolerance *
		(is_hydrograph
			 ? get_median_of_three(1, MAX_FLASHINESS_FACTOR,
								   scan.width / (own->mean - own->range.min) / USUAL_PEAK_RATIO)
			 : 1);
	scan.normal_change = is_hydrograph ? REVERSED_RISE_FRACTION * get_explained_rise(&scan, 0)
						 : own->rule == RULE_TEMPERATURE
							 ? TEMPERATURE_JUMP_MULTIPLE * own->max_change
							 : GENERIC_JUMP_MULTIPLE * own->max_change;
	scan.accepted = choose_seed(&scan, next);
	scan.min_accepted = INFINITY;
	scan.usual_level = scan.accepted.value;
	accept_observation(&scan, scan.accepted);

	while (!isnan(next.value))
	{
		if (scan.change.size != 0 && own->rule != RULE_GENERIC)
			exclude_reversed_change(&scan, next);

		JumpClass class =
			is_plainly_normal(&scan, next.value) ? JUMP_NORMAL : classify_jump(&scan, next);

		if (class != JUMP_NORMAL)
			next = follow_episode(&scan, (Episode){.class = class, .first = next, .last = next});
		else
		{
			accept_observation(&scan, next);
			next = find_observation(&scan, next.row_index + 1);
		}
	}
}
