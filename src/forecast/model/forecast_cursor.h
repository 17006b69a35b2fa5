/*
 * forecast_cursor.h
 *		The issue times of a series, and a cursor over the forecasts issued at them.
 *
 * An issue time is a step with an observed target or past covariate. The caller may also advance
 * last_issue to any later row.
 */
#ifndef FLOOD_FORECAST_CURSOR_H
#define FLOOD_FORECAST_CURSOR_H

#include <stdbool.h>

#include "forecast/model/predictor.h"

/* The inputs of the forecasts of one series. */
typedef struct SeriesRows
{
	Series series;
	const Weather *weather; /* NULL without a weather query */
	int64_t first_issue;    /* above last_issue if there is nothing to forecast */
	int64_t last_issue;
	int64_t stale_from; /* step from which the last forecast is stale, or MAX_STEP_INDEX */
	int status_flags;   /* of the last forecast, in addition to those of its inputs */
} SeriesRows;

typedef struct ForecastCursor ForecastCursor;

/* Sets first_issue and last_issue to the outermost issue times from first_step to last_step. */
extern void series_rows_find_issues(SeriesRows *rows, const Schema *schema, int64_t first_step,
									int64_t last_step);

static inline bool
series_rows_has_issues(const SeriesRows *rows)
{
	return rows->first_issue <= rows->last_issue;
}

/* A cursor can be reopened for any number of series. */
extern ForecastCursor *forecast_cursor_create(const Runtime *runtime, const Forecaster *model,
											  const Timeline *timeline);

/* Opens the cursor on the issue times from first_step to last_step, and returns its predictor. */
extern Predictor *forecast_cursor_open(ForecastCursor *cursor, const SeriesRows *rows,
									   int64_t first_step, int64_t last_step);

/* Returns the next forecast, valid until the next call; NULL after the last. */
extern const Forecast *forecast_cursor_next(ForecastCursor *cursor);

#endif
