/*
 * metrics.c
 *		The scores of one series' forecasts at one lead, in one pass and constant memory.
 */
#include "forecast/analysis/metrics.h"

#include <math.h>

void
events_find_peaks(EventDefinition *definition, const Series *series, int64_t first_step,
				  int64_t last_step)
{
	size_t end = series_seek(series, last_step + 1);
	int64_t last_exceedance_step = 0;

	definition->peak_count = 0;
	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		const Row *row = series_get_row(series, i);
		double value = row->values[TARGET_COLUMN];

		if (!threshold_is_exceeded_by(definition->threshold, value))
			continue;
		if (definition->peak_count == 0 ||
			row->step_index - last_exceedance_step > 2 * (int64_t) definition->peak_window)
			definition->peaks[definition->peak_count++] = row;
		else if (is_beyond(definition->threshold.direction, value,
						   definition->peaks[definition->peak_count - 1]->values[TARGET_COLUMN]))
			definition->peaks[definition->peak_count - 1] = row;
		last_exceedance_step = row->step_index;
	}
}

/* Skips a peak without a forecast at its own step, since that error is not due to the model. */
static void
finish_peak_search(MetricAccumulator *accumulator, const EventDefinition *definition)
{
	const PeakSearch *search = &accumulator->search;

	if (search->has_forecast_at_peak)
	{
		const Row *peak = definition->peaks[search->peak_index];

		accumulator->peak_count++;
		accumulator->peak_error += search->forecast_peak - peak->values[TARGET_COLUMN];
		accumulator->peak_delay += (double) (search->forecast_peak_step - peak->step_index);
	}
	accumulator->search = (PeakSearch){.peak_index = search->peak_index + 1};
}

static void
update_peak_search(MetricAccumulator *accumulator, const EventDefinition *definition,
				   const ForecastPair *pair)
{
	PeakSearch *search = &accumulator->search;

	while (search->peak_index < definition->peak_count &&
		   pair->step_index >
			   definition->peaks[search->peak_index]->step_index + definition->peak_window)
		finish_peak_search(accumulator, definition);
	if (search->peak_index == definition->peak_count ||
		pair->step_index <
			definition->peaks[search->peak_index]->step_index - definition->peak_window)
		return;
	if (!search->has_forecast ||
		is_beyond(definition->threshold.direction, pair->mean, search->forecast_peak))
	{
		search->forecast_peak = pair->mean;
		search->forecast_peak_step = pair->step_index;
	}
	search->has_forecast = true;
	search->has_forecast_at_peak |=
		pair->step_index == definition->peaks[search->peak_index]->step_index;
}

static void
add_event(MetricAccumulator *accumulator, const EventDefinition *definition,
		  const ForecastPair *pair)
{
	bool is_event = threshold_is_exceeded_by(definition->threshold, pair->observed);
	bool is_alert = pair->exceedance >= definition->threshold.alert_probability;

	accumulator->event_count += is_event;
	accumulator->predicted_event_count += is_alert;
	accumulator->hit_count += is_event && is_alert;
	moments_add(&accumulator->exceedance, is_event, pair->exceedance);
	if (!isnan(pair->flood_indicator))
		moments_add(&accumulator->flood_probability, pair->flood_indicator,
					pair->flood_probability);
	update_peak_search(accumulator, definition, pair);
}

void
metrics_add(MetricAccumulator *accumulator, const EventDefinition *definition,
			const ForecastPair *pair)
{
	double naive_error = pair->persistence - pair->observed;

	moments_add(&accumulator->mean, pair->observed, pair->mean);
	accumulator->persistence_squared_error += naive_error * naive_error;
	accumulator->covered_count +=
		pair->observed >= pair->lower_bound && pair->observed <= pair->upper_bound;
	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
	{
		double excess = pair->observed - pair->quantiles[i];

		accumulator->pinball_loss += excess * (get_crps_level(i) - (excess < 0));
	}
	if (!isnan(definition->threshold.value))
		add_event(accumulator, definition, pair);
}

void
metrics_finish(MetricAccumulator *accumulator, const EventDefinition *definition, double *scores)
{
	const PairedMoments *mean = &accumulator->mean;

	scores[SCORE_NSE] = moments_get_nse(mean);
	scores[SCORE_KGE] = moments_get_kge(mean);
	scores[SCORE_RMSE] = moments_get_rmse(mean);
	scores[SCORE_MAE] = moments_get_mae(mean);
	scores[SCORE_BIAS] = moments_get_bias(mean);
	scores[SCORE_PERSISTENCE_SKILL] =
		1 - divide_or_nan(mean->squared_error, accumulator->persistence_squared_error);
	scores[SCORE_CRPS] =
		divide_or_nan(2 * accumulator->pinball_loss / CRPS_LEVEL_COUNT, mean->count);
	scores[SCORE_COVERAGE] = divide_or_nan((double) accumulator->covered_count, mean->count);

	double hits = (double) accumulator->hit_count;
	double alerts = (double) accumulator->predicted_event_count;
	double events = (double) accumulator->event_count;

	finish_peak_search(accumulator, definition);
	/* Against the base rate, the Brier skill score is the NSE of the probabilities. */
	scores[SCORE_BRIER_SKILL] = moments_get_nse(&accumulator->exceedance);
	scores[SCORE_FLOOD_BRIER_SKILL] = moments_get_nse(&accumulator->flood_probability);
	scores[SCORE_POD] = divide_or_nan(hits, events);
	scores[SCORE_FAR] = divide_or_nan(alerts - hits, alerts);
	scores[SCORE_CSI] = divide_or_nan(hits, events + alerts - hits);
	scores[SCORE_PEAK_ERROR] =
		divide_or_nan(accumulator->peak_error, (double) accumulator->peak_count);
	scores[SCORE_PEAK_TIMING] =
		divide_or_nan(accumulator->peak_delay, (double) accumulator->peak_count);
}
