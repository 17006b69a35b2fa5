/*
 * risk_ranking.c
 *		Ranking series by the risk that their latest forecast exceeds their thresholds.
 */
#include "postgres.h"

#include "utils/float.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/operations/archive_writer.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"
#include "pg/report/plot_format.h"
#include "pg/report/risk_ranking.h"

static List *
list_levels_with_values(LevelRisk *levels, int count)
{
	List *list = NIL;

	for (int i = 0; i < count; i++)
		if (levels[i].rank > 0)
			list = lappend(list, &levels[i]);
	return list;
}

List *
risk_evaluate_levels(const PlotContext *plot, const char *series, const Forecast *forecast)
{
	int count;
	LevelRisk *levels = levels_evaluate(plot->levels, series, forecast, &count);

	return list_levels_with_values(levels, count);
}

char *
risk_describe(const PlotContext *plot, const LevelRisk *level)
{
	Direction direction = level->threshold.direction;
	char *name = psprintf("%s (%s%s)", level->name, direction == DIRECTION_BELOW ? "below " : "",
						  plot_format_value(plot, level->threshold.value, 4));
	ShortText probability = format_probability(level->probability);

	if (isnan(level->probability))
		return name;
	return psprintf("%s chance of %s%s", probability.text, name,
					level->is_exceeded ? psprintf(", %s it now", direction_names[direction]) : "");
}

Direction
risk_choose_direction(const List *levels)
{
	Direction direction = DIRECTION_ABOVE;
	bool is_held = false;
	ListCell *cell;

	/* The levels above come last. */
	foreach (cell, levels)
	{
		const LevelRisk *level = lfirst(cell);

		if (level_is_held(level) || !is_held)
			direction = level->threshold.direction;
		is_held |= level_is_held(level);
	}
	return direction;
}

char *
risk_format_peak_interval(const PlotContext *plot, const Forecast *forecast, Direction direction)
{
	PeakInterval interval = forecast_get_peak_interval(forecast, direction, DEFAULT_COVERAGE);

	return psprintf("%s to %s", plot_format_value(plot, interval.lower_bound, 3),
					plot_format_value(plot, interval.upper_bound, 3));
}

const Forecast *
risk_forecast_last_issue(const PlotContext *plot, const SeriesRows *rows)
{
	ForecastCursor *cursor = plot->evaluation_models.live.cursor;

	forecast_cursor_open(cursor, rows, rows->last_issue, rows->last_issue);
	return forecast_cursor_next(cursor);
}

static void
set_alert(const PlotContext *plot, Risk *risk, const Forecast *forecast, bool uses_archived_alert)
{
	const Series *series = &risk->rows->series;
	int count;
	LevelRisk *levels = levels_evaluate(plot->levels, series->name, forecast, &count);
	Alert alert =
		uses_archived_alert
			? archive_read_last_issue(plot->model, plot->source->time_grid, series->name).alert
			: NO_ALERT;

	if (forecast != NULL)
		alert = alert_update(alert, levels, count, forecast);
	risk->levels = list_levels_with_values(levels, count);
	risk->alert = level_risk_find(levels, count, alert.level);
	if (risk->alert != NULL && risk->alert->rank == 0)
		risk->alert = NULL;
	risk->direction = risk_choose_direction(risk->levels);
}

static Risk *
evaluate_risk(const PlotContext *plot, const SeriesRows *rows, bool uses_archived_alert)
{
	Risk *risk = palloc(sizeof(Risk));
	const Forecast *forecast = NULL;
	SeriesRows loaded_rows = *rows;
	void *row_buffer = spill_read(&loaded_rows.series, rows->last_issue - MAX_LOOKBACK);

	*risk = (Risk){.rows = rows,
				   .status = STATUS_NO_ROWS,
				   .observed = NAN,
				   .suspect_value = NAN,
				   .peak.value = NAN};
	if (series_rows_has_issues(rows))
	{
		forecast = risk_forecast_last_issue(plot, &loaded_rows);
		risk->status = format_status(forecast->status_flags | rows->status_flags);
		risk->has_forecast = (forecast->status_flags & FLAG_NO_TARGET) == 0;
	}
	set_alert(plot, risk, forecast, uses_archived_alert);
	if (risk->has_forecast)
	{
		risk->observed = forecast->observed;
		risk->suspect_value = forecast->suspect_value;
		risk->peak = forecast_find_peak(forecast, risk->direction);
	}
	server_runtime.release(row_buffer);
	return risk;
}

/*
 * Returns a sort key: the alert's rank, then the probability of the next higher level. Series
 * without a level rank below those, and series with neither a forecast nor an alert rank last.
 */
static double
compute_severity(const Risk *risk)
{
	const LevelRisk *alert = risk->alert;
	int alert_rank = alert != NULL ? alert->rank : 0;
	double next_probability = 0;
	ListCell *cell;

	if (!risk->has_forecast)
		return alert != NULL ? 2.0 * alert_rank : -2;
	if (risk->levels == NIL)
		return -1;
	foreach (cell, risk->levels)
	{
		const LevelRisk *level = lfirst(cell);

		if (level->rank == Min(alert_rank + 1, level->rank_count) &&
			(alert == NULL || level->threshold.direction == alert->threshold.direction))
			next_probability = fmax(next_probability, level->probability);
	}
	return 2.0 * alert_rank + next_probability;
}

static int
compare_severity_descending(const ListCell *left_cell, const ListCell *right_cell)
{
	const Risk *left = lfirst(left_cell);
	const Risk *right = lfirst(right_cell);
	int order = float8_cmp_internal(compute_severity(right), compute_severity(left));

	return order != 0 ? order : strcmp(left->rows->series.name, right->rows->series.name);
}

List *
risk_rank(const PlotContext *plot, const ForecastRows *rows, bool uses_archived_alert)
{
	List *risks = NIL;

	for (int i = 0; i < rows->count; i++)
		risks = lappend(risks, evaluate_risk(plot, &rows->series[i], uses_archived_alert));
	list_sort(risks, compare_severity_descending);
	return risks;
}

const char *
risk_find_most_severe(const PlotContext *plot, LoadRequest request)
{
	SeriesScan *scan = series_scan_open(plot->source, request);
	const SeriesRows *rows;
	const char *name = NULL;
	double max_severity = 0;

	while ((rows = series_scan_next(scan)) != NULL)
	{
		double severity =
			compute_severity(evaluate_risk(plot, rows, !step_range_has_end(request.issues)));

		if (name == NULL || float8_cmp_internal(severity, max_severity) > 0)
		{
			name = pstrdup(rows->series.name);
			max_severity = severity;
		}
	}
	return name;
}
