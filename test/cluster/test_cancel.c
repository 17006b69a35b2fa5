/*
 * test_cancel.c
 *		A long training reports progress, can be canceled, and leaves the live model intact.
 */
#include "cluster/harness.h"

#include <string.h>

#define QUERY_CANCELED "57014"
#define ADMIN_SHUTDOWN "57P01"
#define MAX_CANCEL_CPU_SECONDS 0.1

#define TRAIN(table, options)                                                                      \
	"SELECT version FROM flood_train('river', 'TABLE " table "', 'flow_m3s', "                     \
	"options => '" options "')"
#define SHORT_TRAINING TRAIN("gauge", "{\"members\": 1, \"epochs\": 2}")
#define LONG_TRAINING TRAIN("gauge", "{\"members\": 32, \"epochs\": 10000}")

/* Each spends its first second in a different phase: small batches, large batches, and loading. */
static const char *const long_trainings[] = {
	LONG_TRAINING,
	TRAIN("gauge", "{\"hidden\": [1024, 1024, 1024], \"batch_size\": 1024, \"members\": 1, "
				   "\"epochs\": 10000}"),
	TRAIN("hourly", "{\"epochs\": 10000}"),
};

#define LONG_TRAINING_COUNT (sizeof(long_trainings) / sizeof(long_trainings[0]))

static const char *
get_model_state(PGconn *session)
{
	return run_sql(session, "SELECT (SELECT array_agg(version) FROM flood.versions), "
							"array_agg(forecast ORDER BY lead) FROM flood_predict('river')");
}

static PGconn *
open_session_with_model(void)
{
	PGconn *session = open_session();

	run_sql(session, "%s", SHORT_TRAINING);
	run_sql(session, "CREATE VIEW hourly AS SELECT timestamp '1900-01-01' + n * interval '1 hour' "
					 "AS at, 2 + sin(n) AS flow_m3s FROM generate_series(1, 1000000) AS n");
	return session;
}

static void
wait_for_run_time(PGconn *observer, PGconn *trainer, double seconds)
{
	wait_until(observer,
			   "SELECT state = 'active' AND clock_timestamp() - query_start > interval '%f s' "
			   "FROM pg_stat_activity WHERE pid = %d",
			   seconds, PQbackendPID(trainer));
}

/* Measures CPU time, which reveals a missing interrupt check regardless of the machine's load. */
static void
test_cancel_stops_training_promptly(void **state)
{
	PGconn *trainer = open_session_with_model();
	PGconn *observer = open_session();
	const char *before = get_model_state(trainer);

	for (size_t i = 0; i < LONG_TRAINING_COUNT; i++)
		for (int tenths = 1; tenths <= 9; tenths += 4)
		{
			start_sql(trainer, "%s", long_trainings[i]);
			wait_for_run_time(observer, trainer, tenths / 10.0);
			cancel_sql(trainer);

			double cpu_at_cancel = get_backend_cpu_seconds(trainer);

			assert_string_equal(finish_sql(trainer).sqlstate, QUERY_CANCELED);

			double cpu_after_cancel = get_backend_cpu_seconds(trainer) - cpu_at_cancel;

			if (cpu_after_cancel > MAX_CANCEL_CPU_SECONDS)
				fail_msg("%s used %.3f s of CPU time after the cancel request", long_trainings[i],
						 cpu_after_cancel);
		}
	assert_string_equal(get_model_state(trainer), before);
	assert_string_equal(run_sql(trainer, "%s", SHORT_TRAINING), "2");
}

static void
test_statement_timeout_stops_training_promptly(void **state)
{
	const int timeout_ms = 300;
	PGconn *trainer = open_session_with_model();
	const char *before = get_model_state(trainer);

	run_sql(trainer, "SET statement_timeout = %d", timeout_ms);
	for (size_t i = 0; i < LONG_TRAINING_COUNT; i++)
	{
		double start_time = get_backend_cpu_seconds(trainer);

		assert_contains(try_sql(trainer, "%s", long_trainings[i]).message, "statement timeout");
		assert_true(get_backend_cpu_seconds(trainer) - start_time <
					timeout_ms / 1000.0 + MAX_CANCEL_CPU_SECONDS);
	}
	run_sql(trainer, "RESET statement_timeout");
	assert_string_equal(get_model_state(trainer), before);
}

static void
test_termination_preserves_live_model(void **state)
{
	PGconn *trainer = open_session_with_model();
	PGconn *observer = open_session();
	const char *before = get_model_state(observer);

	start_sql(trainer, "%s", LONG_TRAINING);
	wait_for_run_time(observer, trainer, 0.2);
	run_sql(observer, "SELECT pg_terminate_backend(%d)", PQbackendPID(trainer));
	assert_string_equal(finish_sql(trainer).sqlstate, ADMIN_SHUTDOWN);
	assert_string_equal(get_model_state(observer), before);
}

static void
test_progress_is_reported_only_for_long_training(void **state)
{
	PGconn *trainer = open_session_with_model();
	PGconn *observer = open_session();
	const char *activity =
		format_string("FROM pg_stat_activity WHERE pid = %d", PQbackendPID(trainer));

	assert_null(strchr(get_session_notices(trainer), '%'));
	run_sql(trainer, "SET application_name = 'my tool'");
	start_sql(trainer, "%s", LONG_TRAINING);
	wait_until(observer, "SELECT application_name ~ '^pg_flood: .* [0-9]+%%$' %s", activity);
	for (int second = 1; strchr(get_session_notices(trainer), '%') == NULL; second++)
	{
		assert_in_range(second, 1, 30);
		wait_for_run_time(observer, trainer, second);
		assert_true(is_sql_running(trainer));
	}
	assert_contains(get_session_notices(trainer), "NOTICE");

	cancel_sql(trainer);
	assert_string_equal(finish_sql(trainer).sqlstate, QUERY_CANCELED);
	assert_string_equal(run_sql(observer, "SELECT application_name %s", activity), "my tool");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_cancel_stops_training_promptly),
		cluster_test(test_statement_timeout_stops_training_promptly),
		cluster_test(test_termination_preserves_live_model),
		cluster_test(test_progress_is_reported_only_for_long_training),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
