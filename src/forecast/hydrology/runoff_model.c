/*
 * runoff_model.c
 *		Running the rainfall-runoff simulation, and the ranges of its parameters.
 */
#include "forecast/hydrology/runoff_model.h"

/* Indexes of the values that a simulation derives from the parameters and stores after them. */
enum
{
	DERIVED_INVERSE_CAPACITY = RUNOFF_PARAMETER_COUNT,
	DERIVED_SLOW_RETENTION,
	DERIVED_ROUTING_RETENTION,
	DERIVED_COUNT
};

static const RunoffParameter daily_rates[] = {
	RUNOFF_MELT_RATE,    RUNOFF_EVAPORATION, RUNOFF_SOIL_DRAINAGE,
	RUNOFF_INFILTRATION, RUNOFF_RECHARGE,    RUNOFF_FAST_RATE,
	RUNOFF_FAST_GROWTH,  RUNOFF_SLOW_RATE,   RUNOFF_ROUTING_RATE};

#define SIMD_TEMPLATE "forecast/hydrology/runoff_model_kernels.h"
#include "math/simd_compile.h"

/* A range with min > 0 is searched on a logarithmic scale. */
static const struct
{
	float min;
	float max;
} parameter_ranges[RUNOFF_PARAMETER_COUNT] = {
	[RUNOFF_FREEZING_POINT] = {-3.5F, 0.7F},
	[RUNOFF_MELTING_OFFSET] = {-0.4F, 0.6F},
	[RUNOFF_MELT_RATE] = {1, 40},
	[RUNOFF_MELT_COSINE] = {-0.7F, 0.7F},
	[RUNOFF_MELT_SINE] = {-0.7F, 0.7F},
	[RUNOFF_RELIEF] = {0, 0.9F},
	[RUNOFF_SNOWFALL_CORRECTION] = {0.6F, 2},
	[RUNOFF_EVAPORATION] = {0.1F, 5},
	[RUNOFF_EVAPORATION_TEMPERATURE] = {0, 0.8F},
	[RUNOFF_EVAPORATION_COSINE] = {-1, 1},
	[RUNOFF_EVAPORATION_SINE] = {-0.7F, 0.7F},
	[RUNOFF_SURFACE_CAPACITY] = {0.1F, 30},
	[RUNOFF_SOIL_CAPACITY] = {8, 600},
	[RUNOFF_SOIL_RETENTION] = {0.4F, 12},
	[RUNOFF_SOIL_STRESS] = {0.5F, 4},
	[RUNOFF_SOIL_DRAINAGE] = {0.01F, 10},
	[RUNOFF_INFILTRATION] = {30, 10000},
	[RUNOFF_RECHARGE] = {0.02F, 5},
	[RUNOFF_QUICKFLOW_FRACTION] = {0, 0.6F},
	[RUNOFF_FAST_RATE] = {0.005F, 2},
	[RUNOFF_FAST_GROWTH] = {0.0002F, 1},
	[RUNOFF_SLOW_RATE] = {0.003F, 0.2F},
	[RUNOFF_DELAY] = {0, 1},
	[RUNOFF_ROUTING_RATE] = {0.3F, 60},
};

void
runoff_simulate(const RunoffSimulation *simulation)
{
	uint64_t saved_mode = simd_flush_denormals();

	if (simulation->lane_count <= RUNOFF_SET_COUNT)
		SIMD_CALL_NARROW(simulate_batch)(simulation);
	else
		SIMD_CALL(simulate_batch)(simulation);
	simd_restore_denormals(saved_mode);
}

float
runoff_decode_parameter(RunoffParameter parameter, float fraction)
{
	float min = parameter_ranges[parameter].min;
	float max = parameter_ranges[parameter].max;

	return min > 0 ? min * powf(max / min, fraction) : min + (max - min) * fraction;
}

void
runoff_model_serialize(Codec *codec, RunoffModel *runoff_model)
{
	for (int i = 0; i < RUNOFF_PARAMETER_COUNT; i++)
		codec_floats(codec, runoff_model->parameters[i], RUNOFF_SET_COUNT);
	codec_floats(codec, runoff_model->offset, RUNOFF_SET_COUNT);
	codec_floats(codec, runoff_model->gain, RUNOFF_SET_COUNT);
	codec_floats(codec, runoff_model->climatology, 3);
}
