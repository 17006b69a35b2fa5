/*
 * example_encoding.c
 *		Encoding a FeatureContext as network inputs and loss targets.
 */
#include "forecast/model/example_encoding.h"

#include "forecast/config/format_constants.h"
#include "forecast/features/feature_pca.h"
#include "forecast/features/history_window.h"
#include "forecast/features/river_window.h"
#include "forecast/general/window_inputs.h"
#include "forecast/model/example_rows.h"
#include "forecast/model/river_network.h"

/* Centering a scaled target rounds it by less than this. */
#define FLOOR_TOLERANCE 1e-5F

static void
encode_point_baseline(const Forecaster *model, const ColumnScaler *scaler, float *loss_targets)
{
	float min = apply_transform(model->head.transform, scaler->min);
	float max = apply_transform(model->head.transform, scaler->max);

	for (int lead = 0; lead < model->horizon; lead++)
	{
		loss_targets[LOSS_BASELINE * model->horizon + lead] = (min + max) / 2;
		loss_targets[LOSS_UNIT * model->horizon + lead] =
			fmaxf(max - min, 1e-3F) / 2 / POINT_HEAD_RANGE;
	}
}

static void
encode_linear_baseline(const Forecaster *model, const FeatureContext *context,
					   const float *features, float *loss_targets)
{
	float latest_target = feature_context_get_latest_target(context);

	for (int lead = 0; lead < model->horizon; lead++)
		example_set_baseline(loss_targets, model->horizon, lead,
							 latest_target +
								 linear_baseline_predict_change(&model->baselines[lead], features),
							 OUTPUT_UNIT * model->baselines[lead].rmse *
								 context->window->series_parameters->residual_scale);
}

static void
encode_features(const Forecaster *model, const float *features, float *input)
{
	feature_pca_project(&model->spec, features, input);
	soft_clip_inputs(input, feature_spec_count_network_inputs(&model->spec));
}

/* Returns the scale of the component's errors. */
static float
encode_history(const Component *component, const History *history, float *input,
			   float *loss_targets)
{
	const size_t horizon = (size_t) history->horizon;
	PointForecast forecast = history->smoothed;
	PointForecast buffer = {loss_targets + LOSS_BASELINE * horizon,
							loss_targets + LOSS_UNIT * horizon};
	float scale = 1;

	if (component_has_networks(component))
	{
		int input_count = component->members[0]->shape.inputs;

		scale = window_encode_inputs(history, input_count - WINDOW_SUMMARY_COUNT,
									 component->kind == COMPONENT_ADJUSTED_WINDOW, input, buffer);
		soft_clip_inputs(input, input_count);
	}
	else if (component->kind != COMPONENT_SMOOTHING)
		history_repeat_values(
			history, component->kind == COMPONENT_PERSISTENCE ? 1 : history->period, buffer);
	if (component->kind != COMPONENT_SMOOTHING)
		forecast = buffer;
	for (int lead = 0; lead < history->horizon; lead++)
		example_set_baseline(loss_targets, history->horizon, lead,
							 history->zero + history->factors[lead] * forecast.values[lead],
							 history->factors[lead] * forecast.deviations[lead]);
	return scale;
}

bool
component_reads_features(const Component *component)
{
	return component->kind == COMPONENT_LOCAL ||
		   (component->kind == COMPONENT_RIVER &&
			component->members[0]->shape.inputs > RIVER_INPUT_COUNT);
}

void
example_drop_local_inputs(const Component *component, float *input)
{
	for (int i = RIVER_INPUT_COUNT; i < component->members[0]->shape.inputs; i++)
		input[i] = 0;
}

float
example_encode_inputs(const Forecaster *model, const Component *component,
					  const FeatureContext *context, const float *features, float *input,
					  float *loss_targets)
{
	if (component_is_general(component))
		return encode_history(component, history_window_get(context), input, loss_targets);
	if (component->kind == COMPONENT_RIVER)
	{
		RiverIssue issue = river_window_get_issue(context);

		river_network_encode(&issue, feature_context_get_latest_target(context), input,
							 loss_targets);
		if (component_reads_features(component))
			encode_features(model, features, input + RIVER_INPUT_COUNT);

		/* The local features of a short record are scaled unreliably. */
		if (context->window->series_parameters->local_weight < MIN_LOCAL_INPUT_WEIGHT)
			example_drop_local_inputs(component, input);
		return 1;
	}
	encode_features(model, features, input);
	if (model->head.kind == HEAD_POINT)
		encode_point_baseline(model, &context->window->series_parameters->scalers[TARGET_COLUMN],
							  loss_targets);
	else
		encode_linear_baseline(model, context, features, loss_targets);
	return context->window->series_parameters->residual_scale;
}

/* A target at its floor shows only that the latent value is at most the floor's edge. */
static void
censor_targets(const Head *head, const SeriesParameters *parameters, float *loss_targets)
{
	float *observed = loss_targets + (size_t) LOSS_OBSERVED * head->horizon;
	double edge = target_domain_get_edge(&parameters->domain, true);
	float limit =
		isinf(edge)
			? -INFINITY
			: apply_transform(head->transform,
							  column_scaler_apply(&parameters->scalers[TARGET_COLUMN], edge)) +
				  FLOOR_TOLERANCE;

	for (int lead = 0; lead < head->horizon; lead++)
	{
		observed[lead] = observed[lead] < limit ? limit : observed[lead];
		loss_targets[LOSS_FLOOR * head->horizon + lead] = limit;
	}
}

void
example_encode_targets(const Head *head, const FeatureContext *context, float *loss_targets)
{
	const DenseWindow *window = context->window;
	const float *future = window->columns[TARGET_COLUMN].transformed + context->issue_index + 1;
	float mean = window->series_parameters->scalers[TARGET_COLUMN].transformed_mean;

	for (int lead = 0; lead < head->horizon; lead++)
		example_set_observed(loss_targets, head->horizon, lead,
							 lead < window->spec->horizon ? future[lead] + mean : NAN);
	if (head->lacks_running_max)
		censor_targets(head, window->series_parameters, loss_targets);
}
