/*
 * validation.c
 *		Forecasting from each origin, and accumulating the errors.
 */
#include "forecast/validation/validation.h"

#include "forecast/validation/pair_iterator.h"
#include "math/paired_moments.h"

/* Subsampling keeps about this many origins at least, however long the horizon. */
#define MIN_VALIDATION_ORIGINS 500

#define LOG_PINBALL_OFFSET 0.01

/* Naive baseline 0 is persistence; the others are seasonal naive, one for each SeasonalPeriod. */
#define NAIVE_BASELINE_COUNT (1 + SEASON_COUNT)

const struct ScoredLevel scored_levels[] = {{(1 - DEFAULT_COVERAGE) / 2, -DEFAULT_COVERAGE_Z},
											{0.5, 0},
											{(1 + DEFAULT_COVERAGE) / 2, DEFAULT_COVERAGE_Z}};

typedef struct Validator
{
	const Runtime *runtime;
	const Forecaster *model;
	ValidationSpec spec;
	ValidationResult *result;
	Predictor *predictor;
	size_t stride; /* between the evaluated origins */
	size_t seen_count;
	int64_t *step_indexes;
	PairedMoments moments;       /* of the current series */
	double total_sum_of_squares; /* scaled, about each series' own mean */
	int periods[NAIVE_BASELINE_COUNT];
	double naive_errors[NAIVE_BASELINE_COUNT];
} Validator;

static double
get_naive_forecast(const Validator *validator, const Series *series, const Forecast *forecast,
				   int baseline, int lead)
{
	int64_t period = validator->periods[baseline];
	double value =
		period > 0
			? series_get_value(series,
							   forecast->step_index + lead - (lead + period - 1) / period * period,
							   TARGET_COLUMN)
			: NAN;

	return isnan(value) ? forecast->observed : value;
}

static void
score_pair(Validator *validator, const Series *series, const Forecast *forecast, int lead,
		   double observed, SeriesValidation *result)
{
	double scale = forecast->scaler.scale;

	moments_add(&validator->moments, observed / scale, forecast_get_mean(forecast, lead) / scale);
	for (int baseline = 0; baseline < NAIVE_BASELINE_COUNT; baseline++)
	{
		double error =
			(get_naive_forecast(validator, series, forecast, baseline, lead) - observed) / scale;

		validator->naive_errors[baseline] += error * error;
	}

	double pinball = 0;

	for (int i = 0; i < SCORED_LEVEL_COUNT; i++)
	{
		double residual =
			(observed - forecast_get_quantile(forecast, lead, scored_levels[i].z)) / scale;

		pinball += residual * (scored_levels[i].probability - (residual < 0));
		if (validator->spec.keeps_residuals)
			validator->result->residuals[(size_t) (validator->result->total.pair_count +
												   result->pair_count)][i] = (float) residual;
	}
	result->pinball_loss += pinball;
	result->log_pinball_loss += log(pinball + LOG_PINBALL_OFFSET);
	result->pair_count++;
}

/* Returns an empty range for a series that is skipped. */
static StepRange
get_series_period(const Validator *validator, const Series *series)
{
	const SeriesParameters *parameters = forecaster_find_series(validator->model, series->name);
	StepRange period = validator->spec.period;

	if (parameters == NULL ||
		(validator->spec.reference_model &&
		 !forecaster_find_series(validator->spec.reference_model, series->name)))
		return EMPTY_STEP_RANGE;
	if (validator->spec.is_out_of_sample_only && parameters->last_step > period.first)
		period.first = parameters->last_step;
	return period;
}

static size_t
list_origin_steps(Validator *validator, const Series *series, StepRange period)
{
	size_t count = 0;

	for (size_t row = series_seek(series, period.first);
		 (row = find_next_origin(validator->runtime, series, row, validator->model->horizon,
								 period)) < series->row_count;
		 row++)
		if (validator->seen_count++ % validator->stride == 0)
			validator->step_indexes[count++] = series_get_row(series, row)->step_index;
	return count;
}

static SeriesValidation
validate_series(Validator *validator, const Series *full_series)
{
	StepRange period = get_series_period(validator, full_series);
	Series series = series_truncate(full_series, period.last);
	SeriesValidation result = {.origin_count = list_origin_steps(validator, &series, period)};
	NonconformityHistogram histogram = {0};
	PairIterator pairs = {
		.predictor = validator->predictor, .series = &series, .last_step = MAX_STEP_INDEX};

	validator->moments = (PairedMoments){0};
	predictor_open(validator->predictor, &series, NULL, validator->step_indexes,
				   result.origin_count);
	while (pair_iterator_next(&pairs))
	{
		double normal_score = measure_normal_score(pairs.forecast, pairs.lead, pairs.observed);

		runtime_poll_interrupt(validator->runtime, (size_t) result.pair_count);
		score_pair(validator, &series, pairs.forecast, pairs.lead, pairs.observed, &result);
		if (pairs.is_first_of_forecast)
			copula_sample_begin_forecast(&validator->result->copula_sample);
		if (isnan(normal_score))
			continue;

		int bin = nonconformity_get_bin(pairs.forecast, pairs.lead, normal_score);

		copula_sample_add(&validator->result->copula_sample, pairs.lead, validator->model->horizon,
						  normal_score);
		nonconformity_add(&histogram, bin);
		nonconformity_add(&validator->result->bands[get_lead_band(pairs.lead)], bin);
	}
	validator->total_sum_of_squares += validator->moments.observed_squares;
	result.squared_error = validator->moments.squared_error;
	result.nonconformity_count = histogram.count;
	result.median_nonconformity = nonconformity_get_quantile(&histogram, 0.5);
	result.required_interval_scale = nonconformity_get_quantile(&histogram, DEFAULT_COVERAGE);
	return result;
}

/* The stride is coprime to 2, 3, 5 and 7, so that it samples every phase of the day and week. */
static size_t
choose_stride(size_t origin_count, size_t max_origins)
{
	if (origin_count <= max_origins || origin_count <= MIN_VALIDATION_ORIGINS)
		return 1;

	size_t stride = origin_count / (max_origins > MIN_VALIDATION_ORIGINS ? max_origins
																		 : MIN_VALIDATION_ORIGINS) +
					1;

	while (stride % 2 == 0 || stride % 3 == 0 || stride % 5 == 0 || stride % 7 == 0)
		stride++;
	return stride;
}

static void
initialize_validator(Validator *validator, const Dataset *data)
{
	size_t horizon = (size_t) validator->model->horizon;
	size_t origin_count = 0;

	for (int i = 0; i < data->series_count; i++)
		origin_count +=
			count_origins(validator->runtime, &data->series[i], validator->model->horizon,
						  get_series_period(validator, &data->series[i]));
	validator->stride = choose_stride(origin_count, validator->spec.max_pairs / horizon);
	validator->step_indexes =
		validator->runtime->allocate(origin_count / validator->stride + 1, sizeof(int64_t));
	if (validator->spec.keeps_residuals)
		validator->result->residuals = validator->runtime->allocate(
			(origin_count / validator->stride + 1) * horizon, sizeof(PairResiduals));
	validator->predictor = predictor_create(validator->runtime, validator->model, &data->timeline);
	predictor_skip_quality_control(validator->predictor);
	predictor_set_mask(validator->predictor, validator->spec.mask);
	for (int season = 0; season < SEASON_COUNT; season++)
		validator->periods[1 + season] =
			(int) fmin(INT32_MAX, round(season_days[season] / data->timeline.step_days));
}

ValidationResult *
validate_model(const Runtime *runtime, const Forecaster *model, const Dataset *data,
			   ValidationSpec spec)
{
	ValidationResult *result = runtime->allocate(1, sizeof(ValidationResult));
	Validator validator = {.runtime = runtime, .model = model, .spec = spec, .result = result};
	double baseline_error = INFINITY;

	initialize_validator(&validator, data);
	result->series = runtime->allocate(data->series_count, sizeof(SeriesValidation));
	for (int i = 0; i < data->series_count; i++)
	{
		result->series[i] = validate_series(&validator, &data->series[i]);
		result->total.origin_count += result->series[i].origin_count;
		result->total.squared_error += result->series[i].squared_error;
		result->total.pinball_loss += result->series[i].pinball_loss;
		result->total.log_pinball_loss += result->series[i].log_pinball_loss;
		result->total.pair_count += result->series[i].pair_count;
	}
	for (int baseline = 0; baseline < NAIVE_BASELINE_COUNT; baseline++)
		baseline_error = fmin(baseline_error, validator.naive_errors[baseline]);
	result->nse = 1 - divide_or_nan(result->total.squared_error, validator.total_sum_of_squares);
	result->skill = 1 - divide_or_nan(result->total.squared_error, baseline_error);
	predictor_release(validator.predictor);
	runtime->release(validator.step_indexes);
	return result;
}
