/*
 * column_scaler.c
 *		Column statistics, and fitting and serializing a ColumnScaler.
 */
#include "forecast/data/column_scaler.h"

#include "forecast/config/format_constants.h"
#include "forecast/data/robust_range.h"

static inline double
get_clamped_value(const Series *series, size_t row, int column, ValueRange bounds)
{
	double value = series_get_row(series, row)->values[column];

	return value < bounds.min ? bounds.min : value > bounds.max ? bounds.max : value;
}

static ColumnSummary
summarize_clamped(const Runtime *runtime, const Series *series, int column, StepRange steps,
				  ValueRange bounds)
{
	size_t begin = series_seek(series, steps.first);
	size_t end = series_seek(series, steps.last + 1);
	ColumnSummary summary = {.min = INFINITY, .max = -INFINITY};
	double shift = 0;
	double sum = 0;

	for (size_t i = begin; i < end; i++)
	{
		double observation = get_clamped_value(series, i, column, bounds);

		runtime_poll_interrupt(runtime, i);
		if (isnan(observation))
			continue;
		if (summary.count++ == 0)
			shift = observation;
		sum += observation - shift;
		summary.negative_count += observation < 0;
		summary.min = observation < summary.min ? observation : summary.min;
		summary.max = observation > summary.max ? observation : summary.max;
	}
	if (summary.count == 0)
		return (ColumnSummary){0};
	summary.mean = shift + sum / summary.count;

	/* Normalize by the range, so that the cubes neither overflow nor underflow. */
	double range = summary.max - summary.min;
	double squares = 0;
	double cubes = 0;

	for (size_t i = begin; i < end && range > 0; i++)
	{
		double centered = (get_clamped_value(series, i, column, bounds) - summary.mean) / range;

		runtime_poll_interrupt(runtime, i);
		if (isnan(centered))
			continue;
		squares += centered * centered;
		cubes += centered * centered * centered;
	}
	if (squares > 0)
	{
		summary.deviation = range * sqrt(squares / summary.count);
		summary.skewness = cubes / summary.count / pow(squares / summary.count, 1.5);
	}
	return summary;
}

ColumnSummary
summarize_column(const Runtime *runtime, const Series *series, int column, int64_t first_step,
				 int64_t last_step)
{
	return summarize_clamped(runtime, series, column, (StepRange){first_step, last_step},
							 (ValueRange){-INFINITY, INFINITY});
}

static bool
has_rare_negatives(ColumnSummary summary)
{
	return summary.negative_count > 0 &&
		   summary.negative_count <= fmax(1, MAX_NEGATIVE_FRACTION * summary.count) &&
		   summary.mean > 0;
}

ColumnSummary
summarize_column_robustly(const Runtime *runtime, const Series *series, int column)
{
	ValueRange bounds = find_robust_range(runtime, series, column);
	ColumnSummary summary = summarize_clamped(runtime, series, column, ALL_TIME, bounds);

	if (!has_rare_negatives(summary))
		return summary;
	return summarize_clamped(runtime, series, column, ALL_TIME, (ValueRange){0, bounds.max});
}

static double
compute_transformed_mean(const Runtime *runtime, const Series *series, int column,
						 int64_t first_step, int64_t last_step, const ColumnScaler *scaler,
						 Transform transform)
{
	size_t end = series_seek(series, last_step + 1);
	double sum = 0;
	double count = 0;

	for (size_t i = series_seek(series, first_step); i < end; i++)
	{
		float scaled = column_scaler_apply(scaler, series_get_row(series, i)->values[column]);

		runtime_poll_interrupt(runtime, i);
		if (!isnan(scaled))
		{
			sum += apply_transform(transform, scaled);
			count++;
		}
	}
	return sum / count;
}

ColumnScaler
column_scaler_fit(const Runtime *runtime, const Series *series, int column, int64_t first_step,
				  int64_t last_step, Transform transform, bool is_flow, bool is_river)
{
	ColumnSummary summary = summarize_column(runtime, series, column, first_step, last_step);
	ColumnScaler scaler = {.offset = summary.mean, .scale = summary.deviation};

	/* Training requires a scaled value for every target, so the target's scale must be nonzero. */
	if (column == TARGET_COLUMN && scaler.scale == 0)
		scaler.scale = CONSTANT_TARGET_SCALE * (isnormal(summary.mean) ? fabs(summary.mean) : 1);
	if (scaler.scale == 0 || summary.count == 0)
		return (ColumnScaler){0};

	if (transform != TRANSFORM_NONE && has_rare_negatives(summary))
		summary.min = 0;
	scaler.is_nonnegative =
		summary.min == 0 || (summary.min > 0 && (is_flow || transform != TRANSFORM_NONE));
	if (transform != TRANSFORM_NONE)
	{
		/* A river's short record may show little of its variation. */
		double factor =
			is_river
				? fmax(1, fmin(MAX_NATURAL_ZERO_FACTOR, pow(LONG_RECORD_DAYS / summary.count, 1.5)))
				: 1;
		bool has_natural_zero =
			scaler.is_nonnegative && summary.min <= factor * NATURAL_ZERO_DEVIATIONS * scaler.scale;

		scaler.offset =
			has_natural_zero ? 0 : summary.min - OFFSET_MARGIN_DEVIATIONS * scaler.scale;
	}
	scaler.mean = column_scaler_apply(&scaler, summary.mean);
	scaler.min = column_scaler_apply(&scaler, summary.min);
	scaler.max = column_scaler_apply(&scaler, summary.max);
	scaler.transformed_mean = (float) compute_transformed_mean(runtime, series, column, first_step,
															   last_step, &scaler, transform);
	return scaler;
}

void
column_scaler_serialize(Codec *codec, ColumnScaler *scaler)
{
	codec_double(codec, &scaler->offset);
	codec_double(codec, &scaler->scale);
	codec_check(codec, scaler->scale >= 0, "scale of a column scaler must not be negative");
	codec_bool(codec, &scaler->is_nonnegative);
	codec_floats(codec, &scaler->mean, 1);
	codec_floats(codec, &scaler->transformed_mean, 1);
	codec_floats(codec, &scaler->min, 1);
	codec_floats(codec, &scaler->max, 1);
}
