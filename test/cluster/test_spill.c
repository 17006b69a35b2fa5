/*
 * test_spill.c
 *		Training that spills to disk sends a notice, can be canceled, and deletes its files.
 */
#include "cluster/harness.h"

#include <string.h>

#define TRAIN                                                                                      \
	"SELECT row_count FROM flood_train('m', $$SELECT timestamp '2000-01-01' + n * interval "       \
	"'1 hour' AS at, 2 + sin(n / 9.0::float8) AS flow FROM (SELECT generate_series(%d, 1, -1)) "   \
	"AS s (n)$$, 'flow', options => '{\"members\": 1, \"epochs\": 1, \"lookback\": 8}')"

#define TEMPORARY_FILES "SELECT count(*) FROM pg_ls_tmpdir()"

static PGconn *
open_session_with_memory_limit(void)
{
	PGconn *session = open_session();

	run_sql(session, "SET pg_flood.max_memory = '4MB'");
	return session;
}

static void
test_spill_sends_notice_only_when_subsampling(void **state)
{
	PGconn *session = open_session_with_memory_limit();

	assert_string_equal(run_sql(session, TRAIN, 1000), "1000");
	assert_string_equal(get_session_notices(session), "");
	assert_string_equal(run_sql(session, TRAIN, 100000), "100000");
	assert_contains(get_session_notices(session), " of 100000 rows, to stay within");
	run_sql(session, "SELECT flood_retrain('m'), flood_return_levels('m')");
	run_sql(session, "SELECT flood_set_threshold('m', 'danger', return_period => 1000)");

	/* An unclosed file is a "leak" up to PostgreSQL 16, and a "resource" warning from 17 on. */
	assert_null(strstr(get_session_notices(session), "leak"));
	assert_null(strstr(get_session_notices(session), "resource was not closed"));
	assert_string_equal(run_sql(session, TEMPORARY_FILES), "0");
}

static void
test_spill_files_are_deleted_on_cancel(void **state)
{
	PGconn *trainer = open_session_with_memory_limit();
	PGconn *observer = open_session();

	start_sql(trainer, TRAIN, 100000000);
	wait_until(observer, "SELECT (%s) > 0", TEMPORARY_FILES);
	cancel_sql(trainer);

	double cpu_at_cancel = get_backend_cpu_seconds(trainer);

	assert_string_equal(finish_sql(trainer).sqlstate, "57014");
	assert_true(get_backend_cpu_seconds(trainer) - cpu_at_cancel < 0.1);
	assert_string_equal(run_sql(trainer, TEMPORARY_FILES), "0");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cluster_test(test_spill_sends_notice_only_when_subsampling),
		cluster_test(test_spill_files_are_deleted_on_cancel),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
