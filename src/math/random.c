/*
 * random.c
 *		Seeding, normal deviates and shuffles.
 */
#include "math/random.h"

#include <math.h>

Random
random_create(int64_t seed, uint64_t stream)
{
	Random random = {(uint64_t) seed};

	random.state = random_bits(&random) ^ stream;
	random.state = random_bits(&random);
	return random;
}

/* Marsaglia's polar method. */
double
random_normal(Random *random)
{
	for (;;)
	{
		double x = 2 * random_uniform(random) - 1;
		double y = 2 * random_uniform(random) - 1;
		double squared_radius = x * x + y * y;

		if (squared_radius > 0 && squared_radius < 1)
			return x * sqrt(-2 * log(squared_radius) / squared_radius);
	}
}

void
random_shuffle(const Runtime *runtime, Random *random, uint32_t *items, size_t count)
{
	for (size_t remaining = count; remaining > 1; remaining--)
	{
		size_t swap_index = random_index(random, remaining);
		uint32_t item = items[swap_index];

		items[swap_index] = items[remaining - 1];
		items[remaining - 1] = item;
		runtime_poll_interrupt(runtime, remaining);
	}
}

uint32_t *
create_identity_permutation(const Runtime *runtime, size_t count)
{
	uint32_t *items = runtime->allocate(count, sizeof(uint32_t));

	for (size_t i = 0; i < count; i++)
	{
		items[i] = (uint32_t) i;
		runtime_poll_interrupt(runtime, i);
	}
	return items;
}

uint32_t *
create_random_permutation(const Runtime *runtime, Random *random, size_t count)
{
	uint32_t *items = create_identity_permutation(runtime, count);

	random_shuffle(runtime, random, items, count);
	return items;
}
