/*
 * test_cron.c
 *		Jobs on the real pg_cron, for models in its database ("postgres") and in another ("flood").
 */
#include <string.h>

#include "cluster/harness.h"

#define QUOTED_MODEL_NAME "$n$'); DROP TABLE gauge; -- \\ $$ \"Buzău\" %s\n$n$"
#define QUOTED_SCHEMA "\"River Tools; x.y\""
#define EVERY_MINUTE "'* * * * *'"
#define YEARLY "'0 0 1 1 *'"
#define JOB_COUNT "SELECT count(*) FROM cron.job"

static const char *const databases[] = {"postgres", "flood"};

static PGconn *
open_main_session(const char *database, const char *role)
{
	return open_session_on("main", database, role);
}

static void
train_model(PGconn *session, const char *model)
{
	run_sql(session,
			"SELECT flood_train(%s, 'TABLE gauge', 'flow_m3s', until => '2024-06-01', "
			"options => '{\"members\": 1, \"epochs\": 1}')",
			model);
}

/* Returns a superuser session in pg_cron's database. "Ana's" may use schema cron; dan may not. */
static PGconn *
set_up_cron(void)
{
	PGconn *cron = open_main_session("postgres", "postgres");

	if (strcmp(run_sql(cron, "SHOW shared_preload_libraries"), "pg_cron") != 0)
		skip();
	run_program("psql -Xq -f test/fresh.sql postgres");
	run_sql(cron, "DROP EXTENSION IF EXISTS pg_cron; DROP ROLE IF EXISTS \"Ana's\", dan, team;"
				  "CREATE ROLE \"Ana's\" LOGIN; CREATE ROLE dan LOGIN; CREATE ROLE team ROLE dan;"
				  "CREATE EXTENSION pg_cron; GRANT USAGE ON SCHEMA cron TO \"Ana's\"");
	for (int i = 0; i < 2; i++)
		run_sql(open_main_session(databases[i], "postgres"), "GRANT SELECT ON gauge TO PUBLIC");
	return cron;
}

/* All jobs are scheduled first, so that they run in the same minute. */
static void
test_jobs_run_as_owner_and_report_failures(void **state)
{
	PGconn *cron = set_up_cron();

	for (int i = 0; i < 2; i++)
	{
		PGconn *ana = open_main_session(databases[i], "Ana's");
		PGconn *admin = open_main_session(databases[i], "postgres");

		train_model(ana, QUOTED_MODEL_NAME);
		train_model(ana, "'transferred'");
		train_model(ana, "'broken'");
		run_sql(admin, "CREATE VIEW secret AS TABLE gauge; GRANT SELECT ON secret TO PUBLIC;"
					   "SELECT flood_alter('broken', 'TABLE secret'), flood_grant('broken', 'dan');"
					   "DROP VIEW secret");
		run_sql(ana, "SELECT flood_schedule('broken', " EVERY_MINUTE ")");
		run_sql(admin, "SELECT flood_schedule(%s, " EVERY_MINUTE ", " EVERY_MINUTE ")",
				QUOTED_MODEL_NAME);
		run_sql(admin, "SELECT flood_schedule('transferred', retrain => " EVERY_MINUTE "),"
					   "flood_alter('transferred', owner => 'dan')");
	}

	/* pg_cron 1.4 can miss a change that is committed while it reads the one before. */
	run_sql(cron, "SELECT pg_sleep(2); UPDATE cron.job SET active = active");
	wait_until(cron, "SELECT count(DISTINCT jobid) = 8 FROM cron.job_run_details "
					 "WHERE status IN ('succeeded', 'failed')");
	create_standby("standby", "main");

	for (int i = 0; i < 2; i++)
	{
		const char *health = "SELECT model, job_problem FROM flood.health WHERE failed_job";
		PGconn *ana = open_main_session(databases[i], "Ana's");

		assert_string_equal(run_sql(open_main_session(databases[i], "postgres"),
									"SELECT trained_by FROM flood.versions "
									"WHERE version = 2 ORDER BY model"),
							"Ana's\ndan");
		assert_string_equal(
			run_sql(ana, "SELECT bool_and(model = %s) FROM flood.latest", QUOTED_MODEL_NAME), "t");
		assert_contains(run_sql(ana, "%s", health), "relation \"secret\" does not exist");
		assert_string_equal(run_sql(open_session_on("standby", databases[i], "dan"), "%s", health),
							"broken|issue job failed");
	}
}

static void
check_job_lifecycle(PGconn *cron, const char *database)
{
	const char *jobs = "SELECT task, schedule, role, state FROM flood.jobs ORDER BY task";
	PGconn *ana = open_main_session(database, "Ana's");

	train_model(ana, "'m'");
	run_sql(ana, "BEGIN; SELECT flood_schedule('m', " YEARLY "); ROLLBACK");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");
	assert_contains(try_sql(ana, "BEGIN; SELECT flood_schedule('m', 'often')").message,
					"invalid schedule");
	assert_string_equal(try_sql(ana, "ROLLBACK; SELECT flood_schedule('m')").sqlstate, "22004");
	assert_string_equal(try_sql(ana, "SELECT flood_schedule('m', repeat('*', 9999))").sqlstate,
						"22023");

	run_sql(ana, "SELECT flood_schedule('m', " YEARLY "), flood_schedule('m', NULL, '1 0 1 1 *')");
	run_sql(ana, "BEGIN; SAVEPOINT s; SELECT flood_drop('m'); ROLLBACK TO s; COMMIT");
	assert_string_equal(run_sql(ana, "%s", jobs),
						"issue|0 0 1 1 *|Ana's|scheduled\nretrain|1 0 1 1 *|Ana's|scheduled");
	run_sql(ana, "SELECT flood_schedule('m', retrain => '')");
	assert_string_equal(run_sql(cron, JOB_COUNT), "1");

	/* As after a restore into another cluster. */
	run_sql(cron, "DELETE FROM cron.job");
	assert_string_equal(run_sql(ana, "SELECT job_problem FROM flood.health"), "issue job missing");
	run_sql(ana, "SELECT flood_schedule('m')");
	assert_string_equal(run_sql(ana, "SELECT failed_job FROM flood.health"), "f");
	run_sql(ana, "SELECT flood_unschedule('m'), flood_unschedule('m')");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");
	run_sql(ana, "SELECT flood_schedule('m', " YEARLY ", " YEARLY ")");
	run_sql(ana, "SELECT flood_drop('m')");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");
}

static void
check_group_as_owner(PGconn *cron, const char *database)
{
	PGconn *admin = open_main_session(database, "postgres");
	PGconn *dan = open_main_session(database, "dan");

	train_model(admin, "'m'");
	run_sql(admin, "SELECT flood_schedule('m', " YEARLY ")");
	run_sql(admin, "SELECT flood_alter('m', owner => 'team')");
	assert_contains(get_session_notices(admin), "jobs of model \"m\" have stopped");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");

	assert_contains(try_sql(dan, "SELECT flood_schedule('m')").message, "GRANT USAGE ON SCHEMA");
	run_sql(cron, "GRANT USAGE ON SCHEMA cron TO dan");
	run_sql(dan, "SELECT flood_schedule('m')");
	assert_string_equal(run_sql(cron, "SELECT username FROM cron.job"), "dan");
	run_sql(cron, "REVOKE USAGE ON SCHEMA cron FROM dan");
	run_sql(dan, "SELECT flood_drop('m')");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");
}

static void
test_jobs_track_model_changes_transactionally(void **state)
{
	PGconn *cron = set_up_cron();

	for (int i = 0; i < 2; i++)
	{
		check_job_lifecycle(cron, databases[i]);
		check_group_as_owner(cron, databases[i]);
	}
}

/* Runs the job's command without encoding conversion, as a pg_cron background worker does. */
static void
test_jobs_work_in_another_database_encoding(void **state)
{
	PGconn *cron = set_up_cron();

	run_sql(cron, "CREATE DATABASE latin ENCODING 'LATIN2' TEMPLATE template0");
	run_program("psql -Xq -f test/fresh.sql latin");

	PGconn *latin = open_main_session("latin", "postgres");

	train_model(latin, "U&'Buz\\0103u'");
	run_sql(latin, "SELECT flood_schedule(model, " YEARLY ") FROM flood.models");
	assert_contains(run_sql(latin, "%s", run_sql(cron, "SELECT command FROM cron.job")), ",1,1,0,");
	run_sql(latin, "SELECT flood_drop(model) FROM flood.models; DROP EXTENSION pg_flood");
	assert_string_equal(run_sql(cron, JOB_COUNT), "0");
	run_sql(cron, "DROP DATABASE latin (FORCE)");
}

/* Runs the jobs' commands as pg_cron does, without the extension's schema on the search_path. */
static void
check_drop_removes_jobs(PGconn *cron, const char *database, const char *drop)
{
	PGconn *admin = open_main_session(database, "postgres");

	run_sql(admin,
			"DROP EXTENSION IF EXISTS pg_flood; CREATE SCHEMA IF NOT EXISTS " QUOTED_SCHEMA ";"
			"CREATE EXTENSION pg_flood SCHEMA " QUOTED_SCHEMA ";"
			"SET search_path = public, " QUOTED_SCHEMA);
	train_model(admin, "'m'");
	run_sql(admin, "SELECT flood_schedule('m', " YEARLY ", " YEARLY "); RESET search_path");
	assert_contains(
		run_sql(
			admin, "%s",
			run_sql(
				cron,
				"SELECT string_agg(command, ';' ORDER BY jobname ~ 'manual' DESC, jobname DESC) "
				"FROM cron.job")),
		"(m,2,1,0,");

	run_sql(admin, "BEGIN; %s; ROLLBACK", drop);
	run_sql(admin, "BEGIN; SAVEPOINT s; %s; ROLLBACK TO s; COMMIT", drop);
	run_sql(admin, "CREATE SCHEMA other; DROP SCHEMA other");
	assert_string_equal(run_sql(cron, JOB_COUNT), "3");
	run_sql(admin, "%s", drop);
	assert_string_equal(run_sql(cron, "SELECT jobname FROM cron.job"), "flood_issue manual");
}

static void
test_jobs_work_in_any_schema_and_drop_with_extension(void **state)
{
	PGconn *cron = set_up_cron();

	run_sql(cron, "SELECT cron.schedule('flood_issue manual', " YEARLY ", 'SELECT 1')");
	for (int i = 0; i < 2; i++)
	{
		check_drop_removes_jobs(cron, databases[i], "DROP EXTENSION pg_flood");
		check_drop_removes_jobs(cron, databases[i], "DROP SCHEMA " QUOTED_SCHEMA " CASCADE");
		check_drop_removes_jobs(cron, databases[i],
								"ALTER SCHEMA " QUOTED_SCHEMA " OWNER TO dan; SET ROLE dan;"
								"DROP SCHEMA " QUOTED_SCHEMA " CASCADE");
	}
}

/* The plan of the internal statement that returns job states would expose those of all models. */
static void
test_job_state_plan_is_not_sent_to_grantee(void **state)
{
	set_up_cron();

	PGconn *ana = open_main_session("flood", "Ana's");
	PGconn *dan = open_main_session("flood", "dan");

	train_model(ana, "'m'");
	run_sql(ana, "SELECT flood_schedule('m', " YEARLY "), flood_grant('m', 'dan')");
	run_sql(dan, "SET client_min_messages = log; SET debug_print_plan = on");
	run_sql(dan, "SELECT flood.get_job_state('m', 'issue')");

	const char *own_plan = strstr(get_session_notices(dan), "PLANNEDSTMT");

	assert_non_null(own_plan);
	assert_null(strstr(own_plan + 1, "PLANNEDSTMT"));
	run_sql(ana, "SELECT flood_drop('m')");
}

/* Inserts count finished runs for every job. message is a SQL expression. */
static void
insert_runs(PGconn *cron, int count, const char *status, const char *message)
{
	run_sql(cron,
			"INSERT INTO cron.job_run_details (jobid, runid, status, return_message, end_time) "
			"SELECT jobid, nextval('cron.runid_seq'), '%s', %s, now() "
			"FROM cron.job, generate_series(1, %d)",
			status, message, count);
}

static void
test_schedule_preserves_state_of_other_job(void **state)
{
	const char *states = "SELECT string_agg(state, ' ' ORDER BY task) FROM flood.jobs";
	PGconn *cron = set_up_cron();

	for (int i = 0; i < 2; i++)
	{
		PGconn *admin = open_main_session(databases[i], "postgres");

		train_model(admin, "'m'");
		run_sql(admin, "SELECT flood_schedule('m', " YEARLY ")");
		insert_runs(cron, 1, "failed", "'job error'");
		run_sql(admin, "SELECT flood_schedule('m', retrain => " YEARLY ")");
		assert_string_equal(run_sql(admin, "%s", states), "failed scheduled");
		run_sql(cron, "UPDATE cron.job SET active = false WHERE jobname ^@ 'flood_issue'");
		run_sql(admin, "SELECT flood_schedule('m', retrain => '1 0 1 1 *')");
		run_sql(admin, "SELECT flood_alter('m', owner => 'dan')");
		assert_string_equal(run_sql(admin, "%s", states), "paused scheduled");

		const char *message = try_sql(admin, "SELECT flood_schedule('m', 'every hour')").message;

		assert_contains(message, "could not schedule model \"m\"");
		assert_null(strstr(message, "SELECT"));
		run_sql(admin, "SELECT flood_drop('m')");
	}
}

/* A background worker of pg_cron logs its message in the encoding of the job's database. */
static void
test_job_message_of_any_encoding_is_readable(void **state)
{
	const char *error = "SELECT encode(convert_to(error, 'UTF8'), 'escape') FROM flood.jobs";
	PGconn *cron = set_up_cron();

	run_sql(cron, "CREATE DATABASE latin ENCODING 'LATIN2' TEMPLATE template0");
	run_program("psql -Xq -f test/fresh.sql latin");

	PGconn *latin = open_main_session("latin", "postgres");

	train_model(latin, "'m'");
	run_sql(latin, "SELECT flood_schedule('m', " YEARLY ")");
	run_sql(cron, "CREATE FUNCTION raw_text(bytea) RETURNS text LANGUAGE internal AS 'byteasend'");
	insert_runs(cron, 1, "failed", "raw_text('Buz\\343u')");
	assert_string_equal(run_sql(latin, "%s", error), "Buz\\304\\203u");
	insert_runs(cron, 1, "failed", "U&'Buz\\0103u \\20AC'");
	assert_string_equal(run_sql(latin, "%s", error), "Buz\\304\\203u \\\\xE2\\\\x82\\\\xAC");
	run_sql(latin, "SELECT flood_drop('m')");
	run_sql(cron, "DROP DATABASE latin (FORCE)");
}

static void
test_job_state_supports_concurrent_readers(void **state)
{
	PGconn *readers[12];

	set_up_cron();
	for (int i = 0; i < 12; i++)
		readers[i] = open_session();
	train_model(readers[0], "'m'");
	run_sql(readers[0], "SELECT flood_schedule('m', " YEARLY ")");
	for (int round = 0; round < 10; round++)
	{
		for (int i = 0; i < 12; i++)
			start_sql(readers[i], "SELECT state FROM flood.jobs");
		for (int i = 0; i < 12; i++)
			assert_string_equal(finish_sql(readers[i]).rows, "scheduled");
	}
	run_sql(readers[0], "SELECT flood_drop('m')");
}

/* The retraining job has never run, so no backward scan of the runs could stop early. */
static void
test_job_state_reads_one_run_for_each_job(void **state)
{
	const char *states = "SELECT string_agg(state, ' ' ORDER BY task) FROM flood.jobs";
	PGconn *cron = set_up_cron();

	train_model(cron, "'m'");
	run_sql(cron, "SELECT flood_schedule('m', " YEARLY ")");
	insert_runs(cron, 20000, "succeeded", "'1 row'");
	run_sql(cron, "ANALYZE cron.job_run_details; SELECT flood_schedule('m', NULL, " YEARLY ")");

	PGconn *reader = open_main_session("postgres", "postgres");

	assert_string_equal(run_sql(reader, "BEGIN; %s", states), "succeeded scheduled");
	assert_string_equal(run_sql(reader,
								"SELECT seq_tup_read + idx_tup_fetch < 20 "
								"FROM pg_stat_xact_all_tables WHERE relname = 'job_run_details'"),
						"t");

	/* As after a restore of pg_cron's database. */
	run_sql(reader, "DROP INDEX cron.job_run_details_flood_idx");
	assert_string_equal(run_sql(reader, "%s", states), "succeeded scheduled");
	run_sql(reader, "ROLLBACK; SELECT flood_drop('m')");
}

static void
test_schedule_error_explains_missing_pg_cron(void **state)
{
	const char *schedule = "SELECT flood_schedule('m', " YEARLY ")";
	PGconn *cron = set_up_cron();
	PGconn *session = open_session();

	train_model(session, "'m'");
	run_sql(session, "%s", schedule);
	run_sql(cron, "DROP EXTENSION pg_cron");
	assert_contains(try_sql(session, "%s", schedule).message, "CREATE EXTENSION pg_cron");

	run_program("echo \"shared_preload_libraries = ''\" >>%s/data/postgresql.conf",
				get_cluster_directory("main"));
	restart_cluster("main");
	session = open_session();
	assert_contains(try_sql(session, "%s", schedule).message, "shared_preload_libraries");
	assert_contains(run_sql(session, "SELECT flood_issue('m'); SELECT status FROM flood.health"),
					"jobs unknown");
	run_sql(session, "SELECT flood_drop('m')");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		/* Must run first, before pg_cron has been dropped. */
		cluster_test(test_jobs_run_as_owner_and_report_failures),
		cluster_test(test_jobs_track_model_changes_transactionally),
		cluster_test(test_jobs_work_in_another_database_encoding),
		cluster_test(test_jobs_work_in_any_schema_and_drop_with_extension),
		cluster_test(test_job_state_plan_is_not_sent_to_grantee),
		cluster_test(test_schedule_preserves_state_of_other_job),
		cluster_test(test_job_message_of_any_encoding_is_readable),
		cluster_test(test_job_state_supports_concurrent_readers),
		cluster_test(test_job_state_reads_one_run_for_each_job),
		/* Must run last, because it unloads pg_cron. */
		cluster_test(test_schedule_error_explains_missing_pg_cron),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
