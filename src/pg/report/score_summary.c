/*
 * score_summary.c
 *		Collecting the held-out scores of a set of series for plots and the report.
 */
#include "postgres.h"

#include <math.h>

#include "math/min_max.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/report/plot_format.h"
#include "pg/report/score_summary.h"

/* The exclusive upper bounds of the probability bins. Nearly all forecasts are in the first. */
static const double bin_upper_bounds[PROBABILITY_BINS] = {0.02, 0.1,  0.25,    0.45,
														  0.65, 0.85, INFINITY};

/*
 * Updates below_counts. An observation that equals several quantiles, as zero flow can, is
 * distributed evenly among them.
 */
static void
count_below_quantiles(ScoreSummary *summary, const ForecastPair *pair)
{
	int lower_count = 0;
	int tie_count = 0;

	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
	{
		lower_count += pair->quantiles[i] < pair->observed;
		tie_count += pair->quantiles[i] == pair->observed;
	}
	for (int i = lower_count; i < CRPS_LEVEL_COUNT; i++)
		summary->below_counts[i] +=
			i < lower_count + tie_count ? (i - lower_count + 0.5) / tie_count : 1;
	summary->pair_count++;
}

static void
accumulate_pair(void *argument, int lead, const ForecastPair *pair)
{
	ScoreSummary *summary = argument;
	int bin = 0;

	count_below_quantiles(summary, pair);
	if (lead < summary->horizon || isnan(pair->flood_probability) || isnan(pair->flood_indicator))
		return;
	while (pair->flood_probability >= bin_upper_bounds[bin])
		bin++;
	summary->bins[bin].forecast_count++;
	summary->bins[bin].probability_sum += pair->flood_probability;
	summary->bins[bin].flood_count += pair->flood_indicator;
}

ScoreSummary
score_summary_create(const PlotContext *plot, const ForecastRows *rows, StepRange period)
{
	int horizon = plot->model->forecaster->horizon;
	const Level *level = level_open(plot->model, plot->level);
	ScoreSummary summary = {
		.rows = rows,
		.horizon = horizon,
		.scores = server_runtime.allocate((size_t) rows->count * horizon, sizeof(LeadScores))};

	for (int i = 0; i < rows->count; i++)
	{
		SeriesRows series = rows->series[i];
		Threshold threshold = level_get_threshold(level, series.series.name);
		EvaluationPeriod period_kind;
		ModelPeriod model_period = {plot->evaluation_models.live.model,
									plot->evaluation_models.live.cursor, period.first, period.last};

		if (!step_range_has_start(period))
			model_period = score_choose_period(&plot->evaluation_models, &series.series,
											   period.last, &period_kind);
		summary.has_level_below |= threshold.direction == DIRECTION_BELOW;

		void *row_buffer = spill_read(&series.series, model_period.first_issue - MAX_LOOKBACK);

		evaluate_series(&server_runtime,
						&(EvaluationSpec){.rows = &series,
										  .timeline = &plot->source->timeline,
										  .model_period_count = 1,
										  .model_periods = &model_period,
										  .last_valid_step = period.last,
										  .threshold = threshold,
										  .on_pair = accumulate_pair,
										  .callback_argument = &summary},
						&summary.scores[(size_t) i * horizon]);
		server_runtime.release(row_buffer);
	}
	return summary;
}

double
score_summary_get(const ScoreSummary *summary, int series_index, int lead, int score)
{
	const double *scores =
		summary->scores[(size_t) series_index * summary->horizon + lead - 1].scores;

	if (score == SCORE_PERSISTENCE_NSE)
		return 1 - divide_or_nan(1 - scores[SCORE_NSE], 1 - scores[SCORE_PERSISTENCE_SKILL]);
	return scores[score];
}

double
score_summary_get_quantile(const ScoreSummary *summary, int lead, int score, double quantile_level)
{
	double *values = palloc(sizeof(double) * summary->rows->count);
	int count = 0;

	server_runtime.check_interrupt();
	for (int i = 0; i < summary->rows->count; i++)
	{
		values[count] = score_summary_get(summary, i, lead, score);
		count += !isnan(values[count]);
	}
	qsort(values, count, sizeof(double), compare_doubles);

	double index = quantile_level * (count - 1);
	double quantile =
		count > 0 ? (values[(int) floor(index)] + values[(int) ceil(index)]) / 2 : NAN;

	pfree(values);
	return quantile;
}

char *
score_summary_describe(const PlotContext *plot, const ScoreSummary *summary)
{
	LeadScores total = {.first_valid_step = MAX_STEP_INDEX, .last_valid_step = -MAX_STEP_INDEX};
	int scored_count = 0;
	int in_sample_count = 0;

	for (int i = 0; i < summary->rows->count; i++)
	{
		const LeadScores *lead = &summary->scores[(size_t) i * summary->horizon];

		if (lead->pair_count == 0)
			continue;
		total.first_valid_step = Min(total.first_valid_step, lead->first_valid_step);
		total.last_valid_step = Max(total.last_valid_step, lead->last_valid_step);
		scored_count++;
		in_sample_count += lead->is_in_sample;
		total.has_observed_weather |= lead->has_observed_weather;
	}
	if (scored_count == 0)
		return pstrdup("No forecast could be checked.");
	return psprintf(
		"%s, %s to %s%s.",
		in_sample_count == scored_count ? "Includes rows trained on"
		: in_sample_count > 0 ? psprintf("Held-out rows in all but %d series", in_sample_count)
							  : "Held-out rows",
		plot_format_date(plot, total.first_valid_step),
		plot_format_date(plot, total.last_valid_step),
		total.has_observed_weather ? psprintf(", given %s", plot_get_future_inputs_name(plot))
								   : "");
}

const char *
score_summary_get_event_name(const PlotContext *plot, const ScoreSummary *summary)
{
	if (summary->has_level_below)
		return plot->is_river ? "low flow" : "shortfall";
	return plot->is_river ? "flood" : "exceedance";
}
