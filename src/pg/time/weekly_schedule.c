/*
 * weekly_schedule.c
 *		Inferring the steps of the week at which a series is never observed, such as weekends.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "pg/common/memory_limit.h"
#include "pg/time/weekly_schedule.h"

#define MIN_WEEK_COUNT 3

/* The tolerated probability that random gaps leave some step of the week without observations. */
#define MAX_FALSE_CLOSURE_PROBABILITY 0.01

static char *
create_closed_schedule(int length)
{
	char *schedule = memory_resize(NULL, length + 1, 1);

	memset(schedule, SCHEDULE_CLOSED, length);
	schedule[length] = '\0';
	return schedule;
}

/*
 * Opens the steps of schedule at which series has a target. Returns whether the series is long and
 * complete enough to show that the others are closed.
 */
static bool
open_observed_steps(char *schedule, int length, const Series *series, const Timeline *timeline)
{
	StepRange span = EMPTY_STEP_RANGE;
	int64 observed_count = 0;
	int open_count = 0;

	for (size_t i = 0; i < series->row_count; i++)
	{
		const Row *row = series_fetch_row(series, i);

		CHECK_FOR_INTERRUPTS();
		if (isnan(row->values[TARGET_COLUMN]))
			continue;
		span = (StepRange){Min(span.first, row->step_index), row->step_index};
		observed_count++;
		if (open_count == length)
			continue;

		int index = schedule_get_index(timeline, row->step_index);

		open_count += schedule[index] == SCHEDULE_CLOSED;
		schedule[index] = SCHEDULE_OPEN;
	}

	double week_count = (double) (span.last - span.first + 1) / length;
	double expected_count = Max(week_count * open_count, (double) observed_count);
	double missing_rate = (expected_count - (double) observed_count + 1) / (expected_count + 2);

	return week_count >= MIN_WEEK_COUNT &&
		   length * pow(missing_rate, floor(week_count)) < MAX_FALSE_CLOSURE_PROBABILITY;
}

/* Returns "" for a schedule without closed steps. */
static const char *
compact_schedule(char *schedule)
{
	if (strchr(schedule, SCHEDULE_CLOSED) != NULL)
		return schedule;
	memory_release(schedule);
	return "";
}

void
infer_weekly_schedules(Schema *schema, const Dataset *data)
{
	int length = grid_get_schedule_length(&schema->grid);

	if (length == 0 || schema->has_transactions)
		return;

	char *combined = create_closed_schedule(length);
	SeriesSchedule *schedules = memory_resize(NULL, data->series_count, sizeof(SeriesSchedule));
	int count = 0;

	for (const Series *series = data->series; series < data->series + data->series_count; series++)
	{
		char *schedule = create_closed_schedule(length);
		bool is_significant = open_observed_steps(schedule, length, series, &data->timeline);

		for (int i = 0; i < length; i++)
			if (schedule[i] == SCHEDULE_OPEN)
				combined[i] = SCHEDULE_OPEN;
		if (is_significant)
			schedules[count++] = (SeriesSchedule){series->name, compact_schedule(schedule)};
		else
			memory_release(schedule);
	}
	if (count == 0)
		return;
	schema->default_schedule = compact_schedule(combined);
	schema->series_schedules = schedules;
	for (int i = 0; i < count; i++)
		if (strcmp(schedules[i].schedule, schema->default_schedule) != 0)
			schedules[schema->series_schedule_count++] = schedules[i];
}
