/*
 * plot_forecast.c
 *		The plot of a series' latest forecast.
 */
#include "postgres.h"

#include "forecast/analysis/peak_distribution.h"
#include "math/normal.h"
#include "pg/predict/result_columns.h"
#include "pg/report/plot.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_hydrograph.h"
#include "pg/report/risk_ranking.h"

#define MIN_HISTORY_STEPS 30

/* Adds to band the forecast's quantiles at the standard normal scores -z and z. */
static void
add_bounds(Layer *band, double x, const Forecast *forecast, int lead, double z)
{
	layer_add(band, x, forecast_get_open_quantile(forecast, lead, -z));
	layer_add(band, x, forecast_get_open_quantile(forecast, lead, z));
}

static void
add_forecast(const PlotContext *plot, Chart *chart, const Forecast *forecast)
{
	Layer *mean = chart_add_layer(chart, (Style){SHAPE_LINE, COLOR_BLUE, 2.2}, "forecast (mean)");
	Layer *outer_band = chart_add_layer(chart, STYLE_OUTER_BAND, "90% range");
	Layer *inner_band =
		chart_add_layer(chart, (Style){.shape = SHAPE_BAND, .color = "#94c4e6"}, "50% range");

	if (forecast->observed_step == forecast->step_index)
		for (Layer *layer = mean; layer != NULL; layer = layer->next)
			layer_add(layer, plot_get_x(plot, forecast->step_index), forecast->observed);
	for (int lead = 1; lead <= plot->model->forecaster->horizon; lead++)
	{
		double x = plot_get_x(plot, forecast->step_index + lead);

		layer_add(mean, x, forecast_get_open_mean(forecast, lead));
		add_bounds(outer_band, x, forecast, lead, normal_get_interval_z(DEFAULT_COVERAGE));
		add_bounds(inner_band, x, forecast, lead, normal_get_interval_z(0.5));
	}
}

/* The dot is at the peak that flood.risk reports, and the range is that of the maximum or minimum.
 */
static void
add_peak_label(const PlotContext *plot, Chart *chart, const char *series, const Forecast *forecast)
{
	Direction direction = risk_choose_direction(risk_evaluate_levels(plot, series, forecast));
	bool is_below = direction == DIRECTION_BELOW;
	ForecastPeak peak = forecast_find_peak(forecast, direction);

	if (isnan(peak.value))
		return;
	chart_add_annotation(
		chart,
		(Annotation){.at = {plot_get_x(plot, peak.step_index), peak.value},
					 .color = COLOR_BLUE,
					 .text = psprintf("%s %s, %s", is_below ? "trough" : "peak",
									  plot_format_value(plot, peak.value, 3),
									  plot_format_short_date(plot, peak.step_index)),
					 .detail = psprintf("%s %s (90%%)", is_below ? "minimum" : "maximum",
										risk_format_peak_interval(plot, forecast, direction))});
}

/* Draws what was observed after the issue time of a past forecast. Returns whether there is any. */
static bool
add_outcomes(const PlotContext *plot, Chart *chart, const Series *series, int64 issue_step)
{
	int64 last_step = issue_step + plot->model->forecaster->horizon;

	if (score_count_targets(series, issue_step + 1, last_step) == 0)
		return false;

	RowCleaner cleaner = forecast_source_clean(plot->source, series, DATUM_AS_OBSERVED);

	hydrograph_add_observations(
		plot,
		chart_add_layer(chart, (Style){SHAPE_DASHES, COLOR_SECONDARY_TEXT, 1.8}, "observed later"),
		&cleaner.rows, issue_step, last_step);
	return true;
}

static const char *
describe_levels(const PlotContext *plot, bool has_levels)
{
	if (has_levels)
		return psprintf(" Chances are of passing each level at any time within %s.",
						plot_format_steps(plot, plot->model->forecaster->horizon));
	return plot->is_river ? " No level has a value here: flood_set_threshold sets one." : "";
}

int
plot_get_history_steps(const PlotContext *plot)
{
	return Max(3 * plot->model->forecaster->horizon, MIN_HISTORY_STEPS);
}

void
plot_forecast(const PlotContext *plot, const SeriesRows *rows, StepRange period)
{
	const Series *series = &rows->series;
	int horizon = plot->model->forecaster->horizon;
	int64 issue_step = rows->last_issue;
	Series history = series_truncate(series, issue_step);
	RowCleaner cleaner = forecast_source_clean(plot->source, &history, DATUM_NEWEST);

	if (!series_rows_has_issues(rows))
	{
		chart_draw(plot->markup, hydrograph_create(plot, "Forecast", &cleaner, 1, 0, 0));
		return;
	}

	const Forecast *forecast = risk_forecast_last_issue(plot, rows);
	bool has_target = (forecast->status_flags & FLAG_NO_TARGET) == 0;
	int64 first_step =
		step_range_has_start(period) ? period.first : issue_step - plot_get_history_steps(plot);
	Chart *chart = hydrograph_create(plot, "Forecast", &cleaner,
									 Max(first_step, series_get_row(series, 0)->step_index),
									 issue_step, issue_step + horizon);

	hydrograph_add_levels(plot, chart, series->name, has_target ? forecast : NULL);
	chart->heading.lines[0] = psprintf("Issued %s.%s", plot_format_date(plot, issue_step),
									   describe_levels(plot, chart->annotation_count > 0));

	bool has_outcomes = add_outcomes(plot, chart, series, issue_step);

	if ((forecast->status_flags | rows->status_flags) != 0)
		chart->heading.lines[1] =
			psprintf("Caution: %s.", format_status(forecast->status_flags | rows->status_flags));
	else if (forecast_source_reads_future_rows(plot->source) && has_outcomes)
		chart->heading.lines[1] =
			psprintf("A hindcast, given %s.", plot_get_future_inputs_name(plot));
	hydrograph_add_shading(
		chart_add_layer(chart, (Style){.shape = SHAPE_SHADE, .color = "#f4f4f4"}, NULL),
		plot_get_x(plot, issue_step), INFINITY);
	hydrograph_add_future_rain(plot, chart, rows, forecast);
	if (has_target)
	{
		add_forecast(plot, chart, forecast);
		add_peak_label(plot, chart, series->name, forecast);
	}
	chart_draw(plot->markup, chart);
}
