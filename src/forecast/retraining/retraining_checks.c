/*
 * retraining_checks.c
 *		Judging new rows by the live model, and a retrained model against it.
 */
#include "forecast/retraining/retraining_checks.h"

#include "math/paired_moments.h"

static bool
is_anomalous(const Runtime *runtime, const Forecaster *live, double step_days, const Series *series,
			 const SeriesParameters *parameters, const SeriesValidation *validation)
{
	const ColumnScaler *scaler = &parameters->scalers[TARGET_COLUMN];
	ColumnSummary new_targets =
		summarize_column(runtime, series, TARGET_COLUMN, parameters->last_step + 1, MAX_STEP_INDEX);
	double trained_count = (double) parameters->scaler_target_count;
	bool is_live_reliable = new_targets.count < MAX_ANOMALOUS_FRACTION * trained_count ||
							trained_count * fmin(1, step_days) >= LONG_RECORD_DAYS;
	bool is_far_above_range = column_scaler_apply(scaler, new_targets.max) - scaler->min >
							  ANOMALOUS_RANGE_MULTIPLE * (scaler->max - scaler->min);

	/*
	 * A few rows with high nonconformity scores may be the start of a flood, and many show that the
	 * live model saw too little.
	 */
	if (is_live_reliable && validation->median_nonconformity > ANOMALOUS_MEDIAN_SCORE &&
		(new_targets.count >= MIN_ANOMALOUS_ROWS || is_far_above_range))
		return true;

	/* A river that stays above its record for a month has changed its unit. */
	if (is_live_reliable && live->spec.properties[TARGET_COLUMN].is_hydrograph &&
		new_targets.count * step_days >= MIN_UNIT_CHANGE_DAYS &&
		column_scaler_apply(scaler, new_targets.mean) > scaler->max)
		return true;

	/*
	 * A constant flow indicates a stuck gauge, unless it equals the training minimum (a dry river).
	 */
	return live->spec.properties[TARGET_COLUMN].kind == COLUMN_FLOW &&
		   new_targets.count >= MIN_ANOMALOUS_ROWS && new_targets.deviation == 0 &&
		   column_scaler_apply(scaler, new_targets.mean) != scaler->min;
}

bool
filter_anomalous_series(const Runtime *runtime, const Forecaster *live, Dataset *data,
						TrainingResult *result)
{
	const ValidationResult *validation =
		validate_model(runtime, live, data,
					   (ValidationSpec){.period = ALL_TIME,
										.is_out_of_sample_only = true,
										.max_pairs = OUT_OF_SAMPLE_MAX_PAIRS});
	Series *filtered = runtime->allocate(data->series_count, sizeof(Series));
	bool has_anomalous_series = false;
	bool has_valid_new_rows = false;

	for (int i = 0; i < data->series_count; i++)
	{
		const SeriesParameters *parameters = forecaster_find_series(live, data->series[i].name);
		bool is_excluded =
			parameters && is_anomalous(runtime, live, data->timeline.step_days, &data->series[i],
									   parameters, &validation->series[i]);

		filtered[i] = is_excluded ? series_truncate(&data->series[i], parameters->last_step)
								  : data->series[i];
		result->is_series_worse[i] = is_excluded;
		has_anomalous_series |= is_excluded;
		has_valid_new_rows |=
			!is_excluded && (parameters == NULL || validation->series[i].origin_count > 0);
	}
	data->series = filtered;
	return has_valid_new_rows || !has_anomalous_series;
}

static bool
is_worse(const SeriesValidation *tuned, const SeriesValidation *live)
{
	return live->origin_count > 0 && tuned->squared_error > MAX_ERROR_RATIO * live->squared_error &&
		   tuned->pinball_loss > MAX_ERROR_RATIO * live->pinball_loss;
}

bool
passes_out_of_sample_test(const Runtime *runtime, const Forecaster *live,
						  const Forecaster *candidate, const Dataset *data, TrainingResult *result)
{
	ValidationSpec spec = {
		.period = {step_max(forecaster_get_last_step(live), forecaster_get_last_step(candidate)) +
					   1,
				   MAX_STEP_INDEX},
		.reference_model = live,
		.max_pairs = OUT_OF_SAMPLE_MAX_PAIRS};
	const ValidationResult *before = validate_model(runtime, live, data, spec);
	const ValidationResult *after = validate_model(runtime, candidate, data, spec);

	for (int i = 0; i < data->series_count; i++)
		result->is_series_worse[i] |= is_worse(&after->series[i], &before->series[i]);
	if (isnan(result->nse))
	{
		result->nse = after->nse;
		result->skill = after->skill;
	}
	result->evaluated_origin_count = before->total.origin_count;
	result->error_ratio = divide_or_nan(after->total.squared_error, before->total.squared_error);
	return !is_worse(&after->total, &before->total);
}

static const ValidationResult *
validate_in_sample(const Runtime *runtime, const Forecaster *live, const Forecaster *model,
				   const Dataset *data)
{
	return validate_model(
		runtime, model, data,
		(ValidationSpec){.period = {-MAX_STEP_INDEX, forecaster_get_last_step(live)},
						 .reference_model = live,
						 .max_pairs = IN_SAMPLE_MAX_PAIRS});
}

bool
has_overwritten_history(const Runtime *runtime, const Forecaster *live, const Dataset *data,
						TrainingResult *result)
{
	const ValidationResult *validation = validate_in_sample(runtime, live, live, data);
	bool is_overwritten = false;

	for (int i = 0; i < data->series_count; i++)
		if (validation->series[i].nonconformity_count >= MIN_IN_SAMPLE_PAIRS &&
			validation->series[i].required_interval_scale > MAX_IN_SAMPLE_INTERVAL_SCALE)
			is_overwritten = result->is_series_worse[i] = true;
	return is_overwritten;
}

/* Invalid rows dominate the summed errors, and the tuned model fits them better, so this uses logs.
 */
static bool
is_typically_worse(const SeriesValidation *tuned, const SeriesValidation *live)
{
	return live->pair_count >= MIN_IN_SAMPLE_PAIRS &&
		   tuned->log_pinball_loss - live->log_pinball_loss >
			   live->pair_count * log(MAX_GEOMETRIC_ERROR_RATIO);
}

bool
passes_in_sample_test(const Runtime *runtime, const Forecaster *live, const Dataset *data,
					  TrainingResult *result)
{
	const ValidationResult *before = validate_in_sample(runtime, live, live, data);
	const ValidationResult *after = validate_in_sample(runtime, live, result->model, data);
	bool is_rejected = is_worse(&after->total, &before->total) ||
					   is_typically_worse(&after->total, &before->total);

	for (int i = 0; i < data->series_count; i++)
		if (is_typically_worse(&after->series[i], &before->series[i]))
			is_rejected = result->is_series_worse[i] = true;
	for (int i = 0; i < data->series_count && is_rejected; i++)
		result->is_series_worse[i] |= is_worse(&after->series[i], &before->series[i]);
	return !is_rejected;
}
