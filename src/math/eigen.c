/*
 * eigen.c
 *		Symmetric eigendecomposition: Householder tridiagonalization, then Wilkinson-shifted QR.
 *
 * Every transformation operates on whole rows, so the inner loops access contiguous memory.
 */
#include "math/eigen.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <string.h>

/* Magnitudes below this count as zero. The matrix is normalized to a maximum magnitude of 1. */
#define ZERO_TOLERANCE (DBL_EPSILON * DBL_EPSILON)

/* The original matrix is vectors' * T * vectors, where T is tridiagonal. */
typedef struct Tridiagonalization
{
	const Runtime *runtime;
	size_t size;
	double *diagonal;
	double *off_diagonal; /* element i is T[i][i + 1] */
	double *vectors;
} Tridiagonalization;

double
dot_product(const double *a, const double *b, size_t count)
{
	double sums[4] = {0};
	size_t i = 0;

	for (; i + 4 <= count; i += 4)
		for (int lane = 0; lane < 4; lane++)
			sums[lane] += a[i + lane] * b[i + lane];
	for (; i < count; i++)
		sums[0] += a[i] * b[i];
	return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

void
add_multiple(double *restrict destination, double factor, const double *restrict source,
			 size_t count)
{
	for (size_t i = 0; i < count; i++)
		destination[i] += factor * source[i];
}

static void
divide_elements(double *values, size_t count, double divisor)
{
	for (size_t i = 0; i < count; i++)
		values[i] /= divisor;
}

static double
find_max_magnitude_element(const double *values, size_t count)
{
	double extreme = 0;

	for (size_t i = 0; i < count; i++)
		if (fabs(values[i]) > fabs(extreme))
			extreme = values[i];
	return extreme;
}

/*
 * Overwrites x with the Householder vector v such that (I - v v') x is zero except for its first
 * element, and returns that element.
 */
static double
compute_reflector(double *x, size_t count)
{
	double norm = copysign(sqrt(dot_product(x, x, count)), x[0]);

	if (fabs(norm) < ZERO_TOLERANCE)
	{
		memset(x, 0, count * sizeof(double));
		return 0;
	}
	x[0] += norm;
	divide_elements(x, count, sqrt(norm * x[0]));
	return -norm;
}

/* Computes T, and stores Householder vector k in row k of matrix, right of the diagonal. */
static void
tridiagonalize_matrix(const Tridiagonalization *reduction, double *matrix)
{
	size_t size = reduction->size;
	double *product = reduction->runtime->allocate(size, sizeof(double));

	for (size_t k = 0; k + 1 < size; k++)
	{
		size_t count = size - k - 1;
		double *reflector = matrix + k * size + k + 1;
		double *submatrix = reflector + size;

		reduction->off_diagonal[k] = compute_reflector(reflector, count);
		for (size_t i = 0; i < count; i++)
			product[i] = dot_product(submatrix + i * size, reflector, count);
		add_multiple(product, -dot_product(product, reflector, count) / 2, reflector, count);
		for (size_t i = 0; i < count; i++)
		{
			add_multiple(submatrix + i * size, -reflector[i], product, count);
			add_multiple(submatrix + i * size, -product[i], reflector, count);
			reduction->runtime->check_interrupt();
		}
	}
	for (size_t k = 0; k < size; k++)
		reduction->diagonal[k] = matrix[k * size + k];
	reduction->runtime->release(product);
}

static void
multiply_reflectors(const Tridiagonalization *reduction, const double *matrix)
{
	size_t size = reduction->size;

	for (size_t k = size; k-- > 0;)
	{
		size_t count = size - k - 1;
		const double *reflector = matrix + k * size + k + 1;

		memset(reduction->vectors + k * size, 0, size * sizeof(double));
		reduction->vectors[k * size + k] = 1;
		for (size_t i = k + 1; i < size; i++)
		{
			double *row = reduction->vectors + i * size + k + 1;

			add_multiple(row, -dot_product(row, reflector, count), reflector, count);
			reduction->runtime->check_interrupt();
		}
	}
}

static void
rotate_rows(double *restrict upper, double *restrict lower, size_t size, double cosine, double sine)
{
	for (size_t i = 0; i < size; i++)
	{
		double upper_value = upper[i];

		upper[i] = cosine * upper_value + sine * lower[i];
		lower[i] = cosine * lower[i] - sine * upper_value;
	}
}

/* Applies one implicit QR step to rows first .. last, by bulge chasing. */
static void
apply_qr_step(const Tridiagonalization *reduction, size_t first, size_t last)
{
	double *diagonal = reduction->diagonal;
	double *off_diagonal = reduction->off_diagonal;
	double half_difference = (diagonal[last - 1] - diagonal[last]) / 2;
	double coupling = off_diagonal[last - 1];
	double shift =
		diagonal[last] -
		coupling * coupling /
			(half_difference + copysign(hypot(half_difference, coupling), half_difference));
	double pivot = diagonal[first] - shift;
	double bulge = off_diagonal[first];

	for (size_t k = first; k < last && bulge != 0; k++)
	{
		double norm = hypot(pivot, bulge);
		double cosine = pivot / norm;
		double sine = bulge / norm;
		double rotation_term =
			sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * off_diagonal[k];
		double *row = reduction->vectors + k * reduction->size;

		if (k > first)
			off_diagonal[k - 1] = norm;
		diagonal[k] += sine * rotation_term;
		diagonal[k + 1] -= sine * rotation_term;
		pivot = off_diagonal[k] = cosine * rotation_term - off_diagonal[k];
		if (k + 1 < last)
		{
			bulge = sine * off_diagonal[k + 1];
			off_diagonal[k + 1] *= cosine;
		}
		rotate_rows(row, row + reduction->size, reduction->size, cosine, sine);
		reduction->runtime->check_interrupt();
	}
}

static bool
is_coupled(const Tridiagonalization *reduction, size_t k)
{
	double scale = fabs(reduction->diagonal[k]) + fabs(reduction->diagonal[k + 1]);

	return fabs(reduction->off_diagonal[k]) > DBL_EPSILON * scale + ZERO_TOLERANCE;
}

static void
diagonalize_matrix(const Tridiagonalization *reduction)
{
	for (size_t last = reduction->size - 1; last > 0;)
	{
		size_t first = last;

		while (first > 0 && is_coupled(reduction, first - 1))
			first--;
		if (first == last)
			last--;
		else
			apply_qr_step(reduction, first, last);
	}
}

static void
sort_eigenpairs(const Tridiagonalization *reduction)
{
	size_t size = reduction->size;
	double *values = reduction->diagonal;

	for (size_t i = 0; i < size; i++)
	{
		double *vector = reduction->vectors + i * size;
		double swapped_value = values[i];
		size_t max_index = i;

		for (size_t j = i + 1; j < size; j++)
			if (values[j] > values[max_index])
				max_index = j;
		values[i] = values[max_index];
		values[max_index] = swapped_value;

		/* A 90-degree rotation swaps two rows and negates one. The sign is normalized next. */
		if (max_index != i)
			rotate_rows(vector, reduction->vectors + max_index * size, size, 0, 1);
		divide_elements(vector, size, copysign(1, find_max_magnitude_element(vector, size)));
		reduction->runtime->check_interrupt();
	}
}

void
eigen_decompose(const Runtime *runtime, double *matrix, size_t size, double *values,
				double *vectors)
{
	Tridiagonalization reduction = {runtime, size, values, runtime->allocate(size, sizeof(double)),
									vectors};
	double scale = fmax(fabs(find_max_magnitude_element(matrix, size * size)), DBL_MIN);

	divide_elements(matrix, size * size, scale);
	tridiagonalize_matrix(&reduction, matrix);
	multiply_reflectors(&reduction, matrix);
	diagonalize_matrix(&reduction);
	sort_eigenpairs(&reduction);
	for (size_t i = 0; i < size; i++)
		values[i] *= scale;
	runtime->release(reduction.off_diagonal);
}
