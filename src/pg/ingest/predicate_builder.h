/*
 * predicate_builder.h
 *		Building indexable predicates on time and series over "q", the alias of a user's query.
 */
#ifndef FLOOD_PREDICATE_BUILDER_H
#define FLOOD_PREDICATE_BUILDER_H

#include "pg/ingest/user_query.h"
#include "pg/time/time_grid.h"

/* Selects the rows of series, or of all series if it is NULL, within times, inclusive. */
extern char *build_range_predicate(const UserQuery *query, const Schema *schema,
								   const TimeGrid *time_grid, const char *series,
								   TimeInterval times);

/*
 * Selects the series in names. The column's type must have an equality operator and an array type.
 */
extern char *build_series_predicate(const UserQuery *query, const Schema *schema,
									const List *names);

/* Selects the rows where column is neither NULL nor NaN. A sentinel satisfies it. */
extern char *build_has_value_predicate(const UserQuery *query, const char *column);

extern char *format_column_sql(const char *name);

/*
 * Returns the series column cast to its base type: enum and array operators do not accept a domain.
 */
extern char *format_series_column_sql(const UserQuery *query, const Schema *schema);

/* Returns operator with its schema, which need not be in the query's search_path. */
extern char *format_operator_sql(Oid operator);

#endif
