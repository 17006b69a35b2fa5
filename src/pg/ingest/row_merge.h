/*
 * row_merge.h
 *		Merging the rows of a series that fall on the same time or step.
 */
#ifndef FLOOD_ROW_MERGE_H
#define FLOOD_ROW_MERGE_H

#include "forecast/data/series.h"
#include "pg/time/time_grid.h"

/* Two rows conflict if they have different values for one column. Starts as zeros. */
typedef struct ConflictLog
{
	int64 row_count; /* merged rows with a conflict */
	int series_count;

	/* The first conflict. */
	const char *series;
	Timestamp time;
	int column;
	double values[2];
} ConflictLog;

/* Merges the values of row into merged. Returns a column that newly conflicts, or -1. */
extern int merge_values(double *merged, const double *values, int column_count);

/*
 * Merges adjacent rows whose step_index fields are equal; a conflict becomes a marked NaN. These
 * hold times if time_grid is NULL, and else its step indexes.
 */
extern void series_merge(Series *series, const TimeGrid *time_grid, ConflictLog *log);

/* Raises an error for the first conflict, if there is one. */
extern void reject_conflicts(const ConflictLog *log, const Schema *schema,
							 const TimeGrid *time_grid, const char *hint);

/*
 * Replaces the ascending times of series by step indexes of an unbinned grid. A time off the grid
 * is an error if is_strict. Otherwise the rows of its step are aggregated, as after a logger has
 * changed its interval, and the step is listed in off_grid_ranges.
 */
extern void series_assign_steps(Series *series, const Schema *schema, const TimeGrid *time_grid,
								bool is_strict, ConflictLog *log);

#endif
