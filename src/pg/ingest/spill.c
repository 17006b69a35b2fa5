/*
 * spill.c
 *		Spilling rows to a temporary file when they exceed pg_flood.max_memory.
 *
 * A tuplesort orders the rows. They are then written as fixed-size records, series after series, so
 * that the code for in-memory rows can read and modify any of them through a small page cache.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/tuptable.h"
#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/tuplesort.h"

#include "pg/common/server_compat.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"

#define PAGE_BLOCKS 4
#define PAGE_BYTES ((size_t) PAGE_BLOCKS * BLCKSZ)
#define CACHED_PAGES 4

/* The buffer size after the first spill. Filling memory again would only fragment the heap. */
#define BATCH_BYTES ((size_t) 4 << 20)

/* Over the range of valid times, time / KEY_TIME_UNIT spans less than KEY_GROUP_UNIT. */
#define KEY_TIME_UNIT (INT64_C(1) << 11)
#define KEY_GROUP_UNIT (INT64_C(1) << 49)

/*
 * A tuplesort compares its first key fastest, so that key holds the group and the time's high bits.
 */
enum
{
	SORTED_KEY,
	SORTED_TIME,
	SORTED_ROW,
	SORTED_COUNT
};

typedef struct RowPage
{
	char *rows;
	size_t first;
	size_t end;
	bool is_dirty;
} RowPage;

struct Spill
{
	Pager pager;
	RowBuffer *row_buffer;
	size_t row_bytes;
	size_t memory_budget; /* the bytes that were available at the start */
	size_t row_limit;
	size_t buffered_row_count;

	Tuplesortstate *sort;
	TupleTableSlot *tuple;
	bytea *packed_row;

	BufFile *file;
	size_t rows_per_page;
	RowPage pages[CACHED_PAGES]; /* most recently used first */
};

static void
seek_page(const Spill *spill, const RowPage *page)
{
	if (BufFileSeekBlock(spill->file, (long) (page->first / spill->rows_per_page * PAGE_BLOCKS)) !=
		0)
		elog(ERROR, "could not seek in the temporary file of rows");
}

/* Writes page back if it is dirty, then reads into it the page that contains row index. */
static void
replace_page(const Spill *spill, RowPage *page, size_t index)
{
	CHECK_FOR_INTERRUPTS();
	if (page->is_dirty)
	{
		seek_page(spill, page);
		BufFileWrite(spill->file, page->rows, PAGE_BYTES);
	}
	page->first = index - index % spill->rows_per_page;
	page->end = page->first + spill->rows_per_page;
	page->is_dirty = false;
	seek_page(spill, page);
	if (BufFileRead(spill->file, page->rows, PAGE_BYTES) != PAGE_BYTES)
		elog(ERROR, "could not read the temporary file of rows");
}

static bool
page_contains_row(const RowPage *page, size_t index)
{
	return index >= page->first && index < page->end;
}

static Row *
get_paged_row(Pager *pager, size_t index, bool is_write)
{
	Spill *spill = (Spill *) pager;
	RowPage *pages = spill->pages;

	if (!page_contains_row(&pages[0], index))
	{
		int page_index = 1;

		while (page_index < CACHED_PAGES - 1 && !page_contains_row(&pages[page_index], index))
			page_index++;
		if (!page_contains_row(&pages[page_index], index))
			replace_page(spill, &pages[page_index], index);

		RowPage page = pages[page_index];

		memmove(pages + 1, pages, sizeof(RowPage) * page_index);
		pages[0] = page;
	}
	pages[0].is_dirty |= is_write;
	return (Row *) (pages[0].rows + (index - pages[0].first) * spill->row_bytes);
}

Spill *
spill_create(RowBuffer *row_buffer, size_t row_limit)
{
	Spill *spill = palloc(sizeof(Spill));
	size_t row_bytes = get_row_size(row_buffer->column_count);

	*spill = (Spill){.pager = {get_paged_row},
					 .row_buffer = row_buffer,
					 .row_bytes = row_bytes,
					 .memory_budget = memory_get_available(),
					 .row_limit = row_limit,
					 .rows_per_page = PAGE_BYTES / row_bytes};
	return spill;
}

/* The sort uses a quarter of memory_budget, which spill_reserve_row keeps free. */
static void
begin_sort(Spill *spill)
{
	MemoryContext row_context = MemoryContextSwitchTo(spill->row_buffer->context);
	TupleDesc columns = CreateTemplateTupleDesc(SORTED_COUNT);
	AttrNumber keys[] = {SORTED_KEY + 1, SORTED_TIME + 1};

	for (int i = 0; i < SORTED_COUNT; i++)
		TupleDescInitEntry(columns, (AttrNumber) (i + 1), NULL,
						   i == SORTED_ROW ? BYTEAOID : INT8OID, -1, 0);
	TupleDescFinalize(columns);
	spill->sort = tuplesort_begin_heap(
		columns, lengthof(keys), keys, (Oid[]){Int8LessOperator, Int8LessOperator},
		(Oid[]){InvalidOid, InvalidOid}, (bool[]){false, false},
		(int) Max(spill->memory_budget / 4096, 64), NULL, TUPLESORT_NONE);
	spill->tuple = MakeSingleTupleTableSlot(columns, &TTSOpsMinimalTuple);
	spill->packed_row = palloc(VARHDRSZ + spill->row_bytes);
	SET_VARSIZE(spill->packed_row, VARHDRSZ + spill->row_bytes);
	MemoryContextSwitchTo(row_context);
}

static void
add_row_to_sort(const Spill *spill, int group_index, const Row *row)
{
	TupleTableSlot *tuple = ExecClearTuple(spill->tuple);

	memcpy(VARDATA(spill->packed_row), row, spill->row_bytes);
	tuple->tts_values[SORTED_KEY] =
		Int64GetDatum(group_index * KEY_GROUP_UNIT + row->step_index / KEY_TIME_UNIT);
	tuple->tts_values[SORTED_TIME] = Int64GetDatum(row->step_index);
	tuple->tts_values[SORTED_ROW] = PointerGetDatum(spill->packed_row);
	memset(tuple->tts_isnull, 0, sizeof(bool) * SORTED_COUNT);
	tuplesort_puttupleslot(spill->sort, ExecStoreVirtualTuple(tuple));
}

static void
flush_groups(Spill *spill)
{
	ListCell *cell;

	if (spill->sort == NULL)
	{
		begin_sort(spill);
		spill->row_limit = Min(spill->row_limit, BATCH_BYTES / spill->row_bytes);
	}
	foreach (cell, spill->row_buffer->groups)
	{
		RowGroup *group = lfirst(cell);

		for (size_t i = 0; i < group->series.row_count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			add_row_to_sort(spill, foreach_current_index(cell), series_get_row(&group->series, i));
		}
		group->spilled_count += group->series.row_count;
		row_buffer_clear_group(spill->row_buffer, group);
	}
	spill->buffered_row_count = 0;
}

/*
 * Flushes at row_limit, or when a buffer must grow and memory is low. A flush visits every group
 * and does not free their minimal buffers, so the second case requires at least as many rows as
 * groups.
 */
void
spill_reserve_row(Spill *spill, const RowGroup *group)
{
	if (spill->buffered_row_count == spill->row_limit ||
		(group->series.row_count == group->capacity &&
		 memory_get_available() < spill->memory_budget / 3 &&
		 spill->buffered_row_count >= (size_t) list_length(spill->row_buffer->groups)))
		flush_groups(spill);
	spill->buffered_row_count++;
}

void
spill_subtract_rows(Spill *spill, size_t row_count)
{
	spill->buffered_row_count -= row_count;
}

static void
write_sorted_rows(Spill *spill)
{
	char *page = spill->pages[0].rows;
	size_t count = 0;

	tuplesort_performsort(spill->sort);
	while (tuplesort_gettupleslot(spill->sort, true, false, spill->tuple, NULL))
	{
		bool is_null;
		Pointer packed = DatumGetPointer(slot_getattr(spill->tuple, SORTED_ROW + 1, &is_null));

		CHECK_FOR_INTERRUPTS();
		memcpy(page + count * spill->row_bytes, VARDATA_ANY(packed), spill->row_bytes);
		if (++count == spill->rows_per_page)
		{
			BufFileWrite(spill->file, page, PAGE_BYTES);
			count = 0;
		}
	}
	BufFileWrite(spill->file, page, PAGE_BYTES);
	tuplesort_end(spill->sort);
}

bool
spill_finish(Spill *spill)
{
	size_t position = 0;
	ListCell *cell;

	if (spill->sort == NULL)
		return false;
	flush_groups(spill);
	spill->file = BufFileCreateTemp(false);
	for (int i = 0; i < CACHED_PAGES; i++)
		spill->pages[i].rows = server_runtime.allocate(1, PAGE_BYTES);
	write_sorted_rows(spill);
	foreach (cell, spill->row_buffer->groups)
	{
		RowGroup *group = lfirst(cell);

		group->series.pager = &spill->pager;
		group->series.pager_offset = position;
		group->series.row_count = group->spilled_count;
		position += group->spilled_count;
	}
	return true;
}

void *
spill_read(Series *series, int64 first_step)
{
	if (series->pager == NULL)
		return NULL;

	Series paged = *series;
	size_t first = series_seek(&paged, first_step);
	size_t row_bytes = get_row_size(paged.column_count);

	series->pager = NULL;
	series->row_count -= first;
	series->rows = memory_resize(NULL, series->row_count, row_bytes);
	for (size_t i = 0; i < series->row_count; i++)
		memcpy(series_get_row(series, i), series_fetch_row(&paged, first + i), row_bytes);
	return series->rows;
}

void
spill_release(const Dataset *data)
{
	if (spill_is_paged(data))
		BufFileClose(((Spill *) data->series[0].pager)->file);
}
