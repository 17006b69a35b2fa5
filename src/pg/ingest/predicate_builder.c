/*
 * predicate_builder.c
 *		Building indexable predicates on time and series over "q", the alias of a user's query.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "pg/common/column_lookup.h"
#include "pg/ingest/predicate_builder.h"

char *
format_column_sql(const char *name)
{
	return psprintf("q.%s", quote_identifier(name));
}

char *
format_operator_sql(Oid operator)
{
	HeapTuple tuple = SearchSysCache1(OPEROID, ObjectIdGetDatum(operator));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for operator %u", operator);

	Form_pg_operator form = (Form_pg_operator) GETSTRUCT(tuple);
	char *sql =
		psprintf("OPERATOR(%s.%s)", quote_identifier(get_namespace_name(form->oprnamespace)),
				 NameStr(form->oprname));

	ReleaseSysCache(tuple);
	return sql;
}

static char *
format_type_sql(Oid type)
{
	return format_type_extended(type, -1, FORMAT_TYPE_TYPEMOD_GIVEN | FORMAT_TYPE_FORCE_QUALIFY);
}

char *
format_series_column_sql(const UserQuery *query, const Schema *schema)
{
	return psprintf("%s::%s", format_column_sql(schema->series_column),
					format_type_sql(columns_find(query->columns, schema->series_column).type));
}

static Oid
get_equality_operator(Oid type)
{
	return lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr;
}

char *
build_range_predicate(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
					  const char *series, TimeInterval times)
{
	Oid time_type = columns_find(query->columns, schema->time_column).type;
	Field key = columns_find(query->columns, schema->series_column);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfoString(&sql, "true");
	if (times.start > EARLIEST_TIME)
		appendStringInfo(&sql, " AND %s OPERATOR(pg_catalog.>=) %s",
						 format_column_sql(schema->time_column),
						 format_time_literal(time_grid, times.start, time_type));
	if (times.end < LATEST_TIME)
		appendStringInfo(&sql, " AND %s OPERATOR(pg_catalog.<=) %s",
						 format_column_sql(schema->time_column),
						 format_time_literal(time_grid, times.end, time_type));

	/* An anonymous record has no literal, so only the loader filters on it. */
	if (series != NULL && key.index >= 0 && key.type != RECORDOID &&
		OidIsValid(get_equality_operator(key.type)))
		appendStringInfo(&sql, " AND %s %s %s::%s", format_series_column_sql(query, schema),
						 format_operator_sql(get_equality_operator(key.type)),
						 quote_literal_cstr(series), format_type_sql(key.type));
	return sql.data;
}

char *
build_series_predicate(const UserQuery *query, const Schema *schema, const List *names)
{
	Oid type = columns_find(query->columns, schema->series_column).type;
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, names)
		accumArrayResult(array, CStringGetTextDatum(lfirst(cell)), false, TEXTOID,
						 CurrentMemoryContext);

	char *literal =
		OidOutputFunctionCall(F_ARRAY_OUT, makeArrayResult(array, CurrentMemoryContext));

	return psprintf("%s %s ANY (%s::%s[])", format_series_column_sql(query, schema),
					format_operator_sql(get_equality_operator(type)), quote_literal_cstr(literal),
					format_type_sql(type));
}

char *
build_has_value_predicate(const UserQuery *query, const char *column)
{
	Oid type = columns_find(query->columns, column).type;
	bool has_nan = type == FLOAT4OID || type == FLOAT8OID || type == NUMERICOID;

	return psprintf("%s %s", format_column_sql(column),
					has_nan ? "OPERATOR(pg_catalog.<>) 'NaN'" : "IS NOT NULL");
}
