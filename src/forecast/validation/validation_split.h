/*
 * validation_split.h
 *		Choosing the latest rows to hold out for validation.
 */
#ifndef FLOOD_VALIDATION_SPLIT_H
#define FLOOD_VALIDATION_SPLIT_H

#include "forecast/validation/forecast_origins.h"

/*
 * These functions return a view of data without its held-out rows; NULL if the fraction is zero, or
 * if no series would keep enough origins to be trained.
 */

/* Holds out about this fraction of all origins: those after one step, in every series. */
extern const Dataset *split_at_common_step(const Runtime *runtime, const Dataset *data, int horizon,
										   OriginCount origins, double fraction);

/*
 * Holds out this fraction of each series' origins, wherever the series ends. A short series holds
 * out min_count origins, up to a third of its own.
 */
extern const Dataset *split_each_series(const Runtime *runtime, const Dataset *data, int horizon,
										double fraction, size_t min_count);

#endif
