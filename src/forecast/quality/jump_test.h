/*
 * jump_test.h
 *		Finding spikes, dropouts and level shifts in a column that persists from step to step.
 */
#ifndef FLOOD_JUMP_TEST_H
#define FLOOD_JUMP_TEST_H

#include "forecast/quality/fault.h"
#include "forecast/quality/quality_limits.h"

extern void find_jumps(const QualityLimits *limits, const Series *series, int column,
					   FaultList *faults);

#endif
