/*
 * crossing_probability.c
 *		The probability that a Forecast is beyond a threshold, at each lead and by each lead.
 */
#include <string.h>

#include "forecast/model/quantile_function.h"

/* Writes the copula's probability that some open lead up to each one is beyond the threshold. */
static void
compute_copula_crossings(const Forecast *forecast, int lead_count, double transformed_threshold,
						 bool is_below, double *probabilities)
{
	double limits[MAX_HORIZON];

	memset(probabilities, 0, lead_count * sizeof(double));
	for (int scenario = 0; scenario < forecast->scenario_count; scenario++)
	{
		forecast->runtime->check_interrupt();
		for (int lead = 1; lead <= lead_count; lead++)
		{
			double z =
				invert_quantile(get_quantile_function(forecast, scenario, DISTRIBUTION_VALUE, lead),
								transformed_threshold);

			limits[lead - 1] = forecast_is_closed(forecast, lead) ? -INFINITY : is_below ? z : -z;
		}
		lead_copula_add_crossings(&forecast->copula, lead_count, limits, probabilities);
	}
	for (int lead = 1; lead <= lead_count; lead++)
		probabilities[lead - 1] /= forecast->scenario_count;
}

/* The head predicts no running minimum, and is not trained on running maxima past a closed lead. */
static int
count_head_leads(const Forecast *forecast, int lead_count, bool is_below)
{
	int count = 0;

	if (is_below || forecast->head->lacks_running_max)
		return 0;
	while (count < lead_count && !forecast_is_closed(forecast, count + 1))
		count++;
	return count;
}

static void
compute_crossings(const Forecast *forecast, int lead_count, double threshold, bool is_below,
				  Exceedance *crossings)
{
	if (forecast->scenario_count == 0 || isnan(threshold))
	{
		for (int i = 0; i < lead_count; i++)
			crossings[i] = (Exceedance){NAN, NAN};
		return;
	}

	TargetDomain domain = get_domain(forecast);
	double transformed_threshold = transform_threshold(forecast, &domain, threshold, is_below);
	int head_lead_count = count_head_leads(forecast, lead_count, is_below);
	double copula_crossings[MAX_HORIZON];
	double lower_bound = 0;
	double upper_bound = 0;

	if (head_lead_count < lead_count)
		compute_copula_crossings(forecast, lead_count, transformed_threshold, is_below,
								 copula_crossings);

	/* A union's probability lies between the maximum and the sum, which are equal at lead 1. */
	for (int lead = 1; lead <= lead_count; lead++)
	{
		double at_lead =
			compute_tail(forecast, DISTRIBUTION_VALUE, lead, transformed_threshold, is_below);

		if (!forecast_is_closed(forecast, lead))
		{
			lower_bound = fmax(lower_bound, at_lead);
			upper_bound += at_lead;
			if (upper_bound > lower_bound)
				lower_bound =
					fmax(lower_bound,
						 fmin(upper_bound, lead > head_lead_count
											   ? copula_crossings[lead - 1]
											   : compute_tail(forecast, DISTRIBUTION_RUNNING_MAX,
															  lead, transformed_threshold, false)));
		}
		crossings[lead - 1] = (Exceedance){at_lead, lower_bound};
	}
}

void
forecast_get_exceedances(const Forecast *forecast, int lead_count, double threshold,
						 Exceedance *exceedances)
{
	compute_crossings(forecast, lead_count, threshold, false, exceedances);
}

void
forecast_get_shortfalls(const Forecast *forecast, int lead_count, double threshold,
						Exceedance *shortfalls)
{
	compute_crossings(forecast, lead_count, threshold, true, shortfalls);
}
