/*
 * river_network.c
 *		Creating a river network, and encoding its examples.
 */
#include "forecast/model/river_network.h"

#include "forecast/model/example_rows.h"

/* The first leads have the smallest errors, and would otherwise contribute little to the loss. */
static const float lead_weights[QUANTILE_FUNCTION_COUNT * RIVER_HORIZON] = {
	2.4F, 1.5F, 1.2F, 0.9F, 0.9F, 0.9F, 0.9F, 0.4F, 0.4F, 0.4F, 0.4F, 0.4F, 0.4F, 0.4F};

const Head river_head = {.horizon = RIVER_HORIZON,
						 .transform = TRANSFORM_SQRT,
						 .kind = HEAD_QUANTILE,
						 .activation = ACTIVATION_IDENTITY,
						 .lead_weights = lead_weights};

MlpShape
river_network_get_shape(int extra_input_count, int width, int block_count, int film_count)
{
	MlpShape shape = mlp_create_residual_shape(RIVER_INPUT_COUNT + extra_input_count,
											   head_count_outputs(&river_head), width, block_count);

	shape.film_count = film_count;
	return shape;
}

Mlp *
river_network_create(const Runtime *runtime, int extra_input_count, int width, int block_count,
					 int film_count, Random *random)
{
	MlpShape shape = river_network_get_shape(extra_input_count, width, block_count, film_count);
	Mlp *network = mlp_create(runtime, &shape, random);

	mlp_zero_output(network);
	return network;
}

void
river_network_encode(const RiverIssue *issue, float baseline, float *input, float *loss_targets)
{
	float unit = river_encode_inputs(issue, input);

	soft_clip_inputs(input, RIVER_INPUT_COUNT);
	for (int lead = 0; lead < RIVER_HORIZON; lead++)
		example_set_baseline(loss_targets, RIVER_HORIZON, lead, baseline, unit);
}
