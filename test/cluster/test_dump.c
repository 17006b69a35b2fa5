/*
 * test_dump.c
 *		Models survive pg_dump and restore: plain, parallel, data-only and into another cluster.
 */
#include "cluster/harness.h"

#define TRAIN                                                                                      \
	"SELECT version FROM flood_train('m', 'SELECT * FROM gauge', 'flow_m3s', "                     \
	"options => '{\"members\": 1, \"epochs\": 2}')"
#define FORECAST "SELECT * FROM flood_predict('m', level => 'ten years')"

/* Hashes every table in schema flood, so that a new table is compared automatically. */
#define TABLE_HASHES                                                                               \
	"SELECT relname, md5(query_to_xml(format('SELECT t::text FROM flood.%%I t ORDER BY 1', "       \
	"relname), false, false, '')::text) FROM pg_class "                                            \
	"WHERE relnamespace = 'flood'::regnamespace AND relkind = 'r' ORDER BY 1"

static PGconn *
populate_source(void)
{
	PGconn *session = open_session();

	run_sql(session, "DROP DATABASE IF EXISTS copy");
	run_sql(session, "DROP ROLE IF EXISTS \"Ana Pop\", reader, backup;"
					 "CREATE ROLE \"Ana Pop\" LOGIN; CREATE ROLE reader LOGIN;"
					 "CREATE ROLE backup LOGIN IN ROLE pg_read_all_data;"
					 "GRANT SELECT ON gauge TO \"Ana Pop\"; SET ROLE \"Ana Pop\"");
	run_sql(session, TRAIN "; " TRAIN "; SELECT flood_promote('m', 1), flood_grant('m', 'reader'),"
						   "flood_set_threshold('m', 'ten years', return_period => 10),"
						   "flood_alter('m', retention => '1 year'),"
						   "flood_set_threshold('m', 'wet', 1), flood_issue('m'); RESET ROLE");
	return session;
}

static void
dump_source(const char *role, const char *archive_format)
{
	run_program("pg_dump -U %s -F %s -f %s/dump flood", role, archive_format,
				get_cluster_directory("main"));
}

static void
assert_same_as_source(PGconn *source)
{
	PGconn *owner = open_session_on("main", "copy", "Ana Pop");

	/* The hashes of a table that is empty in the source match even if pg_dump omits the table. */
	assert_string_equal(run_sql(source,
								"SELECT relname FROM pg_class, pg_extension "
								"WHERE relnamespace = 'flood'::regnamespace AND relkind = 'r' "
								"AND extname = 'pg_flood' AND pg_class.oid <> ALL (extconfig)"),
						"");

	assert_string_equal(run_sql(open_session_on("main", "copy", "postgres"), TABLE_HASHES),
						run_sql(source, TABLE_HASHES));
	assert_string_equal(run_sql(open_session_on("main", "copy", "reader"), FORECAST),
						run_sql(source, FORECAST));
	assert_string_equal(run_sql(owner, "SELECT outcome FROM flood_retrain('m')"), "unchanged");
	assert_string_equal(run_sql(owner, "SELECT count(*) FROM flood.alerts, flood.forecasts"), "7");
	assert_string_equal(run_sql(owner, "SELECT flood_issue('m')"), "(m,1,0,0,0)");
	assert_string_equal(run_sql(owner, TRAIN), "3");
}

static void
test_restore_from_plain_dump(void **state)
{
	PGconn *source = populate_source();

	dump_source("postgres", "plain");
	run_sql(source, "CREATE DATABASE copy");
	run_program("psql -Xq -v ON_ERROR_STOP=1 -f %s/dump copy", get_cluster_directory("main"));
	assert_same_as_source(source);
}

static void
test_restore_in_parallel_from_read_only_role_dump(void **state)
{
	PGconn *source = populate_source();

	dump_source("backup", "custom");
	run_sql(source, "CREATE DATABASE copy");
	run_program("pg_restore --exit-on-error -j 4 -d copy %s/dump", get_cluster_directory("main"));
	assert_same_as_source(source);
}

/* A superuser creates the extension, and a member of the owner role loads the data. */
static void
test_restore_by_non_superuser(void **state)
{
	PGconn *source = populate_source();

	dump_source("backup", "custom");
	create_database("main", "copy");
	run_sql(open_session_on("main", "copy", "postgres"),
			"TRUNCATE gauge; GRANT SELECT ON gauge TO \"Ana Pop\";"
			"GRANT pg_write_all_data, \"Ana Pop\" TO backup");
	run_program("pg_restore --exit-on-error --data-only -U backup -d copy %s/dump",
				get_cluster_directory("main"));
	assert_same_as_source(source);
}

static void
test_restore_without_owner_role_leaves_model_ownerless(void **state)
{
	PGconn *source = populate_source();

	dump_source("postgres", "custom");
	create_cluster("other");
	run_program("pg_restore --exit-on-error --no-owner --no-acl -j 4 -h %s -d postgres %s/dump",
				get_cluster_directory("other"), get_cluster_directory("main"));

	PGconn *copy = open_session_on("other", "postgres", "postgres");

	assert_string_equal(run_sql(copy, "SELECT owner IS NULL, query FROM flood.models"),
						"t|SELECT * FROM gauge");
	assert_contains(try_sql(copy, FORECAST).message, "has no owner");

	/* New roles with the old names get no privileges on the model. */
	run_sql(copy, "CREATE ROLE \"Ana Pop\" LOGIN; CREATE ROLE reader LOGIN;"
				  "GRANT SELECT ON gauge TO \"Ana Pop\"");

	PGconn *owner = open_session_on("other", "postgres", "Ana Pop");

	assert_string_equal(try_sql(owner, FORECAST).sqlstate, "42501");
	run_sql(copy, "SELECT flood_alter('m', owner => 'Ana Pop')");
	assert_string_equal(run_sql(owner, FORECAST), run_sql(source, FORECAST));
	assert_string_equal(try_sql(open_session_on("other", "postgres", "reader"), FORECAST).sqlstate,
						"42501");
	assert_string_equal(run_sql(owner, TRAIN), "3");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_restore_from_plain_dump),
		cluster_test(test_restore_in_parallel_from_read_only_role_dump),
		cluster_test(test_restore_without_owner_role_leaves_model_ownerless),
		cluster_test(test_restore_by_non_superuser),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
