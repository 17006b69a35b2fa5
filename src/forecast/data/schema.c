/*
 * schema.c
 *		Serializing a schema, and validating one that is read from untrusted weights.
 */
#include "forecast/data/schema.h"

#include "forecast/data/units.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAME_LENGTH 255
#define STORED_COLUMN_SIZE 40
#define STORED_INTERVAL_SIZE 12
#define STORED_SCHEDULE_SIZE 8
#define MIN_SCHEDULE_STEP INT64_C(60000000)

/* Days from 2000-01-01 to the first Monday. */
#define FIRST_MONDAY_DAYS 2

int64_t
schema_get_max_step_count(StepUnit unit)
{
	if (unit == STEP_MONTHS)
		return INT64_C(12) * MAX_STEP_YEARS;
	return INT64_C(366) * MAX_STEP_YEARS * (unit == STEP_DAYS ? 1 : DAY_MICROSECONDS);
}

int64_t
schema_get_sampling_interval(const ColumnSpec *column, const char *series)
{
	const SeriesInterval *entry =
		column->series_interval_count == 0
			? NULL
			: bsearch(&series, column->series_intervals, (size_t) column->series_interval_count,
					  sizeof(SeriesInterval), compare_leading_names);

	return entry != NULL ? entry->interval : column->sampling_interval;
}

int
grid_get_schedule_length(const Grid *grid)
{
	int64_t step_length = grid->count * (grid->unit == STEP_DAYS ? DAY_MICROSECONDS : 1);

	if (grid->unit == STEP_MONTHS || step_length < MIN_SCHEDULE_STEP ||
		DAY_MICROSECONDS % step_length != 0)
		return 0;
	return (int) (7 * DAY_MICROSECONDS / step_length);
}

int
schedule_get_index(const Timeline *timeline, int64_t step_index)
{
	double length = round(7 / timeline->step_days);
	double days = timeline->get_local_days(timeline->context, step_index) - FIRST_MONDAY_DAYS;

	/* The addend keeps rounding error from moving a label into the previous step. */
	double index = fmod(floor(days / timeline->step_days + 1e-4), length);

	return (int) (index < 0 ? index + length : index);
}

bool
schema_is_closed_step(const Schema *schema, const char *series, const Timeline *timeline,
					  int64_t step_index)
{
	const SeriesSchedule *entry =
		schema->series_schedule_count == 0
			? NULL
			: bsearch(&series, schema->series_schedules, (size_t) schema->series_schedule_count,
					  sizeof(SeriesSchedule), compare_leading_names);
	const char *schedule = entry != NULL ? entry->schedule : schema->default_schedule;

	return schedule != NULL && schedule[0] != '\0' &&
		   schedule[schedule_get_index(timeline, step_index)] == SCHEDULE_CLOSED;
}

int64_t
schema_add_open_steps(const Schema *schema, const char *series, const Timeline *timeline,
					  int64_t step_index, int64_t open_count)
{
	/* Daylight saving time can skip a schedule's only open step, but not in consecutive weeks. */
	int max_closed_count = 2 * grid_get_schedule_length(&schema->grid);

	if (max_closed_count == 0)
		return step_index + open_count;
	for (int64_t i = 0; i < open_count; i++)
	{
		int closed_count = 0;

		while (schema_is_closed_step(schema, series, timeline, ++step_index) &&
			   closed_count < max_closed_count)
			closed_count++;
	}
	return step_index;
}

static void
serialize_name(Codec *codec, const char **name)
{
	codec_text(codec, name);
	codec_check(codec, strlen(*name) <= MAX_NAME_LENGTH,
				"a column or time zone name must not exceed 255 bytes");
}

static void
serialize_grid(Codec *codec, Grid *grid)
{
	codec_int(codec, &grid->unit, STEP_MICROSECONDS, STEP_MONTHS);
	codec_int64(codec, &grid->count, 1, schema_get_max_step_count(grid->unit));
	if (!codec_is_valid(codec))
		return;

	if (grid->unit == STEP_MONTHS)
	{
		codec_int64(codec, &grid->anchor, 0, DAY_MICROSECONDS - 1);
		codec_int(codec, &grid->anchor_month, 0, (int) grid->count - 1);
		codec_int(codec, &grid->anchor_day, 1, 31);
	}
	else
		codec_int64(codec, &grid->anchor, 0,
					grid->count * (grid->unit == STEP_DAYS ? DAY_MICROSECONDS : 1) - 1);
	codec_bool(codec, &grid->is_binned);
	codec_int64(codec, &grid->tolerance, 0, MAX_BIN_TOLERANCE);
}

static void
serialize_sampling_intervals(Codec *codec, ColumnSpec *column)
{
	int64_t max_interval = schema_get_max_step_count(STEP_MICROSECONDS);

	codec_int64(codec, &column->sampling_interval, 0, max_interval);
	column->series_intervals =
		codec_list(codec, column->series_intervals, &column->series_interval_count, 0, MAX_SERIES,
				   sizeof(SeriesInterval), STORED_INTERVAL_SIZE);
	for (int i = 0; i < column->series_interval_count && codec_is_valid(codec); i++)
	{
		SeriesInterval *entry = &column->series_intervals[i];

		codec_text(codec, &entry->series);
		codec_int64(codec, &entry->interval, 0, max_interval);
		codec_check(codec, i == 0 || strcmp(entry[-1].series, entry->series) < 0,
					"series_intervals must be in strictly ascending order of series name");
	}
}

static void
serialize_category(Codec *codec, ColumnSpec *column, bool is_target)
{
	bool is_indicator = column->category != NULL;

	codec_bool(codec, &is_indicator);
	if (is_indicator)
		codec_text(codec, &column->category);
	codec_check(codec, !(is_indicator && is_target), "the target must not have a category");
}

static void
serialize_column(Codec *codec, ColumnSpec *column, bool is_target)
{
	serialize_name(codec, &column->name);
	if (codec_has_format(codec, 2))
	{
		codec_int(codec, &column->unit, UNIT_UNKNOWN, UNIT_KELVIN);
		serialize_category(codec, column, is_target);
	}
	codec_int(codec, &column->role, is_target ? ROLE_TARGET : ROLE_PAST_COVARIATE,
			  is_target ? ROLE_TARGET : ROLE_FUTURE_COVARIATE);
	codec_int(codec, &column->aggregate, AGGREGATE_DEFAULT, AGGREGATE_LAST);
	serialize_sampling_intervals(codec, column);
	codec_int(codec, &column->sentinel_count, -1, MAX_SENTINELS);
	if (column->sentinel_count > 0)
		codec_double_array(codec, &column->sentinels, (size_t) column->sentinel_count);
	codec_double(codec, &column->min);
	codec_double(codec, &column->max);
	codec_check(codec, column->min <= column->max, "min of a column must not exceed its max");
}

int
schema_count_indicators(const Schema *schema, int first_column)
{
	int end = first_column + 1;

	while (end < schema->column_count &&
		   strcmp(schema->columns[end].name, schema->columns[first_column].name) == 0)
		end++;
	return end - first_column;
}

/* Whether two columns with one name are different indicators of one categorical input. */
static bool
are_sibling_indicators(const ColumnSpec *earlier, const ColumnSpec *later)
{
	return earlier->category != NULL && later->category != NULL &&
		   strcmp(earlier->category, later->category) != 0 && earlier->role == later->role &&
		   strcmp(later[-1].name, later->name) == 0;
}

static bool
has_distinct_names(const Schema *schema)
{
	for (int i = 0; i < schema->column_count; i++)
	{
		const char *name = schema->columns[i].name;

		if (strcmp(name, schema->time_column) == 0 || strcmp(name, schema->series_column) == 0)
			return false;
		for (int j = 0; j < i; j++)
			if (strcmp(name, schema->columns[j].name) == 0 &&
				!are_sibling_indicators(&schema->columns[j], &schema->columns[i]))
				return false;
	}
	return strcmp(schema->time_column, schema->series_column) != 0;
}

static void
serialize_schedule(Codec *codec, const char **schedule, const Grid *grid)
{
	const char *text = *schedule != NULL ? *schedule : "";

	codec_text(codec, &text);
	if (codec->is_reading)
		*schedule = text;
	codec_check(codec,
				text[0] == '\0' || (strlen(text) == (size_t) grid_get_schedule_length(grid) &&
									strchr(text, SCHEDULE_OPEN) != NULL),
				"a schedule must have one character for each step of the week, and an open step");
}

static void
serialize_schedules(Codec *codec, Schema *schema)
{
	serialize_schedule(codec, &schema->default_schedule, &schema->grid);
	schema->series_schedules =
		codec_list(codec, schema->series_schedules, &schema->series_schedule_count, 0, MAX_SERIES,
				   sizeof(SeriesSchedule), STORED_SCHEDULE_SIZE);
	for (int i = 0; i < schema->series_schedule_count && codec_is_valid(codec); i++)
	{
		SeriesSchedule *entry = &schema->series_schedules[i];

		codec_text(codec, &entry->series);
		serialize_schedule(codec, &entry->schedule, &schema->grid);
		codec_check(codec, i == 0 || strcmp(entry[-1].series, entry->series) < 0,
					"series_schedules must be in strictly ascending order of series name");
	}
}

void
schema_serialize(Codec *codec, Schema *schema)
{
	serialize_name(codec, &schema->time_column);
	serialize_name(codec, &schema->series_column);
	serialize_name(codec, &schema->time_zone);
	serialize_grid(codec, &schema->grid);
	schema->columns = codec_list(codec, schema->columns, &schema->column_count, 1, MAX_COLUMNS,
								 sizeof(ColumnSpec), STORED_COLUMN_SIZE);
	for (int i = 0; i < schema->column_count && codec_is_valid(codec); i++)
		serialize_column(codec, &schema->columns[i], i == TARGET_COLUMN);
	if (codec_is_valid(codec))
		codec_check(codec, has_distinct_names(schema), "column names must be distinct");
	if (!codec_has_format(codec, 2) || !codec_is_valid(codec))
		return;
	codec_bool(codec, &schema->has_transactions);
	codec_check(codec, !schema->has_transactions || schema->grid.is_binned,
				"transactions require a binned grid");
	serialize_schedules(codec, schema);
}

bool
schema_has_future_covariates(const Schema *schema)
{
	for (int i = 0; i < schema->column_count; i++)
		if (schema->columns[i].role == ROLE_FUTURE_COVARIATE)
			return true;
	return false;
}
