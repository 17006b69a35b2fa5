/*
 * series_key.c
 *		Converting a key column of any type to text that is independent of the session's settings.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "pg/common/series_key.h"
#include "pg/common/settings.h"

void
series_key_open(SeriesKey *key, TupleDesc columns, const char *name)
{
	*key = (SeriesKey){.field = columns_find(columns, name)};
	if (key->field.index < 0)
		return;

	Oid type = key->field.type;
	Oid output;
	bool is_varlena;
	char category;
	bool is_preferred;

	getTypeOutputInfo(type, &output, &is_varlena);
	fmgr_info(output, &key->output);
	get_typlenbyval(type, &key->length, &key->is_by_value);
	get_type_category_preferred(type, &category, &is_preferred);
	key->depends_on_settings = category != TYPCATEGORY_STRING && category != TYPCATEGORY_ENUM &&
							   type != INT2OID && type != INT4OID && type != INT8OID &&
							   type != NUMERICOID && type != UUIDOID;
	key->collation = TupleDescAttr(columns, key->field.index)->attcollation;
	key->is_string = category == TYPCATEGORY_STRING;
	if (key->is_string)
		key->is_canonical =
			type < FirstNormalObjectId &&
			(!OidIsValid(key->collation) || get_collation_isdeterministic(key->collation));
	else
		key->is_canonical = !key->depends_on_settings || type == BOOLOID || columns_is_time(type);
}

/* Fixes the settings that affect text I/O. Returns the GUC nest level that the caller must end. */
static int
apply_text_settings(const SeriesKey *key)
{
	int nest_level = NewGUCNestLevel();

	if (key->depends_on_settings)
	{
		settings_set_local("DateStyle", "ISO");
		settings_set_local("IntervalStyle", "postgres");
		settings_set_local("TimeZone", "UTC");
		settings_set_local("extra_float_digits", "1");
		settings_set_local("bytea_output", "hex");
	}
	return nest_level;
}

Datum
series_key_parse(const SeriesKey *key, const char *text, int32 typmod)
{
	Oid input;
	Oid io_parameter;
	int nest_level = apply_text_settings(key);

	getTypeInputInfo(key->field.type, &input, &io_parameter);

	Datum value = OidInputFunctionCall(input, pstrdup(text), io_parameter, typmod);

	AtEOXact_GUC(true, nest_level);
	return value;
}

/* Formats equal values identically: strips the padding of char(n) and trailing zeros of numeric. */
static char *
format_key(SeriesKey *key, Datum value)
{
	if (key->field.type == BPCHAROID)
		value = DirectFunctionCall1(rtrim1, value);
	else if (key->field.type == NUMERICOID)
		value = DirectFunctionCall1(numeric_trim_scale, value);
	else if (key->field.type == BOOLOID)
		return DatumGetBool(value) ? "true" : "false";
	if (!key->depends_on_settings)
		return OutputFunctionCall(&key->output, value);

	int nest_level = apply_text_settings(key);
	char *text = OutputFunctionCall(&key->output, value);

	AtEOXact_GUC(true, nest_level);
	return text;
}

static const char *
get_resolved_text(SeriesKey *key, Datum value)
{
	const char *text = format_key(key, value);

	return key->resolve != NULL ? key->resolve(key, value, text) : text;
}

/* The row type of an anonymous record is unknown until a row has been read. */
const char *
series_key_normalize(SeriesKey *key, const char *text)
{
	if (key->field.type == RECORDOID)
		return text;
	return get_resolved_text(key, series_key_parse(key, text, -1));
}

const char *
series_key_read(SeriesKey *key, const Datum *values, const bool *nulls)
{
	if (key->field.index < 0)
		return "";
	if (nulls[key->field.index])
		return NULL;

	Datum value = values[key->field.index];

	if (key->last_text != NULL &&
		datumIsEqual(value, key->last_value, key->is_by_value, key->length))
		return key->last_text;

	const char *text = get_resolved_text(key, value);
	MemoryContext row_context = MemoryContextSwitchTo(key->output.fn_mcxt);

	if (key->last_text != NULL)
	{
		pfree(key->last_text);
		if (!key->is_by_value)
			pfree(DatumGetPointer(key->last_value));
	}
	key->last_text = pstrdup(text);
	key->last_value = datumCopy(value, key->is_by_value, key->length);
	MemoryContextSwitchTo(row_context);
	return key->last_text;
}
