/*
 * testing.h
 *		Common header of the unit tests: cmocka, the test runtime and assertions.
 */
#ifndef FLOOD_TESTING_H
#define FLOOD_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "math/runtime.h"

/* Usage of test_runtime since the test began. */
typedef struct RuntimeUsage
{
	size_t bytes;
	size_t peak_bytes;
	long interrupt_checks;
	double progress;
} RuntimeUsage;

extern const Runtime test_runtime;
extern RuntimeUsage test_runtime_usage;

/* Declares a cmocka test whose teardown frees all of test_runtime's allocations. */
#define runtime_test(function) cmocka_unit_test_teardown(function, test_runtime_reset)

extern int test_runtime_reset(void **state);

/* Runs callback, aborting it at its check_number-th interrupt check. Returns whether it aborted. */
extern bool run_with_interrupt(long check_number, void (*callback)(void *), void *argument);

/* Runs callback, aborting it if memory use would exceed max_bytes. Returns whether it aborted. */
extern bool run_with_memory_limit(size_t max_bytes, void (*callback)(void *), void *argument);

/* Unlike assert_float_equal, this compares doubles and fails on NaN. */
#define assert_near(actual, expected, tolerance)                                                   \
	check_near(actual, expected, tolerance, __FILE__, __LINE__)

extern void check_near(double actual, double expected, double tolerance, const char *file,
					   int line);

#endif
