/*
 * progress.h
 *		The subrange of overall training progress that one stage accounts for.
 */
#ifndef FLOOD_PROGRESS_H
#define FLOOD_PROGRESS_H

typedef struct ProgressRange
{
	double from;
	double to;
} ProgressRange;

static inline double
progress_interpolate(ProgressRange progress, double fraction)
{
	return progress.from + fraction * (progress.to - progress.from);
}

static inline ProgressRange
progress_get_subrange(ProgressRange progress, double from, double to)
{
	return (ProgressRange){progress_interpolate(progress, from),
						   progress_interpolate(progress, to)};
}

#endif
