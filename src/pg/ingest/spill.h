/*
 * spill.h
 *		Spilling rows to a temporary file when they exceed pg_flood.max_memory.
 */
#ifndef FLOOD_SPILL_H
#define FLOOD_SPILL_H

#include "pg/ingest/row_buffer.h"

typedef struct Spill Spill;

/*
 * Creates no file until rows are spilled. row_limit is the maximum number of rows kept in memory.
 */
extern Spill *spill_create(RowBuffer *row_buffer, size_t row_limit);

/* Call before adding a row to group. It may move the rows of all groups out of memory. */
extern void spill_reserve_row(Spill *spill, const RowGroup *group);

/* Call after removing row_count rows from a group. */
extern void spill_subtract_rows(Spill *spill, size_t row_count);

/*
 * Call before the groups are sorted. If any row was spilled, spills the rest, gives each series a
 * pager over its rows in time order, and returns true.
 */
extern bool spill_finish(Spill *spill);

/*
 * If series is paged, replaces it by an in-memory copy of its rows from first_step on, and returns
 * that buffer. Otherwise returns NULL.
 */
extern void *spill_read(Series *series, int64 first_step);

static inline bool
spill_is_paged(const Dataset *data)
{
	return data->series_count > 0 && data->series[0].pager != NULL;
}

/* Deletes the temporary file of data, if it has one. After an error, the server deletes it. */
extern void spill_release(const Dataset *data);

#endif
