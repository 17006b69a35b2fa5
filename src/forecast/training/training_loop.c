/*
 * training_loop.c
 *		The epoch loop. Members share an example buffer, and each shuffles it independently.
 *
 * Each job trains a subset of the members. A buffer's contents depend only on the training run's
 * random numbers, so every job builds the same examples.
 */
#include "forecast/training/training_loop.h"

#include "forecast/config/defaults.h"
#include "forecast/training/example_buffer.h"
#include "math/min_max.h"

#define VALIDATION_EXAMPLES 1024

/* One member's losses: on a fixed sample before and after the run, and in each finite epoch. */
typedef struct LossHistory
{
	double initial_loss;
	double final_loss;
	int epoch_count;
	EpochLoss *epochs;
} LossHistory;

struct TrainingLoop
{
	const Runtime *runtime;
	Forecaster *model;
	const Component *component;
	const Dataset *data;
	TrainingRun training_run;
	int members_per_job; /* the last job may have fewer */
	LossHistory loss_histories[MAX_MEMBERS];
};

typedef struct MemberState
{
	NetworkTrainer trainer;
	LossHistory *loss_history;
} MemberState;

typedef struct MemberJobState
{
	const Runtime *runtime;
	Forecaster *model;
	const TrainingRun *training_run;
	Random random;
	ExampleBuffer training_buffer;
	ExampleBuffer validation_buffer;
	MlpPass *pass;
	size_t fill_count; /* refills of training_buffer per epoch */
	size_t fill_size;
	int member_count;
	MemberState members[MAX_MEMBERS];
} MemberJobState;

static double
evaluate_member(ExampleBuffer *buffer, const MemberState *member)
{
	return example_array_evaluate(&buffer->array, &member->trainer, VALIDATION_EXAMPLES);
}

/* Returns false if a member's training loss is not finite. */
static bool
run_epoch(MemberJobState *worker, int epoch)
{
	const TrainingRun *training_run = worker->training_run;
	bool is_finite = true;

	for (size_t fill = 0; fill < worker->fill_count; fill++)
	{
		/* Refilling a buffer that holds every origin only redraws masks, so odd epochs skip it. */
		if (epoch % 2 == 0 ||
			worker->training_buffer.array.count < worker->training_buffer.sampler->origin_count)
			example_buffer_fill(&worker->training_buffer, worker->fill_size,
								preset_get(&worker->model->options)->has_input_masking,
								&worker->random);
		for (int i = 0; i < worker->member_count; i++)
		{
			MemberState *member = &worker->members[i];
			double fraction_done = (epoch + ((double) fill + (double) i / worker->member_count) /
												(double) worker->fill_count) /
								   training_run->hyperparameters.epochs;

			worker->runtime->report_progress(
				progress_interpolate(training_run->progress, fraction_done));
			member->loss_history->epochs[epoch].training +=
				example_array_train(&worker->training_buffer.array, &member->trainer) /
				(double) worker->fill_count;
		}
	}
	for (MemberState *member = worker->members; member < worker->members + worker->member_count;
		 member++)
	{
		EpochLoss *loss = &member->loss_history->epochs[epoch];

		loss->validation = evaluate_member(&worker->validation_buffer, member);
		member->loss_history->epoch_count += isfinite(loss->training) != 0;
		is_finite = is_finite && isfinite(loss->training);
	}
	return is_finite;
}

/* Returns the index after the last member that the job trains. */
static int
get_job_end(const TrainingLoop *loop, int job)
{
	return int_min((job + 1) * loop->members_per_job, loop->component->member_count);
}

static void
initialize_worker(MemberJobState *worker, TrainingLoop *loop, int job)
{
	const Dataset *data = loop->data;
	const Runtime *runtime = worker->runtime;
	const Forecaster *model = worker->model;
	const TrainingRun *training_run = worker->training_run;
	int64_t seed = model->options.network.seed;
	uint64_t stream_base =
		((training_run->stream + 1) << 8) + ((uint64_t) training_run->component_index << 48);

	worker->random = random_create(seed, stream_base + STREAM_EXAMPLES);
	worker->training_buffer = example_buffer_create(runtime, model, loop->component, data,
													training_run->hyperparameters.recent_steps,
													training_run->hyperparameters.epoch_examples);
	worker->validation_buffer = example_buffer_create(
		runtime, model, loop->component, training_run->full_data ? training_run->full_data : data,
		HELD_OUT_ORIGINS, VALIDATION_EXAMPLES);
	example_buffer_fill(&worker->validation_buffer, VALIDATION_EXAMPLES, false, &worker->random);

	size_t example_count = size_min(worker->training_buffer.sampler->origin_count,
									training_run->hyperparameters.epoch_examples);

	worker->fill_count = count_batches(example_count, worker->training_buffer.array.capacity);
	worker->fill_size = count_batches(example_count, worker->fill_count);
	if (training_run->component_index == 0)
		worker->model->epoch_examples = (int64_t) example_count;
	worker->pass = mlp_pass_create(
		runtime, loop->component->members[0],
		(int) size_min(worker->fill_size, (size_t) training_run->hyperparameters.batch_size), true);

	size_t epoch_steps =
		count_batches(worker->fill_size, (size_t) worker->pass->capacity) * worker->fill_count;

	for (int member = job * loop->members_per_job; member < get_job_end(loop, job); member++)
		worker->members[worker->member_count++] = (MemberState){
			.trainer = {.mlp = loop->component->members[member],
						.pass = worker->pass,
						.optimizer =
							optimizer_create(runtime, training_run->hyperparameters.optimizer,
											 loop->component->members[member]),
						.random = random_create(seed, stream_base + (uint64_t) member),
						.schedule = preset_get(&model->options)->schedule,
						.learning_rate = training_run->hyperparameters.learning_rate,
						.weight_decay = training_run->hyperparameters.weight_decay,
						.step_count = (int64_t) epoch_steps * training_run->hyperparameters.epochs},
			.loss_history = &loop->loss_histories[member]};
}

static void
release_worker(const MemberJobState *worker)
{
	for (int i = 0; i < worker->member_count; i++)
		optimizer_release(worker->members[i].trainer.optimizer);
	mlp_pass_release(worker->pass);
	example_buffer_release(&worker->training_buffer);
	example_buffer_release(&worker->validation_buffer);
}

/* Fills the training buffer with a fixed, unmasked sample of the training rows. */
static void
load_evaluation_sample(MemberJobState *worker)
{
	Random random = random_create(worker->model->options.network.seed, STREAM_EVALUATION);

	example_buffer_fill(&worker->training_buffer, VALIDATION_EXAMPLES / 2, false, &random);
}

static void
run_training_job(void *context, int job)
{
	TrainingLoop *loop = context;
	MemberJobState worker = {
		.runtime = loop->runtime, .model = loop->model, .training_run = &loop->training_run};
	bool is_finite = true;

	initialize_worker(&worker, loop, job);
	load_evaluation_sample(&worker);
	for (int i = 0; i < worker.member_count; i++)
		worker.members[i].loss_history->initial_loss =
			evaluate_member(&worker.training_buffer, &worker.members[i]);
	for (int epoch = 0; epoch < worker.training_run->hyperparameters.epochs && is_finite; epoch++)
		is_finite = run_epoch(&worker, epoch);
	load_evaluation_sample(&worker);
	for (int i = 0; i < worker.member_count; i++)
		worker.members[i].loss_history->final_loss =
			evaluate_member(&worker.training_buffer, &worker.members[i]);
	release_worker(&worker);
}

static void
serialize_training_job(Codec *codec, void *context, int job)
{
	TrainingLoop *loop = context;

	if (loop->training_run.component_index == 0)
		codec_int64(codec, &loop->model->epoch_examples, 0, MAX_STEP_INDEX);
	for (int member = job * loop->members_per_job; member < get_job_end(loop, job); member++)
	{
		LossHistory *history = &loop->loss_histories[member];
		Mlp *mlp = loop->component->members[member];

		codec_raw(codec, &history->initial_loss, sizeof(double));
		codec_raw(codec, &history->final_loss, sizeof(double));
		codec_int(codec, &history->epoch_count, 0, loop->training_run.hyperparameters.epochs);
		codec_raw(codec, history->epochs, history->epoch_count * sizeof(EpochLoss));
		codec_raw(codec, mlp->parameters, mlp->size * sizeof(float));
	}
}

bool
training_loop_finish(TrainingLoop *loop, TrainingResult *result)
{
	const int member_count = loop->component->member_count;
	const int epoch_count = loop->training_run.hyperparameters.epochs;
	double excess_loss = 0;
	bool is_finite = true;

	result->epochs = loop->runtime->allocate(epoch_count, sizeof(EpochLoss));
	result->epoch_count = epoch_count;
	for (int member = 0; member < member_count; member++)
	{
		const LossHistory *history = &loop->loss_histories[member];

		result->epoch_count = int_min(result->epoch_count, history->epoch_count);
		for (int epoch = 0; epoch < history->epoch_count; epoch++)
		{
			result->epochs[epoch].training += history->epochs[epoch].training / member_count;
			result->epochs[epoch].validation += history->epochs[epoch].validation / member_count;
		}
		excess_loss +=
			(history->final_loss - DIVERGENCE_LOSS_RATIO * history->initial_loss) / member_count;
		is_finite = is_finite && mlp_is_finite(loop->runtime, loop->component->members[member]);
		loop->runtime->release(history->epochs);
	}
	loop->runtime->release(loop);
	return result->epoch_count == epoch_count && is_finite && excess_loss <= 0.01;
}

Jobs
training_loop_create_jobs(const Runtime *runtime, Forecaster *model, const Dataset *data,
						  const TrainingRun *training_run, int members_per_job)
{
	TrainingLoop *loop = runtime->allocate(1, sizeof(TrainingLoop));

	*loop = (TrainingLoop){.runtime = runtime,
						   .component = &model->components[training_run->component_index],
						   .model = model,
						   .data = data,
						   .training_run = *training_run,
						   .members_per_job = members_per_job};
	for (int member = 0; member < loop->component->member_count; member++)
		loop->loss_histories[member].epochs =
			runtime->allocate(training_run->hyperparameters.epochs, sizeof(EpochLoss));
	return (Jobs){(int) count_batches(loop->component->member_count, members_per_job), loop,
				  run_training_job, serialize_training_job};
}

bool
training_loop_run(const Runtime *runtime, Forecaster *model, const Dataset *data,
				  const TrainingRun *training_run, TrainingResult *result)
{
	Jobs jobs = training_loop_create_jobs(runtime, model, data, training_run, MAX_MEMBERS);

	jobs.run(jobs.context, 0);
	return training_loop_finish(jobs.context, result);
}

/* The result has no epochs if the component needs no training. */
static Hyperparameters
choose_hyperparameters(const Forecaster *model, const Component *component, size_t origin_count,
					   double budget_fraction)
{
	if (!component_has_networks(component) || component->weight == 0)
		return (Hyperparameters){0};
	if (component->kind == COMPONENT_RIVER)
		return hyperparameters_choose_for_river(model, origin_count, budget_fraction);
	if (component_is_general(component))
		return hyperparameters_choose_for_window(model, origin_count, budget_fraction);
	return hyperparameters_choose(model, origin_count);
}

int
plan_training_runs(const Forecaster *model, size_t origin_count, const Dataset *full_data,
				   ProgressRange progress, TrainingRun *runs)
{
	int count = 0;

	for (int i = model->component_count - 1; i >= 0; i--)
	{
		runs[count] = (TrainingRun){
			.hyperparameters = choose_hyperparameters(model, &model->components[i], origin_count,
													  full_data ? VALIDATION_EPOCH_FRACTION : 1),
			.full_data = full_data,
			.component_index = i};
		count += runs[count].hyperparameters.epochs > 0;
	}
	for (int i = 0; i < count; i++)
		runs[i].progress = progress_get_subrange(progress, (double) i / count, (i + 1.0) / count);
	return count;
}
