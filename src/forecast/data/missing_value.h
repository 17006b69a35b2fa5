/*
 * missing_value.h
 *		NaNs that record why a loaded value is missing.
 *
 * The cause is in the NaN's payload (NaN-boxing), so it survives sorting and spilling at no cost,
 * and all other code sees an ordinary missing value.
 */
#ifndef FLOOD_MISSING_VALUE_H
#define FLOOD_MISSING_VALUE_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Of two causes for one value, the later in this list prevails. */
typedef enum MissingCause
{
	MISSING_UNMARKED, /* a NULL, or not missing at all */
	MISSING_SENTINEL, /* a missing-value sentinel that the user did not declare */
	MISSING_CONFLICT  /* two rows have different values */
} MissingCause;

#define QUIET_NAN_BITS UINT64_C(0x7FF8000000000000)

/* Returns a NaN that holds cause and the original value. */
static inline double
mark_missing(MissingCause cause, float original)
{
	uint32_t original_bits;
	double marked;

	memcpy(&original_bits, &original, sizeof(original_bits));

	uint64_t bits = QUIET_NAN_BITS | (uint64_t) cause << 32 | original_bits;

	memcpy(&marked, &bits, sizeof(marked));
	return marked;
}

static inline MissingCause
get_missing_cause(double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return isnan(value) ? (MissingCause) (bits >> 32 & 3) : MISSING_UNMARKED;
}

/* Returns the original value that mark_missing stored in marked. */
static inline float
get_marked_value(double marked)
{
	uint64_t bits;
	float original;

	memcpy(&bits, &marked, sizeof(bits));

	uint32_t original_bits = (uint32_t) bits;

	memcpy(&original, &original_bits, sizeof(original));
	return original;
}

#endif
