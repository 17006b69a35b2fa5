/*
 * covariate_effect_fit.c
 *		Conditional Poisson regression on pairs of targets that are one period apart.
 *
 * The later target's share of a pair's sum is the logistic function of the difference of their log
 * factors. Level, season and scale cancel, so all series can be pooled, and zeros need no care.
 */
#include "forecast/fitting/covariate_effect_fit.h"

#include <math.h>

#include "forecast/config/defaults.h"

#define SAMPLE_FLOATS 1000000
#define MAX_SWEEPS 30
#define TOLERANCE 1e-3

typedef struct TargetPair
{
	float share;
	float weight; /* the pair's mean, relative to that of its series */
	float logit;  /* under the current effects */
} TargetPair;

typedef struct PairSample
{
	const Runtime *runtime;
	const Forecaster *model;
	Random random;
	size_t capacity;
	size_t seen_count;
	TargetPair *pairs;
	float *differences; /* of the covariates: capacity floats for each column */
} PairSample;

/* Returns whether any future covariate differs between the rows. */
static bool
compute_differences(const Forecaster *model, const ColumnScaler *scalers, const Row *later,
					const Row *earlier, float *differences)
{
	bool is_different = false;

	for (int column = 1; column < model->spec.column_count; column++)
	{
		const ColumnScaler *scaler = &scalers[column];

		differences[column] =
			model->schema.columns[column].role != ROLE_FUTURE_COVARIATE
				? 0
				: clamp_effect_input(column_scaler_apply(scaler, later->values[column]) -
									 scaler->mean) -
					  clamp_effect_input(column_scaler_apply(scaler, earlier->values[column]) -
										 scaler->mean);
		is_different |= differences[column] != 0;
	}
	return is_different;
}

/* Reservoir sampling of the pairs whose covariates differ. */
static void
sample_series(PairSample *sample, const Series *series, const ColumnScaler *scalers)
{
	const FeatureSpec *spec = &sample->model->spec;
	double mean = column_scaler_invert(&scalers[TARGET_COLUMN], scalers[TARGET_COLUMN].mean);
	float differences[MAX_COLUMNS];

	for (size_t row = 0, earlier_row = 0; row < series->row_count; row++)
	{
		const Row *later = series_get_row(series, row);

		runtime_poll_interrupt(sample->runtime, row);
		while (series_get_row(series, earlier_row)->step_index < later->step_index - spec->period)
			earlier_row++;

		const Row *earlier = series_get_row(series, earlier_row);
		double sum = later->values[TARGET_COLUMN] + earlier->values[TARGET_COLUMN];

		if (earlier->step_index != later->step_index - spec->period || !(sum > 0) ||
			!compute_differences(sample->model, scalers, later, earlier, differences))
			continue;

		size_t index = sample->seen_count < sample->capacity
						   ? sample->seen_count
						   : random_index(&sample->random, sample->seen_count + 1);

		sample->seen_count++;
		if (index >= sample->capacity)
			continue;
		sample->pairs[index] =
			(TargetPair){(float) (later->values[TARGET_COLUMN] / sum), (float) (sum / mean / 2), 0};
		for (int column = 1; column < spec->column_count; column++)
			sample->differences[column * sample->capacity + index] = differences[column];
	}
}

/* The derivatives of the log-likelihood by one effect. */
typedef struct Derivatives
{
	double gradient;
	double curvature;
	double gradient_variance;
	double count;
} Derivatives;

static Derivatives
compute_derivatives(const PairSample *sample, const float *differences)
{
	Derivatives sums = {0};

	sample->runtime->check_interrupt();
	for (size_t i = 0; i < size_min(sample->seen_count, sample->capacity); i++)
	{
		if (differences[i] == 0)
			continue;

		const TargetPair *pair = &sample->pairs[i];
		float share = 1 / (1 + expf(-pair->logit));
		float gradient = pair->weight * (pair->share - share) * differences[i];

		sums.gradient += gradient;
		sums.gradient_variance += gradient * gradient;
		sums.curvature += pair->weight * share * (1 - share) * differences[i] * differences[i];
		sums.count++;
	}
	return sums;
}

/* Takes one Newton step for the column's effect, and returns its size. */
static double
update_effect(PairSample *sample, int column, float *effect)
{
	const float *differences = sample->differences + column * sample->capacity;
	Derivatives sums = compute_derivatives(sample, differences);
	double step = fmax(-1, fmin(1, (sums.gradient - EFFECT_PENALTY * *effect) /
									   (sums.curvature + EFFECT_PENALTY)));

	*effect += (float) step;
	for (size_t i = 0; i < size_min(sample->seen_count, sample->capacity); i++)
		sample->pairs[i].logit += (float) step * differences[i];
	return fabs(step);
}

/* Shrinks an effect by its sandwich variance. Each observation is in two pairs. */
static float
shrink_effect(const PairSample *sample, int column, float effect)
{
	Derivatives sums = compute_derivatives(sample, sample->differences + column * sample->capacity);

	if (sums.count < 2 || effect == 0)
		return 0;

	double variance = 2 * sums.gradient_variance * (sums.count + 1) / (sums.count - 1) /
					  pow(sums.curvature + EFFECT_PENALTY, 2);

	return (float) (effect * fmax(0, 1 - EFFECT_NOISE_PENALTY * variance / (effect * effect)));
}

static bool
has_nonnegative_targets(const Forecaster *model)
{
	for (int i = 0; i < model->series_count; i++)
	{
		const ColumnScaler *scaler = &model->trained_series[i].scalers[TARGET_COLUMN];

		if (scaler->min < column_scaler_apply(scaler, 0))
			return false;
	}
	return true;
}

void
fit_covariate_effects(const Runtime *runtime, Forecaster *model, const Dataset *data)
{
	ColumnProperties *properties = model->spec.properties;
	const int column_count = model->spec.column_count;

	if (!schema_has_future_covariates(&model->schema) ||
		properties[TARGET_COLUMN].transform != TRANSFORM_NONE || !has_nonnegative_targets(model))
		return;

	PairSample sample = {
		.runtime = runtime,
		.model = model,
		.random = random_create(model->options.network.seed, STREAM_BASELINE),
		.capacity =
			size_min((size_t) dataset_count_rows(data),
					 dataset_limit_sample_floats(data, SAMPLE_FLOATS) / (column_count + 3) + 1)};

	sample.pairs = runtime->allocate(sample.capacity, sizeof(TargetPair));
	sample.differences = runtime->allocate(sample.capacity * column_count, sizeof(float));
	for (int i = 0; i < data->series_count; i++)
	{
		const SeriesParameters *parameters = forecaster_find_series(model, data->series[i].name);

		if (parameters != NULL)
			sample_series(&sample, &data->series[i], parameters->scalers);
	}

	double largest_step = INFINITY;

	for (int sweep = 0; sweep < MAX_SWEEPS && largest_step > TOLERANCE; sweep++)
	{
		largest_step = 0;
		for (int column = 1; column < column_count; column++)
			largest_step =
				fmax(largest_step, update_effect(&sample, column, &properties[column].effect));
	}
	for (int column = 1; column < column_count; column++)
		properties[column].effect = shrink_effect(&sample, column, properties[column].effect);
	runtime->release(sample.pairs);
	runtime->release(sample.differences);
}
