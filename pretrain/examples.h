/*
 * examples.h
 *		Pretraining examples, drawn from records that are shortened and degraded as users' are.
 */
#ifndef PRETRAIN_EXAMPLES_H
#define PRETRAIN_EXAMPLES_H

#include "catchments.h"
#include "forecast/training/example_array.h"

/* Replaces the examples, which must have the river head and RIVER_INPUT_COUNT inputs. */
extern void draw_examples(const Runtime *runtime, const CatchmentList *list, Random *random,
						  ExampleArray *examples);

#endif
