/*
 * model_setup.c
 *		Creating an untrained forecaster, without its components.
 */
#include "forecast/training/model_setup.h"

#include "forecast/config/defaults.h"
#include "forecast/features/feature_selection.h"
#include "forecast/features/general_classification.h"
#include "forecast/features/river_classification.h"
#include "forecast/validation/interval_calibration.h"

static Forecaster *
allocate_model(const Runtime *runtime, const Schema *schema,
			   const ColumnClassification *classification, const Dataset *data, int horizon,
			   const ForecastOptions *options)
{
	Forecaster *model = runtime->allocate(1, sizeof(Forecaster));

	*model = (Forecaster){.schema = *schema,
						  .name_encoding = "",
						  .horizon = horizon,
						  .options = *options,
						  .copula = DEFAULT_LEAD_COPULA,
						  .spec = select_features(runtime, schema, classification,
												  data->timeline.step_days, horizon, options)};
	model->lookback = feature_spec_get_lookback(&model->spec);
	forecaster_derive_head(model);
	model->tail_shape = choose_tail_shape(model, data);
	model->interval_scales =
		runtime->allocate((size_t) AVAILABILITY_COUNT * horizon, sizeof(float));
	for (int i = 0; i < AVAILABILITY_COUNT * horizon; i++)
		model->interval_scales[i] = 1;
	return model;
}

static bool
can_have_river_network(const TrainingTask *task)
{
	const ForecastOptions *options = task->options;

	return preset_get(options)->feature_set == FEATURES_ENGINEERED &&
		   (options->transform == AUTOMATIC || options->transform == TRANSFORM_SQRT) &&
		   (is_pretraining_enabled(options) || (options->network.depth == AUTOMATIC &&
												task->origin_count >= LARGE_RIVER_ORIGIN_COUNT));
}

/* A user who specifies the hidden layers gets only that network. */
static bool
can_be_general(const TrainingTask *task)
{
	return preset_get(task->options)->feature_set == FEATURES_ENGINEERED &&
		   task->options->network.depth == AUTOMATIC;
}

size_t
setup_count_required_origins(const TrainingTask *task)
{
	return can_be_general(task) ? MIN_GENERAL_ORIGINS : count_local_origins(task);
}

static void
copy_river_classification(const FeatureSpec *spec, ColumnClassification *classification)
{
	classification->is_river = spec->is_river;
	classification->properties[TARGET_COLUMN] = spec->properties[TARGET_COLUMN];
	for (int column = 1; column < spec->column_count; column++)
		classification->properties[column].unit = spec->properties[column].unit;
}

TrainingOutcome
setup_create_model(const Runtime *runtime, const TrainingTask *task, Forecaster **model)
{
	const ForecastOptions *options = task->options;
	bool is_short = task->max_origin_count < count_local_origins(task);
	ColumnClassification classification = classify_columns(runtime, task->schema, task->data);

	if (classification.has_negative_target && options->transform != AUTOMATIC &&
		options->transform != TRANSFORM_NONE)
		return TRAINING_NEGATIVE_TARGET;
	if (task->final_spec == NULL && !is_short && can_have_river_network(task))
		classify_river(runtime, task->data, task->schema, &classification);
	else if (task->final_spec != NULL && task->final_spec->is_river)
		copy_river_classification(task->final_spec, &classification);
	if (task->final_spec != NULL
			? feature_spec_is_general(task->final_spec)
			: can_be_general(task) && (is_short || is_general_target(&classification)))
		classify_general(runtime, task->data, &classification);
	if (task->final_spec != NULL)
		classification.period = task->final_spec->period;
	*model =
		allocate_model(runtime, task->schema, &classification, task->data, task->horizon, options);
	if ((*model)->spec.feature_count > MAX_MLP_INPUTS ||
		setup_estimate_cost(task, *model, AUTOMATIC).size > (double) MAX_WEIGHTS_SIZE)
		return TRAINING_TOO_LARGE;
	return TRAINING_DONE;
}
