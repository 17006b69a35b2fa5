/*
 * table_access.c
 *		Reading and writing the private tables of schema flood.
 */
#include "postgres.h"

#include <math.h>

#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/namespace.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "pg/common/settings.h"
#include "pg/storage/table_access.h"

static void
reject_missing_relation(const char *name)
{
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_TABLE),
			errmsg("relation flood.%s of extension pg_flood does not exist", name),
			errdetail("The extension was dropped during this call, or its schema was renamed."),
			errhint("Create the extension again, or rename the schema back to flood."));
}

static Oid
get_relation_oid(const char *name)
{
	Oid relation = get_relname_relid(name, get_namespace_oid("flood", true));

	if (!OidIsValid(relation))
		reject_missing_relation(name);
	return relation;
}

/* Callers hold the lock until the transaction ends, so DROP EXTENSION waits for a running call. */
static Relation
open_table(const char *name)
{
	Relation table = try_table_open(get_relation_oid(name), AccessShareLock);

	if (table == NULL)
		reject_missing_relation(name);
	return table;
}

TableScan
table_scan_open(const char *table, Snapshot snapshot, int key_count, const Datum *keys)
{
	TableScan scan = {.table = open_table(table)};
	ScanKeyData scan_keys[INDEX_MAX_KEYS];
	char index_name[NAMEDATALEN];

	for (int i = 0; i < key_count; i++)
	{
		Oid type = TupleDescAttr(RelationGetDescr(scan.table), i)->atttypid;

		ScanKeyInit(&scan_keys[i], (AttrNumber) (i + 1), BTEqualStrategyNumber,
					type == TEXTOID ? F_TEXTEQ : F_INT4EQ, keys[i]);
	}
	snprintf(index_name, sizeof(index_name), "%s_pkey", table);
	scan.snapshot = RegisterSnapshot(snapshot);
	scan.scan = systable_beginscan(scan.table, get_relation_oid(index_name), true, scan.snapshot,
								   key_count, scan_keys);
	return scan;
}

bool
table_scan_next(TableScan *scan)
{
	scan->row = systable_getnext(scan->scan);
	return HeapTupleIsValid(scan->row);
}

void
table_scan_close(TableScan *scan)
{
	systable_endscan(scan->scan);
	UnregisterSnapshot(scan->snapshot);
	table_close(scan->table, NoLock);
}

NullableDatum
table_scan_get_value(const TableScan *scan, const char *column)
{
	TupleDesc columns = RelationGetDescr(scan->table);
	int attribute_number = SPI_fnumber(columns, column);
	NullableDatum value = {.isnull = true};

	if (attribute_number > 0)
		value.value = heap_getattr(scan->row, attribute_number, columns, &value.isnull);
	return value;
}

double
table_scan_get_float(const TableScan *scan, const char *column)
{
	NullableDatum value = table_scan_get_value(scan, column);

	return value.isnull ? NAN : DatumGetFloat8(value.value);
}

char *
table_scan_get_text(const TableScan *scan, const char *column)
{
	NullableDatum value = table_scan_get_value(scan, column);

	return value.isnull ? NULL : TextDatumGetCString(value.value);
}

void
tables_require_current_version(void)
{
	Relation extensions = table_open(ExtensionRelationId, AccessShareLock);
	ScanKeyData key;
	bool is_null;

	ScanKeyInit(&key, Anum_pg_extension_extname, BTEqualStrategyNumber, F_NAMEEQ,
				CStringGetDatum("pg_flood"));

	SysScanDesc scan = systable_beginscan(extensions, ExtensionNameIndexId, true, NULL, 1, &key);
	HeapTuple row = systable_getnext(scan);

	if (!HeapTupleIsValid(row))
		reject_missing_relation("model");

	const char *version = TextDatumGetCString(
		heap_getattr(row, Anum_pg_extension_extversion, RelationGetDescr(extensions), &is_null));

	if (strcmp(version, EXTENSION_VERSION) != 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("extension pg_flood is at version %s, but its library is at version %s",
					   version, EXTENSION_VERSION),
				errhint("Run ALTER EXTENSION pg_flood UPDATE as a superuser, in a new session."));
	systable_endscan(scan);
	table_close(extensions, AccessShareLock);
}

static Oid
get_catalog_owner(void)
{
	Relation table = open_table("model");
	Oid owner = table->rd_rel->relowner;

	table_close(table, NoLock);
	return owner;
}

static NullableDatum
copy_first_value(void)
{
	NullableDatum result = {.isnull = true};

	if (SPI_tuptable == NULL || SPI_processed == 0)
		return result;

	Form_pg_attribute column = TupleDescAttr(SPI_tuptable->tupdesc, 0);

	result.value = SPI_getbinval(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1, &result.isnull);
	if (!result.isnull)
		result.value = SPI_datumTransfer(result.value, column->attbyval, column->attlen);
	return result;
}

/* An error needs no handler here: aborting restores the user and the settings. */
NullableDatum
tables_execute_as(Oid role, const char *sql, DatumList *parameters)
{
	Oid saved_user;
	int security_context;

	GetUserIdAndSecContext(&saved_user, &security_context);
	SetUserIdAndSecContext(role, security_context | SECURITY_LOCAL_USERID_CHANGE |
									 SECURITY_RESTRICTED_OPERATION);

	int nest_level = NewGUCNestLevel();

	settings_set_local("search_path", "pg_catalog, pg_temp");

	/* Any role can enable debug_print_plan, and a plan contains the parameter values. */
	settings_set_local("debug_print_plan", "off");
	SPI_connect();

	SPIPlanPtr plan = SPI_prepare(sql, parameters->count, parameters->types);
	char nulls[MAX_DATUM_COUNT];

	for (int i = 0; i < parameters->count; i++)
		nulls[i] = parameters->nulls[i] ? 'n' : ' ';
	if (plan == NULL || SPI_execute_snapshot(plan, parameters->values, nulls, GetLatestSnapshot(),
											 InvalidSnapshot, false, true, 0) < 0)
		elog(ERROR, "could not execute \"%s\"", sql);

	NullableDatum result = copy_first_value();

	SPI_finish();
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(saved_user, security_context);
	return result;
}

NullableDatum
tables_execute(const char *sql, DatumList *parameters)
{
	return tables_execute_as(get_catalog_owner(), sql, parameters);
}
