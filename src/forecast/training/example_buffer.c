/*
 * example_buffer.c
 *		Filling the example buffer, and drawing random input masks.
 */
#include "forecast/training/example_buffer.h"

#include "forecast/config/defaults.h"
#include "forecast/features/feature_extraction.h"
#include "forecast/model/example_encoding.h"
#include "math/min_max.h"

#define BUFFER_FLOATS 5000000
#define MIN_CAPACITY 256

/* A buffer that holds all origins reuses most examples between fills, so it may be this large. */
#define FULL_BUFFER_FLOATS 25000000

ExampleBuffer
example_buffer_create(const Runtime *runtime, const Forecaster *model, const Component *component,
					  const Dataset *data, int64_t recent_steps, size_t max_capacity)
{
	ExampleBuffer buffer = {.sampler = sampler_create(runtime, model, data, recent_steps),
							.component = component};
	const Head *head = forecaster_get_head(model, component);
	int input_count = component->members[0]->shape.inputs;
	size_t float_count = count_example_floats(head, input_count);
	size_t origin_count = buffer.sampler->origin_count;
	size_t default_capacity =
		dataset_limit_sample_floats(data, BUFFER_FLOATS) / float_count + MIN_CAPACITY;
	bool has_all_origins = data->allows_full_example_buffer &&
						   origin_count <= size_min(max_capacity, FULL_BUFFER_FLOATS / float_count);

	buffer.array = example_array_create(
		runtime, head, input_count,
		has_all_origins ? origin_count
						: size_min(size_min(max_capacity, origin_count), default_capacity));
	buffer.features = runtime->allocate(model->spec.feature_count, sizeof(float));
	return buffer;
}

void
example_buffer_release(const ExampleBuffer *buffer)
{
	const Runtime *runtime = buffer->sampler->runtime;

	example_array_release(runtime, &buffer->array);
	runtime->release(buffer->features);
	sampler_release(buffer->sampler);
}

/* Draws a length in steps: usually a few, and occasionally up to max_lag - 1. */
static int
draw_mask_length(const FeatureSpec *spec, Random *random)
{
	double uniform = random_uniform(random);

	return (int) fmin(spec->max_lag - 1, 1.5 * pow(spec->max_lag, uniform * uniform));
}

static InputMask
draw_input_mask(const Forecaster *model, Random *random)
{
	const FeatureSpec *spec = &model->spec;
	InputMask mask = {0};

	if (random_uniform(random) < MASKED_TARGET_FRACTION)
		mask.target_steps = draw_mask_length(spec, random);
	if (random_uniform(random) < (mask.target_steps > 0 ? 0.25 : MASKED_COVARIATE_FRACTION))
	{
		mask.covariate_steps =
			mask.target_steps > 0 ? mask.target_steps : draw_mask_length(spec, random);
		mask.covariate_column = (int) random_index(random, spec->column_count);
	}
	if (random_uniform(random) < MASKED_FUTURE_FRACTION &&
		schema_has_future_covariates(&model->schema))
		mask.trailing_leads =
			int_min(spec->horizon, 1 + (int) random_index(random, 3 * (size_t) spec->horizon));
	return mask;
}

static void
build_example(const ExampleBuffer *buffer, int64_t step_index, InputMask mask, Example *example)
{
	const Forecaster *model = buffer->sampler->model;
	FeatureContext *context = buffer->sampler->context;
	float *loss_targets = example->values + buffer->component->members[0]->shape.inputs;

	if (!feature_context_seek(context, step_index, NULL, mask))
		feature_context_seek(context, step_index, NULL, (InputMask){0});

	bool is_degraded = context->future_gap_counts[model->horizon] > 0 ||
					   context->latest_indexes[TARGET_COLUMN] < context->issue_index;

	if (component_reads_features(buffer->component))
		extract_features(context, buffer->features);

	float error_scale = example_encode_inputs(model, buffer->component, context, buffer->features,
											  example->values, loss_targets);

	example_encode_targets(buffer->array.head, context, loss_targets);

	example->weight = (is_degraded ? MASKED_EXAMPLE_WEIGHT : 1) / error_scale;
}

void
example_buffer_fill(ExampleBuffer *buffer, size_t count, bool has_masking, Random *random)
{
	OriginSampler *sampler = buffer->sampler;
	size_t old_count = buffer->array.count;

	buffer->array.count = sampler_begin(sampler, size_min(count, buffer->array.capacity), random);

	/* A sample of all origins has the same order each time, so unmasked examples are reused. */
	bool has_same_origins =
		buffer->array.count == sampler->origin_count && old_count == sampler->origin_count;

	for (size_t i = 0; i < buffer->array.count; i++)
	{
		Example *example = example_array_get(&buffer->array, i);
		int64_t step_index = sampler_next(sampler);
		InputMask mask = has_masking ? draw_input_mask(sampler->model, random) : (InputMask){0};
		bool is_masked = mask.target_steps + mask.covariate_steps + mask.trailing_leads > 0;

		if (!has_same_origins || is_masked || example->is_masked)
			build_example(buffer, step_index, mask, example);

		/* Some examples stand for a series that the model was not trained on. */
		bool is_untrained = has_masking && random_uniform(random) < NEUTRAL_FILM_FRACTION;
		bool drops_inputs = is_untrained && buffer->component->kind == COMPONENT_RIVER;

		if (drops_inputs)
			example_drop_local_inputs(buffer->component, example->values);
		example->is_masked = is_masked || drops_inputs;
		example->film_index =
			is_untrained ? NEUTRAL_FILM_INDEX
						 : forecaster_get_film_index(sampler->model, buffer->component,
													 sampler->context->window->series_parameters);
	}
}
