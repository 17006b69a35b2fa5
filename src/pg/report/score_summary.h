/*
 * score_summary.h
 *		Collecting the held-out scores of a set of series for plots and the report.
 */
#ifndef FLOOD_SCORE_SUMMARY_H
#define FLOOD_SCORE_SUMMARY_H

#include "pg/report/plot_context.h"

#define PROBABILITY_BINS 7

/* An additional score index after those of enum Score. */
#define SCORE_PERSISTENCE_NSE SCORE_COUNT

/* The held-out scores of a set of series, and the counts for a reliability diagram. */
typedef struct ScoreSummary
{
	const ForecastRows *rows;
	int horizon;
	bool has_level_below; /* the scored level has DIRECTION_BELOW in some series */
	LeadScores *scores;   /* [rows->count][horizon] */

	/* Forecasts of a flood within the horizon, binned by probability. */
	struct
	{
		double forecast_count;
		double probability_sum;
		double flood_count;
	} bins[PROBABILITY_BINS];
	double pair_count;
	double below_counts[CRPS_LEVEL_COUNT]; /* observations below each quantile */
} ScoreSummary;

/* Scores period or, if it has no start, the period that flood_score would choose. */
extern ScoreSummary score_summary_create(const PlotContext *plot, const ForecastRows *rows,
										 StepRange period);

extern double score_summary_get(const ScoreSummary *summary, int series_index, int lead, int score);

/*
 * Returns a quantile of the score over the series for which it is not NaN; NaN if there are none.
 */
extern double score_summary_get_quantile(const ScoreSummary *summary, int lead, int score,
										 double quantile_level);

/*
 * Describes the scored period, and whether in-sample rows or observed weather inflate the scores.
 */
extern char *score_summary_describe(const PlotContext *plot, const ScoreSummary *summary);

/* Returns a singular noun for a value beyond the scored level. */
extern const char *score_summary_get_event_name(const PlotContext *plot,
												const ScoreSummary *summary);

#endif
