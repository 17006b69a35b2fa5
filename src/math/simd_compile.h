/*
 * simd_compile.h
 *		Compiles the file named by SIMD_TEMPLATE once for each instruction set; see simd.h.
 *
 * A source file includes this once. To compile several templates, name one that includes the rest.
 */
#include <math.h>
#include <string.h>

#include "math/simd.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

/* For a template's helpers: inlining specializes them for each caller's constant arguments. */
#define SIMD_INLINE static inline __attribute__((always_inline, unused))

#define SIMD_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define SIMD_UNROLL SIMD_PRAGMA(clang loop unroll(full))
#define SIMD_TARGET_BEGIN(set)                                                                     \
	SIMD_PRAGMA(clang attribute push(__attribute__((target(set))), apply_to = function))
#define SIMD_TARGET_END SIMD_PRAGMA(clang attribute pop)
#else
#define SIMD_UNROLL SIMD_PRAGMA(GCC unroll 32)
#define SIMD_TARGET_BEGIN(set) SIMD_PRAGMA(GCC push_options) SIMD_PRAGMA(GCC target(set))
#define SIMD_TARGET_END SIMD_PRAGMA(GCC pop_options)
#endif

/* Each variant has its own types and helpers, under the same names. */
#define Vec SIMD(Vec)
#define VecMask SIMD(VecMask)
#define VecBits SIMD(VecBits)
#define vec_splat SIMD(vec_splat)
#define vec_lane_indexes SIMD(vec_lane_indexes)
#define vec_load SIMD(vec_load)
#define vec_store SIMD(vec_store)
#define vec_load_part SIMD(vec_load_part)
#define vec_store_part SIMD(vec_store_part)
#define vec_select SIMD(vec_select)
#define vec_mask SIMD(vec_mask)
#define vec_fma SIMD(vec_fma)
#define vec_min SIMD(vec_min)
#define vec_max SIMD(vec_max)
#define vec_abs SIMD(vec_abs)
#define vec_sqrt SIMD(vec_sqrt)
#define vec_approximate_rsqrt SIMD(vec_approximate_rsqrt)
#define vec_exp SIMD(vec_exp)
#define vec_sigmoid SIMD(vec_sigmoid)
#define vec_sum SIMD(vec_sum)

#define SIMD(name) name##_baseline
#define SIMD_INTRINSIC(name) _mm_##name##_ps
#define VEC_LANES 4
#include "math/simd_vector.h"
#include SIMD_TEMPLATE
#undef SIMD
#undef SIMD_INTRINSIC
#undef VEC_LANES

#ifdef __x86_64__
SIMD_TARGET_BEGIN("avx2,fma")
#define SIMD(name) name##_avx2
#define SIMD_INTRINSIC(name) _mm256_##name##_ps
#define VEC_LANES 8
#include "math/simd_vector.h"
#include SIMD_TEMPLATE
#undef SIMD
#undef SIMD_INTRINSIC
#undef VEC_LANES
SIMD_TARGET_END

SIMD_TARGET_BEGIN("avx512f,avx2,fma")
#define SIMD(name) name##_avx512
#define SIMD_INTRINSIC(name) _mm512_##name##_ps
#define VEC_LANES 16
#include "math/simd_vector.h"
#include SIMD_TEMPLATE
#undef SIMD
#undef SIMD_INTRINSIC
#undef VEC_LANES
SIMD_TARGET_END
#endif
