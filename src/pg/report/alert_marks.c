/*
 * alert_marks.c
 *		Shading the periods of a series' alerts on a hydrograph, and labeling their starts.
 */
#include "postgres.h"

#include "pg/common/server_runtime.h"
#include "pg/report/alert_marks.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_hydrograph.h"
#include "pg/report/plot_query.h"
#include "pg/report/risk_ranking.h"

/* Alerts beyond this many are shaded without a label. */
#define MAX_ALERT_LABELS 6

#define NO_LEVEL (-1)
#define SHADE_OPACITY 0.16

struct AlertMarks
{
	const PlotContext *plot;
	Chart *chart;
	const Series *series;

	LevelRisk *levels; /* those with a threshold, sorted by level_risks_rank */
	int level_count;
	Layer *
		*shades; /* by level, created on first use; the last is for levels that no longer exist */
	int label_count;

	Alert alert;     /* of a hindcast */
	int level_index; /* of the current period, or NO_LEVEL */
	int64 first_step;
};

AlertMarks *
alert_marks_create(const PlotContext *plot, Chart *chart, const Series *series)
{
	List *levels = risk_evaluate_levels(plot, series->name, NULL);
	AlertMarks *marks = palloc(sizeof(AlertMarks));

	*marks = (AlertMarks){.plot = plot,
						  .chart = chart,
						  .series = series,
						  .levels = palloc(sizeof(LevelRisk) * list_length(levels)),
						  .level_count = list_length(levels),
						  .shades = palloc0(sizeof(Layer *) * (list_length(levels) + 1)),
						  .alert = NO_ALERT,
						  .level_index = NO_LEVEL};
	for (int i = 0; i < marks->level_count; i++)
		marks->levels[i] = *(const LevelRisk *) list_nth(levels, i);
	return marks;
}

void
alert_marks_close(AlertMarks *marks, int64 last_step)
{
	int level_index = marks->level_index;

	if (level_index == NO_LEVEL || plot_get_x(marks->plot, last_step) < marks->chart->x.low)
		return;
	if (marks->shades[level_index] == NULL)
		marks->shades[level_index] = chart_add_layer(
			marks->chart,
			(Style){.shape = SHAPE_SHADE,
					.color = plot_format_level_color(
						level_index < marks->level_count ? &marks->levels[level_index] : NULL,
						SHADE_OPACITY)},
			level_index < marks->level_count ? psprintf("%s alert", marks->levels[level_index].name)
											 : "alert at a dropped level");
	hydrograph_add_shading(marks->shades[level_index], plot_get_x(marks->plot, marks->first_step),
						   plot_get_x(marks->plot, last_step));
}

/* Starts a period at step_index unless level, which is NULL for no alert, is the current one. */
static void
set_alert_level(AlertMarks *marks, int64 step_index, const char *level)
{
	const LevelRisk *found = level_risk_find(marks->levels, marks->level_count, level);
	int level_index = found != NULL ? (int) (found - marks->levels)
					  : level       ? marks->level_count
									: NO_LEVEL;
	PlotPoint point = {plot_get_x(marks->plot, step_index),
					   series_get_value(marks->series, step_index, TARGET_COLUMN)};

	if (level_index == marks->level_index)
		return;

	const LevelRisk *previous =
		marks->level_index != NO_LEVEL && marks->level_index < marks->level_count
			? &marks->levels[marks->level_index]
			: NULL;
	bool is_raised = level_index > marks->level_index ||
					 (found != NULL && previous != NULL &&
					  found->threshold.direction != previous->threshold.direction);

	alert_marks_close(marks, step_index);
	if (is_raised && point.x >= marks->chart->x.low && !isnan(point.y) &&
		marks->label_count++ < MAX_ALERT_LABELS)
		chart_add_annotation(
			marks->chart, (Annotation){.at = point,
									   .color = plot_format_level_color(found, 1),
									   .text = psprintf("%s alert", level),
									   .detail = plot_format_short_date(marks->plot, step_index)});
	marks->level_index = level_index;
	marks->first_step = step_index;
}

void
alert_marks_add_forecast(AlertMarks *marks, const Forecast *forecast)
{
	(void) alert_replay(&marks->alert, marks->levels, marks->level_count, forecast);
	set_alert_level(marks, forecast->step_index, marks->alert.level);
}

void
alert_marks_add_archive(AlertMarks *marks, int64 last_step)
{
	const PlotContext *plot = marks->plot;
	DatumList parameters = datum_list_create_with_text(plot->model->name);

	datum_list_add_text(&parameters, marks->series->name);
	datum_list_add_timestamptz(&parameters, step_to_timestamptz(plot->source->time_grid, last_step),
							   false);

	QueryResult alerts = plot_run_query(
		"SELECT DISTINCT ON (issued_at) issued_at, CASE WHEN event <> 'end' THEN level END "
		"FROM flood.alerts WHERE model = $1 AND coalesce(series, '') = $2 AND issued_at <= $3 "
		"ORDER BY issued_at, id DESC",
		parameters);
	ListCell *row;

	foreach (row, alerts.rows)
	{
		runtime_poll_interrupt(&server_runtime, foreach_current_index(row));
		set_alert_level(marks, query_result_get_step(&alerts, row, 1, plot->source->time_grid),
						SPI_getvalue(lfirst(row), alerts.columns, 2));
	}
}
