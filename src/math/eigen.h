/*
 * eigen.h
 *		Eigenvalues and eigenvectors of a symmetric matrix.
 */
#ifndef FLOOD_EIGEN_H
#define FLOOD_EIGEN_H

#include "math/runtime.h"

/*
 * Decomposes matrix, which must be size x size and finite, and is overwritten. values receives the
 * eigenvalues in descending order. Row i of vectors receives the unit eigenvector of values[i],
 * with its largest-magnitude element positive.
 */
extern void eigen_decompose(const Runtime *runtime, double *matrix, size_t size, double *values,
							double *vectors);

extern double dot_product(const double *a, const double *b, size_t count);

/* destination += factor * source */
extern void add_multiple(double *restrict destination, double factor, const double *restrict source,
						 size_t count);

#endif
