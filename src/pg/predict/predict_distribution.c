/*
 * predict_distribution.c
 *		The table functions flood_predict_quantiles, flood_sample_paths and flood_predict_summary.
 */
#include "postgres.h"

#include "forecast/analysis/sample_paths.h"
#include "math/normal.h"
#include "pg/predict/forecast_writer.h"

#define MAX_QUANTILE_COUNT 1000
#define DEFAULT_PATH_COUNT 100
#define MAX_PATH_COUNT 100000

/* Argument positions. Each function has series, as_of and since in a row. */
#define ARG_MODEL 0
#define ARG_QUANTILES 1
#define ARG_QUANTILES_SERIES 2
#define ARG_PATH_COUNT 1
#define ARG_PATHS_SERIES 2
#define ARG_PATHS_SEED 5
#define ARG_SUMMARY_SERIES 1
#define ARG_SUMMARY_COVERAGE 4

typedef struct QuantileLevels
{
	int count;
	const double *probabilities;
	double z[MAX_QUANTILE_COUNT];
} QuantileLevels;

typedef struct PathRequest
{
	int count;
	int64 seed;
} PathRequest;

/* Outputs the forecasts of the model's stored queries that the arguments from series_index select.
 */
static Datum
return_forecasts(FunctionCallInfo fcinfo, int series_index,
				 void (*put_forecast)(ForecastWriter *, const Forecast *), void *state)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	ForecastWriter writer = {.fcinfo = fcinfo,
							 .source = forecast_source_open(model, NULL, NULL),
							 .put_forecast = put_forecast,
							 .state = state};

	forecast_writer_run(&writer,
						predict_get_issue_request(fcinfo, series_index, writer.source->time_grid));
	return (Datum) 0;
}

static void
parse_quantile_levels(FunctionCallInfo fcinfo, QuantileLevels *levels)
{
	static const double default_probabilities[] = {0.05, 0.25, 0.5, 0.75, 0.95};

	levels->count = lengthof(default_probabilities);
	levels->probabilities = default_probabilities;
	if (!PG_ARGISNULL(ARG_QUANTILES))
	{
		ArrayType *array = PG_GETARG_ARRAYTYPE_P(ARG_QUANTILES);

		argument_reject_null(array_contains_nulls(array), "an element of quantiles");
		levels->count = argument_check_range("the number of quantiles",
											 ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)),
											 MAX_QUANTILE_COUNT, "");
		levels->probabilities = (const double *) ARR_DATA_PTR(array);
	}
	for (int i = 0; i < levels->count; i++)
		levels->z[i] = normal_quantile(
			predict_check_probability(levels->probabilities[i], "each element of quantiles"));
}

static void
put_quantiles(ForecastWriter *writer, const Forecast *forecast)
{
	const QuantileLevels *levels = writer->state;

	for (int lead = 1; lead <= forecast->head->horizon; lead++)
		for (int i = 0; i < levels->count; i++)
		{
			DatumList *row = forecast_writer_begin_row(writer, forecast);

			forecast_writer_add_lead(writer, forecast, lead);
			datum_list_add_float(row, levels->probabilities[i]);
			datum_list_add_float(row, forecast_get_open_quantile(forecast, lead, levels->z[i]));
			datum_list_put_row(writer->fcinfo, row);
		}
}

PG_FUNCTION_INFO_V1(flood_predict_quantiles);
Datum
flood_predict_quantiles(PG_FUNCTION_ARGS)
{
	QuantileLevels levels;

	parse_quantile_levels(fcinfo, &levels);
	return return_forecasts(fcinfo, ARG_QUANTILES_SERIES, put_quantiles, &levels);
}

static void
put_paths(ForecastWriter *writer, const Forecast *forecast)
{
	const PathRequest *request = writer->state;
	PathSampler sampler;
	double values[MAX_HORIZON] = {0};

	path_sampler_open(&sampler, forecast, request->seed);
	for (int path = 1; path <= request->count; path++)
	{
		path_sampler_next(&sampler, values);
		for (int lead = 1; lead <= forecast->head->horizon; lead++)
		{
			DatumList *row = forecast_writer_begin_row(writer, forecast);

			datum_list_add_int(row, path);
			forecast_writer_add_lead(writer, forecast, lead);
			datum_list_add_float(row, values[lead - 1]);
			datum_list_put_row(writer->fcinfo, row);
		}
	}
}

PG_FUNCTION_INFO_V1(flood_sample_paths);
Datum
flood_sample_paths(PG_FUNCTION_ARGS)
{
	PathRequest request = {argument_get_count(fcinfo, ARG_PATH_COUNT, "path_count",
											  DEFAULT_PATH_COUNT, MAX_PATH_COUNT),
						   PG_ARGISNULL(ARG_PATHS_SEED) ? 0 : PG_GETARG_INT64(ARG_PATHS_SEED)};

	return return_forecasts(fcinfo, ARG_PATHS_SERIES, put_paths, &request);
}

static void
put_summary(ForecastWriter *writer, const Forecast *forecast)
{
	HorizonSummary summary = forecast_summarize_horizon(forecast, *(const double *) writer->state);
	const int64 steps[] = {summary.peak_step, summary.earliest_peak_step, summary.latest_peak_step};
	DatumList *row = forecast_writer_begin_row(writer, forecast);

	datum_list_add_float(row, summary.peak);
	datum_list_add_float(row, summary.peak_interval.lower_bound);
	datum_list_add_float(row, summary.peak_interval.upper_bound);
	for (size_t i = 0; i < lengthof(steps); i++)
		forecast_writer_add_time(writer, steps[i], isnan(summary.peak));
	datum_list_add_float(row, summary.total);
	datum_list_add_float(row, summary.total_lower_bound);
	datum_list_add_float(row, summary.total_upper_bound);
	datum_list_add(row, TEXTOID, writer->status, false);
	datum_list_put_row(writer->fcinfo, row);
}

PG_FUNCTION_INFO_V1(flood_predict_summary);
Datum
flood_predict_summary(PG_FUNCTION_ARGS)
{
	double coverage = predict_get_coverage_argument(fcinfo, ARG_SUMMARY_COVERAGE);

	return return_forecasts(fcinfo, ARG_SUMMARY_SERIES, put_summary, &coverage);
}
