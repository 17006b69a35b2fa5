/*
 * interval_calibration.h
 *		Conformal calibration of the scale factors that give 90% intervals their nominal coverage.
 */
#ifndef FLOOD_INTERVAL_CALIBRATION_H
#define FLOOD_INTERVAL_CALIBRATION_H

#include "forecast/model/forecaster.h"
#include "forecast/model/predictive_distribution.h"

#define NONCONFORMITY_BIN_COUNT 128

/* Leads 1, 2 to 3, 4 to 7 and so on are calibrated together. */
#define LEAD_BAND_COUNT 10

/*
 * A histogram of nonconformity scores: the interval scale factor that would just cover each
 * observation. Must be zero-initialized.
 */
typedef struct NonconformityHistogram
{
	double count;
	double bins[NONCONFORMITY_BIN_COUNT];
} NonconformityHistogram;

static inline int
get_lead_band(int lead)
{
	return 31 - __builtin_clz((unsigned) lead);
}

/*
 * Returns the observation's normal score, which is standard normal if forecasts are calibrated, or
 * NaN if the observation is uninformative. forecast must have exactly one scenario.
 */
extern double measure_normal_score(const Forecast *forecast, int lead, double observed);

/* Returns the bin of the nonconformity score of an observation with that normal score. */
extern int nonconformity_get_bin(const Forecast *forecast, int lead, double normal_score);

static inline void
nonconformity_add(NonconformityHistogram *histogram, int bin)
{
	histogram->bins[bin]++;
	histogram->count++;
}

/* Returns the scale factor that covers this fraction of the observations; NaN if there are none. */
extern double nonconformity_get_quantile(const NonconformityHistogram *histogram,
										 double probability);

/* Returns the TailShape for a new model. Interval scale factors are calibrated on top of it. */
extern TailShape choose_tail_shape(const Forecaster *model, const Dataset *data);

/* Sets model->interval_scales from the lead bands of each DataAvailability. */
extern void
calibrate_leads(Forecaster *model, size_t origin_count, double step_days,
				const NonconformityHistogram bands[AVAILABILITY_COUNT][LEAD_BAND_COUNT]);

/*
 * Returns a series' interval scale factor: its required_scale over sample_count observations,
 * relative to that of bands (AVAILABILITY_COMPLETE) and shrunk toward 1.
 */
extern float calibrate_series(const Forecaster *model, const NonconformityHistogram *bands,
							  double required_scale, double sample_count);

#endif
