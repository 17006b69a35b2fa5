/*
 * catchments.h
 *		The records that the river network is pretrained on.
 */
#ifndef PRETRAIN_CATCHMENTS_H
#define PRETRAIN_CATCHMENTS_H

#include <stdio.h>

#include "forecast/river/river_days.h"

#define MAX_CATCHMENT_DAYS 40000

typedef struct CatchmentDay
{
	RiverWeather weather;
	float flow; /* in millimeters per day, or NaN */
} CatchmentDay;

typedef struct Catchment
{
	int day_count;
	CatchmentDay *days;
} Catchment;

typedef struct CatchmentList
{
	int count;
	Catchment *catchments;
} CatchmentList;

/* Reads lines of "number rain temperature flow", in order of catchment and day. Exits on error. */
extern CatchmentList read_catchments(FILE *input);

#endif
