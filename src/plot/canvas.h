/*
 * canvas.h
 *		The SVG canvas common to all plots: size, colors, heading and text.
 */
#ifndef FLOOD_CANVAS_H
#define FLOOD_CANVAS_H

#include "plot/layer.h"

#define CANVAS_WIDTH 900
#define CANVAS_MARGIN 16
#define LINE_HEIGHT 17

/* The Okabe-Ito palette, which is distinguishable with any form of color blindness. */
#define COLOR_TEXT "#222"
#define COLOR_SECONDARY_TEXT "#555"
#define COLOR_BLUE "#0072b2"
#define COLOR_SKY_BLUE "#56b4e9"
#define COLOR_GREEN "#009e73"
#define COLOR_ORANGE "#e69f00"
#define COLOR_RED "#d55e00"

typedef struct Heading
{
	const char *title;
	const char *lines[2]; /* each may be NULL */
} Heading;

typedef enum Anchor
{
	ANCHOR_START,
	ANCHOR_MIDDLE,
	ANCHOR_END
} Anchor;

/* Returns the y coordinate below the heading, in pixels. */
extern double canvas_get_content_top(const Heading *heading);

extern void canvas_open(Markup *markup, const Heading *heading, double height);
extern void canvas_close(Markup *markup);

/* Draws a complete plot that contains only title and a message explaining why it has no data. */
extern void canvas_draw_empty_message(Markup *markup, const char *title, const char *message);

/* Draws one line of text, truncated to max_width pixels. attributes is trusted markup, or "". */
extern void canvas_draw_text(Markup *markup, PlotPoint position, Anchor anchor,
							 const char *attributes, const char *text, double max_width);

/* Returns a width in pixels. It is an estimate, since the font depends on the viewer. */
extern double canvas_estimate_text_width(const char *text);

#endif
