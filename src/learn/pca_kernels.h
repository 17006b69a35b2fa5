/*
 * pca_kernels.h
 *		SIMD kernel template for pca.c. It uses doubles, since floats would lose small eigenvalues.
 */
#define Doubles SIMD(Doubles)
typedef double Doubles __attribute__((vector_size(4 * VEC_LANES), aligned(8)));

/* Adds to sums the products of columns first .. first + 3 with themselves and all later columns. */
static void
SIMD(add_products)(double *sums, const double *batch, size_t rows, size_t stride, size_t first)
{
	const size_t lanes = VEC_LANES / 2;

	for (size_t column = first - first % VEC_LANES; column < stride; column += VEC_LANES)
	{
		Doubles accumulators[8] = {0};

		for (const double *row = batch; row < batch + rows * stride; row += stride)
		{
			SIMD_UNROLL
			for (size_t i = 0; i < 8; i++)
				accumulators[i] +=
					row[first + i / 2] * *(const Doubles *) (row + column + i % 2 * lanes);
		}
		SIMD_UNROLL
		for (size_t i = 0; i < 8; i++)
			*(Doubles *) (sums + (first + i / 2) * stride + column + i % 2 * lanes) +=
				accumulators[i];
	}
}

#undef Doubles
