/*
 * test_snapshots.c
 *		Calls that are blocked by another session's reload, table rewrite or DROP EXTENSION.
 */
#include "cluster/harness.h"

#define FORECASTS "SELECT forecast, status FROM flood_predict('m')"
#define RELOAD(table)                                                                              \
	"CREATE TEMP TABLE saved ON COMMIT DROP AS TABLE " table "; TRUNCATE " table ";"               \
	"INSERT INTO " table " TABLE saved"

/* Each statement moves the same rows to new storage. */
static const char *const rewrites[] = {
	RELOAD("source"), RELOAD("recent"), RELOAD("weather"),
	"ALTER TABLE weather ALTER rain_mm TYPE float8 USING rain_mm + 0",
	"CREATE TABLE staged AS TABLE weather; DROP TABLE weather; ALTER TABLE staged RENAME TO "
	"weather"};

#define REWRITE_COUNT (sizeof(rewrites) / sizeof(rewrites[0]))

static PGconn *
create_model(void)
{
	PGconn *session = open_session();

	run_sql(session,
			"CREATE TABLE source (LIKE gauge) PARTITION BY RANGE (day);"
			"CREATE TABLE old PARTITION OF source DEFAULT;"
			"CREATE TABLE recent PARTITION OF source FOR VALUES FROM ('2024-01-01') TO (MAXVALUE);"
			"INSERT INTO source TABLE gauge;"
			"CREATE TABLE weather AS SELECT date '2024-06-30' + n AS day, 9::float8 AS rain_mm "
			"FROM generate_series(0, 7) n;"
			"SELECT flood_train('m', 'TABLE source', 'flow_m3s', known_ahead => '{rain_mm}', "
			"weather => 'TABLE weather', options => '{\"members\": 1, \"epochs\": 1}')");
	return session;
}

/* Starts call while the writer's change is uncommitted, and commits once the call is blocked. */
static SqlResult
run_blocked_call(PGconn *writer, const char *change, const char *call)
{
	PGconn *caller = open_session();

	run_sql(writer, "BEGIN; %s", change);
	start_sql(caller, "%s", call);
	wait_until(writer, "SELECT pg_blocking_pids(%d) <> '{}'", PQbackendPID(caller));
	run_sql(writer, "COMMIT");
	return finish_sql(caller);
}

static void
test_blocked_call_sees_rewritten_tables(void **state)
{
	PGconn *writer = create_model();
	const char *expected = run_sql(writer, FORECASTS);

	for (size_t i = 0; i < REWRITE_COUNT; i++)
	{
		assert_string_equal(run_blocked_call(writer, rewrites[i], FORECASTS).rows, expected);
		assert_string_equal(
			run_blocked_call(writer, rewrites[i], "SELECT flood_issue('m')").sqlstate, "00000");
		assert_string_equal(
			run_sql(writer, "SELECT forecast, status FROM flood.latest ORDER BY lead"), expected);
	}
	assert_string_equal(
		run_blocked_call(writer, rewrites[0], "SELECT outcome FROM flood_retrain('m')").rows,
		"unchanged");
	assert_string_equal(run_blocked_call(writer, rewrites[0],
										 "SELECT row_count FROM flood_train('n', 'TABLE source', "
										 "'flow_m3s', options => '{\"epochs\": 1}')")
							.rows,
						run_sql(writer, "SELECT count(*) FROM source"));
}

static void
test_blocked_call_sees_changes_made_under_lock(void **state)
{
	PGconn *writer = create_model();
	const char *before = run_sql(writer, FORECASTS);
	SqlResult result =
		run_blocked_call(writer, "LOCK weather; UPDATE weather SET rain_mm = 0", FORECASTS);

	assert_string_equal(result.rows, run_sql(writer, FORECASTS));
	assert_string_not_equal(result.rows, before);
}

/* The cursor's snapshot is older than the writer's transaction, and nothing waits for a lock. */
static void
test_call_keeps_its_snapshot_unless_table_was_rewritten(void **state)
{
	PGconn *writer = create_model();
	PGconn *reader = open_session();
	const char *expected = run_sql(writer, FORECASTS);

	run_sql(reader, "BEGIN; DECLARE early CURSOR FOR " FORECASTS);
	run_sql(writer, "%s", rewrites[0]);
	assert_string_equal(run_sql(reader, "FETCH ALL early"), expected);

	run_sql(reader, "COMMIT; BEGIN; DECLARE early CURSOR FOR " FORECASTS);
	run_sql(writer, "UPDATE weather SET rain_mm = 0");
	assert_string_equal(run_sql(reader, "FETCH ALL early"), expected);
	assert_string_not_equal(run_sql(writer, FORECASTS), expected);
}

static void
test_repeatable_read_fails_to_serialize_after_rewrite(void **state)
{
	PGconn *writer = create_model();

	for (size_t i = 0; i < REWRITE_COUNT; i++)
		assert_string_equal(run_blocked_call(writer, rewrites[i],
											 "BEGIN ISOLATION LEVEL REPEATABLE READ;" FORECASTS)
								.sqlstate,
							"40001");
}

static void
test_blocked_call_reports_dropped_extension(void **state)
{
	SqlResult result = run_blocked_call(create_model(), "DROP EXTENSION pg_flood", FORECASTS);

	assert_string_equal(result.sqlstate, "42P01");
	assert_contains(result.message, "extension was dropped");
}

static void
test_deadlock_error_explains_lock_order(void **state)
{
	PGconn *first = create_model();
	PGconn *second = open_session();

	run_sql(first, "BEGIN; SET deadlock_timeout = '10ms'; SELECT flood_issue('m')");
	run_sql(second, "BEGIN; SET deadlock_timeout = '1h'; SELECT flood_grant('m', 'public')");
	start_sql(second, "SELECT flood_issue('m')");
	wait_until(first, "SELECT pg_blocking_pids(%d) <> '{}'", PQbackendPID(second));

	SqlResult result = try_sql(first, "SELECT flood_revoke('m', 'public')");

	assert_string_equal(result.sqlstate, "40P01");
	assert_contains(result.message, "call flood_issue last");
	assert_string_equal(finish_sql(second).sqlstate, "00000");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_blocked_call_sees_rewritten_tables),
		cluster_test(test_blocked_call_sees_changes_made_under_lock),
		cluster_test(test_call_keeps_its_snapshot_unless_table_was_rewritten),
		cluster_test(test_repeatable_read_fails_to_serialize_after_rewrite),
		cluster_test(test_blocked_call_reports_dropped_extension),
		cluster_test(test_deadlock_error_explains_lock_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
