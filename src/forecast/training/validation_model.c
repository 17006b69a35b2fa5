/*
 * validation_model.c
 *		Training and scoring the validation model, and calibrating the final one.
 */
#include "forecast/training/validation_model.h"

#include <string.h>

#include "forecast/config/defaults.h"
#include "forecast/validation/blend_weights.h"
#include "forecast/validation/validation.h"

static const ValidationResult *
validate_held_out_rows(const ValidationJob *job, InputMask mask)
{
	return validate_model(job->runtime, job->model, job->data,
						  (ValidationSpec){.period = ALL_TIME,
										   .is_out_of_sample_only = true,
										   .max_pairs = CALIBRATION_MAX_PAIRS,
										   .mask = mask});
}

/* The final model takes the weights that are fitted to the validation model's components. */
static void
weigh_components(const ValidationJob *job)
{
	fit_blend_weights(job->runtime, job->model, job->data,
					  (ValidationSpec){.period = ALL_TIME, .is_out_of_sample_only = true});
	for (int i = 0; i < job->model->component_count; i++)
		job->result->model->components[i].weight = job->model->components[i].weight;
}

static void
calibrate_intervals(const ValidationJob *job)
{
	const Runtime *runtime = job->runtime;
	const Dataset *data = job->data;
	TrainingResult *result = job->result;
	Forecaster *model = result->model;
	const InputMask masks[AVAILABILITY_COUNT] = {
		[AVAILABILITY_STALE_TARGET] = {.target_steps = CALIBRATION_STALE_STEPS},
		[AVAILABILITY_NO_FUTURE] = {.trailing_leads = model->horizon},
		[AVAILABILITY_WEATHER_RUN] = {.has_weather_error = true},
		[AVAILABILITY_NO_TEMPERATURE] = {.covariate_steps = job->model->spec.max_lag,
										 .covariate_column = job->model->spec.temperature_column}};
	NonconformityHistogram(*bands)[LEAD_BAND_COUNT] =
		runtime->allocate(AVAILABILITY_COUNT, sizeof(*bands));
	const ValidationResult *validations[AVAILABILITY_COUNT];

	bool has_future = schema_has_future_covariates(&model->schema);

	for (int availability = 0; availability < AVAILABILITY_COUNT; availability++)
	{
		if (availability == AVAILABILITY_NO_TEMPERATURE
				? job->model->spec.temperature_column == 0
				: availability >= AVAILABILITY_NO_FUTURE && !has_future)
			continue;
		validations[availability] = validate_held_out_rows(job, masks[availability]);
		memcpy(bands[availability], validations[availability]->bands, sizeof(*bands));
	}

	const ValidationResult *complete = validations[AVAILABILITY_COMPLETE];
	const ValidationResult *scored =
		validations[has_future && model->archived_run_count > 0 ? AVAILABILITY_WEATHER_RUN
																: AVAILABILITY_COMPLETE];

	result->nse = scored->nse;
	result->skill = scored->skill;
	model->copula = copula_sample_fit(&scored->copula_sample);
	calibrate_leads(model, job->origin_count, data->timeline.step_days,
					(const NonconformityHistogram(*)[LEAD_BAND_COUNT]) bands);
	for (int i = 0; i < data->series_count; i++)
	{
		SeriesParameters *parameters = forecaster_edit_series(model, data->series[i].name);

		if (parameters)
			parameters->interval_scale = calibrate_series(
				model, complete->bands, complete->series[i].required_interval_scale,
				complete->series[i].nonconformity_count);
	}
	runtime->release(bands);
}

void
validation_job_run(void *context, int job_index)
{
	ValidationJob *job = context;
	TrainingRun runs[MAX_COMPONENTS];
	int run_count =
		plan_training_runs(job->model, job->origin_count, job->data, job->progress, runs);

	/* The local component is last, so the result keeps its epoch losses. */
	for (int i = 0; i < run_count && job->has_succeeded; i++)
		job->has_succeeded =
			training_loop_run(job->runtime, job->model, job->training_data, &runs[i], job->result);
	if (job->has_succeeded && job->model->component_count > 1)
		weigh_components(job);
	if (job->has_succeeded)
		calibrate_intervals(job);
}

void
validation_job_serialize(Codec *codec, void *context, int job_index)
{
	ValidationJob *job = context;
	TrainingResult *result = job->result;
	Forecaster *final_model = result->model;

	codec_bool(codec, &job->has_succeeded);
	codec_int64(codec, &job->model->epoch_examples, 0, MAX_STEP_INDEX);
	for (int i = 0; i < final_model->component_count; i++)
	{
		Component *component = &job->model->components[i];

		if (component_has_networks(component))
			codec_raw(codec, component->members[0]->parameters,
					  component->members[0]->size * sizeof(float));
		codec_raw(codec, &component->weight, sizeof(float));
		final_model->components[i].weight = component->weight;
	}
	result->epochs = codec_list(codec, result->epochs, &result->epoch_count, 0, MAX_EPOCHS,
								sizeof(EpochLoss), sizeof(EpochLoss));
	codec_raw(codec, result->epochs, result->epoch_count * sizeof(EpochLoss));
	codec_raw(codec, &result->nse, sizeof(double));
	codec_raw(codec, &result->skill, sizeof(double));
	codec_raw(codec, &final_model->copula, sizeof(LeadCopula));
	codec_raw(codec, final_model->interval_scales,
			  sizeof(float) * AVAILABILITY_COUNT * final_model->horizon);
	for (int i = 0; i < final_model->series_count; i++)
		codec_raw(codec, &final_model->trained_series[i].interval_scale, sizeof(float));
}
