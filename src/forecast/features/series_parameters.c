/*
 * series_parameters.c
 *		Fitting and serializing the parameters of one series.
 */
#include "forecast/features/series_parameters.h"

#include "forecast/config/format_constants.h"

/* Every series reads a discrete column alike, even one in which it has not varied. */
static ColumnScaler
create_shared_scaler(float scale)
{
	return (ColumnScaler){.scale = scale, .is_nonnegative = true, .max = 1};
}

void
series_parameters_fit_scalers(const Runtime *runtime, const FeatureSpec *spec, const Series *series,
							  int64_t first_step, int64_t last_step, SeriesParameters *parameters)
{
	parameters->name = series->name;
	parameters->residual_scale = 1;
	parameters->interval_scale = 1;
	parameters->two_year_flow = NAN;
	for (int column = 0; column < spec->column_count; column++)
	{
		const ColumnProperties *properties = &spec->properties[column];

		parameters->scalers[column] =
			properties->kind == COLUMN_CONSTANT ? (ColumnScaler){0}
			: properties->shared_scale > 0
				? create_shared_scaler(properties->shared_scale)
				: column_scaler_fit(runtime, series, column, first_step, last_step,
									properties->transform, properties->kind == COLUMN_FLOW,
									spec->is_river && column == TARGET_COLUMN);
	}
}

/*
 * Adjusts another series' scaler to this mean. Between gauges, flow differs by a factor, a
 * continuous column by an offset, and rain little.
 */
static ColumnScaler
adjust_fallback_scaler(ColumnScaler scaler, ColumnKind kind, double mean)
{
	double fallback_mean = column_scaler_invert(&scaler, scaler.mean);

	if (kind == COLUMN_FLOW && scaler.is_nonnegative && fallback_mean > 0 && mean >= 0)
	{
		scaler.offset *= mean / fallback_mean;
		scaler.scale *= mean > 0 ? mean / fallback_mean : 1;
	}
	else if (kind != COLUMN_RAIN)
	{
		scaler.offset += mean - fallback_mean;
		scaler.is_nonnegative = false;
	}
	return scaler;
}

void
series_parameters_estimate(const Runtime *runtime, const FeatureSpec *spec, const Series *series,
						   int64_t first_step, int64_t last_step, const SeriesParameters *fallback,
						   SeriesParameters *parameters)
{
	series_parameters_fit_scalers(runtime, spec, series, first_step, last_step, parameters);
	parameters->interval_scale = UNTRAINED_INTERVAL_SCALE;
	for (int column = 0; column < spec->column_count; column++)
	{
		ColumnSummary summary = summarize_column(runtime, series, column, first_step, last_step);

		/* The general components normalize each window, and need no borrowed scale. */
		if (feature_spec_is_general(spec) &&
			(column == TARGET_COLUMN || spec->properties[column].shared_scale > 0))
			continue;
		if (summary.count > 0 &&
			(summary.count < MIN_SCALER_OBSERVATIONS || summary.deviation == 0) &&
			fallback->scalers[column].scale > 0)
			parameters->scalers[column] = adjust_fallback_scaler(
				fallback->scalers[column], spec->properties[column].kind, summary.mean);
	}
}

static void
serialize_optional(Codec *codec, double *value)
{
	bool is_present = !isnan(*value);

	codec_bool(codec, &is_present);
	if (is_present)
		codec_double(codec, value);
	else if (codec->is_reading)
		*value = NAN;
}

void
series_parameters_serialize(Codec *codec, SeriesParameters *parameters, const FeatureSpec *spec)
{
	codec_text(codec, &parameters->name);
	codec_int64(codec, &parameters->first_step, -MAX_STEP_INDEX, MAX_STEP_INDEX);
	codec_int64(codec, &parameters->last_step, parameters->first_step, MAX_STEP_INDEX);
	codec_int64(codec, &parameters->scaler_target_count, 0, MAX_STEP_INDEX);
	codec_floats(codec, &parameters->residual_scale, 1);
	codec_floats(codec, &parameters->interval_scale, 1);
	codec_check(codec, parameters->residual_scale > 0 && parameters->interval_scale > 0,
				"residual_scale and interval_scale of a series must be positive");
	serialize_optional(codec, &parameters->two_year_flow);
	codec_double(codec, &parameters->history_years);

	parameters->scalers =
		codec_array(codec, parameters->scalers, spec->column_count, sizeof(ColumnScaler), 33);
	for (int column = 0; column < spec->column_count && codec_is_valid(codec); column++)
		column_scaler_serialize(codec, &parameters->scalers[column]);
	if (codec_is_valid(codec))
		codec_check(codec, parameters->scalers[TARGET_COLUMN].scale > 0,
					"scale of the target column must be positive");

	if (codec_has_format(codec, 2))
	{
		quality_limits_serialize(codec, &parameters->limits, spec->column_count);
		codec_floats(codec, &parameters->local_weight, 1);
		codec_check(codec, parameters->local_weight >= 0 && parameters->local_weight <= 1,
					"local_weight of a series must be from 0 to 1");
		target_domain_serialize(codec, &parameters->domain);
	}
	if (spec->is_river)
	{
		codec_int64(codec, &parameters->signature_step, -MAX_STEP_INDEX, MAX_STEP_INDEX);
		codec_float_array(codec, (float **) &parameters->signature_sums, SIGNATURE_SUM_COUNT);
	}
	if (spec->has_runoff_model)
		parameters->runoff_model = codec_array(codec, parameters->runoff_model, 1,
											   sizeof(RunoffModel), sizeof(RunoffModel));
	if (spec->has_runoff_model && codec_is_valid(codec))
		runoff_model_serialize(codec, parameters->runoff_model);
}
