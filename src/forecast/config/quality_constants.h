/*
 * quality_constants.h
 *		FROZEN: the thresholds of quality control, which stored weights depend on.
 *
 * "Range" is the width of a column's training range, and "tolerance" is QualityLimits.tolerance.
 * Wetness is the recent rain as a fraction of its training maximum.
 */
#ifndef FLOOD_QUALITY_CONSTANTS_H
#define FLOOD_QUALITY_CONSTANTS_H

/* Rain, snowmelt or a rise upstream in this many days can explain a rise. */
#define RESPONSE_DAYS 4

/* A step is dry below this wetness. */
#define DRY_WETNESS 0.08

/*
 * A rise is explained up to tolerance * (DRY_RISE_MULTIPLE * max_dry_rise + max_change *
 * (MIN_RISE_FRACTION + WET_RISE_MULTIPLE * (wetness + wetness ^ 2))).
 */
#define DRY_RISE_MULTIPLE 3
#define MIN_RISE_FRACTION 0.3
#define WET_RISE_MULTIPLE 10

/*
 * From STORM_WETNESS on, a rise is explained up to tolerance * STORM_MARGIN * wetness ^ 2 ranges
 * above the range, and it can raise an alert up to tolerance * STORM_PLAUSIBILITY_MARGIN ranges.
 */
#define STORM_WETNESS 0.3
#define STORM_MARGIN 20
#define STORM_PLAUSIBILITY_MARGIN 40

/* A hydrograph's tolerance grows with its range over its mean, beyond this ratio. */
#define USUAL_PEAK_RATIO 40
#define MAX_FLASHINESS_FACTOR 5

/* An unexplained value is excluded at once if it is tolerance times this many ranges too high. */
#define EXCLUSION_MARGIN 0.5

/* If the rain is unknown, a rise by tolerance * max_change times this is suspect, */
#define UNCONFIRMED_RISE_MULTIPLE 2

/* and it is excluded if it is tolerance times this many ranges too high. */
#define UNCONFIRMED_EXCLUSION_MARGIN 4

/* An excluded value can raise an alert up to tolerance times this many ranges above the range. */
#define PLAUSIBILITY_MARGIN 8

/* A fall is impossible if its ratio exceeds max_fall_ratio by tolerance times this factor. */
#define FALL_RATIO_MULTIPLE 4
#define FALL_RATIO_OFFSET 0.01

/* A value of RULE_GENERIC is excluded beyond this multiple of the training magnitude. */
#define GROSS_ERROR_MULTIPLE 20

/* From this tolerance on, a record is under a year, and a rise by this multiple can be a flood. */
#define SHORT_RECORD_TOLERANCE 5.1
#define FIRST_FLOOD_MULTIPLE 2000

/*
 * Multiples of the training maximum times sqrt(tolerance). Above the first, rain is excluded once
 * the river has failed to respond. Above the second, isolated rain is excluded until it responds.
 * Above the third, rain is always excluded.
 */
#define UNANSWERED_RAIN_MULTIPLE 1.5
#define IMPROBABLE_RAIN_MULTIPLE 4.5
#define IMPOSSIBLE_RAIN_MULTIPLE 12

/* Zero rain is stuck if the river rises by sqrt(tolerance) times these of max_dry_rise and
 * max_change. */
#define RAINLESS_DRY_RISE_MULTIPLE 1.5
#define RAINLESS_CHANGE_FRACTION 0.1

/* After a jump, a change below this fraction of the jump counts as no change. */
#define JUMP_TOLERANCE 0.1

/* A jump is a level shift after this many days at the new level. RULE_GENERIC needs the maximum. */
#define SHIFT_DAYS 0.5
#define MIN_SHIFT_OBSERVATIONS 3
#define MAX_SHIFT_OBSERVATIONS 30

/*
 * So is a jump that has not receded by MAX_RECEDED_FRACTION in time: a rise above tolerance *
 * max_change, a rise above sqrt(tolerance) times both SMALL_SHIFT fractions, or a fall far below
 * all earlier values.
 */
#define MAX_RECEDED_FRACTION 0.3
#define SUSTAINED_RISE_DAYS 10
#define SMALL_SHIFT_DAYS 30
#define SMALL_SHIFT_OF_MAX_CHANGE 0.5
#define SMALL_SHIFT_OF_RANGE 0.25
#define SUSTAINED_FALL_DAYS 3

/* The values of a level shift are excluded if it is reversed within this many days. */
#define MAX_BURST_DAYS 10

/* A value is stuck after REPEAT_MULTIPLE * max_repeats + MIN_STUCK_REPEATS repeats. */
#define REPEAT_MULTIPLE 2
#define MIN_STUCK_REPEATS 3

/* Snow accumulates over this many days, and melts by the mean daily rain for each degree-day. */
#define SNOW_SEASON_DAYS 240

#endif
