/*
 * predict_arguments.c
 *		Parsing the arguments that the forecasting functions share.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/predict/predict_arguments.h"

double
predict_check_threshold(double threshold)
{
	if (!isfinite(threshold))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("threshold must be finite, not %g", threshold));
	return threshold;
}

double
predict_check_probability(double probability, const char *argument)
{
	if (!(probability > 0 && probability < 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be greater than 0 and less than 1, not %g", argument, probability),
				errhint("Write 90%% as 0.9."));
	return probability;
}

double
predict_get_coverage_argument(FunctionCallInfo fcinfo, int index)
{
	return PG_ARGISNULL(index) ? DEFAULT_COVERAGE
							   : predict_check_probability(PG_GETARG_FLOAT8(index), "coverage");
}

LoadRequest
predict_get_as_of_request(FunctionCallInfo fcinfo, int as_of_index, const TimeGrid *time_grid)
{
	LoadRequest request = ALL_ISSUES;

	if (!PG_ARGISNULL(as_of_index))
	{
		request.issues.last = timestamptz_floor_step(time_grid, PG_GETARG_TIMESTAMPTZ(as_of_index));
		request.as_of = datum_to_time(time_grid, PG_GETARG_DATUM(as_of_index), TIMESTAMPTZOID);
	}
	return request;
}

LoadRequest
predict_get_range_request(FunctionCallInfo fcinfo, int since_index, int end_index,
						  const char *end_name, const TimeGrid *time_grid)
{
	TimestampTz start = PG_ARGISNULL(since_index) ? DT_NOBEGIN : PG_GETARG_TIMESTAMPTZ(since_index);
	TimestampTz end = PG_ARGISNULL(end_index) ? DT_NOEND : PG_GETARG_TIMESTAMPTZ(end_index);

	if (start > end)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("since must not be later than %s", end_name),
				errdetail("since is %s, and %s is %s.", pstrdup(timestamptz_to_str(start)),
						  end_name, pstrdup(timestamptz_to_str(end))));

	LoadRequest request = predict_get_as_of_request(fcinfo, end_index, time_grid);

	request.issues.first = timestamptz_ceil_step(time_grid, start);
	return request;
}

LoadRequest
predict_get_issue_request(FunctionCallInfo fcinfo, int series_index, const TimeGrid *time_grid)
{
	int since_index = series_index + 2;
	LoadRequest request =
		predict_get_range_request(fcinfo, since_index, series_index + 1, "as_of", time_grid);

	request.series = argument_get_text(fcinfo, series_index);
	request.is_latest_only = PG_ARGISNULL(since_index);
	if (!request.is_latest_only)
		request.as_of = DT_NOBEGIN;
	return request;
}

ThresholdArgument
predict_get_threshold_argument(FunctionCallInfo fcinfo, int level_index, const Model *model)
{
	const Level *level = level_open(model, argument_get_text(fcinfo, level_index));

	return (ThresholdArgument){level,
							   PG_ARGISNULL(level_index + 1)
								   ? NAN
								   : predict_check_threshold(PG_GETARG_FLOAT8(level_index + 1))};
}

Threshold
predict_resolve_threshold(const ThresholdArgument *threshold_argument, const char *series)
{
	Threshold threshold = level_get_threshold(threshold_argument->level, series);

	return isnan(threshold_argument->value)
			   ? threshold
			   : (Threshold){threshold_argument->value, DEFAULT_ALERT_PROBABILITY,
							 threshold.direction};
}
