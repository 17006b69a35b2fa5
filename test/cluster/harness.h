/*
 * harness.h
 *		Sessions, clusters and client programs, for tests that need more than one connection.
 *
 * A test program runs under scripts/cluster, as the superuser "postgres" of its own cluster,
 * "main". An unexpected error in any of these functions fails the test. Sessions, strings and
 * additional clusters are released when the test ends.
 */
#ifndef FLOOD_HARNESS_H
#define FLOOD_HARNESS_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <libpq-fe.h>

#define PRINTF_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

/* A cmocka test that starts by re-creating database "flood" with the extension and table gauge. */
#define cluster_test(function)                                                                     \
	cmocka_unit_test_setup_teardown(function, set_up_test, tear_down_test)

extern int set_up_test(void **state);
extern int tear_down_test(void **state);

extern char *format_string(const char *pattern, ...) PRINTF_FORMAT(1);
extern double get_monotonic_seconds(void);

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
extern void check_contains(const char *text, const char *part, const char *file, int line);

/* open_session connects as the superuser to database "flood" of cluster "main". */
extern PGconn *open_session(void);
extern PGconn *open_session_on(const char *cluster, const char *database, const char *role);

/* Returns every NOTICE and WARNING that the session has received. */
extern const char *get_session_notices(PGconn *session);

/* Returns the CPU time of the session's backend, which is independent of the machine's load. */
extern double get_backend_cpu_seconds(PGconn *session);

/* The result of the last statement in a query string, or of the first that failed. */
typedef struct SqlResult
{
	const char *sqlstate; /* "00000" on success, "08006" when the connection broke */
	const char *message;  /* the error, with its detail and hint */
	const char *rows;     /* "|" between columns, "\n" between rows, NULL as an empty string */
} SqlResult;

/* run_sql returns the rows and fails the test on an error. try_sql returns the error. */
extern const char *run_sql(PGconn *session, const char *sql, ...) PRINTF_FORMAT(2);
extern SqlResult try_sql(PGconn *session, const char *sql, ...) PRINTF_FORMAT(2);

/* Asynchronous execution. finish_sql waits for the result. */
extern void start_sql(PGconn *session, const char *sql, ...) PRINTF_FORMAT(2);
extern bool is_sql_running(PGconn *session);
extern void cancel_sql(PGconn *session);
extern SqlResult finish_sql(PGconn *session);

/* Polls a query until it returns true. The timeout is 90 s, since pg_cron runs once a minute. */
extern void wait_until(PGconn *session, const char *sql, ...) PRINTF_FORMAT(2);

/* A new cluster has only the database "postgres", without the extension. */
extern void create_cluster(const char *name);
extern void create_standby(const char *name, const char *primary);
extern void restart_cluster(const char *name);

/* Stops every process with no checkpoint, then starts the cluster through crash recovery. */
extern void crash_cluster(const char *name);

/* Sends SIGKILL to the session's backend, and waits until crash recovery has finished. */
extern void kill_backend(PGconn *session);

/* Waits until the standby has replayed all WAL that the primary has flushed. */
extern void wait_for_standby(PGconn *primary, PGconn *standby);

/* Returns the cluster's socket directory, which also holds its log and data directory. */
extern const char *get_cluster_directory(const char *name);

/* Creates or replaces a database, with the extension and table gauge. */
extern void create_database(const char *cluster, const char *database);

/* Returns the output of a shell command that must succeed, such as pg_dump or pg_restore. */
extern const char *run_program(const char *command, ...) PRINTF_FORMAT(1);

#endif
