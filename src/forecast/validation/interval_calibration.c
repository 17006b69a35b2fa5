/*
 * interval_calibration.c
 *		Estimating interval scale factors from histograms of nonconformity scores.
 *
 * One wet or dry held-out year must not determine the intervals. Each estimate is therefore shrunk
 * toward a broader one, which acts as a prior with the weight of a fixed number of forecasts.
 */
#include "forecast/validation/interval_calibration.h"

#include "forecast/config/defaults.h"
#include "math/min_max.h"
#include "math/normal.h"
#include "math/random.h"

#define BINS_PER_OCTAVE 24

/*
 * One record has too few floods to estimate a TailShape, so these were fitted to the training years
 * of 558 catchments. Observed future weather makes the networks more overconfident at high flow;
 * without it, unforeseen storms make the tails heavier.
 */
#define OBSERVED_FUTURE_TAIL_SHAPE ((TailShape){0.16F, 0.16F, 0.45F})
#define UNCERTAIN_FUTURE_TAIL_SHAPE ((TailShape){0.06F, 0.08F, 0.65F})

/* A TailShape widens a river's intervals as much as if every forecast had this magnitude. */
#define TYPICAL_MAGNITUDE 0.22

TailShape
choose_tail_shape(const Forecaster *model, const Dataset *data)
{
	if (!forecaster_has_flow_target(model) || model->head.transform != TRANSFORM_SQRT ||
		model->head.kind != HEAD_QUANTILE)
		return (TailShape){0};
	return schema_has_future_covariates(&model->schema) && dataset_count_archived_runs(data) == 0
			   ? OBSERVED_FUTURE_TAIL_SHAPE
			   : UNCERTAIN_FUTURE_TAIL_SHAPE;
}

double
measure_normal_score(const Forecast *forecast, int lead, double observed)
{
	/* Zero flow with a median forecast of zero is covered by an interval of any width. */
	if (observed == 0 && !forecast->domain.floor.is_set &&
		forecast_get_quantile(forecast, lead, 0) == 0)
		return NAN;

	Random random = random_create(forecast->step_index, (uint64_t) lead);

	return forecast_get_normal_score(forecast, lead, observed,
									 0x1p-30 + (1 - 0x1p-29) * random_uniform(&random));
}

int
nonconformity_get_bin(const Forecast *forecast, int lead, double normal_score)
{
	double ratio = forecast_get_spread(forecast, lead, normal_score) /
				   forecast_get_spread(forecast, lead, copysign(DEFAULT_COVERAGE_Z, normal_score));
	double bin = NONCONFORMITY_BIN_COUNT / 2.0 + BINS_PER_OCTAVE * log2(fabs(ratio));

	return bin >= NONCONFORMITY_BIN_COUNT ? NONCONFORMITY_BIN_COUNT - 1 : bin > 0 ? (int) bin : 0;
}

double
nonconformity_get_quantile(const NonconformityHistogram *histogram, double probability)
{
	double remaining_count = probability * histogram->count;
	int bin = 0;

	if (histogram->count == 0)
		return NAN;
	while (histogram->bins[bin] < remaining_count && bin < NONCONFORMITY_BIN_COUNT - 1)
		remaining_count -= histogram->bins[bin++];
	return exp2((bin + remaining_count / histogram->bins[bin] - NONCONFORMITY_BIN_COUNT / 2.0) /
				BINS_PER_OCTAVE);
}

static NonconformityHistogram
merge_bands(const NonconformityHistogram *bands)
{
	NonconformityHistogram merged = {0};

	for (int band = 0; band < LEAD_BAND_COUNT; band++)
	{
		merged.count += bands[band].count;
		for (int bin = 0; bin < NONCONFORMITY_BIN_COUNT; bin++)
			merged.bins[bin] += bands[band].bins[bin];
	}
	return merged;
}

/*
 * Clamps ratio to [0.5, 2], since a more extreme one reflects a single exceptional event, and
 * shrinks log(ratio) toward 0. prior_count = 0 disables both.
 */
static double
shrink_ratio(double ratio, double sample_count, double prior_count)
{
	if (sample_count == 0)
		return 1;
	if (prior_count == 0)
		return ratio;
	return pow(fmax(0.5, fmin(2, ratio)), sample_count / (sample_count + prior_count));
}

static double
compute_small_sample_inflation(const Forecaster *model, size_t origin_count, double step_days)
{
	double inflation =
		fmax(1, fmin(MAX_SMALL_SAMPLE_INFLATION,
					 pow(SMALL_SAMPLE_ORIGINS / (double) origin_count, SMALL_SAMPLE_EXPONENT)));
	double years = 0;

	if (model->spec.properties[TARGET_COLUMN].kind != COLUMN_FLOW ||
		feature_spec_is_general(&model->spec))
		return inflation;
	for (int i = 0; i < model->series_count; i++)
		years = fmax(years, (double) model->trained_series[i].scaler_target_count * step_days /
								DAYS_PER_YEAR_MEAN);
	return inflation *
		   fmax(1, fmin(MAX_SHORT_HISTORY_INFLATION, pow(years, -SHORT_HISTORY_EXPONENT)));
}

static double
choose_prior_scale(const Forecaster *model, size_t origin_count, double local_share)
{
	if (model->spec.is_river && origin_count < MIN_RIVER_TUNING_ORIGINS)
		return PRIOR_RIVER_INTERVAL_SCALE;
	if (!schema_has_future_covariates(&model->schema) || model->archived_run_count > 0)
		return PRIOR_INTERVAL_SCALE;

	/* The general components have too few parameters per covariate to overfit it. */
	return PRIOR_INTERVAL_SCALE * pow(PRIOR_FUTURE_INTERVAL_SCALE / PRIOR_INTERVAL_SCALE,
									  feature_spec_is_general(&model->spec) ? local_share : 1);
}

/*
 * The errors of general series have heavier tails than their quantile functions, so the factor that
 * fits the 90% interval widens narrower ones too much. This returns the compromise, relative to it.
 */
static double
compute_shape_factor(const Forecaster *model, const NonconformityHistogram *histogram)
{
	if (!feature_spec_is_general(&model->spec) || histogram->count == 0)
		return 1;

	double narrow_scale = nonconformity_get_quantile(histogram, NARROW_COVERAGE) *
						  DEFAULT_COVERAGE_Z / normal_get_interval_z(NARROW_COVERAGE);

	return sqrt(narrow_scale / nonconformity_get_quantile(histogram, DEFAULT_COVERAGE));
}

void
calibrate_leads(Forecaster *model, size_t origin_count, double step_days,
				const NonconformityHistogram bands[AVAILABILITY_COUNT][LEAD_BAND_COUNT])
{
	const int horizon = model->horizon;

	/* The point head predicts no spread, so no prior applies to its intervals. */
	const double prior_weight = model->head.kind == HEAD_POINT ? 0 : 1;
	double shares[MAX_COMPONENTS];

	forecaster_get_shares(model, shares);

	const double local_share = shares[0];
	const double inflation =
		pow(compute_small_sample_inflation(model, origin_count, step_days), local_share);
	double prior = choose_prior_scale(model, origin_count, local_share);
	double complete_scale = NAN;

	prior /= 1 + TYPICAL_MAGNITUDE * model->tail_shape.upper_slope;
	for (int availability = 0; availability < AVAILABILITY_COUNT; availability++)
	{
		NonconformityHistogram merged = merge_bands(bands[availability]);
		double required_scale = nonconformity_get_quantile(&merged, DEFAULT_COVERAGE);
		double model_scale =
			prior * shrink_ratio(compute_shape_factor(model, &merged) * required_scale / prior,
								 merged.count, prior_weight * MODEL_PRIOR_COUNT * horizon);

		/* The same origins with and without weather errors give a reliable ratio. */
		if (availability >= AVAILABILITY_WEATHER_RUN && merged.count > 0)
			model_scale = prior * fmax(1, required_scale / complete_scale);

		for (int lead = 1; lead <= horizon; lead++)
		{
			int band_start = 1 << get_lead_band(lead);
			const NonconformityHistogram *band = &bands[availability][get_lead_band(lead)];

			model->interval_scales[availability * horizon + lead - 1] =
				(float) (inflation * model_scale *
						 shrink_ratio(nonconformity_get_quantile(band, DEFAULT_COVERAGE) /
										  required_scale,
									  band->count,
									  prior_weight * LEAD_BAND_PRIOR_COUNT *
										  int_min(band_start, horizon + 1 - band_start)));
		}
		if (availability == AVAILABILITY_COMPLETE)
		{
			prior = model_scale;
			complete_scale = required_scale;
		}
	}
}

float
calibrate_series(const Forecaster *model, const NonconformityHistogram *bands,
				 double required_scale, double sample_count)
{
	NonconformityHistogram merged = merge_bands(bands);

	return (float) shrink_ratio(required_scale /
									nonconformity_get_quantile(&merged, DEFAULT_COVERAGE),
								sample_count, (double) SERIES_PRIOR_COUNT * model->horizon);
}
