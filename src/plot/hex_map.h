/*
 * hex_map.h
 *		Renders a hexagonal map as SVG, with each cell colored by a fraction.
 */
#ifndef FLOOD_HEX_MAP_H
#define FLOOD_HEX_MAP_H

#include "plot/canvas.h"

typedef struct Hexagon
{
	PlotPoint center;     /* non-negative; neighbors are 1 apart and rows are horizontal */
	double fraction;      /* NaN for an empty cell */
	const char *lines[3]; /* text inside the cell; each may be NULL */
	bool is_marked;
} Hexagon;

typedef struct HexMap
{
	Heading heading;
	const char *fraction_title;
	const char *marker_title;
	const char *legend[2]; /* text lines beside the map */
	int count;
	const Hexagon *hexagons;
} HexMap;

extern void hex_map_draw(Markup *markup, const HexMap *map);

#endif
