/*
 * component_setup.c
 *		The components of each kind of model, with their shapes and prior weights.
 */
#include "forecast/training/component_setup.h"

#include "forecast/config/defaults.h"
#include "forecast/fitting/series_fit.h"
#include "forecast/general/window_inputs.h"
#include "forecast/model/river_network.h"
#include "forecast/training/pretrained_weights.h"

static Mlp *
create_river_network(const Runtime *runtime, const TrainingTask *task, const Forecaster *model)
{
	int extra_input_count =
		choose_local_weight(&model->spec, task->origin_count) >= MIN_LOCAL_INPUT_WEIGHT
			? feature_spec_count_network_inputs(&model->spec)
			: 0;
	int film_count = model->series_count > 1 ? model->series_count + 1 : 0;
	Random random = random_create(model->options.network.seed, STREAM_RIVER);

	if (!is_pretraining_enabled(task->options))
		return river_network_create(runtime, extra_input_count, RIVER_WIDTH, RIVER_BLOCK_COUNT,
									film_count, &random);

	Mlp *pretrained = load_pretrained_river_network(runtime);
	Mlp *network =
		mlp_copy_extended(runtime, pretrained, RIVER_INPUT_COUNT + extra_input_count, film_count);

	mlp_release(runtime, pretrained);
	return network;
}

static void
add_component(Forecaster *model, ComponentKind kind, double weight, Mlp *network)
{
	model->components[model->component_count++] =
		(Component){kind, (float) weight, network != NULL, {network}};
}

/* A window covers at least this many horizons and seasonal cycles. */
typedef struct WindowRecipe
{
	ComponentKind kind;
	int horizon_count;
	int cycle_count;
	int week_count; /* applies to a sub-daily series with a weekly season */
} WindowRecipe;

static const WindowRecipe window_recipes[] = {
	{COMPONENT_WINDOW, 2, 1, 0}, {COMPONENT_WINDOW, 5, 4, 2}, {COMPONENT_ADJUSTED_WINDOW, 3, 2, 1}};

static int
count_window_components(const TrainingTask *task, const Forecaster *model)
{
	return feature_spec_is_general(&model->spec) && task->origin_count >= MIN_WINDOW_ORIGINS
			   ? (int) (sizeof(window_recipes) / sizeof(WindowRecipe))
			   : 0;
}

static MlpShape
choose_window_shape(const TrainingTask *task, const Forecaster *model, WindowRecipe recipe)
{
	const FeatureSpec *spec = &model->spec;
	int step_count =
		int_max(recipe.horizon_count * int_max(model->horizon, MIN_WINDOW_HORIZON),
				int_max(recipe.cycle_count * spec->period,
						recipe.week_count * spec->season_steps[SEASON_WEEK] + spec->period));
	int width = task->origin_count < WIDE_WINDOW_ORIGINS ? WINDOW_WIDTH / 2 : WINDOW_WIDTH;

	return (MlpShape){.inputs =
						  int_min(step_count, int_min(spec->history_steps, MAX_WINDOW_STEPS)) +
						  WINDOW_SUMMARY_COUNT,
					  .outputs = head_count_outputs(&model->window_head),
					  .depth = 2,
					  .hidden = {width, width},
					  .activation = ACTIVATION_SILU,
					  .output_activation = ACTIVATION_IDENTITY};
}

/* The last lead needs examples too. */
size_t
count_local_origins(const TrainingTask *task)
{
	return MIN_TRAINING_ORIGINS + (size_t) task->horizon;
}

/*
 * The local component reads covariates, and learns more than the others from a long series. Without
 * window networks, it alone can learn a cycle that is not the calendar's.
 */
static double
choose_local_prior(const TrainingTask *task, const FeatureSpec *spec)
{
	bool has_covariates = spec->column_count > 1;

	if (task->max_origin_count < count_local_origins(task))
		return 0;
	if (task->origin_count / task->data->series_count >= MIN_LOCAL_ORIGINS)
		return feature_spec_has_continuous_covariates(spec)
				   ? (task->data->series_count == 1 ? SINGLE_COVARIATE_PRIOR_WEIGHT
													: COVARIATE_PRIOR_WEIGHT)
				   : 1;
	return has_covariates                            ? 1
		   : task->origin_count < MIN_WINDOW_ORIGINS ? SHORT_LOCAL_PRIOR_WEIGHT
													 : 0;
}

static void
add_general_components(const Runtime *runtime, const TrainingTask *task, Forecaster *model)
{
	double sum = 0;

	model->components[0].weight = (float) choose_local_prior(task, &model->spec);
	for (int i = 0; i < count_window_components(task, model); i++)
	{
		MlpShape shape = choose_window_shape(task, model, window_recipes[i]);
		Random random = random_create(model->options.network.seed, STREAM_WINDOW + (uint64_t) i);
		Mlp *network = mlp_create(runtime, &shape, &random);

		mlp_zero_output(network);
		add_component(model, window_recipes[i].kind, 1, network);
	}
	add_component(model, COMPONENT_SMOOTHING, 1, NULL);
	add_component(model, COMPONENT_PERSISTENCE, NAIVE_PRIOR_WEIGHT, NULL);
	if (model->spec.period > 1)
		add_component(model, COMPONENT_SEASONAL_NAIVE, NAIVE_PRIOR_WEIGHT, NULL);
	FOR_EACH_COMPONENT (component, model)
		sum += component->weight;
	FOR_EACH_COMPONENT (component, model)
		component->weight /= (float) sum;
}

/* The quantile head's outputs start at zero, so training starts from the linear baseline. */
void
setup_create_components(const Runtime *runtime, const TrainingTask *task, Forecaster *model,
						int member_count)
{
	MlpShape shape = hyperparameters_choose(model, task->origin_count).shape;
	Component *local = &model->components[model->component_count++];

	*local = (Component){.kind = COMPONENT_LOCAL, .weight = 1, .member_count = member_count};
	model->head.activation = shape.output_activation;
	for (int member = 0; member < member_count; member++)
	{
		Random random = random_create(model->options.network.seed, (uint64_t) member);

		local->members[member] = mlp_create(runtime, &shape, &random);
		if (model->head.kind == HEAD_QUANTILE)
			mlp_zero_output(local->members[member]);
	}
	if (feature_spec_is_general(&model->spec))
		add_general_components(runtime, task, model);
	if (!model->spec.is_river)
		return;

	double odds =
		PRIOR_RIVER_ODDS *
		fmax(1, pow((double) task->origin_count / LARGE_RIVER_ORIGIN_COUNT, RIVER_ODDS_EXPONENT));

	local->weight = (float) (1 / (1 + odds));
	add_component(model, COMPONENT_RIVER, 1 - local->weight,
				  create_river_network(runtime, task, model));
}

static void
add_cost(TrainingCost *cost, const TrainingTask *task, const Hyperparameters *hyperparameters)
{
	double origin_count =
		fmin((double) size_min(task->origin_count, hyperparameters->epoch_examples),
			 (double) hyperparameters->recent_steps * task->data->series_count);

	cost->network_count += hyperparameters->epochs > 0 ? hyperparameters->members : 0;
	cost->work += origin_count * hyperparameters->epochs * hyperparameters->members *
				  hyperparameters_get_example_cost(hyperparameters);
	cost->size += (double) mlp_count_parameters(&hyperparameters->shape) * sizeof(float) *
				  hyperparameters->members;
}

TrainingCost
setup_estimate_cost(const TrainingTask *task, const Forecaster *model, int member_count)
{
	Forecaster full_model = *model;
	TrainingCost cost = {
		.size = (sizeof(RunoffModel) + (double) sizeof(ColumnScaler) * model->spec.column_count) *
				task->data->series_count};

	full_model.series_count = task->data->series_count;

	Hyperparameters hyperparameters = hyperparameters_choose(&full_model, task->origin_count);

	hyperparameters.members = (int) resolve_option(member_count, hyperparameters.members);
	if (feature_spec_is_general(&model->spec) && choose_local_prior(task, &model->spec) == 0)
		hyperparameters.epochs = 0;
	add_cost(&cost, task, &hyperparameters);
	for (int i = 0; i < count_window_components(task, model); i++)
	{
		hyperparameters = hyperparameters_choose_for_window(&full_model, task->origin_count, 1);
		hyperparameters.shape = choose_window_shape(task, model, window_recipes[i]);
		add_cost(&cost, task, &hyperparameters);
	}
	if (model->spec.is_river)
	{
		bool is_pretrained = is_pretraining_enabled(task->options);

		hyperparameters = hyperparameters_choose_for_river(&full_model, task->origin_count, 1);
		hyperparameters.shape = river_network_get_shape(
			feature_spec_count_network_inputs(&model->spec),
			is_pretrained ? PRETRAINED_WIDTH : RIVER_WIDTH,
			is_pretrained ? PRETRAINED_BLOCK_COUNT : RIVER_BLOCK_COUNT, full_model.series_count);
		add_cost(&cost, task, &hyperparameters);
	}
	return cost;
}
