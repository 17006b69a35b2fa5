/*
 * status_flags.h
 *		The conditions that a forecast's status reports.
 */
#ifndef FLOOD_STATUS_FLAGS_H
#define FLOOD_STATUS_FLAGS_H

typedef enum StatusFlag
{
	FLAG_NO_TARGET = 1 << 0, /* no target in the look-back: every result is NaN */
	FLAG_STALE_TARGET = 1 << 1,
	FLAG_GAPS = 1 << 2,
	FLAG_SHORT_HISTORY = 1 << 3,
	FLAG_NO_FUTURE_WEATHER = 1 << 4,
	FLAG_BEYOND_RANGE = 1 << 5,
	FLAG_UNTRAINED_SERIES = 1 << 6,
	FLAG_SUSPECT_OBSERVATION = 1 << 7,
	FLAG_INVALID_ROWS = 1 << 8
} StatusFlag;

#endif
