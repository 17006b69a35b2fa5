/*
 * harness.c
 *		Sessions, clusters and client programs, for tests that need more than one connection.
 */
#include "cluster/harness.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define TIMEOUT_SECONDS 90
#define POLL_MILLISECONDS 5

/* Formats the enclosing variadic function's arguments. The string is freed when the test ends. */
#define FORMAT_ARGUMENTS(pattern)                                                                  \
	({                                                                                             \
		va_list arguments;                                                                         \
		va_start(arguments, pattern);                                                              \
		char *formatted = format_va_list(pattern, arguments);                                      \
		va_end(arguments);                                                                         \
		formatted;                                                                                 \
	})

typedef struct Resource
{
	struct Resource *next;
	void (*release)(void *object);
	void *object;
} Resource;

typedef struct Session
{
	struct Session *next;
	PGconn *connection;
	const char *notices;
} Session;

static Resource *resources;
static Session *sessions;

/* Returns object, and calls release on it when the test ends, in reverse order of registration. */
static void *
register_resource(void *object, void (*release)(void *))
{
	Resource *resource = malloc(sizeof(Resource));

	if (resource == NULL || object == NULL)
		abort();
	*resource = (Resource){resources, release, object};
	resources = resource;
	return object;
}

int
set_up_test(void **state)
{
	create_database("main", "flood");
	return 0;
}

int
tear_down_test(void **state)
{
	for (; sessions != NULL; sessions = sessions->next)
		PQfinish(sessions->connection);
	while (resources != NULL)
	{
		Resource *resource = resources;

		resources = resource->next;
		resource->release(resource->object);
		free(resource);
	}
	return 0;
}

__attribute__((format(printf, 1, 0))) static char *
format_va_list(const char *pattern, va_list arguments)
{
	char *text;

	if (vasprintf(&text, pattern, arguments) < 0)
		abort();
	return register_resource(text, free);
}

char *
format_string(const char *pattern, ...)
{
	return FORMAT_ARGUMENTS(pattern);
}

static double
read_clock_seconds(clockid_t clock)
{
	struct timespec now;

	assert_int_equal(clock_gettime(clock, &now), 0);
	return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

double
get_monotonic_seconds(void)
{
	return read_clock_seconds(CLOCK_MONOTONIC);
}

double
get_backend_cpu_seconds(PGconn *session)
{
	clockid_t clock;

	assert_int_equal(clock_getcpuclockid(PQbackendPID(session), &clock), 0);
	return read_clock_seconds(clock);
}

void
check_contains(const char *text, const char *part, const char *file, int line)
{
	if (strstr(text, part) != NULL)
		return;
	print_error("\"%s\" is not in \"%s\"\n", part, text);
	_fail(file, line);
}

/* Sleeps for one polling interval. Fails the test TIMEOUT_SECONDS after start_time. */
static void
sleep_or_time_out(const char *condition, double start_time)
{
	if (get_monotonic_seconds() - start_time > TIMEOUT_SECONDS)
		fail_msg("timed out waiting for %s", condition);
	poll(NULL, 0, POLL_MILLISECONDS);
}

static void
record_notice(void *argument, const char *message)
{
	Session *session = argument;

	session->notices = format_string("%s%s", session->notices, message);
}

PGconn *
open_session_on(const char *cluster, const char *database, const char *role)
{
	Session *session = register_resource(malloc(sizeof(Session)), free);
	PGconn *connection =
		PQsetdbLogin(get_cluster_directory(cluster), NULL, NULL, NULL, database, role, NULL);

	*session = (Session){sessions, connection, ""};
	sessions = session;
	if (PQstatus(connection) != CONNECTION_OK)
		fail_msg("%s", PQerrorMessage(connection));
	PQsetNoticeProcessor(connection, record_notice, session);
	return connection;
}

PGconn *
open_session(void)
{
	return open_session_on("main", "flood", "postgres");
}

const char *
get_session_notices(PGconn *session)
{
	for (const Session *entry = sessions; entry != NULL; entry = entry->next)
		if (entry->connection == session)
			return entry->notices;
	abort();
}

static const char *
format_rows(const PGresult *result)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	for (int row = 0; row < PQntuples(result); row++)
		for (int column = 0; column < PQnfields(result); column++)
		{
			if (row > 0 || column > 0)
				fputc(column > 0 ? '|' : '\n', stream);
			fputs(PQgetvalue(result, row, column), stream);
		}
	fclose(stream);
	return register_resource(text, free);
}

void
start_sql(PGconn *session, const char *sql, ...)
{
	const char *text = FORMAT_ARGUMENTS(sql);

	if (!PQsendQuery(session, text))
		fail_msg("%s: %s", text, PQerrorMessage(session));
}

bool
is_sql_running(PGconn *session)
{
	return PQconsumeInput(session) && PQisBusy(session);
}

void
cancel_sql(PGconn *session)
{
	char message[256];
	PGcancel *request = PQgetCancel(session);
	int sent = PQcancel(request, message, sizeof(message));

	PQfreeCancel(request);
	if (!sent)
		fail_msg("%s", message);
}

SqlResult
finish_sql(PGconn *session)
{
	SqlResult sql_result = {"00000", "", ""};
	PGresult *result;

	while ((result = PQgetResult(session)) != NULL)
	{
		if (PQresultStatus(result) != PGRES_FATAL_ERROR)
			sql_result.rows = format_rows(result);
		else if (sql_result.message[0] == '\0')
		{
			const char *sqlstate = PQresultErrorField(result, PG_DIAG_SQLSTATE);

			sql_result = (SqlResult){format_string("%s", sqlstate != NULL ? sqlstate : "08006"),
									 format_string("%s", PQresultErrorMessage(result)), ""};
		}
		PQclear(result);
	}
	return sql_result;
}

SqlResult
try_sql(PGconn *session, const char *sql, ...)
{
	start_sql(session, "%s", FORMAT_ARGUMENTS(sql));
	return finish_sql(session);
}

const char *
run_sql(PGconn *session, const char *sql, ...)
{
	const char *text = FORMAT_ARGUMENTS(sql);
	SqlResult result = try_sql(session, "%s", text);

	if (result.message[0] != '\0')
		fail_msg("%s\n%s", text, result.message);
	return result.rows;
}

void
wait_until(PGconn *session, const char *sql, ...)
{
	const char *text = FORMAT_ARGUMENTS(sql);
	double start_time = get_monotonic_seconds();

	while (strcmp(run_sql(session, "%s", text), "t") != 0)
		sleep_or_time_out(text, start_time);
}

const char *
run_program(const char *command, ...)
{
	const char *text = FORMAT_ARGUMENTS(command);
	FILE *pipe = popen(format_string("exec 2>&1; %s", text), "r");
	char *buffer = NULL;
	size_t size = 0;

	assert_non_null(pipe);
	const char *output =
		format_string("%s", getdelim(&buffer, &size, '\0', pipe) < 0 ? "" : buffer);

	free(buffer);
	if (pclose(pipe) != 0)
		fail_msg("%s\n%s", text, output);
	return output;
}

const char *
get_cluster_directory(const char *name)
{
	const char *clusters = getenv("FLOOD_CLUSTERS");

	if (clusters == NULL)
		fail_msg("run this program through scripts/run-tests");
	return format_string("%s/%s", clusters, name);
}

void
create_database(const char *cluster, const char *database)
{
	run_program("export PGHOST=%s PGDATABASE=%s; "
				"dropdb --if-exists --force $PGDATABASE && createdb && psql -Xq -f test/fresh.sql",
				get_cluster_directory(cluster), database);
}

static void
remove_cluster(void *name)
{
	run_program("scripts/cluster remove %s", (const char *) name);
	free(name);
}

void
create_cluster(const char *name)
{
	run_program("scripts/cluster create %s", name);
	register_resource(strdup(name), remove_cluster);
}

void
create_standby(const char *name, const char *primary)
{
	run_program("scripts/cluster standby %s %s", name, primary);
	register_resource(strdup(name), remove_cluster);
}

void
restart_cluster(const char *name)
{
	run_program("scripts/cluster ctl %s restart --mode fast", name);
}

void
crash_cluster(const char *name)
{
	run_program("scripts/cluster ctl %s restart --mode immediate", name);
}

void
kill_backend(PGconn *session)
{
	const char *server = format_string("host=%s", PQhost(session));
	pid_t backend = PQbackendPID(session);
	double start_time = get_monotonic_seconds();

	assert_true(backend > 0);
	assert_int_equal(kill(backend, SIGKILL), 0);

	/* The process disappears when the postmaster reaps it, which also starts crash recovery. */
	while (kill(backend, 0) == 0 || PQping(server) != PQPING_OK)
		sleep_or_time_out("crash recovery", start_time);
}

void
wait_for_standby(PGconn *primary, PGconn *standby)
{
	wait_until(standby, "SELECT pg_last_wal_replay_lsn() >= '%s'",
			   run_sql(primary, "SELECT pg_current_wal_flush_lsn()"));
}
