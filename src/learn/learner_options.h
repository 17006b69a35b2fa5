/*
 * learner_options.h
 *		User options for the learners of flood_fit.
 */
#ifndef FLOOD_LEARNER_OPTIONS_H
#define FLOOD_LEARNER_OPTIONS_H

#include "learn/network_options.h"

#define MAX_PCA_INPUTS 4096
#define MAX_SOM_SIDE 256
#define DEFAULT_EXPLAINED_VARIANCE 0.95

typedef enum Topology
{
	TOPOLOGY_RECTANGULAR,
	TOPOLOGY_HEXAGONAL
} Topology;

/* If both fields are AUTOMATIC, DEFAULT_EXPLAINED_VARIANCE applies. */
typedef struct PcaOptions
{
	int components;
	double explained_variance;
} PcaOptions;

typedef struct SomOptions
{
	int rows;
	int columns;
	int topology; /* a Topology */
	int epochs;
	double learning_rate; /* initial value */
	double radius;        /* initial neighborhood radius, in grid units */
	double target_error;  /* stop at this quantization error */
	double min_change;    /* stop when an epoch moves no unit further than this */
	int64_t seed;
} SomOptions;

#define AUTOMATIC_PCA_OPTIONS                                                                      \
	{                                                                                              \
		.components = AUTOMATIC, .explained_variance = AUTOMATIC                                   \
	}

#define AUTOMATIC_SOM_OPTIONS                                                                      \
	{                                                                                              \
		.rows = AUTOMATIC, .columns = AUTOMATIC, .epochs = AUTOMATIC, .learning_rate = AUTOMATIC,  \
		.radius = AUTOMATIC                                                                        \
	}

typedef struct LearnerOptions
{
	NetworkOptions network; /* for mlp, perceptron and adaline */
	int members;
	PcaOptions pca;
	SomOptions som;
} LearnerOptions;

#endif
