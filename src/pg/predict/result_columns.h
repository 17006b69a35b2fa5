/*
 * result_columns.h
 *		Columns that the results of the forecasting functions share.
 */
#ifndef FLOOD_RESULT_COLUMNS_H
#define FLOOD_RESULT_COLUMNS_H

#include "pg/catalog/model_lookup.h"
#include "pg/common/datum_list.h"
#include "pg/time/time_grid.h"

/* The status of a series that has no issue time. */
#define STATUS_NO_ROWS "no observations"

/* Formats a bit mask of StatusFlag as "ok" or a list such as "stale target, gaps". */
extern char *format_status(int status_flags);

/* Adds the series' name, or NULL for a model without a series column. */
extern void row_add_series(DatumList *row, const Model *model, const char *series);

/* Adds the time of step_index as a timestamptz. */
extern void row_add_step_time(DatumList *row, const TimeGrid *time_grid, int64 step_index);

#endif
