/*
 * test_random_cancel.c
 *		Every function and view survives a statement timeout at a random time.
 */
#include "cluster/harness.h"

#include <stdlib.h>
#include <string.h>

#define FAST_OPTIONS "options => '{\"members\": 2, \"epochs\": 2, \"lookback\": 64}'"
#define CALL_REPETITIONS 12
#define WORKER_REPETITIONS 700

/* Each call is rolled back, so the calls are independent. */
static const char *const calls[] = {
	"flood_train('n', 'TABLE gauge', 'flow_m3s')",
	"flood_retrain('m')",
	"flood_backtest('m', 1)",
	"flood_predict('m', since => '2024-01-01')",
	"flood_predict_quantiles('m', since => '2024-01-01')",
	"flood_sample_paths('m', 5000)",
	"flood_predict_summary('m', since => '2024-05-01')",
	"flood_predict('m', g) OVER (ORDER BY day) FROM gauge g",
	"flood_probability('m', g, 1, 50) OVER (ORDER BY day) FROM gauge g",
	"flood_weights(g, 'flow_m3s', '{\"epochs\": 1}') FROM gauge g",
	"flood_nse(flow_m3s, rain_mm), flood_kge(flow_m3s, rain_mm) FROM gauge",
	"flood_brier(rain_mm > 1, 0.5) FROM gauge",
	"flood_score('m')",
	"flood_compare_baselines('m')",
	"flood_forecast('TABLE gauge', 'flow_m3s', options => '{\"epochs\": 1}')",
	"flood_explain('m', as_of => '2024-06-01')",
	"flood_analogs('m')",
	"flood_detect_anomalies('m')",
	"flood_verify_events('m', since => '-infinity')",
	"flood_format_cap(model, id, 'floods@example.org') FROM flood.alerts",
	"flood_plot('m')",
	"flood_report('m')",
	"flood_return_levels('m')",
	"flood_low_return_levels('m')",
	"flood_set_threshold('m', 'rare', return_period => 5), flood_drop_threshold('m', 'rare')",
	"flood_issue('m')",
	"flood_import('n', flood_export('m'), 'TABLE gauge'), flood_describe(flood_export('m'))",
	"flood_alter('m', 'TABLE gauge'), flood_promote('m', 1)",
	"flood_grant('m', 'public'), flood_revoke('m', 'public')",
	"flood_unschedule('m')",
	"flood_drop('m')",
	"flood_fit('mlp', 'SELECT rain_mm, flow_m3s FROM gauge', '{\"members\": 2, \"epochs\": 99}')",
	"flood_reconstruct(w, flood_apply(w, '{1}')) FROM flood_fit('pca', 'VALUES (1), (2)') w",
};

#define CALL_COUNT (sizeof(calls) / sizeof(calls[0]))
#define BAD_SCHEDULE "flood_schedule('m', 'every hour')"

static unsigned short random_state[3] = {1, 2, 3};

/* The model is outside pg_cron's database, so its jobs are reached through a background worker. */
static PGconn *
create_scheduled_model(bool *has_cron)
{
	PGconn *session = open_session();

	run_sql(session, "SELECT flood_train('m', 'TABLE gauge', 'flow_m3s', until => '2024-05-01', "
					 "known_ahead => '{rain_mm}', weather => 'TABLE gauge', " FAST_OPTIONS "), "
					 "flood_grant('m', 'pg_monitor')");
	*has_cron = strcmp(run_sql(session, "SHOW shared_preload_libraries"), "pg_cron") == 0;
	if (*has_cron)
	{
		run_sql(open_session_on("main", "postgres", "postgres"),
				"CREATE EXTENSION IF NOT EXISTS pg_cron");
		run_sql(session, "SELECT flood_schedule('m', '0 0 1 1 *')");
	}
	return session;
}

/* Timeouts are uniformly distributed over the statement's duration. Returns how many expired. */
static int
cancel_repeatedly(PGconn *session, const char *select_list, int repetitions)
{
	double start = get_monotonic_seconds();
	const char *expected_state = try_sql(session, "BEGIN; SELECT %s", select_list).sqlstate;
	double duration_ms = 1000 * (get_monotonic_seconds() - start);
	int canceled_count = 0;

	run_sql(session, "ROLLBACK");
	assert_string_equal(expected_state, strcmp(select_list, BAD_SCHEDULE) == 0 ? "22023" : "00000");
	for (int i = 0; i < repetitions; i++)
	{
		SqlResult result = try_sql(session, "BEGIN; SET LOCAL statement_timeout = %d; SELECT %s",
								   1 + (int) (erand48(random_state) * duration_ms), select_list);

		if (strcmp(result.sqlstate, "57014") == 0)
			canceled_count++;
		else if (strcmp(result.sqlstate, expected_state) != 0)
			fail_msg("%s: %s", select_list, result.message);

		/* The timeout can also hit this statement. */
		while (strcmp(try_sql(session, "ROLLBACK").sqlstate, "57014") == 0)
			continue;
	}
	return canceled_count;
}

static void
assert_no_crash(PGconn *session)
{
	assert_string_equal(run_sql(session, "SELECT count(forecast) FROM flood_predict('m')"), "7");
	assert_string_equal(run_program("grep -cE 'PANIC|terminated by signal' %s/log | tr -d '\\n'",
									get_cluster_directory("main")),
						"0");
}

static void
test_functions_and_views_survive_timeouts(void **state)
{
	bool has_cron;
	PGconn *session = create_scheduled_model(&has_cron);
	const char *called = BAD_SCHEDULE;
	int canceled_count = 0;

	for (size_t i = 0; i < CALL_COUNT; i++)
	{
		canceled_count += cancel_repeatedly(session, calls[i], CALL_REPETITIONS);
		called = format_string("%s %s", called, calls[i]);
	}
	assert_string_equal(run_sql(session,
								"SELECT proname FROM pg_proc WHERE proname ^@ 'flood_' "
								"AND strpos($calls$%s$calls$, proname || '(') = 0",
								called),
						"");
	run_sql(session, "SELECT flood_issue('m')");

	char *views =
		format_string("%s", run_sql(session, "SELECT oid::regclass FROM pg_class WHERE "
											 "relnamespace = 'flood'::regnamespace AND "
											 "has_table_privilege('public', oid, 'SELECT')"));

	for (const char *view = strsep(&views, "\n"); view != NULL; view = strsep(&views, "\n"))
		cancel_repeatedly(session, format_string("* FROM %s", view), CALL_REPETITIONS);
	assert_true(canceled_count > (int) CALL_COUNT);
	assert_no_crash(session);
}

/* An error or cancellation in the caller sends SIGTERM to the worker at an arbitrary point. */
static void
test_cron_worker_survives_termination(void **state)
{
	bool has_cron;
	PGconn *session = create_scheduled_model(&has_cron);

	if (!has_cron)
		skip();
	assert_true(cancel_repeatedly(session, BAD_SCHEDULE, WORKER_REPETITIONS) > 0);
	run_sql(session, "SET ROLE pg_monitor");
	assert_true(cancel_repeatedly(session, "* FROM flood.health", WORKER_REPETITIONS) > 0);
	assert_no_crash(session);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_functions_and_views_survive_timeouts),
		cluster_test(test_cron_worker_survives_termination),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
