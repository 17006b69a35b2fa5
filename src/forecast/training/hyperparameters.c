/*
 * hyperparameters.c
 *		Default hyperparameters as a function of the number of origins.
 */
#include "forecast/training/hyperparameters.h"

#include "forecast/config/defaults.h"
#include "math/min_max.h"

double
choose_validation_fraction(const ForecastOptions *options, size_t origin_count)
{
	if (options->network.validation != AUTOMATIC)
		return options->network.validation;
	return origin_count < 2500 ? 0.25 : DEFAULT_VALIDATION_FRACTION;
}

static MlpShape
choose_shape(const Forecaster *model, size_t origin_count)
{
	const NetworkOptions *options = &model->options.network;
	const ForecastPreset *preset = preset_get(&model->options);
	int depth = origin_count < TINY_ORIGIN_COUNT ? 0 : origin_count < SMALL_ORIGIN_COUNT ? 1 : 2;
	int width = origin_count < SMALL_ORIGIN_COUNT                               ? DEFAULT_WIDTH / 2
				: origin_count < LARGE_ORIGIN_COUNT || model->series_count == 1 ? DEFAULT_WIDTH
																				: LARGE_WIDTH;
	MlpShape shape = {
		.inputs = feature_spec_count_network_inputs(&model->spec),
		.outputs = head_count_outputs(&model->head),
		.depth = (int) resolve_option(options->depth, resolve_option(preset->depth, depth)),
		.activation = (int) resolve_option(options->activation, preset->activation),
		.has_skip_connection = preset->has_skip_connection};

	shape.output_activation = preset->head == HEAD_POINT ? shape.activation : ACTIVATION_IDENTITY;
	for (int layer = 0; layer < shape.depth; layer++)
		shape.hidden[layer] = options->depth != AUTOMATIC
								  ? options->hidden[layer]
								  : (int) resolve_option(preset->width, width);
	if (schema_has_series(&model->schema) && shape.depth > 0 && preset->has_film)
		shape.film_count = model->series_count + 1;
	return shape;
}

double
hyperparameters_get_example_cost(const Hyperparameters *hyperparameters)
{
	MlpShape shape_without_film = hyperparameters->shape;

	shape_without_film.film_count = 0;
	return (double) mlp_count_parameters(&shape_without_film) + EXAMPLE_BUILD_COST;
}

static void
choose_training_length(const Forecaster *model, size_t origin_count,
					   Hyperparameters *hyperparameters)
{
	int epochs = model->options.network.epochs;
	const ForecastPreset *preset = preset_get(&model->options);

	hyperparameters->epochs = (int) resolve_option(
		epochs,
		resolve_option(preset->epochs, origin_count < LARGE_ORIGIN_COUNT ? DEFAULT_EPOCH_COUNT
																		 : LARGE_EPOCH_COUNT));
	hyperparameters->epoch_examples = SIZE_MAX;
	if (epochs != AUTOMATIC)
		return;

	/* The budget ignores the member count, so additional members increase the total cost. */
	double cost = hyperparameters_get_example_cost(hyperparameters) * preset->example_cost_factor;

	hyperparameters->epoch_examples =
		(size_t) fmax(1000, TRAINING_BUDGET / cost / hyperparameters->epochs);
}

/* Returns the weight decay multiplier, which grows with the baseline's unexplained variance. */
static double
compute_noise_factor(const Forecaster *model)
{
	double unexplained = 0;

	for (int lead = 0; lead < model->horizon && model->baselines; lead++)
		unexplained += model->baselines[lead].unexplained_fraction / (double) model->horizon;
	return fmax(0.7, fmin(4, unexplained / REFERENCE_UNEXPLAINED_FRACTION));
}

Hyperparameters
hyperparameters_choose(const Forecaster *model, size_t origin_count)
{
	const NetworkOptions *options = &model->options.network;
	const ForecastPreset *preset = preset_get(&model->options);
	bool is_large = origin_count >= LARGE_ORIGIN_COUNT;
	int batch_size = is_large ? LARGE_BATCH_SIZE
							  : int_max(16, int_min(DEFAULT_BATCH_SIZE, (int) origin_count / 16));
	Hyperparameters hyperparameters = {
		.shape = model->component_count > 0 ? model->components[0].members[0]->shape
											: choose_shape(model, origin_count),
		.members = (int) resolve_option(
			model->options.members, model->spec.is_river && origin_count < LARGE_RIVER_ORIGIN_COUNT
										? RIVER_LOCAL_MEMBER_COUNT
										: preset->members),
		.optimizer = (int) resolve_option(options->optimizer, preset->optimizer),
		.learning_rate = options->learning_rate,
		.recent_steps = MAX_STEP_INDEX,
		.batch_size = (int) resolve_option(options->batch_size,
										   resolve_option(preset->batch_size, batch_size)),
	};

	if (hyperparameters.learning_rate == AUTOMATIC)
		hyperparameters.learning_rate =
			hyperparameters.optimizer == OPTIMIZER_ADAMW
				? (is_large ? LARGE_LEARNING_RATE : DEFAULT_LEARNING_RATE) *
					  fmin(1, sqrt(REFERENCE_INPUT_COUNT / hyperparameters.shape.inputs))
				: preset->sgd_learning_rate;
	if (hyperparameters.optimizer == OPTIMIZER_ADAMW && preset->has_weight_decay)
		hyperparameters.weight_decay =
			(is_large ? LARGE_WEIGHT_DECAY : DEFAULT_WEIGHT_DECAY) * compute_noise_factor(model);
	choose_training_length(model, origin_count, &hyperparameters);
	return hyperparameters;
}

Hyperparameters
hyperparameters_choose_for_river(const Forecaster *model, size_t origin_count,
								 double budget_fraction)
{
	/* A low option "epochs" requests a fast training. */
	budget_fraction *= fmin(1, resolve_option(model->options.network.epochs, DEFAULT_EPOCH_COUNT) /
								   DEFAULT_EPOCH_COUNT);

	int epochs = (int) round(RIVER_EPOCH_COUNT * budget_fraction);
	Hyperparameters hyperparameters = {
		.members = 1,
		.recent_steps = MAX_STEP_INDEX,
		.optimizer = OPTIMIZER_ADAMW,
		.learning_rate = RIVER_SCRATCH_RATE,
		.weight_decay = RIVER_SCRATCH_WEIGHT_DECAY,
		.batch_size =
			origin_count >= LARGE_RIVER_ORIGIN_COUNT ? LARGE_RIVER_BATCH_SIZE : RIVER_BATCH_SIZE,
		.epochs = int_max(1, epochs),
		.epoch_examples = (size_t) (MAX_RIVER_EXAMPLES / RIVER_EPOCH_COUNT)};

	if (!is_pretraining_enabled(&model->options))
		return hyperparameters;
	hyperparameters.learning_rate = fmin(
		MAX_RIVER_TUNING_RATE, RIVER_TUNING_RATE * pow((double) origin_count / DAYS_PER_YEAR_MEAN,
													   RIVER_TUNING_RATE_EXPONENT));
	if (!schema_has_future_covariates(&model->schema))
		hyperparameters.learning_rate *= PAST_WEATHER_RATE_FACTOR;
	hyperparameters.weight_decay = 0;
	hyperparameters.epochs = origin_count < MIN_RIVER_TUNING_ORIGINS ? 0 : epochs;

	/* The pretrained network is twice as large. */
	hyperparameters.epoch_examples /= 2;
	return hyperparameters;
}

Hyperparameters
hyperparameters_choose_for_window(const Forecaster *model, size_t origin_count,
								  double budget_fraction)
{
	int64_t recent_steps =
		int_max(RECENT_HORIZONS * model->horizon, RECENT_ORIGIN_COUNT / model->series_count);
	double recent_count = fmin((double) origin_count, (double) recent_steps * model->series_count);
	double max_examples =
		fmin(MAX_WINDOW_EXAMPLES,
			 SINGLE_WINDOW_EXAMPLES + WINDOW_EXAMPLES_PER_SERIES * model->series_count);
	double example_count =
		budget_fraction * fmin(WINDOW_EPOCH_COUNT * recent_count, max_examples) *
		fmin(1, resolve_option(model->options.network.epochs, DEFAULT_EPOCH_COUNT) /
					DEFAULT_EPOCH_COUNT);
	int epochs = (int) ceil(example_count / recent_count);

	return (Hyperparameters){
		.members = 1,
		.optimizer = OPTIMIZER_ADAMW,
		.learning_rate = WINDOW_LEARNING_RATE,
		.weight_decay = WINDOW_WEIGHT_DECAY,
		.batch_size = (int) fmax(32, fmin(WINDOW_BATCH_SIZE, example_count / MIN_WINDOW_UPDATES)),
		.epochs = epochs,
		.epoch_examples = epochs > 1 ? SIZE_MAX : (size_t) example_count + 1,
		.recent_steps = recent_steps};
}
