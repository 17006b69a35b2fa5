/*
 * learner_defaults.c
 *		Scaling and default hyperparameters of mlp, its classic preset, perceptron and adaline.
 */
#include "learn/backprop.h"

#include <math.h>
#include <string.h>

#include "learn/pca.h"
#include "math/eigen.h"
#include "math/min_max.h"

#define DEFAULT_WIDTH 64
#define CLASSIC_WIDTH 12
#define WEIGHT_DECAY 0.01
#define DEFAULT_VALIDATION_FRACTION 0.1
#define MIN_ROWS_TO_VALIDATE 200

/* Components with a smaller fraction of the standardized variance are below float precision. */
#define MIN_VARIANCE_FRACTION 1e-9

/*
 * Returns the epochs that process about example_budget rows, clamped to min_epochs .. max_epochs.
 */
static double
choose_epoch_count(double example_budget, const TrainingSet *training_set, double min_epochs,
				   double max_epochs)
{
	return fmin(max_epochs, fmax(min_epochs, ceil(example_budget / (double) training_set->count)));
}

/* Online SGD: no hidden layer, batch size 1 and a constant learning rate. */
static LearnerHyperparameters
choose_online_hyperparameters(const TrainingSet *training_set, const NetworkOptions *options,
							  double learning_rate, double epochs)
{
	return (LearnerHyperparameters){.shape = {.inputs = training_set->inputs,
											  .outputs = training_set->outputs,
											  .output_activation = ACTIVATION_IDENTITY},
									.members = 1,
									.optimizer = OPTIMIZER_SGD,
									.learning_rate =
										resolve_option(options->learning_rate, learning_rate),
									.batch_size = 1,
									.epochs = (int) resolve_option(options->epochs, epochs),
									.seed = options->seed};
}

static void
choose_layers(MlpShape *shape, const NetworkOptions *options, int depth, int width,
			  Activation activation)
{
	shape->activation = (int) resolve_option(options->activation, activation);
	shape->depth = (int) resolve_option(options->depth, depth);
	for (int i = 0; i < shape->depth; i++)
		shape->hidden[i] = options->depth == AUTOMATIC ? width : options->hidden[i];
}

static LearnerHyperparameters
choose_classic_hyperparameters(const TrainingSet *training_set, const NetworkOptions *options)
{
	/* tanh has twice the range and four times the slope of the sigmoid. */
	double learning_rate = options->activation == ACTIVATION_TANH ? 0.03 : 0.5;
	LearnerHyperparameters hyperparameters = choose_online_hyperparameters(
		training_set, options, learning_rate, choose_epoch_count(1e6, training_set, 10, 2000));

	choose_layers(&hyperparameters.shape, options, 1, CLASSIC_WIDTH, ACTIVATION_SIGMOID);
	hyperparameters.shape.output_activation = hyperparameters.shape.activation;
	return hyperparameters;
}

static LearnerHyperparameters
choose_default_hyperparameters(const TrainingSet *training_set, const NetworkOptions *options)
{
	LearnerHyperparameters hyperparameters = choose_online_hyperparameters(
		training_set, options, 0, choose_epoch_count(1e6, training_set, 10, 500));
	int max_width = int_max(32, int_max(training_set->inputs, training_set->outputs));

	choose_layers(&hyperparameters.shape, options, 2, DEFAULT_WIDTH, ACTIVATION_SILU);
	for (int i = 0; i < hyperparameters.shape.depth; i++)
		max_width = int_max(max_width, hyperparameters.shape.hidden[i]);
	hyperparameters.optimizer = (OptimizerKind) resolve_option(options->optimizer, OPTIMIZER_ADAMW);
	hyperparameters.learning_rate =
		resolve_option(options->learning_rate,
					   (hyperparameters.optimizer == OPTIMIZER_SGD ? 1.5 : 0.5) / max_width);
	hyperparameters.schedule = SCHEDULE_WARMUP_DECAY;
	hyperparameters.weight_decay =
		hyperparameters.optimizer == OPTIMIZER_ADAMW && hyperparameters.shape.depth > 0
			? WEIGHT_DECAY
			: 0;
	hyperparameters.batch_size =
		(int) resolve_option(options->batch_size, training_set->count < 4096 ? 32 : 128);
	return hyperparameters;
}

/* Maps each output's range to [low, high], which a saturating activation can reach. */
static Scaling
fit_range_scaling(const Runtime *runtime, const TrainingSet *training_set, double low, double high)
{
	Scaling scaling = scaling_create(runtime, training_set->outputs);

	for (int i = 0; i < scaling.count; i++)
	{
		double min = INFINITY;
		double max = -INFINITY;

		for (size_t index = 0; index < training_set->count; index++)
		{
			double value = training_set_get_row(training_set, index)[training_set->inputs + i];

			min = fmin(min, value);
			max = fmax(max, value);
			runtime->check_interrupt();
		}
		scaling.scales[i] = (max - min) / (high - low);
		scaling.means[i] = min - low * scaling.scales[i];
	}
	return scaling;
}

FitOutcome
network_fit_mlp(const Runtime *runtime, const TrainingSet *training_set, NetworkOptions options,
				int members, MlpModel *network)
{
	bool is_classic = options.preset == PRESET_CLASSIC;
	LearnerHyperparameters hyperparameters =
		is_classic ? choose_classic_hyperparameters(training_set, &options)
				   : choose_default_hyperparameters(training_set, &options);
	bool has_validation = !is_classic && training_set->count >= MIN_ROWS_TO_VALIDATE;
	double validation_fraction =
		resolve_option(options.validation, has_validation ? DEFAULT_VALIDATION_FRACTION : 0);
	TrainingSet training_rows = *training_set;

	hyperparameters.members = (int) resolve_option(members, 1);
	hyperparameters.validation_count =
		(size_t) (validation_fraction * (double) training_set->count);
	training_rows.count -= hyperparameters.validation_count;

	network->is_classic = is_classic;
	network->input = scaling_fit(runtime, &training_rows, 0, training_set->inputs);
	if (!is_classic)
		network->output =
			scaling_fit(runtime, &training_rows, training_set->inputs, training_set->outputs);
	else if (hyperparameters.shape.activation == ACTIVATION_TANH)
		network->output = fit_range_scaling(runtime, &training_rows, -0.8, 0.8);
	else
		network->output = fit_range_scaling(runtime, &training_rows, 0.1, 0.9);
	return backprop_train(runtime, training_set, &hyperparameters, network);
}

/* Maps each output's labels to 0 and 1. Returns false unless they are {0, 1} or {-1, 1}. */
static bool
fit_label_scaling(const Runtime *runtime, const TrainingSet *training_set, Scaling *scaling)
{
	for (int i = 0; i < scaling->count; i++)
	{
		double negative_label = 1;

		for (size_t index = 0; index < training_set->count; index++)
		{
			double label = training_set_get_row(training_set, index)[training_set->inputs + i];

			if (negative_label == 1 && (label == 0 || label == -1))
				negative_label = label;
			if (label != 1 && label != negative_label)
				return false;
			runtime->check_interrupt();
		}
		scaling->means[i] = fmin(negative_label, 0);
		scaling->scales[i] = 1 - scaling->means[i];
	}
	return true;
}

FitOutcome
network_fit_perceptron(const Runtime *runtime, const TrainingSet *training_set,
					   NetworkOptions options, MlpModel *network)
{
	/* More rows tend to narrow the margin, so convergence takes more epochs. */
	double max_epochs = 1000 + 10 * (double) training_set->count;
	LearnerHyperparameters hyperparameters = choose_online_hyperparameters(
		training_set, &options, 1, choose_epoch_count(5e6, training_set, 20, max_epochs));

	network->is_threshold_unit = true;
	network->input = scaling_fit(runtime, training_set, 0, training_set->inputs);
	network->output = scaling_create(runtime, training_set->outputs);
	if (!fit_label_scaling(runtime, training_set, &network->output))
		return FIT_INVALID_LABELS;
	return backprop_train(runtime, training_set, &hyperparameters, network);
}

/* Returns a copy whose inputs are the principal components of the scaled inputs. Sets *pca. */
static TrainingSet
decorrelate_inputs(const Runtime *runtime, const TrainingSet *training_set, const Scaling *scaling,
				   Pca *pca)
{
	size_t width = training_set->inputs + training_set->outputs;
	double *values = runtime->allocate(training_set->count, width * sizeof(double));
	TrainingSet projected = {training_set->count, training_set->inputs, training_set->outputs,
							 values, NULL};

	for (size_t index = 0; index < training_set->count; index++)
	{
		const double *row = training_set_get_row(training_set, index);

		for (size_t i = 0; i < width; i++)
			values[index * width + i] =
				i < (size_t) scaling->count ? scaling_apply_one(scaling, (int) i, row[i]) : row[i];
		runtime->check_interrupt();
	}
	*pca = pca_fit(runtime, &projected, &(PcaOptions){AUTOMATIC, 1 - MIN_VARIANCE_FRACTION});

	/* Rows are compacted in place, so each is copied before it is overwritten. */
	double *row = runtime->allocate(width, sizeof(double));

	projected.inputs = pca->components;
	for (size_t index = 0; index < training_set->count; index++)
	{
		double *destination = values + index * (projected.inputs + projected.outputs);

		memcpy(row, values + index * width, width * sizeof(double));
		pca_project(pca, row, destination);
		memcpy(destination + projected.inputs, row + training_set->inputs,
			   projected.outputs * sizeof(double));
		runtime->check_interrupt();
	}
	return projected;
}

/* Returns 1 / max(squared input norm, bias included), at which no update can overshoot. */
static double
compute_stable_learning_rate(const Runtime *runtime, const TrainingSet *training_set,
							 const Scaling *scaling)
{
	double max_squared_norm = 0;

	for (size_t index = 0; index < training_set->count; index++)
	{
		double squared_norm = 1;

		for (int i = 0; i < scaling->count; i++)
			squared_norm +=
				pow(scaling_apply_one(scaling, i, training_set_get_row(training_set, index)[i]), 2);
		max_squared_norm = fmax(max_squared_norm, squared_norm);
		runtime->check_interrupt();
	}
	return 1 / max_squared_norm;
}

/* Converts a linear model on principal components to the equivalent one on the scaled inputs. */
static Mlp *
fold_pca_into_weights(const Runtime *runtime, const Mlp *trained, const Scaling *component_scaling,
					  const Pca *pca)
{
	MlpShape shape = trained->shape;
	const MlpLayer *layer = &trained->layers[0];
	double *weights = runtime->allocate(pca->inputs, sizeof(double));
	Random unused = {0};

	shape.inputs = pca->inputs;
	Mlp *mlp = mlp_create(runtime, &shape, &unused);

	for (int output = 0; output < shape.outputs; output++)
	{
		memset(weights, 0, pca->inputs * sizeof(double));
		for (size_t k = 0; k < (size_t) pca->components && component_scaling->scales[k] > 0; k++)
			add_multiple(weights,
						 trained->parameters[k * layer->stride + output] /
							 component_scaling->scales[k],
						 pca->axes + k * pca->inputs, pca->inputs);
		for (size_t i = 0; i < (size_t) pca->inputs; i++)
			mlp->parameters[i * layer->stride + output] = (float) weights[i];
		mlp->parameters[mlp->biases_start + output] = trained->parameters[layer->biases + output];
		runtime->check_interrupt();
	}
	return mlp;
}

/*
 * The delta rule converges slowly on correlated inputs, so it runs on their principal components.
 */
FitOutcome
network_fit_adaline(const Runtime *runtime, const TrainingSet *training_set, NetworkOptions options,
					MlpModel *network)
{
	Scaling input_scaling = scaling_fit(runtime, training_set, 0, training_set->inputs);
	Pca pca;
	TrainingSet projected = decorrelate_inputs(runtime, training_set, &input_scaling, &pca);

	network->input = scaling_fit(runtime, &projected, 0, projected.inputs);
	network->output = scaling_fit(runtime, &projected, projected.inputs, projected.outputs);

	LearnerHyperparameters hyperparameters = choose_online_hyperparameters(
		&projected, &options, compute_stable_learning_rate(runtime, &projected, &network->input),
		choose_epoch_count(5e5, training_set, 20, 2000));

	hyperparameters.schedule = SCHEDULE_HARMONIC;
	FitOutcome outcome = backprop_train(runtime, &projected, &hyperparameters, network);

	if (outcome == FIT_DONE)
	{
		network->members[0] =
			fold_pca_into_weights(runtime, network->members[0], &network->input, &pca);
		network->input = input_scaling;
	}
	return outcome;
}
