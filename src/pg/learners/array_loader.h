/*
 * array_loader.h
 *		Loading and validating the arrays of flood_fit's query and of flood_apply's arguments.
 */
#ifndef FLOOD_ARRAY_LOADER_H
#define FLOOD_ARRAY_LOADER_H

#include "utils/array.h"

#include "learn/training_set.h"

/*
 * Runs query, which returns inputs and, if has_outputs, outputs. The examples are ordered by a hash
 * of their values, so the order is pseudorandom and independent of the query's row order.
 */
extern TrainingSet load_training_set(const char *query, bool has_outputs);

/*
 * Returns the elements of array, a float8[] that must be one-dimensional and hold only finite
 * numbers. Its length must equal *count unless that is 0, and is stored in *count. name and
 * row_number (0 for a function argument) are for error messages.
 */
extern const double *get_array_values(ArrayType *array, int *count, const char *name,
									  size_t row_number);

#endif
