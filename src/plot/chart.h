/*
 * chart.h
 *		Renders a chart as SVG: heading, axes, layers, annotations and legend.
 *
 *	chart = chart_create(runtime, AXIS_DATES, first, last);
 *	layer_add(chart_add_layer(chart, style, "observed"), x, y); ...
 *	chart_draw(markup, chart);
 *
 * Styles are attributes and nothing has an id, so any number of charts can share a page.
 */
#ifndef FLOOD_CHART_H
#define FLOOD_CHART_H

#include "plot/annotation.h"
#include "plot/axis.h"
#include "plot/canvas.h"
#include "plot/layer.h"

#define MAX_ANNOTATIONS 64

typedef struct Chart
{
	const Runtime *runtime;
	Heading heading;
	const char *x_title; /* these four may be NULL */
	const char *time_zone_label;
	const char *y_title;
	const char *top_panel_title;
	const char *empty_message; /* shown when no layer has a point */

	Axis x;
	AxisKind y_kind;
	double y_low; /* the y range includes y_low and y_high, unless they are NaN */
	double y_high;
	double y_floor; /* lower limit of the y range; smaller values are clipped */

	Layer *layers;
	int annotation_count;
	Annotation annotations[MAX_ANNOTATIONS];
} Chart;

extern Chart *chart_create(const Runtime *runtime, AxisKind x_kind, double first_x, double last_x);

/* A layer without points is omitted from the chart and the legend. */
extern Layer *chart_add_layer(Chart *chart, Style style, const char *label);

/* Like chart_add_layer, but the layer is drawn under the others of its shape. */
extern Layer *chart_add_background(Chart *chart, Style style, const char *label);

/*
 * A level so high that it would compress the data is labeled at the top edge, without a line. A
 * level whose label would cover a line is named in the legend. Annotations beyond MAX_ANNOTATIONS
 * are ignored.
 */
extern void chart_add_annotation(Chart *chart, Annotation annotation);

/* Positions the chart's annotations, and draws it. */
extern void chart_draw(Markup *markup, Chart *chart);

#endif
