/*
 * target_domain.h
 *		The values that a target can take: its floor, its ceiling, and whether they are integers.
 *
 * The networks predict an unbounded, continuous "latent" value. The target is the latent value
 * clamped to the bounds and, for integers, rounded.
 */
#ifndef FLOOD_TARGET_DOMAIN_H
#define FLOOD_TARGET_DOMAIN_H

#include "forecast/config/preset.h"
#include "forecast/data/series.h"
#include "learn/codec.h"

/* A zeroed TargetDomain has all real numbers. */
typedef struct TargetDomain
{
	DomainBound floor;
	DomainBound ceiling;
	bool is_integer;
} TargetDomain;

/* What a model infers about the domains of all its series. Zeroed in format 1. */
typedef struct DomainRules
{
	bool is_inferred;
	bool has_zero_floor;
	TargetDomain shared; /* the bounds that several series show, and that none crosses */
} DomainRules;

/* The extent of some observations. min is infinity and max is -infinity if there are none. */
typedef struct TargetRange
{
	double min;
	double max;
	bool is_integer;
} TargetRange;

extern TargetRange measure_target_range(const Runtime *runtime, const Series *series);

/*
 * Returns the domain that the targets of series show: a bound at each extreme where they
 * accumulate. Otherwise has_zero_floor gives nonnegative targets a floor of zero.
 */
extern TargetDomain target_domain_infer(const Runtime *runtime, const Series *series,
										Transform transform, bool has_zero_floor);

/* Removes the properties of domain that range contradicts. A positive floor drops to zero first. */
extern TargetDomain target_domain_widen(TargetDomain domain, TargetRange range);

/* Returns the latent value up to which the target equals the floor, or from which the ceiling. */
extern double target_domain_get_edge(const TargetDomain *domain, bool is_floor);

/* Returns the target that corresponds to a latent value, without rounding. */
extern double target_domain_snap(const TargetDomain *domain, double latent);

/*
 * Returns the latent value that separates the targets strictly beyond threshold from the others. It
 * is infinite if all targets are on one side.
 */
extern double target_domain_get_cutoff(const TargetDomain *domain, double threshold, bool is_below);

static inline double
target_domain_clamp(const TargetDomain *domain, double value)
{
	if (domain->floor.is_set && value < domain->floor.value)
		return domain->floor.value;
	return domain->ceiling.is_set && value > domain->ceiling.value ? domain->ceiling.value : value;
}

extern void domain_bound_serialize(Codec *codec, DomainBound *bound);
extern void target_domain_serialize(Codec *codec, TargetDomain *domain);
extern void domain_rules_serialize(Codec *codec, DomainRules *rules);

#endif
