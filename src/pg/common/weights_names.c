/*
 * weights_names.c
 *		Converting the column and series names in a forecaster's weights to the database's encoding.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_attribute.h"
#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "pg/common/encoding.h"
#include "pg/common/server_runtime.h"
#include "pg/common/weights_names.h"

static List *
append_non_ascii_name(List *names, const char **name)
{
	return pg_is_ascii(*name) ? names : lappend(names, name);
}

/* Returns pointers to the fields of model that hold a non-ASCII name. */
static List *
list_non_ascii_names(Forecaster *model)
{
	Schema *schema = &model->schema;
	List *names = append_non_ascii_name(NIL, &schema->time_column);

	names = append_non_ascii_name(names, &schema->series_column);
	names = append_non_ascii_name(names, &schema->time_zone);
	for (ColumnSpec *column = schema->columns; column < schema->columns + schema->column_count;
		 column++)
	{
		names = append_non_ascii_name(names, &column->name);
		if (column->category != NULL)
			names = append_non_ascii_name(names, &column->category);
		for (int i = 0; i < column->series_interval_count; i++)
			names = append_non_ascii_name(names, &column->series_intervals[i].series);
	}
	for (int i = 0; i < schema->series_schedule_count; i++)
		names = append_non_ascii_name(names, &schema->series_schedules[i].series);
	for (int i = 0; i < model->series_count; i++)
		names = append_non_ascii_name(names, &model->trained_series[i].name);
	return names;
}

static void
append_column_names(StringInfo text)
{
	Relation attributes = table_open(AttributeRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(attributes, InvalidOid, false, NULL, 0, NULL);
	HeapTuple row;

	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		const char *name = NameStr(((Form_pg_attribute) GETSTRUCT(row))->attname);

		if (!pg_is_ascii(name))
			appendStringInfo(text, "\n%s", name);
	}
	systable_endscan(scan);
	table_close(attributes, AccessShareLock);
}

/* Counts, up to limit, the names that do not occur in text when converted from encoding. */
static int
count_unmatched_names(const List *names, int encoding, const char *text, int limit)
{
	int count = 0;

	for (int i = 0; i < list_length(names) && count < limit; i++)
	{
		const char *name = encoding_try_convert(*(const char **) list_nth(names, i), encoding);

		CHECK_FOR_INTERRUPTS();
		count += name == NULL || strstr(text, name) == NULL;
	}
	return count;
}

static bool
is_all_utf8(const List *names)
{
	ListCell *cell;

	foreach (cell, names)
		if (!encoding_is_valid(*(const char **) lfirst(cell), PG_UTF8))
			return false;
	return true;
}

static int
infer_encoding(const List *names, EncodingHints evidence)
{
	MemoryContext scratch_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood names", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(scratch_context);
	int best_encoding = evidence.is_import && is_all_utf8(names) ? PG_UTF8 : GetDatabaseEncoding();
	StringInfoData text;

	initStringInfo(&text);
	if (evidence.append_text != NULL)
		evidence.append_text(&text, evidence.argument);
	if (count_unmatched_names(names, best_encoding, text.data, 1) > 0)
		append_column_names(&text);

	int min_unmatched = count_unmatched_names(names, best_encoding, text.data, PG_INT32_MAX);

	for (int encoding = 0; encoding <= PG_ENCODING_BE_LAST; encoding++)
	{
		int unmatched_count = PG_VALID_BE_ENCODING(encoding)
								  ? count_unmatched_names(names, encoding, text.data, min_unmatched)
								  : PG_INT32_MAX;

		if (unmatched_count < min_unmatched)
		{
			min_unmatched = unmatched_count;
			best_encoding = encoding;
		}
	}
	MemoryContextSwitchTo(caller_context);
	MemoryContextDelete(scratch_context);
	return best_encoding;
}

static void
warn_escaped_names(int count, bool is_recorded, int encoding)
{
	ereport(
		WARNING, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
		errmsg_plural("%d name in the weights cannot be converted to database encoding %s",
					  "%d names in the weights cannot be converted to database encoding %s", count,
					  count, GetDatabaseEncodingName()),
		is_recorded ? errdetail("They were stored in encoding %s.", pg_encoding_to_char(encoding))
					: errdetail("The weights do not record the encoding that they were stored in."),
		errhint("A series with such a name is forecast as untrained until flood_retrain has run. "
				"Passing a query to flood_import lets the encoding be inferred from its rows."));
}

const char *
weights_names_convert(Forecaster *model, EncodingHints evidence)
{
	int encoding = pg_char_to_encoding(model->name_encoding);
	bool is_recorded = PG_VALID_BE_ENCODING(encoding) && encoding != PG_SQL_ASCII;
	List *names = list_non_ascii_names(model);
	int escaped_count = 0;
	ListCell *cell;

	if (names == NIL)
		return NULL;
	if (!is_recorded)
		encoding = infer_encoding(names, evidence);
	foreach (cell, names)
	{
		const char **name = lfirst(cell);
		const char *converted = encoding_try_convert(*name, encoding);

		if (is_recorded && !encoding_is_valid(*name, encoding))
			return "a name is not valid in the recorded encoding";
		escaped_count += converted == NULL;
		*name = converted != NULL ? converted : encoding_convert(*name, encoding);
	}
	if (escaped_count > 0)
		warn_escaped_names(escaped_count, is_recorded, encoding);
	if (escaped_count > 0 || encoding != GetDatabaseEncoding())
	{
		forecaster_sort_series(&server_runtime, model);
		if (model->schema.series_schedule_count > 1)
			qsort(model->schema.series_schedules, model->schema.series_schedule_count,
				  sizeof(SeriesSchedule), compare_leading_names);
	}
	return NULL;
}
