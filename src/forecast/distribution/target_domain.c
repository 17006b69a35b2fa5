/*
 * target_domain.c
 *		Inferring a target's domain from observations, and mapping latent values into it.
 */
#include "forecast/distribution/target_domain.h"

#include "forecast/data/column_scaler.h"

#include <math.h>

/*
 * FROZEN, since an untrained series' domain is inferred at prediction time. An extreme is a bound
 * if the series reaches it MIN_BOUND_VISITS times, and either BOUND_COUNT_RATIO times as many
 * observations equal it as equal the next value, or CERTAIN_BOUND_COUNT do.
 */
#define MIN_BOUND_VISITS 3
#define MIN_BOUND_COUNT 5
#define BOUND_COUNT_RATIO 3
#define CERTAIN_BOUND_COUNT 30

/*
 * The margin of an intermittent series, over the geometric mean distance from the bound. A
 * transform compresses the latent values near the floor. Both were fitted to simulated demand.
 */
#define MARGIN_FRACTION 0.5
#define TRANSFORMED_MARGIN_FRACTION 0.2

/* The margin shrinks if less than this fraction of the observations is at the bound. */
#define INTERMITTENT_FRACTION 0.8

/* How the observations of a series are distributed around its minimum or its maximum. */
typedef struct ExtremeSummary
{
	double count;       /* at the extreme */
	double visit_count; /* of consecutive runs at the extreme */
	double other_count;
	double log_distance_sum; /* of the other observations */
	double neighbor_count;   /* at the nearest other value */
} ExtremeSummary;

TargetRange
measure_target_range(const Runtime *runtime, const Series *series)
{
	TargetRange range = {INFINITY, -INFINITY, true};

	for (size_t i = 0; i < series->row_count; i++)
	{
		double value = series_get_row(series, i)->values[TARGET_COLUMN];

		runtime_poll_interrupt(runtime, i);
		range.min = value < range.min ? value : range.min;
		range.max = value > range.max ? value : range.max;
		range.is_integer = range.is_integer && !(value > floor(value));
	}
	return range;
}

static ExtremeSummary
summarize_extreme(const Runtime *runtime, const Series *series, double extreme)
{
	ExtremeSummary summary = {0};
	double min_distance = INFINITY;
	bool was_at_extreme = false;

	for (size_t i = 0; i < series->row_count; i++)
	{
		double distance = fabs(series_get_row(series, i)->values[TARGET_COLUMN] - extreme);

		runtime_poll_interrupt(runtime, i);
		if (!isfinite(distance))
			continue;
		summary.count += distance == 0;
		summary.visit_count += distance == 0 && !was_at_extreme;
		was_at_extreme = distance == 0;
		if (was_at_extreme)
			continue;
		summary.other_count++;
		summary.log_distance_sum += log(distance);
		if (distance <= min_distance)
			summary.neighbor_count = distance < min_distance ? 1 : summary.neighbor_count + 1;
		min_distance = fmin(min_distance, distance);
	}
	return summary;
}

/*
 * The margin is largest if the series is at the bound independently at each step. One that stays
 * there for long runs is predicted sharply, and needs almost none.
 */
static double
compute_margin(ExtremeSummary summary, Transform transform)
{
	if (summary.other_count == 0)
		return 0;

	double total_count = summary.count + summary.other_count;
	double independence =
		fmin(1, summary.visit_count * total_count / (summary.count * summary.other_count));

	/* A smooth quantile function is far off only if most observations are at the bound. */
	double frequency_weight =
		pow(fmin(1, summary.count / (INTERMITTENT_FRACTION * total_count)), 1.5);

	return (transform == TRANSFORM_NONE ? MARGIN_FRACTION : TRANSFORMED_MARGIN_FRACTION) *
		   exp(summary.log_distance_sum / summary.other_count) * independence * independence *
		   frequency_weight;
}

/* A conventional bound, such as 100 for a percentage, needs less evidence. */
static bool
is_bound(ExtremeSummary summary, bool is_conventional, bool needs_accumulation)
{
	bool is_accumulated = summary.count >= MIN_BOUND_COUNT &&
						  summary.count >= BOUND_COUNT_RATIO * summary.neighbor_count;

	return summary.other_count > 0 &&
		   (is_conventional || summary.visit_count >= MIN_BOUND_VISITS) &&
		   (is_accumulated || (!needs_accumulation && summary.count >= CERTAIN_BOUND_COUNT));
}

TargetDomain
target_domain_infer(const Runtime *runtime, const Series *series, Transform transform,
					bool has_zero_floor)
{
	TargetRange range = measure_target_range(runtime, series);

	if (range.min > range.max)
		return (TargetDomain){0};

	bool is_fraction =
		range.min >= 0 && (range.max == 100 || (range.max == 1 && !range.is_integer));
	ExtremeSummary lowest = summarize_extreme(runtime, series, range.min);
	ExtremeSummary highest = summarize_extreme(runtime, series, range.max);
	TargetDomain domain = {.is_integer = range.is_integer};

	/* The mean of intermittent demand depends on its upper tail, which a ceiling would cut off. */
	bool is_intermittent = 2 * lowest.count > lowest.other_count && range.max > range.min + 1;

	if (is_bound(lowest, range.min == 0, false))
		domain.floor = (DomainBound){true, range.min, compute_margin(lowest, transform)};
	else if (range.min == 0 || (range.min > 0 && has_zero_floor))
		domain.floor = (DomainBound){.is_set = true};
	if (is_bound(highest, is_fraction, is_intermittent && !is_fraction))
		domain.ceiling = (DomainBound){true, range.max, compute_margin(highest, transform)};
	return domain;
}

TargetDomain
target_domain_widen(TargetDomain domain, TargetRange range)
{
	if (domain.floor.is_set && range.min < domain.floor.value)
		domain.floor = (DomainBound){.is_set = range.min >= 0};
	if (range.max > domain.ceiling.value)
		domain.ceiling = (DomainBound){0};
	domain.is_integer &= range.is_integer;
	return domain;
}

double
target_domain_get_edge(const TargetDomain *domain, bool is_floor)
{
	const DomainBound *bound = is_floor ? &domain->floor : &domain->ceiling;
	double margin = domain->is_integer ? fmax(0.5, bound->margin) : bound->margin;

	if (!bound->is_set)
		return is_floor ? -INFINITY : INFINITY;
	return is_floor ? bound->value + margin : bound->value - margin;
}

double
target_domain_snap(const TargetDomain *domain, double latent)
{
	if (latent < target_domain_get_edge(domain, true))
		return domain->floor.value;
	return latent > target_domain_get_edge(domain, false) ? domain->ceiling.value : latent;
}

double
target_domain_get_cutoff(const TargetDomain *domain, double threshold, bool is_below)
{
	if (domain->floor.is_set &&
		(is_below ? threshold <= domain->floor.value : threshold < domain->floor.value))
		return -INFINITY;
	if (domain->ceiling.is_set &&
		(is_below ? threshold > domain->ceiling.value : threshold >= domain->ceiling.value))
		return INFINITY;
	if (domain->is_integer)
		threshold = is_below ? ceil(threshold) - 0.5 : floor(threshold) + 0.5;
	return fmax(target_domain_get_edge(domain, true),
				fmin(target_domain_get_edge(domain, false), threshold));
}

void
domain_bound_serialize(Codec *codec, DomainBound *bound)
{
	codec_bool(codec, &bound->is_set);
	if (!bound->is_set)
		return;
	codec_double(codec, &bound->value);
	codec_double(codec, &bound->margin);
	codec_check(codec, fabs(bound->value) <= MAX_FORECAST_MAGNITUDE,
				"a target's bound is out of range");
	codec_check(codec, bound->margin >= 0, "margin of a target's bound must not be negative");
}

void
target_domain_serialize(Codec *codec, TargetDomain *domain)
{
	domain_bound_serialize(codec, &domain->floor);
	domain_bound_serialize(codec, &domain->ceiling);
	codec_bool(codec, &domain->is_integer);
	codec_check(codec,
				!domain->floor.is_set || !domain->ceiling.is_set ||
					domain->floor.value < domain->ceiling.value,
				"floor of the target must be below its ceiling");
}

void
domain_rules_serialize(Codec *codec, DomainRules *rules)
{
	codec_bool(codec, &rules->is_inferred);
	codec_bool(codec, &rules->has_zero_floor);
	target_domain_serialize(codec, &rules->shared);
}
