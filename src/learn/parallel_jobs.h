/*
 * parallel_jobs.h
 *		Distributing independent jobs over worker processes.
 *
 * Workers run the same function on the same input as the leader. At each job list, every process
 * claims unclaimed jobs and then reads the results of the others, so all continue from the same
 * state. A job's result must not depend on which process runs it, or on that process's earlier
 * jobs.
 */
#ifndef FLOOD_PARALLEL_JOBS_H
#define FLOOD_PARALLEL_JOBS_H

#include "learn/codec.h"

typedef struct Jobs
{
	int count;
	void *context;
	void (*run)(void *context, int job);
	void (*serialize)(Codec *codec, void *context, int job); /* every output of run */
} Jobs;

typedef struct WorkerGroup
{
	bool is_leader;
	int size; /* process count, including the leader */
	void (*launch_workers)(int max_workers);
	void (*run_jobs)(const Jobs *jobs);
} WorkerGroup;

/* In examples times weights. This much work takes several times as long as a worker's startup. */
#define MIN_PARALLEL_WORK 5e8

/*
 * Call once, before any jobs. result_size is the bytes that the leader needs after the jobs. It is
 * allocated and released here, so that exceeding the memory limit fails before the work is done.
 */
static inline void
parallel_launch_workers(const Runtime *runtime, int max_workers, double work, size_t result_size)
{
	if (runtime->workers == NULL || runtime->workers->is_leader)
		runtime->release(runtime->allocate(result_size, 1));
	if (runtime->workers && max_workers > 0 && work >= MIN_PARALLEL_WORK)
		runtime->workers->launch_workers(max_workers);
}

static inline int
parallel_count_processes(const Runtime *runtime)
{
	return runtime->workers ? runtime->workers->size : 1;
}

static inline void
parallel_run_jobs(const Runtime *runtime, const Jobs *jobs)
{
	if (parallel_count_processes(runtime) > 1)
		runtime->workers->run_jobs(jobs);
	else
		for (int job = 0; job < jobs->count; job++)
			jobs->run(jobs->context, job);
}

/*
 * Returns the completed fraction of job_count jobs when job_fraction of job is complete, assuming
 * that all processes run at the same speed.
 */
static inline double
parallel_estimate_progress(const Runtime *runtime, int job_count, int job, double job_fraction)
{
	int round = job / parallel_count_processes(runtime);
	int round_count = (job_count - 1) / parallel_count_processes(runtime) + 1;

	return (round + job_fraction) / round_count;
}

#endif
