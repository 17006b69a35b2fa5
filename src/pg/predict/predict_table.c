/*
 * predict_table.c
 *		The table functions flood_predict and flood_forecast.
 */
#include "postgres.h"

#include "access/xact.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "forecast/analysis/peak_distribution.h"
#include "math/normal.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/spill.h"
#include "pg/predict/forecast_writer.h"
#include "pg/training/train.h"

enum
{
	ARG_MODEL,
	ARG_SERIES,
	ARG_AS_OF,
	ARG_SINCE,
	ARG_QUERY,
	ARG_WEATHER,
	ARG_LEVEL,
	ARG_THRESHOLD,
	ARG_COVERAGE
};

/* Positions in flood_forecast. */
#define FORECAST_QUERY_INDEX 0
#define FORECAST_COVERAGE_INDEX 8

/* The number of flood_predict's result columns before threshold. */
#define THRESHOLD_COLUMN_INDEX 8

typedef struct PredictState
{
	double bound_z;

	/* NULL for flood_forecast, which has the median instead of the columns about thresholds. */
	const ThresholdArgument *threshold_argument;
	Threshold threshold; /* of the current series */
} PredictState;

static void
resolve_series_threshold(ForecastWriter *writer, const SeriesRows *rows)
{
	PredictState *state = writer->state;

	state->threshold = predict_resolve_threshold(state->threshold_argument, rows->series.name);
	if (series_rows_has_issues(rows))
		return;
	forecast_writer_pad_row(writer, THRESHOLD_COLUMN_INDEX);
	datum_list_add_float(&writer->row, state->threshold.value);
}

static void
put_forecast(ForecastWriter *writer, const Forecast *forecast)
{
	const PredictState *state = writer->state;
	Exceedance exceedances[MAX_HORIZON];

	forecast_get_crossings(forecast, forecast->head->horizon, state->threshold, exceedances);
	for (int lead = 1; lead <= forecast->head->horizon; lead++)
	{
		DatumList *row = forecast_writer_begin_row(writer, forecast);

		forecast_writer_add_lead(writer, forecast, lead);
		datum_list_add_float(row, forecast_get_open_mean(forecast, lead));
		if (state->threshold_argument == NULL)
			datum_list_add_float(row, forecast_get_open_quantile(forecast, lead, 0));
		datum_list_add_float(row, forecast_get_open_quantile(forecast, lead, -state->bound_z));
		datum_list_add_float(row, forecast_get_open_quantile(forecast, lead, state->bound_z));
		if (state->threshold_argument != NULL)
		{
			datum_list_add_float(row, state->threshold.value);
			datum_list_add_float(
				row, forecast_is_closed(forecast, lead) ? NAN : exceedances[lead - 1].at_lead);
			datum_list_add_float(row, exceedances[lead - 1].by_lead);
			forecast_writer_add_time(writer, forecast->observed_step,
									 (forecast->status_flags & FLAG_NO_TARGET) != 0);
		}
		datum_list_add(row, TEXTOID, writer->status, false);
		datum_list_put_row(writer->fcinfo, row);
	}
}

PG_FUNCTION_INFO_V1(flood_predict_table);
Datum
flood_predict_table(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	double coverage = predict_get_coverage_argument(fcinfo, ARG_COVERAGE);
	ThresholdArgument threshold_argument = predict_get_threshold_argument(fcinfo, ARG_LEVEL, model);
	PredictState state = {normal_get_interval_z(coverage), &threshold_argument, {.value = NAN}};
	ForecastWriter writer = {.fcinfo = fcinfo,
							 .source =
								 forecast_source_open(model, argument_get_text(fcinfo, ARG_QUERY),
													  argument_get_text(fcinfo, ARG_WEATHER)),
							 .put_forecast = put_forecast,
							 .state = &state,
							 .open_series = resolve_series_threshold};

	forecast_writer_run(&writer,
						predict_get_issue_request(fcinfo, ARG_SERIES, writer.source->time_grid));
	return (Datum) 0;
}

/*
 * Trains on the arguments of flood_forecast, and frees the training rows. The forecaster passes
 * through its weights, so that it is exactly the one that flood_train would have stored.
 */
static const ForecastSource *
train_transient_model(FunctionCallInfo fcinfo)
{
	MemoryContext training_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood training", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(training_context);
	TrainingRequest job = {.description = "of flood_forecast"};

	train_load_arguments(&job, fcinfo, FORECAST_QUERY_INDEX, DT_NOEND);
	train_run(&job);
	spill_release(job.data);

	bytea *weights = weights_from_forecaster(job.training.model);

	MemoryContextSwitchTo(caller_context);

	const char *query = pstrdup(job.query->spec.text);
	const char *weather = job.weather != NULL ? pstrdup(job.weather->spec.text) : NULL;
	Model *model = palloc(sizeof(Model));

	*model = (Model){.name = "flood_forecast",
					 .created_at = GetCurrentStatementStartTimestamp(),
					 .is_owner = true,
					 .forecaster = weights_to_forecaster(weights, (EncodingHints){0}),
					 .until = DT_NOEND};
	model->series_names = series_names_create(model->forecaster, NULL);
	MemoryContextDelete(training_context);
	return forecast_source_open(model, query, weather);
}

PG_FUNCTION_INFO_V1(flood_forecast);
Datum
flood_forecast(PG_FUNCTION_ARGS)
{
	double coverage = predict_get_coverage_argument(fcinfo, FORECAST_COVERAGE_INDEX);
	PredictState state = {normal_get_interval_z(coverage), NULL, {.value = NAN}};
	ForecastWriter writer = {.fcinfo = fcinfo,
							 .source = train_transient_model(fcinfo),
							 .put_forecast = put_forecast,
							 .state = &state};

	forecast_writer_run(&writer, LATEST_ISSUES);
	return (Datum) 0;
}
