/*
 * return_levels.h
 *		Estimating a model's return levels from the history of its target.
 */
#ifndef FLOOD_RETURN_LEVELS_H
#define FLOOD_RETURN_LEVELS_H

#include "forecast/analysis/threshold.h"
#include "pg/catalog/model_lookup.h"

/* Raises an error that names argument_name unless years is finite and greater than 1. */
extern void return_levels_check_period(double years, const char *argument_name);

/* Returns the reason why level, the estimate for a return period of years, is NaN; else NULL. */
extern const char *return_levels_explain_null(double level, double years, double history_years);

/*
 * Loads only the target column from the stored query, for one series or for all if series is NULL.
 * The caller must pass the result to spill_release.
 */
extern Dataset *return_levels_load(const Model *model, const char *series);

/*
 * Estimates two_year_flow and history_years for each trained series of a river model. A series that
 * is flagged in is_series_suspect, which may be NULL, keeps the estimate that it has.
 */
extern void return_levels_update_defaults(Forecaster *forecaster, const Dataset *data,
										  const bool *is_series_suspect);

/*
 * Stores each series' return levels for periods in flood.return_level. An existing non-NULL value
 * is overwritten only if should_replace. Returns the number of levels that could not be estimated.
 */
extern int return_levels_store(const char *model, const Dataset *data, ArrayType *periods,
							   Direction direction, bool should_replace);

#endif
