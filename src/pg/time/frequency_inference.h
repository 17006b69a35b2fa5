/*
 * frequency_inference.h
 *		Inferring the sampling interval of each column, and the time grid of the rows.
 */
#ifndef FLOOD_FREQUENCY_INFERENCE_H
#define FLOOD_FREQUENCY_INFERENCE_H

#include "pg/time/time_grid.h"

/*
 * Sets the grid and the sampling intervals of schema from data, whose rows must have strictly
 * increasing times unless they are transactions. If step is NULL, the target's sampling interval is
 * used. Rows may still be off a grid that is not binned.
 */
extern void infer_frequency(Schema *schema, const Dataset *data, const Interval *step);

/*
 * Rounds length to the largest unit, from a day to a millisecond, that changes it by at most half
 * the grid tolerance of spacing. This removes timing jitter. All values are in microseconds.
 */
extern int64 round_interval(int64 length, int64 spacing);

/* Whether spacing is clearly shorter than other_spacing; months and local days vary in length. */
static inline bool
is_finer(int64 spacing, int64 other_spacing)
{
	return (double) spacing < 0.85 * (double) other_spacing;
}

#endif
