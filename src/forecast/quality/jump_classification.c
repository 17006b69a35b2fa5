/*
 * jump_classification.c
 *		Comparing a jump with the limits of its column and with the recent weather.
 */
#include "forecast/quality/jump_classification.h"

#include "forecast/quality/wetness.h"

/* The limit of a change grows with the gap before it, up to this many sampling intervals. */
#define MAX_GAP_FACTOR 4

/* A river is ephemeral if its lower quartile is at most this fraction of its mean. */
#define EPHEMERAL_FRACTION 0.02

/* A fall to 0 from above this fraction of the mean is a dropout. */
#define DROPOUT_MEAN_FRACTION 0.1

/* See is_fall_below_history. */
#define MIN_HISTORY_DAYS 30
#define MIN_UNDERSHOOT_OF_FALL 0.5
#define MIN_FALL_OF_MAX_CHANGE 0.7

/* A value below the range by this fraction of it is in another datum, or erroneous. */
#define UNDERSHOOT_FRACTION 0.05

double
count_days(const JumpScan *scan, size_t observation_count)
{
	return (double) observation_count * scan->column_limits->sampling_steps *
		   scan->limits->step_days;
}

double
get_gap_factor(const JumpScan *scan, Observation before, Observation after)
{
	return fmax(1, fmin(MAX_GAP_FACTOR, (double) (after.step_index - before.step_index) /
											scan->column_limits->sampling_steps));
}

double
measure_excess(const JumpScan *scan, double value)
{
	double max = fmax(scan->range.max, scan->min_accepted + scan->width);

	return fmax(value - max, scan->range.min - value) / scan->width / scan->tolerance;
}

bool
is_impossible_fall(const JumpScan *scan, Observation before, Observation after)
{
	ValueRange range = {scan->range.min, scan->range.min + scan->width};

	/* A river recedes through its lowest flows before it dries up for the first time. */
	if (after.value == 0 && range.min > 0 &&
		before.value > DROPOUT_MEAN_FRACTION * scan->column_limits->mean)
		return true;

	double ratio = get_fall_ratio(range, before.value, after.value);
	double margin = FALL_RATIO_MULTIPLE * scan->tolerance;

	/* max_fall_ratio is at least 1, so the first comparison spares most falls the power. */
	return ratio > margin && ratio > margin * pow(scan->column_limits->max_fall_ratio,
												  get_gap_factor(scan, before, after));
}

double
get_explained_rise(const JumpScan *scan, double wetness)
{
	const ColumnLimits *limits = scan->column_limits;

	return scan->tolerance *
		   (DRY_RISE_MULTIPLE * limits->max_dry_rise +
			limits->max_change * (MIN_RISE_FRACTION + WET_RISE_MULTIPLE * wetness * (1 + wetness)));
}

double
get_min_shift(const JumpScan *scan)
{
	double max_change = scan->column_limits->max_change;

	return fmin(scan->tolerance * max_change,
				fmax(SMALL_SHIFT_OF_MAX_CHANGE * max_change, SMALL_SHIFT_OF_RANGE * scan->width) *
					sqrt(scan->tolerance));
}

/* The history of a river that is often dry may lack floods altogether, and then sets no scale. */
static bool
is_ephemeral(const JumpScan *scan)
{
	const ColumnLimits *limits = scan->column_limits;

	return limits->range.min == 0 &&
		   limits->quartile_bounds[0] <= EPHEMERAL_FRACTION * limits->mean;
}

static JumpClass
classify_rise(const JumpScan *scan, Observation observation)
{
	double gap_factor = get_gap_factor(scan, scan->accepted, observation);
	double rise = (observation.value - scan->accepted.value) / gap_factor;
	double wetness =
		measure_wetness(scan->limits, scan->series, scan->column, observation.row_index);

	double storm_wetness = wetness;
	bool is_rain_unknown = isnan(wetness);

	/* Missing rain, or a long gap, may hide a storm. */
	if (is_rain_unknown || gap_factor == MAX_GAP_FACTOR)
		wetness = fmax(wetness, 1);
	if (rise <=
		fmin(REVERSED_RISE_FRACTION * get_explained_rise(scan, wetness), get_min_shift(scan)))
		return JUMP_NORMAL;

	double snowmelt = measure_snowmelt(scan->limits, scan->series, observation.row_index);
	double excess = measure_excess(scan, observation.value);

	storm_wetness = fmax(storm_wetness, snowmelt);

	bool is_storm = storm_wetness >= STORM_WETNESS;

	/* Nothing confirms a flood far above the range if the rain is unknown. */
	if (is_rain_unknown && !is_ephemeral(scan) && excess > EXCLUSION_MARGIN &&
		rise > UNCONFIRMED_RISE_MULTIPLE * scan->tolerance * scan->column_limits->max_change)
		return excess > STORM_PLAUSIBILITY_MARGIN      ? JUMP_IMPOSSIBLE
			   : excess > UNCONFIRMED_EXCLUSION_MARGIN ? JUMP_EXCLUDED
													   : JUMP_SUSPECT;
	if (rise <= get_explained_rise(scan, wetness + snowmelt) ||
		(storm_wetness >= DRY_WETNESS && is_ephemeral(scan)) ||
		(is_storm && excess <= STORM_MARGIN * storm_wetness * storm_wetness))
		return JUMP_LARGE;
	if (excess > (is_storm ? STORM_PLAUSIBILITY_MARGIN : PLAUSIBILITY_MARGIN))
		return JUMP_IMPOSSIBLE;
	return excess > EXCLUSION_MARGIN ? JUMP_EXCLUDED : JUMP_SUSPECT;
}

bool
is_fall_below_history(const JumpScan *scan, Observation observation)
{
	double fall = scan->accepted.value - observation.value;

	return observation.value != 0 && count_days(scan, scan->accepted_count) >= MIN_HISTORY_DAYS &&
		   scan->min_accepted - observation.value > MIN_UNDERSHOOT_OF_FALL * fall &&
		   fall >
			   scan->limits->tolerance * MIN_FALL_OF_MAX_CHANGE * scan->column_limits->max_change;
}

static JumpClass
classify_fall(const JumpScan *scan, Observation observation)
{
	bool is_impossible = is_impossible_fall(scan, scan->accepted, observation);

	if (is_impossible && measure_excess(scan, observation.value) > UNDERSHOOT_FRACTION)
		return JUMP_IMPOSSIBLE;
	if (is_impossible &&
		!is_freezing(scan->limits, series_fetch_row(scan->series, observation.row_index)))
		return JUMP_EXCLUDED;
	return is_fall_below_history(scan, observation) ? JUMP_LARGE : JUMP_NORMAL;
}

/*
 * A record of under a year may hold no flood, so it cannot rule one out. A daily river's dry season
 * may not even be classified as a hydrograph.
 */
static bool
can_be_first_flood(const JumpScan *scan, double change, double magnitude)
{
	return scan->column == TARGET_COLUMN && scan->limits->tolerance >= SHORT_RECORD_TOLERANCE &&
		   (scan->column_limits->rule == RULE_HYDROGRAPH ? change > 0
														 : scan->limits->step_days == 1) &&
		   fabs(change) > scan->normal_change && fabs(change) < FIRST_FLOOD_MULTIPLE * magnitude;
}

JumpClass
classify_jump(const JumpScan *scan, Observation observation)
{
	const ColumnLimits *limits = scan->column_limits;
	double change = observation.value - scan->accepted.value;
	double magnitude = fmax(scan->width, fmax(fabs(scan->range.min), fabs(scan->range.max)));

	if (can_be_first_flood(scan, change, magnitude))
		return JUMP_LARGE;
	if (limits->rule == RULE_HYDROGRAPH)
		return change > 0 ? classify_rise(scan, observation) : classify_fall(scan, observation);
	if (fabs(change) <= scan->normal_change * get_gap_factor(scan, scan->accepted, observation))
		return JUMP_NORMAL;
	if (limits->rule == RULE_TEMPERATURE)
		return measure_excess(scan, observation.value) > UNDERSHOOT_FRACTION ? JUMP_IMPOSSIBLE
																			 : JUMP_LARGE;
	if (scan->column == TARGET_COLUMN && is_ephemeral(scan) && limits->quartile_bounds[1] == 0)
		magnitude *= GROSS_ERROR_MULTIPLE;
	return fabs(change) > GROSS_ERROR_MULTIPLE * magnitude ? JUMP_IMPOSSIBLE : JUMP_LARGE;
}
