/*
 * plot_context.c
 *		The state shared by a model's plots: the forecast source and the output document.
 */
#include "postgres.h"

#include "forecast/analysis/river_detection.h"
#include "pg/operations/server_markup.h"
#include "pg/report/plot_context.h"

PlotContext
plot_context_create(FunctionCallInfo fcinfo)
{
	return (PlotContext){.model = model_open(access_get_name_argument(fcinfo, 0), ACCESS_FORECAST),
						 .markup = server_markup_create(),
						 .level = DEFAULT_LEVEL,
						 .lead = 1};
}

/*
 * Returns the rain columns of the rainfall-runoff model. If there are none, as when snow masks
 * their effect, returns the first column classified as rain.
 */
static List *
find_rain_columns(const FeatureSpec *spec)
{
	List *columns = NIL;

	for (int column = 1; column < spec->column_count; column++)
		if (spec->properties[column].is_runoff_rain)
			columns = lappend_int(columns, column);
	for (int column = 1; columns == NIL && column < spec->column_count; column++)
		if (spec->properties[column].kind == COLUMN_RAIN)
			columns = list_make1_int(column);
	return columns;
}

void
plot_context_open_source(PlotContext *plot)
{
	plot->source = forecast_source_open(plot->model, NULL, NULL);
	plot->evaluation_models = score_open_models(plot->source);
	plot->is_river = forecaster_is_river(plot->model->forecaster);
	if (plot->model->is_owner && plot->is_river)
		plot->rain_columns = find_rain_columns(&plot->model->forecaster->spec);
	plot->levels = levels_open_all(plot->model);
}

Datum
plot_context_get_result(const PlotContext *plot)
{
	if (plot->source != NULL)
		forecast_source_close(plot->source);
	return server_markup_to_text(plot->markup);
}

double
plot_get_x(const PlotContext *plot, int64 step_index)
{
	const Timeline *timeline = &plot->source->timeline;

	return timeline->get_local_days(timeline->context, step_index);
}
