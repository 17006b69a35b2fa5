/*
 * layer.c
 *		One line, band or bar series of a chart, downsampled as points are added.
 */
#include "plot/layer.h"

#include <math.h>

/* Differences of values must stay finite, and SVG renderers fail on huge coordinates. */
#define MAX_VALUE 1e300
#define MAX_PIXEL_COORDINATE 1e4

typedef struct PathWriter
{
	Markup *markup;
	const Layer *layer;
	const LinearScale *x_scale;
	const LinearScale *y_scale;
} PathWriter;

static double
clamp_magnitude(double value, double limit)
{
	return fmax(-limit, fmin(limit, value));
}

double
linear_scale_apply(const LinearScale *scale, double value)
{
	double fraction = (value - scale->low) / (scale->high - scale->low);

	return clamp_magnitude(scale->from + fraction * (scale->to - scale->from),
						   MAX_PIXEL_COORDINATE);
}

Layer *
layer_create(const Runtime *runtime, Style style, const char *label, double first_x, double last_x)
{
	Layer *layer = runtime->allocate(1, sizeof(Layer));

	layer->style = style;
	layer->label = label;
	layer->first_x = first_x;
	layer->last_x = last_x;
	layer->min_y = INFINITY;
	layer->max_y = -INFINITY;
	return layer;
}

void
layer_break(Layer *layer)
{
	layer->is_in_segment = false;
}

void
layer_add(Layer *layer, double x, double y)
{
	double fraction = (x - layer->first_x) / (layer->last_x - layer->first_x);

	if (isnan(y) || !(fraction >= 0 && fraction <= 1))
	{
		layer_break(layer);
		return;
	}

	PixelColumn *column = &layer->columns[(int) fmin(fraction * LAYER_COLUMNS, LAYER_COLUMNS - 1)];
	PlotPoint point = {x, clamp_magnitude(y, MAX_VALUE)};

	if (!column->is_filled)
		*column = (PixelColumn){
			.is_filled = true, .is_joined = layer->is_in_segment, .low = point, .high = point};
	else if (point.y < column->low.y)
		column->low = point;
	else if (point.y > column->high.y)
		column->high = point;
	layer->min_y = fmin(layer->min_y, point.y);
	layer->max_y = fmax(layer->max_y, point.y);
	layer->is_in_segment = true;
}

static void
write_point(const PathWriter *writer, char command, double x, double y)
{
	markup_add(writer->markup, "%c%.1f %.1f", command, linear_scale_apply(writer->x_scale, x),
			   linear_scale_apply(writer->y_scale, y));
}

static void
write_line(const PathWriter *writer, const PixelColumn *first, const PixelColumn *last)
{
	for (const PixelColumn *column = first; column <= last; column++)
	{
		bool is_rising = column->low.x <= column->high.x;
		PlotPoint start = is_rising ? column->low : column->high;
		PlotPoint end = is_rising ? column->high : column->low;

		if (column->is_filled)
			write_point(writer, column == first ? 'M' : 'L', start.x, start.y);
		if (end.y != start.y)
			write_point(writer, 'L', end.x, end.y);
	}

	/* An isolated point is drawn as a small diamond, which round line joins turn into a dot. */
	if (first == last)
		markup_add(writer->markup, "m-1 0l1-1 1 1-1 1z");
}

static void
write_band(const PathWriter *writer, const PixelColumn *first, const PixelColumn *last)
{
	for (const PixelColumn *column = first; column <= last; column++)
		if (column->is_filled)
			write_point(writer, column == first ? 'M' : 'L', column->high.x, column->high.y);
	for (const PixelColumn *column = last + 1; column-- > first;)
		if (column->is_filled)
			write_point(writer, 'L', column->low.x, column->low.y);

	/* An isolated interval is drawn as a narrow bar. */
	if (first == last)
		markup_add(writer->markup, "h-3V%.1fh6V%.1fh-3",
				   linear_scale_apply(writer->y_scale, first->high.y),
				   linear_scale_apply(writer->y_scale, first->low.y));
	markup_add(writer->markup, "z");
}

static void
write_shade(const PathWriter *writer, const PixelColumn *first, const PixelColumn *last)
{
	write_point(writer, 'M', first->low.x, writer->y_scale->low);
	markup_add(writer->markup, "H%.1fV%.1fH%.1fz", linear_scale_apply(writer->x_scale, last->low.x),
			   writer->y_scale->to, linear_scale_apply(writer->x_scale, first->low.x));
}

static void
write_bars(const PathWriter *writer, const PixelColumn *first, const PixelColumn *last)
{
	for (const PixelColumn *column = first; column <= last; column++)
		if (column->high.y > 0)
		{
			write_point(writer, 'M', column->high.x, 0);
			markup_add(writer->markup, "V%.1f",
					   linear_scale_apply(writer->y_scale, column->high.y));
		}
}

static void
write_dots(const PathWriter *writer, const PixelColumn *first, const PixelColumn *last)
{
	for (const PixelColumn *column = first; column <= last; column++)
		if (column->is_filled)
			write_line(writer, column, column);
}

static void
open_path(Markup *markup, Shape shape, const char *color, double width)
{
	markup_add(markup, "<path fill=\"%s\" stroke=\"%s\" stroke-width=\"%.1f\"%s%s d=\"",
			   shape <= SHAPE_BAND ? color : "none", color, width,
			   shape >= SHAPE_BACKGROUND_LINE ? " stroke-linecap=\"round\"" : "",
			   shape == SHAPE_DASHES ? " stroke-dasharray=\"6 4\"" : "");
}

/* Draws one path, calling write_run for each run of columns between gaps. */
static void
draw_runs(const PathWriter *writer, double width,
		  void (*write_run)(const PathWriter *, const PixelColumn *, const PixelColumn *))
{
	const PixelColumn *first = NULL;
	const PixelColumn *last = NULL;

	open_path(writer->markup, writer->layer->style.shape, writer->layer->style.color, width);
	for (int i = 0; i < LAYER_COLUMNS; i++)
	{
		const PixelColumn *column = &writer->layer->columns[i];

		if (!column->is_filled)
			continue;
		if (first != NULL && !column->is_joined)
			write_run(writer, first, last);
		if (first == NULL || !column->is_joined)
			first = column;
		last = column;
	}
	if (first != NULL)
		write_run(writer, first, last);
	markup_add(writer->markup, "\"/>");
}

static int
count_filled_columns(const Layer *layer)
{
	int count = 0;

	for (int i = 0; i < LAYER_COLUMNS; i++)
		count += layer->columns[i].is_filled;
	return count;
}

void
layer_draw(Markup *markup, const Layer *layer, const LinearScale *x_scale,
		   const LinearScale *y_scale)
{
	PathWriter writer = {markup, layer, x_scale, y_scale};
	Style style = layer->style;

	double bar_width = linear_scale_apply(x_scale, x_scale->low + style.width) - x_scale->from;

	if (style.shape == SHAPE_SHADE)
		draw_runs(&writer, 1, write_shade);
	else if (style.shape == SHAPE_BAND)
		draw_runs(&writer, 1, write_band);
	else if (style.shape == SHAPE_BARS)
		draw_runs(&writer, fmax(1, 0.8 * bar_width), write_bars);
	else
		draw_runs(&writer, style.width, write_line);
	if (style.shape == SHAPE_DOTS && count_filled_columns(layer) <= LAYER_COLUMNS / 16)
		draw_runs(&writer, 2.5 * style.width, write_dots);
}

void
layer_draw_legend_symbol(Markup *markup, const Style *style, PlotPoint position)
{
	open_path(markup, style->shape, style->color, style->shape <= SHAPE_BARS ? 11 : 2);
	markup_add(markup, "M%.0f %.0fh20\"/>", position.x, position.y);
}
