/*
 * linear_baseline_fit.c
 *		Sampling unmasked examples, and fitting the feature scaling, baseline and residual scales.
 */
#include "forecast/fitting/linear_baseline_fit.h"

#include "forecast/config/defaults.h"
#include "forecast/features/feature_extraction.h"
#include "forecast/features/feature_pca.h"
#include "forecast/fitting/origin_sampler.h"
#include "math/min_max.h"

static FeatureSample
draw_sample(const Runtime *runtime, const Forecaster *model, const Dataset *data, size_t count)
{
	const FeatureSpec *spec = &model->spec;
	OriginSampler *sampler = sampler_create(runtime, model, data, ALL_ORIGINS);
	FeatureContext *context = sampler->context;
	Random random = random_create(model->options.network.seed, STREAM_BASELINE);
	size_t max_count = dataset_limit_sample_floats(data, BASELINE_SAMPLE_FLOATS) /
						   (size_t) (spec->feature_count + spec->horizon) +
					   BASELINE_MIN_SAMPLE_ROWS;
	FeatureSample sample = {.count = sampler_begin(sampler, size_min(count, max_count), &random)};

	sample.features = runtime->allocate(
		sample.count * (size_t) (spec->feature_count + spec->horizon), sizeof(float));
	sample.changes = sample.features + sample.count * spec->feature_count;
	for (size_t i = 0; i < sample.count; i++)
	{
		feature_context_seek(context, sampler_next(sampler), NULL, (InputMask){0});
		extract_features(context, sample.features + i * spec->feature_count);

		const float *target =
			context->window->columns[TARGET_COLUMN].transformed + context->issue_index;

		for (int lead = 1; lead <= spec->horizon; lead++)
			sample.changes[i * spec->horizon + lead - 1] = target[lead] - target[0];
	}
	sampler_release(sampler);
	return sample;
}

/* Sets each feature's center and gain, and rescales the sample from the initial gains to those. */
static void
standardize_features(const Runtime *runtime, FeatureSpec *spec, const FeatureSample *sample)
{
	const size_t width = (size_t) spec->feature_count;
	const double row_weight = 1 / (double) sample->count;
	double *means = runtime->allocate(2 * width, sizeof(double));
	double *factors = means + width;

	for (size_t row = 0; row < sample->count; row++)
	{
		runtime->check_interrupt();
		for (size_t i = 0; i < width; i++)
		{
			double value = sample->features[row * width + i];

			means[i] += value * row_weight;
			factors[i] += value * value * row_weight;
		}
	}
	for (size_t i = 0; i < width; i++)
	{
		Feature *feature = &spec->features[i];
		double deviation = sqrt(fmax(0, factors[i] - means[i] * means[i])) / feature->gain;

		factors[i] = feature_kinds[feature->kind].scaling == SCALING_FIXED
						 ? 1
						 : 1 / fmax(deviation, MIN_FEATURE_DEVIATION);
		feature->center = (float) means[i] / feature->gain;
		feature->gain *= (float) factors[i];
	}
	for (size_t row = 0; row < sample->count; row++)
	{
		runtime->check_interrupt();
		for (size_t i = 0; i < width; i++)
			sample->features[row * width + i] =
				(float) ((sample->features[row * width + i] - means[i]) * factors[i]);
	}
	runtime->release(means);
}

/*
 * An outlier of a covariate is in no example if the target is missing there. Its feature then seems
 * nearly constant, and without a higher penalty would extrapolate by hundreds of deviations.
 */
static void
measure_covariate_outliers(const Forecaster *model, float *outlier_sizes)
{
	for (int i = 0; i < model->series_count; i++)
		for (int column = TARGET_COLUMN + 1; column < model->spec.column_count; column++)
		{
			const ColumnScaler *scaler = &model->trained_series[i].scalers[column];
			float distance = fmaxf(scaler->max - scaler->mean, scaler->mean - scaler->min);

			if (!model->spec.properties[column].is_runoff_rain)
				outlier_sizes[column] =
					fmaxf(outlier_sizes[column], distance - MIN_OUTLIER_DEVIATIONS);
		}
}

void
fit_model_baseline(const Runtime *runtime, Forecaster *model, const Dataset *data)
{
	FeatureSample sample = draw_sample(runtime, model, data, SIZE_MAX);
	float outlier_sizes[MAX_COLUMNS] = {0};

	measure_covariate_outliers(model, outlier_sizes);
	if (model->baselines == NULL)
	{
		standardize_features(runtime, &model->spec, &sample);
		feature_pca_fit(runtime, &model->spec, &sample, model->options.pca);
	}
	if (sample.count > 0)
		model->baselines = linear_baseline_fit(runtime, &model->spec, &sample, outlier_sizes);
	runtime->release(sample.features);
}

float
measure_residual_scale(const Runtime *runtime, const Forecaster *model, const Timeline *timeline,
					   const Series *series)
{
	Series single_series = *series;
	FeatureSample sample = draw_sample(
		runtime, model,
		&(Dataset){.timeline = *timeline, .series_count = 1, .series = &single_series},
		size_min(RESIDUAL_SAMPLE_PER_SERIES, RESIDUAL_SAMPLE_TOTAL / (size_t) model->series_count));

	/* The prior is a ratio of 1, with the weight of five examples. */
	double squares = 5.0 * model->horizon;
	double count = squares;

	for (size_t row = 0; row < sample.count; row++)
	{
		runtime->check_interrupt();
		for (int lead = 0; lead < model->horizon; lead++)
		{
			const LinearBaseline *baseline = &model->baselines[lead];
			double residual = (sample.changes[row * model->horizon + lead] -
							   linear_baseline_predict_change(
								   baseline, sample.features + row * model->spec.feature_count)) /
							  baseline->rmse;

			squares += isnan(residual) ? 0 : residual * residual;
			count += !isnan(residual);
		}
	}
	runtime->release(sample.features);
	return (float) sqrt(squares / count);
}
