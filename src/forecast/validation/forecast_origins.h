/*
 * forecast_origins.h
 *		Forecast origins: the steps with a target that another target follows within the horizon.
 */
#ifndef FLOOD_FORECAST_ORIGINS_H
#define FLOOD_FORECAST_ORIGINS_H

#include "forecast/config/defaults.h"
#include "forecast/features/feature_context.h"
#include "forecast/model/forecaster.h"

/*
 * Returns the row index of the first origin at or after row whose next target is at or before
 * period.last; row_count if there is none.
 */
extern size_t find_next_origin(const Runtime *runtime, const Series *series, size_t row,
							   int horizon, StepRange period);

extern size_t count_origins(const Runtime *runtime, const Series *series, int horizon,
							StepRange period);

typedef struct OriginCount
{
	size_t total;
	size_t max; /* maximum over the series */
	Series *longest_series;
} OriginCount;

extern OriginCount count_all_origins(const Runtime *runtime, const Dataset *data, int horizon,
									 StepRange period);

#endif
