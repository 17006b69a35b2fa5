/*
 * predict_arguments.h
 *		Parsing the arguments that the forecasting functions share.
 */
#ifndef FLOOD_PREDICT_ARGUMENTS_H
#define FLOOD_PREDICT_ARGUMENTS_H

#include <math.h>

#include "fmgr.h"

#include "pg/catalog/thresholds.h"
#include "pg/common/arguments.h"
#include "pg/predict/lookback_loader.h"

/* The threshold of a call: a level of the model, whose value one for all series may replace. */
typedef struct ThresholdArgument
{
	const Level *level;
	double value; /* NaN for the level's own */
} ThresholdArgument;

/* Reads the level name at argument level_index and the float8 threshold that follows it. */
extern ThresholdArgument predict_get_threshold_argument(FunctionCallInfo fcinfo, int level_index,
														const Model *model);

/* Returns the threshold for series. A given value has the direction of the level. */
extern Threshold predict_resolve_threshold(const ThresholdArgument *threshold_argument,
										   const char *series);

/* These return the value if it is valid, and otherwise raise an error that names the argument. */
extern double predict_check_threshold(double threshold);
extern double predict_check_probability(double probability, const char *argument);

/* Returns DEFAULT_COVERAGE for NULL. */
extern double predict_get_coverage_argument(FunctionCallInfo fcinfo, int index);

/* Requests the issue times up to the timestamptz argument at as_of_index; NULL is unbounded. */
extern LoadRequest predict_get_as_of_request(FunctionCallInfo fcinfo, int as_of_index,
											 const TimeGrid *time_grid);

/*
 * Requests the issue times between two timestamptz arguments; NULL is unbounded. end_name is the
 * SQL name of the second, for error messages.
 */
extern LoadRequest predict_get_range_request(FunctionCallInfo fcinfo, int since_index,
											 int end_index, const char *end_name,
											 const TimeGrid *time_grid);

/* Requests the forecasts that arguments series, as_of and since select, in a row from series_index.
 */
extern LoadRequest predict_get_issue_request(FunctionCallInfo fcinfo, int series_index,
											 const TimeGrid *time_grid);

#endif
