/*
 * plot_scores.c
 *		The plots that evaluate a model: kinds "skill", "reliability" and "training".
 */
#include "postgres.h"

#include "pg/common/server_runtime.h"
#include "pg/report/plot.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_query.h"

#define STYLE_MODEL ((Style){SHAPE_DOTS, COLOR_BLUE, 2})
#define STYLE_COMPARISON ((Style){SHAPE_DOTS, COLOR_ORANGE, 2})
#define STYLE_IDEAL ((Style){SHAPE_DASHES, "#888", 1})

/* The minimum number of series for drawing quartiles. */
#define MIN_QUARTILE_SERIES 5

/* A reliability bin with fewer forecasts is drawn as an isolated point. */
#define MIN_BIN_FORECASTS 10

static Chart *
create_score_chart(const PlotContext *plot, const ScoreSummary *summary, const char *kind,
				   AxisKind x_kind, double first_x, double last_x)
{
	Chart *chart = chart_create(&server_runtime, x_kind, first_x, last_x);
	const ForecastRows *rows = summary->rows;

	chart->heading.title = plot_format_title(plot, kind,
											 rows->count > 1 ? psprintf("%d series", rows->count)
															 : rows->series[0].series.name);
	chart->heading.lines[0] = score_summary_describe(plot, summary);
	chart->empty_message = "There are too few observations to score.";
	chart->y_low = 0;
	chart->y_high = 1;
	return chart;
}

void
plot_skill(const PlotContext *plot, const ScoreSummary *summary)
{
	Chart *chart =
		create_score_chart(plot, summary, "Skill", AXIS_COUNTS, 0.5, summary->horizon + 0.5);
	bool has_multiple_series = summary->rows->count > 1;
	Layer *model = chart_add_layer(chart, STYLE_MODEL,
								   has_multiple_series ? "model (median series)" : "model");
	Layer *interquartile_band =
		chart_add_layer(chart, STYLE_OUTER_BAND, "middle half of the series");
	Layer *persistence =
		chart_add_layer(chart, STYLE_COMPARISON, "persistence: the last reading, unchanged");

	for (int lead = 1; lead <= summary->horizon; lead++)
	{
		layer_add(model, lead, score_summary_get_quantile(summary, lead, SCORE_NSE, 0.5));
		layer_add(persistence, lead,
				  score_summary_get_quantile(summary, lead, SCORE_PERSISTENCE_NSE, 0.5));
		if (summary->rows->count < MIN_QUARTILE_SERIES)
			continue;
		layer_add(interquartile_band, lead,
				  score_summary_get_quantile(summary, lead, SCORE_NSE, 0.25));
		layer_add(interquartile_band, lead,
				  score_summary_get_quantile(summary, lead, SCORE_NSE, 0.75));
	}
	chart->x_title = psprintf("lead, in steps of %s", plot_format_steps(plot, 1));
	chart->y_title = "NSE (1 is perfect; 0 is as good as the mean)";
	chart->y_floor = Min(-1, model->min_y);
	chart_draw(plot->markup, chart);
}

/* Labels each point with its flood and forecast counts, since floods are rare. */
static void
add_flood_reliability(const PlotContext *plot, Chart *chart, const ScoreSummary *summary)
{
	Layer *layer = chart_add_layer(chart, STYLE_MODEL,
								   psprintf("%s within %s (times, of forecasts)", plot->level,
											plot_format_steps(plot, summary->horizon)));
	double flood_count = 0;

	for (int i = 0; i < PROBABILITY_BINS; i++)
	{
		double count = summary->bins[i].forecast_count;

		if (count == 0)
			continue;

		PlotPoint point = {summary->bins[i].probability_sum / count,
						   summary->bins[i].flood_count / count};

		if (count < MIN_BIN_FORECASTS)
			layer_break(layer);
		layer_add(layer, point.x, point.y);
		if (count < MIN_BIN_FORECASTS)
			layer_break(layer);
		chart_add_annotation(
			chart,
			(Annotation){.at = point,
						 .text = psprintf("%.0f of %.0f", summary->bins[i].flood_count, count)});
		flood_count += summary->bins[i].flood_count;
	}
	if (flood_count == 0 && !layer_is_empty(layer))
		chart->heading.lines[1] =
			psprintf("These rows hold no %s, so high chances cannot be checked.",
					 score_summary_get_event_name(plot, summary));
}

void
plot_reliability(const PlotContext *plot, const ScoreSummary *summary)
{
	Chart *chart = create_score_chart(plot, summary, "Reliability", AXIS_PERCENTAGES, -0.04, 1.02);

	if (summary->pair_count > 0)
	{
		add_flood_reliability(plot, chart, summary);

		Layer *quantiles = chart_add_layer(chart, (Style){SHAPE_LINE, COLOR_ORANGE, 2},
										   "reading below each quantile, all leads");
		Layer *ideal = chart_add_layer(chart, STYLE_IDEAL, "perfect");

		for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
			layer_add(quantiles, get_crps_level(i), summary->below_counts[i] / summary->pair_count);
		layer_add(ideal, 0, 0);
		layer_add(ideal, 1, 1);
	}
	chart->y_kind = AXIS_PERCENTAGES;
	chart->x_title = "chance that was forecast";
	chart->y_title = "how often it happened";
	chart_draw(plot->markup, chart);
}

void
plot_training(const PlotContext *plot)
{
	DatumList parameters = datum_list_create_with_text(plot->model->name);

	datum_list_add_int(&parameters, plot->model->version);

	QueryResult training_log =
		plot_run_query("SELECT training_loss, validation_loss FROM flood.training_log "
					   "WHERE model = $1 AND version = $2 ORDER BY epoch",
					   parameters);
	Chart *chart =
		chart_create(&server_runtime, AXIS_COUNTS, 0.5, list_length(training_log.rows) + 0.5);
	Layer *training = chart_add_layer(chart, STYLE_MODEL, "training error");
	Layer *validation =
		chart_add_layer(chart, STYLE_COMPARISON, "validation error, on held-out rows");
	ListCell *row;

	foreach (row, training_log.rows)
	{
		layer_add(training, foreach_current_index(row) + 1,
				  query_result_get_number(&training_log, row, 1));
		layer_add(validation, foreach_current_index(row) + 1,
				  query_result_get_number(&training_log, row, 2));
	}
	chart->heading.title = plot_format_title(plot, "Training", NULL);
	chart->heading.lines[0] = psprintf("Version %d.", plot->model->version);
	chart->empty_message = "This version has no training log.";
	chart->x_title = "epoch";
	chart->y_title = "error (the loss that training lowers)";
	chart_draw(plot->markup, chart);
}
