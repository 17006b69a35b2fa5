/*
 * alert_marks.h
 *		Shading the periods of a series' alerts on a hydrograph, and labeling their starts.
 */
#ifndef FLOOD_ALERT_MARKS_H
#define FLOOD_ALERT_MARKS_H

#include "pg/report/plot_context.h"

typedef struct AlertMarks AlertMarks;

extern AlertMarks *alert_marks_create(const PlotContext *plot, Chart *chart, const Series *series);

/* Applies the alert rule to the next forecast of a hindcast. */
extern void alert_marks_add_forecast(AlertMarks *marks, const Forecast *forecast);

/* Adds the events of flood.alerts up to last_step. */
extern void alert_marks_add_archive(AlertMarks *marks, int64 last_step);

/* Extends an alert that is still active to last_step. */
extern void alert_marks_close(AlertMarks *marks, int64 last_step);

#endif
