/*
 * simd.h
 *		Kernels that are written once and compiled for each instruction set.
 *
 * A kernel lives in a template: a header without an include guard or includes of its own, whose
 * functions are static and named SIMD(name). It operates on Vec, with the helpers of simd_vector.h:
 *
 *		static void
 *		SIMD(square)(float *values, int count)
 *		{
 *			for (int i = 0; i < count; i += VEC_LANES)
 *				vec_store(values + i, vec_load(values + i) * vec_load(values + i));
 *		}
 *
 * A source file compiles the template, and dispatches to the variant for this CPU:
 *
 *		#define SIMD_TEMPLATE "math/square_kernels.h"
 *		#include "math/simd_compile.h"
 *
 *		SIMD_CALL(square)(values, count);
 */
#ifndef FLOOD_SIMD_H
#define FLOOD_SIMD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Rows padded to a multiple of this many floats hold whole vectors of every instruction set. */
#define SIMD_MAX_LANES 16

/* The number of floats that a kernel processes between two interrupt checks. */
#define SIMD_CHUNK_FLOATS (1 << 16)

typedef enum SimdLevel
{
	SIMD_BASELINE, /* SSE2 or NEON */
	SIMD_AVX2,
	SIMD_AVX512
} SimdLevel;

/* The active level, set to simd_detect_level() at load time. Tests may lower it at any time. */
extern SimdLevel simd_level;

extern SimdLevel simd_detect_level(void);

#ifdef __x86_64__
#define SIMD_CALL(name)                                                                            \
	(simd_level == SIMD_AVX2     ? name##_avx2                                                     \
	 : simd_level == SIMD_AVX512 ? name##_avx512                                                   \
								 : name##_baseline)

/* For kernels that use at most eight lanes, which AVX-512 would only slow down. */
#define SIMD_CALL_NARROW(name) (simd_level == SIMD_BASELINE ? name##_baseline : name##_avx2)
#else
#define SIMD_CALL(name) name##_baseline
#define SIMD_CALL_NARROW SIMD_CALL
#endif

/*
 * Denormal arithmetic can be 100 times slower, so kernels that may encounter it run between these
 * two calls. No Runtime callback may be called in between: a longjmp would leave flush-to-zero
 * enabled for the rest of the SQL session.
 */
extern uint64_t simd_flush_denormals(void);
extern void simd_restore_denormals(uint64_t saved_fp_control);

extern bool floats_are_finite(const float *values, size_t count);

static inline int
simd_pad_count(int count)
{
	return (count + SIMD_MAX_LANES - 1) / SIMD_MAX_LANES * SIMD_MAX_LANES;
}

/* Pads count to an odd number of cache lines, so that a column maps to all cache sets. */
static inline int
simd_get_stride(int count)
{
	return simd_pad_count(count) | SIMD_MAX_LANES;
}

/* Returns how many rows of width floats to process between two interrupt checks. */
static inline int
simd_get_chunk_rows(int width)
{
	return SIMD_CHUNK_FLOATS / width + 1;
}

#endif
