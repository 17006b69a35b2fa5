/*
 * issue_rows.h
 *		Building the archive rows for each series' latest forecast.
 */
#ifndef FLOOD_ISSUE_ROWS_H
#define FLOOD_ISSUE_ROWS_H

#include "pg/operations/archive_writer.h"
#include "pg/predict/lookback_loader.h"

/* Returns the request for the rows that flood_issue reads. */
extern LoadRequest issue_create_request(const ForecastSource *source);

/*
 * Forecasts the series of plan, whose request is from issue_create_request, and adds the new
 * forecasts to archive. Returns the number of series that have a forecast, new or not.
 */
extern int issue_add_rows(const LoadPlan *plan, Archive *archive);

#endif
