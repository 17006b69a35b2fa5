/*
 * runoff_model.h
 *		An HBV-style rainfall-runoff model: snow, soil and groundwater reservoirs.
 *
 * A few dozen floods are too few for a network to learn how soil moisture and snow change the
 * response to rain. This model encodes that response, with a few parameters fitted to each series,
 * and the network corrects its output. Depths are in days of mean rain and temperatures in standard
 * deviations, so the columns may have any units.
 */
#ifndef FLOOD_RUNOFF_MODEL_H
#define FLOOD_RUNOFF_MODEL_H

#include "forecast/config/format_constants.h"
#include "learn/codec.h"

typedef enum RunoffParameter
{
	RUNOFF_FREEZING_POINT,
	RUNOFF_MELTING_OFFSET,
	RUNOFF_MELT_RATE,
	RUNOFF_MELT_COSINE,
	RUNOFF_MELT_SINE,
	RUNOFF_RELIEF,
	RUNOFF_SNOWFALL_CORRECTION,
	RUNOFF_EVAPORATION,
	RUNOFF_EVAPORATION_TEMPERATURE,
	RUNOFF_EVAPORATION_COSINE,
	RUNOFF_EVAPORATION_SINE,
	RUNOFF_SURFACE_CAPACITY,
	RUNOFF_SOIL_CAPACITY,
	RUNOFF_SOIL_RETENTION,
	RUNOFF_SOIL_STRESS,
	RUNOFF_SOIL_DRAINAGE,
	RUNOFF_INFILTRATION,
	RUNOFF_RECHARGE,
	RUNOFF_QUICKFLOW_FRACTION,
	RUNOFF_FAST_RATE,
	RUNOFF_FAST_GROWTH,
	RUNOFF_SLOW_RATE,
	RUNOFF_DELAY,
	RUNOFF_ROUTING_RATE,
	RUNOFF_PARAMETER_COUNT
} RunoffParameter;

typedef enum Reservoir
{
	RESERVOIR_LOW_SNOW,
	RESERVOIR_MIDDLE_SNOW,
	RESERVOIR_HIGH_SNOW,
	RESERVOIR_SURFACE,
	RESERVOIR_SOIL, /* as a fraction of its capacity */
	RESERVOIR_FAST,
	RESERVOIR_SLOW,
	RESERVOIR_DELAYED,
	RESERVOIR_UPPER_CHANNEL,
	RESERVOIR_LOWER_CHANNEL,
	RESERVOIR_COUNT
} Reservoir;

/* The meteorological inputs of one step. */
typedef struct Forcing
{
	float rain; /* a rate, relative to the mean rain */
	float temperature;
	float season_cosine;
	float season_sine;
} Forcing;

typedef struct RunoffModel
{
	float parameters[RUNOFF_PARAMETER_COUNT][RUNOFF_SET_COUNT];

	/* The transformed, mean-centered target is estimated as offset + gain * sqrt(flow). */
	float offset[RUNOFF_SET_COUNT];
	float gain[RUNOFF_SET_COUNT];

	/* Imputes missing temperatures: the mean, and the annual cosine and sine coefficients. */
	float climatology[3];
} RunoffModel;

/* A batch of simulations. Each array row has one float for each simulation in the batch. */
typedef struct RunoffSimulation
{
	int lane_count;
	float step_days;
	const float *parameters;
	const float *initial_reservoirs; /* before the first step; NULL for typical levels */
	const Forcing *forcing;
	int step_count;
	float *sqrt_flows; /* out: the square root of the flow, one row per step */
	float *reservoirs; /* out, unless NULL: all reservoir levels after each step */
} RunoffSimulation;

/* Returns the mean over the parameter sets. Pairwise addition shortens the dependency chain. */
static inline float
average_sets(const float *values)
{
	float pairs[RUNOFF_SET_COUNT / 2];

	for (int i = 0; i < RUNOFF_SET_COUNT / 2; i++)
		pairs[i] = values[i] + values[i + RUNOFF_SET_COUNT / 2];
	return ((pairs[0] + pairs[2]) + (pairs[1] + pairs[3])) / RUNOFF_SET_COUNT;
}

extern void runoff_simulate(const RunoffSimulation *simulation);

/* Maps a fraction in [0, 1] to the parameter's physically plausible range. */
extern float runoff_decode_parameter(RunoffParameter parameter, float fraction);

extern void runoff_model_serialize(Codec *codec, RunoffModel *runoff_model);

#endif
