/*
 * test_issuing.c
 *		flood_issue under concurrency, and the atomicity of interrupted writers.
 */
#include "cluster/harness.h"

#define TRAIN                                                                                      \
	"SELECT version FROM flood_train('m', 'TABLE gauge', 'flow_m3s', until => '2024-06-01', "      \
	"options => '{\"members\": 1, \"epochs\": 2}')"
#define RETRAIN "SELECT version FROM flood_retrain('m')"
#define ISSUE "SELECT issued, revised, alerts FROM flood_issue('m')"
#define INSERT_FLOOD_ROW "INSERT INTO gauge SELECT max(day) + 1, 40, 15, 220 FROM gauge"
#define STATE                                                                                      \
	"SELECT f::text FROM flood.forecasts f UNION ALL SELECT r::text FROM flood.risk r "            \
	"UNION ALL SELECT a::text FROM flood.alerts a UNION ALL SELECT v::text FROM flood.versions v " \
	"UNION ALL SELECT p::text FROM flood_predict('m') p ORDER BY 1"

static PGconn *
issue_and_insert_flood_row(void)
{
	PGconn *session = open_session();

	run_sql(session, TRAIN "; SELECT flood_set_threshold('m', 'flood', 200, probability => 0.9)");
	assert_string_equal(run_sql(session, ISSUE), "1|0|0");
	run_sql(session, INSERT_FLOOD_ROW);
	return session;
}

static PGconn *
start_blocked_session(PGconn *observer, const char *sql)
{
	PGconn *session = open_session();

	start_sql(session, "%s", sql);
	wait_until(observer, "SELECT cardinality(pg_blocking_pids(%d)) > 0", PQbackendPID(session));
	return session;
}

/* Blocks each writer at the last table that it writes, and stops it by cancel, then by SIGKILL. */
static void
test_interrupted_writers_leave_no_partial_state(void **state)
{
	const char *const writers[][2] = {
		{TRAIN, "threshold"}, {RETRAIN, "retraining"}, {ISSUE, "alert"}};
	const char *before = run_sql(issue_and_insert_flood_row(), STATE);

	for (size_t i = 0; i < sizeof(writers) / sizeof(writers[0]); i++)
	{
		PGconn *lock_holder = open_session();

		run_sql(lock_holder, "BEGIN; %s; ROLLBACK", writers[i][0]);
		run_sql(lock_holder, "BEGIN; LOCK flood.%s IN SHARE MODE", writers[i][1]);

		PGconn *writer = start_blocked_session(lock_holder, writers[i][0]);

		assert_string_equal(run_sql(lock_holder, STATE), before);
		cancel_sql(writer);
		assert_string_equal(finish_sql(writer).sqlstate, "57014");

		writer = start_blocked_session(lock_holder, writers[i][0]);
		run_sql(lock_holder, "CHECKPOINT");
		kill_backend(writer);
		assert_string_equal(run_sql(open_session(), STATE), before);
	}
	assert_string_equal(run_sql(open_session(), RETRAIN), "2");
	assert_string_equal(run_sql(open_session(), ISSUE), "1|0|1");
}

static void
test_issue_waits_for_issue_but_not_for_training(void **state)
{
	PGconn *first = issue_and_insert_flood_row();
	PGconn *repeatable = open_session();

	run_sql(open_session(), "BEGIN; " TRAIN);
	run_sql(repeatable, "BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE flood.latest");
	run_sql(first, "SET lock_timeout = '1ms'; BEGIN; " INSERT_FLOOD_ROW "; " ISSUE);

	PGconn *second = start_blocked_session(first, ISSUE);

	run_sql(first, "COMMIT");
	assert_string_equal(finish_sql(second).rows, "0|0|0");
	assert_string_equal(try_sql(repeatable, ISSUE).sqlstate, "40001");
}

static int
count_notifications(PGconn *listener)
{
	int count = 0;

	run_sql(listener, "SELECT");
	for (PGnotify *notification; (notification = PQnotifies(listener)) != NULL; count++)
	{
		assert_string_equal(notification->relname, "flood_alert");
		assert_string_equal(notification->extra, "");
		PQfreemem(notification);
	}
	return count;
}

static void
test_alert_notifies_only_on_commit(void **state)
{
	PGconn *session = issue_and_insert_flood_row();

	run_sql(session, "LISTEN flood_alert");
	run_sql(session, "BEGIN; " ISSUE "; ROLLBACK");
	assert_int_equal(count_notifications(session), 0);
	assert_string_equal(run_sql(session, ISSUE), "1|0|1");
	assert_int_equal(count_notifications(session), 1);
	assert_string_equal(run_sql(session, INSERT_FLOOD_ROW "; " ISSUE), "1|0|0");
	assert_int_equal(count_notifications(session), 0);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_interrupted_writers_leave_no_partial_state),
		cluster_test(test_issue_waits_for_issue_but_not_for_training),
		cluster_test(test_alert_notifies_only_on_commit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
