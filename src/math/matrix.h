/*
 * matrix.h
 *		Products and row copies of row-major float matrices.
 *
 * Every stride is a multiple of SIMD_MAX_LANES. The padding of a row may be read and written, but
 * never affects an element.
 */
#ifndef FLOOD_MATRIX_H
#define FLOOD_MATRIX_H

#include <stdbool.h>

#include "math/runtime.h"

typedef struct Operand
{
	const float *values;
	size_t stride;
	bool is_transposed;
} Operand;

/* result (rows x columns) = start + left (rows x depth) * right (depth x columns) */
typedef struct MatrixProduct
{
	int rows;
	int columns;
	int depth; /* at least 1 */
	Operand left;
	Operand right;
	Operand start; /* NULL values, a broadcast row (stride 0) or the result; never transposed */
	float *result;
	size_t result_stride;
} MatrixProduct;

/* Each element is accumulated in depth order, so it does not depend on its row index. */
extern void matrix_multiply(const Runtime *runtime, const MatrixProduct *product);

/*
 * Copies row indexes[r] of source to row r of destination. source may have any stride, provided
 * that 16 readable floats follow its last row.
 */
extern void matrix_gather(const Runtime *runtime, float *destination, size_t destination_stride,
						  const Operand *source, int columns, const uint32_t *indexes, int rows);

#endif
