/*
 * example_rows.h
 *		The parts of an example's encoding that all kinds of network share.
 */
#ifndef FLOOD_EXAMPLE_ROWS_H
#define FLOOD_EXAMPLE_ROWS_H

#include <math.h>

#include "forecast/model/quantile_head.h"

/* Compresses the inputs whose magnitude exceeds INPUT_CLIP_THRESHOLD. */
extern void soft_clip_inputs(float *inputs, int count);

/* Sets the baseline and unit at lead index lead, for the value and its running maximum. */
static inline void
example_set_baseline(float *loss_targets, int horizon, int lead, float baseline, float unit)
{
	float *peak = &loss_targets[LOSS_BASELINE_RUNNING_MAX * horizon + lead];

	loss_targets[LOSS_BASELINE * horizon + lead] = baseline;
	*peak = lead > 0 && peak[-1] > baseline ? peak[-1] : baseline;
	loss_targets[LOSS_UNIT * horizon + lead] = unit;
	loss_targets[LOSS_UNIT_RUNNING_MAX * horizon + lead] = unit;
}

/* Sets the observed value and running maximum. After a gap the running maximum is unknown too. */
static inline void
example_set_observed(float *loss_targets, int horizon, int lead, float value)
{
	float *peak = &loss_targets[LOSS_OBSERVED_RUNNING_MAX * horizon + lead];

	loss_targets[LOSS_OBSERVED * horizon + lead] = value;
	*peak = lead == 0 || value > peak[-1] || isnan(value) ? value : peak[-1];
}

#endif
