/*
 * validation.h
 *		Validating a model on rows with observed targets: its scores and its interval coverage.
 */
#ifndef FLOOD_VALIDATION_H
#define FLOOD_VALIDATION_H

#include "forecast/distribution/copula_fit.h"
#include "forecast/validation/forecast_origins.h"
#include "forecast/validation/interval_calibration.h"

/* The pinball loss is summed over the default interval's bounds and the median. */
#define SCORED_LEVEL_COUNT 3

extern const struct ScoredLevel
{
	double probability;
	double z;
} scored_levels[SCORED_LEVEL_COUNT];

/* The scaled observation minus the quantile at each scored level. */
typedef float PairResiduals[SCORED_LEVEL_COUNT];

typedef struct ValidationSpec
{
	StepRange period;
	const Forecaster *reference_model; /* unless NULL, skip series that it was not trained on */
	bool is_out_of_sample_only;        /* start each series at its last training step */
	size_t max_pairs; /* of origin and lead; above it, origins are subsampled evenly */
	InputMask mask;
	bool keeps_residuals;
} ValidationSpec;

typedef struct SeriesValidation
{
	size_t origin_count;
	double squared_error; /* scaled, so that it can be summed over series */
	double pinball_loss;  /* scaled in the same way */
	double pair_count;
	double log_pinball_loss; /* sum of logarithms, which limits the influence of outliers */
	double nonconformity_count;
	double median_nonconformity; /* in half-widths of the 90% interval */
	double required_interval_scale;
} SeriesValidation;

typedef struct ValidationResult
{
	double nse; /* NaN when undefined */
	double skill;
	SeriesValidation total;   /* counts and losses summed over all series */
	SeriesValidation *series; /* one per dataset series; zeroed for an untrained one */
	NonconformityHistogram bands[LEAD_BAND_COUNT];
	CopulaSample copula_sample;
	PairResiduals *residuals; /* one for each pair, with keeps_residuals */
} ValidationResult;

extern ValidationResult *validate_model(const Runtime *runtime, const Forecaster *model,
										const Dataset *data, ValidationSpec spec);

#endif
