/*
 * hex_map.c
 *		Renders a hexagonal map as SVG, with each cell colored by a fraction.
 */
#include "plot/hex_map.h"

#include <math.h>

#define MAP_WIDTH 560
#define MAX_HEXAGON_WIDTH 96
#define LEGEND_WIDTH 290

/* A single hue needs no color vision. The first classes are narrow because floods are rare. */
static const struct
{
	double max_fraction;
	const char *color;
	const char *label;
} color_classes[] = {{0, "#f3f3ee", "never"},        {0.02, "#fee3b8", "up to 2%"},
					 {0.1, "#fdb863", "2% to 10%"},  {0.25, "#e9822a", "10% to 25%"},
					 {0.5, "#b34700", "25% to 50%"}, {INFINITY, "#662506", "over 50%"}};

#define CLASS_COUNT ((int) (sizeof(color_classes) / sizeof(color_classes[0])))
#define FIRST_DARK_CLASS 4

static void
draw_hexagon(Markup *markup, PlotPoint position, double width, const char *fill, bool is_marked)
{
	double half_width = width / 2;
	double side = width / sqrt(3);

	markup_add(markup,
			   "<path fill=\"%s\" stroke=\"%s\" stroke-width=\"%d\" "
			   "d=\"M%.1f %.1fl%.1f %.1fv%.1fl%.1f %.1f %.1f %.1fv%.1fz\"/>",
			   fill, is_marked ? COLOR_BLUE : "#ccc", is_marked ? 4 : 1, position.x,
			   position.y - side, half_width, side / 2, side, -half_width, side / 2, -half_width,
			   -side / 2, -side);
}

static void
draw_cell(Markup *markup, const Hexagon *hexagon, PlotPoint position, double width)
{
	int class_index = 0;

	while (hexagon->fraction > color_classes[class_index].max_fraction)
		class_index++;
	draw_hexagon(markup, position, width - 3,
				 isnan(hexagon->fraction) ? "#fff" : color_classes[class_index].color,
				 hexagon->is_marked);
	for (int i = 0; i < 3; i++)
		canvas_draw_text(markup, (PlotPoint){position.x, position.y - 9 + 13 * i}, ANCHOR_MIDDLE,
						 class_index >= FIRST_DARK_CLASS ? "fill=\"#fff\""
														 : "fill=\"" COLOR_TEXT "\"",
						 hexagon->lines[i], width);
}

static void
draw_legend(Markup *markup, const HexMap *map, PlotPoint position)
{
	canvas_draw_text(markup, position, ANCHOR_START, "font-weight=\"bold\"", map->fraction_title,
					 LEGEND_WIDTH);
	for (int i = 0; i <= CLASS_COUNT; i++)
	{
		bool is_marker_entry = i == CLASS_COUNT;

		position.y += is_marker_entry ? 32 : 23;
		draw_hexagon(markup, (PlotPoint){position.x + 9, position.y - 4}, 17,
					 is_marker_entry ? "#fff" : color_classes[i].color, is_marker_entry);
		canvas_draw_text(markup, (PlotPoint){position.x + 26, position.y}, ANCHOR_START, "",
						 is_marker_entry ? map->marker_title : color_classes[i].label,
						 LEGEND_WIDTH);
	}
	position.y += LINE_HEIGHT;
	for (size_t i = 0; i < sizeof(map->legend) / sizeof(map->legend[0]); i++)
	{
		position.y += LINE_HEIGHT;
		canvas_draw_text(markup, position, ANCHOR_START, "", map->legend[i], 1.1 * LEGEND_WIDTH);
	}
}

void
hex_map_draw(Markup *markup, const HexMap *map)
{
	PlotPoint max_center = {0, 0};

	for (int i = 0; i < map->count; i++)
		max_center = (PlotPoint){fmax(max_center.x, map->hexagons[i].center.x),
								 fmax(max_center.y, map->hexagons[i].center.y)};

	double width = fmin(MAP_WIDTH / (max_center.x + 1), MAX_HEXAGON_WIDTH);
	double top = canvas_get_content_top(&map->heading);

	canvas_open(markup, &map->heading,
				top + fmax((max_center.y + 1.2) * width, 280) + CANVAS_MARGIN);
	for (int i = 0; i < map->count; i++)
	{
		PlotPoint center = map->hexagons[i].center;

		draw_cell(
			markup, &map->hexagons[i],
			(PlotPoint){CANVAS_MARGIN + (center.x + 0.5) * width, top + (center.y + 0.6) * width},
			width);
	}
	draw_legend(markup, map, (PlotPoint){CANVAS_WIDTH - LEGEND_WIDTH, top + LINE_HEIGHT});
	canvas_close(markup);
}
