/*
 * memory_limit.h
 *		Memory allocation limited by pg_flood.max_memory.
 *
 * Memory comes from the current memory context. It counts against the limit until it is released or
 * that context is reset, so callers need no setup or cleanup.
 */
#ifndef FLOOD_MEMORY_LIMIT_H
#define FLOOD_MEMORY_LIMIT_H

/* Loops over a large buffer check for interrupts after this many bytes. */
#define BYTES_PER_CHUNK ((size_t) 1 << 20)

/* pg_flood.max_memory, in kilobytes. */
#define DEFAULT_MAX_MEMORY (1024 * 1024)
extern int max_memory_kb;

/* Returns the number of bytes that can still be allocated within the limit. */
extern size_t memory_get_available(void);

/* Returns the number of bytes that count against the limit. */
extern size_t memory_get_used(void);

/* Raises an error if count * size more bytes would exceed the limit. Reserves nothing. */
extern void memory_check_available(size_t count, size_t size);

/* Counts bytes that are allocated elsewhere against the limit, until context is reset. */
extern void memory_reserve(MemoryContext context, size_t bytes);

/*
 * Resizes buffer to count * size bytes, which may exceed 1 GB; a NULL buffer allocates a new one.
 * The memory is only MAXALIGNed, is not zeroed, stays in the context of its first allocation, and
 * is freed by server_runtime.release.
 */
extern void *memory_resize(void *buffer, size_t count, size_t size);

/* The allocator of server_runtime: zeroed memory, aligned to RUNTIME_ALIGNMENT. */
extern void *memory_allocate(size_t count, size_t size);
extern void memory_release(void *memory);

#endif
