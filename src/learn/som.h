/*
 * som.h
 *		Kohonen's self-organizing map.
 */
#ifndef FLOOD_SOM_H
#define FLOOD_SOM_H

#include "learn/learner_options.h"
#include "learn/training_set.h"

typedef enum SomStop
{
	SOM_STOP_EPOCHS,
	SOM_STOP_ERROR,
	SOM_STOP_CHANGE
} SomStop;

/* Units are numbered row by row, from 0. Distances are Euclidean, in the inputs' own units. */
typedef struct Som
{
	int rows;
	int columns;
	int topology;    /* a Topology */
	Scaling scaling; /* one scale for all inputs, which preserves distance ratios */
	float *codebook; /* scaled; read it through som_get_weight */

	int epochs;
	int stop;                  /* a SomStop */
	double quantization_error; /* the mean distance from an example to its nearest unit */
	double topographic_error;  /* fraction of examples whose 2 nearest units are not adjacent */
} Som;

/* Resolves the AUTOMATIC options for example_count examples. som_fit also calls it. */
extern SomOptions som_choose_options(SomOptions options, size_t example_count);

extern Som som_fit(const Runtime *runtime, const TrainingSet *training_set,
				   const SomOptions *options);

/* Returns the unit nearest to input, and sets *distance to its distance. */
extern int som_find_best_unit(const Runtime *runtime, const Som *som, const double *input,
							  double *distance);

/* Returns one element of a unit's weight vector, unscaled. */
extern double som_get_weight(const Som *som, int unit, int input);

/* Sets a unit's grid position. Neighbors are 1 apart; odd hexagonal rows are offset by 0.5. */
extern void som_get_position(const Som *som, int unit, double *x, double *y);

/* object is a Som. */
extern void som_serialize(Codec *codec, void *object);

#endif
