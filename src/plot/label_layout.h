/*
 * label_layout.h
 *		Finding positions for labels that cover neither a line nor another label.
 *
 * An occupancy grid over the panel records what is drawn, so a test costs the same for any number
 * of layers.
 */
#ifndef FLOOD_LABEL_LAYOUT_H
#define FLOOD_LABEL_LAYOUT_H

#include "plot/layer.h"

#define LAYOUT_COLUMNS 280
#define LAYOUT_ROWS 140

/* A rectangle in pixels. */
typedef struct PixelBox
{
	double left;
	double top;
	double width;
	double height;
} PixelBox;

typedef struct LabelLayout
{
	LinearScale x_scale;
	LinearScale y_scale;
	unsigned char occupancy[LAYOUT_COLUMNS][LAYOUT_ROWS];
} LabelLayout;

/* Set the scales and zero the grid, then add every layer and horizontal line of the panel. */
extern void label_layout_add_layer(LabelLayout *layout, const Layer *layer);
extern void label_layout_add_box(LabelLayout *layout, PixelBox box);

/*
 * These move *box, whose size is set, to a free position and reserve it. They prefer a position
 * outside the bands, and return false if there is none. y and anchor are in pixels.
 */
extern bool label_layout_place_on_line(LabelLayout *layout, double y, PixelBox *box);
extern bool label_layout_place_at_point(LabelLayout *layout, PlotPoint anchor, double max_distance,
										PixelBox *box);

#endif
