/*
 * datum_list.h
 *		A list of typed Datums: the parameters of a statement, or a result row.
 */
#ifndef FLOOD_DATUM_LIST_H
#define FLOOD_DATUM_LIST_H

#include <math.h>

#include "access/htup.h"
#include "access/tupdesc.h"
#include "catalog/pg_type_d.h"
#include "fmgr.h"
#include "utils/array.h"
#include "utils/timestamp.h"

#define MAX_DATUM_COUNT 28

/* A zeroed DatumList is empty. */
typedef struct DatumList
{
	int count;
	Oid types[MAX_DATUM_COUNT];
	Datum values[MAX_DATUM_COUNT];
	bool nulls[MAX_DATUM_COUNT];
} DatumList;

/* Returns a list whose first element, $1, is the model name. */
extern DatumList datum_list_create_with_text(const char *model);

static inline void
datum_list_add(DatumList *list, Oid type, Datum value, bool is_null)
{
	if (list->count == MAX_DATUM_COUNT)
		elog(ERROR, "too many parameters");

	int index = list->count++;

	list->types[index] = type;
	list->values[index] = value;
	list->nulls[index] = is_null;
}

static inline void
datum_list_add_int(DatumList *list, int value)
{
	datum_list_add(list, INT4OID, Int32GetDatum(value), false);
}

static inline void
datum_list_add_bigint(DatumList *list, uint64 value)
{
	datum_list_add(list, INT8OID, UInt64GetDatum(value), false);
}

static inline void
datum_list_add_bool(DatumList *list, bool value)
{
	datum_list_add(list, BOOLOID, BoolGetDatum(value), false);
}

/* NaN becomes SQL's NULL. */
static inline void
datum_list_add_float(DatumList *list, double value)
{
	datum_list_add(list, FLOAT8OID, Float8GetDatum(value), isnan(value));
}

static inline void
datum_list_add_timestamptz(DatumList *list, TimestampTz value, bool is_null)
{
	datum_list_add(list, TIMESTAMPTZOID, TimestampTzGetDatum(value), is_null);
}

/* A NULL pointer becomes SQL's NULL. */
extern void datum_list_add_text(DatumList *list, const char *text);
extern void datum_list_add_pointer(DatumList *list, Oid type, const void *value);

/*
 * Builds an array parameter, for example for unnest($n). Initialize the ArrayBuildState pointer to
 * NULL; if no element is added, the parameter is SQL's NULL.
 */
extern void datum_list_add_array(DatumList *list, Oid array_type, ArrayBuildState *array);
extern void array_add_text(ArrayBuildState **array, const char *text);
extern void array_add_float(ArrayBuildState **array, double value);

/* The next three functions raise an error unless row matches the columns in count and types. */
extern HeapTuple datum_list_form_tuple(TupleDesc columns, DatumList *row);

/* Returns the row as the result of a function with OUT arguments. */
extern Datum datum_list_return_row(FunctionCallInfo fcinfo, DatumList *row);

/* Appends the row to the result of a function that has called InitMaterializedSRF. */
extern void datum_list_put_row(FunctionCallInfo fcinfo, DatumList *row);

#endif
