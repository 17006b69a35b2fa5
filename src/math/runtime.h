/*
 * runtime.h
 *		The callbacks through which code outside src/pg/ uses its execution environment.
 *
 * Any callback may longjmp, so code outside src/pg/ holds no resource other than memory. The
 * runtime frees whatever is still allocated when the call ends.
 */
#ifndef FLOOD_RUNTIME_H
#define FLOOD_RUNTIME_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RUNTIME_ALIGNMENT 64

typedef struct Runtime
{
	/*
	 * Returns zeroed memory aligned to RUNTIME_ALIGNMENT, never NULL. Raises an error if count *
	 * size exceeds the memory limit.
	 */
	void *(*allocate)(size_t count, size_t size);
	void (*release)(void *memory); /* accepts NULL */
	void (*check_interrupt)(void);
	void (*report_progress)(double fraction_done);
	uint32_t (*checksum)(const void *bytes, size_t size);
	const struct WorkerGroup *workers; /* see learn/parallel_jobs.h; NULL to run serially */
} Runtime;

/* Checks for interrupts every 1024 iterations. One iteration must take well under 10 us. */
static inline void
runtime_poll_interrupt(const Runtime *runtime, size_t iteration)
{
	if (iteration % 1024 == 1023)
		runtime->check_interrupt();
}

static inline void *
runtime_copy_array(const Runtime *runtime, const void *items, size_t count, size_t size)
{
	return memcpy(runtime->allocate(count, size), items, count * size);
}

#endif
