/*
 * forecast_writer.c
 *		Visiting the forecasts of a call, and the columns that all its rows have.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/builtins.h"

#include "pg/common/server_runtime.h"
#include "pg/predict/forecast_writer.h"
#include "pg/predict/series_scan.h"

/*
 * The cached times of one step. A hindcast outputs each step once per lead, and time zone
 * conversion is slow.
 */
typedef struct StepTimes
{
	bool is_filled;
	int64 step_index;
	TimestampTz timestamptz;
	Timestamp local_time;
} StepTimes;

static const StepTimes *
get_step_times(ForecastWriter *writer, int64 step_index)
{
	int horizon = writer->source->model->forecaster->horizon;
	StepTimes *times =
		&writer->time_cache[(uint64) (step_index + MAX_STEP_INDEX) % (uint64) (horizon + 1)];

	if (!times->is_filled || times->step_index != step_index)
		*times =
			(StepTimes){.is_filled = true,
						.step_index = step_index,
						.timestamptz = step_to_timestamptz(writer->source->time_grid, step_index),
						.local_time = step_to_local_time(writer->source->time_grid, step_index)};
	return times;
}

static void
set_status(ForecastWriter *writer, int status_flags)
{
	if (status_flags != writer->status_flags)
	{
		char *status_text = format_status(status_flags);

		pfree(DatumGetPointer(writer->status));
		writer->status = CStringGetTextDatum(status_text);
		writer->status_flags = status_flags;
		pfree(status_text);
	}
}

void
forecast_writer_add_time(ForecastWriter *writer, int64 step_index, bool is_null)
{
	datum_list_add_timestamptz(
		&writer->row, is_null ? 0 : get_step_times(writer, step_index)->timestamptz, is_null);
}

DatumList *
forecast_writer_begin_row(ForecastWriter *writer, const Forecast *forecast)
{
	writer->row.count = 1;
	forecast_writer_add_time(writer, forecast->step_index, false);
	return &writer->row;
}

void
forecast_writer_add_lead(ForecastWriter *writer, const Forecast *forecast, int lead)
{
	const StepTimes *valid = get_step_times(writer, forecast->step_index + lead);

	datum_list_add_timestamptz(&writer->row, valid->timestamptz, false);
	datum_list_add(&writer->row, TIMESTAMPOID, TimestampGetDatum(valid->local_time), false);
	datum_list_add_int(&writer->row, lead);
}

static TupleDesc
get_result_columns(const ForecastWriter *writer)
{
	return ((const ReturnSetInfo *) writer->fcinfo->resultinfo)->setDesc;
}

void
forecast_writer_pad_row(ForecastWriter *writer, int column_count)
{
	TupleDesc columns = get_result_columns(writer);

	for (int i = writer->row.count; i < Min(column_count, columns->natts); i++)
		datum_list_add(&writer->row, TupleDescAttr(columns, i)->atttypid, 0, true);
}

static void
put_empty_series(ForecastWriter *writer)
{
	TupleDesc columns = get_result_columns(writer);
	bool has_status = TupleDescAttr(columns, columns->natts - 1)->atttypid == TEXTOID;

	forecast_writer_pad_row(writer, columns->natts - has_status);
	if (has_status)
		datum_list_add_text(&writer->row, STATUS_NO_ROWS);
	datum_list_put_row(writer->fcinfo, &writer->row);
}

static void
put_series(ForecastWriter *writer, ForecastCursor *cursor, const SeriesRows *rows)
{
	const Forecast *forecast;

	writer->row.count = 0;
	row_add_series(&writer->row, writer->source->model, rows->series.name);
	if (writer->open_series != NULL)
		writer->open_series(writer, rows);
	if (!series_rows_has_issues(rows))
	{
		put_empty_series(writer);
		return;
	}
	forecast_cursor_open(cursor, rows, rows->first_issue, rows->last_issue);
	while ((forecast = forecast_cursor_next(cursor)) != NULL)
	{
		set_status(writer, forecast->status_flags | rows->status_flags);
		writer->put_forecast(writer, forecast);
	}
}

void
forecast_writer_run(ForecastWriter *writer, LoadRequest request)
{
	const Forecaster *forecaster = writer->source->model->forecaster;
	ForecastCursor *cursor =
		forecast_cursor_create(&server_runtime, forecaster, &writer->source->timeline);
	SeriesScan *scan = series_scan_open(writer->source, request);
	const SeriesRows *rows;

	writer->time_cache = palloc0(sizeof(StepTimes) * (forecaster->horizon + 1));
	writer->status = CStringGetTextDatum(format_status(0));

	/* A lookup of the row type would leak a tuple descriptor per call until the statement ends. */
	InitMaterializedSRF(writer->fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	while ((rows = series_scan_next(scan)) != NULL)
		put_series(writer, cursor, rows);
}
