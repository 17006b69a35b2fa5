/*
 * plot.c
 *		flood_plot: parsing its arguments and loading the rows for each plot kind.
 */
#include "postgres.h"

#include "pg/common/arguments.h"
#include "pg/report/plot.h"
#include "pg/report/risk_ranking.h"

enum
{
	ARG_KIND = 1,
	ARG_SERIES,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_LEAD,
	ARG_LEVEL
};

/* At most one callback is set. Kind "training" reads no rows and has neither. */
typedef struct PlotKind
{
	const char *name;
	void (*draw_series)(const PlotContext *, const SeriesRows *, StepRange);
	void (*draw_scores)(const PlotContext *, const ScoreSummary *);
} PlotKind;

static const PlotKind plot_kinds[] = {{"forecast", .draw_series = plot_forecast},
									  {"fit", .draw_series = plot_fit},
									  {"training"},
									  {"skill", .draw_scores = plot_skill},
									  {"reliability", .draw_scores = plot_reliability},
									  {"regimes", .draw_series = plot_regimes},
									  {"event", .draw_series = plot_event}};

static const PlotKind *
get_kind_argument(FunctionCallInfo fcinfo)
{
	const char *name = argument_get_text(fcinfo, ARG_KIND);

	for (size_t i = 0; i < lengthof(plot_kinds); i++)
		if (name == NULL || strcmp(name, plot_kinds[i].name) == 0)
			return &plot_kinds[i];
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("unrecognized plot kind \"%.64s\"", name),
		errhint("Valid kinds are forecast, fit, training, skill, reliability, regimes and event."));
}

static LoadRequest
narrow_to_latest(LoadRequest request)
{
	request.issues.first = -MAX_STEP_INDEX;
	request.is_latest_only = true;
	return request;
}

static void
draw_series_plot(const PlotContext *plot, const PlotKind *kind, LoadRequest request)
{
	const Forecaster *model = plot->model->forecaster;
	LoadRequest plot_request = request;

	plot_request.issues.first = Max(request.issues.first - model->horizon, -MAX_STEP_INDEX);
	if (schema_has_series(&model->schema) && request.series == NULL)
		plot_request.series = risk_find_most_severe(plot, narrow_to_latest(request));
	plot_request.includes_outcomes = kind->draw_series == plot_forecast;
	if (kind->draw_series == plot_forecast && !step_range_has_start(request.issues))
	{
		const SeriesRows *latest =
			forecast_source_load(plot->source, narrow_to_latest(plot_request))->series;

		if (model->lookback > plot_get_history_steps(plot) || !series_rows_has_issues(latest))
		{
			plot_forecast(plot, latest, request.issues);
			return;
		}
		plot_request.issues.first = latest->last_issue - plot_get_history_steps(plot);
	}
	kind->draw_series(plot, forecast_source_load(plot->source, plot_request)->series,
					  request.issues);
}

static void
draw_from_rows(FunctionCallInfo fcinfo, PlotContext *plot, const PlotKind *kind)
{
	plot_context_open_source(plot);

	LoadRequest request =
		predict_get_range_request(fcinfo, ARG_SINCE, ARG_UNTIL, "until", plot->source->time_grid);

	request.series = argument_get_text(fcinfo, ARG_SERIES);
	if (kind->draw_series != NULL)
		draw_series_plot(plot, kind, request);
	else
	{
		request.is_spill_allowed = true;

		ScoreSummary summary =
			score_summary_create(plot, forecast_source_load(plot->source, request), request.issues);

		kind->draw_scores(plot, &summary);
	}
}

PG_FUNCTION_INFO_V1(flood_plot);
Datum
flood_plot(PG_FUNCTION_ARGS)
{
	PlotContext plot = plot_context_create(fcinfo);
	const PlotKind *kind = get_kind_argument(fcinfo);

	plot.lead = argument_check_range("lead", PG_ARGISNULL(ARG_LEAD) ? 1 : PG_GETARG_INT32(ARG_LEAD),
									 plot.model->forecaster->horizon, MODEL_HORIZON_PHRASE);
	if (!PG_ARGISNULL(ARG_LEVEL))
		plot.level = argument_get_text(fcinfo, ARG_LEVEL);
	(void) level_open(plot.model, plot.level);
	if (kind->draw_series == NULL && kind->draw_scores == NULL)
		plot_training(&plot);
	else
		draw_from_rows(fcinfo, &plot, kind);
	return plot_context_get_result(&plot);
}
