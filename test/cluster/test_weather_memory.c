/*
 * test_weather_memory.c
 *		Weather ensembles stay within pg_flood.max_memory, also during a weather outage.
 */
#include "cluster/harness.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MEMORY_LIMIT_MB 24
#define HINDCAST                                                                                   \
	"SELECT md5(string_agg(p::text, '')) FROM flood_predict('e', since => now() - interval '9 "    \
	"days') p HAVING count(forecast) > 0"

/* 6 gauges, 51 members, two runs a day for 36 days: 335,000 rows. */
static PGconn *
create_ensemble_model(void)
{
	PGconn *session = open_session();

	run_sql(session,
			"CREATE TABLE gauges AS SELECT 'g' || n AS name, "
			"day + (current_date - 1 - date '2024-06-30') AS day, rain_mm, temp_c, "
			"n * flow_m3s AS flow_m3s FROM gauge, generate_series(1, 6) n;"
			"CREATE TABLE runs AS SELECT 'g' || n AS name, issued_at, member, "
			"issued_at::date + lead AS day, (member + lead + n) %% 5 AS rain_mm, 5 AS temp_c "
			"FROM generate_series(1, 6) n, generate_series(0, 50) member, "
			"generate_series(0, 14) lead, "
			"generate_series(current_date - 36, now(), '12 hours') issued_at;"
			"CREATE INDEX ON runs (day); ANALYZE;"
			"SELECT flood_train('e', 'TABLE gauges', 'flow_m3s', 2, 'name', "
			"known_ahead => '{rain_mm, temp_c}', weather => 'TABLE runs', "
			"options => '{\"members\": 1, \"epochs\": 1}')");
	return session;
}

static double
read_private_megabytes(PGconn *session)
{
	FILE *status = fopen(format_string("/proc/%d/status", PQbackendPID(session)), "r");
	char line[256];
	double kilobytes = 0;

	assert_non_null(status);
	while (fgets(line, sizeof(line), status) != NULL)
		if (strncmp(line, "RssAnon:", 8) == 0)
			kilobytes = strtod(line + 8, NULL);
	fclose(status);
	assert_true(kilobytes > 0);
	return kilobytes / 1024;
}

/* Runs sql in a new session under the limit, checks its peak memory, and returns its rows. */
static const char *
run_within_memory_limit(int limit_mb, const char *sql)
{
	PGconn *session = open_session();
	double peak_mb = 0;

	run_sql(session, "SELECT FROM flood_predict('e', 'g1'); SET pg_flood.max_memory = '%dMB'",
			limit_mb);

	double initial_mb = read_private_megabytes(session);

	for (start_sql(session, "%s", sql); is_sql_running(session); usleep(2000))
	{
		double current_mb = read_private_megabytes(session) - initial_mb;

		peak_mb = current_mb > peak_mb ? current_mb : peak_mb;
	}

	SqlResult result = finish_sql(session);

	if (strcmp(result.sqlstate, "00000") != 0 || peak_mb > 1.2 * limit_mb)
		fail_msg("%s took %.0f MB: %s", sql, peak_mb, result.message);
	assert_string_equal(get_session_notices(session), "");
	return result.rows;
}

static void
test_ensemble_calls_stay_within_limit(void **state)
{
	PGconn *session = create_ensemble_model();

	assert_string_equal(
		run_within_memory_limit(MEMORY_LIMIT_MB, "SELECT count(nse) FROM flood_score('e')"), "12");
	assert_string_equal(
		run_within_memory_limit(MEMORY_LIMIT_MB, "SELECT flood_report('e') ~ '</html>'"), "t");

	const char *expected = run_sql(session, HINDCAST);

	assert_string_not_equal(expected, "");
	assert_string_equal(run_within_memory_limit(8, HINDCAST), expected);
}

/* With temporary files disabled, the call succeeds only if it loads just the required runs. */
static void
test_outage_loads_one_run_for_each_series(void **state)
{
	const char *issue = "SET temp_file_limit = 0; SELECT count(*) FROM flood_issue('e')";
	PGconn *session = create_ensemble_model();

	run_sql(session, "DELETE FROM runs WHERE name = 'g6' AND issued_at >= current_date - 9");
	assert_string_equal(run_within_memory_limit(8, issue), "1");
	run_sql(session, "DELETE FROM runs WHERE issued_at >= current_date - 17");
	assert_string_equal(run_within_memory_limit(8, issue), "1");
	assert_string_equal(
		run_sql(session, "SELECT count(*) FROM flood.latest WHERE status ~ 'no future weather'"),
		"12");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_ensemble_calls_stay_within_limit),
		cluster_test(test_outage_loads_one_run_for_each_series),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
