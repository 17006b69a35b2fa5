/*
 * transactions.h
 *		Sums over transactions, where a step without a row is zero instead of missing.
 */
#ifndef FLOOD_TRANSACTIONS_H
#define FLOOD_TRANSACTIONS_H

#include "pg/time/time_grid.h"

/* In the next two functions, the rows of data must be sorted by time, and their ties not merged. */

/* Whether the target is summed, has irregular times, and is almost never an explicit zero. */
extern bool transactions_detect(const Schema *schema, const Dataset *data);

/* Whether most gaps between the observations of column differ from the preceding gap. */
extern bool transactions_has_irregular_times(const Schema *schema, const Dataset *data, int column);

/*
 * Returns the bin of last_time, the time of the newest transaction, or the preceding bin if more
 * are expected: if that bin contains the current time, or the day after last_time.
 */
extern int64 transactions_get_last_complete_bin(const TimeGrid *time_grid, Timestamp last_time);

/* Orders the rows of equal time by value, so that sums do not depend on the query's row order. */
extern void transactions_sort_ties(Series *series);

/*
 * Returns an in-memory copy of a binned series in which each sum over transactions is zero in the
 * empty bins from the series' first observation to last_step.
 */
extern Series transactions_fill_empty_bins(const Series *series, const Schema *schema,
										   int64 last_step);

#endif
