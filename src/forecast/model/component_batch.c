/*
 * component_batch.c
 *		The weighted mean of the components' quantile functions and means.
 */
#include "forecast/model/component_batch.h"

#include "forecast/features/feature_extraction.h"
#include "forecast/features/history_window.h"
#include "forecast/general/intermittency.h"
#include "forecast/model/example_encoding.h"
#include "math/min_max.h"

ComponentBatch
component_batch_create(const Runtime *runtime, const Forecaster *model, const Component *component)
{
	return (ComponentBatch){
		.runtime = runtime,
		.model = model,
		.component = component,
		.head = forecaster_get_head(model, component),
		.ensemble = component_has_networks(component)
						? ensemble_create(runtime, component->members, component->member_count)
						: (Ensemble){0}};
}

static void
release_rows(ComponentBatch *batch)
{
	if (batch->pass != NULL)
		mlp_pass_release(batch->pass);
	batch->runtime->release(batch->outputs);
}

void
component_batch_reserve(ComponentBatch *batch, int row_count)
{
	size_t horizon = (size_t) batch->head->horizon;

	release_rows(batch);
	if (component_has_networks(batch->component))
		batch->pass =
			mlp_pass_create(batch->runtime, batch->component->members[0], row_count, false);

	size_t output_count = batch->pass ? (size_t) row_count * batch->pass->output_stride : 0;
	size_t target_count = (size_t) row_count * LOSS_BASELINE_ROW_COUNT * horizon;

	batch->outputs =
		batch->runtime->allocate(output_count + target_count +
									 (1 + DISTRIBUTION_ROW_COUNT + row_count) * horizon + row_count,
								 sizeof(float));
	batch->loss_targets = batch->outputs + output_count;
	batch->interval_scales = batch->loss_targets + target_count;
	batch->distribution = batch->interval_scales + horizon;
	batch->lead_weights = batch->distribution + DISTRIBUTION_ROW_COUNT * horizon;
	batch->rarities = batch->lead_weights + row_count * horizon;
}

void
component_batch_release(ComponentBatch *batch)
{
	release_rows(batch);
	batch->runtime->release(batch->ensemble.skip_weights);
}

static float *
get_loss_targets(const ComponentBatch *batch, size_t row)
{
	return batch->loss_targets + row * LOSS_BASELINE_ROW_COUNT * batch->head->horizon;
}

static float
get_weight(const ComponentBatch *batch, const SeriesParameters *parameters)
{
	if (batch->component->kind != COMPONENT_LOCAL)
		return batch->component->weight;
	return parameters ? parameters->local_weight * batch->component->weight : 0;
}

/* Unless the model is general, the local component also supplies the leads that others lack. */
static bool
is_contributing(const ComponentBatch *batch, const SeriesParameters *parameters)
{
	return get_weight(batch, parameters) > 0 || (batch->component->kind == COMPONENT_LOCAL &&
												 !feature_spec_is_general(&batch->model->spec));
}

/* The local component is additive, so it loses its weight at a closure or a strong promotion. */
static void
weigh_local_leads(const FeatureContext *context, int horizon, float *weights)
{
	const History *history = context->history ? history_window_get(context) : NULL;

	for (int lead = 0; lead < horizon; lead++)
	{
		float factor = history ? history->discrete_factors[lead] : 1;

		weights[lead] = factor == 1 ? 1 : 1 / (1 + powf(logf(factor) / HALF_LOCAL_LOG_FACTOR, 6));
	}
}

void
encode_components(ComponentBatch *batches, size_t row, const FeatureContext *context,
				  float *features, const SeriesParameters *parameters)
{
	const Forecaster *model = batches->model;

	if (is_contributing(batches, parameters))
		extract_features(context, features);
	weigh_local_leads(context, model->horizon, batches->lead_weights + row * model->horizon);
	for (ComponentBatch *batch = batches; batch < batches + model->component_count; batch++)
	{
		MlpPass *pass = batch->pass;

		if (!is_contributing(batch, parameters))
			continue;
		example_encode_inputs(model, batch->component, context, features,
							  pass ? pass->input + row * pass->input_stride : NULL,
							  get_loss_targets(batch, row));
		if (batch->component->kind == COMPONENT_SMOOTHING)
			batch->rarities[row] = feature_spec_has_continuous_covariates(&model->spec)
									   ? 0
									   : history_measure_rarity(history_window_get(context));
		if (pass != NULL)
			pass->film_indexes[row] =
				forecaster_get_film_index(model, batch->component, parameters);
	}
}

static void
decode_row(const ComponentBatch *batch, size_t row, const float *interval_scales,
		   float *distribution)
{
	for (int lead = 0; lead < batch->head->horizon; lead++)
		batch->interval_scales[lead] = interval_scales[int_min(lead, batch->model->horizon - 1)];
	head_decode(batch->head, batch->pass ? batch->outputs + row * batch->pass->output_stride : NULL,
				get_loss_targets(batch, row), batch->interval_scales, distribution);
}

/* Continues the change from before to after over count later leads, with decay. */
static void
extend_correction(const Head *head, int row, float before, float after, float *values, int count)
{
	Transform transform = row == DISTRIBUTION_MEAN ? head->transform : TRANSFORM_NONE;
	bool is_scale = row % QUANTILE_PARAMETER_COUNT != QUANTILE_MEDIAN;
	float change = is_scale
					   ? logf(after / before)
					   : apply_transform(transform, after) - apply_transform(transform, before);

	for (int i = 0; i < count && isfinite(change); i++)
	{
		change *= CORRECTION_DECAY;
		values[i] = is_scale ? values[i] * expf(change)
							 : (float) invert_transform(
								   transform, apply_transform(transform, values[i]) + change);
	}
}

/* Moves distribution toward that of the component by each lead's fraction. */
static void
blend_row(const ComponentBatch *batch, const float *fractions, float *distribution)
{
	const Head *head = &batch->model->head;
	int shared_count = int_min(head->horizon, batch->head->horizon);

	for (int row = 0; row < DISTRIBUTION_ROW_COUNT; row++)
	{
		float *values = distribution + (size_t) row * head->horizon;
		const float *others = batch->distribution + (size_t) row * batch->head->horizon;
		float before = values[shared_count - 1];

		for (int lead = 0; lead < shared_count; lead++)
			values[lead] = (1 - fractions[lead]) * values[lead] + fractions[lead] * others[lead];
		if (shared_count < head->horizon)
			extend_correction(head, row, before, values[shared_count - 1], values + shared_count,
							  head->horizon - shared_count);
	}
	head_clamp_means(head, distribution);
}

/*
 * Every quantile that the networks and the blend weights are fitted to is zero for rare demand, so
 * they drift toward no demand at all. Smoothing matches the mean and variance, and replaces them.
 */
static void
blend_rare_demand(const ComponentBatch *smoothing, int row_count, float *distributions)
{
	size_t horizon = (size_t) smoothing->model->horizon;
	float unit_scales[MAX_HORIZON] = {0};
	float fractions[MAX_HORIZON] = {0};

	for (size_t row = 0; row < (size_t) row_count; row++)
	{
		if (smoothing->rarities[row] == 0)
			continue;
		for (size_t lead = 0; lead < horizon; lead++)
		{
			unit_scales[lead] = 1;
			fractions[lead] = smoothing->rarities[row];
		}
		decode_row(smoothing, row, unit_scales, smoothing->distribution);
		blend_row(smoothing, fractions, distributions + row * DISTRIBUTION_ROW_COUNT * horizon);
	}
}

void
blend_components(const ComponentBatch *batches, const SeriesParameters *parameters, int row_count,
				 const float *interval_scales, float *distributions)
{
	const Forecaster *model = batches->model;
	size_t horizon = (size_t) model->horizon;
	float local_weight = get_weight(batches, parameters);
	float other_weight = 0;
	float fractions[MAX_HORIZON] = {0};

	if (!is_contributing(batches, parameters))
		memset(distributions, 0, sizeof(float) * row_count * DISTRIBUTION_ROW_COUNT * horizon);
	for (const ComponentBatch *batch = batches; batch < batches + model->component_count; batch++)
	{
		if (!is_contributing(batch, parameters))
			continue;
		other_weight += batch > batches ? batch->component->weight : 0;
		if (batch->pass != NULL)
			ensemble_forward(&batch->ensemble, batch->pass, row_count, batch->outputs);
		for (size_t row = 0; row < (size_t) row_count; row++)
		{
			float *distribution = distributions + row * DISTRIBUTION_ROW_COUNT * horizon;

			decode_row(batch, row, interval_scales + row * horizon,
					   batch > batches ? batch->distribution : distribution);
			if (batch == batches)
				continue;
			for (size_t lead = 0; lead < horizon; lead++)
				fractions[lead] =
					batch->component->weight /
					(other_weight + local_weight * batches->lead_weights[row * horizon + lead]);
			blend_row(batch, fractions, distribution);
		}
	}
	for (const ComponentBatch *batch = batches; batch < batches + model->component_count; batch++)
		if (batch->component->kind == COMPONENT_SMOOTHING && is_contributing(batch, parameters))
			blend_rare_demand(batch, row_count, distributions);
}
