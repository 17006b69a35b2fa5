/*
 * testing.c
 *		The test runtime. Like the server's, it raises errors by longjmp and frees memory at the
 *		end.
 */
#include "unit/testing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_MAX_BYTES ((size_t) 1 << 30)

/* Stored separately from the memory, so that AddressSanitizer guards both ends of it. */
typedef struct Allocation
{
	struct Allocation *next;
	void *memory;
	size_t bytes;
} Allocation;

RuntimeUsage test_runtime_usage;

static Allocation *allocations;
static size_t byte_limit = DEFAULT_MAX_BYTES;
static long interrupt_at_check;
static jmp_buf error_jump;

static void *
allocate_memory(size_t count, size_t size)
{
	size_t bytes;

	if (__builtin_mul_overflow(count, size, &bytes) || bytes > byte_limit ||
		test_runtime_usage.bytes > byte_limit - bytes)
	{
		if (byte_limit != DEFAULT_MAX_BYTES)
			longjmp(error_jump, 1);
		fail_msg("allocation of %zu x %zu bytes exceeds the test runtime's memory limit", count,
				 size);
	}

	Allocation *allocation = malloc(sizeof(Allocation));

	if (allocation == NULL || posix_memalign(&allocation->memory, RUNTIME_ALIGNMENT, bytes) != 0)
		abort();
	allocation->bytes = bytes;
	allocation->next = allocations;
	allocations = allocation;
	test_runtime_usage.bytes += bytes;
	if (test_runtime_usage.bytes > test_runtime_usage.peak_bytes)
		test_runtime_usage.peak_bytes = test_runtime_usage.bytes;
	return memset(allocation->memory, 0, bytes);
}

static void
release_memory(void *memory)
{
	if (memory == NULL)
		return;
	for (Allocation **link = &allocations; *link != NULL; link = &(*link)->next)
	{
		Allocation *allocation = *link;

		if (allocation->memory == memory)
		{
			*link = allocation->next;
			test_runtime_usage.bytes -= allocation->bytes;
			free(memory);
			free(allocation);
			return;
		}
	}
	fail_msg("released pointer %p was not allocated by the test runtime", memory);
}

static void
check_interrupt(void)
{
	if (++test_runtime_usage.interrupt_checks == interrupt_at_check)
		longjmp(error_jump, 1);
}

static void
report_progress(double fraction_done)
{
	assert_true(fraction_done >= 0 && fraction_done <= 1);
	test_runtime_usage.progress = fraction_done;
}

/* CRC-32C, as in the server, so that weights are interchangeable with the server's. */
static uint32_t
compute_checksum(const void *bytes, size_t size)
{
	uint32_t crc = UINT32_MAX;

	for (size_t i = 0; i < size; i++)
	{
		crc ^= ((const uint8_t *) bytes)[i];
		for (int bit = 0; bit < 8; bit++)
			crc = (crc >> 1) ^ ((crc & 1) ? 0x82F63B78 : 0);
	}
	return ~crc;
}

const Runtime test_runtime = {.allocate = allocate_memory,
							  .release = release_memory,
							  .check_interrupt = check_interrupt,
							  .report_progress = report_progress,
							  .checksum = compute_checksum};

static void
clear_faults(void)
{
	interrupt_at_check = 0;
	byte_limit = DEFAULT_MAX_BYTES;
}

int
test_runtime_reset(void **state)
{
	while (allocations != NULL)
		release_memory(allocations->memory);
	test_runtime_usage = (RuntimeUsage){0};
	clear_faults();
	return 0;
}

static bool
run_catching_longjmp(void (*callback)(void *), void *argument)
{
	if (setjmp(error_jump) != 0)
	{
		clear_faults();
		return true;
	}
	callback(argument);
	clear_faults();
	return false;
}

bool
run_with_interrupt(long check_number, void (*callback)(void *), void *argument)
{
	interrupt_at_check = test_runtime_usage.interrupt_checks + check_number;
	return run_catching_longjmp(callback, argument);
}

bool
run_with_memory_limit(size_t max_bytes, void (*callback)(void *), void *argument)
{
	byte_limit = max_bytes;
	return run_catching_longjmp(callback, argument);
}

void
check_near(double actual, double expected, double tolerance, const char *file, int line)
{
	if (actual == expected || fabs(actual - expected) <= tolerance)
		return;
	print_error("%.10g is not within %g of %.10g\n", actual, tolerance, expected);
	_fail(file, line);
}
