/*
 * annotation.c
 *		The labels of a chart's levels and points: their layout and their markup.
 */
#include "plot/annotation.h"

#include <math.h>

#include "plot/canvas.h"

#define MAX_TEXT_WIDTH 400
#define TEXT_HEIGHT 13
#define SYMBOL_WIDTH 14 /* of the symbol before a level's text */

/* Pixels from a point to its label. Beyond ADJACENT_DISTANCE, a leader line connects them. */
#define ADJACENT_DISTANCE 8
#define NEAR_DISTANCE 21
#define MAX_OPTIONAL_DISTANCE 45
#define MAX_DISTANCE 120

/* An optional label is omitted this close to a labeled point, where it would be ambiguous. */
#define MIN_POINT_SEPARATION 20

#define TEXT_OUTLINE                                                                               \
	"stroke=\"#fff\" stroke-width=\"3\" paint-order=\"stroke\" fill=\"" COLOR_TEXT "\""

static PlotPoint
get_anchor(const Annotation *annotation, const LabelLayout *layout)
{
	return (PlotPoint){linear_scale_apply(&layout->x_scale, annotation->at.x),
					   linear_scale_apply(&layout->y_scale, annotation->at.y)};
}

/* Returns y, or the nearest edge of the panel if y is outside it. */
static double
clamp_to_panel(double y, const LabelLayout *layout)
{
	return fmax(layout->y_scale.to, fmin(layout->y_scale.from, y));
}

static void
place_annotation(Annotation *annotation, LabelLayout *layout)
{
	PlotPoint anchor = get_anchor(annotation, layout);
	PixelBox *box = &annotation->box;
	double detail_width = annotation->detail ? canvas_estimate_text_width(annotation->detail) : 0;

	box->width =
		fmin(MAX_TEXT_WIDTH, fmax(canvas_estimate_text_width(annotation->text), detail_width)) +
		(annotation->is_reference_line ? SYMBOL_WIDTH : 0);
	box->height = annotation->detail ? 2 * TEXT_HEIGHT + 2 : TEXT_HEIGHT;
	if (annotation->is_reference_line)
	{
		annotation->is_placed =
			label_layout_place_on_line(layout, clamp_to_panel(anchor.y, layout), box);
		return;
	}
	annotation->is_placed =
		label_layout_place_at_point(layout, anchor, NEAR_DISTANCE, box) ||
		label_layout_place_at_point(
			layout, anchor, annotation->is_optional ? MAX_OPTIONAL_DISTANCE : MAX_DISTANCE, box);
	if (annotation->is_placed || annotation->is_optional)
		return;

	/* A required label covers a line rather than being lost. */
	box->left = fmax(layout->x_scale.from,
					 fmin(layout->x_scale.to - box->width, anchor.x - box->width / 2));
	box->top = clamp_to_panel(anchor.y - box->height - 5, layout);
	annotation->is_placed = true;
}

static bool
is_near_labeled_point(const Annotation *annotations, int count, PlotPoint point,
					  const LabelLayout *layout)
{
	for (int i = 0; i < count; i++)
	{
		PlotPoint anchor = get_anchor(&annotations[i], layout);

		if (annotations[i].is_placed && !annotations[i].is_reference_line &&
			hypot(anchor.x - point.x, anchor.y - point.y) < MIN_POINT_SEPARATION)
			return true;
	}
	return false;
}

void
annotations_place(Annotation *annotations, int count, LabelLayout *layout)
{
	for (int i = 0; i < count; i++)
		if (annotations[i].is_reference_line)
			label_layout_add_box(
				layout, (PixelBox){0, get_anchor(&annotations[i], layout).y, CANVAS_WIDTH, 0});

	/* Labels prefer the space to their right, so the later points go first. */
	for (int i = count - 1; i >= 0; i--)
		if (!annotations[i].is_reference_line && !annotations[i].is_optional)
			place_annotation(&annotations[i], layout);
	for (int i = 0; i < count; i++)
		if (annotations[i].is_reference_line)
			place_annotation(&annotations[i], layout);
	for (int i = 0; i < count; i++)
		if (annotations[i].is_optional &&
			!is_near_labeled_point(annotations, count, get_anchor(&annotations[i], layout), layout))
			place_annotation(&annotations[i], layout);
}

/* The symbol is a square or, for a level outside the axis range, an arrow toward it. */
static void
draw_level(Markup *markup, const Annotation *level, const LabelLayout *layout)
{
	double y = get_anchor(level, layout).y;
	bool is_in_range = y == clamp_to_panel(y, layout);
	PlotPoint position = {level->box.left, level->box.top + TEXT_HEIGHT - 2};
	const char *arrow = y > layout->y_scale.from ? "m0-9h10l-5 9" : "h10l-5-9";

	if (is_in_range)
		markup_add(markup,
				   "<path stroke=\"%s\" stroke-width=\"1.5\" stroke-dasharray=\"7 4\" "
				   "d=\"M%.0f %.1fH%.0f\"/>",
				   level->color, layout->x_scale.from, y, layout->x_scale.to);
	if (!level->is_placed)
		return;
	markup_add(markup, "<path fill=\"%s\" d=\"M%.0f %.0f%sz\"/>", level->color, position.x,
			   position.y, is_in_range ? "h9v-9h-9" : arrow);
	position.x += SYMBOL_WIDTH;
	canvas_draw_text(markup, position, ANCHOR_START, TEXT_OUTLINE, level->text, MAX_TEXT_WIDTH);
}

static void
draw_point_label(Markup *markup, const Annotation *label, const LabelLayout *layout)
{
	const PixelBox *box = &label->box;
	PlotPoint anchor = get_anchor(label, layout);
	PlotPoint nearest = {fmax(box->left, fmin(box->left + box->width, anchor.x)),
						 fmax(box->top, fmin(box->top + box->height, anchor.y))};
	PlotPoint position = {box->left + box->width / 2, box->top + TEXT_HEIGHT - 2};

	if (hypot(nearest.x - anchor.x, nearest.y - anchor.y) > ADJACENT_DISTANCE)
		markup_add(markup, "<path stroke=\"#777\" d=\"M%.1f %.1fL%.1f %.1f\"/>", anchor.x, anchor.y,
				   nearest.x, nearest.y);
	if (label->color != NULL)
		markup_add(markup, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%d\" fill=\"%s\"/>", anchor.x,
				   anchor.y, label->is_optional ? 3 : 4, label->color);
	canvas_draw_text(markup, position, ANCHOR_MIDDLE, TEXT_OUTLINE, label->text, MAX_TEXT_WIDTH);
	position.y += TEXT_HEIGHT + 2;
	canvas_draw_text(markup, position, ANCHOR_MIDDLE, TEXT_OUTLINE, label->detail, MAX_TEXT_WIDTH);
}

void
annotation_draw(Markup *markup, const Annotation *annotation, const LabelLayout *layout)
{
	if (annotation->is_reference_line)
		draw_level(markup, annotation, layout);
	else if (annotation->is_placed)
		draw_point_label(markup, annotation, layout);
}
