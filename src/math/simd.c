/*
 * simd.c
 *		Instruction set detection, denormal flushing and a vectorized finiteness check.
 */
#include "math/simd.h"

#include <string.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

SimdLevel simd_level;

SimdLevel
simd_detect_level(void)
{
#ifdef __x86_64__
	__builtin_cpu_init();
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		return __builtin_cpu_supports("avx512f") ? SIMD_AVX512 : SIMD_AVX2;
#endif
	return SIMD_BASELINE;
}

__attribute__((constructor)) static void
initialize_simd_level(void)
{
	simd_level = simd_detect_level();
}

uint64_t
simd_flush_denormals(void)
{
	uint64_t saved_fp_control = 0;
	uint64_t flags = 0;

#if defined(__x86_64__)
	saved_fp_control = _mm_getcsr();
	flags = 0x8040; /* flush to zero, denormals are zero */
#elif defined(__aarch64__)
	__asm__ volatile("mrs %0, fpcr" : "=r"(saved_fp_control));
	flags = 1 << 24;
#endif
	simd_restore_denormals(saved_fp_control | flags);
	return saved_fp_control;
}

void
simd_restore_denormals(uint64_t saved_fp_control)
{
#if defined(__x86_64__)
	_mm_setcsr((unsigned int) saved_fp_control);
#elif defined(__aarch64__)
	__asm__ volatile("msr fpcr, %0" : : "r"(saved_fp_control) : "memory");
#else
	(void) saved_fp_control;
#endif
}

bool
floats_are_finite(const float *values, size_t count)
{
	typedef uint32_t Words __attribute__((vector_size(16)));
	const uint32_t exponent_mask = 0x7F800000;
	Words non_finite = {0};
	Words bits;
	size_t i = 0;

	for (; i + 4 <= count; i += 4)
	{
		memcpy(&bits, values + i, sizeof(bits));
		non_finite |= (Words) ((bits & exponent_mask) == exponent_mask);
	}
	for (; i < count; i++)
		non_finite[0] |= !__builtin_isfinite(values[i]);
	return (non_finite[0] | non_finite[1] | non_finite[2] | non_finite[3]) == 0;
}
