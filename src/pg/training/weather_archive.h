/*
 * weather_archive.h
 *		Loading the weather runs that were issued during the training period.
 */
#ifndef FLOOD_WEATHER_ARCHIVE_H
#define FLOOD_WEATHER_ARCHIVE_H

#include "forecast/data/schema.h"
#include "pg/ingest/user_query.h"

/*
 * Sets the archive of each series of data, which must be in memory, unless the runs are too few.
 * Also raises any error that the latest run would cause in a forecast.
 */
extern void attach_weather_archives(const UserQuery *weather, const Schema *schema,
									const Dataset *data, int horizon);

#endif
