/*
 * layer.h
 *		One line, band or bar series of a chart, downsampled as points are added.
 *
 * Each pixel column keeps only its minimum and maximum point. Peaks are thus preserved, and neither
 * memory nor SVG size grows with the row count.
 */
#ifndef FLOOD_LAYER_H
#define FLOOD_LAYER_H

#include <stdbool.h>

#include "plot/markup.h"

#define LAYER_COLUMNS 800

/* In drawing order. */
typedef enum Shape
{
	SHAPE_SHADE, /* the full height of its panel, from the first point of each run to the last */
	SHAPE_BAND,  /* between the lowest and the highest value at each x */
	SHAPE_BARS,  /* from zero */
	SHAPE_DASHES,
	SHAPE_BACKGROUND_LINE, /* a line drawn beneath the other lines */
	SHAPE_LINE,
	SHAPE_DOTS, /* joined by a line */
	SHAPE_COUNT
} Shape;

typedef struct Style
{
	Shape shape;
	const char *color;
	double width;     /* of a line in pixels, or of a bar in units of x */
	bool is_inverted; /* in the strip above the chart, whose axis points down */
} Style;

typedef struct PlotPoint
{
	double x;
	double y;
} PlotPoint;

typedef struct PixelColumn
{
	bool is_filled;
	bool is_joined; /* to the filled column before it */
	PlotPoint low;
	PlotPoint high;
} PixelColumn;

typedef struct Layer
{
	struct Layer *next;
	Style style;
	const char *label; /* for the legend, or NULL */
	double first_x;
	double last_x;
	double min_y; /* greater than max_y while the layer is empty */
	double max_y;
	bool is_in_segment;
	PixelColumn columns[LAYER_COLUMNS];
} Layer;

/* Maps the values low .. high to the pixel coordinates from .. to, which may be descending. */
typedef struct LinearScale
{
	double low;
	double high;
	double from;
	double to;
} LinearScale;

extern double linear_scale_apply(const LinearScale *scale, double value);

extern Layer *layer_create(const Runtime *runtime, Style style, const char *label, double first_x,
						   double last_x);

/*
 * Points must be added in ascending x order. A point with x outside first_x .. last_x or a y of NaN
 * is dropped and starts a gap.
 */
extern void layer_add(Layer *layer, double x, double y);
extern void layer_break(Layer *layer);

static inline bool
layer_is_empty(const Layer *layer)
{
	return layer->min_y > layer->max_y;
}

extern void layer_draw(Markup *markup, const Layer *layer, const LinearScale *x_scale,
					   const LinearScale *y_scale);

/* Draws the style's legend symbol, 20 pixels wide, with its left end at position. */
extern void layer_draw_legend_symbol(Markup *markup, const Style *style, PlotPoint position);

#endif
