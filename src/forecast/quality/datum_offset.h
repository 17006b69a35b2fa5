/*
 * datum_offset.h
 *		The difference between a column's current datum and the one that a model was trained in.
 */
#ifndef FLOOD_DATUM_OFFSET_H
#define FLOOD_DATUM_OFFSET_H

#include "forecast/quality/fault.h"
#include "forecast/quality/quality_limits.h"

/*
 * rows have been corrected for the faults that are known at issue_step. A shift that is older than
 * rows is recognized only if all values in reference_steps are displaced.
 */
extern double find_datum_offset(const QualityLimits *limits, const FaultList *faults,
								const Series *rows, int column, StepRange reference_steps,
								int64_t issue_step);

#endif
