/*
 * counter.h
 *		Inputs that are stored as a running total, as tipping-bucket rain gauges report them.
 */
#ifndef FLOOD_COUNTER_H
#define FLOOD_COUNTER_H

#include "forecast/quality/quality_limits.h"

/* Whether the total restarted between two observations. A smaller decrease is jitter. */
static inline bool
is_counter_reset(double previous, double value)
{
	return value < 0.9 * previous;
}

/* Whether the column is a running total of a sporadic quantity, which may reset. */
extern bool is_counter_column(const Runtime *runtime, const Series *series, int column);

/* The steps in which a column of rain per step holds a running total instead. */
typedef struct CounterPeriod
{
	StepRange steps;
	int64_t known_from; /* the step whose value reveals it */
} CounterPeriod;

/* What is known about the amounts per step of a column. */
typedef struct AmountLimits
{
	double step_days;
	int max_repeats;
	double max_amount; /* 0 if unknown */
} AmountLimits;

extern AmountLimits get_amount_limits(const QualityLimits *limits, int column);

/*
 * Finds the first period after period->steps.last; start with NO_COUNTER_PERIOD. Returns false if
 * there is no further period.
 */
extern bool find_counter_period(const Runtime *runtime, const Series *series, int column,
								AmountLimits limits, CounterPeriod *period);

#define NO_COUNTER_PERIOD ((CounterPeriod){.steps = EMPTY_STEP_RANGE})

/* Whether the column is a running total in steps, and sporadic before them. */
extern bool is_counter_period_certain(const Runtime *runtime, const Series *series, int column,
									  StepRange steps);

/* Replaces a running total by its increments. One that spans a gap is missing. */
extern void difference_counter(const Runtime *runtime, Series *series, int column,
							   int sampling_steps);

#endif
