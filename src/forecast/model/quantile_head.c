/*
 * quantile_head.c
 *		The constants of the quantile head, and the point head.
 */
#include "forecast/model/quantile_head.h"

#include "forecast/config/format_constants.h"

#define LOSS_LEVEL_COUNT 8

/*
 * The quantile levels of the pinball loss. Weights are proportional to the normal density to the
 * power -0.4, which emphasizes the tails without letting them dominate.
 */
static const struct
{
	float probability;
	float z;
	float weight;
} loss_levels[LOSS_LEVEL_COUNT] = {
	{0.02F, -2.0537489F, 0.6635F}, {0.1F, -1.2815516F, 0.3964F},  {0.3F, -0.5244005F, 0.3016F},
	{0.5F, 0.0000000F, 0.2854F},   {0.7F, 0.5244005F, 0.3016F},   {0.9F, 1.2815516F, 0.3964F},
	{0.97F, 1.8807936F, 0.5791F},  {0.995F, 2.5758293F, 1.0760F},
};

/*
 * Gaussian quadrature on each half-normal: exact for the mean of a quantile function or its square.
 */
static const struct
{
	float z;
	float weight;
} mean_nodes[] = {
	{0.26948426F, 0.25164535F}, {1.1996093F, 0.22368327F}, {2.54526845F, 0.02467138F}};

/* The loss of the mean is quadratic up to this error, in standard deviations of the target. */
#define HUBER_THRESHOLD 3.0F

/* The Brier score of the floor has this weight, in output units. A sigmoid stands for the normal.
 */
#define FLOOR_LOSS_WEIGHT 1.0F
#define LOGIT_PER_Z 1.65F
#define MAX_FLOOR_Z 20.0F

/* The scales and the tail coefficient of the normal head, relative to its unit and its scales. */
#define NORMAL_HEAD_SCALE 0.9F
#define NORMAL_HEAD_TAIL 0.05F

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name, which the macro declares. */
#define FOR_EACH_COEFFICIENT(row)                                                                  \
	SIMD_UNROLL for (int row = QUANTILE_LOWER_SCALE; row < QUANTILE_PARAMETER_COUNT; row++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define SIMD_TEMPLATE "forecast/model/quantile_head_kernels.h"
#include "math/simd_compile.h"

/*
 * The point head's output ranges from -1 to 1 around its baseline, for either bounded activation.
 */
static float
decode_point_value(const Head *head, const float *outputs, const float *loss_targets, int lead)
{
	float output = head->activation == ACTIVATION_SIGMOID ? 2 * outputs[lead] - 1 : outputs[lead];

	return loss_targets[LOSS_BASELINE * head->horizon + lead] +
		   loss_targets[LOSS_UNIT * head->horizon + lead] * output;
}

/* Returns half the squared error, in units of the raw outputs. */
static float
compute_point_loss(const Head *head, const float *outputs, const float *loss_targets,
				   float loss_weight, float *gradient)
{
	float loss = 0;

	for (int lead = 0; lead < head->horizon; lead++)
	{
		float unit = loss_targets[LOSS_UNIT * head->horizon + lead] *
					 (head->activation == ACTIVATION_SIGMOID ? 2.0F : 1.0F);
		float observed = loss_targets[LOSS_OBSERVED * head->horizon + lead];
		float error =
			isnan(observed)
				? 0
				: (decode_point_value(head, outputs, loss_targets, lead) - observed) / unit;

		gradient[lead] = loss_weight * error;
		loss += error * error / 2;
	}
	return loss;
}

/*
 * The point head predicts no spread, so its interval width comes from calibration alone. The unit
 * of the normal head is its standard deviation.
 */
static void
decode_point_distribution(const Head *head, const float *outputs, const float *loss_targets,
						  const float *interval_scales, float *distribution)
{
	const size_t stride = (size_t) head->horizon;
	const bool is_normal = head->kind == HEAD_NORMAL;
	float peak = -INFINITY;

	for (int lead = 0; lead < head->horizon; lead++)
	{
		float value = is_normal ? loss_targets[LOSS_BASELINE * stride + lead]
								: decode_point_value(head, outputs, loss_targets, lead);
		float scale = (is_normal ? NORMAL_HEAD_SCALE : 0.05F) * interval_scales[lead] *
					  loss_targets[LOSS_UNIT * stride + lead];
		float tail = scale * (is_normal ? NORMAL_HEAD_TAIL : 0.25F);

		peak = fmaxf(peak, value);
		const float rows[DISTRIBUTION_ROW_COUNT] = {
			value, scale, scale,
			tail,  peak,  scale,
			scale, tail,  (float) invert_transform(head->transform, value)};

		for (int row = 0; row < DISTRIBUTION_ROW_COUNT; row++)
			distribution[row * stride + lead] = rows[row];
	}
}

float
head_compute_loss(const Head *head, const float *outputs, const float *loss_targets,
				  float loss_weight, float *gradient)
{
	if (head->kind == HEAD_POINT)
		return compute_point_loss(head, outputs, loss_targets, loss_weight, gradient);
	return SIMD_CALL(compute_loss)(head, outputs, loss_targets, loss_weight / (float) head->horizon,
								   gradient) /
		   (float) head->horizon;
}

void
head_decode(const Head *head, const float *outputs, const float *loss_targets,
			const float *interval_scales, float *distribution)
{
	if (head->kind != HEAD_QUANTILE)
		decode_point_distribution(head, outputs, loss_targets, interval_scales, distribution);
	else
		SIMD_CALL(decode_distribution)(head, outputs, loss_targets, interval_scales, distribution);
}

void
head_clamp_means(const Head *head, float *distribution)
{
	SIMD_CALL(clamp_means)(head, distribution);
}
