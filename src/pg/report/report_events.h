/*
 * report_events.h
 *		The report's summary of the hits, misses and false alarms in the held-out rows.
 */
#ifndef FLOOD_REPORT_EVENTS_H
#define FLOOD_REPORT_EVENTS_H

#include "pg/report/plot_context.h"

/* Adds nothing if no series of rows has a threshold for plot->level. */
extern void report_add_events(const PlotContext *plot, const ForecastRows *rows);

#endif
