/*
 * cron_executor.c
 *		Executing the extension's SQL in pg_cron's database, which may not be the current one.
 *
 * A backend cannot switch databases, so a short-lived background worker executes the SQL. Unlike a
 * client connection, that needs no password and no other extension.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "commands/dbcommands.h"
#include "commands/extension.h"
#include "executor/spi.h"
#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/proc.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "pg/common/settings.h"
#include "pg/operations/cron_executor.h"
#include "pg/storage/table_access.h"

#define DATABASE_SETTING "cron.database_name"
#define QUEUE_BYTES 16384
#define MESSAGE_ERROR 'E'
#define MESSAGE_RESULT 'D'

/* How long, and how often, a caller polls for a free background worker slot. */
#define SLOT_TIMEOUT_MS 10000
#define SLOT_POLL_INTERVAL_MS 5

/* The advisory lock functions of SQL use classes 1 and 2, so no user can take this lock. */
#define WORKER_LOCK_CLASS 0x4663

/* Stored in the DSM segment, after the queue that returns errors and the result. */
typedef struct CronRequest
{
	Oid database;
	int encoding;
	bool should_commit;
	char sql[FLEXIBLE_ARRAY_MEMBER];
} CronRequest;

extern PGDLLEXPORT void flood_cron_worker(Datum handle);

const char *
cron_get_database(void)
{
	/* Without pg_cron anyone can set a placeholder of this name, but it lacks the flag. */
	if ((GetConfigOptionFlags(DATABASE_SETTING, true) & GUC_SUPERUSER_ONLY) == 0)
		return NULL;

	const char *name = GetConfigOption(DATABASE_SETTING, false, false);

	return OidIsValid(get_database_oid(name, true)) ? name : NULL;
}

bool
cron_is_in_other_database(void)
{
	return cron_get_database() != NULL &&
		   get_database_oid(cron_get_database(), false) != MyDatabaseId;
}

/* Unless pg_cron is installed, any role could have created schema cron. */
static bool
is_cron_installed(void)
{
	return OidIsValid(get_extension_oid("pg_cron", true));
}

static CronRequest *
get_request(dsm_segment *segment)
{
	return (CronRequest *) ((char *) dsm_segment_address(segment) + QUEUE_BYTES);
}

static void
execute_request(const CronRequest *request, StringInfo reply)
{
	SetConfigOption("client_encoding", pg_encoding_to_char(request->encoding), PGC_USERSET,
					PGC_S_OVERRIDE);
	settings_set_local("search_path", "pg_catalog, pg_temp");
	SPI_connect();
	PushActiveSnapshot(GetTransactionSnapshot());
	if (SPI_execute(pg_client_to_server(request->sql, (int) strlen(request->sql)), false, 0) !=
		SPI_OK_SELECT)
		elog(ERROR, "could not execute \"%s\"", request->sql);

	/* Avoid pq_sendstring, whose encoding conversion can fail on a job's message. */
	const char *result = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1);

	pq_sendbytes(reply, result, (int) strlen(result) + 1);
	PopActiveSnapshot();
	SPI_finish();
}

void
flood_cron_worker(Datum handle)
{
	/* The default handler raises FATAL inside the signal handler, which can corrupt the heap. */
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	dsm_segment *segment = dsm_attach(DatumGetUInt32(handle));
	StringInfoData reply;

	if (segment == NULL)
		return; /* the caller has been canceled */

	const CronRequest *request = get_request(segment);

	shm_mq_set_sender(dsm_segment_address(segment), MyProc);
	pq_redirect_to_shm_mq(segment, shm_mq_attach(dsm_segment_address(segment), segment, NULL));
	BackgroundWorkerInitializeConnectionByOid(request->database, InvalidOid, 0);
	pq_beginmessage(&reply, MESSAGE_RESULT);

	StartTransactionCommand();
	if (is_cron_installed())
		execute_request(request, &reply);
	if (request->should_commit)
		CommitTransactionCommand();
	else
		AbortCurrentTransaction();
	pq_endmessage(&reply);
}

static char *
wait_for_result(shm_mq_handle *queue)
{
	Size size;
	void *data;

	while (shm_mq_receive(queue, &size, &data, false) == SHM_MQ_SUCCESS)
	{
		StringInfoData message = {.data = data, .len = (int) size};
		int type = pq_getmsgbyte(&message);

		if (type == MESSAGE_RESULT)
			return message.cursor == message.len ? NULL : pstrdup(message.data + message.cursor);
		if (type == MESSAGE_ERROR)
		{
			ErrorData error;

			pq_parse_errornotice(&message, &error);
			error.elevel = ERROR;
			ThrowErrorData(&error);
		}
	}
	ereport(ERROR, errcode(ERRCODE_CONNECTION_FAILURE),
			errmsg("background worker for pg_cron's database exited without a result"),
			errhint("See the server log for details."));
}

/* Runs when the segment is detached, so also after an error or a cancellation. */
static void
stop_worker(dsm_segment *segment, Datum worker)
{
	TerminateBackgroundWorker((BackgroundWorkerHandle *) DatumGetPointer(worker));
}

/* Returns NULL if no slot became free before the deadline. */
static BackgroundWorkerHandle *
register_worker(BackgroundWorker *worker, TimestampTz deadline)
{
	BackgroundWorkerHandle *handle;

	while (!RegisterDynamicBackgroundWorker(worker, &handle))
	{
		if (GetCurrentTimestamp() >= deadline)
			return NULL;
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
						 SLOT_POLL_INTERVAL_MS, PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return handle;
}

static char *
execute_in_worker(const char *sql, int flags, TimestampTz deadline)
{
	size_t sql_size = strlen(sql) + 1;
	dsm_segment *segment = dsm_create(QUEUE_BYTES + sizeof(CronRequest) + sql_size, 0);
	shm_mq *queue = shm_mq_create(dsm_segment_address(segment), QUEUE_BYTES);
	char *result = NULL;
	BackgroundWorker worker = {.bgw_name = "pg_flood jobs",
							   .bgw_type = "pg_flood jobs",
							   .bgw_flags =
								   BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
							   .bgw_start_time = BgWorkerStart_ConsistentState,
							   .bgw_restart_time = BGW_NEVER_RESTART,
							   .bgw_library_name = "pg_flood",
							   .bgw_function_name = "flood_cron_worker",
							   .bgw_main_arg = UInt32GetDatum(dsm_segment_handle(segment)),
							   .bgw_notify_pid = MyProcPid};

	*get_request(segment) = (CronRequest){.database = get_database_oid(cron_get_database(), false),
										  .encoding = GetDatabaseEncoding(),
										  .should_commit = (flags & CRON_COMMIT) != 0};
	memcpy(get_request(segment)->sql, sql, sql_size);
	shm_mq_set_receiver(queue, MyProc);

	/* The handles must outlive the query's memory, which an abort may free before it detaches. */
	MemoryContext old_context = MemoryContextSwitchTo(TopTransactionContext);
	BackgroundWorkerHandle *handle = register_worker(&worker, deadline);
	shm_mq_handle *reply_queue = shm_mq_attach(queue, segment, handle);

	MemoryContextSwitchTo(old_context);
	if (handle != NULL)
	{
		on_dsm_detach(segment, stop_worker, PointerGetDatum(handle));
		result = wait_for_result(reply_queue);
		WaitForBackgroundWorkerShutdown(handle);
	}
	else if ((flags & CRON_OPTIONAL) == 0)
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("could not start a background worker for pg_cron's database"),
				errdetail("No background worker slot became free within %d ms.", SLOT_TIMEOUT_MS),
				errhint("Try again, or increase max_worker_processes."));
	dsm_detach(segment);
	return result;
}

/*
 * Callers queue on a cluster-wide lock, so that together they use one worker slot and leave the
 * others to pg_cron's jobs and to parallel queries.
 */
static char *
execute_in_other_database(const char *sql, int flags)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), SLOT_TIMEOUT_MS);
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, InvalidOid, 0, 0, WORKER_LOCK_CLASS);
	LockAcquire(&tag, ExclusiveLock, false, false);

	char *result = execute_in_worker(sql, flags, deadline);

	LockRelease(&tag, ExclusiveLock, false);
	return result;
}

char *
cron_execute(const char *sql, int flags)
{
	if (cron_is_in_other_database())
		return execute_in_other_database(sql, flags);
	if (cron_get_database() == NULL || !is_cron_installed())
		return NULL;
	/*
	 * Run as a superuser, like the worker: the extension's tables and their owner may have been
	 * dropped.
	 */
	return TextDatumGetCString(
		tables_execute_as(BOOTSTRAP_SUPERUSERID, sql, &(DatumList){0}).value);
}
