/*
 * threshold.h
 *		A threshold, and the side of it on which the target is an event.
 *
 * For DIRECTION_BELOW, an "exceedance" is a value below the threshold, and a "peak" is a trough.
 */
#ifndef FLOOD_THRESHOLD_H
#define FLOOD_THRESHOLD_H

#include <stdbool.h>

typedef enum Direction
{
	DIRECTION_ABOVE,
	DIRECTION_BELOW,
	DIRECTION_COUNT
} Direction;

typedef struct Threshold
{
	double value; /* NaN for none */
	double alert_probability;
	Direction direction;
} Threshold;

/* Returns value with the sign for which the more extreme value is the greater one. */
static inline double
orient_value(Direction direction, double value)
{
	return direction == DIRECTION_BELOW ? -value : value;
}

/* Whether value is strictly more extreme than bound. Returns false if either is NaN. */
static inline bool
is_beyond(Direction direction, double value, double bound)
{
	return orient_value(direction, value) > orient_value(direction, bound);
}

static inline bool
threshold_is_exceeded_by(Threshold threshold, double value)
{
	return is_beyond(threshold.direction, value, threshold.value);
}

#endif
