/*
 * parallel_executor.h
 *		The WorkerGroup of learn/parallel_jobs.h, implemented with PostgreSQL's parallel workers.
 */
#ifndef FLOOD_PARALLEL_EXECUTOR_H
#define FLOOD_PARALLEL_EXECUTOR_H

#include "storage/dsm.h"
#include "storage/shm_toc.h"

#include "learn/parallel_jobs.h"

typedef struct ParallelTask
{
	const char
		*entry_point;     /* the exported function that passes this task to parallel_run_worker */
	Serializer serialize; /* serializes the input fields of object */
	void (*run)(const Runtime *runtime, void *object);

	/* Each worker loads its own copy of what the leader has in memory at the launch. */
	bool duplicates_leader_memory;
} ParallelTask;

/* Returns the number of workers that the settings allow a task in the current context. */
extern int parallel_get_max_workers(void);

/*
 * Runs task on object, with as many of the workers that it requests as are available. After a
 * resource error, the task restarts with fewer workers.
 */
extern void parallel_run_leader(const ParallelTask *task, void *object);

/* In a worker: deserializes the input into a zeroed object, and runs task. */
extern void parallel_run_worker(const ParallelTask *task, void *object, dsm_segment *segment,
								shm_toc *toc);

/*
 * Serializes size read-only bytes. When reading, returns a pointer into shared memory, not a copy.
 */
extern void *parallel_share_bytes(Codec *codec, const void *bytes, size_t size);

#endif
