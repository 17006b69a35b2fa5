/*
 * window_inputs.h
 *		The inputs of a window network: the latest values, normalized by their own level and scale.
 */
#ifndef FLOOD_WINDOW_INPUTS_H
#define FLOOD_WINDOW_INPUTS_H

#include "forecast/general/history.h"

/* The inputs that follow the window's values. */
#define WINDOW_SUMMARY_COUNT 16

/*
 * Writes step_count + WINDOW_SUMMARY_COUNT inputs, and the forecast that the network corrects; its
 * deviations are the unit of the outputs. With is_adjusted, the inputs have no season and that
 * forecast is the smoothed one; otherwise it is averaged with the last cycle. Returns the window's
 * scale. history_smooth must have run.
 */
extern float window_encode_inputs(const History *history, int step_count, bool is_adjusted,
								  float *inputs, PointForecast baseline);

#endif
