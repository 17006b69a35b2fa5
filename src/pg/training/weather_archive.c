/*
 * weather_archive.c
 *		Copying, for each training origin, one member of the run that a forecast would have used.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "forecast/config/defaults.h"
#include "pg/common/memory_limit.h"
#include "pg/ingest/spill.h"
#include "pg/ingest/weather_loader.h"
#include "pg/training/weather_archive.h"

/* The archives take at most this fraction of the available memory, and keep the latest runs. */
#define MEMORY_FRACTION 0.125

/* Returns false if the member has no value within the horizon. */
static bool
copy_leads(const Series *member, int64 issue_step, const Series *copy)
{
	bool has_value = false;

	for (size_t lead = 0; lead < copy->row_count; lead++)
	{
		Row *row = series_get_row(copy, lead);

		row->step_index = issue_step + 1 + (int64) lead;
		for (int column = 0; column < copy->column_count; column++)
		{
			row->values[column] = series_get_value(member, row->step_index, column);
			has_value |= !isnan(row->values[column]);
		}
	}
	return has_value;
}

/* Fills the archive from its end. A run without an issue time may be an observation, and is
 * skipped. */
static void
fill_archive(const Weather *weather, int horizon, size_t capacity, Series *series)
{
	WeatherArchive *archive = &series->archive;
	size_t run_size = horizon * get_row_size(series->column_count);
	size_t usable_count = weather->run_count;
	size_t origin_count = 0;

	archive->rows = memory_resize(NULL, capacity, run_size);
	for (size_t index = series->row_count; index-- > 0;)
	{
		const Row *row = series_get_row(series, index);

		CHECK_FOR_INTERRUPTS();
		while (usable_count > 0 && weather->runs[usable_count - 1].usable_from > row->step_index)
			usable_count--;
		origin_count += !isnan(row->values[TARGET_COLUMN]);
		if (usable_count == 0 || archive->run_count == capacity ||
			isnan(row->values[TARGET_COLUMN]) ||
			weather->runs[usable_count - 1].usable_from == -MAX_STEP_INDEX)
			continue;

		const WeatherRun *run = weather_get_run(weather, usable_count - 1);
		Series copy = series_get_archived_run(series, horizon, capacity - 1 - archive->run_count);

		archive->run_count +=
			copy_leads(&run->members[index % run->member_count], row->step_index, &copy);
	}
	memmove(archive->rows, archive->rows + (capacity - archive->run_count) * run_size,
			archive->run_count * run_size);
	if (archive->run_count < MIN_ARCHIVED_RUNS)
		archive->run_count = 0;
	archive->rows = memory_resize(archive->rows, archive->run_count + 1, run_size);
	archive->is_dense = archive->run_count > origin_count / 2;
}

void
attach_weather_archives(const UserQuery *weather, const Schema *schema, const Dataset *data,
						int horizon)
{
	SeriesRange *ranges = palloc(sizeof(SeriesRange) * data->series_count);
	SeriesRows *rows = palloc0(sizeof(SeriesRows) * data->series_count);
	size_t capacity = (size_t) (MEMORY_FRACTION * (double) memory_get_available()) /
					  (horizon * get_row_size(schema->column_count)) / data->series_count;
	ListCell *cell;

	for (int i = 0; i < data->series_count; i++)
	{
		const Series *series = &data->series[i];

		ranges[i] = (SeriesRange){series->name, 0, -1, &rows[i]};
		if (series->row_count > 0)
		{
			ranges[i].first_step = series_get_row(series, 0)->step_index;
			ranges[i].last_step = series_get_row(series, series->row_count - 1)->step_index;
		}
	}
	foreach (cell, group_series_ranges(ranges, data->series_count, MAX_STEP_INDEX / 2))
	{
		const Dataset *weather_rows = weather_load(weather, schema, time_grid_create(schema),
												   lfirst(cell), horizon, NO_POST_ISSUE_RUNS);

		for (int i = 0; i < data->series_count; i++)
		{
			if (rows[i].weather == NULL || rows[i].weather->run_count == 0)
				continue;
			(void) weather_get_run(rows[i].weather, rows[i].weather->run_count - 1);
			fill_archive(rows[i].weather, horizon, Min(capacity, data->series[i].row_count),
						 &data->series[i]);
		}
		spill_release(weather_rows);
	}
}
