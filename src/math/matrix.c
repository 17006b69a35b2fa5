/*
 * matrix.c
 *		Matrix products and row gathers, in cache-sized blocks with interrupt checks in between.
 */
#include "math/matrix.h"

#include <string.h>

#include "math/min_max.h"
#include "math/simd.h"

/* A block of the left operand fits the L2 cache, and its product takes milliseconds at most. */
#define BLOCK_ROWS 264
#define BLOCK_DEPTH 128
#define BLOCK_COLUMNS 1024

static const float zeros[BLOCK_DEPTH];

static inline const float *
get_element_pointer(const Operand *operand, size_t row, size_t column)
{
	if (operand->is_transposed)
		return operand->values + column * operand->stride + row;
	return operand->values + row * operand->stride + column;
}

/*
 * Whether to copy the right operand into contiguous panels. Rows that are an even number of cache
 * lines apart map to a subset of the cache sets and evict each other.
 */
static inline bool
is_worth_packing(const MatrixProduct *block)
{
	const Operand *right = &block->right;

	return right->is_transposed ||
		   (block->rows >= 32 && right->stride % 32 == 0 && block->depth * right->stride > 4096);
}

typedef float Quad __attribute__((vector_size(16), aligned(4)));

#ifdef __clang__
#define QUAD_SHUFFLE __builtin_shufflevector
#else
typedef int32_t QuadLanes __attribute__((vector_size(16)));
#define QUAD_SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (QuadLanes){__VA_ARGS__})
#endif

/* Transposes the 4 x 4 block that starts at column offset of rows[0 .. 3] into destination. */
static inline __attribute__((always_inline)) void
transpose_quad(float *destination, size_t stride, const float *const *rows, int offset)
{
	Quad a = *(const Quad *) (rows[0] + offset);
	Quad b = *(const Quad *) (rows[1] + offset);
	Quad c = *(const Quad *) (rows[2] + offset);
	Quad d = *(const Quad *) (rows[3] + offset);
	Quad ab_low = QUAD_SHUFFLE(a, b, 0, 4, 1, 5);
	Quad ab_high = QUAD_SHUFFLE(a, b, 2, 6, 3, 7);
	Quad cd_low = QUAD_SHUFFLE(c, d, 0, 4, 1, 5);
	Quad cd_high = QUAD_SHUFFLE(c, d, 2, 6, 3, 7);

	*(Quad *) destination = QUAD_SHUFFLE(ab_low, cd_low, 0, 1, 4, 5);
	*(Quad *) (destination + stride) = QUAD_SHUFFLE(ab_low, cd_low, 2, 3, 6, 7);
	*(Quad *) (destination + 2 * stride) = QUAD_SHUFFLE(ab_high, cd_high, 0, 1, 4, 5);
	*(Quad *) (destination + 3 * stride) = QUAD_SHUFFLE(ab_high, cd_high, 2, 3, 6, 7);
}

#define SIMD_TEMPLATE "math/matrix_kernels.h"
#include "math/simd_compile.h"

static MatrixProduct
get_block(const MatrixProduct *product, int row, int column, int depth)
{
	MatrixProduct block = *product;

	block.rows = int_min(BLOCK_ROWS, product->rows - row);
	block.columns = int_min(BLOCK_COLUMNS, product->columns - column);
	block.depth = int_min(BLOCK_DEPTH, product->depth - depth);
	block.left.values = get_element_pointer(&product->left, row, depth);
	block.right.values = get_element_pointer(&product->right, depth, column);
	block.result += row * product->result_stride + column;
	if (depth > 0)
		block.start = (Operand){block.result, block.result_stride, false};
	else if (product->start.values != NULL)
		block.start.values = get_element_pointer(&product->start, row, column);
	return block;
}

void
matrix_multiply(const Runtime *runtime, const MatrixProduct *product)
{
	for (int row = 0; row < product->rows; row += BLOCK_ROWS)
		for (int column = 0; column < product->columns; column += BLOCK_COLUMNS)
			for (int depth = 0; depth < product->depth; depth += BLOCK_DEPTH)
			{
				MatrixProduct block = get_block(product, row, column, depth);
				uint64_t saved_fp_control = simd_flush_denormals();

				SIMD_CALL(multiply_block)(&block);
				simd_restore_denormals(saved_fp_control);
				runtime->check_interrupt();
			}
}

void
matrix_gather(const Runtime *runtime, float *destination, size_t destination_stride,
			  const Operand *source, int columns, const uint32_t *indexes, int rows)
{
	int chunk_rows = simd_get_chunk_rows(columns);

	for (int row = 0; row < rows; row += chunk_rows)
	{
		int count = int_min(chunk_rows, rows - row);

		SIMD_CALL(gather_rows)
		(destination + row * destination_stride, destination_stride, *source, columns,
		 indexes + row, count);
		runtime->check_interrupt();
	}
}
