/*
 * extreme_values.h
 *		Flood and low-flow frequency analysis: the return levels of a series' target.
 */
#ifndef FLOOD_EXTREME_VALUES_H
#define FLOOD_EXTREME_VALUES_H

#include <stdbool.h>

#include "forecast/analysis/threshold.h"
#include "forecast/data/series.h"
#include "math/runtime.h"

#define DEFAULT_RETURN_PERIOD 2.0

/* An estimate requires at least this many years of history. */
#define MIN_HISTORY_YEARS 2.0

/* A return period may be at most this multiple of the history's length. */
#define MAX_EXTRAPOLATION 10.0

typedef enum ExtremesMethod
{
	EXTREMES_NONE, /* the history is too short, or has too few distinct peaks */
	EXTREMES_ANNUAL_MAXIMA,
	EXTREMES_PEAKS
} ExtremesMethod;

/* A generalized extreme value distribution of the annual maximum; shape is Hosking's k. */
typedef struct Gev
{
	double location;
	double scale;
	double shape;
} Gev;

typedef struct Extremes
{
	ExtremesMethod method;
	double history_years; /* the complete years for annual maxima, else the time observed */
	size_t peak_count;
	Direction direction;
	Gev gev;             /* of the negated target for DIRECTION_BELOW */
	bool is_nonnegative; /* for DIRECTION_BELOW: no fitted trough is below zero */
	bool is_logarithmic; /* gev describes the negated logarithm of the target instead */
} Extremes;

extern Extremes extremes_fit(const Runtime *runtime, const Timeline *timeline, const Series *series,
							 Direction direction);

/*
 * Returns the level with annual exceedance probability 1 / return_period, where return_period is in
 * years and above 1; NaN if the history does not support an estimate. A nonnegative history has no
 * level below zero.
 */
extern double extremes_get_level(const Extremes *extremes, double return_period);

/* Writes the 90% confidence bounds of each return period's level; NaN where the level is NaN. */
extern void extremes_get_confidence_bounds(const Runtime *runtime, const Extremes *extremes,
										   const double *return_periods, int period_count,
										   double *lower, double *upper);

#endif
