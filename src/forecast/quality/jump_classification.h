/*
 * jump_classification.h
 *		The state of a scan over one column, and how abnormal a single jump is in that state.
 */
#ifndef FLOOD_JUMP_CLASSIFICATION_H
#define FLOOD_JUMP_CLASSIFICATION_H

#include "forecast/quality/fault.h"
#include "forecast/quality/quality_limits.h"

/* A rise above this fraction of the explained one is a spike if an impossible fall reverses it. */
#define REVERSED_RISE_FRACTION 0.25

typedef enum JumpClass
{
	JUMP_NORMAL,
	JUMP_LARGE,    /* explained, unless an impossible fall follows */
	JUMP_SUSPECT,  /* unexplained, but used */
	JUMP_EXCLUDED, /* unexplained and far out of range, but it could be real */
	JUMP_IMPOSSIBLE
} JumpClass;

typedef struct Observation
{
	size_t row_index; /* the series' row_count after the last observation */
	int64_t step_index;
	double value;
} Observation;

/*
 * An abnormal jump that was accepted. It becomes a level shift if the values stay near the new
 * level, and that is withdrawn if they later recede to the old one.
 */
typedef struct LevelChange
{
	int64_t step_index;
	double size; /* 0 if there is no such jump */
	double old_level;
	double old_min; /* of the range */
	size_t observation_count;
	size_t fault_number; /* 1 + the index of its level shift, or 0 */
} LevelChange;

typedef struct JumpScan
{
	const QualityLimits *limits;
	const ColumnLimits *column_limits;
	const Series *series;
	int column;
	FaultList *faults;
	double width; /* of the training range */
	double tolerance;
	double normal_change; /* no smaller change is abnormal */

	Observation accepted;
	double accepted_change;
	ValueRange range; /* the training range in the current datum, extended by accepted values */
	double min_accepted;
	double usual_level; /* an exponential moving average of the accepted values, for RULE_GENERIC */
	size_t accepted_count;
	LevelChange change;
} JumpScan;

extern double count_days(const JumpScan *scan, size_t observation_count);

extern double get_gap_factor(const JumpScan *scan, Observation before, Observation after);

/* Returns how far value is outside the range, in training ranges divided by the tolerance. */
extern double measure_excess(const JumpScan *scan, double value);

extern bool is_impossible_fall(const JumpScan *scan, Observation before, Observation after);

extern double get_explained_rise(const JumpScan *scan, double wetness);

/* Returns the smallest rise that is a level shift if it does not recede. */
extern double get_min_shift(const JumpScan *scan);

/* The training range contains a shift within the training rows, so it cannot reveal that shift. */
extern bool is_fall_below_history(const JumpScan *scan, Observation observation);

extern JumpClass classify_jump(const JumpScan *scan, Observation observation);

#endif
