/*
 * example_rows.c
 *		Soft-clipping a network's inputs.
 */
#include "forecast/model/example_rows.h"

#define SIMD_TEMPLATE "forecast/model/example_rows_kernels.h"
#include "math/simd_compile.h"

void
soft_clip_inputs(float *inputs, int count)
{
	SIMD_CALL(soft_clip_inputs)(inputs, count);
}
