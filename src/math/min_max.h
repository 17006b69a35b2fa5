/*
 * min_max.h
 *		Minimum and maximum of integers.
 */
#ifndef FLOOD_MIN_MAX_H
#define FLOOD_MIN_MAX_H

#include <stddef.h>

static inline size_t
size_min(size_t a, size_t b)
{
	return a < b ? a : b;
}

static inline int
int_min(int a, int b)
{
	return a < b ? a : b;
}

static inline int
int_max(int a, int b)
{
	return a > b ? a : b;
}

/* A qsort comparator. No value may be NaN. */
static inline int
compare_doubles(const void *left, const void *right)
{
	return (*(const double *) left > *(const double *) right) -
		   (*(const double *) left < *(const double *) right);
}

#endif
