/*
 * plot.h
 *		The plot kinds. Each function appends one svg element to plot->markup.
 *
 * A plot without data shows a message instead of raising an error. A period is an inclusive range
 * of step indexes; for an end of -MAX_STEP_INDEX or MAX_STEP_INDEX, the plot chooses a default.
 */
#ifndef FLOOD_PLOT_H
#define FLOOD_PLOT_H

#include "pg/report/score_summary.h"

extern void plot_skill(const PlotContext *plot, const ScoreSummary *summary);
extern void plot_reliability(const PlotContext *plot, const ScoreSummary *summary);
extern void plot_training(const PlotContext *plot);
extern void plot_regimes(const PlotContext *plot, const SeriesRows *rows, StepRange period);

/* Returns the default number of steps that plot_forecast shows before the issue time. */
extern int plot_get_history_steps(const PlotContext *plot);

extern void plot_forecast(const PlotContext *plot, const SeriesRows *rows, StepRange period);
extern void plot_fit(const PlotContext *plot, const SeriesRows *rows, StepRange period);
extern void plot_event(const PlotContext *plot, const SeriesRows *rows, StepRange period);

#endif
