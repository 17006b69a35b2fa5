/*
 * test_catalog.c
 *		The model catalog under concurrent sessions, crashes, replication and repeated calls.
 */
#include <stdlib.h>
#include <string.h>

#include "cluster/harness.h"

#define TRAIN_WITH(options)                                                                        \
	"SELECT version FROM flood_train('m', 'SELECT * FROM gauge', 'flow_m3s', options => '" options \
	"')"
#define TRAIN TRAIN_WITH("{\"members\": 1, \"epochs\": 2}")
#define LONG_TRAINING TRAIN_WITH("{\"members\": 32, \"epochs\": 1000}")
#define NEW_ROW                                                                                    \
	"INSERT INTO gauge SELECT day + 1, rain_mm, temp_c, flow_m3s FROM gauge ORDER BY 1 DESC "      \
	"LIMIT 1"
#define FORECAST "SELECT * FROM flood_predict('m')"
#define ISSUE "SELECT flood_issue('m')"
#define VERSIONS "SELECT version, is_live FROM flood.versions ORDER BY 1"

static void
wait_for_lock(PGconn *observer, PGconn *session, bool granted)
{
	wait_until(observer,
			   "SELECT EXISTS (SELECT FROM pg_locks "
			   "WHERE locktype = 'advisory' AND pid = %d AND granted = '%d')",
			   PQbackendPID(session), granted);
}

static void
test_training_does_not_block_or_affect_readers(void **state)
{
	PGconn *reader = open_session();
	PGconn *trainer = open_session();

	run_sql(reader, TRAIN "; SET lock_timeout = '1ms'");

	const char *before = run_sql(reader, FORECAST);

	start_sql(trainer, LONG_TRAINING);
	wait_for_lock(reader, trainer, true);
	assert_string_equal(run_sql(reader, FORECAST), before);
	cancel_sql(trainer);
	assert_string_equal(finish_sql(trainer).sqlstate, "57014");

	/* The cache must not return the rolled-back weights when their version number is reused. */
	run_sql(trainer, "BEGIN; " TRAIN_WITH("{\"members\": 1, \"epochs\": 1}"));
	assert_string_not_equal(run_sql(trainer, FORECAST), before);
	assert_string_equal(run_sql(reader, FORECAST), before);
	assert_string_equal(run_sql(reader, VERSIONS), "1|t");
	assert_string_equal(run_sql(trainer, "ROLLBACK; " TRAIN), "2");
	assert_string_equal(run_sql(trainer, FORECAST), before);
}

static void
test_crash_preserves_committed_version(void **state)
{
	PGconn *session = open_session();

	run_sql(session, TRAIN "; " NEW_ROW);

	const char *before = run_sql(session, FORECAST);

	start_sql(session, LONG_TRAINING);
	wait_for_lock(open_session(), session, true);
	kill_backend(session);

	session = open_session();
	assert_string_equal(run_sql(session, "BEGIN; SELECT outcome FROM flood_retrain('m')"),
						"accepted");
	run_sql(open_session(), "CHECKPOINT");
	crash_cluster("main");

	session = open_session();
	assert_string_equal(run_sql(session, FORECAST), before);
	assert_string_equal(run_sql(session, VERSIONS), "1|t");
	assert_string_equal(run_sql(session, "SELECT version FROM flood_retrain('m')"), "2");
}

static void
test_concurrent_writers_are_serialized(void **state)
{
	PGconn *first = open_session();
	PGconn *second = open_session();

	run_sql(first, "BEGIN; " TRAIN);
	start_sql(second, TRAIN);
	wait_for_lock(first, second, false);
	run_sql(first, "COMMIT");
	assert_string_equal(finish_sql(second).rows, "2");

	run_sql(first, "BEGIN; " NEW_ROW "; SELECT flood_retrain('m')");
	start_sql(second, "SELECT version, outcome FROM flood_retrain('m')");
	wait_for_lock(first, second, false);
	run_sql(first, "COMMIT");
	assert_string_equal(finish_sql(second).rows, "3|unchanged");

	run_sql(second, "BEGIN ISOLATION LEVEL REPEATABLE READ; " VERSIONS);
	run_sql(first, "SELECT flood_set_threshold('m', 'flood', 50)");
	assert_string_equal(try_sql(second, "SELECT flood_drop('m')").sqlstate, "40001");
}

static void
test_concurrent_creation_rejects_second_role(void **state)
{
	PGconn *first = open_session();
	PGconn *second = open_session();

	run_sql(second,
			"CREATE ROLE second_role; GRANT SELECT ON gauge TO second_role; SET ROLE second_role");
	run_sql(first, "BEGIN; " TRAIN);
	start_sql(second, TRAIN);
	wait_for_lock(first, second, false);
	run_sql(first, "COMMIT");
	assert_string_equal(finish_sql(second).sqlstate, "42501");
}

/* Each call is its own transaction. The only allowed error is that the model was dropped. */
static void
test_catalog_stays_consistent_under_eight_sessions(void **state)
{
	const char *const statements[] = {
		TRAIN,
		TRAIN "; " ISSUE,
		NEW_ROW "; SELECT flood_retrain('m')",
		"SELECT flood_promote('m', 1), flood_grant('m', 'public')",
		"SELECT flood_set_threshold('m', 'high', return_period => 5); " ISSUE,
		"SELECT pg_sleep(0.1), flood_drop('m')",
		ISSUE "; TABLE flood.health",
		FORECAST "; SELECT flood_predict('m', g) OVER (ORDER BY day) FROM gauge g"};
	PGconn *sessions[8];
	int call_counts[8] = {0};

	for (int i = 0; i < 8; i++)
		start_sql(sessions[i] = open_session(), "%s", statements[i]);
	for (int running_count = 8; running_count > 0;)
		for (int i = 0; i < 8; i++)
		{
			if (sessions[i] == NULL || is_sql_running(sessions[i]))
				continue;

			SqlResult result = finish_sql(sessions[i]);

			if (strcmp(result.sqlstate, "00000") != 0)
				assert_contains(result.message, "model \"m\" does not exist");
			if (++call_counts[i] < 12)
				start_sql(sessions[i], "SELECT pg_sleep(random() / 20); %s", statements[i]);
			else
			{
				sessions[i] = NULL;
				running_count--;
			}
		}
	assert_string_equal(run_sql(open_session(),
								TRAIN "; SELECT count(*) = max(version), sum(is_live::int), "
									  "count(*) = (SELECT count(*) FROM flood.model_query) "
									  "FROM flood.versions"),
						"t|1|t");
	assert_string_equal(
		run_sql(
			open_session(), ISSUE
			"; SELECT count(*), (SELECT count(*) = 7 * count(DISTINCT (issued_at, revision)) "
			"AND bool_and(version IN (SELECT version FROM flood.versions)) FROM flood.forecasts) "
			"FROM flood.latest"),
		"7|t");
}

static void
test_standby_serves_grantee(void **state)
{
	const char *const views[] = {"thresholds", "forecasts", "latest", "risk",
								 "alerts",     "skill",     "health"};
	PGconn *primary = open_session();

	run_sql(primary, TRAIN "; CREATE ROLE dashboard LOGIN; SELECT flood_grant('m', 'dashboard')");
	run_sql(primary, "SELECT flood_set_threshold('m', 'wet', 1); " ISSUE "; " NEW_ROW "; " ISSUE);
	create_standby("standby", "main");

	PGconn *standby = open_session_on("standby", "flood", "dashboard");

	assert_string_equal(run_sql(standby, FORECAST), run_sql(primary, FORECAST));
	for (size_t i = 0; i < sizeof(views) / sizeof(views[0]); i++)
	{
		const char *rows = run_sql(standby, "TABLE flood.%s", views[i]);

		assert_contains(rows, "m|");
		assert_string_equal(rows, run_sql(primary, "TABLE flood.%s", views[i]));
	}
	assert_string_equal(try_sql(standby, TRAIN).sqlstate, "25006");

	run_sql(primary, TRAIN_WITH("{\"members\": 1, \"epochs\": 1}"));
	wait_for_standby(primary, standby);
	assert_string_equal(run_sql(standby, FORECAST), run_sql(primary, FORECAST));

	run_sql(primary, "SELECT flood_revoke('m', 'dashboard')");
	wait_for_standby(primary, standby);
	assert_string_equal(try_sql(standby, FORECAST).sqlstate, "42501");
}

static long
measure_memory_after(PGconn *session, const char *statement, int calls)
{
	run_sql(session, "DO $$ BEGIN FOR i IN 1..%d LOOP %s; END LOOP; END $$", calls, statement);
	return strtol(run_sql(session, "SELECT sum(used_bytes) FROM pg_backend_memory_contexts"), NULL,
				  10);
}

/* The default number of calls detects a leak of 8 bytes per call. FLOOD_CALLS overrides it. */
static void
test_repeated_calls_do_not_leak_memory(void **state)
{
	const char *forecast = "PERFORM flood_predict('m')";
	const char *new_model = "PERFORM flood_import('m' || i, flood_export('m')), "
							"flood_alter('m' || i, 'TABLE gauge'), flood_drop('m' || i)";
	const char *issue = "UPDATE gauge SET flow_m3s = i WHERE day = '2024-06-30'; "
						"PERFORM flood_issue('m'), flood_issue('m'); COMMIT";
	const char *calls_setting = getenv("FLOOD_CALLS");
	int calls = calls_setting != NULL ? (int) strtol(calls_setting, NULL, 10) : 3000;
	PGconn *session = open_session();

	run_sql(session, TRAIN "; SET pg_flood.max_memory = '32MB'");

	long baseline_bytes = measure_memory_after(session, forecast, 100);

	assert_in_range(measure_memory_after(session, forecast, calls), 0, baseline_bytes + 20000);
	baseline_bytes = measure_memory_after(session, issue, 50);
	assert_in_range(measure_memory_after(session, issue, calls / 20), 0, baseline_bytes + 20000);
	baseline_bytes = measure_memory_after(session, new_model, 100);
	assert_in_range(measure_memory_after(session, new_model, 200), 0, baseline_bytes + 200000);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_training_does_not_block_or_affect_readers),
		cluster_test(test_crash_preserves_committed_version),
		cluster_test(test_concurrent_writers_are_serialized),
		cluster_test(test_concurrent_creation_rejects_second_role),
		cluster_test(test_catalog_stays_consistent_under_eight_sessions),
		cluster_test(test_standby_serves_grantee),
		cluster_test(test_repeated_calls_do_not_leak_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
