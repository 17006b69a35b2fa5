/*
 * series_domains.c
 *		Fitting the domains of a model's series, and combining them at an issue time.
 */
#include "forecast/model/series_domains.h"

/*
 * A temperature spans this many days, has this correlation with an annual sinusoid, and changes at
 * least this fraction as fast below its mean as above it.
 */
#define MIN_TEMPERATURE_DAYS 500
#define MIN_TEMPERATURE_CORRELATION 0.7
#define MIN_COLD_CHANGE_RATIO 0.75

TargetDomain
forecaster_infer_domain(const Runtime *runtime, const Forecaster *model, const Series *series,
						StepRange steps)
{
	if (!model->domain_rules.is_inferred)
		return (TargetDomain){0};

	Series rows = series_slice(series, steps);

	return target_domain_infer(runtime, &rows, model->head.transform,
							   model->domain_rules.has_zero_floor);
}

/* The changes of a nonnegative quantity shrink as it nears zero. Those of a temperature do not. */
static bool
resembles_temperature(const Runtime *runtime, const Series *series, double step_days)
{
	ColumnSummary summary =
		summarize_column(runtime, series, TARGET_COLUMN, -MAX_STEP_INDEX, MAX_STEP_INDEX);
	double cosine_sum = 0;
	double sine_sum = 0;
	double change_sums[2] = {0}; /* below the mean, and above it */
	double change_counts[2] = {0};
	double previous = NAN;

	if (summary.count * step_days < MIN_TEMPERATURE_DAYS || summary.deviation == 0)
		return false;
	for (size_t i = 0; i < series->row_count; i++)
	{
		const Row *row = series_get_row(series, i);
		double score = (row->values[TARGET_COLUMN] - summary.mean) / summary.deviation;
		double angle = 2 * M_PI * (double) row->step_index * step_days / DAYS_PER_YEAR_MEAN;

		runtime_poll_interrupt(runtime, i);
		if (isnan(score))
			continue;
		cosine_sum += score * cos(angle);
		sine_sum += score * sin(angle);
		if (!isnan(previous))
		{
			change_sums[score + previous > 0] += fabs(score - previous);
			change_counts[score + previous > 0]++;
		}
		previous = score;
	}
	return M_SQRT2 * hypot(cosine_sum, sine_sum) > MIN_TEMPERATURE_CORRELATION * summary.count &&
		   change_sums[0] * change_counts[1] >
			   MIN_COLD_CHANGE_RATIO * change_sums[1] * change_counts[0];
}

/* Sets has_zero_floor, and returns the range of all series. */
static TargetRange
fit_zero_floor(const Runtime *runtime, Forecaster *model, const Dataset *data)
{
	TargetRange total = {INFINITY, -INFINITY, true};
	int signed_count = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		const Series *series = &data->series[i];
		TargetRange range = measure_target_range(runtime, series);

		runtime->check_interrupt();
		signed_count +=
			range.min < 0 ||
			(!range.is_integer && resembles_temperature(runtime, series, data->timeline.step_days));
		total = (TargetRange){fmin(total.min, range.min), fmax(total.max, range.max),
							  total.is_integer && range.is_integer};
	}

	/* The zero of a stage or a temperature is arbitrary. A stock level has a stage's shape. */
	bool is_stage = model->spec.properties[TARGET_COLUMN].is_hydrograph && !total.is_integer;

	model->domain_rules.has_zero_floor = !is_stage && 2 * signed_count < data->series_count;
	return total;
}

void
forecaster_fit_domains(const Runtime *runtime, Forecaster *model, const Dataset *data,
					   bool is_new_model)
{
	DomainRules *rules = &model->domain_rules;
	int floor_count = 0;
	int ceiling_count = 0;

	/* A gauge that saturates must not cap a flood, so a river's flow gets no inferred domain. */
	if (is_new_model)
		rules->is_inferred = !forecaster_has_flow_target(model);
	if (!rules->is_inferred)
		return;

	TargetRange total = fit_zero_floor(runtime, model, data);

	for (int i = 0; i < data->series_count; i++)
	{
		SeriesParameters *parameters = forecaster_edit_series(model, data->series[i].name);
		TargetDomain domain = forecaster_infer_domain(runtime, model, &data->series[i], ALL_TIME);

		runtime->check_interrupt();
		floor_count += domain.floor.is_set && domain.floor.value == total.min;
		ceiling_count += domain.ceiling.is_set && domain.ceiling.value == total.max;
		if (parameters != NULL)
			parameters->domain = domain;
	}
	rules->shared = (TargetDomain){0};
	if (floor_count > 1)
		rules->shared.floor = (DomainBound){true, total.min, 0};
	if (ceiling_count > (total.max == 100 ? 0 : 1))
		rules->shared.ceiling = (DomainBound){true, total.max, 0};
}

/* Returns the range of the targets in the max_lag steps up to the issue time. */
static TargetRange
measure_recent_range(const Forecast *forecast)
{
	Series rows =
		series_slice(forecast->rows, (StepRange){forecast->step_index - forecast->max_lag + 1,
												 forecast->step_index});

	return measure_target_range(forecast->runtime, &rows);
}

/* Adds the bounds of shared that are tighter than those of domain. */
static TargetDomain
intersect_domains(TargetDomain domain, TargetDomain shared)
{
	if (shared.floor.is_set && (!domain.floor.is_set || shared.floor.value > domain.floor.value))
		domain.floor = shared.floor;
	if (shared.ceiling.is_set && !domain.ceiling.is_set)
		domain.ceiling = shared.ceiling;
	return domain;
}

static void
apply_bound_option(TargetDomain *domain, DomainBound option, bool is_floor)
{
	DomainBound *bound = is_floor ? &domain->floor : &domain->ceiling;
	DomainBound *opposite = is_floor ? &domain->ceiling : &domain->floor;
	double distance = (is_floor ? 1 : -1) * (opposite->value - option.value);

	if (!option.is_set)
		return;
	if (!bound->is_set || bound->value != option.value)
		*bound = option;
	if (distance <= bound->margin + opposite->margin)
		*opposite = (DomainBound){0};
	domain->is_integer &= option.value == floor(option.value);
}

void
forecaster_resolve_domain(const Forecaster *model, Forecast *forecast, TargetDomain series_domain,
						  bool has_new_datum)
{
	TargetDomain domain = {0};

	if (model->domain_rules.is_inferred && !has_new_datum)
	{
		TargetRange range = measure_recent_range(forecast);

		domain = intersect_domains(target_domain_widen(series_domain, range),
								   target_domain_widen(model->domain_rules.shared, range));
		forecast->scaler.is_nonnegative &= range.min >= 0;
	}
	apply_bound_option(&domain, model->options.minimum, true);
	apply_bound_option(&domain, model->options.maximum, false);
	forecast->domain = domain;
}
