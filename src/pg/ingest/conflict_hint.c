/*
 * conflict_hint.c
 *		Diagnosing why a query returns conflicting rows for one time.
 *
 * Dropping rows suits only corrected or repeated observations. If another column tells the rows
 * apart, they are different series or different quantities, and DISTINCT ON would mix them. Those
 * two cases have the same structure, so only the column names can distinguish them.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/common/categories.h"
#include "pg/ingest/conflict_hint.h"
#include "pg/ingest/predicate_builder.h"

#define SAMPLE_ROW_COUNT 5000
#define MAX_CANDIDATE_COUNT 6
#define MAX_KEY_COUNT (MAX_CANDIDATE_COUNT * (MAX_CANDIDATE_COUNT + 1) / 2)

/* Conflicts are part of the table's design if at least one in this many times has one. */
#define SYSTEMATIC_CONFLICT_RATIO 10

/* A key has at least this many sampled rows for each of its values; a row ID has one. */
#define MIN_ROWS_PER_KEY 2

static const char *const parameter_words[] = {"parameter", "param",       "variable", "metric",
											  "measure",   "measurement", "element",  NULL};
static const char *const value_words[] = {"value", "val", "result", NULL};
static const char *const revision_words[] = {"flag",     "quality", "qualifier", "status",
											 "revision", "version", NULL};

/* One or two columns that may complete the key of the rows. */
typedef struct KeyCandidate
{
	const char *first;
	const char *second; /* or NULL */
} KeyCandidate;

typedef struct KeySearch
{
	int count;
	KeyCandidate candidates[MAX_KEY_COUNT];
	const KeyCandidate *found;
} KeySearch;

/* A higher priority is tried first; 0 means that the column cannot be part of a key. */
static int
get_key_priority(const UserQuery *query, const Schema *schema, int index)
{
	Form_pg_attribute attribute = TupleDescAttr(query->columns, index);
	const char *name = NameStr(attribute->attname);
	Oid type = getBaseType(attribute->atttypid);
	bool is_label = categories_is_label_type(type) || type == UUIDOID;

	if ((!is_label && type != INT2OID && type != INT4OID && type != INT8OID) ||
		strcmp(name, schema->series_column) == 0 ||
		strcmp(name, schema->columns[TARGET_COLUMN].name) == 0 ||
		columns_name_has_word(name, revision_words))
		return 0;
	for (int i = 0; i < query->columns->natts; i++)
		if (i != index && namestrcmp(&TupleDescAttr(query->columns, i)->attname, name) == 0)
			return 0;
	return columns_name_has_word(name, parameter_words) ? 3 : is_label ? 2 : 1;
}

/* Lists the single columns, then their pairs. */
static void
list_candidates(KeySearch *search, const UserQuery *query, const Schema *schema)
{
	for (int priority = 3; priority > 0; priority--)
		for (int i = 0; i < query->columns->natts && search->count < MAX_CANDIDATE_COUNT; i++)
			if (get_key_priority(query, schema, i) == priority)
				search->candidates[search->count++] =
					(KeyCandidate){NameStr(TupleDescAttr(query->columns, i)->attname)};

	int column_count = search->count;

	for (int i = 0; i < column_count; i++)
		for (int j = i + 1; j < column_count; j++)
			search->candidates[search->count++] =
				(KeyCandidate){search->candidates[i].first, search->candidates[j].first};
}

/* The row has one boolean for each candidate. */
static void
receive_key_tests(void *argument, const TupleTableSlot *row)
{
	KeySearch *search = argument;

	for (int i = 0; i < search->count && search->found == NULL; i++)
		if (DatumGetBool(row->tts_values[i]))
			search->found = &search->candidates[i];
}

/* Finds the first candidate that leaves no conflict in a sample of rows from the first one on. */
static void
find_key(KeySearch *search, const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
		 const ConflictLog *conflicts)
{
	const char *time_sql = format_column_sql(schema->time_column);
	const char *series_sql =
		schema_has_series(schema) ? format_column_sql(schema->series_column) : "''";
	const char *row_key_sql = psprintf("%s::pg_catalog.text, %s", series_sql, time_sql);
	const char *value_column = schema->columns[TARGET_COLUMN].name;
	StringInfoData tests;

	list_candidates(search, query, schema);
	if (search->count == 0)
		return;
	initStringInfo(&tests);
	for (int i = 0; i < search->count; i++)
	{
		const KeyCandidate *key = &search->candidates[i];
		char *key_sql = psprintf("%s, %s", format_column_sql(key->first),
								 key->second != NULL ? format_column_sql(key->second) : "0");

		appendStringInfo(&tests,
						 "%1$spg_catalog.count(DISTINCT (%2$s, %3$s)) OPERATOR(pg_catalog.=) "
						 "pg_catalog.count(DISTINCT (%2$s, %3$s, %4$s)) "
						 "AND pg_catalog.count(DISTINCT (%2$s, %3$s)) OPERATOR(pg_catalog.>) "
						 "pg_catalog.count(DISTINCT (%2$s)) "
						 "AND (pg_catalog.count(DISTINCT (%3$s)) OPERATOR(pg_catalog.*) %5$d) "
						 "OPERATOR(pg_catalog.<=) pg_catalog.count(*)",
						 i > 0 ? ", " : "", row_key_sql, key_sql, format_column_sql(value_column),
						 MIN_ROWS_PER_KEY);
	}
	query_scan(
		query,
		psprintf("SELECT %s FROM (SELECT * FROM %s q WHERE %s AND %s ORDER BY %s LIMIT %d) q",
				 tests.data, query->subquery,
				 build_range_predicate(query, schema, time_grid,
									   schema_has_series(schema) ? conflicts->series : NULL,
									   (TimeInterval){conflicts->time, DT_NOEND}),
				 build_has_value_predicate(query, value_column), time_sql, SAMPLE_ROW_COUNT),
		receive_key_tests, search);
}

/* Returns the quoted names, separated by commas. NULL and empty names are skipped. */
static char *
join_column_names(const char *first, const char *second, const char *last)
{
	const char *const names[] = {first, second, last};
	StringInfoData list;

	initStringInfo(&list);
	for (size_t i = 0; i < lengthof(names); i++)
		if (names[i] != NULL && names[i][0] != '\0')
			appendStringInfo(&list, "%s%s", list.len > 0 ? ", " : "", quote_identifier(names[i]));
	return list.data;
}

static const char *
format_pivot_hint(const Schema *schema, const KeyCandidate *key)
{
	return psprintf(
		"If column \"%s\" names the measured quantity, select one column for each of its values, "
		"as in avg(%s) FILTER (WHERE %s = ...), with GROUP BY %s.",
		key->first, quote_identifier(schema->columns[TARGET_COLUMN].name),
		quote_identifier(key->first),
		join_column_names(schema->series_column, key->second, schema->time_column));
}

static const char *
format_series_hint(const Schema *schema, const KeyCandidate *key)
{
	if (!schema_has_series(schema) && key->second == NULL)
		return psprintf("If the rows are of different series, pass series_column => %s.",
						quote_literal_cstr(key->first));
	return psprintf(
		"If the rows are of different series, select (%s) AS series_key instead of those columns, "
		"and pass series_column => 'series_key'.",
		join_column_names(schema->series_column, key->first, key->second));
}

const char *
build_conflict_hint(const UserQuery *query, const Schema *schema, const TimeGrid *time_grid,
					const ConflictLog *conflicts, const Dataset *data)
{
	bool is_systematic =
		conflicts->row_count > 1 &&
		conflicts->row_count * SYSTEMATIC_CONFLICT_RATIO >= dataset_count_rows(data);
	KeySearch search = {0};

	if (query != NULL && conflicts->row_count > 1)
		find_key(&search, query, schema, time_grid, conflicts);

	const KeyCandidate *key = search.found;

	if (key != NULL && columns_name_has_word(key->first, parameter_words))
		return format_pivot_hint(schema, key);
	if (key != NULL && key->second == NULL &&
		columns_name_has_word(schema->columns[TARGET_COLUMN].name, value_words))
		return psprintf("%s %s", format_pivot_hint(schema, key), format_series_hint(schema, key));
	if (key != NULL && is_systematic)
		return format_series_hint(schema, key);
	if (is_systematic)
		return psprintf(
			"If the query returns several series or quantities, %s. If its rows are transactions, "
			"pass step and set option \"aggregate\" to \"sum\".",
			schema_has_series(schema)
				? "add the column that tells them apart to the series key, or filter on it"
				: "pass their key column as series_column");
	if (schema_has_series(schema))
		return "Keep one of them, for example with DISTINCT ON.";
	return "If the query returns several series, pass their key column as series_column.";
}
