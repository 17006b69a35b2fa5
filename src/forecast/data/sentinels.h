/*
 * sentinels.h
 *		Recognizing values such as -999, which data files use for a missing value.
 */
#ifndef FLOOD_SENTINELS_H
#define FLOOD_SENTINELS_H

#include "forecast/data/schema.h"

/* Data files use magnitudes from this one up, such as 1e20 and 9.97e36, as fill values. */
#define MAX_MAGNITUDE 1e20

/* Whether option "missing" lists the value for the column. */
extern bool is_declared_sentinel(const ColumnSpec *column, double value);

/* Whether value is a fill value, or a common sentinel that the column does not rule out. */
extern bool is_sentinel_candidate(const ColumnSpec *column, double value);

/* Returns value, or a marked NaN if it is a candidate far outside the column's training range. */
extern double mark_undeclared_sentinel(const ColumnSpec *column, double value);

/* Returns the sentinel behind a marked NaN. */
extern double get_marked_sentinel(double marked);

#endif
