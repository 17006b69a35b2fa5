/*
 * quality_limits.c
 *		Allocating and serializing quality limits.
 */
#include "forecast/quality/quality_limits.h"

#include "forecast/data/units.h"

#include <limits.h>

#define STORED_COLUMN_SIZE 104
#define MAX_STORED_REPEATS (INT_MAX / 8)

QualityLimits *
quality_limits_create(const Runtime *runtime, int column_count)
{
	QualityLimits *limits = runtime->allocate(1, sizeof(QualityLimits));

	limits->column_count = column_count;
	limits->columns = runtime->allocate(column_count, sizeof(ColumnLimits));
	return limits;
}

void
quality_limits_release(const Runtime *runtime, QualityLimits *limits)
{
	runtime->release(limits->columns);
	runtime->release(limits);
}

static void
serialize_column(Codec *codec, ColumnLimits *column)
{
	codec_int(codec, &column->rule, RULE_NONE, RULE_TEMPERATURE);
	codec_bool(codec, &column->is_counter);
	codec_int(codec, &column->unit, UNIT_UNKNOWN, UNIT_KELVIN);
	codec_int(codec, &column->sampling_steps, 1, MAX_LOOKBACK + 1);
	codec_double(codec, &column->range.min);
	codec_double(codec, &column->range.max);
	codec_double(codec, &column->mean);
	for (int i = 0; i < QUARTILE_COUNT - 1; i++)
		codec_double(codec, &column->quartile_bounds[i]);
	for (int i = 0; i < QUARTILE_COUNT; i++)
		codec_int(codec, &column->max_repeats[i], 0, MAX_STORED_REPEATS);
	codec_double(codec, &column->max_change);
	codec_double(codec, &column->max_dry_rise);
	codec_double(codec, &column->max_fall_ratio);
	codec_double(codec, &column->max_rain_mean);
}

void
quality_limits_serialize(Codec *codec, QualityLimits **limits, int column_count)
{
	bool is_present = *limits != NULL;

	codec_bool(codec, &is_present);
	if (!is_present || !codec_check_remaining(codec, column_count, STORED_COLUMN_SIZE))
		return;
	if (*limits == NULL)
		*limits = quality_limits_create(codec->runtime, column_count);
	codec_double(codec, &(*limits)->step_days);
	codec_double(codec, &(*limits)->tolerance);
	codec_check(codec, (*limits)->step_days > 0 && (*limits)->tolerance >= 1,
				"step and tolerance of quality limits must be positive and at least 1");
	codec_int64(codec, &(*limits)->last_step, -MAX_STEP_INDEX, MAX_STEP_INDEX);
	for (int column = 0; column < column_count; column++)
		serialize_column(codec, &(*limits)->columns[column]);
}
