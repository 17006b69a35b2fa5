/*
 * column_lookup.c
 *		Finding columns in a row type by name.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/common/column_lookup.h"
#include "pg/common/numeric_conversion.h"

Field
columns_find(TupleDesc columns, const char *name)
{
	Field field = {.index = -1};

	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		if (column->attisdropped || strcmp(NameStr(column->attname), name) != 0)
			continue;
		if (field.index >= 0)
			ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_COLUMN),
					errmsg("two columns are named \"%s\"", name),
					errhint("Omit one of them, or rename it with AS."));
		field = (Field){i, getBaseType(column->atttypid)};
	}
	return field;
}

static char *
format_column_names(TupleDesc columns)
{
	StringInfoData names;

	initStringInfo(&names);
	for (int i = 0; i < columns->natts; i++)
		if (!TupleDescAttr(columns, i)->attisdropped)
			appendStringInfo(&names, "%s%s", names.len > 0 ? ", " : "",
							 quote_identifier(NameStr(TupleDescAttr(columns, i)->attname)));
	return names.data;
}

Field
columns_require(TupleDesc columns, const char *name, const char *input_label)
{
	Field field = columns_find(columns, name);

	if (field.index < 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
				errmsg("%s has no column \"%s\"", input_label, name),
				errdetail("Its columns are: %s.", format_column_names(columns)));
	return field;
}

bool
columns_is_time(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static Field
require_type(TupleDesc columns, const char *name, const char *input_label, bool (*is_allowed)(Oid),
			 const char *allowed_types)
{
	Field field = columns_require(columns, name, input_label);

	if (!is_allowed(field.type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of %s is of type %s", name, input_label,
					   format_type_be(field.type)),
				errhint("Cast it to %s.", allowed_types));
	return field;
}

char *
columns_format_time_hint(const char *name)
{
	return psprintf(
		"Replace column %1$s by make_date(%1$s::integer, 1, 1) AS %1$s if it is a year, "
		"by to_timestamp(%1$s) AS %1$s if it is seconds since 1970, "
		"by to_timestamp(%1$s / 1000.0) AS %1$s if it is milliseconds, "
		"or by date '2000-01-01' + %1$s::integer AS %1$s if it counts steps.",
		quote_identifier(name));
}

Field
columns_require_time(TupleDesc columns, const char *name, const char *input_label)
{
	Field field = columns_require(columns, name, input_label);

	/* There is no cast from a number to a time. */
	if (is_number_type(field.type) && field.type != BOOLOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" of %s is of type %s", name, input_label,
					   format_type_be(field.type)),
				errdetail("The time column must be of type date, timestamp or timestamptz."),
				errhint("%s", columns_format_time_hint(name)));
	return require_type(columns, name, input_label, columns_is_time,
						"date, timestamp or timestamptz");
}

Field
columns_require_number(TupleDesc columns, const char *name, const char *input_label)
{
	return require_type(columns, name, input_label, is_number_type, "a number or a boolean");
}

bool
columns_name_has_word(const char *name, const char *const *words)
{
	while (*name != '\0')
	{
		size_t length = strcspn(name, "_ ");

		for (const char *const *word = words; *word != NULL; word++)
			if (strlen(*word) == length && pg_strncasecmp(name, *word, length) == 0)
				return true;
		name += length + (name[length] != '\0');
	}
	return false;
}
