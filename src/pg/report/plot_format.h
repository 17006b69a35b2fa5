/*
 * plot_format.h
 *		Formatting a model's titles, dates and values for plots.
 */
#ifndef FLOOD_PLOT_FORMAT_H
#define FLOOD_PLOT_FORMAT_H

#include "pg/report/plot_context.h"

extern const char *plot_get_target_name(const PlotContext *plot);

/* Returns the name of the series or, without a series column, of the model. */
extern const char *plot_get_series_name(const PlotContext *plot, const SeriesRows *rows);

/* Returns the words for what a hindcast knew in advance: weather, or else inputs. */
extern const char *plot_get_future_inputs_name(const PlotContext *plot);

/* Returns "kind: series (model)", or "kind: model" if series is NULL or empty. */
extern char *plot_format_title(const PlotContext *plot, const char *kind, const char *series);
extern char *plot_format_date(const PlotContext *plot, int64 step_index);

/* Omits the year if the step is shorter than a month. */
extern char *plot_format_short_date(const PlotContext *plot, int64 step_index);

/* Formats step_count steps as a duration, such as "3 days". */
extern char *plot_format_steps(const PlotContext *plot, int64 step_count);

/*
 * Returns the scale against which changes in a target value are measured: abs(value), clamped to
 * between 1e-5 and 1 times the target's range.
 */
extern double plot_get_magnitude(const PlotContext *plot, double value);

/* Formats a target value with the given number of significant digits of its magnitude. */
extern char *plot_format_value(const PlotContext *plot, double value, int digits);

/* Formats score with two decimals, or as "n/a" if it is NaN. */
extern char *plot_format_score(double score);

/* Returns the color of a level's rank, blended with white. It is gray if level is NULL. */
extern char *plot_format_level_color(const LevelRisk *level, double opacity);

#endif
