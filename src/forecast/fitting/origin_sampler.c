/*
 * origin_sampler.c
 *		Sampling blocks of origins, and origins within the blocks.
 */
#include "forecast/fitting/origin_sampler.h"

#include "math/min_max.h"

/*
 * A sample is drawn from blocks with at most this many origins per sampled origin, or twice as many
 * window steps. A larger factor would mix the sample better, but loading windows would then cost
 * more than building examples.
 */
#define MAX_OVERSAMPLING_FACTOR 12

/* Counts the blocks of one series, and stores them unless sampler->blocks is NULL. */
static void
list_blocks(OriginSampler *sampler, const Series *series, const SeriesParameters *parameters)
{
	const FeatureSpec *spec = &sampler->model->spec;
	int64_t last_issue = -MAX_STEP_INDEX - 1;

	for (size_t row = series_seek(series, parameters->last_step - sampler->recent_steps);
		 (row = find_next_origin(sampler->runtime, series, row, spec->horizon, ALL_TIME)) <
		 series->row_count;
		 row++)
	{
		int64_t step_index = series_get_row(series, row)->step_index;

		if (step_index > last_issue)
		{
			last_issue = dense_window_get_last_issue(spec, step_index);
			if (sampler->blocks)
				sampler->blocks[sampler->block_count] = (OriginBlock){
					.series = series, .series_parameters = parameters, .first_row = row};
			sampler->block_count++;
		}
		if (sampler->blocks)
		{
			sampler->blocks[sampler->block_count - 1].last_row = row;
			sampler->blocks[sampler->block_count - 1].origin_count++;
			sampler->origin_count++;
		}
	}
}

static void
list_all_blocks(OriginSampler *sampler, const Dataset *data)
{
	sampler->block_count = 0;
	for (int i = 0; i < data->series_count; i++)
	{
		const SeriesParameters *parameters =
			forecaster_find_series(sampler->model, data->series[i].name);

		if (parameters)
			list_blocks(sampler, &data->series[i], parameters);
	}
}

OriginSampler *
sampler_create(const Runtime *runtime, const Forecaster *model, const Dataset *data,
			   int64_t recent_steps)
{
	OriginSampler *sampler = runtime->allocate(1, sizeof(OriginSampler));

	*sampler = (OriginSampler){.runtime = runtime, .model = model, .recent_steps = recent_steps};
	sampler->context =
		feature_context_create(runtime, &model->schema, &model->spec, &data->timeline);
	list_all_blocks(sampler, data);
	sampler->blocks = runtime->allocate(sampler->block_count + 1, sizeof(OriginBlock));
	list_all_blocks(sampler, data);
	sampler->block_order = runtime->allocate(sampler->block_count + 1, sizeof(uint32_t));
	return sampler;
}

void
sampler_release(OriginSampler *sampler)
{
	feature_context_release(sampler->context);
	sampler->runtime->release(sampler->blocks);
	sampler->runtime->release(sampler->block_order);
	sampler->runtime->release(sampler);
}

size_t
sampler_begin(OriginSampler *sampler, size_t count, Random *random)
{
	for (size_t i = 0; i < sampler->block_count; i++)
		sampler->block_order[i] = (uint32_t) i;
	if (count < sampler->origin_count)
		random_shuffle(sampler->runtime, random, sampler->block_order, sampler->block_count);
	sampler->random = random;
	sampler->remaining_count = size_min(count, sampler->origin_count);
	sampler->available_count = 0;

	size_t max_available = MAX_OVERSAMPLING_FACTOR * sampler->remaining_count;
	size_t max_blocks =
		2 * max_available / (size_t) feature_spec_get_window_steps(&sampler->model->spec);

	for (size_t i = 0; i < sampler->block_count && sampler->available_count < max_available &&
					   (i <= max_blocks || sampler->available_count < sampler->remaining_count);
		 i++)
		sampler->available_count += sampler->blocks[sampler->block_order[i]].origin_count;
	sampler->position = 0;
	sampler->next_row = 0;
	sampler->is_loaded = false;
	return sampler->remaining_count;
}

static void
load_block(OriginSampler *sampler, const OriginBlock *block, int64_t first_issue)
{
	dense_window_load(sampler->context->window, block->series, block->series_parameters,
					  first_issue, series_get_row(block->series, block->last_row)->step_index);
	sampler->is_loaded = true;
}

int64_t
sampler_next(OriginSampler *sampler)
{
	for (;;)
	{
		const OriginBlock *block = &sampler->blocks[sampler->block_order[sampler->position]];

		if (sampler->next_row > block->last_row)
		{
			sampler->position++;
			sampler->next_row = 0;
			sampler->is_loaded = false;
			continue;
		}

		size_t row = find_next_origin(sampler->runtime, block->series,
									  sampler->next_row > 0 ? sampler->next_row : block->first_row,
									  sampler->model->horizon, ALL_TIME);

		sampler->next_row = row + 1;

		/* Selection sampling: each subset of the available origins is equally likely. */
		if (random_index(sampler->random, sampler->available_count--) >= sampler->remaining_count)
			continue;
		sampler->remaining_count--;
		sampler->runtime->check_interrupt();

		int64_t step_index = series_get_row(block->series, row)->step_index;

		if (!sampler->is_loaded)
			load_block(sampler, block, step_index);
		return step_index;
	}
}
