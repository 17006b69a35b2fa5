/*
 * plot_regimes.c
 *		The plot of a self-organizing map of a catchment's states.
 */
#include "postgres.h"

#include "forecast/analysis/regime_map.h"
#include "pg/common/server_runtime.h"
#include "pg/report/plot.h"
#include "pg/report/plot_format.h"
#include "plot/hex_map.h"

static Hexagon
create_hexagon(const PlotContext *plot, const RegimeCell *cell, bool has_threshold, bool is_current)
{
	Hexagon hexagon = {.center = {cell->x, cell->y}, .fraction = NAN, .is_marked = is_current};

	if (cell->state_count == 0)
		return hexagon;

	hexagon.lines[0] = plot_format_value(plot, cell->target, 2);
	hexagon.lines[1] = "steady";
	if (fabs(cell->rise) > 0.1 * plot_get_magnitude(plot, cell->target))
		hexagon.lines[1] = cell->rise > 0 ? "rising" : "falling";
	hexagon.lines[2] = psprintf("n=%d", cell->state_count);
	if (has_threshold)
		hexagon.fraction = (double) cell->flood_count / cell->state_count;
	return hexagon;
}

void
plot_regimes(const PlotContext *plot, const SeriesRows *rows, StepRange period)
{
	int horizon = plot->model->forecaster->horizon;
	RowCleaner cleaner = forecast_source_clean(plot->source, &rows->series, DATUM_NEWEST);
	Series series = series_slice(&cleaner.rows, (StepRange){period.first, MAX_STEP_INDEX});

	Threshold threshold = level_get_threshold(level_open(plot->model, plot->level), series.name);
	StateVectors states = states_create(&server_runtime, &series, &plot->source->timeline, horizon,
										period.last, !plot->model->is_owner);

	states.direction = threshold.direction;

	RegimeMap map = regime_map_create(&server_runtime, &states, threshold.value);
	Heading heading = {.title = plot_format_title(plot, "Regimes", series.name)};
	Hexagon hexagons[lengthof(map.cells)];

	if (map.side == 0)
	{
		canvas_draw_empty_message(plot->markup, heading.title,
								  "The record is too short for a map.");
		return;
	}
	for (int i = 0; i < map.side * map.side; i++)
		hexagons[i] =
			create_hexagon(plot, &map.cells[i], !isnan(threshold.value), i == map.current_cell);
	heading.lines[0] = psprintf("A self-organizing map of the %s past states: neighbors are alike.",
								plot->is_river ? "catchment's" : "series'");
	if (!isnan(threshold.value))
		heading.lines[1] = psprintf(
			"After today's kind of state, %s (%s) was passed %d of %d times.", plot->level,
			plot_format_value(plot, threshold.value, 4), map.cells[map.current_cell].flood_count,
			map.cells[map.current_cell].state_count);
	else if (plot->is_river)
		heading.lines[1] =
			psprintf("Level %s has no value here, so nothing is colored.", plot->level);
	else
		heading.lines[1] = "No level with a value is selected, so nothing is colored.";
	hex_map_draw(
		plot->markup,
		&(HexMap){.heading = heading,
				  .fraction_title = psprintf("%s within %s",
											 threshold.direction == DIRECTION_BELOW ? "Below"
											 : plot->is_river                       ? "Flood"
																					: "Exceeded",
											 plot_format_steps(plot, horizon)),
				  .marker_title = psprintf("today, %s", plot_format_date(plot, map.current_step)),
				  .legend = {psprintf("In each cell: the mean %s,", plot_get_target_name(plot)),
							 "its trend, and the number of states."},
				  .count = map.side * map.side,
				  .hexagons = hexagons});
}
