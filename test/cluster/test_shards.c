/*
 * test_shards.c
 *		A table partitioned by gauge, whose partitions are postgres_fdw shards on two other servers.
 */
#include "cluster/harness.h"

#define FAST_OPTIONS "'{\"members\": 1, \"epochs\": 1, \"lookback\": 30}'"
#define SHARD_COUNT 2

static const char *const shards[SHARD_COUNT] = {"north", "south"};

static void
attach_shard(PGconn *session, const char *name)
{
	create_cluster(name);
	run_sql(open_session_on(name, "postgres", "postgres"),
			"CREATE TABLE river (name text, day date, rain float8, flow float8,"
			"                    PRIMARY KEY (name, day));"
			"ALTER DATABASE postgres SET log_statement = 'all'");
	run_sql(session,
			"CREATE SERVER %s FOREIGN DATA WRAPPER postgres_fdw"
			"    OPTIONS (host '%s', dbname 'postgres', batch_size '1000')",
			name, get_cluster_directory(name));
	run_sql(session, "CREATE USER MAPPING FOR postgres SERVER %s OPTIONS (user 'postgres')", name);
	run_sql(session,
			"CREATE FOREIGN TABLE %s PARTITION OF sharded FOR VALUES IN ('%s 1', '%s 2')"
			"    SERVER %s OPTIONS (table_name 'river')",
			name, name, name, name);
}

/* Table "unsharded" has the same rows as "sharded". */
static PGconn *
open_coordinator(void)
{
	PGconn *session = open_session();

	run_sql(session,
			"CREATE EXTENSION postgres_fdw;"
			"CREATE TABLE unsharded AS"
			"    SELECT name, day, rain_mm::float8 AS rain, flow_m3s::float8 * scale AS flow"
			"    FROM gauge, unnest(ARRAY['north 1', 'north 2', 'south 1', 'south 2'])"
			"        WITH ORDINALITY AS scales (name, scale);"
			"CREATE TABLE sharded (LIKE unsharded) PARTITION BY LIST (name)");
	for (int i = 0; i < SHARD_COUNT; i++)
		attach_shard(session, shards[i]);
	run_sql(session, "INSERT INTO sharded TABLE unsharded");
	return session;
}

static void
assert_same_rows(PGconn *session, const char *sql)
{
	const char *expected = run_sql(session, "SELECT %s", format_string(sql, "unsharded"));

	assert_string_not_equal(expected, "");
	assert_string_equal(run_sql(session, "SELECT %s", format_string(sql, "sharded")), expected);
}

static void
test_pooled_model_matches_unsharded_table(void **state)
{
	PGconn *session = open_coordinator();

	run_sql(session, "SELECT FROM unnest('{unsharded,sharded}'::text[]) t,"
					 "    flood_train(t, 'TABLE ' || t, 'flow', series_column => 'name', options "
					 "=> " FAST_OPTIONS ")");
	assert_same_rows(session, "md5(flood_export('%s'))");
	assert_same_rows(session, "* FROM flood_predict('%s')");
	assert_same_rows(session, "* FROM flood_predict('%s', 'south 1', since => '2024-06-01')");
}

static void
test_weights_aggregate_matches_unsharded_table(void **state)
{
	PGconn *session = open_coordinator();
	const char *by_gauge = "name, md5(flood_weights(r, 'flow', " FAST_OPTIONS
						   ")) FROM %s r GROUP BY name ORDER BY name";

	assert_same_rows(session, by_gauge);
	run_sql(session, "SET enable_partitionwise_aggregate = on");
	assert_same_rows(session, by_gauge);
	run_sql(session, "CREATE TABLE trained AS SELECT name, flood_weights(r, 'flow', " FAST_OPTIONS
					 ") AS weights FROM sharded r GROUP BY name");
	assert_same_rows(session, "flood_predict((SELECT weights FROM trained WHERE name = r.name), r)"
							  "    OVER (PARTITION BY name ORDER BY day)"
							  "FROM %s r ORDER BY name, day");
}

/* Returns the queries that the shard has logged since the last call, one per line. */
static const char *
consume_logged_queries(const char *shard)
{
	return run_program("cd %s && sed -n '/SELECT .* FROM public.river/p' log && : >log",
					   get_cluster_directory(shard));
}

/* Each query must have a lower time bound in the last two months, or sort by descending time. */
static void
assert_time_bounded(PGconn *session, const char *queries)
{
	assert_contains(queries, "day >= '2024-05");
	assert_string_equal(run_sql(session,
								"SELECT query FROM string_to_table($log$%s$log$, E'\\n') query "
								"WHERE query !~ '^$|day >= ''2024-0[56]|ORDER BY day DESC'",
								queries),
						"");
}

static void
test_predict_pushes_time_filter_to_shards(void **state)
{
	PGconn *session = open_coordinator();

	run_sql(session, "SELECT flood_train('m', 'TABLE sharded', 'flow', series_column => 'name',"
					 "                   options => " FAST_OPTIONS ")");
	for (int i = 0; i < SHARD_COUNT; i++)
		assert_contains(consume_logged_queries(shards[i]), "FROM public.river\n");

	run_sql(session, "SELECT flood_predict('m', 'north 1')");
	assert_time_bounded(session, consume_logged_queries("north"));
	assert_string_equal(consume_logged_queries("south"), "");

	run_sql(session, "SELECT flood_predict('m')");
	for (int i = 0; i < SHARD_COUNT; i++)
		assert_time_bounded(session, consume_logged_queries(shards[i]));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_pooled_model_matches_unsharded_table),
		cluster_test(test_weights_aggregate_matches_unsharded_table),
		cluster_test(test_predict_pushes_time_filter_to_shards),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
