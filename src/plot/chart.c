/*
 * chart.c
 *		Renders a chart as SVG: heading, axes, layers, annotations and legend.
 */
#include "plot/chart.h"

#include <math.h>

#define PANEL_HEIGHT 280
#define STRIP_HEIGHT 64
#define STRIP_GAP 18
#define RIGHT_EDGE (CANVAS_WIDTH - 34)
#define LEGEND_OFFSET 62 /* pixels from the x axis to the legend */
#define LEGEND_TEXT_WIDTH 300

/* To include a level, the y range may grow to this multiple of the data range. */
#define MAX_LEVEL_RANGE_RATIO 4

typedef struct Panel
{
	bool is_inverted;
	bool has_points;
	const char *title;
	Axis axis;
	LinearScale y_scale;
} Panel;

Chart *
chart_create(const Runtime *runtime, AxisKind x_kind, double first_x, double last_x)
{
	Chart *chart = runtime->allocate(1, sizeof(Chart));

	chart->runtime = runtime;
	chart->x = axis_create(x_kind, first_x, last_x, 13);
	chart->y_low = chart->y_high = NAN;
	chart->y_floor = -INFINITY;
	return chart;
}

Layer *
chart_add_layer(Chart *chart, Style style, const char *label)
{
	Layer **end = &chart->layers;

	while (*end != NULL)
		end = &(*end)->next;
	*end = layer_create(chart->runtime, style, label, chart->x.low, chart->x.high);
	return *end;
}

Layer *
chart_add_background(Chart *chart, Style style, const char *label)
{
	Layer *layer = layer_create(chart->runtime, style, label, chart->x.low, chart->x.high);

	layer->next = chart->layers;
	chart->layers = layer;
	return layer;
}

void
chart_add_annotation(Chart *chart, Annotation annotation)
{
	if (chart->annotation_count < MAX_ANNOTATIONS)
		chart->annotations[chart->annotation_count++] = annotation;
}

static bool
is_in_panel(const Layer *layer, const Panel *panel)
{
	return layer->style.is_inverted == panel->is_inverted && !layer_is_empty(layer);
}

/* Extends [*low, *high] to cover the panel's points. fmin and fmax ignore NaN. */
static void
extend_range_to_layers(const Chart *chart, Panel *panel, double *low, double *high)
{
	for (const Layer *layer = chart->layers; layer != NULL; layer = layer->next)
		if (is_in_panel(layer, panel) && layer->style.shape != SHAPE_SHADE)
		{
			panel->has_points = true;
			*low = fmin(*low, layer->min_y);
			*high = fmax(*high, layer->max_y);
		}
}

static Panel
create_strip_panel(const Chart *chart, double top)
{
	Panel strip = {.is_inverted = true, .title = chart->top_panel_title};
	double low = 0;
	double high = 0;

	extend_range_to_layers(chart, &strip, &low, &high);
	strip.axis = axis_create(AXIS_NUMBERS, 0, high, 4);
	strip.y_scale = (LinearScale){0, strip.axis.high, top, top + STRIP_HEIGHT};
	return strip;
}

static Panel
create_main_panel(const Chart *chart, double top)
{
	Panel panel = {.title = chart->y_title};
	double low = chart->y_low;
	double high = chart->y_high;

	extend_range_to_layers(chart, &panel, &low, &high);
	low = panel.has_points ? fmax(low, chart->y_floor) : 0;
	high = panel.has_points ? high : 1;

	double max_level = low + MAX_LEVEL_RANGE_RATIO * (high - low);

	/* The 7% margin leaves space for the level's label. */
	for (int i = 0; i < chart->annotation_count; i++)
	{
		const Annotation *level = &chart->annotations[i];

		if (level->is_reference_line && level->at.y <= max_level)
			high = fmax(high, level->at.y + 0.07 * (level->at.y - low));
	}
	panel.axis = axis_create_rounded(chart->y_kind, low, high, 10);
	panel.y_scale = (LinearScale){panel.axis.low, panel.axis.high, top + PANEL_HEIGHT, top};
	return panel;
}

static double
get_max_label_width(const Axis *axis)
{
	double max_width = 0;

	for (int i = 0; i < axis->tick_count; i++)
		max_width = fmax(max_width, 1.1 * canvas_estimate_text_width(axis->ticks[i].label.text));
	return max_width;
}

static void
draw_grid(Markup *markup, const Chart *chart, const Panel *panel, const LinearScale *x_scale)
{
	markup_add(markup, "<path stroke=\"#000\" stroke-opacity=\".1\" d=\"");
	for (int i = 0; i < panel->axis.tick_count; i++)
		markup_add(markup, "M%.0f %.1fH%.0f", x_scale->from,
				   linear_scale_apply(&panel->y_scale, panel->axis.ticks[i].value), x_scale->to);
	for (int i = 0; i < chart->x.tick_count; i++)
		markup_add(markup, "M%.1f %.0fV%.0f", linear_scale_apply(x_scale, chart->x.ticks[i].value),
				   panel->y_scale.from, panel->y_scale.to);
	markup_add(markup, "\"/><path stroke=\"#888\" d=\"M%.0f %.0fH%.0f\"/>", x_scale->from,
			   panel->y_scale.from, x_scale->to);
}

/* A nested svg element clips values below the axis minimum. */
static void
draw_layers(Markup *markup, const Chart *chart, const Panel *panel, const LinearScale *x_scale)
{
	double top = fmin(panel->y_scale.from, panel->y_scale.to) - 4;
	double height = fabs(panel->y_scale.from - panel->y_scale.to) + 8;

	markup_add(markup, "<svg y=\"%.0f\" width=\"%d\" height=\"%.0f\" viewBox=\"0 %.0f %d %.0f\">",
			   top, CANVAS_WIDTH, height, top, CANVAS_WIDTH, height);
	for (Shape shape = 0; shape < SHAPE_COUNT; shape++)
	{
		if (shape == SHAPE_BARS)
			draw_grid(markup, chart, panel, x_scale);
		for (const Layer *layer = chart->layers; layer != NULL; layer = layer->next)
			if (layer->style.shape == shape && is_in_panel(layer, panel))
				layer_draw(markup, layer, x_scale, &panel->y_scale);
	}
	markup_add(markup, "</svg>");
}

static void
draw_panel(Markup *markup, const Chart *chart, const Panel *panel, const LinearScale *x_scale)
{
	draw_layers(markup, chart, panel, x_scale);
	for (int i = 0; i < panel->axis.tick_count; i++)
	{
		const Tick *tick = &panel->axis.ticks[i];

		canvas_draw_text(
			markup,
			(PlotPoint){x_scale->from - 7, linear_scale_apply(&panel->y_scale, tick->value) + 4},
			ANCHOR_END, "", tick->label.text, CANVAS_WIDTH);
	}
	canvas_draw_text(
		markup, (PlotPoint){-(panel->y_scale.from + panel->y_scale.to) / 2, CANVAS_MARGIN + 10},
		ANCHOR_MIDDLE, "transform=\"rotate(-90)\"", panel->title,
		fabs(panel->y_scale.from - panel->y_scale.to) + STRIP_GAP);
}

static void
draw_x_labels(Markup *markup, const Chart *chart, const LinearScale *x_scale, double axis_y)
{
	for (int i = 0; i < chart->x.tick_count; i++)
	{
		const Tick *tick = &chart->x.ticks[i];
		double x = linear_scale_apply(x_scale, tick->value);

		canvas_draw_text(markup, (PlotPoint){x, axis_y + LINE_HEIGHT}, ANCHOR_MIDDLE, "",
						 tick->label.text, CANVAS_WIDTH);
		canvas_draw_text(markup, (PlotPoint){x, axis_y + 2 * LINE_HEIGHT - 2}, ANCHOR_MIDDLE, "",
						 tick->context.text, CANVAS_WIDTH);
	}
	canvas_draw_text(markup,
					 (PlotPoint){(x_scale->from + x_scale->to) / 2, axis_y + 2 * LINE_HEIGHT + 2},
					 ANCHOR_MIDDLE, "", chart->x_title, x_scale->to - x_scale->from);
	canvas_draw_text(markup, (PlotPoint){x_scale->to, axis_y + 3 * LINE_HEIGHT - 5}, ANCHOR_END, "",
					 chart->time_zone_label, LEGEND_TEXT_WIDTH);
}

/* Draws an entry at *position or on the next line, and advances it. markup may be NULL. */
static void
draw_legend_entry(Markup *markup, const Style *style, const char *label, double left,
				  PlotPoint *position)
{
	double width = 26 + fmin(canvas_estimate_text_width(label), LEGEND_TEXT_WIDTH);

	if (position->x + width > CANVAS_WIDTH)
		*position = (PlotPoint){left, position->y + LINE_HEIGHT + 2};
	if (markup != NULL)
	{
		layer_draw_legend_symbol(markup, style, (PlotPoint){position->x, position->y - 4});
		canvas_draw_text(markup, (PlotPoint){position->x + 26, position->y}, ANCHOR_START, "",
						 label, LEGEND_TEXT_WIDTH);
	}
	position->x += width + 12;
}

/* Returns the y coordinate of the legend's last line. If markup is NULL, draws nothing. */
static double
draw_legend(Markup *markup, const Chart *chart, PlotPoint start)
{
	PlotPoint position = start;

	for (const Layer *layer = chart->layers; layer != NULL; layer = layer->next)
		if (layer->label != NULL && !layer_is_empty(layer))
			draw_legend_entry(markup, &layer->style, layer->label, start.x, &position);
	for (const Annotation *level = chart->annotations;
		 level < chart->annotations + chart->annotation_count; level++)
		if (level->is_reference_line && !level->is_placed)
			draw_legend_entry(markup, &(Style){.shape = SHAPE_DASHES, .color = level->color},
							  level->text, start.x, &position);
	return position.y;
}

void
chart_draw(Markup *markup, Chart *chart)
{
	double top = canvas_get_content_top(&chart->heading);
	Panel strip = create_strip_panel(chart, top);
	Panel panel = create_main_panel(chart, strip.has_points ? strip.y_scale.to + STRIP_GAP : top);
	double left =
		round(44 + fmax(get_max_label_width(&panel.axis), get_max_label_width(&strip.axis)));
	LinearScale x_scale = {chart->x.low, chart->x.high, left, RIGHT_EDGE};
	PlotPoint legend = {left, panel.y_scale.from + LEGEND_OFFSET};
	LabelLayout layout = {.x_scale = x_scale, .y_scale = panel.y_scale};

	chart->runtime->check_interrupt();
	if (!panel.has_points)
	{
		canvas_draw_empty_message(markup, chart->heading.title, chart->empty_message);
		return;
	}
	for (const Layer *layer = chart->layers; layer != NULL; layer = layer->next)
		if (is_in_panel(layer, &panel))
			label_layout_add_layer(&layout, layer);
	annotations_place(chart->annotations, chart->annotation_count, &layout);
	canvas_open(markup, &chart->heading, draw_legend(NULL, chart, legend) + CANVAS_MARGIN);
	if (strip.has_points)
		draw_panel(markup, chart, &strip, &x_scale);
	draw_panel(markup, chart, &panel, &x_scale);
	draw_x_labels(markup, chart, &x_scale, panel.y_scale.from);
	for (int i = 0; i < chart->annotation_count; i++)
		annotation_draw(markup, &chart->annotations[i], &layout);
	draw_legend(markup, chart, legend);
	canvas_close(markup);
}
