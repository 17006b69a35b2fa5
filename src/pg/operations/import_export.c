/*
 * import_export.c
 *		flood_export and flood_import.
 */
#include "postgres.h"

#include <math.h>

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "pg/catalog/version_insert.h"
#include "pg/common/arguments.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/predicate_builder.h"
#include "pg/ingest/query_capture.h"
#include "pg/ingest/weather_loader.h"
#include "pg/storage/table_access.h"
#include "pg/storage/role_type.h"

PG_FUNCTION_INFO_V1(flood_export);
PG_FUNCTION_INFO_V1(flood_import);

Datum
flood_export(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	bytea *weights = model_get_weights(name);
	Datum key = CStringGetTextDatum(name);
	TableScan rules = table_scan_open("threshold_rule", GetActiveSnapshot(), 1, &key);

	if (table_scan_next(&rules))
		ereport(NOTICE, errmsg("the levels set for model \"%s\" are not part of its weights", name),
				errhint("Set them again after flood_import. View flood.thresholds lists them."));
	table_scan_close(&rules);
	PG_RETURN_BYTEA_P(weights);
}

static void
inherited_query_error_callback(void *unused)
{
	errcontext("checking the imported weights against the model's stored queries");
	if (ERRCODE_TO_CATEGORY(geterrcode()) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
		errhint("Pass flood_import a query that returns the input columns of the weights. Remove a "
				"weather query that lacks them with flood_alter(model, weather => '').");
}

/*
 * An imported version inherits the live version's queries, so they must return the columns that its
 * weights need. Weights without future covariates inherit no weather query.
 */
static void
check_inherited_queries(const Model *live_model, NewVersion *version)
{
	static const QuerySpec no_weather = {.text = "", .purpose = QUERY_WEATHER};
	const Schema *schema = &version->training->model->schema;
	ErrorContextCallback error_callback = {error_context_stack, inherited_query_error_callback,
										   NULL};

	error_context_stack = &error_callback;
	if (version->query == NULL && live_model->query != NULL)
		dataset_check_query(query_open(model_get_query(live_model)), schema);
	if (!schema_has_future_covariates(schema))
		version->weather = &no_weather;
	else if (live_model->weather != NULL)
		weather_check(query_open(model_get_weather(live_model)), schema, time_grid_create(schema));
	error_context_stack = error_callback.previous;
}

static void
append_row_text(void *buffer, const TupleTableSlot *row)
{
	if (!row->tts_isnull[0])
		appendStringInfo(buffer, "\n%s", TextDatumGetCString(row->tts_values[0]));
}

/* Appends the query's column names, and the distinct values of each possible series column. */
static void
append_query_names(StringInfo text, const void *spec)
{
	const UserQuery *query = query_open(spec);

	for (int i = 0; i < query->columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(query->columns, i);

		appendStringInfo(text, "\n%s", NameStr(column->attname));
		if (type_is_collatable(column->atttypid) || type_is_enum(getBaseType(column->atttypid)))
			query_scan(query,
					   psprintf("SELECT DISTINCT %s::pg_catalog.text FROM %s q LIMIT %d",
								format_column_sql(NameStr(column->attname)), query->subquery,
								MAX_SERIES),
					   append_row_text, text);
	}
}

Datum
flood_import(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	TrainingResult training = {.nse = NAN, .skill = NAN};
	NewVersion version = {.provenance = PROVENANCE_IMPORTED,
						  .training = &training,
						  .until = DT_NOEND,
						  .seconds = NAN};
	EncodingHints evidence = {.is_import = true};
	QuerySpec query;

	argument_reject_null(PG_ARGISNULL(1), "weights");

	Oid owner = access_lock_model_name(name);
	const Model *live_model = role_exists(owner) ? model_open_queries_for_update(name) : NULL;

	if (!PG_ARGISNULL(2))
	{
		query = query_capture(argument_get_text(fcinfo, 2), QUERY_MAIN, name, owner);
		evidence.argument = version.query = &query;
	}
	else if (live_model != NULL && live_model->query != NULL)
		evidence.argument = model_get_query(live_model);
	if (evidence.argument != NULL)
		evidence.append_text = append_query_names;
	training.model = weights_to_forecaster(PG_GETARG_BYTEA_PP(1), evidence);

	/* Weights in a time zone that this server lacks must not become the live version. */
	(void) time_grid_create(&training.model->schema);
	if (version.query != NULL)
		dataset_check_query(query_open(version.query), &training.model->schema);
	if (live_model != NULL)
		check_inherited_queries(live_model, &version);
	PG_RETURN_INT32(store_version(name, &version));
}
