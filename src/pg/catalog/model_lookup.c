/*
 * model_lookup.c
 *		Opening a stored model by name.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "pg/catalog/model_cache.h"
#include "pg/catalog/model_lookup.h"
#include "pg/common/settings.h"
#include "pg/common/weights_io.h"
#include "pg/storage/role_type.h"

static TableScan
open_version_scan(const char *table, const char *name, int version)
{
	Datum keys[] = {CStringGetTextDatum(name), Int32GetDatum(version)};

	return table_scan_open(table, GetActiveSnapshot(), lengthof(keys), keys);
}

/* Returns a scan positioned on the version's row in flood.model_version. */
static TableScan
find_version(const char *name, int version)
{
	TableScan scan = open_version_scan("model_version", name, version);

	if (!table_scan_next(&scan) || table_scan_get_value(&scan, "weights").isnull)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("version %d of model \"%s\" is missing", version, name),
				errhint("Wait for any running restore to finish, or make another version live with "
						"flood_promote."));
	return scan;
}

static void
append_column_values(StringInfo text, const char *table, const char *column, const Model *model)
{
	TableScan scan = open_version_scan(table, model->name, model->version);

	while (table_scan_next(&scan))
		appendStringInfo(text, "\n%s", table_scan_get_text(&scan, column));
	table_scan_close(&scan);
}

/* A restore converts these text columns to the new encoding, but not the weights. */
static void
append_stored_names(StringInfo text, const void *model)
{
	append_column_values(text, "version_series", "series", model);
	append_column_values(text, "model_version", "inputs", model);
	append_column_values(text, "model_query", "query", model);
}

static void
read_version(Model *model)
{
	TableScan scan = find_version(model->name, model->version);
	NullableDatum until = table_scan_get_value(&scan, "until");
	NullableDatum options = table_scan_get_value(&scan, "options");
	NullableDatum rows_hash = table_scan_get_value(&scan, "rows_hash");

	model->forecaster = cache_get_forecaster(model->name, &scan, false,
											 (EncodingHints){append_stored_names, model});
	model->until = until.isnull ? DT_NOEND : DatumGetTimestampTz(until.value);
	model->nse = table_scan_get_float(&scan, "nse");
	model->skill = table_scan_get_float(&scan, "skill");
	model->options = options.isnull ? NULL : DatumGetJsonbPCopy(options.value);
	model->rows_hash = rows_hash.isnull ? 0 : DatumGetUInt64(rows_hash.value);
	table_scan_close(&scan);
}

static void
read_queries(Model *model, Oid owner)
{
	TableScan scan = open_version_scan("model_query", model->name, model->version);

	while (table_scan_next(&scan))
	{
		QuerySpec *spec = palloc(sizeof(QuerySpec));
		bool is_accepted_by_owner =
			DatumGetObjectId(table_scan_get_value(&scan, "owner").value) == owner;
		NullableDatum settings = table_scan_get_value(&scan, "settings");

		*spec = (QuerySpec){
			.text = table_scan_get_text(&scan, "query"),
			.purpose = strcmp(table_scan_get_text(&scan, "purpose"),
							  query_purpose_names[QUERY_WEATHER]) == 0
						   ? QUERY_WEATHER
						   : QUERY_MAIN,
			.series_names = model->series_names,
			.model = model->name,
			.owner = is_accepted_by_owner ? owner : InvalidOid,
			.search_path = table_scan_get_text(&scan, "search_path"),
			.time_zone = table_scan_get_text(&scan, "time_zone"),
			.date_style = table_scan_get_text(&scan, "date_style"),
			.settings =
				settings.isnull ? NIL : settings_from_array(DatumGetArrayTypeP(settings.value)),
			.is_stored = true,
			.is_redacted = !model->is_owner};
		if (spec->purpose == QUERY_WEATHER)
			model->weather = spec;
		else
			model->query = spec;
	}
	table_scan_close(&scan);
}

Model *
model_open(const char *name, ModelAccess access)
{
	ModelEntry entry = access_check(name, access);
	Model *model = palloc0(sizeof(Model));

	query_reject_recursion(name);
	model->name = pstrdup(name);
	model->version = entry.live_version;
	model->created_at = entry.created_at;
	model->is_owner = entry.is_owner;
	read_version(model);
	model->series_names = series_names_create(model->forecaster, model->name);
	read_queries(model, entry.owner);
	return model;
}

Model *
model_open_for_update(const char *name)
{
	access_lock(name, LOCK_MODEL);
	PushActiveSnapshot(GetLatestSnapshot());

	Model *model = model_open(name, ACCESS_OWNER);

	PopActiveSnapshot();
	return model;
}

Model *
model_open_queries_for_update(const char *name)
{
	ModelEntry entry = access_lock(name, LOCK_MODEL);
	Model *model = palloc(sizeof(Model));

	*model = (Model){.name = name,
					 .version = entry.live_version,
					 .is_owner = true,
					 .series_names = series_names_create(NULL, name)};
	PushActiveSnapshot(GetLatestSnapshot());
	read_queries(model, entry.owner);
	PopActiveSnapshot();
	return model;
}

static const QuerySpec *
require_owner(const QuerySpec *spec)
{
	if (!role_exists(spec->owner))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("model \"%s\" has no owner to run its query as", spec->model),
			errdetail("The owner role was dropped, or did not exist when the model was restored."),
			errhint("A superuser can read the query in flood.models, then call "
					"flood_alter(model, owner => role)."));
	return spec;
}

const QuerySpec *
model_get_query(const Model *model)
{
	if (model->query == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("model \"%s\" has no stored query", model->name),
				errdetail("Its weights were imported without argument \"query\"."),
				errhint("Store one with flood_alter(model, query => ...)."));
	return require_owner(model->query);
}

const QuerySpec *
model_get_weather(const Model *model)
{
	return model->weather == NULL ? NULL : require_owner(model->weather);
}

const Forecaster *
model_get_holdout_model(const Model *model)
{
	TableScan scan = find_version(model->name, model->version);
	const Forecaster *holdout =
		cache_get_forecaster(model->name, &scan, true, (EncodingHints){append_stored_names, model});

	table_scan_close(&scan);
	return holdout;
}

bytea *
model_get_weights(const char *name)
{
	TableScan scan = find_version(name, access_check(name, ACCESS_OWNER).live_version);
	bytea *weights = DatumGetByteaPCopy(table_scan_get_value(&scan, "weights").value);

	table_scan_close(&scan);
	return weights;
}
