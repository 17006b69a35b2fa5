/*
 * river_network.h
 *		The head, the shape and the examples of a river network.
 */
#ifndef FLOOD_RIVER_NETWORK_H
#define FLOOD_RIVER_NETWORK_H

#include "forecast/model/quantile_head.h"
#include "forecast/river/river_inputs.h"

/* The shape of the pretrained network. */
#define PRETRAINED_WIDTH 160
#define PRETRAINED_BLOCK_COUNT 3

extern const Head river_head;

extern MlpShape river_network_get_shape(int extra_input_count, int width, int block_count,
										int film_count);

/* Returns an untrained network with extra_input_count inputs after the river inputs. */
extern Mlp *river_network_create(const Runtime *runtime, int extra_input_count, int width,
								 int block_count, int film_count, Random *random);

/* Writes RIVER_INPUT_COUNT inputs and the first LOSS_BASELINE_ROW_COUNT rows of loss_targets. */
extern void river_network_encode(const RiverIssue *issue, float baseline, float *input,
								 float *loss_targets);

#endif
