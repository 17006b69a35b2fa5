/*
 * job_state.c
 *		The last run of each job, from pg_cron's tables.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "pg/common/arguments.h"
#include "pg/common/encoding.h"
#include "pg/operations/cron_executor.h"
#include "pg/operations/job_state.h"
#include "pg/storage/table_access.h"
#include "pg/storage/model_acl.h"

#define INDEX_NAME "job_run_details_flood_idx"
#define INDEX_EXISTS "to_regclass('cron." INDEX_NAME "') IS NOT NULL"
#define FINISHED_RUNS "FROM cron.job_run_details WHERE status IN ('succeeded', 'failed')"

/* The table lock serializes two sessions that both found the index missing. */
static const char create_index_sql[] =
	"DO $$BEGIN IF NOT " INDEX_EXISTS " THEN "
	"LOCK cron.job_run_details IN SHARE ROW EXCLUSIVE MODE; "
	"CREATE INDEX IF NOT EXISTS " INDEX_NAME " ON cron.job_run_details (jobid, runid); "
	"END IF; END$$; SELECT 'done'::text";

/*
 * A JSON object of each job's last run, keyed by job name and role. Messages may be in any
 * database's encoding, so they must pass through flood_decode_job_message.
 *
 * The range on jobid keeps the planner from scanning the primary key backwards, which reads the
 * whole table for a job that has never run. pg_dump omits the index, so after a restore one scan
 * serves all jobs until flood_schedule creates it again.
 */
static const char last_runs_sql[] =
	"WITH scanned AS MATERIALIZED (SELECT jsonb_object_agg(jobid, runid) AS runids FROM ("
	"SELECT jobid, max(runid) AS runid " FINISHED_RUNS " AND jobid IS NOT NULL GROUP BY jobid) r) "
	"SELECT coalesce(jsonb_object_agg(jobname || j.username, jsonb_build_object("
	"'state', CASE WHEN active THEN coalesce(status, 'scheduled') ELSE 'paused' END, "
	"'last_run_at', extract(epoch FROM end_time), 'encoding', getdatabaseencoding(), "
	"'error', CASE status WHEN 'failed' THEN return_message END)), '{}')::text "
	"FROM cron.job j LEFT JOIN LATERAL (SELECT * FROM cron.job_run_details WHERE runid = "
	"CASE WHEN " INDEX_EXISTS " THEN (SELECT runid " FINISHED_RUNS
	" AND jobid BETWEEN j.jobid AND j.jobid ORDER BY jobid DESC, runid DESC LIMIT 1) "
	"ELSE ((SELECT runids FROM scanned) ->> j.jobid::text)::bigint END LIMIT 1) run ON true "
	"WHERE jobname::text ~ '^flood_(issue|retrain) [0-9a-f]{32}$'";

void
job_state_create_index(void)
{
	cron_execute(create_index_sql, CRON_COMMIT | CRON_OPTIONAL);
}

/* Called by the upgrade script. Does nothing in a database without jobs. */
PG_FUNCTION_INFO_V1(flood_index_job_runs);
Datum
flood_index_job_runs(PG_FUNCTION_ARGS)
{
	if (!tables_execute("SELECT true FROM flood.job LIMIT 1", &(DatumList){0}).isnull)
		job_state_create_index();
	PG_RETURN_VOID();
}

/*
 * A message is in pg_cron's encoding if the job ran over a connection, and in this database's if it
 * ran in a background worker. UTF-8 is tried first, since other text is seldom valid UTF-8.
 */
PG_FUNCTION_INFO_V1(flood_decode_job_message);
Datum
flood_decode_job_message(PG_FUNCTION_ARGS)
{
	const char *message = argument_get_text(fcinfo, 0);
	int cron_encoding = pg_char_to_encoding(NameStr(*PG_GETARG_NAME(1)));
	int encoding = cron_encoding == PG_UTF8 ? GetDatabaseEncoding() : cron_encoding;

	if (!PG_VALID_BE_ENCODING(encoding))
		encoding = GetDatabaseEncoding();
	if (encoding_is_valid(message, PG_UTF8))
		encoding = PG_UTF8;
	PG_RETURN_TEXT_P(cstring_to_text(encoding_convert(message, encoding)));
}

/*
 * Returns the result of last_runs_sql, cached per call site. It is SQL NULL if pg_cron is
 * unreachable.
 */
static const NullableDatum *
get_last_runs(FmgrInfo *flinfo)
{
	if (flinfo->fn_extra == NULL)
	{
		tables_require_current_version();

		const char *json = cron_execute(last_runs_sql, CRON_OPTIONAL);
		MemoryContext old_context = MemoryContextSwitchTo(flinfo->fn_mcxt);
		NullableDatum *runs = palloc0(sizeof(NullableDatum));

		runs->isnull = json == NULL;
		if (json != NULL)
			runs->value = DirectFunctionCall1(jsonb_in, CStringGetDatum(json));
		flinfo->fn_extra = runs;
		MemoryContextSwitchTo(old_context);
	}
	return flinfo->fn_extra;
}

PG_FUNCTION_INFO_V1(flood_job_state);
Datum
flood_job_state(PG_FUNCTION_ARGS)
{
	char *name = access_get_name_argument(fcinfo, 0);
	bool is_owner = access_check(name, ACCESS_FORECAST).is_owner;
	const NullableDatum *runs = get_last_runs(fcinfo->flinfo);
	DatumList parameters = datum_list_create_with_text(name);

	datum_list_add_text(&parameters, argument_get_text(fcinfo, 1));
	datum_list_add(&parameters, JSONBOID, runs->value, runs->isnull);
	datum_list_add_bool(&parameters, is_owner);

	NullableDatum state =
		tables_execute("SELECT flood.find_job_state($1, $2, $3, $4)", &parameters);

	fcinfo->isnull = state.isnull;
	return state.value;
}
