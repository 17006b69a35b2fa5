/*
 * test_predict.c
 *		Memory use, error cleanup and foreign tables in flood_predict.
 */
#include "cluster/harness.h"

#define FAST_OPTIONS                                                                               \
	"options => '{\"members\": 1, \"epochs\": 1, \"hidden\": [], \"lookback\": 32}'"

/* Trains model "m" on four series in table network(site, day, flow). */
static PGconn *
open_session_with_model(void)
{
	PGconn *session = open_session();

	run_sql(session, "CREATE TABLE network AS SELECT site, day, site * flow_m3s AS flow "
					 "FROM gauge, generate_series(1, 4) AS site; ANALYZE network;"
					 "SELECT FROM flood_train('m', 'TABLE network', 'flow', "
					 "series_column => 'site', " FAST_OPTIONS ");"
					 "CREATE FUNCTION get_used_bytes(contexts text) RETURNS numeric VOLATILE "
					 "RETURN (SELECT sum(used_bytes) FROM pg_backend_memory_contexts "
					 "WHERE name LIKE contexts)");
	return session;
}

static void
test_window_memory_is_bounded_for_long_partition(void **state)
{
	PGconn *session = open_session_with_model();

	assert_string_equal(
		run_sql(
			session,
			"SELECT count(bytes), max(bytes) - min(bytes) < 200000 FROM ("
			"  SELECT CASE WHEN flood_predict('m', r) OVER w + flood_predict('m', r, 2) OVER w > 0"
			"              AND i %% 10000 = 0 THEN get_used_bytes('%%') END AS bytes"
			"  FROM (SELECT i, 1 AS site, date '2000-01-01' + i AS day, 9 + sin(i) AS flow"
			"        FROM generate_series(1, 100000) i) r WINDOW w AS (ORDER BY i)) samples "),
		"10|t");
}

static void
test_predict_memory_is_constant_over_repeated_calls(void **state)
{
	PGconn *session = open_session_with_model();

	assert_string_equal(
		run_sql(session, "CREATE INDEX ON network (site, day);"
						 "SELECT count(bytes), max(bytes) - min(bytes) < 20000 FROM ("
						 "  SELECT CASE WHEN i %% 100 = 0 THEN get_used_bytes('%%') END AS bytes"
						 "  FROM generate_series(1, 500) i,"
						 "       flood_predict('m', as_of => date '2022-01-01' + i) p"
						 "  WHERE (p.series, p.lead) = ('1', 1)) samples"),
		"5|t");
}

static void
test_window_result_is_unchanged_by_spilling(void **state)
{
	PGconn *session = open_session_with_model();
	const char *query = "SELECT md5(string_agg(concat(a, b), '' ORDER BY site, day)) FROM ("
						"  SELECT site, day, flood_predict('m', n) OVER w AS a,"
						"         flood_probability('m', n) OVER w AS b"
						"  FROM network n WINDOW w AS (PARTITION BY site ORDER BY day)) forecasts";
	const char *expected = run_sql(session, "%s", query);

	assert_string_not_equal(expected, run_sql(session, "SELECT md5('')"));
	assert_string_equal(run_sql(session, "SET work_mem = '64kB'; %s", query), expected);
}

static void
test_window_error_releases_memory(void **state)
{
	PGconn *session = open_session_with_model();

	/* The pattern must match the memory contexts of a running window. */
	assert_string_equal(run_sql(session, "SELECT flood_predict('m', n) OVER (ORDER BY day) > 0 "
										 "AND get_used_bytes('pg_flood window%%') > 0 "
										 "FROM network n WHERE site = 1 LIMIT 1"),
						"t");
	assert_string_equal(
		try_sql(session, "SELECT flood_predict('m', n) OVER (ORDER BY site, day) FROM network n")
			.sqlstate,
		"42P20");
	assert_string_equal(run_sql(session, "SELECT get_used_bytes('pg_flood window%%')"), "");
	assert_string_equal(run_sql(session, "SELECT count(f) FROM (SELECT flood_predict('m', n) OVER "
										 "(PARTITION BY site ORDER BY day) AS f FROM network n) w"),
						"5844");
}

static void
test_predict_fetches_only_recent_foreign_rows(void **state)
{
	PGconn *session = open_session_with_model();
	const char *latest = "SELECT series, valid_at, forecast FROM flood_predict('m')";
	const char *expected = run_sql(session, "%s", latest);

	/* The remote view raises division_by_zero for any old row that is fetched. */
	run_sql(session,
			"CREATE EXTENSION postgres_fdw;"
			"CREATE SERVER shard FOREIGN DATA WRAPPER postgres_fdw "
			"  OPTIONS (host '%s', dbname 'flood');"
			"CREATE USER MAPPING FOR postgres SERVER shard OPTIONS (user 'postgres');"
			"CREATE VIEW guarded AS"
			"  SELECT site, day, flow + 0 / (day > '2024-01-01')::int AS flow FROM network;"
			"CREATE TABLE sharded (LIKE network) PARTITION BY LIST (site);"
			"CREATE FOREIGN TABLE remote PARTITION OF sharded DEFAULT SERVER shard "
			"  OPTIONS (table_name 'guarded');"
			"SELECT flood_alter('m', query => 'TABLE sharded')",
			get_cluster_directory("main"));
	assert_string_equal(try_sql(session, "SELECT sum(flow) FROM sharded").sqlstate, "22012");
	assert_string_equal(run_sql(session, "%s", latest), expected);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_window_memory_is_bounded_for_long_partition),
		cluster_test(test_predict_memory_is_constant_over_repeated_calls),
		cluster_test(test_window_result_is_unchanged_by_spilling),
		cluster_test(test_window_error_releases_memory),
		cluster_test(test_predict_fetches_only_recent_foreign_rows),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
