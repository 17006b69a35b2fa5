/*
 * series_fit.c
 *		Merging the dataset's series into the model, and fitting their parameters.
 */
#include "forecast/fitting/series_fit.h"

#include <string.h>

#include "forecast/config/defaults.h"
#include "forecast/features/river_window.h"
#include "forecast/fitting/covariate_effect_fit.h"
#include "forecast/model/series_domains.h"
#include "forecast/fitting/linear_baseline_fit.h"
#include "forecast/fitting/runoff_model_fit.h"
#include "forecast/fitting/weather_correction_fit.h"
#include "forecast/validation/forecast_origins.h"
#include "learn/parallel_jobs.h"
#include "math/min_max.h"

typedef struct TargetExtent
{
	int64_t first_step;
	int64_t last_step;
	int64_t count;
} TargetExtent;

static TargetExtent
find_target_extent(const Runtime *runtime, const Series *series)
{
	TargetExtent extent = {0};

	for (size_t i = 0; i < series->row_count; i++)
	{
		const Row *row = series_get_row(series, i);

		runtime_poll_interrupt(runtime, i);
		if (isnan(row->values[TARGET_COLUMN]))
			continue;
		if (extent.count++ == 0)
			extent.first_step = row->step_index;
		extent.last_step = row->step_index;
	}
	return extent;
}

float
choose_local_weight(const FeatureSpec *spec, size_t target_count)
{
	double half_count =
		feature_spec_is_general(spec) ? HALF_LOCAL_WEIGHT_STEPS : HALF_LOCAL_WEIGHT_DAYS;

	return (float) (1 / (1 + pow(half_count / (double) target_count, 3)));
}

/* The merged series parameters, with each one's rows and old FiLM index. New ones lack scalers. */
typedef struct SeriesMerge
{
	int count;
	int new_series_count;
	SeriesParameters *trained_series;
	const Series **series; /* NULL for a series without enough origins */
	int *old_film_indexes;
} SeriesMerge;

static void
keep_series(SeriesMerge *merge, const Forecaster *model, const SeriesParameters *parameters)
{
	merge->trained_series[merge->count++] = *parameters;
	merge->old_film_indexes[merge->count] = (int) (parameters - model->trained_series) + 1;
}

static void
merge_series(const Runtime *runtime, SeriesMerge *merge, const Forecaster *model,
			 const Series *series, const SeriesParameters *old)
{
	TargetExtent extent = find_target_extent(runtime, series);
	bool needs_refit = old && model->series_count > 1 &&
					   extent.count > REFIT_GROWTH_FACTOR * old->scaler_target_count;

	bool has_enough_origins = count_origins(runtime, series, model->horizon, ALL_TIME) >=
							  forecaster_get_min_origins(model);

	if (has_enough_origins && (old == NULL || needs_refit))
	{
		merge->trained_series[merge->count++] = (SeriesParameters){
			.first_step = extent.first_step,
			.last_step = extent.last_step,
			.scaler_target_count = extent.count,
			.local_weight = choose_local_weight(&model->spec, (size_t) extent.count),
			.signature_step = -MAX_STEP_INDEX};
		merge->old_film_indexes[merge->count] = NEUTRAL_FILM_INDEX;
		merge->new_series_count++;
	}
	else if (old)
		keep_series(merge, model, old);
	else
		return;

	SeriesParameters *parameters = &merge->trained_series[merge->count - 1];

	merge->series[merge->count - 1] = has_enough_origins ? series : NULL;
	if (extent.count > 0 && extent.first_step < parameters->first_step)
		parameters->first_step = extent.first_step;
	if (extent.count > 0 && extent.last_step > parameters->last_step)
		parameters->last_step = extent.last_step;
}

/*
 * Merges two lists sorted by name. A trained series that is absent from data keeps its parameters.
 */
static SeriesMerge
merge_all_series(const Runtime *runtime, const Forecaster *model, const Dataset *data)
{
	size_t capacity = (size_t) model->series_count + (size_t) data->series_count + 1;
	SeriesMerge merge = {.trained_series = runtime->allocate(capacity, sizeof(SeriesParameters)),
						 .series = runtime->allocate(capacity, sizeof(Series *)),
						 .old_film_indexes = runtime->allocate(capacity, sizeof(int))};
	int old_index = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		const Series *series = &data->series[i];

		while (old_index < model->series_count &&
			   strcmp(model->trained_series[old_index].name, series->name) < 0)
			keep_series(&merge, model, &model->trained_series[old_index++]);

		bool is_trained = old_index < model->series_count &&
						  strcmp(model->trained_series[old_index].name, series->name) == 0;

		if (is_trained || merge.count + model->series_count - old_index < MAX_SERIES)
			merge_series(runtime, &merge, model, series,
						 is_trained ? &model->trained_series[old_index++] : NULL);
	}
	while (old_index < model->series_count)
		keep_series(&merge, model, &model->trained_series[old_index++]);
	return merge;
}

/* Returns one series' calibration budget. A low option "epochs" requests a fast training. */
static double
get_series_budget(const Forecaster *model, int series_count)
{
	double fraction =
		fmin(1, resolve_option(model->options.network.epochs, RUNOFF_FULL_BUDGET_EPOCHS) /
					RUNOFF_FULL_BUDGET_EPOCHS);

	double share = 1.0 / int_max(1, series_count);

	return fraction * (model->spec.is_river
						   ? fmin(DAILY_RIVER_RUNOFF_BUDGET_PER_SERIES,
								  share * DAILY_RIVER_RUNOFF_BUDGET_TOTAL)
						   : fmin(RUNOFF_BUDGET_PER_SERIES, share * RUNOFF_BUDGET_TOTAL));
}

/* The context of the parallel jobs of one fit_series call. */
typedef struct SeriesFitJobs
{
	const Runtime *runtime;
	Forecaster *model;
	const Timeline *timeline;
	const SeriesFitSpec *fit_spec;
	SeriesMerge merge;
	int search_count;
	SeriesSearch *searches;
} SeriesFitJobs;

/* Adds the searches of one series. Copies its runoff model, which another model may share. */
static void
add_searches(SeriesFitJobs *jobs, SeriesSearch search)
{
	RunoffModel *copy = jobs->runtime->allocate(1, sizeof(RunoffModel));
	int step_count = runoff_count_history_steps(
		&jobs->model->spec, jobs->timeline, search.series_parameters, search.task.compute_budget);

	if (search.series_parameters->runoff_model)
		*copy = *search.series_parameters->runoff_model;
	search.series_parameters->runoff_model = copy;
	search.task.search_count = evolution_count_searches(&search.task, step_count);
	for (; search.index < search.task.search_count; search.index++)
		jobs->searches[jobs->search_count++] = search;
}

/* Fits the scalers of a new series, and adds the calibration searches of a new or refitted one. */
static void
prepare_series(SeriesFitJobs *jobs, const Series *series, SeriesParameters *parameters)
{
	const Forecaster *model = jobs->model;
	const SeriesFitSpec *fit_spec = jobs->fit_spec;
	EvolutionTask task = {.compute_budget = fit_spec->budget_fraction *
											get_series_budget(model, model->series_count),
						  .set_count = RUNOFF_SET_COUNT};

	if (model->spec.is_river)
		parameters->signature_sums = runtime_copy_array(
			jobs->runtime,
			parameters->signature_sums ? parameters->signature_sums : &(SignatureSums){0}, 1,
			sizeof(SignatureSums));
	if (parameters->scalers == NULL)
	{
		parameters->scalers =
			jobs->runtime->allocate(model->spec.column_count, sizeof(ColumnScaler));
		series_parameters_fit_scalers(jobs->runtime, &model->spec, series, -MAX_STEP_INDEX,
									  MAX_STEP_INDEX, parameters);
	}
	else if (fit_spec->is_refit)
	{
		task.compute_budget /= RUNOFF_SET_COUNT;
		task.first_set = model->retraining_count % RUNOFF_SET_COUNT;
		task.set_count = 1;
	}
	else
		return;
	if (model->spec.has_runoff_model)
		add_searches(
			jobs, (SeriesSearch){.series = *series, .series_parameters = parameters, .task = task});
}

static void
run_search(void *context, int job)
{
	const SeriesFitJobs *jobs = context;
	const Forecaster *model = jobs->model;
	const SeriesSearch *search = &jobs->searches[job];
	uint64_t stream = STREAM_SEARCH + ((uint64_t) search->index << 8) +
					  ((uint64_t) model->retraining_count << 32);

	jobs->runtime->report_progress(
		progress_interpolate(jobs->fit_spec->progress, (double) job / jobs->search_count));
	runoff_fit_series(jobs->runtime, &model->spec, jobs->timeline, search,
					  random_create(model->options.network.seed, stream));
}

static void
serialize_search(Codec *codec, void *context, int job)
{
	const SeriesSearch *search = &((const SeriesFitJobs *) context)->searches[job];

	evolution_serialize_result(codec, &search->task, search->index,
							   search->series_parameters->runoff_model);
}

/* Measures the series' statistics that depend on its scalers and on the linear baseline. */
static void
run_statistics_job(void *context, int job)
{
	const SeriesFitJobs *jobs = context;
	const SeriesMerge *merge = &jobs->merge;
	SeriesParameters *parameters = &merge->trained_series[job];

	if (merge->count > 1 && merge->old_film_indexes[job + 1] == NEUTRAL_FILM_INDEX)
		parameters->residual_scale =
			measure_residual_scale(jobs->runtime, jobs->model, jobs->timeline, merge->series[job]);
	if (jobs->model->spec.is_river && merge->series[job] != NULL)
		river_add_signatures(jobs->runtime, &jobs->model->spec, jobs->timeline, merge->series[job],
							 parameters);
}

static void
serialize_statistics(Codec *codec, void *context, int job)
{
	SeriesParameters *parameters = &((const SeriesFitJobs *) context)->merge.trained_series[job];

	codec_raw(codec, &parameters->residual_scale, sizeof(float));
	codec_raw(codec, &parameters->signature_step, sizeof(int64_t));
	if (parameters->signature_sums != NULL)
		codec_raw(codec, parameters->signature_sums, sizeof(SignatureSums));
}

void
fit_series(const Runtime *runtime, Forecaster *model, const Dataset *data,
		   const SeriesFitSpec *fit_spec)
{
	SeriesMerge merge = merge_all_series(runtime, model, data);
	SeriesFitJobs jobs = {
		.runtime = runtime,
		.model = model,
		.timeline = &data->timeline,
		.fit_spec = fit_spec,
		.merge = merge,
		.searches = runtime->allocate(merge.count, sizeof(SeriesSearch[RUNOFF_SET_COUNT]))};

	if (merge.new_series_count > 0)
		forecaster_remap_film(runtime, model, merge.count, merge.old_film_indexes);
	runtime->release(model->trained_series);
	model->trained_series = merge.trained_series;
	model->series_count = merge.count;
	for (int i = 0; i < merge.count; i++)
		if (merge.series[i])
			prepare_series(&jobs, merge.series[i], &merge.trained_series[i]);
	forecaster_fit_domains(runtime, model, data, model->baselines == NULL);
	if (model->baselines == NULL)
		fit_weather_corrections(runtime, model, data);
	if (model->baselines == NULL && feature_spec_is_general(&model->spec))
		fit_covariate_effects(runtime, model, data);
	parallel_run_jobs(runtime, &(Jobs){jobs.search_count, &jobs, run_search, serialize_search});
	runtime->release(jobs.searches);
	if (model->baselines == NULL || fit_spec->is_refit)
		fit_model_baseline(runtime, model, data);
	if (merge.count > 1 || model->spec.is_river)
		parallel_run_jobs(runtime,
						  &(Jobs){merge.count, &jobs, run_statistics_job, serialize_statistics});
	runtime->release((void *) merge.series);
	runtime->release(merge.old_film_indexes);
}
