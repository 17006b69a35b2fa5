/*
 * river_detection.h
 *		Whether a model forecasts rivers, which alone get a default flood level.
 */
#ifndef FLOOD_RIVER_DETECTION_H
#define FLOOD_RIVER_DETECTION_H

#include "forecast/model/forecaster.h"

/* Takes time linear in the number of series. */
extern bool forecaster_is_river(const Forecaster *model);

#endif
