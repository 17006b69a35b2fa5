/*
 * parallel_executor.c
 *		Starting parallel workers, and passing jobs and results through shared memory.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/condition_variable.h"
#include "storage/lwlock.h"
#include "storage/spin.h"
#include "utils/backend_status.h"
#include "utils/dsa.h"
#include "utils/memutils.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

#include "pg/common/server_runtime.h"
#include "pg/common/settings.h"
#include "pg/parallel/parallel_executor.h"

#define MAX_JOB_LISTS 5
#define PROGRESS_INTERVAL_MS 100

/* The memory of a worker process before it allocates anything, and its minimum memory limit. */
#define PROCESS_OVERHEAD_BYTES ((size_t) 4 << 20)
#define MIN_WORKER_MEMORY ((size_t) 32 << 20)

enum
{
	KEY_SHARED_STATE,
	KEY_INPUT,
	KEY_AREA
};

/* One job's serialized result, in a linked list in the shared area. */
typedef struct JobResult
{
	dsa_pointer next;
	int job;
	int sender_pid;
	size_t size;
	unsigned char bytes[FLEXIBLE_ARRAY_MEMBER];
} JobResult;

typedef struct JobList
{
	int claimed_count;
	int finished_count;
	dsa_pointer results;
} JobList;

/* The state that the leader and the workers share. */
typedef struct SharedState
{
	size_t input_size;
	size_t worker_memory_limit; /* each worker's part of pg_flood.max_memory */
	ConditionVariable state_changed;

	slock_t mutex;     /* protects the fields below */
	int process_count; /* 0 until the workers have been launched */
	double progress;   /* the maximum over all workers */
	JobList lists[MAX_JOB_LISTS];
} SharedState;

/* Process-local state. No task starts workers in parallel mode, so tasks never nest. */
static struct
{
	const ParallelTask *task;
	void *object;
	WorkerGroup workers;
	int max_workers;
	int planned_workers;               /* positive once the subtransaction has begun */
	MemoryContext reservation_context; /* accounts for memory outside this process */
	ParallelContext *parallel;
	SharedState *shared;
	dsa_area *area;
	int started_list_count;
} executor;

void *
parallel_share_bytes(Codec *codec, const void *bytes, size_t size)
{
	int64_t stored_size = (int64_t) size;
	int64_t padding = 0;

	codec_int64(codec, &stored_size, stored_size, stored_size);
	codec_raw(codec, &padding, MAXALIGN(codec->position) - codec->position);
	if (!codec->is_reading)
		codec_raw(codec, (void *) bytes, size);
	else if (codec_check_remaining(codec, size, 1))
	{
		bytes = codec->bytes + codec->position;
		codec->position += size;
	}
	return (void *) bytes;
}

static Codec
open_codec(void *bytes, size_t size, bool is_reading)
{
	return (Codec){
		.runtime = &server_runtime, .bytes = bytes, .size = size, .is_reading = is_reading};
}

/* Returns the number of bytes read or written. A codec failure is an error. */
static size_t
close_codec(const Codec *codec)
{
	if (!codec_is_valid(codec))
		elog(ERROR, "could not exchange data with a parallel worker: %s", codec->error_message);
	return codec->position;
}

static size_t
serialize_input(Codec codec)
{
	executor.task->serialize(&codec, executor.object);
	return close_codec(&codec);
}

static size_t
serialize_result(Codec codec, const Jobs *jobs, int job)
{
	jobs->serialize(&codec, jobs->context, job);
	return close_codec(&codec);
}

static void
publish_progress(double fraction_done)
{
	SpinLockAcquire(&executor.shared->mutex);
	executor.shared->progress = Max(executor.shared->progress, fraction_done);
	SpinLockRelease(&executor.shared->mutex);
}

/*
 * Waits until *counter, a field of SharedState, reaches min_count, and returns its value. In the
 * leader, a worker's error is rethrown during the wait.
 */
static int
wait_for_count(const int *counter, int min_count)
{
	for (;;)
	{
		SpinLockAcquire(&executor.shared->mutex);
		int count = *counter;
		double progress = executor.shared->progress;
		SpinLockRelease(&executor.shared->mutex);

		if (count >= min_count)
		{
			ConditionVariableCancelSleep();
			return count;
		}
		server_runtime.report_progress(progress);
		(void) ConditionVariableTimedSleep(&executor.shared->state_changed, PROGRESS_INTERVAL_MS,
										   PG_WAIT_EXTENSION);
	}
}

static int
claim_job(JobList *list)
{
	SpinLockAcquire(&executor.shared->mutex);
	int job = list->claimed_count++;
	SpinLockRelease(&executor.shared->mutex);

	return job;
}

static void
send_result(JobList *list, const Jobs *jobs, int job)
{
	size_t size = serialize_result(open_codec(NULL, SIZE_MAX, false), jobs, job);

	memory_reserve(executor.reservation_context, sizeof(JobResult) + size);

	dsa_pointer address = dsa_allocate(executor.area, sizeof(JobResult) + size);
	JobResult *result = dsa_get_address(executor.area, address);

	*result = (JobResult){.job = job, .sender_pid = MyProcPid, .size = size};
	(void) serialize_result(open_codec(result->bytes, size, false), jobs, job);

	SpinLockAcquire(&executor.shared->mutex);
	result->next = list->results;
	list->results = address;
	bool is_last = ++list->finished_count == jobs->count;
	SpinLockRelease(&executor.shared->mutex);

	if (is_last)
		ConditionVariableBroadcast(&executor.shared->state_changed);
}

/* Runs jobs until none is unclaimed, waits for the rest, and reads the other processes' results. */
static void
run_jobs(const Jobs *jobs)
{
	if (executor.started_list_count == MAX_JOB_LISTS)
		elog(ERROR, "a task has too many lists of jobs");

	JobList *list = &executor.shared->lists[executor.started_list_count++];

	for (int job = claim_job(list); job < jobs->count; job = claim_job(list))
	{
		jobs->run(jobs->context, job);
		send_result(list, jobs, job);
	}
	(void) wait_for_count(&list->finished_count, jobs->count);
	for (dsa_pointer address = list->results; DsaPointerIsValid(address);)
	{
		JobResult *result = dsa_get_address(executor.area, address);

		if (result->sender_pid != MyProcPid)
			(void) serialize_result(open_codec(result->bytes, result->size, true), jobs,
									result->job);
		address = result->next;
	}
}

static void *
allocate_toc_chunk(uint64 key, size_t size)
{
	void *chunk = shm_toc_allocate(executor.parallel->toc, size);

	shm_toc_insert(executor.parallel->toc, key, chunk);
	return chunk;
}

static void
start_parallel_context(size_t input_size, size_t worker_memory_limit)
{
	ParallelContext *parallel =
		CreateParallelContext("pg_flood", executor.task->entry_point, executor.planned_workers);

	executor.parallel = parallel;
	shm_toc_estimate_chunk(&parallel->estimator, sizeof(SharedState));
	shm_toc_estimate_chunk(&parallel->estimator, input_size);
	shm_toc_estimate_chunk(&parallel->estimator, dsa_minimum_size());
	shm_toc_estimate_keys(&parallel->estimator, 3);
	InitializeParallelDSM(parallel);
	if (parallel->seg == NULL)
		return;

	SharedState *shared = allocate_toc_chunk(KEY_SHARED_STATE, sizeof(SharedState));

	*shared = (SharedState){.input_size = input_size, .worker_memory_limit = worker_memory_limit};
	SpinLockInit(&shared->mutex);
	ConditionVariableInit(&shared->state_changed);
	executor.shared = shared;
	executor.area =
		dsa_create_in_place(allocate_toc_chunk(KEY_AREA, dsa_minimum_size()), dsa_minimum_size(),
							LWTRANCHE_PARALLEL_QUERY_DSA, parallel->seg);
	(void) serialize_input(
		open_codec(allocate_toc_chunk(KEY_INPUT, input_size), input_size, false));

	LaunchParallelWorkers(parallel);
	memory_reserve(executor.reservation_context,
				   input_size + parallel->nworkers_launched *
									(worker_memory_limit + PROCESS_OVERHEAD_BYTES));
	executor.workers.size = 1 + parallel->nworkers_launched;
	elog(DEBUG1, "parallel workers launched: %d", parallel->nworkers_launched);

	SpinLockAcquire(&shared->mutex);
	shared->process_count = executor.workers.size;
	SpinLockRelease(&shared->mutex);
	ConditionVariableBroadcast(&shared->state_changed);
}

/*
 * Launches up to requested_workers workers and divides the available memory so that each
 * process has the same amount free. The memory that a process needs is estimated from the input
 * size.
 */
static void
launch_workers(int requested_workers)
{
	size_t input_size = serialize_input(open_codec(NULL, SIZE_MAX, false));
	size_t available_bytes = memory_get_available() - Min(memory_get_available(), input_size);
	size_t copy_bytes = executor.task->duplicates_leader_memory ? memory_get_used() : 0;
	size_t max_processes = (available_bytes + copy_bytes) /
						   (PROCESS_OVERHEAD_BYTES + MIN_WORKER_MEMORY + input_size + copy_bytes);
	int worker_count = Min(requested_workers, executor.max_workers);
	MemoryContext caller_context = CurrentMemoryContext;

	if (worker_count == 0 || max_processes < 2)
		return;
	BeginInternalSubTransaction(NULL);
	executor.planned_workers = (int) Min((size_t) worker_count, max_processes - 1);
	executor.reservation_context =
		AllocSetContextCreate(caller_context, "pg_flood workers", ALLOCSET_SMALL_SIZES);
	MemoryContextSwitchTo(executor.reservation_context);
	EnterParallelMode();
	start_parallel_context(input_size,
						   (available_bytes + copy_bytes) / (executor.planned_workers + 1) -
							   PROCESS_OVERHEAD_BYTES);
	MemoryContextSwitchTo(caller_context);
}

static void
stop_workers(void)
{
	WaitForParallelWorkersToFinish(executor.parallel);
	if (executor.area != NULL)
		dsa_detach(executor.area);
	DestroyParallelContext(executor.parallel);
	ExitParallelMode();
	MemoryContextDelete(executor.reservation_context);
	ReleaseCurrentSubTransaction();
}

/* Whether fewer workers may succeed: a resource was exhausted, or a worker could not start. */
static bool
is_retryable(const ErrorData *error)
{
	return ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_INSUFFICIENT_RESOURCES ||
		   error->sqlerrcode == ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE;
}

/*
 * Returns false if the task should be retried with fewer workers. Rolling back the subtransaction
 * terminates all workers.
 */
static bool
try_run_task(const ParallelTask *task, void *object, int max_workers)
{
	MemoryContext caller_context = CurrentMemoryContext;
	MemoryContext task_context =
		AllocSetContextCreate(caller_context, "pg_flood task", ALLOCSET_DEFAULT_SIZES);
	ResourceOwner owner = CurrentResourceOwner;
	ErrorData *volatile error = NULL;
	Runtime runtime = server_runtime;

	memset(&executor, 0, sizeof(executor));
	executor.task = task;
	executor.object = object;
	executor.max_workers = max_workers;
	executor.workers = (WorkerGroup){
		.is_leader = true, .size = 1, .launch_workers = launch_workers, .run_jobs = run_jobs};
	runtime.workers = &executor.workers;
	PG_TRY();
	{
		MemoryContextSwitchTo(task_context);
		task->run(&runtime, object);
		if (executor.planned_workers > 0)
			stop_workers();
	}
	PG_CATCH();
	{
		if (executor.planned_workers == 0)
			PG_RE_THROW();
		MemoryContextSwitchTo(caller_context);
		error = CopyErrorData();
		FlushErrorState();
		RollbackAndReleaseCurrentSubTransaction();
	}
	PG_END_TRY();
	MemoryContextSwitchTo(caller_context);
	CurrentResourceOwner = owner;
	if (error == NULL)
		return true;
	if (!is_retryable(error))
		ReThrowError(error);
	elog(DEBUG1, "starting over with fewer workers: %s", error->message);
	MemoryContextDelete(task_context);
	return false;
}

int
parallel_get_max_workers(void)
{
	int max_workers = Min(max_parallel_maintenance_workers, max_parallel_workers);

	if (IsInParallelMode() || !IsUnderPostmaster || !ActiveSnapshotSet())
		return 0;

	/* More processes than cores are slower, and the setting's default does not depend on them. */
	if (settings_has_builtin_default("max_parallel_maintenance_workers"))
		return Min(max_workers, (int) Max(sysconf(_SC_NPROCESSORS_ONLN) - 1, 0));
	return max_workers;
}

void
parallel_run_leader(const ParallelTask *task, void *object)
{
	int max_workers = parallel_get_max_workers();

	while (!try_run_task(task, object, max_workers))
		max_workers = executor.planned_workers / 2;
}

/* A worker's launch_workers: waits until the leader has published the process count. */
static void
wait_for_launch(int requested_workers)
{
	executor.workers.size = wait_for_count(&executor.shared->process_count, 1);
}

void
parallel_run_worker(const ParallelTask *task, void *object, dsm_segment *segment, shm_toc *toc)
{
	Runtime runtime = server_runtime;

	executor.task = task;
	executor.object = object;
	executor.workers =
		(WorkerGroup){.size = 1, .launch_workers = wait_for_launch, .run_jobs = run_jobs};
	executor.reservation_context = CurrentMemoryContext;
	executor.shared = shm_toc_lookup(toc, KEY_SHARED_STATE, false);
	executor.area = dsa_attach_in_place(shm_toc_lookup(toc, KEY_AREA, false), segment);
	runtime.workers = &executor.workers;
	runtime.report_progress = publish_progress;

	pgstat_report_activity(STATE_RUNNING, task->entry_point);
	memory_reserve(executor.reservation_context,
				   memory_get_available() - executor.shared->worker_memory_limit);
	(void) serialize_input(
		open_codec(shm_toc_lookup(toc, KEY_INPUT, false), executor.shared->input_size, true));
	task->run(&runtime, object);
	dsa_detach(executor.area);
}
