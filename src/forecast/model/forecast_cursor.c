/*
 * forecast_cursor.c
 *		The issue times of a series, and a cursor over the forecasts issued at them.
 */
#include "forecast/model/forecast_cursor.h"

#include <math.h>

struct ForecastCursor
{
	const Runtime *runtime;
	const Schema *schema;
	Predictor *predictor;
	int64_t *step_indexes;
	size_t capacity;
};

static bool
is_issue_row(const Schema *schema, const Row *row)
{
	for (int i = 0; i < schema->column_count; i++)
		if (schema->columns[i].role != ROLE_FUTURE_COVARIATE && !isnan(row->values[i]))
			return true;
	return false;
}

void
series_rows_find_issues(SeriesRows *rows, const Schema *schema, int64_t first_step,
						int64_t last_step)
{
	const Series *series = &rows->series;
	size_t begin = series_seek(series, first_step);
	size_t end = series_seek(series, last_step + 1);

	while (begin < end && !is_issue_row(schema, series_fetch_row(series, begin)))
		begin++;
	while (begin < end && !is_issue_row(schema, series_fetch_row(series, end - 1)))
		end--;
	rows->first_issue = begin < end ? series_fetch_row(series, begin)->step_index : MAX_STEP_INDEX;
	rows->last_issue =
		begin < end ? series_fetch_row(series, end - 1)->step_index : -MAX_STEP_INDEX;
}

ForecastCursor *
forecast_cursor_create(const Runtime *runtime, const Forecaster *model, const Timeline *timeline)
{
	ForecastCursor *cursor = runtime->allocate(1, sizeof(ForecastCursor));

	cursor->runtime = runtime;
	cursor->schema = &model->schema;
	cursor->predictor = predictor_create(runtime, model, timeline);
	return cursor;
}

Predictor *
forecast_cursor_open(ForecastCursor *cursor, const SeriesRows *rows, int64_t first_step,
					 int64_t last_step)
{
	const Series *series = &rows->series;
	size_t begin = series_seek(series, first_step);
	size_t end = series_seek(series, last_step + 1);
	size_t count = 0;

	if (end > begin + cursor->capacity)
	{
		cursor->runtime->release(cursor->step_indexes);
		cursor->capacity = end - begin;
		cursor->step_indexes = cursor->runtime->allocate(cursor->capacity, sizeof(int64_t));
	}
	for (size_t i = begin; i < end; i++)
	{
		runtime_poll_interrupt(cursor->runtime, i);
		if (is_issue_row(cursor->schema, series_get_row(series, i)) ||
			series_get_row(series, i)->step_index == rows->last_issue)
			cursor->step_indexes[count++] = series_get_row(series, i)->step_index;
	}
	predictor_open(cursor->predictor, series, rows->weather, cursor->step_indexes, count);
	return cursor->predictor;
}

const Forecast *
forecast_cursor_next(ForecastCursor *cursor)
{
	return predictor_next(cursor->predictor);
}
