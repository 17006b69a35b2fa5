/*
 * fault_detection.h
 *		Running all tests of quality control on a series.
 */
#ifndef FLOOD_FAULT_DETECTION_H
#define FLOOD_FAULT_DETECTION_H

#include "forecast/quality/fault.h"
#include "forecast/quality/quality_limits.h"

/*
 * Replaces the contents of faults by those of series, whose counters have been differenced. If
 * limits is NULL, they are only the values that the loader marked as missing.
 */
extern void detect_faults(const QualityLimits *limits, const Series *series, FaultList *faults);

#endif
