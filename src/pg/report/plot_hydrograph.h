/*
 * plot_hydrograph.h
 *		A chart of one series over time, with its observations, rain and thresholds.
 */
#ifndef FLOOD_PLOT_HYDROGRAPH_H
#define FLOOD_PLOT_HYDROGRAPH_H

#include "pg/report/plot_context.h"

/*
 * Creates a chart from first_step to last_step with the observations up to last_observed_step. It
 * is empty if first_step > last_step.
 */
extern Chart *hydrograph_create(const PlotContext *plot, const char *kind,
								const RowCleaner *cleaner, int64 first_step,
								int64 last_observed_step, int64 last_step);

/* Adds the targets from first_step to last_step to line, which breaks at each gap. */
extern void hydrograph_add_observations(const PlotContext *plot, Layer *line, const Series *series,
										int64 first_step, int64 last_step);

/* Draws the series' thresholds, labeled with their flood probabilities unless forecast is NULL. */
extern void hydrograph_add_levels(const PlotContext *plot, Chart *chart, const char *series,
								  const Forecast *forecast);

/* Draws the rain after the issue time that was an input of forecast, if any. */
extern void hydrograph_add_future_rain(const PlotContext *plot, Chart *chart,
									   const SeriesRows *rows, const Forecast *forecast);

extern void hydrograph_add_shading(Layer *shade, double from_x, double to_x);

#endif
