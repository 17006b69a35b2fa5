/*
 * tail_shape.h
 *		Corrections that widen a river's predictive distribution at high flow and far in its tails.
 *
 * A network is overconfident where training examples are few: when the forecast is high, and beyond
 * the quantile levels that dominate its loss. A curvature of 0 disables both.
 */
#ifndef FLOOD_TAIL_SHAPE_H
#define FLOOD_TAIL_SHAPE_H

#include "forecast/data/column_scaler.h"

/* FROZEN: the curvature is divided by 1 + CURVATURE_DAMPING * magnitude. */
#define CURVATURE_DAMPING 0.5

typedef struct TailShape
{
	/* The spread on each side of the median is multiplied by 1 + slope * magnitude. */
	float lower_slope;
	float upper_slope;

	/* A normal deviate that is e beyond the default interval moves outward by curvature * e^2. */
	float curvature;
} TailShape;

/*
 * Returns how far a median, under TRANSFORM_SQRT, is above the series' mean: in standard deviations
 * at first, and saturating at 2.5. Returns 0 below the mean.
 */
extern double measure_magnitude(const ColumnScaler *scaler, double median);

extern double stretch_deviate(double z, double curvature);
extern double unstretch_deviate(double stretched_z, double curvature);

extern void tail_shape_serialize(Codec *codec, TailShape *shape);

#endif
