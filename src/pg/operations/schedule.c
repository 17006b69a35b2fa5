/*
 * schedule.c
 *		flood_schedule, and synchronizing pg_cron's jobs with table flood.job.
 */
#include "postgres.h"

#include "access/xact.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "pg/common/arguments.h"
#include "pg/operations/cron_executor.h"
#include "pg/operations/job_state.h"
#include "pg/operations/schedule.h"
#include "pg/storage/table_access.h"
#include "pg/storage/model_acl.h"
#include "pg/storage/role_type.h"

#define MAX_SCHEDULE_BYTES 256

PG_FUNCTION_INFO_V1(flood_schedule);
PG_FUNCTION_INFO_V1(flood_unschedule);
PG_FUNCTION_INFO_V1(flood_watch_commit);

/* Whether this transaction must synchronize jobs at commit, and for which models. */
static bool is_sync_pending = false;
static List *pending_models = NIL;

static char *
build_job_statements(const char *model)
{
	DatumList parameters = datum_list_create_with_text(model);

	return TextDatumGetCString(
		tables_execute("SELECT flood.build_job_statements($1)", &parameters).value);
}

static char *
build_unschedule_all_sql(void)
{
	return psprintf("SELECT count(cron.unschedule(jobid))::text FROM cron.job WHERE database = %s "
					"AND jobname ~ '^flood_(issue|retrain) [0-9a-f]{32}$'",
					quote_literal_cstr(get_database_name(MyDatabaseId)));
}

/* Transaction callback. It rereads flood.job, since a savepoint may have been rolled back. */
static void
sync_pending_jobs(XactEvent event, void *argument)
{
	bool was_sync_pending = is_sync_pending;
	List *models = pending_models;
	ListCell *cell;

	is_sync_pending = false;
	pending_models = NIL;
	if (!was_sync_pending || (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE))
		return;

	bool is_dropped = !OidIsValid(get_extension_oid("pg_flood", true));

	if (event == XACT_EVENT_PRE_PREPARE && (is_dropped || models != NIL))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot PREPARE a transaction that has changed jobs in pg_cron's database"));
	if (is_dropped)
		cron_execute(build_unschedule_all_sql(), CRON_COMMIT);
	else
		foreach (cell, models)
			cron_execute(build_job_statements(lfirst(cell)), CRON_COMMIT);
}

static void
request_sync_at_commit(void)
{
	static bool is_registered = false;

	if (!is_registered)
		RegisterXactCallback(sync_pending_jobs, NULL);
	is_registered = true;
	is_sync_pending = true;
}

Datum
flood_watch_commit(PG_FUNCTION_ARGS)
{
	if (!tables_execute("SELECT true FROM flood.job LIMIT 1", &(DatumList){0}).isnull)
		request_sync_at_commit();
	PG_RETURN_VOID();
}

/*
 * Executes the model's job statements, rolling back if they run in another database. Removes the
 * context of an error, which would show the generated SQL.
 */
static void
execute_job_statements(const char *model)
{
	MemoryContext old_context = CurrentMemoryContext;
	const char *sql = build_job_statements(model);

	PG_TRY();
	{
		cron_execute(sql, 0);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(old_context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		error->context = NULL;
		if (error->sqlerrcode == ERRCODE_INVALID_PARAMETER_VALUE)
		{
			error->message = psprintf("could not schedule model \"%s\": %s", model, error->message);
			error->hint =
				"A schedule has five cron fields: '15 * * * *' is 15 minutes past every hour.";
		}
		ReThrowError(error);
	}
	PG_END_TRY();
}

/*
 * Makes the model's pg_cron jobs match flood.job. If pg_cron is in another database, this is a dry
 * run that reports errors immediately, and the statements run again at commit.
 */
static void
sync_cron_jobs(const char *model)
{
	execute_job_statements(model);
	if (!cron_is_in_other_database())
		return;
	request_sync_at_commit();

	MemoryContext old_context = MemoryContextSwitchTo(TopTransactionContext);

	pending_models = lappend(pending_models, pstrdup(model));
	MemoryContextSwitchTo(old_context);
}

void
schedule_remove(const char *model)
{
	DatumList parameters = datum_list_create_with_text(model);

	if (!tables_execute("DELETE FROM flood.job WHERE model = $1 RETURNING true", &parameters)
			 .isnull)
		sync_cron_jobs(model);
}

void
schedule_change_owner(const char *model, Oid owner)
{
	DatumList parameters = datum_list_create_with_text(model);

	datum_list_add_text(&parameters, role_get_name(owner));

	NullableDatum can_run = tables_execute("UPDATE flood.job SET role = $2::flood.role "
										   "WHERE model = $1 RETURNING flood.can_run_jobs(role)",
										   &parameters);

	if (can_run.isnull)
		return;
	if (!DatumGetBool(can_run.value))
		ereport(WARNING, errmsg("the jobs of model \"%s\" have stopped", model),
				errdetail("Role \"%s\" cannot log in to this database.", role_get_name(owner)),
				errhint("A member of that role can restart them with flood_schedule(model)."));
	sync_cron_jobs(model);
}

/* Jobs are created as a superuser, so this replaces pg_cron's own privilege check. */
static void
require_cron(void)
{
	const char *has_usage = cron_execute(
		psprintf("SELECT has_schema_privilege(%u::oid, 'cron', 'USAGE')::text", GetUserId()), 0);

	if (cron_get_database() == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("flood_schedule requires pg_cron, which is not loaded or whose database "
					   "does not exist"),
				errhint("Install it (package postgresql-%d-cron on Debian), add pg_cron to "
						"shared_preload_libraries, restart, and run CREATE EXTENSION pg_cron in "
						"database postgres. Or call flood_issue from any other scheduler.",
						PG_MAJORVERSION_NUM));
	if (has_usage == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("flood_schedule requires extension pg_cron, which has not been created"),
				errhint("A superuser can run CREATE EXTENSION pg_cron in database \"%s\".",
						cron_get_database()));
	if (strcmp(has_usage, "true") != 0)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for schema cron"),
				errhint("A superuser can run GRANT USAGE ON SCHEMA cron TO %s in database \"%s\".",
						quote_identifier(role_get_name(GetUserId())), cron_get_database()));
}

static char *
get_schedule_argument(FunctionCallInfo fcinfo, int argument, const char *argument_name)
{
	char *schedule = argument_get_text(fcinfo, argument);

	if (schedule != NULL && strlen(schedule) > MAX_SCHEDULE_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("schedule in argument \"%s\" must have at most %d bytes, not %zu",
					   argument_name, MAX_SCHEDULE_BYTES, strlen(schedule)));
	return schedule;
}

Datum
flood_schedule(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	DatumList parameters = datum_list_create_with_text(name);

	access_lock(name, LOCK_MODEL);
	datum_list_add_text(&parameters, get_schedule_argument(fcinfo, 1, "issue"));
	datum_list_add_text(&parameters, get_schedule_argument(fcinfo, 2, "retrain"));
	datum_list_add_text(&parameters, role_get_name(GetUserId()));
	require_cron();
	tables_execute("SELECT flood.put_jobs($1, $2, $3, $4::flood.role)", &parameters);
	sync_cron_jobs(name);
	job_state_create_index();
	PG_RETURN_VOID();
}

Datum
flood_unschedule(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);

	access_lock(name, LOCK_MODEL);
	schedule_remove(name);
	PG_RETURN_VOID();
}
