/*
 * datum_offset.c
 *		Adding up the level shifts since training, and recognizing older ones by their effect.
 */
#include "forecast/quality/datum_offset.h"

/* Fewer days could all lie in one wet or dry season. */
#define MIN_REFERENCE_DAYS 300
#define MIN_REFERENCE_COUNT 5

/* A column is displaced if its minimum is above its training mean by this fraction of its range. */
#define MIN_DISPLACEMENT 0.1

/* Over fewer days, it must be outside its range by this fraction of it. */
#define MIN_BRIEF_DISPLACEMENT_ABOVE 1
#define MIN_BRIEF_DISPLACEMENT_BELOW 0.1

/* Returns the mean of rows minus the training mean if that is no natural variation, and else 0. */
static double
measure_displacement(const QualityLimits *limits, const Series *rows, int column, double offset)
{
	const ColumnLimits *own = &limits->columns[column];
	double width = own->range.max - own->range.min;
	double margin = MIN_DISPLACEMENT * width * (limits->tolerance - 1);
	double count = 0, sum = 0, min = INFINITY;

	for (size_t row = 0; row < rows->row_count; row++)
	{
		double value = series_get_row(rows, row)->values[column] - offset;

		if (isnan(value))
			continue;
		count++;
		sum += value;
		min = value < min ? value : min;
	}
	if (count < MIN_REFERENCE_COUNT)
		return 0;

	double mean = sum / count;
	bool has_all_seasons = count * own->sampling_steps * limits->step_days >= MIN_REFERENCE_DAYS;
	double min_limit =
		has_all_seasons ? fmax(own->mean, own->quartile_bounds[QUARTILE_COUNT - 2])
						: own->range.max + MIN_BRIEF_DISPLACEMENT_ABOVE * width * limits->tolerance;
	double mean_limit =
		own->range.min -
		(has_all_seasons ? 0 : MIN_BRIEF_DISPLACEMENT_BELOW * width * limits->tolerance);

	/* A river that has dried up has no new datum. */
	return min > min_limit + margin || (mean < mean_limit - margin && min != 0) ? mean - own->mean
																				: 0;
}

double
find_datum_offset(const QualityLimits *limits, const FaultList *faults, const Series *rows,
				  int column, StepRange reference_steps, int64_t issue_step)
{
	const ColumnLimits *own = &limits->columns[column];
	double offset = 0;
	double new_level = NAN;

	FOR_EACH_FAULT(fault, faults)
	{
		if (fault->kind != FAULT_LEVEL_SHIFT || fault->column != column ||
			!fault_is_known(fault, issue_step) || fault->known.first <= limits->last_step)
			continue;
		offset += fault->offset;
		new_level = series_get_value(rows, fault->known.first, column);
	}

	/* The shift returned to the training datum from one that began before the rows. */
	if (fabs(new_level - offset - own->mean) >
		own->range.max - own->range.min + fabs(new_level - own->mean))
		offset = 0;
	if (own->rule != RULE_HYDROGRAPH && own->rule != RULE_TEMPERATURE)
		return offset;

	Series reference_rows = series_slice(rows, reference_steps);

	return offset + measure_displacement(limits, &reference_rows, column, offset);
}
