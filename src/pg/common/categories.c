/*
 * categories.c
 *		One-hot encoding of categorical inputs: an indicator column for each category.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "nodes/pg_list.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "forecast/data/series.h"
#include "pg/common/categories.h"

typedef struct Category
{
	const char *text;
	int64 first_time; /* in the time column's unit */
} Category;

typedef struct CategoryList
{
	SeriesKey key;
	List *categories;
	int64 null_count; /* among the rows that have a target */
} CategoryList;

struct CategoryCollector
{
	MemoryContext context;
	Schema *schema;
	Field target;
	Field time;
	int64 target_count;
	int64 last_target_time;
	CategoryList *lists; /* parallel to schema->columns */
};

bool
categories_is_label_type(Oid type)
{
	char category;
	bool is_preferred;

	get_type_category_preferred(type, &category, &is_preferred);
	return category == TYPCATEGORY_STRING || category == TYPCATEGORY_ENUM;
}

Field
categories_require_column(TupleDesc columns, const char *name, const char *input_label)
{
	Field field = columns_require(columns, name, input_label);

	if (field.type != INT2OID && field.type != INT4OID && field.type != INT8OID &&
		field.type != BOOLOID && !categories_is_label_type(field.type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("categorical column \"%s\" of %s is of type %s", name, input_label,
					   format_type_be(field.type)),
				errhint("Cast it to text or integer."));
	return field;
}

CategoryCollector *
category_collector_create(Schema *schema, TupleDesc columns)
{
	CategoryList *lists = NULL;

	for (int i = 0; i < schema->column_count; i++)
	{
		if (schema->columns[i].category == NULL)
			continue;
		if (lists == NULL)
			lists = palloc0(sizeof(CategoryList) * schema->column_count);
		series_key_open(&lists[i].key, columns, schema->columns[i].name);
	}
	if (lists == NULL)
		return NULL;

	CategoryCollector *collector = palloc(sizeof(CategoryCollector));

	*collector =
		(CategoryCollector){.context = CurrentMemoryContext,
							.schema = schema,
							.target = columns_find(columns, schema->columns[TARGET_COLUMN].name),
							.time = columns_find(columns, schema->time_column),
							.last_target_time = PG_INT64_MIN,
							.lists = lists};
	return collector;
}

static void
add_category(CategoryCollector *collector, int column, const char *category, int64 time)
{
	const char *name = collector->schema->columns[column].name;
	CategoryList *list = &collector->lists[column];
	ListCell *cell;

	foreach (cell, list->categories)
	{
		Category *known = lfirst(cell);

		if (strcmp(known->text, category) == 0)
		{
			known->first_time = Min(known->first_time, time);
			return;
		}
	}
	if (strlen(category) > MAX_CATEGORY_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a category of column \"%s\" is longer than the limit of %d bytes", name,
					   MAX_CATEGORY_BYTES),
				errhint("Select a shorter label for it."));
	if (list_length(list->categories) == MAX_CATEGORIES)
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("column \"%s\" has more than the limit of %d categories", name, MAX_CATEGORIES),
			errhint("Merge the rare categories with CASE. If the column identifies a series, pass "
					"it as series_column."));

	MemoryContext row_context = MemoryContextSwitchTo(collector->context);
	Category *added = palloc(sizeof(Category));

	*added = (Category){pstrdup(category), time};
	list->categories = lappend(list->categories, added);
	MemoryContextSwitchTo(row_context);
}

void
category_collector_add(CategoryCollector *collector, const Datum *values, const bool *nulls)
{
	/* The loader rejects such a row. */
	if (nulls[collector->time.index])
		return;

	bool has_target = !nulls[collector->target.index];
	int64 time = collector->time.type == DATEOID ? DatumGetInt32(values[collector->time.index])
												 : DatumGetInt64(values[collector->time.index]);

	if (has_target)
		collector->last_target_time = Max(collector->last_target_time, time);
	collector->target_count += has_target;
	for (int i = 0; i < collector->schema->column_count; i++)
	{
		if (collector->schema->columns[i].category == NULL)
			continue;

		const char *category = series_key_read(&collector->lists[i].key, values, nulls);

		if (category != NULL)
			add_category(collector, i, category, time);
		else
			collector->lists[i].null_count += has_target;
	}
}

static int
compare_categories(const ListCell *left, const ListCell *right)
{
	return strcmp(lfirst(left), lfirst(right));
}

/* Returns the sorted texts. Nothing can be learned of a category that follows the last target. */
static List *
list_learnable_categories(const CategoryCollector *collector, int column)
{
	List *texts = NIL;
	ListCell *cell;

	foreach (cell, collector->lists[column].categories)
	{
		const Category *category = lfirst(cell);

		if (category->first_time <= collector->last_target_time)
			texts = lappend(texts, unconstify(char *, category->text));
	}
	list_sort(texts, compare_categories);
	return texts;
}

/* An outer join with a table of events leaves NULL where its author means "no event". */
static void
warn_mostly_null(const CategoryCollector *collector, int column)
{
	const char *name = collector->schema->columns[column].name;

	if (2 * collector->lists[column].null_count > collector->target_count)
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("categorical column \"%s\" is NULL in most rows", name),
				errdetail("NULL is a missing value, not a category."),
				errhint("If it means that no category applies, select coalesce(%s::text, 'none') "
						"AS %s.",
						quote_identifier(name), quote_identifier(name)));
}

void
category_collector_finish(CategoryCollector *collector)
{
	Schema *schema = collector->schema;
	ColumnSpec *columns = MemoryContextAlloc(collector->context, sizeof(ColumnSpec) * MAX_COLUMNS);
	int count = 0;

	for (int i = 0; i < schema->column_count; i++)
	{
		List *categories = list_learnable_categories(collector, i);

		warn_mostly_null(collector, i);

		/* A numeric column is copied once, and so is a placeholder without categories. */
		for (int j = 0; j < Max(list_length(categories), 1); j++)
		{
			if (count == MAX_COLUMNS)
				ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
						errmsg("the numeric columns and the categories exceed the limit of %d "
							   "in total",
							   MAX_COLUMNS),
						errhint("Omit some columns, or merge the rare categories with CASE."));
			columns[count] = schema->columns[i];
			if (categories != NIL)
				columns[count].category = list_nth(categories, j);
			count++;
		}
	}
	schema->columns = columns;
	schema->column_count = count;
}

CategoryEncoder *
category_encoder_create(const Schema *schema, int first_indicator, TupleDesc columns,
						const char *input_label)
{
	CategoryEncoder *encoder = palloc0(sizeof(CategoryEncoder));

	encoder->indicators = &schema->columns[first_indicator];
	encoder->indicator_count = schema_count_indicators(schema, first_indicator);
	(void) categories_require_column(columns, encoder->indicators->name, input_label);
	series_key_open(&encoder->key, columns, encoder->indicators->name);
	return encoder;
}

static void
report_unseen_category(CategoryEncoder *encoder, const char *category)
{
	if (!encoder->has_reported_unseen)
		ereport(NOTICE,
				errmsg("category \"%.*s\" of column \"%s\" was not in the training data, and "
					   "counts as missing",
					   pg_mbcliplen(category, (int) strlen(category), MAX_CATEGORY_BYTES), category,
					   encoder->indicators->name),
				errhint("Map it to a known category in the query, or call flood_train again."));
	encoder->has_reported_unseen = true;
}

bool
category_encoder_encode(CategoryEncoder *encoder, const Datum *values, const bool *nulls,
						double *indicator_values)
{
	const char *category = series_key_read(&encoder->key, values, nulls);
	int match = -1;

	for (int i = 0; category != NULL && match < 0 && i < encoder->indicator_count; i++)
		if (strcmp(encoder->indicators[i].category, category) == 0)
			match = i;
	if (category != NULL && match < 0)
		report_unseen_category(encoder, category);
	for (int i = 0; i < encoder->indicator_count; i++)
		indicator_values[i] = match < 0 ? NAN : (double) (i == match);
	return match >= 0;
}

const char *
format_input_name(const ColumnSpec *column)
{
	return column->category != NULL ? psprintf("%s = %s", column->name, column->category)
									: column->name;
}

const char *
format_categories(const Schema *schema, int first_indicator)
{
	int count = schema_count_indicators(schema, first_indicator);
	StringInfoData list;

	initStringInfo(&list);
	for (int i = 0; i < count; i++)
		appendStringInfo(&list, "%s%s", i > 0 ? ", " : "",
						 schema->columns[first_indicator + i].category);
	return psprintf("categories {%s}", list.data);
}
