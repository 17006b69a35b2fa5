/*
 * html_report.c
 *		flood_report: an HTML page about a model, without scripts or external resources.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/report/plot.h"
#include "pg/report/plot_format.h"
#include "pg/report/plot_query.h"
#include "pg/report/report_events.h"
#include "pg/report/risk_ranking.h"

/* The numbers of series rows and forecast plots that are shown expanded; the rest are collapsed. */
#define EXPANDED_ROW_COUNT 12
#define EXPANDED_FORECAST_COUNT 3

#define MAX_FORECASTS 500
#define MAX_LEAD_ROWS 12

static const char page_style[] =
	"body{font:15px/1.45 Helvetica,Arial,sans-serif;color:#222;background:#fff;max-width:900px;"
	"margin:2em auto;padding:0 1em;overflow-wrap:break-word}"
	"h2{margin-top:1.8em;border-bottom:1px solid #ccc}"
	"svg[role]{display:block;max-width:100%;height:auto;margin:1em 0}"
	".table{overflow-x:auto}"
	"table{border-collapse:collapse;width:100%;font-size:14px;font-variant-numeric:tabular-nums}"
	"th,td{padding:.3em .7em;border-bottom:1px solid #e4e4e4;text-align:right;vertical-align:top}"
	"th:first-child,td:first-child,.risk :nth-child(n+6){text-align:left}"
	".risk td:is(:nth-child(2),:nth-child(4),:nth-child(5)){white-space:nowrap}"
	".risk td:nth-child(6){width:40%}.risk{min-width:800px}td:first-child{max-width:16em}"
	".risk i{display:inline-block;width:.7em;height:.7em;margin-right:.4em}"
	".alert{background:#fde7d9}a{color:#0072b2}summary{cursor:pointer;margin:.4em 0}"
	".bar{height:1em;background:#0072b2}.inputs td:last-child{width:55%}";

static bool
is_within_alert(const Risk *risk, const LevelRisk *level)
{
	return risk->alert != NULL && level->rank <= risk->alert->rank &&
		   level->threshold.direction == risk->alert->threshold.direction;
}

static char *
format_peak_interval(const PlotContext *plot, const Risk *risk)
{
	SeriesRows rows = *risk->rows;
	void *row_buffer = spill_read(&rows.series, rows.last_issue - MAX_LOOKBACK);
	char *interval =
		risk_format_peak_interval(plot, risk_forecast_last_issue(plot, &rows), risk->direction);

	server_runtime.release(row_buffer);
	return interval;
}

static void
add_risk_row(const PlotContext *plot, const Risk *risk, int rank, int64 newest_issue)
{
	Markup *markup = plot->markup;
	int64 issue = risk->rows->last_issue;
	bool has_issue = series_rows_has_issues(risk->rows);
	bool is_expired = has_issue && issue + plot->model->forecaster->horizon <= newest_issue;
	ListCell *cell;

	markup_add(markup, "<tr%s><td><a%s>", risk->alert != NULL ? " class=\"alert\"" : "",
			   rank < MAX_FORECASTS ? psprintf(" href=\"#s%d\"", rank) : "");
	markup_add_text(markup, plot_get_series_name(plot, risk->rows), SIZE_MAX);
	markup_add(markup, "</a></td>");
	markup_add_element(markup, "td", has_issue ? plot_format_date(plot, issue) : "");
	markup_add_element(
		markup, "td",
		isnan(risk->suspect_value)
			? plot_format_value(plot, risk->observed, 3)
			: psprintf("%s (suspect)", plot_format_value(plot, risk->suspect_value, 3)));
	markup_add(markup, "<td>%s%s<br/><small>%s</small></td>",
			   risk->direction == DIRECTION_BELOW ? "trough " : "",
			   plot_format_value(plot, risk->peak.value, 3),
			   !isnan(risk->peak.value) ? format_peak_interval(plot, risk) : "");
	markup_add_element(markup, "td",
					   !isnan(risk->peak.value) ? plot_format_date(plot, risk->peak.step_index)
												: "");
	markup_add(markup, "<td>%s", risk->has_forecast && risk->levels == NIL ? "no level" : "");
	foreach (cell, risk->levels)
	{
		const LevelRisk *level = lfirst(cell);

		markup_add(markup, "<i style=\"background:%s\"></i>", plot_format_level_color(level, 1));
		markup_add_element(markup, is_within_alert(risk, level) ? "b" : "span",
						   risk_describe(plot, level));
		markup_add(markup, "<br/>");
	}
	markup_add(markup, "</td>");
	markup_add_element(markup, "td", is_expired ? "out of date" : risk->status);
	markup_add(markup, "</tr>");
}

static void
add_risk_table(const PlotContext *plot, const List *risks, int first, int end, int64 newest_issue)
{
	markup_open_table(plot->markup, "risk",
					  "Series</th><th>Issued</th><th>Latest reading</th><th>Forecast peak"
					  "<br/><small>90% range</small></th><th>at</th>"
					  "<th>Levels</th><th>Status");
	for (int i = first; i < end; i++)
		add_risk_row(plot, list_nth(risks, i), i, newest_issue);
	markup_close_table(plot->markup);
}

/* Adds a sentence on the series whose last observation is beyond a level in direction, if any. */
static void
add_exceeded_count(Markup *markup, const List *risks, Direction direction)
{
	int count = 0;
	ListCell *risk_cell, *level_cell;

	foreach (risk_cell, risks)
		foreach (level_cell, ((const Risk *) lfirst(risk_cell))->levels)
		{
			const LevelRisk *level = lfirst(level_cell);

			count +=
				level->rank == 1 && level->threshold.direction == direction && level->is_exceeded;
		}
	if (count > 0 && list_length(risks) > 1)
		markup_add(markup, "%d %s %s a level now. ", count, count == 1 ? "is" : "are",
				   direction_names[direction]);
	else if (count > 0)
		markup_add(markup, "It is %s a level now. ", direction_names[direction]);
}

/* Adds the heading and the summary of the risk section. Returns the number of series on alert. */
static int
add_risk_summary(const PlotContext *plot, const List *risks, int64 newest_issue)
{
	Markup *markup = plot->markup;
	int horizon = plot->model->forecaster->horizon;
	int series_count = list_length(risks);
	int alert_count = 0;
	int unknown_count = 0;
	bool has_levels = false;
	ListCell *cell;

	foreach (cell, risks)
	{
		const Risk *risk = lfirst(cell);

		has_levels |= risk->levels != NIL;
		alert_count += risk->alert != NULL;
		unknown_count += risk->levels == NIL || !risk->has_forecast ||
						 risk->rows->last_issue + horizon <= newest_issue;
	}
	if (!has_levels && !plot->is_river)
	{
		markup_add(markup, "<h2>Latest forecasts</h2>");
		return 0;
	}
	markup_add(markup, "<h2>Current risk</h2><p><b>");
	if (series_count > 1)
		markup_add(markup, "%d of %d series %s on alert. ", alert_count, series_count,
				   alert_count == 1 ? "is" : "are");
	else if (unknown_count == 0 || alert_count > 0)
		markup_add(markup, "The series is %son alert. ", alert_count > 0 ? "" : "not ");
	for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
		add_exceeded_count(markup, risks, direction);
	if (unknown_count > 0)
		markup_add(markup,
				   "The risk of %d series is unknown, for want of a level or a current forecast. ",
				   unknown_count);
	markup_add(markup, "</b>Chances are of passing a level at any time within %s.</p>",
			   plot_format_steps(plot, horizon));
	return alert_count;
}

static void
add_risk_section(const PlotContext *plot, const List *risks)
{
	Markup *markup = plot->markup;
	int series_count = list_length(risks);
	int64 newest_issue = -MAX_STEP_INDEX;
	ListCell *cell;

	foreach (cell, risks)
		newest_issue = Max(newest_issue, ((const Risk *) lfirst(cell))->rows->last_issue);

	int alert_count = add_risk_summary(plot, risks, newest_issue);
	int expanded_count = Min(Max(alert_count, EXPANDED_ROW_COUNT), series_count);

	add_risk_table(plot, risks, 0, expanded_count, newest_issue);
	if (expanded_count == series_count)
		return;
	markup_add(markup, "<details><summary>The other %d series</summary>",
			   series_count - expanded_count);
	add_risk_table(plot, risks, expanded_count, series_count, newest_issue);
	markup_add(markup, "</details>");
}

/*
 * Adds the forecast plots of risks[first, end). Each id is inside its details element, so that a
 * link to it expands the element.
 */
static void
add_forecasts(const PlotContext *plot, const List *risks, int first, int end, bool is_collapsed)
{
	MemoryContext plot_memory =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood plot", ALLOCSET_DEFAULT_SIZES);

	for (int i = first; i < Min(end, list_length(risks)); i++)
	{
		SeriesRows rows = *((const Risk *) list_nth(risks, i))->rows;
		Markup svg = {.runtime = plot->markup->runtime, .to_utf8 = plot->markup->to_utf8};
		PlotContext svg_plot = *plot;
		MemoryContext old_context = MemoryContextSwitchTo(plot_memory);

		svg_plot.markup = &svg;
		(void) spill_read(&rows.series, -MAX_STEP_INDEX);
		plot_forecast(&svg_plot, &rows, ALL_TIME);
		MemoryContextSwitchTo(old_context);
		if (is_collapsed)
		{
			markup_add(plot->markup, "<details>");
			markup_add_element(plot->markup, "summary", rows.series.name);
		}
		markup_add(plot->markup, "<div id=\"s%d\">%s</div>%s", i, svg.bytes,
				   is_collapsed ? "</details>" : "");
		MemoryContextReset(plot_memory);
	}
}

/*
 * Returns the held-out period and an equally long one before it, which is short enough to
 * distinguish single floods.
 */
static StepRange
choose_recent_period(const PlotContext *plot, const SeriesRows *rows)
{
	EvaluationPeriod period_kind;
	ModelPeriod held_out =
		score_choose_period(&plot->evaluation_models, &rows->series, MAX_STEP_INDEX, &period_kind);
	StepRange period = ALL_TIME;

	if (series_rows_has_issues(rows) && held_out.first_issue > rows->first_issue)
		period.first = held_out.first_issue - (rows->last_issue - held_out.first_issue);
	return period;
}

static void
add_lead_scores(const PlotContext *plot, const ScoreSummary *summary)
{
	static const int scores[] = {SCORE_NSE, SCORE_PERSISTENCE_NSE, SCORE_PERSISTENCE_SKILL,
								 SCORE_KGE, SCORE_COVERAGE,        SCORE_FLOOD_BRIER_SKILL};
	Markup *markup = plot->markup;
	int stride = (summary->horizon - 1) / MAX_LEAD_ROWS + 1;

	markup_open_table(
		markup, "scores",
		psprintf("Lead</th><th>NSE</th><th>NSE of persistence</th><th>Skill over persistence</th>"
				 "<th>KGE</th><th>Cover of the 90%% range</th><th>Brier skill for %ss",
				 score_summary_get_event_name(plot, summary)));
	for (int lead = 1; lead <= summary->horizon; lead++)
	{
		if (lead > 1 && lead % stride != 0 && lead < summary->horizon)
			continue;
		markup_add(markup, "<tr>");
		markup_add_element(markup, "td", plot_format_steps(plot, lead));
		for (size_t i = 0; i < lengthof(scores); i++)
			markup_add_element(
				markup, "td",
				plot_format_score(score_summary_get_quantile(summary, lead, scores[i], 0.5)));
		markup_add(markup, "</tr>");
	}
	markup_close_table(markup);
}

static void
add_series_scores(const PlotContext *plot, const ScoreSummary *summary)
{
	Markup *markup = plot->markup;
	const char *first_lead_label = plot_format_steps(plot, 1);
	const char *last_lead_label = plot_format_steps(plot, summary->horizon);

	markup_add(markup, "<details><summary>Each series</summary>");
	markup_open_table(
		markup, "scores",
		psprintf("Series</th><th>NSE, %s</th><th>Skill, %s</th><th>NSE, %s</th><th>Skill, %s",
				 first_lead_label, first_lead_label, last_lead_label, last_lead_label));
	for (int i = 0; i < summary->rows->count; i++)
	{
		markup_add(markup, "<tr>");
		markup_add_element(markup, "td", summary->rows->series[i].series.name);
		for (int column = 0; column < 4; column++)
			markup_add_element(markup, "td",
							   plot_format_score(score_summary_get(
								   summary, i, column < 2 ? 1 : summary->horizon,
								   column % 2 == 0 ? SCORE_NSE : SCORE_PERSISTENCE_SKILL)));
		markup_add(markup, "</tr>");
	}
	markup_close_table(markup);
	markup_add(markup, "</details>");
}

static void
add_scores(const PlotContext *plot, const ForecastRows *rows)
{
	ScoreSummary summary = score_summary_create(plot, rows, ALL_TIME);

	markup_add(plot->markup,
			   "<h2>Scores against persistence</h2><p>%s %sPersistence forecasts the last reading. "
			   "A skill of 0 is no better than that, and 1 is perfect.</p>",
			   score_summary_describe(plot, &summary),
			   rows->count > 1 ? "Scores are those of the median series. " : "");
	add_lead_scores(plot, &summary);
	if (rows->count > 1)
		add_series_scores(plot, &summary);
	plot_skill(plot, &summary);
	plot_reliability(plot, &summary);
	plot_training(plot);
}

static void
add_feature_importance(const PlotContext *plot, const char *extension_schema)
{
	Markup *markup = plot->markup;
	QueryResult inputs = plot_run_query(
		psprintf("SELECT input, sum(share) / NULLIF(sum(sum(share)) OVER (), 0) "
				 "FROM %s.flood_explain($1) GROUP BY input ORDER BY 2 DESC NULLS LAST, 1",
				 quote_identifier(extension_schema)),
		datum_list_create_with_text(plot->model->name));
	ListCell *row;

	markup_add(markup, "<h2>What the model relies on</h2><p>Each input's share of what moves the "
					   "forecasts, over all leads.</p>");
	markup_open_table(markup, "inputs", "Input</th><th>Share</th><th>");
	foreach (row, inputs.rows)
	{
		double percent = 100 * query_result_get_number(&inputs, row, 2);

		if (isnan(percent))
			continue;
		markup_add(markup, "<tr>");
		markup_add_element(markup, "td", SPI_getvalue(lfirst(row), inputs.columns, 1));
		markup_add(markup,
				   "<td>%.0f%%</td><td><div class=\"bar\" style=\"width:%.1f%%\"></div></td></tr>",
				   percent, percent);
	}
	markup_close_table(markup);
}

static void
add_fault_row(const PlotContext *plot, const SeriesRows *rows, const Fault *fault)
{
	const char *cells[] = {plot_get_series_name(plot, rows),
						   plot->model->forecaster->schema.columns[fault->column].name,
						   fault_reasons[fault->kind], plot_format_date(plot, fault->steps.first),
						   plot_format_date(plot, fault->steps.last)};

	markup_add_table_row(plot->markup, cells, lengthof(cells));
}

static bool
is_reported(const PlotContext *plot, const Fault *fault)
{
	return (fault->is_excluded || fault->kind == FAULT_LEVEL_SHIFT) &&
		   fault_is_known(fault, MAX_STEP_INDEX) &&
		   (plot->model->is_owner || fault->column == TARGET_COLUMN);
}

/* Lists the latest fault of each series that has any. */
static void
add_faults(const PlotContext *plot, const ForecastRows *rows)
{
	int64 fault_count = 0;

	for (int i = 0; i < rows->count; i++)
	{
		Series series = rows->series[i].series;
		void *row_buffer = spill_read(&series, -MAX_STEP_INDEX);
		RowCleaner cleaner = forecast_source_clean(plot->source, &series, DATUM_AS_OBSERVED);
		const Fault *latest = NULL;
		bool is_first = fault_count == 0;

		FOR_EACH_FAULT(fault, &cleaner.faults)
		{
			if (!is_reported(plot, fault))
				continue;
			fault_count++;
			if (latest == NULL || fault->steps.last > latest->steps.last)
				latest = fault;
		}
		if (latest != NULL && is_first)
		{
			markup_add(plot->markup, "<h2>Sensor faults</h2><p>The latest fault of each series. "
									 "Excluded values are shaded pink in the plots.</p>");
			markup_open_table(plot->markup, "faults",
							  "Series</th><th>Column</th><th>Reason</th><th>From</th><th>To");
		}
		if (latest != NULL)
			add_fault_row(plot, &rows->series[i], latest);
		row_cleaner_release(&cleaner);
		server_runtime.release(row_buffer);
	}
	if (fault_count == 0)
		return;
	markup_close_table(plot->markup);
	markup_add(plot->markup, "<p>Faults in all: %lld.%s</p>", (long long) fault_count,
			   plot->is_river ? " flood_detect_anomalies lists their values." : "");
}

static void
open_page(const PlotContext *plot)
{
	Markup *markup = plot->markup;
	const char *title =
		plot_format_title(plot, plot->is_river ? "Flood report" : "Forecast report", NULL);
	const char *zone = plot->model->forecaster->schema.time_zone;
	ShortText now = format_date((double) GetCurrentStatementStartTimestamp() / USECS_PER_DAY, 0.01);

	markup_add(markup, "<!DOCTYPE html><html lang=\"en\"><head><meta charset=\"utf-8\"/>"
					   "<meta name=\"viewport\" content=\"width=device-width\"/>");
	markup_add_element(markup, "title", title);
	markup_add(markup, "<style>%s</style></head><body>", page_style);
	markup_add_element(markup, "h1", title);
	markup_add_element(markup, "p",
					   psprintf("Forecasts of %s by version %d, written %s UTC.%s",
								plot_get_target_name(plot), plot->model->version, now.text,
								zone[0] != '\0' ? psprintf(" Times below are in %s.", zone) : ""));
}

/* Returns the level to verify in the direction of risk: the default one, or else the mildest. */
static const char *
choose_level(const Risk *risk)
{
	const char *name = DEFAULT_LEVEL;
	ListCell *cell;

	foreach (cell, risk->levels)
	{
		const LevelRisk *level = lfirst(cell);

		if (level->threshold.direction == risk->direction &&
			(level->rank == 1 || strcmp(level->name, DEFAULT_LEVEL) == 0))
			name = level->name;
	}
	return name;
}

PG_FUNCTION_INFO_V1(flood_report);
Datum
flood_report(PG_FUNCTION_ARGS)
{
	PlotContext plot = plot_context_create(fcinfo);
	LoadRequest request = ALL_ISSUES;

	plot_context_open_source(&plot);
	request.is_spill_allowed = true;

	const ForecastRows *rows = forecast_source_load(plot.source, request);
	ForecastRows latest = forecast_source_select_latest(plot.source, rows);
	List *risks = risk_rank(&plot, &latest, true);
	SeriesRows most_severe = rows->series[((const Risk *) linitial(risks))->rows - latest.series];

	(void) spill_read(&most_severe.series, -MAX_STEP_INDEX);
	plot.level = choose_level(linitial(risks));
	open_page(&plot);
	add_risk_section(&plot, risks);
	add_forecasts(&plot, risks, 0, EXPANDED_FORECAST_COUNT, false);
	add_faults(&plot, rows);

	markup_add(plot.markup, "<h2>Forecasts against what happened</h2>");
	report_add_events(&plot, rows);
	plot_event(&plot, &most_severe, ALL_TIME);
	plot_fit(&plot, &most_severe, choose_recent_period(&plot, &most_severe));
	add_scores(&plot, rows);
	markup_add(plot.markup, "<h2>Similar past states</h2>");
	plot_regimes(&plot, &most_severe, ALL_TIME);
	if (plot.model->is_owner)
		add_feature_importance(&plot,
							   get_namespace_name(get_func_namespace(fcinfo->flinfo->fn_oid)));
	if (rows->count > EXPANDED_FORECAST_COUNT)
		markup_add(plot.markup, "<h2>%s</h2>",
				   rows->count > MAX_FORECASTS ? "The next series by risk" : "The other forecasts");
	add_forecasts(&plot, risks, EXPANDED_FORECAST_COUNT, MAX_FORECASTS, true);
	markup_add(plot.markup, "</body></html>");
	return plot_context_get_result(&plot);
}
