/*
 * predictive_distribution.h
 *		The predictive distributions of one issue time: means, quantiles and exceedances.
 */
#ifndef FLOOD_PREDICTIVE_DISTRIBUTION_H
#define FLOOD_PREDICTIVE_DISTRIBUTION_H

#include "forecast/config/status_flags.h"
#include "forecast/distribution/lead_copula.h"
#include "forecast/distribution/tail_shape.h"
#include "forecast/distribution/target_domain.h"
#include "forecast/model/quantile_head.h"

typedef struct Forecast
{
	int64_t step_index; /* the issue time */
	int status_flags;
	int64_t observed_step; /* of the latest target at or before the issue time */
	double observed;
	double suspect_value; /* a newer target that is excluded but could be real, or NaN */
	const Series *rows; /* after quality control; complete for max_lag steps up to the issue time */
	int max_lag;
	int64_t weather_run; /* the index of the run used, or -1 */

	/* Equally likely distributions, one for each weather member; none without a target. */
	int scenario_count;
	const float *distributions;
	const Head *head;
	ColumnScaler scaler;
	TargetDomain domain;
	const Runtime *runtime;
	LeadCopula copula;
	TailShape tail_shape;
	const bool *closed_leads; /* one for each lead; NULL if none is closed */
} Forecast;

/* Whether lead is at a closed step, where the target does not exist. */
static inline bool
forecast_is_closed(const Forecast *forecast, int lead)
{
	return forecast->closed_leads != NULL && forecast->closed_leads[lead - 1];
}

/* Leads start at 1. Values are in the target's original units. */
extern double forecast_get_mean(const Forecast *forecast, int lead);

/* Returns the quantile at the probability level of standard normal deviate z. */
extern double forecast_get_quantile(const Forecast *forecast, int lead, double z);

/* Returns the target that one scenario gives standard normal deviate z; an integer if all are. */
extern double forecast_get_scenario_value(const Forecast *forecast, int scenario, int lead,
										  double z);

/*
 * Returns the standard normal deviate at which the first scenario's quantile equals observed. A
 * bound or an integer covers a range of deviates, and uniform, in (0, 1), selects one of those.
 */
extern double forecast_get_normal_score(const Forecast *forecast, int lead, double observed,
										double uniform);

/* Returns the first scenario's quantile at z minus its median, in transformed space. */
extern double forecast_get_spread(const Forecast *forecast, int lead, double z);

/* The probability that the target is beyond a threshold. */
typedef struct Exceedance
{
	double at_lead;
	double by_lead; /* at any open lead up to this one: nondecreasing, and at least their at_lead */
} Exceedance;

/* Fills exceedances[0 .. lead_count - 1]; with NaN if threshold is NaN or there is no target. */
extern void forecast_get_exceedances(const Forecast *forecast, int lead_count, double threshold,
									 Exceedance *exceedances);

/* As forecast_get_exceedances, for values strictly below threshold. */
extern void forecast_get_shortfalls(const Forecast *forecast, int lead_count, double threshold,
									Exceedance *shortfalls);

#endif
