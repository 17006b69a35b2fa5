/*
 * label_layout.c
 *		Finding positions for labels that cover neither a line nor another label.
 */
#include "plot/label_layout.h"

#include <math.h>

#define LABEL_GAP 4   /* minimum pixels between a label and its line or point */
#define SEARCH_STEP 8 /* pixels between candidate positions */

/* In ascending order of precedence. */
enum
{
	CELL_EMPTY,
	CELL_BAND,
	CELL_BLOCKED
};

typedef struct CellRange
{
	int first;
	int last;
} CellRange;

/* Returns the cells that pixels start to end cover, of cell_count cells from min to max. */
static CellRange
find_cells(double start, double end, double min, double max, int cell_count)
{
	double cells_per_pixel = cell_count / (max - min);

	return (CellRange){(int) fmax(0, floor((start - min) * cells_per_pixel)),
					   (int) fmin(cell_count - 1, floor((end - min) * cells_per_pixel))};
}

/* Raises the cells of box to at least occupancy, and returns their maximum. */
static int
update_cells(LabelLayout *layout, PixelBox box, int occupancy)
{
	CellRange columns = find_cells(box.left, box.left + box.width, layout->x_scale.from,
								   layout->x_scale.to, LAYOUT_COLUMNS);
	CellRange rows = find_cells(box.top, box.top + box.height, layout->y_scale.to,
								layout->y_scale.from, LAYOUT_ROWS);
	int max_occupancy = occupancy;

	for (int column = columns.first; column <= columns.last; column++)
		for (int row = rows.first; row <= rows.last; row++)
		{
			unsigned char *cell = &layout->occupancy[column][row];

			if (*cell < occupancy)
				*cell = (unsigned char) occupancy;
			if (*cell > max_occupancy)
				max_occupancy = *cell;
		}
	return max_occupancy;
}

void
label_layout_add_box(LabelLayout *layout, PixelBox box)
{
	(void) update_cells(layout, box, CELL_BLOCKED);
}

/* Returns the vertical extent of a column's points, as a box without width. */
static PixelBox
get_column_extent(const LabelLayout *layout, const PixelColumn *column)
{
	double top = linear_scale_apply(&layout->y_scale, column->high.y);

	return (PixelBox){linear_scale_apply(&layout->x_scale, column->high.x), top, 0,
					  linear_scale_apply(&layout->y_scale, column->low.y) - top};
}

/* Marks the trapezoid between two vertical extents, in slices of at most two pixels. */
static void
add_trapezoid(LabelLayout *layout, PixelBox start, PixelBox end, int occupancy)
{
	int slice_count = 1 + (int) ((end.left - start.left) / 2);
	PixelBox step = {(end.left - start.left) / slice_count, (end.top - start.top) / slice_count, 0,
					 (end.height - start.height) / slice_count};

	for (int i = 0; i < slice_count; i++)
	{
		double top = start.top + i * step.top;
		double bottom = top + start.height + i * step.height;
		PixelBox slice = {start.left + i * step.left, top + fmin(0, step.top), step.left, 0};

		slice.height = bottom + fmax(0, step.top + step.height) - slice.top;
		(void) update_cells(layout, slice, occupancy);
	}
}

void
label_layout_add_layer(LabelLayout *layout, const Layer *layer)
{
	PixelBox previous = {0};

	if (layer->style.shape == SHAPE_SHADE)
		return;
	for (const PixelColumn *column = layer->columns; column < layer->columns + LAYER_COLUMNS;
		 column++)
	{
		if (!column->is_filled)
			continue;

		PixelBox extent = get_column_extent(layout, column);

		add_trapezoid(layout, column->is_joined ? previous : extent, extent,
					  layer->style.shape == SHAPE_BAND ? CELL_BAND : CELL_BLOCKED);
		previous = extent;
	}
}

static bool
try_reserve_box(LabelLayout *layout, PixelBox box, int max_occupancy)
{
	if (box.left < layout->x_scale.from || box.left + box.width > layout->x_scale.to ||
		box.top < layout->y_scale.to || box.top + box.height > layout->y_scale.from ||
		update_cells(layout, box, CELL_EMPTY) > max_occupancy)
		return false;
	label_layout_add_box(layout, box);
	return true;
}

bool
label_layout_place_on_line(LabelLayout *layout, double y, PixelBox *box)
{
	int position_count = (int) ((layout->x_scale.to - layout->x_scale.from) / SEARCH_STEP);

	for (int max_occupancy = CELL_EMPTY; max_occupancy <= CELL_BAND; max_occupancy++)
		for (int is_below = 0; is_below < 2; is_below++)
			for (int i = 0; i < position_count; i++)
			{
				box->left = layout->x_scale.from + LABEL_GAP + i * SEARCH_STEP;
				box->top = is_below ? y + LABEL_GAP : y - LABEL_GAP - box->height;
				if (try_reserve_box(layout, *box, max_occupancy))
					return true;
			}
	return false;
}

bool
label_layout_place_at_point(LabelLayout *layout, PlotPoint anchor, double max_distance,
							PixelBox *box)
{
	/* In order of preference: above, beside and below. */
	static const PlotPoint directions[] = {{0, -1}, {1, -1}, {-1, -1}, {1, 0},
										   {-1, 0}, {0, 1},  {1, 1},   {-1, 1}};

	for (int max_occupancy = CELL_EMPTY; max_occupancy <= CELL_BAND; max_occupancy++)
		for (int distance = LABEL_GAP + 1; distance <= max_distance; distance += SEARCH_STEP)
			for (size_t i = 0; i < sizeof(directions) / sizeof(directions[0]); i++)
			{
				box->left =
					anchor.x - box->width / 2 + directions[i].x * (box->width / 2 + distance);
				box->top =
					anchor.y - box->height / 2 + directions[i].y * (box->height / 2 + distance);
				if (try_reserve_box(layout, *box, max_occupancy))
					return true;
			}
	return false;
}
