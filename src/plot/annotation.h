/*
 * annotation.h
 *		The labels of a chart's levels and points: their layout and their markup.
 */
#ifndef FLOOD_ANNOTATION_H
#define FLOOD_ANNOTATION_H

#include "plot/label_layout.h"

/* A label at a point or, if is_reference_line, on a dashed horizontal line at y = at.y. */
typedef struct Annotation
{
	bool is_reference_line;
	PlotPoint at;
	const char *color; /* of the line, or of a dot at the point; NULL for no dot */
	const char *text;
	const char *detail; /* a second line for a point, or NULL */
	bool is_optional;   /* it is omitted unless there is space near its point */

	/* Set by annotations_place. */
	bool is_placed;
	PixelBox box;
} Annotation;

/*
 * Positions the labels of required points, then of levels, then of optional points. layout must
 * hold the panel's layers. A level that is not placed belongs in the legend.
 */
extern void annotations_place(Annotation *annotations, int count, LabelLayout *layout);

extern void annotation_draw(Markup *markup, const Annotation *annotation,
							const LabelLayout *layout);

#endif
