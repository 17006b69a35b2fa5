/*
 * schema_builder.c
 *		Assigning a role to each column of a training query, from the arguments and options.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "forecast/data/units.h"
#include "pg/common/categories.h"
#include "pg/common/numeric_conversion.h"
#include "pg/ingest/schema_builder.h"
#include "pg/time/time_grid.h"

/*
 * Returns the name of column index if is_expected_type accepts it and it is not series_column, or
 * else NULL.
 */
static const char *
get_name_if_type_matches(TupleDesc columns, int index, bool (*is_expected_type)(Oid),
						 const char *series_column)
{
	Form_pg_attribute column = TupleDescAttr(columns, index);

	if (column->attisdropped || !is_expected_type(getBaseType(column->atttypid)) ||
		strcmp(NameStr(column->attname), series_column) == 0)
		return NULL;
	return pstrdup(NameStr(column->attname));
}

/* Names the likeliest numeric time column: one that is named like a time, or else an integer. */
static const char *
build_missing_time_hint(TupleDesc columns, const char *series_column, const char *target)
{
	static const char *const time_words[] = {"year",      "yr",     "epoch", "unix", "time",
											 "timestamp", "ts",     "t",     "at",   "date",
											 "day",       "period", NULL};
	const char *first_integer = NULL;

	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = get_name_if_type_matches(columns, i, is_number_type, series_column);
		Oid type = name != NULL ? getBaseType(TupleDescAttr(columns, i)->atttypid) : InvalidOid;

		if (name == NULL || type == BOOLOID || strcmp(name, target) == 0)
			continue;
		if (columns_name_has_word(name, time_words))
			return columns_format_time_hint(name);
		if (first_integer == NULL && (type == INT2OID || type == INT4OID || type == INT8OID))
			first_integer = name;
	}
	if (first_integer != NULL)
		return psprintf(
			"Convert text with to_date() or to_timestamp(). Column \"%s\" may hold the time. %s",
			first_integer, columns_format_time_hint(first_integer));
	return "Convert text or numbers with to_date(), to_timestamp() or make_date().";
}

static const char *
find_only_time_column(TupleDesc columns, const char *series_column, const char *target,
					  const char *source)
{
	const char *time_column = NULL;

	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = get_name_if_type_matches(columns, i, columns_is_time, series_column);

		if (name == NULL)
			continue;
		(void) columns_find(columns, name);
		if (time_column != NULL)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("%s has more than one time column: \"%s\" and \"%s\"", source,
						   time_column, name),
					errhint("Specify one of them, as in time_column => %s.",
							quote_literal_cstr(time_column)));
		time_column = name;
	}
	if (time_column == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN), errmsg("%s has no time column", source),
				errdetail("It must have a column of type date, timestamp or timestamptz."),
				errhint("%s", build_missing_time_hint(columns, series_column, target)));
	return time_column;
}

static void
reject_conflicting_roles(const char *name, const char *other_name, const char *roles)
{
	if (strcmp(name, other_name) == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("column \"%s\" cannot be both %s", name, roles));
}

static ColumnSpec *
add_column(Schema *schema, TupleDesc columns, const char *name, ColumnRole role, const char *source)
{
	(void) columns_require(columns, name, source);
	if (schema->column_count == MAX_COLUMNS)
		ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
				errmsg("%s has more than the limit of %d numeric columns", source, MAX_COLUMNS));
	schema->columns[schema->column_count] = (ColumnSpec){.name = name, .role = role};
	return &schema->columns[schema->column_count++];
}

static ColumnSpec *
find_column_spec(const Schema *schema, const char *name)
{
	for (int i = 0; i < schema->column_count; i++)
		if (strcmp(schema->columns[i].name, name) == 0)
			return &schema->columns[i];
	return NULL;
}

/* Returns the position of value among the choices of option. Parsing has ensured that it is one. */
static int
find_choice(const char *option, const JsonbValue *value)
{
	const char *name = pnstrdup(value->val.string.val, value->val.string.len);
	int choice = 0;

	while (strcmp(options_get_choice_name(option, choice), name) != 0)
		choice++;
	return choice;
}

static void
set_aggregate(ColumnSpec *column, JsonbValue *value)
{
	column->aggregate = AGGREGATE_MEAN + find_choice("aggregate", value);
}

static void
set_unit(ColumnSpec *column, JsonbValue *value)
{
	if (column->role == ROLE_TARGET || column->category != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"units\" cannot name column \"%s\"", column->name),
				errhint("Declare only the units of rain and temperature inputs."));
	column->unit = UNIT_MILLIMETER + find_choice("units", value);
}

static void
set_sentinels(ColumnSpec *column, JsonbValue *value)
{
	/* A number becomes an array of one. */
	JsonbContainer *sentinels = &JsonbValueToJsonb(value)->root;
	int count = (int) JsonContainerSize(sentinels);

	if (column->category != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"missing\" cannot name categorical column \"%s\"", column->name),
				errhint("Convert its missing-value codes with NULLIF in the query."));
	if (count > MAX_SENTINELS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("option \"missing\" has %d values for column \"%s\", but the limit is %d",
					   count, column->name, MAX_SENTINELS));
	column->sentinel_count = count > 0 ? count : -1;
	column->sentinels = palloc(sizeof(double) * count);
	for (int i = 0; i < count; i++)
		column->sentinels[i] = number_from_numeric(
			NumericGetDatum(getIthJsonbValueFromContainer(sentinels, i)->val.numeric));
}

/*
 * Calls set_value for the columns of option, which is one value for all numeric columns or an
 * object of values by column.
 */
static void
apply_option(Schema *schema, const char *name, Jsonb *option,
			 void (*set_value)(ColumnSpec *, JsonbValue *))
{
	JsonbValue value;

	if (option == NULL)
		return;
	if (!JB_ROOT_IS_OBJECT(option))
	{
		if (!JsonbExtractScalar(&option->root, &value))
			JsonbToJsonbValue(option, &value);
		for (int i = 0; i < schema->column_count; i++)
			if (schema->columns[i].category == NULL)
				set_value(&schema->columns[i], &value);
		return;
	}

	JsonbIterator *iterator = JsonbIteratorInit(&option->root);

	(void) JsonbIteratorNext(&iterator, &value, true);
	while (JsonbIteratorNext(&iterator, &value, true) == WJB_KEY)
	{
		char *key = pnstrdup(value.val.string.val, value.val.string.len);
		ColumnSpec *column = find_column_spec(schema, key);

		if (column == NULL)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("option \"%s\" names column \"%s\", which is not an input", name, key));
		(void) JsonbIteratorNext(&iterator, &value, true);
		set_value(column, &value);
	}
}

/*
 * Returns the canonical zone name. Rejects "+02" and "UTC+2": the server follows POSIX and puts
 * them west of Greenwich, which is rarely intended.
 */
static const char *
resolve_time_zone_name(const char *name)
{
	pg_tz *zone = lookup_time_zone(name);

	if (strchr(name, '/') == NULL && strpbrk(name, "+-") && strpbrk(name, "123456789"))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" could be east or west of Greenwich", name),
				errhint("Option \"time_zone\" takes a name from pg_timezone_names. For a fixed "
						"offset of two hours east, use Etc/GMT-2."));
	return pg_get_timezone_name(zone);
}

static void
apply_options(Schema *schema, const TrainOptions *options, bool has_time_zone)
{
	const char *zone = resolve_time_zone_name(options->time_zone ? options->time_zone : "UTC");

	schema->time_zone = has_time_zone ? zone : "";

	/* Indicators, and the columns that option aggregate omits, are explicitly means. */
	for (int i = 0; i < schema->column_count; i++)
		if (options->aggregate != NULL || schema->columns[i].category != NULL)
			schema->columns[i].aggregate = AGGREGATE_MEAN;
	apply_option(schema, "aggregate", options->aggregate, set_aggregate);
	apply_option(schema, "units", options->units, set_unit);
	apply_option(schema, "missing", options->missing, set_sentinels);
}

static bool
contains_name(const List *names, const char *name)
{
	ListCell *cell;

	foreach (cell, names)
		if (strcmp(lfirst(cell), name) == 0)
			return true;
	return false;
}

/* role_name completes the error message, as in "a known_ahead column". */
static void
check_covariate_names(const Schema *schema, TupleDesc columns, const List *names,
					  const char *role_name, const char *source)
{
	ListCell *cell;

	foreach (cell, names)
	{
		const char *name = lfirst(cell);

		CHECK_FOR_INTERRUPTS();
		(void) columns_require(columns, name, source);
		reject_conflicting_roles(name, schema->columns[TARGET_COLUMN].name,
								 psprintf("the target and %s", role_name));
		reject_conflicting_roles(name, schema->series_column,
								 psprintf("the series column and %s", role_name));
	}
}

/* Adds the column at index if it is a number, or is named in known_ahead or categorical. */
static void
add_covariate(Schema *schema, TupleDesc columns, int index, const List *known_ahead,
			  const List *categorical, const char *source)
{
	Form_pg_attribute attribute = TupleDescAttr(columns, index);
	const char *name = pstrdup(NameStr(attribute->attname));

	if (attribute->attisdropped || strcmp(name, schema->series_column) == 0 ||
		strcmp(name, schema->columns[TARGET_COLUMN].name) == 0)
		return;

	Oid type = getBaseType(attribute->atttypid);
	ColumnRole role =
		contains_name(known_ahead, name) ? ROLE_FUTURE_COVARIATE : ROLE_PAST_COVARIATE;

	if (contains_name(categorical, name) ||
		(role == ROLE_FUTURE_COVARIATE && categories_is_label_type(type)))
	{
		(void) categories_require_column(columns, name, source);
		add_column(schema, columns, name, role, source)->category = PLACEHOLDER_CATEGORY;
	}
	else if (role == ROLE_FUTURE_COVARIATE || is_number_type(type))
	{
		(void) columns_require_number(columns, name, source);
		(void) add_column(schema, columns, name, role, source);
	}
}

Schema *
build_schema(TupleDesc columns, const ColumnChoice *choice, const TrainOptions *options,
			 const char *source)
{
	Schema *schema = palloc0(sizeof(Schema));

	schema->series_column = choice->series_column != NULL ? choice->series_column : "";
	if (choice->series_column != NULL)
		(void) columns_require(columns, choice->series_column, source);
	schema->time_column =
		choice->time_column != NULL
			? choice->time_column
			: find_only_time_column(columns, schema->series_column, choice->target, source);

	Field time_field = columns_require_time(columns, schema->time_column, source);

	schema->columns = palloc(sizeof(ColumnSpec) * Min(columns->natts, MAX_COLUMNS));
	(void) columns_require_number(columns, choice->target, source);
	(void) add_column(schema, columns, choice->target, ROLE_TARGET, source);
	reject_conflicting_roles(schema->time_column, schema->series_column,
							 "the time column and the series column");
	reject_conflicting_roles(choice->target, schema->series_column,
							 "the target and the series column");
	check_covariate_names(schema, columns, choice->known_ahead, "a known_ahead column", source);
	check_covariate_names(schema, columns, options->categorical, "a categorical column", source);
	for (int i = 0; i < columns->natts; i++)
		add_covariate(schema, columns, i, choice->known_ahead, options->categorical, source);
	apply_options(schema, options, time_field.type == TIMESTAMPTZOID);
	return schema;
}

void
report_ignored_columns(TupleDesc columns, const Schema *schema)
{
	StringInfoData names;
	int count = 0;

	initStringInfo(&names);
	for (int i = 0; i < columns->natts; i++)
	{
		const char *name = NameStr(TupleDescAttr(columns, i)->attname);

		if (strcmp(name, schema->time_column) != 0 && strcmp(name, schema->series_column) != 0 &&
			find_column_spec(schema, name) == NULL)
			appendStringInfo(&names, "%s\"%s\"", count++ > 0 ? ", " : "", name);
	}
	if (count > 0)
		ereport(NOTICE,
				errmsg_plural("column %s is ignored, because it is not numeric",
							  "columns %s are ignored, because they are not numeric", count,
							  names.data),
				errhint("To use a text or enum column, name it in known_ahead or in option "
						"\"categorical\". Cast a number that is stored as text."));
}
