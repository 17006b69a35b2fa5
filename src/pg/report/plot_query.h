/*
 * plot_query.h
 *		Reading the extension's views with the caller's privileges.
 */
#ifndef FLOOD_PLOT_QUERY_H
#define FLOOD_PLOT_QUERY_H

#include "executor/spi.h"

#include "pg/common/datum_list.h"
#include "pg/time/time_grid.h"

/* The rows of one statement, which runs with the caller's privileges. */
typedef struct QueryResult
{
	List *rows;
	TupleDesc columns;
} QueryResult;

extern QueryResult plot_run_query(const char *sql, DatumList parameters);

/* column is 1-based. query_result_get_number reads a float8, and returns NaN for NULL. */
extern double query_result_get_number(const QueryResult *result, const ListCell *row, int column);

/* Reads a timestamptz that is not NULL, as a step index. */
extern int64 query_result_get_step(const QueryResult *result, const ListCell *row, int column,
								   const TimeGrid *time_grid);

#endif
