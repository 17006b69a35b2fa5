/*
 * river_days.c
 *		Imputing missing weather, and simulating the fixed reservoirs.
 */
#include "forecast/river/river_days.h"

#define MAX_SNOW 3000.0F
#define MAX_RAIN 1000.0F
#define MAX_TEMPERATURE 60.0F
#define TYPICAL_RAIN 2.7F
#define TYPICAL_RUNOFF 1.2F
#define TYPICAL_TEMPERATURE 10.0F
#define TYPICAL_SATURATION 0.6F

static const float melting_points[RIVER_RESERVOIR_COUNT] = {-100, 0, 0, 0, 3, 3, 3, -2.5F};
static const float inverse_capacities[RIVER_RESERVOIR_COUNT] = {
	0, 1 / 40.0F, 1 / 150.0F, 1 / 450.0F, 1 / 40.0F, 1 / 150.0F, 1 / 450.0F, 1 / 250.0F};
static const float smoothing_rates[SMOOTHING_COUNT] = {1 / 4.0F, 1 / 16.0F, 1 / 64.0F, 1 / 180.0F};

#define SIMD_TEMPLATE "forecast/river/river_days_kernels.h"
#include "math/simd_compile.h"

static inline void
smooth_value(const float *restrict before, float value, float *restrict after)
{
	for (int k = 0; k < SMOOTHING_COUNT; k++)
		after[k] = before[k] + smoothing_rates[k] * (value - before[k]);
}

static inline float
clamp_value(float value, float min, float max)
{
	return value < min ? min : value > max ? max : value;
}

static void
advance_state(const ReservoirState *before, RiverWeather weather, ReservoirState *after)
{
	float rain = isnan(weather.rain) ? before->smoothed_runoff[SMOOTHING_COUNT - 1][0]
									 : clamp_value(weather.rain, 0, MAX_RAIN);

	after->temperature = isnan(weather.temperature)
							 ? 0.75F * before->temperature + 0.25F * before->smoothed_temperature[1]
							 : clamp_value(weather.temperature, -MAX_TEMPERATURE, MAX_TEMPERATURE);
	smooth_value(before->smoothed_temperature, after->temperature, after->smoothed_temperature);
	smooth_value(before->rain_coverage, !isnan(weather.rain), after->rain_coverage);
	smooth_value(before->temperature_coverage, !isnan(weather.temperature),
				 after->temperature_coverage);
	SIMD_CALL(advance_reservoirs)(before, rain, after);
}

void
reservoirs_simulate(const ReservoirState *initial, const RiverWeather *weather, int day_count,
					ReservoirState *states)
{
	for (int day = 0; day < day_count; day++)
		advance_state(day > 0 ? &states[day - 1] : initial, weather[day], &states[day]);
}

static ReservoirState
create_typical_state(void)
{
	ReservoirState state = {.temperature = TYPICAL_TEMPERATURE};

	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
	{
		state.saturation[i] = i == 0 ? 1 : TYPICAL_SATURATION;
		for (int k = 0; k < SMOOTHING_COUNT; k++)
		{
			state.smoothed_runoff[k][i] = i == 0 ? TYPICAL_RAIN : TYPICAL_RUNOFF;
			state.smoothed_temperature[k] = TYPICAL_TEMPERATURE;
		}
	}
	return state;
}

void
river_days_simulate(RiverDay *days, int day_count)
{
	const ReservoirState typical = create_typical_state();
	uint64_t saved_fp_control = simd_flush_denormals();
	int first = 0;

	while (first < day_count - 1 && isnan(days[first].flow))
		first++;

	float root_flow = sqrtf(days[first].flow);
	double root_flow_sum = 0;
	int latest_index = -1;

	for (int i = 0; i < day_count; i++)
	{
		if (!isnan(days[i].flow))
		{
			latest_index = i;
			root_flow = sqrtf(days[i].flow);
		}
		days[i].latest_index = latest_index;
		days[i].root_flow = root_flow;
		days[i].root_flow_sum = root_flow_sum += root_flow;
		advance_state(i > 0 ? &days[i - 1].state : &typical, days[i].weather, &days[i].state);
	}
	simd_restore_denormals(saved_fp_control);
}
