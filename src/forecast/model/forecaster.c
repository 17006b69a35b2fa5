/*
 * forecaster.c
 *		Accessing, copying and serializing a forecaster.
 */
#include "forecast/model/forecaster.h"

#include "forecast/config/defaults.h"
#include "forecast/general/window_inputs.h"
#include "forecast/model/river_network.h"
#include "math/min_max.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

const SeriesParameters *
forecaster_find_series(const Forecaster *model, const char *name)
{
	return bsearch(&name, model->trained_series, model->series_count, sizeof(SeriesParameters),
				   compare_leading_names);
}

SeriesParameters *
forecaster_edit_series(Forecaster *model, const char *name)
{
	return (SeriesParameters *) forecaster_find_series(model, name);
}

bool
forecaster_has_counter(const Forecaster *model, int column)
{
	for (int i = 0; i < model->series_count; i++)
		if (model->trained_series[i].limits &&
			model->trained_series[i].limits->columns[column].is_counter)
			return true;
	return false;
}

bool
forecaster_has_flow_target(const Forecaster *model)
{
	const ColumnProperties *target = &model->spec.properties[TARGET_COLUMN];

	return model->spec.is_river || (target->is_hydrograph && target->kind == COLUMN_FLOW);
}

/* A series with few observations is refitted at every issue time. */
StepRange
forecaster_choose_fit_steps(const Runtime *runtime, const Forecaster *model, const Series *series,
							int64_t issue_step)
{
	int block_steps = int_max(1, model->lookback / SCALER_BLOCKS_PER_LOOKBACK);
	int64_t block_start = round_step_down(issue_step, block_steps);
	StepRange steps = {block_start + block_steps - model->lookback, block_start};

	if (forecaster_find_series(model, series->name) != NULL)
		return EMPTY_STEP_RANGE;
	if (summarize_column(runtime, series, TARGET_COLUMN, steps.first, steps.last).count <
		MIN_SCALER_BLOCKS * block_steps)
		return (StepRange){issue_step - model->lookback + 1, issue_step};
	return steps;
}

void
forecaster_derive_head(Forecaster *model)
{
	model->horizon = model->spec.horizon;
	model->head = (Head){.horizon = model->horizon,
						 .transform = model->spec.properties[TARGET_COLUMN].transform,
						 .kind = preset_get(&model->options)->head};
	model->window_head = model->normal_head = model->head;
	model->window_head.kind = HEAD_QUANTILE;
	model->window_head.lacks_running_max = true;
	model->normal_head.kind = HEAD_NORMAL;
}

const Head *
forecaster_get_head(const Forecaster *model, const Component *component)
{
	if (component_is_general(component))
		return component_has_networks(component) ? &model->window_head : &model->normal_head;
	return component->kind == COMPONENT_RIVER ? &river_head : &model->head;
}

int
forecaster_get_film_index(const Forecaster *model, const Component *component,
						  const SeriesParameters *parameters)
{
	return parameters && component->members[0]->shape.film_count > 0
			   ? (int) (parameters - model->trained_series) + 1
			   : NEUTRAL_FILM_INDEX;
}

void
forecaster_get_shares(const Forecaster *model, double *shares)
{
	double other_weight = 0;
	double local_weight = 0;

	for (int i = 0; i < model->series_count; i++)
		local_weight =
			fmax(local_weight, model->trained_series[i].local_weight * model->components[0].weight);
	for (int i = 1; i < model->component_count; i++)
		other_weight += model->components[i].weight;
	shares[0] = other_weight > 0 ? local_weight / (local_weight + other_weight) : 1;
	for (int i = 1; i < model->component_count; i++)
		shares[i] =
			other_weight > 0 ? model->components[i].weight / (local_weight + other_weight) : 0;
}

size_t
forecaster_get_min_origins(const Forecaster *model)
{
	return feature_spec_is_general(&model->spec) ? MIN_GENERAL_ORIGINS : MIN_SERIES_ORIGINS;
}

int64_t
forecaster_get_last_step(const Forecaster *model)
{
	int64_t last_step = -MAX_STEP_INDEX;

	for (int i = 0; i < model->series_count; i++)
		last_step = step_max(last_step, model->trained_series[i].last_step);
	return last_step;
}

size_t
forecaster_count_parameters(const Forecaster *model)
{
	size_t count = 0;

	FOR_EACH_COMPONENT (component, model)
		for (int i = 0; i < component->member_count; i++)
			count += mlp_count_parameters(&component->members[i]->shape);
	return count;
}

Forecaster *
forecaster_copy(const Runtime *runtime, const Forecaster *model)
{
	Forecaster *copy = runtime_copy_array(runtime, model, 1, sizeof(Forecaster));

	copy->trained_series = runtime_copy_array(runtime, model->trained_series, model->series_count,
											  sizeof(SeriesParameters));

	FOR_EACH_COMPONENT (component, copy)
		for (int i = 0; i < component->member_count; i++)
			component->members[i] = mlp_copy(runtime, component->members[i]);
	return copy;
}

typedef struct IndexedSeries
{
	SeriesParameters series_parameters;
	int film_index;
} IndexedSeries;

void
forecaster_remap_film(const Runtime *runtime, Forecaster *model, int series_count,
					  const int *old_film_indexes)
{
	FOR_EACH_COMPONENT (component, model)
		for (int i = 0; i < component->member_count && component->members[i]->shape.film_count > 0;
			 i++)
		{
			Mlp *old = component->members[i];

			component->members[i] =
				mlp_copy_remapping_film(runtime, old, series_count + 1, old_film_indexes);
			mlp_release(runtime, old);
		}
}

void
forecaster_sort_series(const Runtime *runtime, Forecaster *model)
{
	IndexedSeries *sorted = runtime->allocate(model->series_count, sizeof(IndexedSeries));
	int *old_film_indexes = runtime->allocate(model->series_count + 1, sizeof(int));

	for (int i = 0; i < model->series_count; i++)
		sorted[i] = (IndexedSeries){model->trained_series[i], i + 1};
	qsort(sorted, model->series_count, sizeof(IndexedSeries), compare_leading_names);
	for (int i = 0; i < model->series_count; i++)
	{
		model->trained_series[i] = sorted[i].series_parameters;
		old_film_indexes[i + 1] = sorted[i].film_index;
	}
	forecaster_remap_film(runtime, model, model->series_count, old_film_indexes);
	for (int i = 0; i < model->schema.column_count; i++)
	{
		ColumnSpec *column = &model->schema.columns[i];

		if (column->series_interval_count > 1)
			qsort(column->series_intervals, column->series_interval_count, sizeof(SeriesInterval),
				  compare_leading_names);
	}
	runtime->release(sorted);
	runtime->release(old_film_indexes);
}

static void
serialize_options(Codec *codec, ForecastOptions *options)
{
	NetworkOptions *network = &options->network;

	codec_int(codec, &network->depth, AUTOMATIC, MAX_HIDDEN_LAYERS);
	for (int layer = 0; layer < network->depth; layer++)
		codec_int(codec, &network->hidden[layer], 1, MAX_LAYER_WIDTH);
	codec_int(codec, &network->activation, AUTOMATIC, ACTIVATION_IDENTITY);
	codec_int(codec, &network->optimizer, AUTOMATIC, OPTIMIZER_SGD);
	codec_double(codec, &network->learning_rate);
	codec_int(codec, &network->batch_size, AUTOMATIC, INT_MAX);
	codec_int(codec, &network->epochs, AUTOMATIC, INT_MAX);
	codec_double(codec, &network->validation);
	codec_int64(codec, &network->seed, INT64_MIN, INT64_MAX);
	codec_int(codec, &network->preset, PRESET_DEFAULT, PRESET_CLASSIC);
	codec_int(codec, &options->members, AUTOMATIC, MAX_MEMBERS);
	codec_int(codec, &options->lookback, AUTOMATIC, MAX_LOOKBACK);
	codec_int(codec, &options->transform, AUTOMATIC, TRANSFORM_LOG);
	codec_double(codec, &options->pca);
	if (codec_has_format(codec, 2))
	{
		codec_bool(codec, &options->has_quality_control);
		codec_int(codec, &options->pretrained, AUTOMATIC, true);
		domain_bound_serialize(codec, &options->minimum);
		domain_bound_serialize(codec, &options->maximum);
	}
	else
	{
		options->has_quality_control = true;
		options->pretrained = AUTOMATIC;
	}
	codec_check(codec,
				network->batch_size != 0 && network->epochs != 0 && options->members != 0 &&
					options->lookback != 0 && network->validation < 1 && options->pca >= 0,
				"options batch_size, epochs, members and lookback must be nonzero, "
				"validation below 1, and pca nonnegative");
}

static void
serialize_trained_series(Codec *codec, Forecaster *model)
{
	model->trained_series = codec_list(codec, model->trained_series, &model->series_count, 1,
									   MAX_SERIES, sizeof(SeriesParameters), 45);
	for (int i = 0; i < model->series_count && codec_is_valid(codec); i++)
	{
		series_parameters_serialize(codec, &model->trained_series[i], &model->spec);
		codec_check(
			codec,
			i == 0 || strcmp(model->trained_series[i - 1].name, model->trained_series[i].name) < 0,
			"trained series must be in strictly ascending order of name");
	}
}

static bool
has_expected_shape(const Forecaster *model, const Component *component, const Mlp *member)
{
	const MlpShape *shape = &member->shape;
	int local_inputs = feature_spec_count_network_inputs(&model->spec);
	bool has_expected_inputs = component->kind == COMPONENT_LOCAL ? shape->inputs == local_inputs
							   : component_is_general(component)
								   ? shape->inputs > WINDOW_SUMMARY_COUNT &&
										 shape->inputs <= WINDOW_SUMMARY_COUNT + MAX_LOOKBACK
								   : shape->inputs == RIVER_INPUT_COUNT ||
										 shape->inputs == RIVER_INPUT_COUNT + local_inputs;

	return has_expected_inputs &&
		   shape->outputs == head_count_outputs(forecaster_get_head(model, component)) &&
		   (shape->film_count == 0 || shape->film_count == model->series_count + 1) &&
		   mlp_has_same_shape(member, component->members[0]);
}

static void
serialize_component(Codec *codec, const Forecaster *model, Component *component)
{
	bool is_first = component == model->components;

	if (codec_has_format(codec, 2))
	{
		codec_int(codec, &component->kind, is_first ? COMPONENT_LOCAL : COMPONENT_RIVER,
				  is_first ? COMPONENT_LOCAL : COMPONENT_SEASONAL_NAIVE);
		codec_floats(codec, &component->weight, 1);
		codec_check(codec, component->weight >= 0 && component->weight <= 1,
					"weight of a component must be from 0 to 1");
	}
	codec_check(codec,
				component->kind != COMPONENT_RIVER ||
					(model->spec.is_river && model->head.transform == TRANSFORM_SQRT),
				"a river network needs river features and the square-root transform");
	codec_check(codec, !component_is_general(component) || feature_spec_is_general(&model->spec),
				"a general component needs a positive history_steps");
	codec_int(codec, &component->member_count, component_has_networks(component),
			  component_has_networks(component) ? MAX_MEMBERS : 0);
	for (int i = 0; i < component->member_count && codec_is_valid(codec); i++)
	{
		mlp_serialize(codec, &component->members[i]);
		if (codec_is_valid(codec))
			codec_check(codec, has_expected_shape(model, component, component->members[i]),
						"shape of each network must match the features, the head, "
						"the series count and the other networks");
	}
}

static void
serialize_components(Codec *codec, Forecaster *model)
{
	codec_int64(codec, &model->epoch_examples, 0, MAX_STEP_INDEX);
	codec_int(codec, &model->retraining_count, 0, INT_MAX - 2);
	if (codec_has_format(codec, 2))
	{
		codec_int64(codec, &model->last_scratch_step, -MAX_STEP_INDEX, MAX_STEP_INDEX);
		codec_int64(codec, &model->origin_count, 0, MAX_STEP_INDEX);
		codec_int64(codec, &model->archived_run_count, 0, MAX_STEP_INDEX);
		codec_int(codec, &model->component_count, 1, MAX_COMPONENTS);
	}
	else
		model->component_count = 1;
	FOR_EACH_COMPONENT (component, model)
		serialize_component(codec, model, component);
}

/* In format 1, the later cases have the factors of complete data. */
static void
serialize_interval_scales(Codec *codec, Forecaster *model)
{
	size_t horizon = (size_t) model->horizon;
	size_t count =
		horizon * (codec_has_format(codec, 2) ? AVAILABILITY_COUNT : AVAILABILITY_WEATHER_RUN);

	model->interval_scales =
		codec_array(codec, model->interval_scales, AVAILABILITY_COUNT * horizon, sizeof(float), 1);
	if (!codec_is_valid(codec))
		return;
	codec_floats(codec, model->interval_scales, count);
	for (size_t i = count; i < AVAILABILITY_COUNT * horizon; i++)
		model->interval_scales[i] = model->interval_scales[i % horizon];
	for (size_t i = 0; i < count; i++)
		codec_check(codec, model->interval_scales[i] > 0,
					"interval scale factor of each lead must be positive");
}

static void
choose_off_grid_aggregates(Forecaster *model)
{
	for (int i = 0; i < model->schema.column_count; i++)
	{
		ColumnSpec *column = &model->schema.columns[i];

		column->off_grid_aggregate = column->aggregate;
		if (column->aggregate == AGGREGATE_DEFAULT && model->spec.properties[i].kind == COLUMN_RAIN)
			column->off_grid_aggregate =
				forecaster_has_counter(model, i) ? AGGREGATE_LAST : AGGREGATE_SUM;
	}
}

void
forecaster_serialize(Codec *codec, void *object)
{
	Forecaster *model = object;

	if (codec_has_format(codec, 2))
		codec_text(codec, &model->name_encoding);
	else
		model->name_encoding = "";
	schema_serialize(codec, &model->schema);
	serialize_options(codec, &model->options);
	if (codec_is_valid(codec))
		feature_spec_serialize(codec, &model->spec, &model->schema);
	if (!codec_is_valid(codec))
		return;
	if (codec->is_reading)
		forecaster_derive_head(model);
	codec_int(codec, &model->lookback, feature_spec_get_lookback(&model->spec), MAX_LOOKBACK);
	codec_int(codec, &model->head.activation, ACTIVATION_SILU, ACTIVATION_IDENTITY);
	linear_baseline_serialize(codec, &model->baselines, &model->spec);
	serialize_interval_scales(codec, model);
	if (codec_has_format(codec, 2))
	{
		domain_rules_serialize(codec, &model->domain_rules);
		lead_copula_serialize(codec, &model->copula);
		tail_shape_serialize(codec, &model->tail_shape);
	}
	else
		model->copula = DEFAULT_LEAD_COPULA;
	serialize_trained_series(codec, model);
	serialize_components(codec, model);
	if (codec->is_reading && codec_is_valid(codec))
		choose_off_grid_aggregates(model);
}
