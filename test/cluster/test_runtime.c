/*
 * test_runtime.c
 *		The runtime's memory limit, cancellation and progress reporting, tested through flood_fit.
 */
#include "cluster/harness.h"

#define ROWS(count, width)                                                                         \
	"$$SELECT array_fill(sin(n), ARRAY[" #width "]) || cos(n), n % 3 = 0 "                         \
	"FROM generate_series(1, " #count ") n$$"

#define APPLICATION_NAME_QUERY "SELECT application_name %s FROM pg_stat_activity WHERE pid = %d"

static void
test_memory_limit_accounting_resets_after_error(void **state)
{
	PGconn *session = open_session();
	const char *within_limit =
		"SELECT count(flood_fit('pca', " ROWS(3000, 50) ")) FROM generate_series(1, 9)";

	run_sql(session, "SET pg_flood.max_memory = '2MB'");
	for (int iteration = 0; iteration < 3; iteration++)
	{
		SqlResult rows = try_sql(session, "SELECT flood_fit('pca', %s)", ROWS(30000, 50));
		SqlResult model = try_sql(session, "SELECT flood_fit('mlp', 'SELECT 1, 1', "
										   "'{\"hidden\": [1024, 1024]}')");

		assert_string_equal(rows.sqlstate, "53400");
		assert_contains(model.message, "pg_flood.max_memory allows (2048 kB)");
		assert_string_equal(run_sql(session, "%s", within_limit), "9");
	}
}

static void
test_memory_limit_requires_superuser(void **state)
{
	PGconn *session = open_session();

	run_sql(session, "SELECT flood_fit('pca', 'SELECT 1'); SET ROLE pg_monitor");
	assert_string_equal(run_sql(session, "SHOW pg_flood.max_memory"), "1GB");
	assert_string_equal(try_sql(session, "SET pg_flood.max_memory = '9GB'").sqlstate, "42501");
}

/* Each of these would run for minutes. */
static void
test_learners_report_progress_and_can_be_canceled(void **state)
{
	const char *const calls[] = {
		"'mlp', " ROWS(9000, 9) ", '{\"hidden\": [1024, 1024], \"batch_size\": 9000}'",
		"'perceptron', " ROWS(9000, 9) ", '{\"epochs\": 100000}'",
		"'adaline', " ROWS(9000, 9) ", '{\"epochs\": 100000}'", "'pca', " ROWS(500, 4000),
		"'som', " ROWS(9000, 9) ", '{\"epochs\": 100000}'"};
	PGconn *session = open_session();
	PGconn *observer = open_session();
	int pid = PQbackendPID(session);

	run_sql(session, "SET application_name = 'my_application'");
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++)
	{
		start_sql(session, "SELECT flood_fit(%s)", calls[i]);
		wait_until(observer, APPLICATION_NAME_QUERY, "~ '^pg_flood: fitting [0-9]+%$'", pid);
		run_sql(observer, "SELECT pg_sleep(0.3)");
		cancel_sql(session);
		assert_string_equal(finish_sql(session).sqlstate, "57014");
		assert_string_equal(run_sql(observer, APPLICATION_NAME_QUERY, "", pid), "my_application");

		/* This underflows, and raises an error, if denormals are still being flushed. */
		assert_string_equal(run_sql(session, "SELECT 1e-300::float8 * 1e-10 > 0"), "t");
	}
}

static void
test_progress_notice_is_sent_only_for_long_runs(void **state)
{
	PGconn *session = open_session();

	run_sql(session, "SELECT flood_fit('adaline', 'SELECT 1, 1')");
	assert_string_equal(get_session_notices(session), "");
	run_sql(session, "SELECT flood_fit('adaline', 'SELECT 1, 1 FROM pg_sleep(5)')");
	assert_contains(get_session_notices(session), "fitting adaline: 12% done");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_memory_limit_accounting_resets_after_error),
		cluster_test(test_memory_limit_requires_superuser),
		cluster_test(test_learners_report_progress_and_can_be_canceled),
		cluster_test(test_progress_notice_is_sent_only_for_long_runs),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
