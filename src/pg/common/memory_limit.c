/*
 * memory_limit.c
 *		Memory allocation limited by pg_flood.max_memory.
 */
#include "postgres.h"

#include "lib/ilist.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "math/runtime.h"
#include "pg/common/memory_limit.h"

/*
 * Requests above 1 kB get a block of their own. With ALLOCSET_SMALL_SIZES the server may recycle a
 * context whose chunk limit is 8 kB, which would then take a 16 kB block for a 5 kB request.
 */
#define BUFFER_CONTEXT_SIZES 0, 2048, 8192

/*
 * The bytes that one memory context counts against the limit: the blocks that it has obtained from
 * malloc since this module first allocated in it, so rounding, free lists and plain palloc calls
 * are included. This module's buffers are in buffer_context, a child with small blocks, where
 * little is lost to rounding and a buffer that shrinks returns its memory. The struct is allocated
 * in that child and is freed with it.
 */
typedef struct ContextUsage
{
	dlist_node link;
	MemoryContext context;
	MemoryContext buffer_context;
	MemoryContextCallback reset_callback;
	size_t initial_bytes;
	size_t reserved_bytes;
	size_t bytes;
} ContextUsage;

/* Immediately precedes the memory that is returned to the caller. */
typedef struct AllocationHeader
{
	ContextUsage *usage;
	void *chunk;
	size_t bytes;
} AllocationHeader;

int max_memory_kb = DEFAULT_MAX_MEMORY;

static dlist_head usage_list = DLIST_STATIC_INIT(usage_list);
static size_t total_used_bytes;

static void
remove_usage(void *argument)
{
	ContextUsage *usage = argument;

	total_used_bytes -= usage->bytes;
	dlist_delete(&usage->link);
}

/* Returns the ContextUsage of context, creating it on first use. */
static ContextUsage *
get_context_usage(MemoryContext context)
{
	dlist_iter iter;

	dlist_foreach(iter, &usage_list)
	{
		ContextUsage *usage = dlist_container(ContextUsage, link, iter.cur);

		if (usage->context == context)
			return usage;
	}

	MemoryContext buffer_context =
		AllocSetContextCreate(context, "pg_flood buffers", BUFFER_CONTEXT_SIZES);
	ContextUsage *usage = MemoryContextAlloc(buffer_context, sizeof(ContextUsage));

	*usage = (ContextUsage){.context = context,
							.buffer_context = buffer_context,
							.reset_callback = {.func = remove_usage, .arg = usage},
							.initial_bytes = context->mem_allocated};
	MemoryContextRegisterResetCallback(buffer_context, &usage->reset_callback);
	dlist_push_head(&usage_list, &usage->link);
	return usage;
}

static AllocationHeader *
get_header(void *memory)
{
	return (AllocationHeader *) memory - 1;
}

static void
update_usage(ContextUsage *usage)
{
	size_t allocated = usage->context->mem_allocated;

	total_used_bytes -= usage->bytes;
	usage->bytes = usage->reserved_bytes + usage->buffer_context->mem_allocated + allocated -
				   Min(allocated, usage->initial_bytes);
	total_used_bytes += usage->bytes;
}

static void *
record_allocation(ContextUsage *usage, void *chunk, void *memory, size_t bytes)
{
	*get_header(memory) = (AllocationHeader){usage, chunk, bytes};
	update_usage(usage);
	return memory;
}

size_t
memory_get_available(void)
{
	size_t limit_bytes = (size_t) max_memory_kb * 1024;

	return limit_bytes > total_used_bytes ? limit_bytes - total_used_bytes : 0;
}

size_t
memory_get_used(void)
{
	return total_used_bytes;
}

static char *
format_size(double bytes)
{
	Datum size = Int64GetDatum((int64) Min(bytes, 1e18));

	return TextDatumGetCString(DirectFunctionCall1(pg_size_pretty, size));
}

/* bytes is a double so that the caller's count * size cannot overflow. */
static void
check_memory_limit(double bytes)
{
	if (bytes > (double) memory_get_available())
		ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
				errmsg("this call needs more memory than pg_flood.max_memory allows (%s)",
					   format_size(max_memory_kb * 1024.0)),
				errdetail("It needs at least %s.", format_size((double) total_used_bytes + bytes)),
				errhint("Use fewer rows or a smaller model, or ask a superuser to raise "
						"pg_flood.max_memory."));
}

void
memory_check_available(size_t count, size_t size)
{
	check_memory_limit((double) count * (double) size);
}

void
memory_reserve(MemoryContext context, size_t bytes)
{
	check_memory_limit((double) bytes);

	ContextUsage *usage = get_context_usage(context);

	usage->reserved_bytes += bytes;
	update_usage(usage);
}

void *
memory_allocate(size_t count, size_t size)
{
	const size_t overhead = sizeof(AllocationHeader) + RUNTIME_ALIGNMENT;

	check_memory_limit((double) count * (double) size + (double) overhead);

	size_t bytes = count * size;
	ContextUsage *usage = get_context_usage(CurrentMemoryContext);
	char *chunk = MemoryContextAllocHuge(usage->buffer_context, bytes + overhead);
	char *memory = chunk + overhead - (uintptr_t) (chunk + overhead) % RUNTIME_ALIGNMENT;

	record_allocation(usage, chunk, memory, bytes + overhead);
	for (size_t offset = 0; offset < bytes; offset += BYTES_PER_CHUNK)
	{
		memset(memory + offset, 0, Min(bytes - offset, BYTES_PER_CHUNK));
		CHECK_FOR_INTERRUPTS();
	}
	return memory;
}

void *
memory_resize(void *buffer, size_t count, size_t size)
{
	AllocationHeader old_header =
		buffer ? *get_header(buffer)
			   : (AllocationHeader){get_context_usage(CurrentMemoryContext), NULL, 0};

	check_memory_limit((double) count * (double) size + sizeof(AllocationHeader) -
					   (double) old_header.bytes);

	size_t bytes = count * size + sizeof(AllocationHeader);
	AllocationHeader *chunk = buffer
								  ? repalloc_huge(old_header.chunk, bytes)
								  : MemoryContextAllocHuge(old_header.usage->buffer_context, bytes);

	return record_allocation(old_header.usage, chunk, chunk + 1, bytes);
}

void
memory_release(void *memory)
{
	if (memory == NULL)
		return;

	ContextUsage *usage = get_header(memory)->usage;

	pfree(get_header(memory)->chunk);
	update_usage(usage);
}
