/*
 * risk_ranking.h
 *		Ranking series by the risk that their latest forecast exceeds their thresholds.
 */
#ifndef FLOOD_RISK_RANKING_H
#define FLOOD_RISK_RANKING_H

#include "pg/report/plot_context.h"

typedef struct Risk
{
	const SeriesRows *rows;
	const char *status;
	bool has_forecast;
	double observed;
	double suspect_value; /* as in Forecast */
	Direction direction;  /* of peak, from risk_choose_direction */
	ForecastPeak peak;
	List *levels;           /* from risk_evaluate_levels */
	const LevelRisk *alert; /* an element of levels; NULL for no alert */
} Risk;

/*
 * Returns a LevelRisk for each level that has a threshold for series, sorted by level_risks_rank.
 * forecast may be NULL.
 */
extern List *risk_evaluate_levels(const PlotContext *plot, const char *series,
								  const Forecast *forecast);

/* "flood (105)", "23% chance of drought (below 2)" or "23% chance of flood (105), above it now". */
extern char *risk_describe(const PlotContext *plot, const LevelRisk *level);

/*
 * Returns the direction of the peak to show: below if all levels are, or if a level below is held
 * and none above is.
 */
extern Direction risk_choose_direction(const List *levels);

/* Formats the 90% interval of the maximum or minimum over the horizon, as "180 to 290". */
extern char *risk_format_peak_interval(const PlotContext *plot, const Forecast *forecast,
									   Direction direction);

/* Returns the last forecast of rows, which must have an issue time, valid until the next one. */
extern const Forecast *risk_forecast_last_issue(const PlotContext *plot, const SeriesRows *rows);

/*
 * Returns the Risk of each series at its last issue time, most severe first. If
 * uses_archived_alert, each alert is the one that flood_issue would compute now; otherwise the
 * archive is ignored.
 */
extern List *risk_rank(const PlotContext *plot, const ForecastRows *rows, bool uses_archived_alert);

/* Returns the name of the series that risk_rank would put first among those of request. */
extern const char *risk_find_most_severe(const PlotContext *plot, LoadRequest request);

#endif
