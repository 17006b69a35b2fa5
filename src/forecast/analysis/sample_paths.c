/*
 * sample_paths.c
 *		Drawing normal scores from the copula, and mapping them through each lead's quantiles.
 */
#include "forecast/analysis/sample_paths.h"

#include <stdlib.h>

#include "math/min_max.h"

/* A summary draws enough paths for TAIL_PATH_COUNT beyond each bound, within these limits. */
#define TAIL_PATH_COUNT 20
#define MIN_SUMMARY_PATHS 1000
#define MAX_SUMMARY_PATHS 20000

/* Returns the random number stream of one forecast: the FNV-1a hash of its name and issue step. */
static uint64_t
hash_forecast_key(const Forecast *forecast)
{
	const uint64_t prime = UINT64_C(0x100000001B3);
	uint64_t hash = UINT64_C(0xCBF29CE484222325);

	for (const char *byte = forecast->rows->name; *byte != '\0'; byte++)
		hash = (hash ^ (unsigned char) *byte) * prime;
	for (int shift = 0; shift < 64; shift += 8)
		hash = (hash ^ (((uint64_t) forecast->step_index >> shift) & 0xFF)) * prime;
	return hash;
}

void
path_sampler_open(PathSampler *sampler, const Forecast *forecast, int64_t seed)
{
	sampler->forecast = forecast;
	sampler->random = random_create(seed, hash_forecast_key(forecast));
	sampler->scenario = (int) random_index(&sampler->random, (size_t) forecast->scenario_count);
	sampler->chain_correlations[0] = 0;
	for (int lead = 2; lead <= forecast->head->horizon; lead++)
		sampler->chain_correlations[lead - 1] =
			lead_copula_get_chain_correlation(&forecast->copula, lead - 1, lead);
}

void
path_sampler_next(PathSampler *sampler, double *values)
{
	const Forecast *forecast = sampler->forecast;
	double loading = sqrt((double) forecast->copula.persistent_share);
	double noise_deviation = sqrt(1.0 - forecast->copula.persistent_share);
	double state = 0;

	forecast->runtime->check_interrupt();
	for (int lead = 1; lead <= forecast->head->horizon; lead++)
	{
		double correlation = sampler->chain_correlations[lead - 1];

		state = correlation * state +
				sqrt(1 - correlation * correlation) * random_normal(&sampler->random);

		double z = loading * state + noise_deviation * random_normal(&sampler->random);

		values[lead - 1] = forecast->scenario_count == 0 || forecast_is_closed(forecast, lead)
							   ? NAN
							   : forecast_get_scenario_value(forecast, sampler->scenario, lead, z);
	}
	sampler->scenario = (sampler->scenario + 1) % int_max(1, forecast->scenario_count);
}

/* Writes each path's total, and the first lead of its maximum, each in ascending order. */
static void
summarize_paths(const Forecast *forecast, int path_count, double *totals, double *peak_leads)
{
	PathSampler sampler;
	double values[MAX_HORIZON] = {0};

	path_sampler_open(&sampler, forecast, 0);
	for (int path = 0; path < path_count; path++)
	{
		double peak = -INFINITY;

		path_sampler_next(&sampler, values);
		for (int lead = 1; lead <= forecast->head->horizon; lead++)
		{
			totals[path] += isnan(values[lead - 1]) ? 0 : values[lead - 1];
			if (values[lead - 1] > peak)
			{
				peak = values[lead - 1];
				peak_leads[path] = lead;
			}
		}
	}
	qsort(totals, (size_t) path_count, sizeof(double), compare_doubles);
	qsort(peak_leads, (size_t) path_count, sizeof(double), compare_doubles);
}

HorizonSummary
forecast_summarize_horizon(const Forecast *forecast, double coverage)
{
	ForecastPeak mean_peak = forecast_find_peak(forecast, DIRECTION_ABOVE);

	if (isnan(mean_peak.value))
		return (HorizonSummary){NAN, {NAN, NAN}, 0, 0, 0, NAN, NAN, NAN};

	double tail_probability = (1 - coverage) / 2;
	int path_count =
		(int) fmax(MIN_SUMMARY_PATHS, fmin(MAX_SUMMARY_PATHS, TAIL_PATH_COUNT / tail_probability));
	int lower_index = (int) (tail_probability * (path_count - 1));
	int upper_index = path_count - 1 - lower_index;
	double *totals = forecast->runtime->allocate(2 * (size_t) path_count, sizeof(double));
	double *peak_leads = totals + path_count;

	summarize_paths(forecast, path_count, totals, peak_leads);

	HorizonSummary summary = {
		.peak_interval = forecast_get_peak_interval(forecast, DIRECTION_ABOVE, coverage),
		.peak_step = mean_peak.step_index,
		.earliest_peak_step =
			step_min(mean_peak.step_index, forecast->step_index + (int) peak_leads[lower_index]),
		.latest_peak_step =
			step_max(mean_peak.step_index, forecast->step_index + (int) peak_leads[upper_index]),
		.total_lower_bound = totals[lower_index],
		.total_upper_bound = totals[upper_index]};

	summary.peak = fmax(summary.peak_interval.lower_bound,
						fmin(summary.peak_interval.upper_bound,
							 forecast_get_peak_quantile(forecast, DIRECTION_ABOVE, 0.5)));
	for (int lead = 1; lead <= forecast->head->horizon; lead++)
		summary.total += forecast_is_closed(forecast, lead) ? 0 : forecast_get_mean(forecast, lead);
	forecast->runtime->release(totals);
	return summary;
}
