/*
 * pretrained_weights.h
 *		The pretrained river network, which is linked into the library.
 */
#ifndef FLOOD_PRETRAINED_WEIGHTS_H
#define FLOOD_PRETRAINED_WEIGHTS_H

#include "learn/mlp.h"

/* Returns a new copy. */
extern Mlp *load_pretrained_river_network(const Runtime *runtime);

#endif
