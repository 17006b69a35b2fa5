/*
 * binning.h
 *		Aggregating the observations in each step's interval into one value.
 */
#ifndef FLOOD_BINNING_H
#define FLOOD_BINNING_H

#include "pg/time/time_grid.h"

/* A zeroed Bin is empty. */
typedef struct Bin
{
	double value;
	double weight;
	double marked_value; /* a marked NaN that was added, which an empty bin returns */
} Bin;

/*
 * Adds value to bin; call in time order. weight is proportional to the part of the bin's interval
 * that value covers.
 */
extern void bin_add(Bin *bin, Aggregate aggregate, double value, double weight);

/* Returns the aggregate, or NaN if bin is empty or is a sum with less than full_weight. */
extern double bin_get_result(const Bin *bin, Aggregate aggregate, double full_weight);

/*
 * Returns the number of observations, sampling_interval microseconds apart, that fill interval.
 * Returns 0 if sampling_interval is 0 (irregular).
 */
extern double bin_get_capacity(TimeInterval interval, int64 sampling_interval);

/* The numbers of complete and incomplete bins in one column. */
typedef struct SumCounts
{
	int64 complete;
	int64 incomplete;
} SumCounts;

/*
 * Returns the step index of the latest observation if more are expected in its bin, or else
 * MAX_STEP_INDEX.
 */
extern int64 binning_find_unfinished_step(const Series *series, const Schema *schema,
										  const TimeGrid *time_grid);

/*
 * Replaces the rows of series, which must be sorted by time, by one row for each bin, and
 * increments sum_counts for each column. Rows after last_step only show that its bin has ended, and
 * are dropped. In unfinished_step, only future covariates are kept.
 */
extern void binning_apply(Series *series, const Schema *schema, const TimeGrid *time_grid,
						  int64 last_step, int64 unfinished_step, SumCounts *sum_counts);

#endif
