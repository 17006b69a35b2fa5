/*
 * table_access.h
 *		Reading and writing the private tables of schema flood. Nothing here checks privileges:
 *		callers use model_acl.h first.
 */
#ifndef FLOOD_TABLE_ACCESS_H
#define FLOOD_TABLE_ACCESS_H

#include "access/genam.h"

#include "pg/common/datum_list.h"

/*
 * A scan by a prefix of the primary key, whose columns must be the table's first and of type text
 * or integer. It is faster than a query.
 */
typedef struct TableScan
{
	Relation table;
	Snapshot snapshot;
	SysScanDesc scan;
	HeapTuple row;
} TableScan;

extern TableScan table_scan_open(const char *table, Snapshot snapshot, int key_count,
								 const Datum *keys);
extern bool table_scan_next(TableScan *scan);
extern void table_scan_close(TableScan *scan);

/*
 * Returns column of the current row, valid until the next row and possibly toasted. A column that
 * the installed version lacks is NULL, so models stay readable until ALTER EXTENSION UPDATE has
 * run.
 */
extern NullableDatum table_scan_get_value(const TableScan *scan, const char *column);

/* Returns a float8 column, or NaN if it is NULL. */
extern double table_scan_get_float(const TableScan *scan, const char *column);

/* Returns a copy of a text column, or NULL. */
extern char *table_scan_get_text(const TableScan *scan, const char *column);

/* Raises an error unless the installed SQL objects are those of this library's version. */
extern void tables_require_current_version(void);

/*
 * Runs one statement with elevated privileges: as the tables' owner (or as role), with search_path
 * set to pg_catalog, on the latest snapshot. User-supplied values must be passed in parameters.
 * Returns the first column of the first row, if any, in the current memory context.
 */
extern NullableDatum tables_execute(const char *sql, DatumList *parameters);
extern NullableDatum tables_execute_as(Oid role, const char *sql, DatumList *parameters);

#endif
