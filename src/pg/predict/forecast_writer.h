/*
 * forecast_writer.h
 *		The loop over series and forecasts that the forecasting table functions share.
 */
#ifndef FLOOD_FORECAST_WRITER_H
#define FLOOD_FORECAST_WRITER_H

#include "pg/predict/predict_arguments.h"
#include "pg/predict/result_columns.h"

typedef struct ForecastWriter ForecastWriter;

struct ForecastWriter
{
	/* The caller sets these fields, and zeroes the rest. */
	FunctionCallInfo fcinfo;
	const ForecastSource *source;
	void (*put_forecast)(ForecastWriter *writer, const Forecast *forecast);
	void *state;

	/* Optional. For a series without issue times, it may add the first columns of its row. */
	void (*open_series)(ForecastWriter *writer, const SeriesRows *rows);

	DatumList row; /* its first column, the series, is kept between rows */
	Datum status;  /* of the current forecast */
	int status_flags;
	struct StepTimes *time_cache; /* indexed by step index modulo (horizon + 1) */
};

/*
 * Materializes the requested forecasts as the function's result, and closes the source. A series
 * without an issue time gets one row of NULLs, with a status if the last column is text.
 */
extern void forecast_writer_run(ForecastWriter *writer, LoadRequest request);

/* Starts a row with columns series and issued_at. */
extern DatumList *forecast_writer_begin_row(ForecastWriter *writer, const Forecast *forecast);

/* Adds columns valid_at, valid_local and lead. */
extern void forecast_writer_add_lead(ForecastWriter *writer, const Forecast *forecast, int lead);

/* Adds the time of step_index as a timestamptz. */
extern void forecast_writer_add_time(ForecastWriter *writer, int64 step_index, bool is_null);

/* Adds NULLs until the row has column_count columns. */
extern void forecast_writer_pad_row(ForecastWriter *writer, int column_count);

#endif
