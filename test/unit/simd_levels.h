/*
 * simd_levels.h
 *		Iteration over the instruction sets that this CPU supports.
 */
#ifndef FLOOD_TEST_SIMD_LEVELS_H
#define FLOOD_TEST_SIMD_LEVELS_H

#include "math/simd.h"

/* For use as a while condition. When the loop ends, the highest supported level is active. */
static inline bool
select_next_simd_level(void)
{
	static int next_level;

	if (next_level > (int) simd_detect_level())
	{
		next_level = 0;
		return false;
	}
	simd_level = next_level++;
	return true;
}

#endif
