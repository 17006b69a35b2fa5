/*
 * row_buffer.c
 *		Collecting decoded rows into series, in time order.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "miscadmin.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/row_buffer.h"

#define INITIAL_CAPACITY 16

/* A series name must fit in an index entry together with a model name and a level name. */
#define MAX_SERIES_NAME_BYTES 1024

static uint32
hash_key(const void *key, Size size)
{
	const char *name = *(const char *const *) key;

	return hash_bytes((const unsigned char *) name, (int) strlen(name));
}

static int
compare_keys(const void *left, const void *right, Size size)
{
	return compare_leading_names(left, right);
}

RowBuffer *
row_buffer_create(int column_count)
{
	RowBuffer *buffer = palloc0(sizeof(RowBuffer));
	HASHCTL control = {.keysize = sizeof(const char *),
					   .entrysize = sizeof(RowGroup),
					   .hash = hash_key,
					   .match = compare_keys,
					   .hcxt = CurrentMemoryContext};

	buffer->context = CurrentMemoryContext;
	buffer->column_count = column_count;
	buffer->index = hash_create("pg_flood series", INITIAL_CAPACITY, &control,
								HASH_ELEM | HASH_FUNCTION | HASH_COMPARE | HASH_CONTEXT);
	return buffer;
}

/* Names may be long, so they count against the memory limit. */
static const char *
copy_name(const char *name)
{
	size_t size = strlen(name) + 1;

	if (size - 1 > MAX_SERIES_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_NAME_TOO_LONG),
				errmsg("the name of a series or member is longer than the limit of %d bytes",
					   MAX_SERIES_NAME_BYTES),
				errhint("Select a shorter key instead, such as its md5()."));
	return size == 1 ? "" : memcpy(memory_resize(NULL, size, 1), name, size);
}

RowGroup *
row_buffer_get_group(RowBuffer *buffer, const char *name)
{
	if (buffer->last_used_group != NULL && strcmp(name, buffer->last_used_group->series.name) == 0)
		return buffer->last_used_group;

	bool is_found;
	RowGroup *group = hash_search(buffer->index, &name, HASH_ENTER, &is_found);

	if (!is_found)
	{
		MemoryContext row_context = MemoryContextSwitchTo(buffer->context);

		group->capacity = INITIAL_CAPACITY;
		group->spilled_count = 0;
		group->series = (Series){
			.name = copy_name(name),
			.column_count = buffer->column_count,
			.rows = memory_resize(NULL, INITIAL_CAPACITY, get_row_size(buffer->column_count))};
		buffer->groups = lappend(buffer->groups, group);
		MemoryContextSwitchTo(row_context);
	}
	buffer->last_used_group = group;
	return group;
}

static int
compare_groups(const ListCell *left, const ListCell *right)
{
	CHECK_FOR_INTERRUPTS();
	return compare_keys(lfirst(left), lfirst(right), 0);
}

void
row_buffer_sort_groups(RowBuffer *buffer)
{
	list_sort(buffer->groups, compare_groups);
}

static void
resize_group(RowGroup *group, size_t capacity)
{
	group->capacity = capacity;
	group->series.rows =
		memory_resize(group->series.rows, capacity, get_row_size(group->series.column_count));
}

/*
 * Grows slowly, since unused capacity counts against the memory limit. Large blocks are reallocated
 * without copying.
 */
Row *
row_group_reserve_row(RowGroup *group)
{
	if (unlikely(group->series.row_count == group->capacity))
		resize_group(group, group->capacity + Max(group->capacity / 8, Min(group->capacity, 1024)));
	return series_get_row(&group->series, group->series.row_count);
}

void
row_group_trim(RowGroup *group)
{
	if (group->series.pager == NULL)
		resize_group(group, Max(group->series.row_count, 1));
}

/*
 * Replaces the buffer. Shrinking it in place would leave a remnant between the freed blocks of
 * adjacent groups, and malloc could reuse none of them for a buffer of the same size.
 */
void
row_buffer_clear_group(const RowBuffer *buffer, RowGroup *group)
{
	group->series.row_count = 0;
	if (group->capacity == 1)
		return;

	MemoryContext old_context = MemoryContextSwitchTo(buffer->context);

	memory_release(group->series.rows);
	group->series.rows = NULL;
	resize_group(group, 1);
	MemoryContextSwitchTo(old_context);
}

static int
compare_rows(const void *left, const void *right, void *unused)
{
	int64 left_step = ((const Row *) left)->step_index;
	int64 right_step = ((const Row *) right)->step_index;

	return (left_step > right_step) - (left_step < right_step);
}

/* The server's quicksort returns after one pass if the rows are already sorted. */
void
series_sort(Series *series)
{
	qsort_interruptible(series->rows, series->row_count, get_row_size(series->column_count),
						compare_rows, NULL);
}

size_t
series_count_rows_to_last_target(const Series *series)
{
	size_t count = series->row_count;

	while (count > 0 && isnan(series_fetch_row(series, count - 1)->values[TARGET_COLUMN]))
		count--;
	return count;
}
