/*
 * model_cache.c
 *		A per-backend cache of decoded weights.
 *
 * The cache key is the identity of the version's row, which the caller has just read under its own
 * snapshot and privileges. No invalidation is needed: an outdated entry never matches.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "lib/ilist.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/catalog/model_cache.h"
#include "pg/common/server_runtime.h"
#include "pg/common/weights_io.h"

/* Idle entries count against pg_flood.max_memory, so they are limited to 1/32 of it. */
#define CACHE_BUDGET_DIVISOR 32

typedef struct CacheEntry
{
	dlist_node node;
	MemoryContext context; /* also contains this struct */
	size_t size;
	int reference_count;

	char *model;
	TransactionId xmin;
	ItemPointerData ctid;

	/* Distinguishes rows when a table rewrite reuses a ctid. */
	TimestampTz trained_at;
	bool is_holdout;

	const Forecaster *forecaster;
} CacheEntry;

/* Ordered from most to least recently used. */
static dlist_head entries = DLIST_STATIC_INIT(entries);

static CacheEntry *
find_entry(const CacheEntry *key)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &entries)
	{
		CacheEntry *entry = dlist_container(CacheEntry, node, iterator.cur);

		if (entry->trained_at == key->trained_at && entry->xmin == key->xmin &&
			entry->is_holdout == key->is_holdout &&
			ItemPointerCompare(&entry->ctid, (ItemPointer) &key->ctid) == 0)
			return entry;
	}
	return NULL;
}

/* Frees the unreferenced entries that exceed the budget or hold other versions of model. */
static void
evict_idle_entries(const char *model)
{
	size_t budget_bytes = (size_t) max_memory_kb * 1024 / CACHE_BUDGET_DIVISOR;
	size_t retained_bytes = 0;
	dlist_mutable_iter iterator;

	dlist_foreach_modify(iterator, &entries)
	{
		CacheEntry *entry = dlist_container(CacheEntry, node, iterator.cur);

		if (entry->reference_count == 0 &&
			(retained_bytes + entry->size > budget_bytes || strcmp(entry->model, model) == 0))
		{
			dlist_delete(&entry->node);
			MemoryContextDelete(entry->context);
		}
		else
			retained_bytes += entry->size;
	}
}

/*
 * Decodes weights_datum into a new entry. Its memory context stays a child of the caller's until
 * decoding succeeds, so that an error leaks nothing.
 */
static CacheEntry *
add_entry(const char *model, const CacheEntry *key, Datum weights_datum, EncodingHints evidence)
{
	bytea *weights = DatumGetByteaPCopy(weights_datum);
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood model", ALLOCSET_SMALL_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(context);
	CacheEntry *entry = palloc(sizeof(CacheEntry));

	*entry = *key;
	entry->context = context;
	entry->model = pstrdup(model);
	entry->forecaster = weights_to_forecaster(weights, evidence);
	entry->size = MemoryContextMemAllocated(context, true);
	MemoryContextSwitchTo(old_context);
	pfree(weights);

	MemoryContextSetParent(context, CacheMemoryContext);
	dlist_push_head(&entries, &entry->node);
	return entry;
}

static void
release_entry(void *entry)
{
	((CacheEntry *) entry)->reference_count--;
}

const Forecaster *
cache_get_forecaster(const char *model, const TableScan *version_scan, bool is_holdout,
					 EncodingHints evidence)
{
	NullableDatum weights =
		table_scan_get_value(version_scan, is_holdout ? "holdout_weights" : "weights");

	if (weights.isnull)
		return NULL;

	MemoryContextCallback *on_reset = palloc(sizeof(MemoryContextCallback));
	CacheEntry key = {
		.xmin = HeapTupleHeaderGetRawXmin(version_scan->row->t_data),
		.is_holdout = is_holdout,
		.ctid = version_scan->row->t_self,
		.trained_at = DatumGetTimestampTz(table_scan_get_value(version_scan, "trained_at").value)};
	CacheEntry *entry = find_entry(&key);

	if (entry == NULL)
	{
		evict_idle_entries(model);
		entry = add_entry(model, &key, weights.value, evidence);
	}
	dlist_move_head(&entries, &entry->node);

	entry->reference_count++;
	on_reset->func = release_entry;
	on_reset->arg = entry;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, on_reset);
	return entry->forecaster;
}
