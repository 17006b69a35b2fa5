/*
 * schema_builder.h
 *		Assigning a role to each column of a training query, from the arguments and options.
 */
#ifndef FLOOD_SCHEMA_BUILDER_H
#define FLOOD_SCHEMA_BUILDER_H

#include "access/tupdesc.h"

#include "pg/common/options.h"

typedef struct ColumnChoice
{
	const char *target;
	const char *series_column; /* or NULL */
	const char *time_column;   /* or NULL */
	List *known_ahead;         /* of names */
} ColumnChoice;

/*
 * Returns a schema without its grid, categories, sampling intervals and value ranges. source names
 * the rows in error messages.
 */
extern Schema *build_schema(TupleDesc columns, const ColumnChoice *choice,
							const TrainOptions *options, const char *source);

/* Raises one NOTICE that names the columns of a query that have no role in schema, if any. */
extern void report_ignored_columns(TupleDesc columns, const Schema *schema);

#endif
