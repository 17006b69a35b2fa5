/*
 * column_properties.h
 *		What training inferred about a column, for all of a model's series.
 */
#ifndef FLOOD_COLUMN_PROPERTIES_H
#define FLOOD_COLUMN_PROPERTIES_H

#include <math.h>
#include <stdbool.h>

/* The values of this enum are stored in weights. */
typedef enum ColumnKind
{
	COLUMN_CONSTANT,   /* never varied in training */
	COLUMN_CONTINUOUS, /* autocorrelated from step to step */
	COLUMN_FLOW,       /* autocorrelated, with rare high peaks */
	COLUMN_RAIN        /* intermittent, so the last observation does not predict a missing one */
} ColumnKind;

typedef struct ColumnProperties
{
	int kind;            /* a ColumnKind */
	int transform;       /* a Transform */
	bool is_runoff_rain; /* whether it is a rain input of the runoff model */
	bool is_hydrograph;  /* it rises quickly and recedes slowly, as a river's flow or stage does */
	bool is_temperature;
	bool is_river_weather; /* a river network reads it, if its unit is known */
	int unit;              /* a Unit */

	/* For a covariate sampled less often than the step: the steps that repeat an observation. */
	int forward_fill_steps;

	/* Of a general model's covariates. */
	float shared_scale; /* if positive, the column is discrete and every series has this scale */
	float effect;       /* the log of the target's factor per unit of the scaled value */
} ColumnProperties;

/* An effect is not extrapolated beyond this many units of the scaled value. */
#define MAX_EFFECT_INPUT 4.0F

/* Returns the mean-centered, scaled value that an effect multiplies; 0 if it is missing. */
static inline float
clamp_effect_input(float value)
{
	return isnan(value) ? 0 : fmaxf(-MAX_EFFECT_INPUT, fminf(MAX_EFFECT_INPUT, value));
}

#endif
