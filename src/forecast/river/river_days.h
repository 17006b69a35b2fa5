/*
 * river_days.h
 *		A river's daily observations, and reservoirs with fixed parameters that they drive.
 *
 * FROZEN: stored river networks depend on every formula and constant in this directory.
 */
#ifndef FLOOD_RIVER_DAYS_H
#define FLOOD_RIVER_DAYS_H

#include <stdbool.h>

/* Reservoir 0 passes the rain through. The others differ in melting point and soil capacity. */
#define RIVER_RESERVOIR_COUNT 8

/* Runoff and temperature are smoothed with time constants of 4, 16, 64 and 180 days. */
#define SMOOTHING_COUNT 4

/* Each is NaN if it is missing. */
typedef struct RiverWeather
{
	float rain;        /* in millimeters */
	float temperature; /* in degrees Celsius */
} RiverWeather;

/* The reservoirs after one day. Missing weather is imputed from the smoothed values. */
typedef struct ReservoirState
{
	float snow[RIVER_RESERVOIR_COUNT];
	float saturation[RIVER_RESERVOIR_COUNT];
	float runoff[RIVER_RESERVOIR_COUNT];
	float smoothed_runoff[SMOOTHING_COUNT][RIVER_RESERVOIR_COUNT];
	float smoothed_temperature[SMOOTHING_COUNT];
	float rain_coverage[SMOOTHING_COUNT]; /* the smoothed fraction of observed days */
	float temperature_coverage[SMOOTHING_COUNT];
	float temperature;
} ReservoirState;

typedef struct RiverDay
{
	/* Set by the caller. The flow is nonnegative or NaN, in a unit near its standard deviation. */
	float flow;
	RiverWeather weather;

	/* Set by river_days_simulate. */
	int latest_index;     /* of the last observed flow up to this day, or -1 */
	float root_flow;      /* its square root; before the first observation, that of the first */
	double root_flow_sum; /* up to and including this day */
	ReservoirState state;
} RiverDay;

/* Computes the states of the day_count days after the state initial. */
extern void reservoirs_simulate(const ReservoirState *initial, const RiverWeather *weather,
								int day_count, ReservoirState *states);

/* Starts from typical reservoir levels. day_count must be small enough not to need interrupts. */
extern void river_days_simulate(RiverDay *days, int day_count);

#endif
