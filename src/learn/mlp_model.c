/*
 * mlp_model.c
 *		Inference and serialization for a trained Network.
 */
#include "learn/mlp_model.h"

#include <string.h>

bool
network_has_converged(const MlpModel *network)
{
	return network->training_errors[network->epochs - 1] == 0;
}

void
network_apply(const MlpModel *network, MlpPass *pass, const double *input, double *output)
{
	const Scaling *scaling = &network->output;

	scaling_apply(&network->input, input, pass->input);
	memset(output, 0, scaling->count * sizeof(double));
	for (int member = 0; member < network->member_count; member++)
	{
		mlp_forward(network->members[member], pass, 1);
		for (int i = 0; i < scaling->count; i++)
			output[i] += pass->output[i];
	}
	for (int i = 0; i < scaling->count; i++)
	{
		double scaled =
			network->is_threshold_unit ? output[i] > 0 : output[i] / network->member_count;

		output[i] = scaling->means[i] + scaling->scales[i] * scaled;
	}
}

double
network_get_linear_weights(const MlpModel *network, int output, double *weights)
{
	const Mlp *mlp = network->members[0];
	const MlpLayer *layer = &mlp->layers[0];
	double output_scale = network->is_threshold_unit ? 1 : network->output.scales[output];
	double bias = output_scale * mlp->parameters[layer->biases + output];

	if (!network->is_threshold_unit)
		bias += network->output.means[output];
	for (int i = 0; i < layer->inputs; i++)
	{
		double input_scale = network->input.scales[i];
		double weight = mlp->parameters[layer->weights + (size_t) i * layer->stride + output];

		weights[i] = input_scale > 0 ? output_scale * weight / input_scale : 0;
		bias -= weights[i] * network->input.means[i];
	}
	return bias;
}

double
count_classic_multiplications(const MlpShape *shape, int64_t example_count)
{
	double inputs = shape->inputs;
	double hidden = shape->hidden[0];
	double outputs = shape->outputs;

	return (double) example_count *
		   (2 * hidden * inputs + 3 * outputs * hidden + 2 * outputs + hidden);
}

static void
serialize_members(Codec *codec, MlpModel *network)
{
	Mlp **members = codec_list(codec, network->members, &network->member_count, 1, MAX_MEMBERS,
							   sizeof(Mlp *), sizeof(float));

	if (codec->is_reading)
		network->members = members;
	for (int i = 0; i < network->member_count; i++)
	{
		mlp_serialize(codec, &members[i]);
		if (codec_is_valid(codec))
			codec_check(codec, mlp_has_same_shape(members[i], members[0]),
						"ensemble members have different network shapes");
	}
}

void
network_serialize(Codec *codec, void *object)
{
	MlpModel *network = object;
	bool has_validation = network->validation_errors != NULL;

	serialize_members(codec, network);
	if (!codec_is_valid(codec))
		return;
	scaling_serialize(codec, &network->input, network->members[0]->shape.inputs);
	scaling_serialize(codec, &network->output, network->members[0]->shape.outputs);
	codec_bool(codec, &network->is_threshold_unit);
	codec_bool(codec, &network->is_classic);
	codec_int64(codec, &network->example_count, 1, UINT32_MAX);
	codec_int(codec, &network->epochs, 1, MAX_EPOCHS);
	codec_double_array(codec, &network->training_errors, network->epochs);
	codec_bool(codec, &has_validation);
	if (has_validation)
		codec_double_array(codec, &network->validation_errors, network->epochs);
}
