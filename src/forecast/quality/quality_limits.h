/*
 * quality_limits.h
 *		The statistics of one series that quality control compares its observations with.
 */
#ifndef FLOOD_QUALITY_LIMITS_H
#define FLOOD_QUALITY_LIMITS_H

#include "forecast/config/quality_constants.h"
#include "forecast/data/robust_range.h"
#include "learn/codec.h"

/* Runs of equal values are longer at low values, so each quartile has its own limit. */
#define QUARTILE_COUNT 4

/* The set of tests that a column gets. These values are stored in weights. */
typedef enum QualityRule
{
	RULE_NONE,
	RULE_GENERIC, /* sales, prices or anything unknown: only gross errors are excluded */
	RULE_HYDROGRAPH,
	RULE_RAIN,
	RULE_TEMPERATURE
} QualityRule;

typedef struct ColumnLimits
{
	int rule;        /* a QualityRule */
	bool is_counter; /* the rows hold a running total; the other fields describe its increments */
	int unit;        /* the Unit of an air temperature, and else UNIT_UNKNOWN */
	int sampling_steps;

	ValueRange range;
	double mean;
	double quartile_bounds[QUARTILE_COUNT - 1];
	int max_repeats[QUARTILE_COUNT]; /* consecutive repeats of a value, in ordinary operation */

	/* These three are measured after a median filter, so spikes do not affect them. */
	double max_change;
	double max_dry_rise;   /* without rain or a rise upstream */
	double max_fall_ratio; /* see get_fall_ratio */

	double max_rain_mean; /* over RESPONSE_DAYS */
} ColumnLimits;

typedef struct QualityLimits
{
	double step_days;
	double tolerance;  /* at least 1; higher for a short history, whose extremes are less extreme */
	int64_t last_step; /* of the fitted rows; the model's scalers are in the datum of this step */
	int column_count;
	ColumnLimits *columns;
} QualityLimits;

/* A river's flow decays roughly exponentially toward its minimum, so its falls are ratios. */
static inline double
get_fall_ratio(ValueRange range, double before, double after)
{
	double offset = FALL_RATIO_OFFSET * (range.max - range.min) - range.min;

	return (before + offset) / fmax(after + offset, 0.1 * (offset + range.min));
}

static inline int
get_quartile(const ColumnLimits *limits, double value)
{
	return (value > limits->quartile_bounds[0]) + (value > limits->quartile_bounds[1]) +
		   (value > limits->quartile_bounds[2]);
}

/* Whether a column that held rain per step in training is searched for running totals. */
static inline bool
can_become_counter(const ColumnLimits *limits)
{
	return limits->rule == RULE_RAIN && !limits->is_counter;
}

extern QualityLimits *quality_limits_create(const Runtime *runtime, int column_count);
extern void quality_limits_release(const Runtime *runtime, QualityLimits *limits);

/* Serializes a pointer that may be NULL. */
extern void quality_limits_serialize(Codec *codec, QualityLimits **limits, int column_count);

#endif
