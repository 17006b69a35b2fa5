/*
 * matrix_kernels.h
 *		SIMD kernel template for matrix.c.
 *
 * A product is computed in panels that are two vectors wide. The right operand's panel stays in the
 * L1 cache while each tile of the result is accumulated in registers.
 */
#define PANEL_WIDTH (2 * VEC_LANES)

/* Computes the result tile of height rows by vector_count vectors that starts at row. */
SIMD_INLINE void
SIMD(multiply_tile)(const MatrixProduct *panel, size_t row, int height, int vector_count,
					bool is_transposed)
{
	size_t row_step = is_transposed ? 1 : panel->left.stride;
	size_t depth_step = is_transposed ? panel->left.stride : 1;
	const float *left = panel->left.values + row * row_step;
	const float *right = panel->right.values;
	const float *start = panel->start.values + row * panel->start.stride;
	Vec sums[12];

	SIMD_UNROLL
	for (int i = 0; i < height * vector_count; i++)
		sums[i] =
			vec_load(start + i / vector_count * panel->start.stride + i % vector_count * VEC_LANES);

	int depth = panel->depth;
	do
	{
		SIMD_UNROLL
		for (int i = 0; i < height * vector_count; i++)
			sums[i] = vec_fma(vec_splat(left[i / vector_count * row_step]),
							  vec_load(right + i % vector_count * VEC_LANES), sums[i]);
		left += depth_step;
		right += panel->right.stride;
	} while (--depth > 0);

	size_t stride = panel->result_stride;
	float *result = panel->result + row * stride;

	SIMD_UNROLL
	for (int i = 0; i < height * vector_count; i++)
		vec_store(result + i / vector_count * stride + i % vector_count * VEC_LANES, sums[i]);
}

SIMD_INLINE void
SIMD(multiply_tiles)(const MatrixProduct *panel, int height, int vector_count, bool is_transposed)
{
	int rows = panel->rows;
	int row = 0;

	/* For the last 8 rows, tiles of 4 + 4 use the FMA units better than 6 + 1 + 1. */
	for (; row + height <= rows && (height == 8 || rows - row != 8); row += height)
		SIMD(multiply_tile)(panel, row, height, vector_count, is_transposed);
	for (; row + 4 <= rows; row += 4)
		SIMD(multiply_tile)(panel, row, 4, vector_count, is_transposed);
	for (; row < rows; row++)
		SIMD(multiply_tile)(panel, row, 1, vector_count, is_transposed);
}

__attribute__((noinline)) static void
SIMD(multiply_panel)(const MatrixProduct *panel)
{
	bool is_narrow = panel->columns <= VEC_LANES;

	if (is_narrow && panel->left.is_transposed)
		SIMD(multiply_tiles)(panel, 8, 1, true);
	else if (is_narrow)
		SIMD(multiply_tiles)(panel, 8, 1, false);
	else if (panel->left.is_transposed)
		SIMD(multiply_tiles)(panel, 6, 2, true);
	else
		SIMD(multiply_tiles)(panel, 6, 2, false);
}

static void
SIMD(pack_panel)(float *packed, const MatrixProduct *panel)
{
	const float *source = panel->right.values;
	size_t stride = panel->right.stride;
	size_t second_offset = panel->columns > VEC_LANES ? VEC_LANES : 0;

	for (int remaining = panel->depth; remaining > 0;
		 remaining--, source += stride, packed += PANEL_WIDTH)
	{
		vec_store(packed, vec_load(source));
		vec_store(packed + VEC_LANES, vec_load(source + second_offset));
	}
}

static void
SIMD(pack_transposed_panel)(float *packed, const MatrixProduct *panel)
{
	int depth = panel->depth;

	for (int column = 0; column < PANEL_WIDTH; column += 4)
	{
		const float *source[4];

		SIMD_UNROLL
		for (int i = 0; i < 4; i++)
			source[i] = column + i < panel->columns
							? panel->right.values + (column + i) * panel->right.stride
							: zeros;
		for (int k = 0; k < depth; k += 4)
			transpose_quad(packed + k * PANEL_WIDTH + column, PANEL_WIDTH, source, k);
	}
}

/* Requires block->depth <= BLOCK_DEPTH. */
static void
SIMD(multiply_block)(const MatrixProduct *block)
{
	_Alignas(64) float packed[BLOCK_DEPTH * PANEL_WIDTH];
	bool is_packed = is_worth_packing(block);
	MatrixProduct panel = *block;

	for (int column = 0; column < block->columns; column += PANEL_WIDTH)
	{
		panel.columns = int_min(PANEL_WIDTH, block->columns - column);
		panel.right.values = get_element_pointer(&block->right, 0, column);
		panel.right.stride = block->right.stride;
		panel.start.values = block->start.values ? block->start.values + column : zeros;
		panel.result = block->result + column;
		if (is_packed)
		{
			if (block->right.is_transposed)
				SIMD(pack_transposed_panel)(packed, &panel);
			else
				SIMD(pack_panel)(packed, &panel);
			panel.right.values = packed;
			panel.right.stride = PANEL_WIDTH;
		}
		SIMD(multiply_panel)(&panel);
	}
}

static void
SIMD(gather_rows)(float *destination, size_t destination_stride, Operand source, size_t columns,
				  const uint32_t *indexes, int rows)
{
	for (int row = 0; row < rows; row++, destination += destination_stride)
	{
		const float *source_row = source.values + indexes[row] * source.stride;
		const float *prefetch_row =
			source.values + indexes[int_min(row + 2, rows - 1)] * source.stride;

		for (size_t i = 0; i < columns; i += VEC_LANES)
		{
			__builtin_prefetch(prefetch_row + i);
			vec_store(destination + i, vec_load(source_row + i));
		}
	}
}

#undef PANEL_WIDTH
