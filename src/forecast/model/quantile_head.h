/*
 * quantile_head.h
 *		The interpretation of a network's outputs, and the loss that trains them.
 *
 * Each lead has two distributions: of the value, and of the running maximum. In the target's
 * transformed space, each is this quantile function of a standard normal z:
 *
 *		median + lower_scale * min(z, 0) + upper_scale * max(z, 0) + tail * max(z, 0)^2
 *
 * The three coefficients are positive, so quantiles cannot cross. The forecast mean is that of the
 * first distribution, which is more accurate than a separate output.
 */
#ifndef FLOOD_QUANTILE_HEAD_H
#define FLOOD_QUANTILE_HEAD_H

#include "forecast/config/format_constants.h"
#include "forecast/config/preset.h"
#include "forecast/data/column_scaler.h"

/* The mean is clamped to the default prediction interval, with a margin for rounding. */
#define MEAN_LIMIT_Z (DEFAULT_COVERAGE_Z - 0.001F)

typedef enum QuantileParameter
{
	QUANTILE_MEDIAN,
	QUANTILE_LOWER_SCALE,
	QUANTILE_UPPER_SCALE,
	QUANTILE_TAIL,
	QUANTILE_PARAMETER_COUNT
} QuantileParameter;

/*
 * The outputs are QUANTILE_PARAMETER_COUNT rows, each with the leads of the value and then those of
 * the running maximum.
 */
#define QUANTILE_FUNCTION_COUNT 2

/* The rows of a decoded distribution, each with one float per lead. */
typedef enum DistributionRow
{
	DISTRIBUTION_VALUE,
	DISTRIBUTION_RUNNING_MAX = DISTRIBUTION_VALUE + QUANTILE_PARAMETER_COUNT,
	DISTRIBUTION_MEAN =
		DISTRIBUTION_RUNNING_MAX + QUANTILE_PARAMETER_COUNT, /* scaled, not transformed */
	DISTRIBUTION_ROW_COUNT
} DistributionRow;

/* The rows of an example's loss targets, in pairs for value and running maximum. NaN is unknown. */
typedef enum LossTargetRow
{
	LOSS_BASELINE, /* the transformed forecast that the outputs correct */
	LOSS_BASELINE_RUNNING_MAX,
	LOSS_UNIT, /* the size of one unit of output, in transformed space */
	LOSS_UNIT_RUNNING_MAX,
	LOSS_OBSERVED,
	LOSS_OBSERVED_RUNNING_MAX,
	LOSS_ROW_COUNT,

	/* Without a running maximum: the value at which quantiles and observations are censored. */
	LOSS_FLOOR = LOSS_OBSERVED_RUNNING_MAX
} LossTargetRow;

/* Prediction needs only this many leading rows. */
#define LOSS_BASELINE_ROW_COUNT LOSS_OBSERVED

typedef struct Head
{
	int horizon;
	int transform; /* a Transform */
	HeadKind kind;
	bool lacks_running_max; /* the outputs have only the value's quantile function */
	int activation;         /* of a HEAD_POINT output */

	/* These affect only the loss of HEAD_QUANTILE. */
	float mean_loss_weight;    /* of the Huber loss of the scaled mean; needs TRANSFORM_SQRT */
	const float *lead_weights; /* one for each quantile function, or NULL for equal weights */
} Head;

static inline int
head_count_functions(const Head *head)
{
	return head->lacks_running_max ? 1 : QUANTILE_FUNCTION_COUNT;
}

static inline int
head_count_outputs(const Head *head)
{
	return head->horizon *
		   (head->kind == HEAD_POINT ? 1 : head_count_functions(head) * QUANTILE_PARAMETER_COUNT);
}

/* Returns one example's loss, and writes the gradient of loss_weight times that loss. */
extern float head_compute_loss(const Head *head, const float *outputs, const float *loss_targets,
							   float loss_weight, float *gradient);

/* Decodes outputs and the baseline rows of loss_targets, then applies interval_scales by lead. */
extern void head_decode(const Head *head, const float *outputs, const float *loss_targets,
						const float *interval_scales, float *distribution);

/* Clamps each lead's mean to the default prediction interval. */
extern void head_clamp_means(const Head *head, float *distribution);

#endif
