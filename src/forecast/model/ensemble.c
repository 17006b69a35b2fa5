/*
 * ensemble.c
 *		Averaging the outputs of the ensemble's members.
 */
#include "forecast/model/ensemble.h"

#include <string.h>

#include "math/matrix.h"

static void
add_to_mean(float *restrict sums, const float *restrict values, size_t count, int member_count)
{
	const float weight = 1.0F / (float) member_count;

	for (size_t i = 0; i < count; i++)
		sums[i] += weight * values[i];
}

Ensemble
ensemble_create(const Runtime *runtime, Mlp *const *members, int member_count)
{
	Ensemble ensemble = {.member_count = member_count, .members = members};
	const MlpShape *shape = &members[0]->shape;
	size_t size = (size_t) shape->inputs * members[0]->layers[shape->depth].stride;

	if (member_count == 1 || !shape->has_skip_connection || shape->depth == 0 ||
		shape->output_activation != ACTIVATION_IDENTITY)
		return ensemble;
	ensemble.skip_weights = runtime->allocate(size, sizeof(float));
	for (int i = 0; i < member_count; i++)
	{
		runtime->check_interrupt();
		add_to_mean(ensemble.skip_weights, members[i]->parameters + members[i]->skip_connection,
					size, member_count);
	}
	return ensemble;
}

void
ensemble_forward(const Ensemble *ensemble, MlpPass *pass, int row_count, float *outputs)
{
	const Mlp *first = ensemble->members[0];
	size_t size = (size_t) row_count * pass->output_stride;

	if (ensemble->skip_weights)
		matrix_multiply(pass->runtime,
						&(MatrixProduct){.rows = row_count,
										 .columns = first->shape.outputs,
										 .depth = first->shape.inputs,
										 .left = {pass->input, pass->input_stride, false},
										 .right = {ensemble->skip_weights,
												   first->layers[first->shape.depth].stride, false},
										 .result = outputs,
										 .result_stride = pass->output_stride});
	else
		memset(outputs, 0, sizeof(float) * size);
	for (int i = 0; i < ensemble->member_count; i++)
	{
		Mlp member = *ensemble->members[i];

		member.shape.has_skip_connection &= ensemble->skip_weights == NULL;
		mlp_forward(&member, pass, row_count);
		add_to_mean(outputs, pass->output, size, ensemble->member_count);
	}
}
