/*
 * backprop.c
 *		Trains the ensemble members of an mlp, perceptron or adaline, and records their losses.
 */
#include "learn/backprop.h"

#include <math.h>

#include "learn/optimizer.h"
#include "learn/parallel_jobs.h"
#include "math/matrix.h"
#include "math/min_max.h"

/*
 * Training has diverged if the loss on DIVERGENCE_SAMPLE_ROWS rows reaches DIVERGENCE_RATIO times
 * the total variance of all training rows.
 */
#define DIVERGENCE_SAMPLE_ROWS 256
#define DIVERGENCE_RATIO 100

/* Cost model: the overhead of a step in examples, and that of an example in weights. */
#define STEP_OVERHEAD 4
#define EXAMPLE_OVERHEAD 500

/* The training outcome of one member. */
typedef struct LossHistory
{
	bool is_valid;
	int epochs;
	double (*losses)[2]; /* per epoch: total training loss, total validation loss */
} LossHistory;

typedef struct TrainingState
{
	const Runtime *runtime;
	const LearnerHyperparameters *hyperparameters;
	MlpModel *network;
	size_t training_count; /* training rows; the validation rows follow them */
	const float *inputs;
	const float *outputs;
	int64_t step_count; /* optimizer steps per member */
	LossHistory *histories;

	/* State of the member being trained. */
	int member;
	uint32_t *order;
	float *targets;
	NetworkTrainer trainer;
	BatchSource source;
} TrainingState;

/*
 * Returns the number of misclassified outputs, and sets the gradient of Rosenblatt's rule, which is
 * zero for correct ones. An output of exactly zero is misclassified.
 */
static double
compute_perceptron_loss(const TrainingState *state, MlpPass *pass)
{
	int error_count = 0;

	for (int i = 0; i < state->hyperparameters->shape.outputs; i++)
	{
		float sign = 2 * state->targets[i] - 1;
		bool is_correct = sign * pass->output[i] > 0;

		pass->output_gradient[i] = is_correct ? 0 : -sign;
		error_count += !is_correct;
	}
	return error_count;
}

static void
load_inputs(void *context, MlpPass *pass, const uint32_t *indexes, int count)
{
	const TrainingState *state = context;
	int width = state->hyperparameters->shape.inputs;

	matrix_gather(state->runtime, pass->input, pass->input_stride,
				  &(Operand){state->inputs, width, false}, width, indexes, count);
}

static double
compute_loss(void *context, const Mlp *mlp, MlpPass *pass, const uint32_t *indexes, int count)
{
	const TrainingState *state = context;

	matrix_gather(state->runtime, state->targets, pass->output_stride,
				  &(Operand){state->outputs, mlp->shape.outputs, false}, mlp->shape.outputs,
				  indexes, count);
	return state->network->is_threshold_unit
			   ? compute_perceptron_loss(state, pass)
			   : mlp_compute_squared_loss(mlp, pass, state->targets, count);
}

/*
 * Trains one member and stores it in network->members: the weights of the epoch with the lowest
 * validation loss, or of the last epoch without validation rows. Returns false if a loss is not
 * finite.
 */
static bool
run_epochs(TrainingState *state)
{
	MlpModel *network = state->network;
	Mlp **best = &network->members[state->member];
	LossHistory *history = &state->histories[state->member];
	size_t validation_count = state->hyperparameters->validation_count;
	double min_validation_loss = INFINITY;

	for (int epoch = 0; epoch < state->hyperparameters->epochs; epoch++)
	{
		double loss =
			train_epoch(&state->trainer, &state->source, state->order, state->training_count);
		double validation_loss =
			evaluate_loss(&state->trainer, &state->source, state->order + state->training_count,
						  validation_count);

		history->epochs = epoch + 1;
		history->losses[epoch][0] = loss;
		history->losses[epoch][1] = validation_loss;
		if (!isfinite(loss + validation_loss))
			return false;
		if (network->is_threshold_unit && loss == 0)
			break;
		if (validation_count > 0 && validation_loss < min_validation_loss)
		{
			if (*best != NULL)
				mlp_release(state->runtime, *best);
			*best = mlp_copy(state->runtime, state->trainer.mlp);
			min_validation_loss = validation_loss;
		}
	}
	if (*best != NULL)
	{
		mlp_release(state->runtime, state->trainer.mlp);
		state->trainer.mlp = *best;
	}
	*best = state->trainer.mlp;
	return true;
}

static bool
has_valid_result(TrainingState *state)
{
	double total_variance = (double) state->training_count * state->trainer.mlp->shape.outputs;
	double loss = evaluate_loss(&state->trainer, &state->source, state->order,
								size_min(state->training_count, DIVERGENCE_SAMPLE_ROWS));

	return loss < DIVERGENCE_RATIO * total_variance &&
		   mlp_is_finite(state->runtime, state->trainer.mlp);
}

static void
train_member(void *context, int member)
{
	TrainingState state = *(TrainingState *) context;
	const Runtime *runtime = state.runtime;
	const LearnerHyperparameters *hyperparameters = state.hyperparameters;
	int batch_capacity = (int) size_min(hyperparameters->batch_size, state.training_count);
	NetworkTrainer *trainer = &state.trainer;

	state.member = member;
	state.source = (BatchSource){&state, load_inputs, compute_loss};
	*trainer = (NetworkTrainer){
		.random = random_create(hyperparameters->seed, member),
		.schedule = hyperparameters->schedule,
		.learning_rate = hyperparameters->learning_rate,
		.weight_decay = hyperparameters->weight_decay,
		.step_count = state.step_count,
		.progress = {parallel_estimate_progress(runtime, hyperparameters->members, member, 0),
					 parallel_estimate_progress(runtime, hyperparameters->members, member, 1)}};
	trainer->mlp = mlp_create(runtime, &hyperparameters->shape, &trainer->random);

	/* With SGD, a zero output layer would pass almost no gradient to the hidden layers. */
	if (hyperparameters->optimizer == OPTIMIZER_ADAMW || hyperparameters->shape.depth == 0)
		mlp_zero_output(trainer->mlp);
	trainer->pass = mlp_pass_create(runtime, trainer->mlp, batch_capacity, true);
	trainer->optimizer = optimizer_create(runtime, hyperparameters->optimizer, trainer->mlp);
	state.targets = runtime->allocate(batch_capacity, trainer->pass->output_stride * sizeof(float));
	state.order = create_identity_permutation(runtime, state.training_count +
														   hyperparameters->validation_count);

	state.histories[member].is_valid = run_epochs(&state) && has_valid_result(&state);

	runtime->release(state.order);
	runtime->release(state.targets);
	optimizer_release(trainer->optimizer);
	mlp_pass_release(trainer->pass);
}

static void
serialize_member(Codec *codec, void *context, int member)
{
	const TrainingState *state = context;
	LossHistory *history = &state->histories[member];

	codec_bool(codec, &history->is_valid);
	codec_int(codec, &history->epochs, 1, state->hyperparameters->epochs);
	codec_raw(codec, history->losses, history->epochs * sizeof(*history->losses));
	if (history->is_valid)
		mlp_serialize(codec, &state->network->members[member]);
}

/* Adds one member's contribution to the network's per-epoch mean losses. */
static void
accumulate_mean_losses(const TrainingState *state, const LossHistory *history)
{
	const LearnerHyperparameters *hyperparameters = state->hyperparameters;
	MlpModel *network = state->network;
	double value_count = (double) hyperparameters->shape.outputs * hyperparameters->members;

	network->epochs = history->epochs;
	for (int epoch = 0; epoch < history->epochs; epoch++)
	{
		network->training_errors[epoch] +=
			history->losses[epoch][0] /
			(network->is_threshold_unit ? 1 : (double) state->training_count * value_count);
		if (hyperparameters->validation_count > 0)
			network->validation_errors[epoch] +=
				history->losses[epoch][1] /
				((double) hyperparameters->validation_count * value_count);
	}
}

FitOutcome
backprop_train(const Runtime *runtime, const TrainingSet *training_set,
			   const LearnerHyperparameters *hyperparameters, MlpModel *network)
{
	if (mlp_count_parameters(&hyperparameters->shape) * hyperparameters->members >
		MAX_WEIGHTS_SIZE / sizeof(float))
		return FIT_TOO_LARGE;

	size_t training_count = training_set->count - hyperparameters->validation_count;
	int64_t step_count = (int64_t) count_batches(training_count, hyperparameters->batch_size) *
						 hyperparameters->epochs;

	parallel_launch_workers(
		runtime, hyperparameters->members - 1,
		((double) training_count * hyperparameters->epochs + STEP_OVERHEAD * (double) step_count) *
			hyperparameters->members *
			(double) (mlp_count_parameters(&hyperparameters->shape) + EXAMPLE_OVERHEAD),
		0);

	TrainingState state = {
		.runtime = runtime,
		.hyperparameters = hyperparameters,
		.network = network,
		.training_count = training_count,
		.inputs = scaling_apply_all(runtime, &network->input, training_set, 0),
		.outputs = scaling_apply_all(runtime, &network->output, training_set, training_set->inputs),
		.step_count = step_count,
		.histories = runtime->allocate(hyperparameters->members, sizeof(LossHistory))};

	network->example_count = (int64_t) training_count;
	network->member_count = hyperparameters->members;
	network->members = runtime->allocate(hyperparameters->members, sizeof(Mlp *));
	network->training_errors = runtime->allocate(hyperparameters->epochs, sizeof(double));
	if (hyperparameters->validation_count > 0)
		network->validation_errors = runtime->allocate(hyperparameters->epochs, sizeof(double));
	for (int member = 0; member < hyperparameters->members; member++)
		state.histories[member].losses =
			runtime->allocate(hyperparameters->epochs, sizeof(double[2]));
	parallel_run_jobs(runtime,
					  &(Jobs){hyperparameters->members, &state, train_member, serialize_member});
	for (int member = 0; member < hyperparameters->members; member++)
	{
		accumulate_mean_losses(&state, &state.histories[member]);
		if (!state.histories[member].is_valid)
			return FIT_DIVERGED;
	}
	return FIT_DONE;
}
