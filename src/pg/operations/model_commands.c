/*
 * model_commands.c
 *		The commands that alter, promote, share and drop a model.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"

#include "pg/catalog/version_insert.h"
#include "pg/common/arguments.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/query_capture.h"
#include "pg/ingest/weather_loader.h"
#include "pg/operations/schedule.h"
#include "pg/storage/table_access.h"
#include "pg/storage/role_type.h"

/* The current time minus the retention must be a valid timestamp. */
#define MAX_RETENTION_YEARS 1000

PG_FUNCTION_INFO_V1(flood_alter);
PG_FUNCTION_INFO_V1(flood_promote);
PG_FUNCTION_INFO_V1(flood_grant);
PG_FUNCTION_INFO_V1(flood_revoke);
PG_FUNCTION_INFO_V1(flood_drop);

static void
alter_query(const char *name, QueryPurpose purpose, const char *text, Oid owner)
{
	const Schema *schema = &model_open_for_update(name)->forecaster->schema;
	QuerySpec spec = query_capture(text, purpose, name, owner);

	if (purpose == QUERY_MAIN)
		dataset_check_query(query_open(&spec), schema);
	else if (text[0] != '\0')
		weather_check(query_open(&spec), schema, time_grid_create(schema));
	store_query(name, &spec, true);
}

static Oid
resolve_new_owner(const char *role)
{
	Oid owner = get_role_oid(role, false);

	if (!role_can_set(owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be able to SET ROLE \"%s\"", role),
				errdetail("A model's queries run with its owner's privileges."));
	return owner;
}

static void
change_owner(const char *name, Oid owner)
{
	DatumList parameters = datum_list_create_with_text(name);

	datum_list_add_text(&parameters, role_get_name(owner));
	tables_execute("SELECT flood.change_owner($1, $2::flood.role)", &parameters);
	schedule_change_owner(name, owner);
}

static void
alter_retention(const char *name, Interval *retention)
{
	Interval zero_interval = {0};
	Interval max_retention = {.month = MAX_RETENTION_YEARS * MONTHS_PER_YEAR};
	DatumList parameters = datum_list_create_with_text(name);

	if (retention->month < 0 || retention->day < 0 || retention->time < 0 ||
		DatumGetBool(DirectFunctionCall2(interval_eq, IntervalPGetDatum(retention),
										 IntervalPGetDatum(&zero_interval))) ||
		DatumGetBool(DirectFunctionCall2(interval_gt, IntervalPGetDatum(retention),
										 IntervalPGetDatum(&max_retention))))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg(
				"retention must be positive and at most %d years, not \"%s\"", MAX_RETENTION_YEARS,
				DatumGetCString(DirectFunctionCall1(interval_out, IntervalPGetDatum(retention)))));
	datum_list_add_pointer(&parameters, INTERVALOID, retention);
	tables_execute("UPDATE flood.model SET retention = $2 WHERE model = $1", &parameters);
}

static void
alter_keep_versions(const char *name, int keep_versions)
{
	DatumList parameters = datum_list_create_with_text(name);

	if (keep_versions < 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("keep_versions must be at least 1, not %d", keep_versions));
	datum_list_add_int(&parameters, keep_versions);
	tables_execute("UPDATE flood.model SET keep_versions = $2 WHERE model = $1", &parameters);
}

Datum
flood_alter(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	Oid owner = access_lock(name, LOCK_MODEL).owner;

	if (!PG_ARGISNULL(3))
	{
		access_lock(name, LOCK_ARCHIVE);
		owner = resolve_new_owner(NameStr(*PG_GETARG_NAME(3)));
	}
	if (!PG_ARGISNULL(1))
		alter_query(name, QUERY_MAIN, argument_get_text(fcinfo, 1), owner);
	if (!PG_ARGISNULL(2))
		alter_query(name, QUERY_WEATHER, argument_get_text(fcinfo, 2), owner);
	if (!PG_ARGISNULL(4))
		alter_retention(name, PG_GETARG_INTERVAL_P(4));
	if (!PG_ARGISNULL(5))
		alter_keep_versions(name, PG_GETARG_INT32(5));

	/* Change the owner last, since the caller may lose access. */
	if (!PG_ARGISNULL(3))
		change_owner(name, owner);
	PG_RETURN_VOID();
}

/* Locks the model named by the first argument, and runs sql with the call's arguments. */
static Datum
run_model_command(FunctionCallInfo fcinfo, const char *sql)
{
	DatumList parameters = {0};

	access_lock(access_get_name_argument(fcinfo, 0), LOCK_MODEL);
	for (int i = 0; i < PG_NARGS(); i++)
		datum_list_add(&parameters, get_fn_expr_argtype(fcinfo->flinfo, i), PG_GETARG_DATUM(i),
					   PG_ARGISNULL(i));
	tables_execute(sql, &parameters);
	PG_RETURN_VOID();
}

Datum
flood_promote(PG_FUNCTION_ARGS)
{
	return run_model_command(fcinfo, "SELECT flood.promote_version($1, $2)");
}

Datum
flood_grant(PG_FUNCTION_ARGS)
{
	return run_model_command(fcinfo, "SELECT flood.add_grantee($1, $2)");
}

Datum
flood_revoke(PG_FUNCTION_ARGS)
{
	return run_model_command(fcinfo, "SELECT flood.remove_grantee($1, $2)");
}

/*
 * Deletes from all tables in one statement, under a snapshot taken after both locks. A leftover row
 * would belong to the next model created with this name.
 */
Datum
flood_drop(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	DatumList parameters = datum_list_create_with_text(name);

	access_lock(name, LOCK_MODEL);
	access_lock(name, LOCK_ARCHIVE);
	schedule_remove(name);

	NullableDatum delete_sql = tables_execute(
		"SELECT 'WITH ' || string_agg(format('%I AS (DELETE FROM flood.%1$I WHERE model = $1)', "
		"relname), ', ') || ' SELECT 1' "
		"FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attname = 'model' "
		"WHERE c.oid = ANY ((SELECT extconfig FROM pg_extension WHERE extname = "
		"'pg_flood')::oid[])",
		&parameters);

	tables_execute(TextDatumGetCString(delete_sql.value), &parameters);
	PG_RETURN_VOID();
}

/* Release 0.1.0's SQL names this symbol, and pg_upgrade requires it to exist. */
PG_FUNCTION_INFO_V1(flood_change_model);
Datum
flood_change_model(PG_FUNCTION_ARGS)
{
	tables_require_current_version();
	PG_RETURN_VOID();
}
