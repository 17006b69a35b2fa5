/*
 * datum_list.c
 *		A list of typed Datums: the parameters of a statement, or a result row.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/tuplestore.h"

#include "pg/common/datum_list.h"

void
datum_list_add_pointer(DatumList *list, Oid type, const void *value)
{
	datum_list_add(list, type, PointerGetDatum(value), value == NULL);
}

void
datum_list_add_text(DatumList *list, const char *text)
{
	datum_list_add_pointer(list, TEXTOID, text == NULL ? NULL : cstring_to_text(text));
}

DatumList
datum_list_create_with_text(const char *model)
{
	DatumList list = {0};

	datum_list_add_text(&list, model);
	return list;
}

void
datum_list_add_array(DatumList *list, Oid array_type, ArrayBuildState *array)
{
	datum_list_add(list, array_type,
				   array == NULL ? (Datum) 0 : makeArrayResult(array, CurrentMemoryContext),
				   array == NULL);
}

void
array_add_text(ArrayBuildState **array, const char *text)
{
	*array = accumArrayResult(*array, text == NULL ? (Datum) 0 : CStringGetTextDatum(text),
							  text == NULL, TEXTOID, CurrentMemoryContext);
}

void
array_add_float(ArrayBuildState **array, double value)
{
	*array = accumArrayResult(*array, Float8GetDatum(value), isnan(value), FLOAT8OID,
							  CurrentMemoryContext);
}

static void
check_columns(TupleDesc columns, const DatumList *row)
{
	bool is_matching = columns->natts == row->count;

	for (int i = 0; is_matching && i < row->count; i++)
		is_matching = TupleDescAttr(columns, i)->atttypid == row->types[i];
	if (!is_matching)
		elog(ERROR, "a row of %d values does not match its SQL definition", row->count);
}

HeapTuple
datum_list_form_tuple(TupleDesc columns, DatumList *row)
{
	check_columns(columns, row);
	return heap_form_tuple(columns, row->values, row->nulls);
}

Datum
datum_list_return_row(FunctionCallInfo fcinfo, DatumList *row)
{
	TupleDesc columns;

	get_call_result_type(fcinfo, NULL, &columns);
	return HeapTupleGetDatum(datum_list_form_tuple(BlessTupleDesc(columns), row));
}

void
datum_list_put_row(FunctionCallInfo fcinfo, DatumList *row)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	CHECK_FOR_INTERRUPTS();
	check_columns(result->setDesc, row);
	tuplestore_putvalues(result->setResult, result->setDesc, row->values, row->nulls);
}
