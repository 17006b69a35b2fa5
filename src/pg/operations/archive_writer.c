/*
 * archive_writer.c
 *		Writing new forecasts to the archive tables in batches of series.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/operations/archive_writer.h"

#define MAX_BATCH_ROWS 20000

static const char *const part_type_names[PART_COUNT] = {"new_issue", "new_lead", "new_risk",
														"new_observation"};

struct Archive
{
	const Model *model;
	BufFile *file;
	ArchiveCounts counts;
	TupleDesc columns[PART_COUNT];
	MemoryContext parent_context;

	MemoryContext series_context;
	List *series_rows[PART_COUNT]; /* of HeapTupleHeader */
	uint64 digest;

	MemoryContext batch_context;
	ArrayBuildState *batch[PART_COUNT];
	int batch_row_count;
};

/* Precedes each row in a file. A series ends with part PART_COUNT, which has no row. */
typedef struct RowHeader
{
	ArchivePart part;
	uint32 size;
} RowHeader;

Archive *
archive_open(const Model *model, BufFile *file)
{
	Archive *archive = palloc0(sizeof(Archive));

	archive->model = model;
	archive->file = file;
	archive->parent_context = CurrentMemoryContext;
	archive->series_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood issue", ALLOCSET_DEFAULT_SIZES);
	archive->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood archive", ALLOCSET_DEFAULT_SIZES);
	for (int part = 0; part < PART_COUNT; part++)
	{
		Oid type =
			GetSysCacheOid2(TYPENAMENSP, Anum_pg_type_oid, CStringGetDatum(part_type_names[part]),
							ObjectIdGetDatum(get_namespace_oid("flood", false)));

		archive->columns[part] = lookup_rowtype_tupdesc_copy(type, -1);
	}
	return archive;
}

void
archive_begin_series(Archive *archive)
{
	MemoryContextSwitchTo(archive->series_context);
	memset(archive->series_rows, 0, sizeof(archive->series_rows));
	archive->digest = archive->model->version;
}

LastIssue
archive_read_last_issue(const Model *model, const TimeGrid *time_grid, const char *series)
{
	Datum keys[] = {CStringGetTextDatum(model->name), CStringGetTextDatum(series)};
	TableScan scan = table_scan_open("last_issue", GetActiveSnapshot(), lengthof(keys), keys);
	LastIssue last_issue = {.is_found = table_scan_next(&scan), .alert = NO_ALERT};

	if (last_issue.is_found)
	{
		last_issue.issued = DatumGetTimestamp(table_scan_get_value(&scan, "issued").value);
		last_issue.digest = DatumGetUInt64(table_scan_get_value(&scan, "digest").value);
		last_issue.observations_hash =
			DatumGetUInt64(table_scan_get_value(&scan, "readings_hash").value);
		last_issue.alert.level = table_scan_get_text(&scan, "alert_level");
	}
	if (last_issue.alert.level != NULL)
	{
		last_issue.alert.threshold = table_scan_get_float(&scan, "alert_threshold");
		if (DatumGetBool(table_scan_get_value(&scan, "is_alert_below").value))
			last_issue.alert.direction = DIRECTION_BELOW;
		last_issue.alert.log_spread = table_scan_get_float(&scan, "alert_log_spread");
		last_issue.alert.held_step = time_floor_step(
			time_grid, DatumGetTimestamp(table_scan_get_value(&scan, "alert_held").value));
	}
	table_scan_close(&scan);
	return last_issue;
}

bool
archive_is_empty(const Model *model)
{
	Datum key = CStringGetTextDatum(model->name);
	TableScan scan = table_scan_open("last_issue", GetActiveSnapshot(), 1, &key);
	bool is_empty = !table_scan_next(&scan);

	table_scan_close(&scan);
	return is_empty;
}

void
archive_add(Archive *archive, ArchivePart part, DatumList *row)
{
	HeapTuple tuple = datum_list_form_tuple(archive->columns[part], row);

	CHECK_FOR_INTERRUPTS();
	archive->series_rows[part] = lappend(archive->series_rows[part], tuple->t_data);

	/*
	 * Hash from the null bitmap on. The header before it contains the type's OID, which a restore
	 * changes.
	 */
	archive->digest = hash_bytes_extended(
		tuple->t_data->t_bits, (int) (tuple->t_len - SizeofHeapTupleHeader), archive->digest);
}

uint64
archive_get_digest(const Archive *archive)
{
	return archive->digest;
}

/*
 * Computes column "quantity": a hash of the target, its aggregate, the step and the time zone.
 * Observations are comparable only if it is equal.
 */
static int
hash_quantity(const Schema *schema)
{
	const ColumnSpec *target = &schema->columns[TARGET_COLUMN];
	const char *properties =
		psprintf("%s %d %d " INT64_FORMAT " %s", target->name, target->aggregate, schema->grid.unit,
				 schema->grid.count, schema->time_zone);

	return (int) hash_bytes((const unsigned char *) properties, (int) strlen(properties));
}

static void
store_batch(Archive *archive)
{
	const Schema *schema = &archive->model->forecaster->schema;
	MemoryContext old_context = MemoryContextSwitchTo(archive->batch_context);
	DatumList parameters = datum_list_create_with_text(archive->model->name);

	datum_list_add_int(&parameters, archive->model->version);
	datum_list_add_int(&parameters, hash_quantity(schema));
	datum_list_add_bool(&parameters, schema->time_zone[0] == '\0');
	for (int part = 0; part < PART_COUNT; part++)
		datum_list_add_array(&parameters, get_array_type(archive->columns[part]->tdtypeid),
							 archive->batch[part]);

	NullableDatum result = tables_execute(
		"SELECT flood.archive_forecasts($1, $2, $3, $4, $5, $6, $7, $8)", &parameters);
	const int32 *counts = (const int32 *) ARR_DATA_PTR(DatumGetArrayTypeP(result.value));

	archive->counts.issued_count += counts[0];
	archive->counts.revised_count += counts[1];
	archive->counts.alert_count += counts[2];
	MemoryContextSwitchTo(old_context);
	MemoryContextReset(archive->batch_context);
	memset(archive->batch, 0, sizeof(archive->batch));
	archive->batch_row_count = 0;
}

static void
keep_row(Archive *archive, ArchivePart part, HeapTupleHeader row)
{
	if (archive->file != NULL)
	{
		RowHeader header = {part, HeapTupleHeaderGetDatumLength(row)};

		BufFileWrite(archive->file, &header, sizeof(header));
		BufFileWrite(archive->file, row, header.size);
		return;
	}
	archive->batch[part] =
		accumArrayResult(archive->batch[part], HeapTupleHeaderGetDatum(row), false,
						 archive->columns[part]->tdtypeid, archive->batch_context);
	archive->batch_row_count++;
}

void
archive_end_series(Archive *archive, bool should_keep)
{
	ListCell *cell;

	for (int part = 0; should_keep && part < PART_COUNT; part++)
		foreach (cell, archive->series_rows[part])
			keep_row(archive, part, lfirst(cell));
	if (archive->file != NULL)
		BufFileWrite(archive->file, &(RowHeader){PART_COUNT}, sizeof(RowHeader));
	MemoryContextSwitchTo(archive->parent_context);
	MemoryContextReset(archive->series_context);
	if (archive->batch_row_count >= MAX_BATCH_ROWS)
		store_batch(archive);
}

void
archive_add_file(Archive *archive, BufFile *file)
{
	RowHeader header;

	archive_begin_series(archive);
	while (BufFileRead(file, &header, sizeof(header)) == sizeof(header))
	{
		CHECK_FOR_INTERRUPTS();
		if (header.part == PART_COUNT)
		{
			archive_end_series(archive, true);
			archive_begin_series(archive);
			continue;
		}

		HeapTupleHeader row = palloc(header.size);

		if (BufFileRead(file, row, header.size) != header.size)
			elog(ERROR, "unexpected end of a temporary file of flood_issue");
		archive->series_rows[header.part] = lappend(archive->series_rows[header.part], row);
	}
	archive_end_series(archive, false);
}

ArchiveCounts
archive_close(Archive *archive)
{
	DatumList parameters = datum_list_create_with_text(archive->model->name);

	if (archive->batch_row_count > 0)
		store_batch(archive);
	tables_execute("SELECT flood.apply_retention($1)", &parameters);
	return archive->counts;
}
