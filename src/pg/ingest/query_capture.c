/*
 * query_capture.c
 *		Capturing the role and the settings to store with a query's text.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "pg/common/settings.h"
#include "pg/ingest/query_capture.h"
#include "pg/ingest/series_names.h"
#include "pg/storage/table_access.h"
#include "pg/storage/role_type.h"

/*
 * Rejects a query in which a temporary table shadows a permanent one. A stored query searches the
 * temporary schema last, so it would read another table than its author sees.
 */
static void
reject_shadowed_table(const QuerySpec *spec)
{
	Oid temporary_schema;
	Oid toast_schema;

	GetTempNamespaceState(&temporary_schema, &toast_schema);
	if (!OidIsValid(temporary_schema) || spec->text[0] == '\0')
		return;

	QuerySpec session_spec = {.text = spec->text, .purpose = spec->purpose};

	if (query_open(&session_spec)->reads_temporary_table &&
		!query_open(spec)->reads_temporary_table)
		ereport(ERROR, errcode(ERRCODE_AMBIGUOUS_ALIAS),
				errmsg("%s names a table that exists both as a temporary and as a permanent table",
					   query_purpose_names[spec->purpose]),
				errhint("Qualify the table name with its schema, which is pg_temp for the "
						"temporary table."));
}

/*
 * Returns the search path as schema names, since "$user" would change with the owner. pg_temp is
 * listed last; otherwise the caller's temporary schema would be searched first.
 */
static char *
resolve_search_path(void)
{
	ListCell *cell;
	StringInfoData path;

	initStringInfo(&path);
	foreach (cell, fetch_search_path(false))
		if (!isAnyTempNamespace(lfirst_oid(cell)))
			appendStringInfo(&path, "%s, ", quote_identifier(get_namespace_name(lfirst_oid(cell))));
	appendStringInfoString(&path, "pg_temp");
	return path.data;
}

static List *
capture_settings(const QuerySpec *spec)
{
	DatumList parameters = datum_list_create_with_text(spec->model);

	datum_list_add_text(&parameters, query_purpose_names[spec->purpose]);
	datum_list_add_text(&parameters, spec->text);
	datum_list_add_pointer(&parameters, TEXTARRAYOID, settings_to_array(settings_capture()));
	datum_list_add_bool(&parameters, spec->owner == GetUserId());
	return settings_from_array(DatumGetArrayTypeP(
		tables_execute("SELECT flood.choose_settings($1, $2, $3, $4, $5)", &parameters).value));
}

QuerySpec
query_capture(const char *text, QueryPurpose purpose, const char *model, Oid owner)
{
	QuerySpec spec = {.text = text,
					  .purpose = purpose,
					  .series_names = series_names_create(NULL, model),
					  .model = model,
					  .owner = role_exists(owner) ? owner : GetUserId(),
					  .search_path = resolve_search_path(),
					  .time_zone = GetConfigOptionByName("TimeZone", NULL, false),
					  .date_style = GetConfigOptionByName("DateStyle", NULL, false)};

	spec.settings = capture_settings(&spec);
	reject_shadowed_table(&spec);
	return spec;
}
