/*
 * plot_hydrograph.c
 *		A chart of one series over time, with its observations, rain and thresholds.
 */
#include "postgres.h"

#include "pg/common/server_runtime.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_hydrograph.h"
#include "pg/report/risk_ranking.h"

#define COLOR_EXCLUDED "#f2b8d4"

static const ColumnSpec *
get_column_spec(const PlotContext *plot, int column)
{
	return &plot->model->forecaster->schema.columns[column];
}

/*
 * Returns the mean of the rain columns at step_index over series_count series; NaN if all are
 * missing.
 */
static double
get_mean_rain(const PlotContext *plot, const Series *series, int series_count, int64 step_index)
{
	double sum = 0;
	int count = 0;
	ListCell *cell;

	for (int i = 0; i < series_count; i++)
		foreach (cell, plot->rain_columns)
		{
			double rain = series_get_value(&series[i], step_index, lfirst_int(cell));

			sum += isnan(rain) ? 0 : rain;
			count += !isnan(rain);
		}
	return count > 0 ? sum / count : NAN;
}

static Layer *
add_rain_layer(const PlotContext *plot, Chart *chart, const char *color, const char *label)
{
	return chart_add_layer(
		chart, (Style){SHAPE_BARS, color, plot->source->timeline.step_days, true}, label);
}

void
hydrograph_add_shading(Layer *shade, double from_x, double to_x)
{
	layer_break(shade);
	layer_add(shade, Max(from_x, shade->first_x), 0);
	layer_add(shade, Min(to_x, shade->last_x), 0);
}

/* Returns the sampling interval of column in series, in steps. */
static int64
get_sampling_steps(const PlotContext *plot, const Series *series, int column)
{
	const Schema *schema = &plot->model->forecaster->schema;

	return Max(
		1, llround((double) schema_get_sampling_interval(&schema->columns[column], series->name) /
				   (double) grid_get_step_length(&schema->grid)));
}

/* Shades the steps with missing rain, to distinguish them from zero rain. */
static void
add_rain(const PlotContext *plot, Chart *chart, const Series *series, int64 first_step,
		 int64 last_step)
{
	int column = linitial_int(plot->rain_columns);
	int count = list_length(plot->rain_columns);
	Layer *bars = add_rain_layer(plot, chart, COLOR_GREEN,
								 count > 1 ? psprintf("mean of %d rain columns", count)
										   : get_column_spec(plot, column)->name);
	Layer *missing = chart_add_layer(chart, (Style){SHAPE_SHADE, "#ccc", 0, true}, "rain missing");
	double half_step_days = plot->source->timeline.step_days / 2;
	size_t end = series_seek(series, last_step + 1);
	int64 sampling_steps = get_sampling_steps(plot, series, column);
	int64 previous_step = first_step - 1;

	for (size_t i = series_seek(series, first_step); i <= end; i++)
	{
		int64 step_index = i < end ? series_get_row(series, i)->step_index : last_step + 1;
		double rain = i < end ? get_mean_rain(plot, series, 1, step_index) : NAN;

		runtime_poll_interrupt(&server_runtime, i);
		if (i < end && isnan(rain))
			continue;
		if (step_index > previous_step + sampling_steps)
			hydrograph_add_shading(missing, plot_get_x(plot, previous_step) + half_step_days,
								   plot_get_x(plot, step_index) - half_step_days);
		layer_add(bars, plot_get_x(plot, step_index), rain);
		previous_step = step_index;
	}
	chart->top_panel_title = "rain";
}

void
hydrograph_add_future_rain(const PlotContext *plot, Chart *chart, const SeriesRows *rows,
						   const Forecast *forecast)
{
	const Forecaster *model = plot->model->forecaster;
	WeatherRun run = {.member_count = forecast_source_reads_future_rows(plot->source),
					  .members = unconstify(Series *, forecast->rows)};
	Layer *bars = add_rain_layer(plot, chart, "#8fd3bd", "rain expected");
	ListCell *cell;

	foreach (cell, plot->rain_columns)
		if (get_column_spec(plot, lfirst_int(cell))->role != ROLE_FUTURE_COVARIATE)
			return;
	if (forecast->weather_run >= 0)
		run = *weather_get_run(rows->weather, forecast->weather_run);
	for (int64 step_index = forecast->step_index + 1;
		 step_index <= forecast->step_index + model->horizon; step_index++)
		layer_add(bars, plot_get_x(plot, step_index),
				  get_mean_rain(plot, run.members, run.member_count, step_index));
}

void
hydrograph_add_observations(const PlotContext *plot, Layer *line, const Series *series,
							int64 first_step, int64 last_step)
{
	size_t end = series_seek(series, last_step + 1);
	int64 sampling_steps = get_sampling_steps(plot, series, TARGET_COLUMN);
	int64 previous_step = first_step;

	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		const Row *row = series_get_row(series, i);

		runtime_poll_interrupt(&server_runtime, i);
		if (isnan(row->values[TARGET_COLUMN]))
			continue;
		if (row->step_index > previous_step + sampling_steps)
			layer_break(line);
		layer_add(line, plot_get_x(plot, row->step_index), row->values[TARGET_COLUMN]);
		previous_step = row->step_index;
	}
}

/* Shades the steps whose target or rain was excluded, since such values may be off any scale. */
static void
add_exclusions(const PlotContext *plot, Chart *chart, const FaultList *faults, int64 last_step)
{
	double half_step_days = plot->source->timeline.step_days / 2;
	const char *label = "excluded as faulty";

	for (int is_rain = 0; is_rain < 2; is_rain++)
	{
		Layer *shade =
			chart_add_layer(chart, (Style){SHAPE_SHADE, COLOR_EXCLUDED, 0, is_rain}, label);

		FOR_EACH_FAULT(fault, faults)
		{
			double from_x = plot_get_x(plot, fault->steps.first) - half_step_days;
			double to_x = plot_get_x(plot, Min(fault->steps.last, last_step)) + half_step_days;

			if (fault->is_excluded && fault_is_known(fault, MAX_STEP_INDEX) &&
				to_x > Max(from_x, shade->first_x) && from_x < shade->last_x &&
				(is_rain ? list_member_int(plot->rain_columns, fault->column)
						 : fault->column == TARGET_COLUMN))
				hydrograph_add_shading(shade, from_x, to_x);
		}
		label = layer_is_empty(shade) ? label : NULL;
	}
}

Chart *
hydrograph_create(const PlotContext *plot, const char *kind, const RowCleaner *cleaner,
				  int64 first_step, int64 last_observed_step, int64 last_step)
{
	const Series *series = &cleaner->rows;
	const Forecaster *model = plot->model->forecaster;
	const ColumnSpec *target = get_column_spec(plot, TARGET_COLUMN);
	ValueRange range = cleaner->limits ? cleaner->limits->columns[TARGET_COLUMN].range
									   : (ValueRange){target->min, target->max};
	bool is_empty = first_step > last_step;
	double half_step_days = plot->source->timeline.step_days / 2;
	Chart *chart = chart_create(&server_runtime, AXIS_DATES,
								plot_get_x(plot, is_empty ? 0 : first_step) - half_step_days,
								plot_get_x(plot, is_empty ? 0 : last_step) + half_step_days);

	chart->heading.title = plot_format_title(plot, kind, series->name);
	chart->empty_message = "There are no observations in this period.";
	chart->y_title = target->name;
	if (plot->source->timeline.step_days < 1)
		chart->time_zone_label = model->schema.time_zone;

	/* The y axis starts at zero for a flow, but not for a water level above an arbitrary datum. */
	if (range.min >= 0 && (range.min < range.max / 4 || range.min == range.max))
		chart->y_low = 0;
	if (!is_empty)
		hydrograph_add_observations(
			plot, chart_add_layer(chart, (Style){SHAPE_LINE, COLOR_TEXT, 1.8}, "observed"), series,
			first_step, last_observed_step);
	if (!is_empty && plot->rain_columns != NIL)
		add_rain(plot, chart, series, first_step, last_observed_step);
	add_exclusions(plot, chart, &cleaner->faults, last_observed_step);
	return chart;
}

void
hydrograph_add_levels(const PlotContext *plot, Chart *chart, const char *series,
					  const Forecast *forecast)
{
	List *levels = risk_evaluate_levels(plot, series, forecast);
	ListCell *cell;

	foreach (cell, levels)
	{
		const LevelRisk *level = lfirst(cell);
		const char *color = plot_format_level_color(level, 1);

		chart_add_annotation(
			chart,
			(Annotation){true, {0, level->threshold.value}, color, risk_describe(plot, level)});
	}
}
