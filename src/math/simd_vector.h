/*
 * simd_vector.h
 *		A vector of VEC_LANES floats and its helpers, for one instruction set; see simd.h.
 *
 * The arithmetic operators work on a Vec, also with a float on one side, and v[i] is a lane.
 * Comparisons give a VecMask, which supports &, | and ~.
 */
typedef float Vec __attribute__((vector_size(4 * VEC_LANES)));
typedef int32_t VecMask __attribute__((vector_size(4 * VEC_LANES)));
typedef uint32_t VecBits __attribute__((vector_size(4 * VEC_LANES)));

SIMD_INLINE Vec
vec_splat(float value)
{
	return value - (Vec){0};
}

/* Returns {0, 1, 2, ...}, so "vec_lane_indexes() < count" selects the first count lanes. */
SIMD_INLINE VecMask
vec_lane_indexes(void)
{
	static const int32_t indexes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
	VecMask lanes;

	memcpy(&lanes, indexes, sizeof(lanes));
	return lanes;
}

/* Loads and stores may be unaligned. */
SIMD_INLINE Vec
vec_load(const float *source)
{
	typedef Vec Unaligned __attribute__((aligned(4)));

	return *(const Unaligned *) source;
}

SIMD_INLINE void
vec_store(float *destination, Vec value)
{
	typedef Vec Unaligned __attribute__((aligned(4)));

	*(Unaligned *) destination = value;
}

/* Loads the first count lanes and zeroes the rest. count must be >= 0 and may exceed VEC_LANES. */
SIMD_INLINE Vec
vec_load_part(const float *source, int count)
{
	if (count >= VEC_LANES)
		return vec_load(source);
#if VEC_LANES == 16
	return _mm512_maskz_loadu_ps((__mmask16) ((1U << count) - 1), source);
#elif VEC_LANES == 8
	return _mm256_maskload_ps(source, (__m256i) (vec_lane_indexes() < count));
#else
	return (Vec){count > 0 ? source[0] : 0, count > 1 ? source[1] : 0, count > 2 ? source[2] : 0,
				 0};
#endif
}

SIMD_INLINE void
vec_store_part(float *destination, Vec value, int count)
{
	if (count >= VEC_LANES)
	{
		vec_store(destination, value);
		return;
	}
#if VEC_LANES == 16
	_mm512_mask_storeu_ps(destination, (__mmask16) ((1U << count) - 1), value);
#elif VEC_LANES == 8
	/* On AMD CPUs a masked store is many times slower than two overlapping stores. */
	if (count >= 4)
		_mm256_storeu2_m128(
			destination + count - 4, destination,
			_mm256_permutevar8x32_ps(
				value, (__m256i) (vec_lane_indexes() + ((vec_lane_indexes() >= 4) & (count - 8)))));
	else
		_mm256_maskstore_ps(destination, (__m256i) (vec_lane_indexes() < count), value);
#else
	for (int lane = 0; lane < count; lane++)
		destination[lane] = value[lane];
#endif
}

/* Returns value in the lanes where mask is set, and zero elsewhere. */
SIMD_INLINE Vec
vec_mask(VecMask mask, Vec value)
{
	return (Vec) (mask & (VecMask) value);
}

SIMD_INLINE Vec
vec_select(VecMask mask, Vec if_set, Vec if_clear)
{
	return (Vec) ((mask & (VecMask) if_set) | (~mask & (VecMask) if_clear));
}

/* Returns a * b + c, with the same rounding at every call site regardless of compiler flags. */
SIMD_INLINE Vec
vec_fma(Vec a, Vec b, Vec c)
{
#if VEC_LANES > 4
	return SIMD_INTRINSIC(fmadd)(a, b, c);
#elif defined(__aarch64__)
	return vfmaq_f32(c, a, b);
#else
	return a * b + c;
#endif
}

/* vec_min and vec_max return b if either argument is NaN. */
SIMD_INLINE Vec
vec_min(Vec a, Vec b)
{
#ifdef __x86_64__
	return SIMD_INTRINSIC(min)(a, b);
#else
	return vec_select(a < b, a, b);
#endif
}

SIMD_INLINE Vec
vec_max(Vec a, Vec b)
{
#ifdef __x86_64__
	return SIMD_INTRINSIC(max)(a, b);
#else
	return vec_select(a > b, a, b);
#endif
}

SIMD_INLINE Vec
vec_abs(Vec x)
{
	return (Vec) ((VecMask) x & INT32_MAX);
}

SIMD_INLINE Vec
vec_sqrt(Vec x)
{
#if defined(__x86_64__)
	return SIMD_INTRINSIC(sqrt)(x);
#elif defined(__aarch64__)
	return vsqrtq_f32(x);
#else
	return (Vec){sqrtf(x[0]), sqrtf(x[1]), sqrtf(x[2]), sqrtf(x[3])};
#endif
}

/* Returns 1 / sqrt(x) with at least 11 bits of precision. */
SIMD_INLINE Vec
vec_approximate_rsqrt(Vec x)
{
#if VEC_LANES == 16
	return _mm512_rsqrt14_ps(x);
#elif defined(__x86_64__)
	return SIMD_INTRINSIC(rsqrt)(x);
#else
	return 1.0F / vec_sqrt(x);
#endif
}

/* Clamps x to [-87, 87], so that neither the result nor its reciprocal is denormal. */
SIMD_INLINE Vec
vec_exp(Vec x)
{
	/* Adding this rounds to an integer, and leaves it plus the exponent bias in the low bits. */
	const Vec rounding_constant = vec_splat(0x1.8p23F + 127);

	x = vec_min(vec_splat(87), vec_max(vec_splat(-87), x));
	Vec shifted = vec_fma(x, vec_splat(1.44269504F), rounding_constant);
	Vec exponent = shifted - rounding_constant;

	/* Cody-Waite range reduction: ln 2 is split so that the first product is exact. */
	Vec reduced = vec_fma(exponent, vec_splat(-0.693359375F), x);
	reduced = vec_fma(exponent, vec_splat(2.12194440e-4F), reduced);

	/* Polynomial with error 1e-7, evaluated in independent pairs of terms (Estrin's scheme). */
	Vec square = reduced * reduced;
	Vec low = vec_fma(reduced, vec_splat(0.999999706F), vec_splat(1));
	Vec middle = vec_fma(reduced, vec_splat(0.166676377F), vec_splat(0.499991481F));
	Vec high = vec_fma(reduced, vec_splat(0.00829028866F), vec_splat(0.0418981185F));

	return vec_fma(vec_fma(high, square, middle), square, low) * (Vec) ((VecBits) shifted << 23);
}

SIMD_INLINE Vec
vec_sigmoid(Vec x)
{
	return 1.0F / (1.0F + vec_exp(-x));
}

SIMD_INLINE float
vec_sum(Vec x)
{
	float total = 0;

	SIMD_UNROLL
	for (int lane = 0; lane < VEC_LANES; lane += 4)
		total += (x[lane] + x[lane + 2]) + (x[lane + 1] + x[lane + 3]);
	return total;
}
