/*
 * river_window.c
 *		Converting a dense window to RiverDays, and keeping its signature sums current.
 */
#include "forecast/features/river_window.h"

#include "forecast/data/units.h"
#include "math/min_max.h"

static float
convert_value(const DenseWindow *window, int column, float centered)
{
	const ColumnScaler *scaler = &window->series_parameters->scalers[column];
	double value = convert_to_standard_unit(window->spec->properties[column].unit,
											column_scaler_invert(scaler, centered + scaler->mean));

	return (float) (value > MAX_SCALED ? MAX_SCALED : value < -MAX_SCALED ? -MAX_SCALED : value);
}

/* Returns a past day's weather if future is NULL, and otherwise that of lead index. */
static RiverWeather
get_weather(const DenseWindow *window, const FeatureContext *future, int index)
{
	RiverWeather weather = {0, NAN};
	int rain_count = 0;

	for (int column = 1; column < window->spec->column_count; column++)
	{
		Unit unit = window->spec->properties[column].unit;
		float value =
			future
				? future->future_values[feature_context_get_future_offset(future, column) + index]
				: window->columns[column].scaled[index];

		if (unit == UNIT_UNKNOWN || isnan(value))
			continue;
		if (is_temperature_unit(unit))
			weather.temperature = convert_value(window, column, value);
		else
		{
			weather.rain += convert_value(window, column, value);
			rain_count++;
		}
	}
	weather.rain = rain_count > 0 ? weather.rain / (float) rain_count : NAN;
	return weather;
}

/* Whether missing temperatures can be imputed from an annual cycle that was fitted to this series.
 */
static bool
has_temperature_climatology(const DenseWindow *window)
{
	const SeriesParameters *parameters = window->series_parameters;

	return window->spec->has_runoff_model && parameters->signature_sums != NULL &&
		   is_temperature_unit(window->spec->properties[window->spec->temperature_column].unit) &&
		   parameters->runoff_model->climatology[1] != 0;
}

static void
simulate_days(DenseWindow *window)
{
	const float *centered = window->columns[TARGET_COLUMN].scaled;
	float mean = window->series_parameters->scalers[TARGET_COLUMN].mean;

	for (int i = 0; i < window->length; i++)
	{
		runtime_poll_interrupt(window->runtime, (size_t) i);
		window->river_days[i].flow = centered[i] + mean < 0 ? 0 : centered[i] + mean;
		window->river_days[i].weather = get_weather(window, NULL, i);
		if (isnan(window->river_days[i].weather.temperature) && has_temperature_climatology(window))
			window->river_days[i].weather.temperature =
				convert_value(window, window->spec->temperature_column,
							  dense_window_get_forcing(window, i, NULL).temperature);
	}
	river_days_simulate(window->river_days, window->length);
}

/* Returns the last index that the stored sums cover. */
static int
find_stored_index(const DenseWindow *window)
{
	const SeriesParameters *parameters = window->series_parameters;

	if (parameters->signature_sums == NULL || parameters->signature_step < window->first_step)
		return -1;
	return (int) step_min(parameters->signature_step - window->first_step, window->length);
}

RiverIssue
river_window_get_issue(const FeatureContext *context)
{
	DenseWindow *window = context->window;
	const SignatureSums *stored_sums = window->series_parameters->signature_sums;
	RiverIssue issue = {.days = window->river_days,
						.issue_index = context->issue_index,
						.latest_index = context->latest_indexes[TARGET_COLUMN],
						.sums = &window->signature_sums};
	int stored_index = find_stored_index(window);
	int last_index = int_max(stored_index, issue.latest_index);

	if (window->summed_index == RIVER_NOT_SIMULATED)
		simulate_days(window);
	if (window->summed_index == RIVER_NOT_SIMULATED || window->summed_index > last_index)
	{
		window->signature_sums = stored_sums ? *stored_sums : (SignatureSums){0};
		window->summed_index = stored_index;
	}
	signature_sums_add(&window->signature_sums, issue.days, window->summed_index + 1, last_index);
	window->summed_index = last_index;
	for (int lead = 1; lead <= RIVER_HORIZON; lead++)
		issue.future[lead - 1] = lead <= window->spec->horizon ? get_weather(window, context, lead)
															   : (RiverWeather){NAN, NAN};
	return issue;
}

void
river_add_signatures(const Runtime *runtime, const FeatureSpec *spec, const Timeline *timeline,
					 const Series *series, SeriesParameters *parameters)
{
	DenseWindow *window = dense_window_create(runtime, spec, timeline);
	int64_t last_step = parameters->last_step;

	for (size_t row = series_seek(series, parameters->signature_step + 1);
		 row < series_seek(series, last_step + 1);)
	{
		int64_t first = series_get_row(series, row)->step_index;
		int64_t last = step_min(last_step, dense_window_get_last_issue(spec, first));
		int64_t start = dense_window_get_first_step(spec, first);

		dense_window_load_rows(window, series, parameters, start, (int) (last - start) + 1);
		simulate_days(window);
		signature_sums_add(parameters->signature_sums, window->river_days, (int) (first - start),
						   window->length - 1);
		row = series_seek(series, last + 1);
	}
	dense_window_release(window);
	parameters->signature_step = last_step;
}
