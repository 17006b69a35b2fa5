/*
 * weekly_schedule.h
 *		Inferring the steps of the week at which a series is never observed, such as weekends.
 */
#ifndef FLOOD_WEEKLY_SCHEDULE_H
#define FLOOD_WEEKLY_SCHEDULE_H

#include "pg/time/time_grid.h"

/* Sets the schedules of schema from data, whose rows must be aligned to the grid. */
extern void infer_weekly_schedules(Schema *schema, const Dataset *data);

#endif
