/*
 * random.h
 *		Seeded pseudorandom numbers (SplitMix64), reproducible across platforms.
 */
#ifndef FLOOD_RANDOM_H
#define FLOOD_RANDOM_H

#include "math/runtime.h"

typedef struct Random
{
	uint64_t state;
} Random;

/* Different values of stream give independent sequences for the same seed. */
extern Random random_create(int64_t seed, uint64_t stream);

static inline uint64_t
random_bits(Random *random)
{
	uint64_t bits = random->state += UINT64_C(0x9E3779B97F4A7C15);

	bits = (bits ^ (bits >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94D049BB133111EB);
	return bits ^ (bits >> 31);
}

/* Returns a uniform value in [0, 1). */
static inline double
random_uniform(Random *random)
{
	return (double) (int64_t) (random_bits(random) >> 11) * 0x1p-53;
}

/* Returns a uniform integer in [0, count). */
static inline size_t
random_index(Random *random, size_t count)
{
	return (size_t) (int64_t) (random_uniform(random) * (double) (int64_t) count);
}

extern double random_normal(Random *random);
extern void random_shuffle(const Runtime *runtime, Random *random, uint32_t *items, size_t count);

/* These allocate an array of 0 .. count - 1, in ascending and in random order respectively. */
extern uint32_t *create_identity_permutation(const Runtime *runtime, size_t count);
extern uint32_t *create_random_permutation(const Runtime *runtime, Random *random, size_t count);

#endif
