/*
 * plot_query.c
 *		Reading the extension's views with the caller's privileges.
 */
#include "postgres.h"

#include "access/htup_details.h"

#include "pg/report/plot_query.h"

QueryResult
plot_run_query(const char *sql, DatumList parameters)
{
	MemoryContext old_context = CurrentMemoryContext;
	QueryResult result = {0};

	SPI_connect();
	if (SPI_execute_with_args(sql, parameters.count, parameters.types, parameters.values, NULL,
							  true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not run \"%s\"", sql);
	MemoryContextSwitchTo(old_context);
	result.columns = CreateTupleDescCopy(SPI_tuptable->tupdesc);
	for (uint64 i = 0; i < SPI_processed; i++)
		result.rows = lappend(result.rows, heap_copytuple(SPI_tuptable->vals[i]));
	SPI_finish();
	return result;
}

static NullableDatum
query_result_get_value(const QueryResult *result, const ListCell *row, int column)
{
	NullableDatum datum;

	datum.value = SPI_getbinval(lfirst(row), result->columns, column, &datum.isnull);
	return datum;
}

double
query_result_get_number(const QueryResult *result, const ListCell *row, int column)
{
	NullableDatum number = query_result_get_value(result, row, column);

	return number.isnull ? NAN : DatumGetFloat8(number.value);
}

int64
query_result_get_step(const QueryResult *result, const ListCell *row, int column,
					  const TimeGrid *time_grid)
{
	return timestamptz_floor_step(
		time_grid, DatumGetTimestampTz(query_result_get_value(result, row, column).value));
}
