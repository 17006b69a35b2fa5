/*
 * weather_correction_fit.c
 *		Regressing each future covariate's observations on the runs, over all series.
 */
#include "forecast/fitting/weather_correction_fit.h"

#include "forecast/config/defaults.h"
#include "math/paired_moments.h"

/* moments has one entry for each column and lead. */
static void
add_run(const Series *series, const Series *run, const ColumnScaler *scalers,
		PairedMoments *moments)
{
	for (size_t lead = 0; lead < run->row_count; lead++)
	{
		const Row *row = series_get_row(run, lead);

		for (int column = 1; column < series->column_count; column++)
		{
			const ColumnScaler *scaler = &scalers[column];
			float forecast = column_scaler_apply(scaler, row->values[column]);
			float observed = isnan(forecast)
								 ? NAN
								 : column_scaler_apply(
									   scaler, series_get_value(series, row->step_index, column));

			if (!isnan(observed))
				moments_add(&moments[column * run->row_count + lead], observed - scaler->mean,
							forecast - scaler->mean);
		}
	}
}

/* The values are in standard deviations, so each prior run adds 1 to both sums of products. */
static WeatherCorrection
solve_regression(const PairedMoments *moments)
{
	double gain = fmax(0, (moments->cross_products + WEATHER_CORRECTION_PRIOR_COUNT) /
							  (moments->forecast_squares + WEATHER_CORRECTION_PRIOR_COUNT));
	double offset = (moments->observed_mean - gain * moments->forecast_mean) * moments->count /
					(moments->count + WEATHER_CORRECTION_PRIOR_COUNT);

	return (WeatherCorrection){(float) offset, (float) gain};
}

void
fit_weather_corrections(const Runtime *runtime, Forecaster *model, const Dataset *data)
{
	size_t count = (size_t) model->spec.column_count * model->horizon;

	model->archived_run_count = dataset_count_archived_runs(data);
	if (model->archived_run_count == 0)
		return;

	PairedMoments *moments = runtime->allocate(count, sizeof(PairedMoments));

	for (int i = 0; i < data->series_count; i++)
	{
		const SeriesParameters *parameters = forecaster_find_series(model, data->series[i].name);
		const Series *series = &data->series[i];

		for (size_t index = 0; parameters != NULL && index < series->archive.run_count; index++)
		{
			Series run = series_get_archived_run(series, model->horizon, index);

			runtime->check_interrupt();
			add_run(series, &run, parameters->scalers, moments);
		}
	}
	model->spec.weather_corrections = runtime->allocate(count, sizeof(WeatherCorrection));
	for (size_t i = 0; i < count; i++)
		model->spec.weather_corrections[i] = solve_regression(&moments[i]);
	runtime->release(moments);
}
