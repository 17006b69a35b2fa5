/*
 * training_set.h
 *		The training rows of a learner, and their scaling to floats.
 */
#ifndef FLOOD_TRAINING_SET_H
#define FLOOD_TRAINING_SET_H

#include <math.h>

#include "learn/codec.h"

#define MAX_EXAMPLE_WIDTH 65536

/* The maximum magnitude of a value, so that sums of squares cannot overflow. */
#define MAX_EXAMPLE_VALUE 1e100

typedef struct TrainingSet
{
	size_t count; /* from 1 to UINT32_MAX */
	int inputs;
	int outputs;
	const double *values;  /* each row's inputs, then its outputs */
	const uint32_t *order; /* maps an index to a row of values; NULL for the identity */
} TrainingSet;

static inline const double *
training_set_get_row(const TrainingSet *training_set, size_t index)
{
	size_t row = training_set->order ? training_set->order[index] : index;

	return training_set->values + row * (training_set->inputs + training_set->outputs);
}

/* scaled = (value - mean) / scale. A constant column has scale 0 and is mapped to 0. */
typedef struct Scaling
{
	int count;
	double *means;
	double *scales;
} Scaling;

/* Returns a scaling whose means and scales are zero. */
extern Scaling scaling_create(const Runtime *runtime, int count);

/* Computes the means and standard deviations of count columns, starting at first_column. */
extern Scaling scaling_fit(const Runtime *runtime, const TrainingSet *training_set,
						   int first_column, int count);

static inline double
scaling_apply_one(const Scaling *scaling, int column, double value)
{
	double scale = scaling->scales[column];

	return (value - scaling->means[column]) / (scale > 0 ? scale : INFINITY);
}

extern void scaling_apply(const Scaling *scaling, const double *values, float *scaled);

/*
 * Scales scaling->count columns of every row, starting at first_column, into a new array that is
 * padded for matrix_gather.
 */
extern float *scaling_apply_all(const Runtime *runtime, const Scaling *scaling,
								const TrainingSet *training_set, int first_column);

/* The count is not stored. */
extern void scaling_serialize(Codec *codec, Scaling *scaling, int count);

#endif
