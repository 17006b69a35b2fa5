/*
 * network_options.h
 *		User options for a network and its training.
 */
#ifndef FLOOD_NETWORK_OPTIONS_H
#define FLOOD_NETWORK_OPTIONS_H

#include <stdint.h>

#define MAX_HIDDEN_LAYERS 8
#define MAX_LAYER_WIDTH 1024
#define MAX_MEMBERS 32
#define MAX_EPOCHS 100000

/* Marks a numeric or enum option that the learner chooses. */
#define AUTOMATIC (-1)

static inline double
resolve_option(double option, double default_value)
{
	return option == AUTOMATIC ? default_value : option;
}

typedef enum Activation
{
	ACTIVATION_SILU,
	ACTIVATION_RELU,
	ACTIVATION_TANH,
	ACTIVATION_SIGMOID,
	ACTIVATION_IDENTITY
} Activation;

typedef enum OptimizerKind
{
	OPTIMIZER_ADAMW,
	OPTIMIZER_SGD
} OptimizerKind;

typedef enum Preset
{
	PRESET_DEFAULT,
	PRESET_CLASSIC
} Preset;

typedef struct NetworkOptions
{
	int depth; /* hidden layers; 0 is a linear model */
	int hidden[MAX_HIDDEN_LAYERS];
	int activation; /* an Activation */
	int optimizer;  /* an OptimizerKind */
	double learning_rate;
	int batch_size;
	int epochs;
	double validation; /* fraction of the rows held out */
	int64_t seed;
	int preset; /* a Preset */
} NetworkOptions;

#define AUTOMATIC_NETWORK_OPTIONS                                                                  \
	{                                                                                              \
		.depth = AUTOMATIC, .activation = AUTOMATIC, .optimizer = AUTOMATIC,                       \
		.learning_rate = AUTOMATIC, .batch_size = AUTOMATIC, .epochs = AUTOMATIC,                  \
		.validation = AUTOMATIC                                                                    \
	}

#endif
