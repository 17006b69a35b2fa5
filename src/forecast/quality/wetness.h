/*
 * wetness.h
 *		How much water the inputs show on its way to a gauge.
 */
#ifndef FLOOD_WETNESS_H
#define FLOOD_WETNESS_H

#include "forecast/quality/quality_limits.h"

/* Returns RESPONSE_DAYS in steps. */
extern int count_response_steps(const QualityLimits *limits);

/*
 * Returns the recent rain, or rise of an upstream gauge, as a fraction of its training maximum; the
 * largest over the inputs. It is NaN if the rain is unknown. column is the gauge to explain,
 * and row_index the row.
 */
extern double measure_wetness(const QualityLimits *limits, const Series *series, int column,
							  size_t row_index);

/* Returns the recent snowmelt on the same scale, from a degree-day model. */
extern double measure_snowmelt(const QualityLimits *limits, const Series *series, size_t row_index);

/* Whether some temperature input of row is near or below freezing. */
extern bool is_freezing(const QualityLimits *limits, const Row *row);

#endif
