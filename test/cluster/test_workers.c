/*
 * test_workers.c
 *		Parallel workers do not change results, respect the limits, and exit when the call ends.
 */
#include "cluster/harness.h"

#include <string.h>
#include <unistd.h>

#define TRAIN(query, arguments, options)                                                           \
	"SELECT version FROM flood_train('river', " query ", 'flow_m3s', " arguments                   \
	"options => '" options "'); SELECT md5(flood_export('river'))"
#define FIT(options)                                                                               \
	"SELECT md5(flood_fit('mlp', 'SELECT ARRAY[rain_mm, temp_c], flow_m3s FROM gauge', '" options  \
	"'))"

#define SHORT_TRAINING TRAIN("'TABLE gauge'", "", "{\"epochs\": 8}")
#define LONG_TRAINING TRAIN("'TABLE gauge'", "", "{\"epochs\": 100000}")
#define LONG_FIT FIT("{\"members\": 3, \"epochs\": 100000}")

#define WORKERS "FROM pg_stat_activity WHERE backend_type = 'parallel worker'"

static PGconn *
open_session_with_workers(int workers)
{
	PGconn *session = open_session();

	run_sql(session, "SET client_min_messages = debug1; SET max_parallel_maintenance_workers = %d",
			workers);
	return session;
}

static void
assert_launched(PGconn *session, int workers)
{
	if (workers > 0)
		assert_contains(get_session_notices(session),
						format_string("workers launched: %d", workers));
	else
		assert_null(strstr(get_session_notices(session), "workers launched"));
	assert_string_equal(run_sql(session, "SELECT count(*) " WORKERS), "0");
}

static void
test_weights_do_not_depend_on_worker_count(void **state)
{
	const char *const calls[] = {
		SHORT_TRAINING, FIT("{\"members\": 5, \"epochs\": 20}"),
		TRAIN("'TABLE gauge'", "", "{\"epochs\": 6, \"members\": 5, \"validation\": 0}"),
		TRAIN("$$SELECT day::timestamptz + '6h', rain_mm, flow_m3s * size AS flow_m3s, size "
			  "FROM gauge, generate_series(1, 3) size$$",
			  "series_column => 'size', known_ahead => '{rain_mm}', ", "{\"epochs\": 2}")};

	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
	{
		const char *serial_weights = NULL;

		for (int workers = 0; workers <= 3; workers = 2 * workers + 1)
		{
			PGconn *session = open_session_with_workers(workers);
			const char *weights = run_sql(session, "%s", calls[i]);

			serial_weights = serial_weights ? serial_weights : weights;
			assert_string_equal(weights, serial_weights);
			assert_launched(session, workers);
		}
	}
}

static void
test_workers_are_not_launched_for_small_jobs_or_when_disabled(void **state)
{
	PGconn *session = open_session_with_workers(2);

	run_sql(session, FIT("{\"members\": 2, \"epochs\": 2}"));
	run_sql(session, TRAIN("'TABLE gauge'", "", "{\"epochs\": 1}"));
	run_sql(session, "SET max_parallel_workers = 0; " SHORT_TRAINING);
	assert_launched(session, 0);
}

static void
test_training_runs_serially_without_free_workers(void **state)
{
	PGconn *competing_session = open_session_with_workers(2);
	PGconn *session = open_session_with_workers(2);
	const char *weights = run_sql(competing_session, SHORT_TRAINING);

	start_sql(competing_session, LONG_FIT);
	wait_until(session, "SELECT count(*) = 2 " WORKERS);
	assert_string_equal(run_sql(session, "SET max_parallel_workers = 2; " SHORT_TRAINING), weights);
	assert_contains(get_session_notices(session), "workers launched: 0");
	cancel_sql(competing_session);
	assert_string_equal(finish_sql(competing_session).sqlstate, "57014");
}

/* One process needs about 70 MB for this network, which exceeds the estimate from the row count. */
static void
test_memory_limit_reduces_worker_count(void **state)
{
	const char *wide = FIT("{\"members\": 2, \"epochs\": 1, \"hidden\": [1024, 1024, 1024, 1024], "
						   "\"validation\": 0, \"batch_size\": 512}");
	PGconn *high_limit = open_session_with_workers(1);
	PGconn *low_limit = open_session_with_workers(7);
	PGconn *lowest_limit = open_session_with_workers(7);

	run_sql(low_limit, "DELETE FROM gauge WHERE day >= (SELECT min(day) + 400 FROM gauge)");
	run_sql(low_limit, "SET pg_flood.max_memory = '120MB'");
	assert_string_equal(run_sql(low_limit, "%s", wide), run_sql(high_limit, "%s", wide));
	assert_contains(get_session_notices(low_limit), "starting over with fewer workers");
	run_sql(lowest_limit,
			"SET pg_flood.max_memory = '80MB'; " FIT("{\"members\": 8, \"epochs\": 50}"));
	assert_launched(lowest_limit, 1);
}

static void
test_worker_interruption_is_reported_to_client(void **state)
{
	const char *const signals[][2] = {
		{"pg_cancel_backend(leader_pid)", "57014"},
		{"pg_cancel_backend(pid)", "57014"}, /* an error in a worker */
		{"pg_terminate_backend(pid)", "57P01"}};
	const char *const calls[] = {LONG_TRAINING, LONG_FIT};
	PGconn *session = open_session_with_workers(2);
	PGconn *observer = open_session();

	for (size_t signal_index = 0; signal_index < sizeof(signals) / sizeof(signals[0]);
		 signal_index++)
		for (size_t call = 0; call < 2; call++)
		{
			start_sql(session, "%s", calls[call]);
			wait_until(observer, "SELECT count(*) = 2 " WORKERS " AND state = 'active'");
			run_sql(observer, "SELECT %s " WORKERS " LIMIT 1", signals[signal_index][0]);
			assert_string_equal(finish_sql(session).sqlstate, signals[signal_index][1]);
			assert_launched(session, 2);
		}
	assert_string_equal(run_sql(session, "SELECT count(*) FROM flood.versions"), "0");
	run_sql(session, SHORT_TRAINING);
}

static void
test_workers_exit_with_leader(void **state)
{
	PGconn *session = open_session_with_workers(2);
	PGconn *observer = open_session();

	start_sql(session, LONG_FIT);
	wait_until(observer, "SELECT count(*) = 2 " WORKERS);
	run_sql(observer, "SELECT pg_terminate_backend(%d, 60000)", PQbackendPID(session));
	assert_string_equal(run_sql(observer, "SELECT count(*) " WORKERS), "0");
}

/* A model of 300 series whose look-backs are enough for one worker. Its owner is no superuser. */
static void
create_network_model(PGconn *session)
{
	run_sql(session, "CREATE TABLE network AS SELECT site, day, flow_m3s * site AS flow "
					 "FROM generate_series(1, 300) site, gauge WHERE day > '2021-09-01';"
					 "CREATE INDEX ON network (site, day); ANALYZE network;"
					 "DROP ROLE IF EXISTS analyst; CREATE ROLE analyst; ALTER TABLE network OWNER "
					 "TO analyst; SET ROLE analyst;"
					 "SELECT flood_train('m', 'SELECT * FROM network WHERE site < 3', 'flow', 2, "
					 "series_column => 'site', options => '{\"epochs\": 1}');"
					 "SELECT flood_alter('m', query => 'TABLE network'); RESET ROLE");
}

static void
test_issue_uses_workers_only_for_parallel_safe_queries(void **state)
{
	PGconn *session = open_session_with_workers(1);
	const char *issue = "BEGIN; SELECT issued FROM flood_issue('m')";

	create_network_model(open_session());
	assert_string_equal(run_sql(session, "%s", issue), "300");
	assert_launched(session, 1);
	assert_string_equal(run_sql(session, "SELECT count(*) FROM pg_ls_tmpdir()"), "0");
	run_sql(session, "ROLLBACK");

	session = open_session_with_workers(1);
	run_sql(session, "ALTER TABLE network ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;"
					 "CREATE POLICY own ON network USING (current_setting('role') = 'analyst')");
	assert_string_equal(run_sql(session, "%s", issue), "300");
	assert_launched(session, 0);
}

static void
test_issue_is_serial_if_its_files_exceed_the_limit(void **state)
{
	PGconn *session = open_session_with_workers(1);

	create_network_model(session);
	run_sql(session, "SET temp_file_limit = '8kB'");
	assert_string_equal(run_sql(session, "SELECT issued FROM flood_issue('m')"), "300");
	assert_contains(get_session_notices(session), "starting over with fewer workers");
}

static void
test_default_worker_count_is_limited_by_cores(void **state)
{
	PGconn *session = open_session();
	long core_count = sysconf(_SC_NPROCESSORS_ONLN);

	run_sql(session, "SET client_min_messages = debug1; " SHORT_TRAINING);
	assert_launched(session, core_count > 2 ? 2 : (int) core_count - 1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_weights_do_not_depend_on_worker_count),
		cluster_test(test_workers_are_not_launched_for_small_jobs_or_when_disabled),
		cluster_test(test_training_runs_serially_without_free_workers),
		cluster_test(test_memory_limit_reduces_worker_count),
		cluster_test(test_worker_interruption_is_reported_to_client),
		cluster_test(test_workers_exit_with_leader),
		cluster_test(test_issue_uses_workers_only_for_parallel_safe_queries),
		cluster_test(test_issue_is_serial_if_its_files_exceed_the_limit),
		cluster_test(test_default_worker_count_is_limited_by_cores),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
