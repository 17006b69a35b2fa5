/*
 * peak_flops.c
 *		Prints the peak GFLOP/s of one core, measured with a loop of fused multiply-adds.
 */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANE_COUNT 16
#elif defined(__AVX__)
#define LANE_COUNT 8
#else
#define LANE_COUNT 4
#endif

/* Enough independent accumulators to hide the latency of every FMA unit. */
#define ACCUMULATOR_COUNT 12
#define ITERATION_COUNT 100000000

typedef float Vector __attribute__((vector_size(LANE_COUNT * sizeof(float))));

int
main(void)
{
	/* Volatile, so that the compiler can neither precompute the loop nor remove it. */
	volatile float sink = 0.5F;
	Vector factor = (Vector){0} + sink;
	Vector accumulators[ACCUMULATOR_COUNT];

	for (int i = 0; i < ACCUMULATOR_COUNT; i++)
		accumulators[i] = factor + (float) i;

	clock_t start_time = clock();

	for (int iteration = 0; iteration < ITERATION_COUNT; iteration++)
#pragma GCC unroll 12
		for (int i = 0; i < ACCUMULATOR_COUNT; i++)
			accumulators[i] = accumulators[i] * factor + factor;
	for (int i = 0; i < ACCUMULATOR_COUNT; i++)
		for (int lane = 0; lane < LANE_COUNT; lane++)
			sink += accumulators[i][lane];

	double seconds = (double) (clock() - start_time) / CLOCKS_PER_SEC;

	printf("%f\n", 2.0 * LANE_COUNT * ACCUMULATOR_COUNT * ITERATION_COUNT / seconds / 1e9);
	return 0;
}
