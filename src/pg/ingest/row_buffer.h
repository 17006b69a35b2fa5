/*
 * row_buffer.h
 *		Collecting decoded rows into series, in time order.
 *
 * Until a series is aligned to a grid, the step_index of each of its rows holds the row's time.
 */
#ifndef FLOOD_ROW_BUFFER_H
#define FLOOD_ROW_BUFFER_H

#include "nodes/pg_list.h"
#include "utils/hsearch.h"

#include "pg/time/time_grid.h"

typedef struct RowGroup
{
	Series series; /* must be first: its name is the hash key */
	size_t capacity;
	size_t spilled_count; /* rows moved to the spill */
} RowGroup;

typedef struct RowBuffer
{
	MemoryContext context;
	int column_count;
	HTAB *index;
	List *groups;
	RowGroup *last_used_group;
} RowBuffer;

extern RowBuffer *row_buffer_create(int column_count);

/* Finds or adds the group called name. name is copied. */
extern RowGroup *row_buffer_get_group(RowBuffer *buffer, const char *name);

/* Sorts buffer->groups by name, in strcmp order. */
extern void row_buffer_sort_groups(RowBuffer *buffer);

/* Returns space for one more row. It becomes part of the series when row_count is incremented. */
extern Row *row_group_reserve_row(RowGroup *group);

/* Shrinks the capacity of group to its row count. */
extern void row_group_trim(RowGroup *group);

/* Removes the rows of group, and frees their memory. */
extern void row_buffer_clear_group(const RowBuffer *buffer, RowGroup *group);

extern void series_sort(Series *series);

/*
 * Counts the rows up to the last observed target. Later rows hold only weather forecasts, which
 * change daily and give no training example.
 */
extern size_t series_count_rows_to_last_target(const Series *series);

#endif
