/*
 * test_temporary_cluster.c
 *		Temporary clusters are private, and the harness's crash and standby functions take effect.
 */
#include "cluster/harness.h"

static void
test_cluster_listens_only_on_private_socket(void **state)
{
	PGconn *session = open_session();

	assert_string_equal(run_sql(session, "SHOW listen_addresses"), "");
	assert_string_equal(run_sql(session, "SHOW unix_socket_directories"),
						get_cluster_directory("main"));
	assert_string_equal(run_program("stat -c %%a \"$FLOOD_CLUSTERS\""), "700\n");
}

/* Only crash recovery truncates an unlogged table. */
static void
test_cluster_crash_runs_recovery(void **state)
{
	const char *count = "SELECT count(*) FROM crash_marker";

	run_sql(open_session(), "CREATE UNLOGGED TABLE crash_marker AS SELECT 1");
	restart_cluster("main");
	assert_string_equal(run_sql(open_session(), "%s", count), "1");
	crash_cluster("main");
	assert_string_equal(run_sql(open_session(), "%s", count), "0");

	PGconn *target_session = open_session();

	run_sql(target_session, "INSERT INTO crash_marker VALUES (1)");
	kill_backend(target_session);
	assert_string_equal(run_sql(open_session(), "%s", count), "0");
}

static void
test_standby_replays_primary_changes(void **state)
{
	PGconn *primary = open_session();

	create_standby("standby", "main");
	PGconn *standby = open_session_on("standby", "flood", "postgres");

	run_sql(primary, "DELETE FROM gauge WHERE day > '2020-07-10'");
	wait_for_standby(primary, standby);
	assert_string_equal(run_sql(standby, "SELECT count(*), pg_is_in_recovery() FROM gauge"),
						"10|t");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_cluster_listens_only_on_private_socket),
		cluster_test(test_cluster_crash_runs_recovery),
		cluster_test(test_standby_replays_primary_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
