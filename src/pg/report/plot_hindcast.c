/*
 * plot_hindcast.c
 *		The plots of past forecasts against observations: kinds "fit" and "event".
 */
#include "postgres.h"

#include "forecast/analysis/peak_distribution.h"
#include "math/normal.h"
#include "pg/common/server_runtime.h"
#include "pg/report/alert_marks.h"
#include "pg/report/plot.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_hydrograph.h"
#include "pg/report/plot_query.h"
#include "pg/report/risk_ranking.h"

/* More forecast traces than this would overlap in an event plot. */
#define MAX_TRACES 40
#define MIN_EVENT_STEPS 10

/* A trace is dated if it departs from the observations by this fraction of their range. */
#define MIN_DATED_ERROR 0.05
#define MAX_DATED_TRACES 12

/*
 * Iterates over in-sample forecasts by the live model, then over the held-out period with the model
 * that was not trained on it.
 */
typedef struct Hindcast
{
	const SeriesRows *rows;
	ModelPeriod held_out; /* first_issue is MAX_STEP_INDEX if there is none */
	ForecastCursor *cursor;
	bool is_in_held_out;
} Hindcast;

/* The point at which a forecast trace is farthest from the observations, and so easiest to tell. */
typedef struct TraceLabel
{
	int64 issue;
	PlotPoint at;
	double error; /* negative until the trace has a point in the chart */
} TraceLabel;

typedef struct EventPlot
{
	const PlotContext *plot;
	const Series *series;
	Chart *chart;
	Layer *band;
	Layer *trace; /* of the current issue time; NULL if it is skipped */
	int64 issue;
	int64 traced_issue;
	int64 trace_spacing; /* minimum steps between traced issue times */
	List *trace_labels;  /* one for each trace */
	AlertMarks *alerts;
} EventPlot;

static ModelPeriod
choose_held_out_period(const PlotContext *plot, const SeriesRows *rows, int64 last_step)
{
	EvaluationPeriod period;
	ModelPeriod model_period =
		score_choose_period(&plot->evaluation_models, &rows->series, last_step, &period);

	if (period == PERIOD_ALL)
		model_period.first_issue = MAX_STEP_INDEX;
	return model_period;
}

static Hindcast
hindcast_open(const PlotContext *plot, const SeriesRows *rows, int64 first_step, int64 last_step)
{
	Hindcast hindcast = {rows, choose_held_out_period(plot, rows, last_step),
						 plot->evaluation_models.live.cursor, false};

	forecast_cursor_open(hindcast.cursor, rows, first_step,
						 Min(last_step, hindcast.held_out.first_issue - 1));
	hindcast.held_out.first_issue = Max(hindcast.held_out.first_issue, first_step);
	return hindcast;
}

static const Forecast *
hindcast_next(Hindcast *hindcast)
{
	for (;;)
	{
		const Forecast *forecast = forecast_cursor_next(hindcast->cursor);

		if (forecast != NULL && (forecast->status_flags & FLAG_NO_TARGET) != 0)
			continue;
		if (forecast != NULL || hindcast->is_in_held_out)
			return forecast;
		hindcast->is_in_held_out = true;
		hindcast->cursor = hindcast->held_out.cursor;
		forecast_cursor_open(hindcast->cursor, hindcast->rows, hindcast->held_out.first_issue,
							 hindcast->held_out.last_issue);
	}
}

static const char *
get_weather_caveat(const PlotContext *plot, const Weather *weather)
{
	bool is_undated = weather != NULL && weather->run_count > 0 &&
					  weather->runs[0].usable_from <= -MAX_STEP_INDEX;

	return is_undated || forecast_source_reads_future_rows(plot->source)
			   ? psprintf("They were given %s, so real forecasts would do worse.",
						  plot_get_future_inputs_name(plot))
			   : NULL;
}

static char *
describe_fit(const PlotContext *plot, const PairedMoments *in_sample, const PairedMoments *held_out)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "Forecasts made %s ahead.", plot_format_steps(plot, plot->lead));
	if (held_out->count > 0)
		appendStringInfo(&text, " Held-out rows: NSE %s.",
						 plot_format_score(moments_get_nse(held_out)));
	if (in_sample->count > 0)
		appendStringInfo(&text, " Rows trained on: NSE %s.",
						 plot_format_score(moments_get_nse(in_sample)));
	return text.data;
}

void
plot_fit(const PlotContext *plot, const SeriesRows *rows, StepRange period)
{
	int64 first_step = Max(period.first, rows->first_issue);
	int64 last_step = rows->last_issue;
	int lead = plot->lead;
	RowCleaner cleaner = forecast_source_clean(plot->source, &rows->series, DATUM_AS_OBSERVED);
	Chart *chart = hydrograph_create(plot, "Fit", &cleaner, first_step, last_step, last_step);
	Layer *mean = chart_add_layer(chart, (Style){SHAPE_LINE, COLOR_SKY_BLUE, 1.1}, "predicted");
	Layer *shade = chart_add_background(chart, (Style){.shape = SHAPE_SHADE, .color = "#fdf3dc"},
										"held out of training");
	Hindcast hindcast = hindcast_open(plot, rows, first_step - lead, last_step);
	PairedMoments moments[2] = {0};
	int64 previous_issue = -MAX_STEP_INDEX;
	const Forecast *forecast;

	while ((forecast = hindcast_next(&hindcast)) != NULL &&
		   forecast->step_index + lead <= last_step)
	{
		double observed =
			series_get_value(&cleaner.rows, forecast->step_index + lead, TARGET_COLUMN);
		double predicted = forecast_get_open_mean(forecast, lead);

		if (forecast->step_index > previous_issue + 1)
			layer_break(mean);
		layer_add(mean, plot_get_x(plot, forecast->step_index + lead), predicted);
		if (!isnan(observed + predicted))
			moments_add(&moments[hindcast.is_in_held_out], observed, predicted);
		previous_issue = forecast->step_index;
	}
	if (moments[1].count > 0)
		hydrograph_add_shading(shade, plot_get_x(plot, hindcast.held_out.first_issue), INFINITY);
	chart->heading.lines[0] = describe_fit(plot, &moments[0], &moments[1]);
	chart->heading.lines[1] = get_weather_caveat(plot, rows->weather);
	hydrograph_add_levels(plot, chart, rows->series.name, NULL);
	chart_draw(plot->markup, chart);
}

/* Each trace starts at the observation at its issue time. */
static void
event_begin_issue(EventPlot *event, int64 issue)
{
	if (issue > event->issue + 1)
		layer_break(event->band);
	event->issue = issue;
	event->trace = NULL;
	if (issue < event->traced_issue + event->trace_spacing)
		return;
	event->traced_issue = issue;
	event->trace =
		chart_add_layer(event->chart, (Style){SHAPE_BACKGROUND_LINE, COLOR_BLUE, 1.1},
						event->trace_labels == NIL ? "a forecast, with its issue time" : NULL);

	TraceLabel *label = palloc(sizeof(TraceLabel));

	*label = (TraceLabel){.issue = issue, .error = -1};
	event->trace_labels = lappend(event->trace_labels, label);
	layer_add(event->trace, plot_get_x(event->plot, issue),
			  series_get_value(event->series, issue, TARGET_COLUMN));
}

/* A point beyond the observations is compared with the observation at the issue time. */
static void
event_extend_trace(EventPlot *event, int64 valid_step, PlotPoint point)
{
	TraceLabel *label = llast(event->trace_labels);
	double observed = series_get_value(event->series, valid_step, TARGET_COLUMN);
	double error = fabs(
		point.y - (isnan(observed) ? series_get_value(event->series, label->issue, TARGET_COLUMN)
								   : observed));

	layer_add(event->trace, point.x, point.y);
	if (error > label->error && point.x >= event->chart->x.low && point.x <= event->chart->x.high)
		*label = (TraceLabel){label->issue, point, error};
}

static int
compare_error_descending(const ListCell *left_cell, const ListCell *right_cell)
{
	const TraceLabel *left = lfirst(left_cell);
	const TraceLabel *right = lfirst(right_cell);

	return (left->error < right->error) - (left->error > right->error);
}

/* The largest errors come first, and so get the free space. */
static void
event_date_traces(EventPlot *event)
{
	const Layer *observations = event->chart->layers;
	double min_error = fmax(0, MIN_DATED_ERROR * (observations->max_y - observations->min_y));
	ListCell *cell;

	list_sort(event->trace_labels, compare_error_descending);
	foreach (cell, event->trace_labels)
	{
		const TraceLabel *label = lfirst(cell);

		if (label->error >= min_error && foreach_current_index(cell) < MAX_DATED_TRACES)
			chart_add_annotation(event->chart, (Annotation){.at = label->at,
															.color = COLOR_BLUE,
															.text = plot_format_short_date(
																event->plot, label->issue),
															.is_optional = true});
	}
}

static void
event_add_point(EventPlot *event, int64 issue, int64 valid_step, double mean, double lower,
				double upper)
{
	double x = plot_get_x(event->plot, valid_step);

	if (issue != event->issue)
		event_begin_issue(event, issue);
	if (event->trace != NULL)
		event_extend_trace(event, valid_step, (PlotPoint){x, mean});
	if (valid_step - issue == event->plot->lead)
	{
		layer_add(event->band, x, lower);
		layer_add(event->band, x, upper);
	}
}

static void
event_add_hindcasts(EventPlot *event, const SeriesRows *rows, int64 first_step, int64 last_step)
{
	const PlotContext *plot = event->plot;
	Hindcast hindcast = hindcast_open(plot, rows, first_step, Min(last_step, rows->last_issue));
	double z = normal_get_interval_z(DEFAULT_COVERAGE);
	bool has_in_sample = false;
	const Forecast *forecast;

	while ((forecast = hindcast_next(&hindcast)) != NULL)
	{
		has_in_sample |= !hindcast.is_in_held_out;
		alert_marks_add_forecast(event->alerts, forecast);
		for (int lead = 1; lead <= plot->model->forecaster->horizon; lead++)
			if (lead == 1 || lead == plot->lead || event->trace != NULL)
				event_add_point(event, forecast->step_index, forecast->step_index + lead,
								forecast_get_open_mean(forecast, lead),
								forecast_get_open_quantile(forecast, lead, -z),
								forecast_get_open_quantile(forecast, lead, z));
	}
	event->chart->heading.lines[0] =
		psprintf("Nothing was issued in this period. These are hindcasts, by weights that %s.",
				 has_in_sample ? "were trained on these rows" : "never saw these rows");
	event->chart->heading.lines[1] = get_weather_caveat(plot, rows->weather);
}

/*
 * Queries a series' archived forecasts issued from first_step to last_step, excluding the versions
 * with another target or time step.
 */
static QueryResult
query_archive(const PlotContext *plot, const char *columns, const char *clauses, const char *series,
			  int64 first_step, int64 last_step)
{
	const TimeGrid *time_grid = plot->source->time_grid;
	DatumList parameters = datum_list_create_with_text(plot->model->name);

	datum_list_add_text(&parameters, series);
	datum_list_add(&parameters, TIMESTAMPTZOID,
				   TimestampTzGetDatum(step_to_timestamptz(time_grid, first_step)), false);
	datum_list_add(&parameters, TIMESTAMPTZOID,
				   TimestampTzGetDatum(step_to_timestamptz(time_grid, last_step)), false);
	return plot_run_query(
		psprintf("SELECT %s FROM flood.forecasts WHERE model = $1 AND series %s "
				 "AND issued_at BETWEEN $3 AND $4 AND version IN ("
				 "SELECT v.version FROM flood.versions v "
				 "JOIN flood.models USING (model, target, time_step) WHERE model = $1) %s",
				 columns, series[0] == '\0' ? "IS NULL" : "= $2", clauses),
		parameters);
}

/*
 * Adds the first revision of each archived forecast: the one that users acted on, before late data
 * revised it.
 */
static void
event_add_archive(EventPlot *event, int64 first_step, int64 last_step)
{
	const PlotContext *plot = event->plot;
	QueryResult archive = query_archive(
		plot,
		"DISTINCT ON (issued_at, lead) issued_at, valid_at, forecast, lower_bound, upper_bound",
		"ORDER BY issued_at, lead, revision", event->series->name, first_step, last_step);
	ListCell *row;

	foreach (row, archive.rows)
	{
		runtime_poll_interrupt(&server_runtime, foreach_current_index(row));
		event_add_point(event, query_result_get_step(&archive, row, 1, plot->source->time_grid),
						query_result_get_step(&archive, row, 2, plot->source->time_grid),
						query_result_get_number(&archive, row, 3),
						query_result_get_number(&archive, row, 4),
						query_result_get_number(&archive, row, 5));
	}
	event->chart->heading.lines[0] = "Forecasts as they were first issued, against what happened.";
}

/* Returns the step index of the most extreme target, or first_step if there is no observation. */
static int64
find_peak_step(const Series *series, Direction direction, int64 first_step, int64 last_step)
{
	size_t end = series_seek(series, last_step + 1);
	double max_value = -INFINITY;

	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		const Row *row = series_get_row(series, i);

		if (orient_value(direction, row->values[TARGET_COLUMN]) > max_value)
		{
			max_value = orient_value(direction, row->values[TARGET_COLUMN]);
			first_step = row->step_index;
		}
	}
	return first_step;
}

/*
 * Returns the steps to show on each side of peak_step: enough to include a slow rise, as from
 * snowmelt.
 */
static int64
choose_event_half_width(const PlotContext *plot, const Series *series, Direction direction,
						int64 peak_step)
{
	const Forecaster *model = plot->model->forecaster;
	int64 min_half_width = Max(model->horizon + model->horizon / 2, MIN_EVENT_STEPS);
	double peak_value = series_get_value(series, peak_step, TARGET_COLUMN);
	double half_peak =
		peak_value - orient_value(direction, plot_get_magnitude(plot, peak_value) / 2);
	int64 rise_steps = 0;

	while (rise_steps < 4 * min_half_width &&
		   is_beyond(direction, series_get_value(series, peak_step - rise_steps, TARGET_COLUMN),
					 half_peak))
		rise_steps++;
	return Max(min_half_width, rise_steps + model->horizon);
}

/* Returns the direction of the selected level or, if that has no value, of the series' others. */
static Direction
choose_event_direction(const PlotContext *plot, const char *series)
{
	Threshold threshold = level_get_threshold(level_open(plot->model, plot->level), series);

	return isnan(threshold.value) ? risk_choose_direction(risk_evaluate_levels(plot, series, NULL))
								  : threshold.direction;
}

/*
 * Centers the period on the most extreme target of the archived period or, without one, of the
 * held-out period.
 */
static StepRange
choose_event_period(const PlotContext *plot, const SeriesRows *rows, const Series *cleaned)
{
	int horizon = plot->model->forecaster->horizon;
	int64 first_step = choose_held_out_period(plot, rows, rows->last_issue).first_issue;
	int64 last_step = rows->last_issue;
	QueryResult archive =
		query_archive(plot, "min(issued_at), max(issued_at)", "HAVING min(issued_at) IS NOT NULL",
					  rows->series.name, rows->first_issue, last_step);

	if (archive.rows != NIL)
	{
		first_step =
			query_result_get_step(&archive, list_head(archive.rows), 1, plot->source->time_grid);
		last_step = Min(last_step, query_result_get_step(&archive, list_head(archive.rows), 2,
														 plot->source->time_grid) +
									   horizon);
	}

	Direction direction = choose_event_direction(plot, cleaned->name);
	int64 peak_step = find_peak_step(
		cleaned, direction, first_step > last_step ? rows->first_issue : first_step, last_step);
	int64 half_width = choose_event_half_width(plot, cleaned, direction, peak_step);

	return (StepRange){.first = peak_step - half_width, .last = peak_step + half_width};
}

void
plot_event(const PlotContext *plot, const SeriesRows *rows, StepRange period)
{
	int horizon = plot->model->forecaster->horizon;
	int64 until = period.last;
	RowCleaner cleaner = forecast_source_clean(plot->source, &rows->series, DATUM_AS_OBSERVED);

	if (!step_range_has_start(period) && series_rows_has_issues(rows))
		period = choose_event_period(plot, rows, &cleaner.rows);

	int64 first_step = Max(period.first, rows->first_issue);
	int64 last_step = Min(Min(period.last, until), rows->last_issue + horizon);
	Chart *chart = hydrograph_create(plot, "Event", &cleaner, first_step,
									 Min(last_step, rows->last_issue), last_step);
	EventPlot event = {.plot = plot,
					   .series = &cleaner.rows,
					   .chart = chart,
					   .band = chart_add_layer(
						   chart, STYLE_OUTER_BAND,
						   psprintf("90%% range %s ahead", plot_format_steps(plot, plot->lead))),
					   .alerts = alert_marks_create(plot, chart, &cleaner.rows),
					   .issue = -MAX_STEP_INDEX,
					   .traced_issue = -MAX_STEP_INDEX,
					   .trace_spacing = (last_step - first_step) / MAX_TRACES + 1};

	if (first_step <= last_step)
	{
		event_add_archive(&event, first_step - plot->lead, last_step);
		if (event.trace_labels == NIL)
			event_add_hindcasts(&event, rows, first_step - plot->lead, last_step);
		else
			alert_marks_add_archive(event.alerts, last_step);
		alert_marks_close(event.alerts, Min(last_step, event.issue + 1));
	}
	hydrograph_add_levels(plot, chart, rows->series.name, NULL);
	event_date_traces(&event);
	chart_draw(plot->markup, chart);
}
