/*
 * weather_resample.h
 *		Resampling a weather forecast from its own times to a model's steps.
 */
#ifndef FLOOD_WEATHER_RESAMPLE_H
#define FLOOD_WEATHER_RESAMPLE_H

#include "pg/ingest/row_buffer.h"

/*
 * Replaces the rows of member, whose times must be strictly increasing, by rows for the steps from
 * first_step to last_step.
 */
extern void resample_weather(RowGroup *member, const Schema *schema, const TimeGrid *time_grid,
							 int64 first_step, int64 last_step);

#endif
