/*
 * forecast_origins.c
 *		Finding and counting forecast origins.
 */
#include "forecast/validation/forecast_origins.h"

size_t
find_next_origin(const Runtime *runtime, const Series *series, size_t row, int horizon,
				 StepRange period)
{
	size_t candidate = series->row_count;

	for (; row < series->row_count && series_get_row(series, row)->step_index <= period.last; row++)
	{
		const Row *current = series_get_row(series, row);

		runtime_poll_interrupt(runtime, row);
		if (isnan(current->values[TARGET_COLUMN]))
			continue;
		if (candidate < row &&
			current->step_index - series_get_row(series, candidate)->step_index <= horizon)
			return candidate;
		candidate = row;
	}
	return series->row_count;
}

size_t
count_origins(const Runtime *runtime, const Series *series, int horizon, StepRange period)
{
	size_t count = 0;

	for (size_t row = series_seek(series, period.first);
		 (row = find_next_origin(runtime, series, row, horizon, period)) < series->row_count; row++)
		count++;
	return count;
}

OriginCount
count_all_origins(const Runtime *runtime, const Dataset *data, int horizon, StepRange period)
{
	OriginCount origins = {0};

	for (int i = 0; i < data->series_count; i++)
	{
		size_t count = count_origins(runtime, &data->series[i], horizon, period);

		origins.total += count;
		if (count > origins.max)
			origins = (OriginCount){origins.total, count, &data->series[i]};
	}
	return origins;
}
