/*
 * canvas.c
 *		The SVG canvas common to all plots: size, colors, heading and text.
 */
#include "plot/canvas.h"

#include <string.h>

#define CHARACTER_WIDTH 6.2
#define TITLE_BASELINE 26
#define TEXT_WIDTH (CANVAS_WIDTH - 2 * CANVAS_MARGIN)

double
canvas_estimate_text_width(const char *text)
{
	return CHARACTER_WIDTH * (double) strlen(text);
}

void
canvas_draw_text(Markup *markup, PlotPoint position, Anchor anchor, const char *attributes,
				 const char *text, double max_width)
{
	static const char *const anchors[] = {"", " text-anchor=\"middle\"", " text-anchor=\"end\""};

	if (text == NULL || text[0] == '\0')
		return;
	markup_add(markup, "<text x=\"%.0f\" y=\"%.0f\"%s%s%s>", position.x, position.y,
			   anchors[anchor], attributes[0] != '\0' ? " " : "", attributes);
	markup_add_text(markup, text, (size_t) (max_width / CHARACTER_WIDTH));
	markup_add(markup, "</text>");
}

double
canvas_get_content_top(const Heading *heading)
{
	int line_count = (heading->lines[0] != NULL) + (heading->lines[1] != NULL);

	return TITLE_BASELINE + LINE_HEIGHT * (line_count + 1);
}

void
canvas_open(Markup *markup, const Heading *heading, double height)
{
	PlotPoint position = {CANVAS_MARGIN, TITLE_BASELINE};

	markup_add(markup,
			   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\" "
			   "viewBox=\"0 0 %d %.0f\" role=\"img\" font-family=\"Helvetica,Arial,sans-serif\" "
			   "font-size=\"12\" fill=\"" COLOR_SECONDARY_TEXT "\" stroke-linejoin=\"round\">",
			   CANVAS_WIDTH, height, CANVAS_WIDTH, height);
	markup_add_element(markup, "title", heading->title);
	markup_add(markup, "<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>");
	canvas_draw_text(markup, position, ANCHOR_START,
					 "font-size=\"16\" font-weight=\"bold\" fill=\"" COLOR_TEXT "\"",
					 heading->title, 0.7 * TEXT_WIDTH);
	position.y += 2;
	for (int i = 0; i < 2; i++)
	{
		position.y += heading->lines[i] != NULL ? LINE_HEIGHT : 0;
		canvas_draw_text(markup, position, ANCHOR_START, "", heading->lines[i], 1.1 * TEXT_WIDTH);
	}
}

void
canvas_close(Markup *markup)
{
	markup_add(markup, "</svg>");
}

void
canvas_draw_empty_message(Markup *markup, const char *title, const char *message)
{
	Heading heading = {title, {message}};

	canvas_open(markup, &heading, canvas_get_content_top(&heading));
	canvas_close(markup);
}
