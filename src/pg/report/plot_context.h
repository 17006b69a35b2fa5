/*
 * plot_context.h
 *		The state shared by a model's plots: the forecast source and the output document.
 *
 * A grantee may see forecasts and the target's history. Code that shows another column or its name
 * must first check model->is_owner.
 */
#ifndef FLOOD_PLOT_CONTEXT_H
#define FLOOD_PLOT_CONTEXT_H

#include "pg/analysis/score.h"
#include "plot/chart.h"

#define STYLE_OUTER_BAND ((Style){.shape = SHAPE_BAND, .color = "#cfe5f5"})

typedef struct PlotContext
{
	const Model *model;
	Markup *markup;
	const char *level; /* the level that defines a flood in scores and regimes */
	int lead;          /* the lead that the fit and event plots show */

	/* The rest is filled by plot_context_open_source. */
	bool is_river; /* only then does the text name floods, rain and weather */
	const ForecastSource *source;
	EvaluationModels evaluation_models;
	List *levels;       /* from levels_open_all */
	List *rain_columns; /* column indexes; NIL for a grantee, and unless is_river */
} PlotContext;

/* The model is the call's first argument. */
extern PlotContext plot_context_create(FunctionCallInfo fcinfo);
extern void plot_context_open_source(PlotContext *plot);
extern Datum plot_context_get_result(const PlotContext *plot);

/* Returns the x coordinate of step_index on a date axis, in days of local time. */
extern double plot_get_x(const PlotContext *plot, int64 step_index);

#endif
