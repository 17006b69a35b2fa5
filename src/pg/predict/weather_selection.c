/*
 * weather_selection.c
 *		Loading the weather runs that the issue times of a set of series may use.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "pg/common/column_lookup.h"
#include "pg/ingest/range_grouping.h"
#include "pg/ingest/weather_loader.h"
#include "pg/predict/weather_selection.h"

/* Whether the names of the query's series are valid values of the weather query's series column. */
static bool
can_filter_weather(const ForecastSource *source)
{
	const char *column = source->model->forecaster->schema.series_column;
	Field key = columns_find(source->weather->columns, column);

	return key.index >= 0 &&
		   (key.type == TEXTOID || key.type == columns_find(source->query->columns, column).type);
}

void
weather_select_runs(const LoadPlan *plan, const StalenessContext *staleness, ForecastRows *rows)
{
	const ForecastSource *source = plan->source;
	const LoadRequest *request = &plan->request;
	const Forecaster *forecaster = source->model->forecaster;
	SeriesRange *ranges = palloc(sizeof(SeriesRange) * rows->count);
	ListCell *group_cell;

	for (int i = 0; i < rows->count; i++)
		ranges[i] = (SeriesRange){.name = rows->series[i].series.name,
								  .first_step = rows->series[i].first_issue,
								  .last_step = rows->series[i].last_issue,
								  .rows = &rows->series[i]};

	List *groups = group_series_ranges(
		ranges, rows->count, request->is_latest_only ? forecaster->horizon : 2 * MAX_STEP_INDEX);

	foreach (group_cell, groups)
	{
		SeriesRangeGroup *group = lfirst(group_cell);

		if (!schema_has_series(&forecaster->schema))
			group->range.series = NULL;
		group->needs_series_predicate = plan->is_partial && can_filter_weather(source);

		/*
		 * Runs issued after the issue time apply only to a series' last forecast, and only until
		 * its horizon has passed.
		 */
		PostIssueRunLimits later_runs = {
			.until = staleness->time,
			.first_issue = Max(staleness->step_index - forecaster->horizon,
							   request->is_latest_only ? -MAX_STEP_INDEX : group->range.last_step)};

		forecast_source_register(source, weather_load(source->weather, &forecaster->schema,
													  source->time_grid, group, forecaster->horizon,
													  later_runs));
	}
}
