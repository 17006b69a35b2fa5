/*
 * series_names.c
 *		Choosing one name for a series whose key has several text forms that compare equal.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/series_names.h"
#include "pg/storage/table_access.h"

typedef struct KnownName
{
	const char *text;
	const char *min_variant; /* NULL for a name that the model already had */
} KnownName;

struct SeriesNames
{
	MemoryContext context;
	const Forecaster *forecaster;
	const char *model;
	List *names; /* of KnownName, most preferred first; loaded at the first unknown variant */
	bool is_loaded;
};

/* A name as a value of one column's type. */
typedef struct IndexEntry
{
	Datum value;
	KnownName *name;
} IndexEntry;

/* The names, sorted by the comparison function of one column. */
typedef struct NameIndex
{
	SeriesNames *names;
	FmgrInfo *compare;
	List *entries;
	int indexed_count; /* how many of names->names have been indexed */
} NameIndex;

SeriesNames *
series_names_create(const Forecaster *forecaster, const char *model)
{
	SeriesNames *names = palloc(sizeof(SeriesNames));

	*names = (SeriesNames){CurrentMemoryContext, forecaster, model};
	return names;
}

static KnownName *
add_name(SeriesNames *names, const char *text)
{
	MemoryContext caller_context = MemoryContextSwitchTo(names->context);
	KnownName *name = palloc0(sizeof(KnownName));

	name->text = memcpy(memory_resize(NULL, strlen(text) + 1, 1), text, strlen(text) + 1);
	names->names = lappend(names->names, name);
	MemoryContextSwitchTo(caller_context);
	return name;
}

void
series_names_add(SeriesNames *names, const char *text)
{
	(void) add_name(names, text);
}

static void
add_stored_names(SeriesNames *names, const char *table)
{
	Datum key = CStringGetTextDatum(names->model);
	TableScan scan = table_scan_open(table, GetActiveSnapshot(), 1, &key);

	while (table_scan_next(&scan))
		add_name(names, table_scan_get_text(&scan, "series"));
	table_scan_close(&scan);
}

/*
 * Loads the trained names and, for a string column, the stored names. Those may come from a series
 * column of another type, and only a string type can parse them all.
 */
static void
load_known_names(SeriesNames *names, const SeriesKey *series_key)
{
	for (int i = 0; names->forecaster != NULL && i < names->forecaster->series_count; i++)
		add_name(names, names->forecaster->trained_series[i].name);
	if (names->model != NULL && series_key->is_string)
	{
		add_stored_names(names, "threshold");
		add_stored_names(names, "last_issue");
	}
	names->is_loaded = true;
}

/* Binary search. Returns the entry equal to value, or NULL with its position in *position. */
static IndexEntry *
find_entry(const NameIndex *index, const SeriesKey *series_key, Datum value, int *position)
{
	int end = list_length(index->entries);

	for (*position = 0; *position < end;)
	{
		int middle = (*position + end) / 2;
		IndexEntry *entry = list_nth(index->entries, middle);
		int order = DatumGetInt32(
			FunctionCall2Coll(index->compare, series_key->collation, value, entry->value));

		if (order == 0)
			return entry;
		if (order < 0)
			end = middle;
		else
			*position = middle + 1;
	}
	return NULL;
}

/* typmod identifies the row type of an anonymous record. */
static void
index_new_names(NameIndex *index, const SeriesKey *series_key, int32 typmod)
{
	MemoryContext caller_context = MemoryContextSwitchTo(GetMemoryChunkContext(index));

	while (index->indexed_count < list_length(index->names->names))
	{
		IndexEntry *entry = palloc(sizeof(IndexEntry));
		int position;

		CHECK_FOR_INTERRUPTS();
		entry->name = list_nth(index->names->names, index->indexed_count++);
		entry->value = series_key_parse(series_key, entry->name->text, typmod);
		if (find_entry(index, series_key, entry->value, &position) == NULL)
			index->entries = list_insert_nth(index->entries, position, entry);
	}
	MemoryContextSwitchTo(caller_context);
}

/* The type cache assumes that an anonymous record can be compared, whatever its fields. */
static bool
has_comparable_fields(int32 typmod)
{
	TupleDesc fields = lookup_rowtype_tupdesc(RECORDOID, typmod);
	bool is_comparable = true;

	for (int i = 0; i < fields->natts; i++)
		is_comparable &= OidIsValid(
			lookup_type_cache(TupleDescAttr(fields, i)->atttypid, TYPECACHE_CMP_PROC)->cmp_proc);
	ReleaseTupleDesc(fields);
	return is_comparable;
}

static const char *
resolve_variant(const SeriesKey *series_key, Datum value, const char *variant)
{
	NameIndex *index = series_key->resolver_state;
	SeriesNames *names = index->names;
	bool is_record = series_key->field.type == RECORDOID;
	int32 typmod = is_record ? HeapTupleHeaderGetTypMod(DatumGetHeapTupleHeader(value)) : -1;
	int position;

	if ((names->forecaster != NULL && forecaster_find_series(names->forecaster, variant) != NULL) ||
		(is_record && !has_comparable_fields(typmod)))
		return variant;
	if (!names->is_loaded)
		load_known_names(names, series_key);
	index_new_names(index, series_key, typmod);

	const IndexEntry *entry = find_entry(index, series_key, value, &position);
	KnownName *name = entry != NULL ? entry->name : add_name(names, variant);

	if (entry == NULL)
		name->min_variant = name->text;
	else if (name->min_variant != NULL && strcmp(variant, name->min_variant) < 0)
		name->min_variant = MemoryContextStrdup(names->context, variant);
	return name->text;
}

void
series_names_attach(SeriesNames *names, SeriesKey *series_key)
{
	if (series_key->field.index < 0 || series_key->is_canonical)
		return;

	TypeCacheEntry *type = lookup_type_cache(series_key->field.type, TYPECACHE_CMP_PROC_FINFO);

	if (!OidIsValid(type->cmp_proc))
		return;

	NameIndex *index = palloc(sizeof(NameIndex));

	*index = (NameIndex){.names = names, .compare = &type->cmp_proc_finfo};
	series_key->resolve = resolve_variant;
	series_key->resolver_state = index;
}

void
series_names_rename_new(const SeriesNames *names, RowBuffer *row_buffer)
{
	ListCell *cell;

	foreach (cell, names->names)
	{
		const KnownName *name = lfirst(cell);

		if (name->min_variant != NULL && name->min_variant != name->text)
			row_buffer_get_group(row_buffer, name->text)->series.name = name->min_variant;
	}
}
