/*
 * series_parameters.h
 *		The parameters that a model holds for each series.
 */
#ifndef FLOOD_SERIES_PARAMETERS_H
#define FLOOD_SERIES_PARAMETERS_H

#include "forecast/distribution/target_domain.h"
#include "forecast/features/feature_spec.h"
#include "forecast/hydrology/runoff_model.h"
#include "forecast/quality/quality_limits.h"
#include "forecast/river/signatures.h"

typedef struct SeriesParameters
{
	const char *name;
	int64_t first_step; /* the range of the targets used in training */
	int64_t last_step;
	int64_t scaler_target_count; /* targets that the scalers were fitted to */
	ColumnScaler *scalers;       /* one for each column */
	RunoffModel *runoff_model;   /* NULL when the model has none */
	QualityLimits *limits;       /* NULL without quality control */
	float residual_scale;        /* its baseline RMSE relative to that of all series */
	float interval_scale;        /* its interval scale factor, from calibration */
	double two_year_flow;        /* the default flood threshold; NaN for none */
	double history_years;        /* years of history behind two_year_flow */
	float local_weight; /* multiplies the weight of the local component; low for a short record */
	TargetDomain domain;

	/* Of a river's rows up to signature_step. A forecast adds the later rows in its window. */
	SignatureSums *signature_sums;
	int64_t signature_step;
} SeriesParameters;

/* Fits parameters->scalers to the rows from first_step to last_step, inclusive. */
extern void series_parameters_fit_scalers(const Runtime *runtime, const FeatureSpec *spec,
										  const Series *series, int64_t first_step,
										  int64_t last_step, SeriesParameters *parameters);

/*
 * Fits the scalers of an untrained series. A column with few or constant observations gets an
 * adjusted scaler from fallback, a trained series.
 */
extern void series_parameters_estimate(const Runtime *runtime, const FeatureSpec *spec,
									   const Series *series, int64_t first_step, int64_t last_step,
									   const SeriesParameters *fallback,
									   SeriesParameters *parameters);

extern void series_parameters_serialize(Codec *codec, SeriesParameters *parameters,
										const FeatureSpec *spec);

#endif
