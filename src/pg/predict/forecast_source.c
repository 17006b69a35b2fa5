/*
 * forecast_source.c
 *		The queries that a model's forecasts read.
 */
#include "postgres.h"

#include "utils/memutils.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/ingest/tuple_decoder.h"
#include "pg/predict/forecast_source.h"

static UserQuery *
open_query(const Model *model, const char *text, QueryPurpose purpose,
		   RequiredColumns required_columns)
{
	UserQuery *query = query_open(
		&(QuerySpec){.text = text, .purpose = purpose, .series_names = model->series_names});

	if (!model->is_owner)
		decoder_require_columns_redacted(&model->forecaster->schema, query->columns,
										 required_columns, query_purpose_names[purpose]);
	return query;
}

/* Reports a missing column before generated SQL refers to it. */
static void
check_columns(void *argument)
{
	const ForecastSource *source = argument;

	(void) decoder_create(&source->model->forecaster->schema, source->time_grid,
						  source->query->columns, REQUIRE_ALL_COLUMNS, "query");
}

ForecastSource *
forecast_source_open(const Model *model, const char *query, const char *weather)
{
	ForecastSource *source = palloc0(sizeof(ForecastSource));

	source->model = model;
	source->time_grid = time_grid_create(&model->forecaster->schema);
	source->timeline = time_grid_get_timeline(source->time_grid);
	source->paged_datasets = palloc0(sizeof(List *));
	source->is_stored = query == NULL;
	source->query = query != NULL ? open_query(model, query, QUERY_MAIN, REQUIRE_ALL_COLUMNS)
								  : query_open(model_get_query(model));
	query_run_in_context(source->query, check_columns, source);
	if (weather != NULL)
		source->weather = open_query(model, weather, QUERY_WEATHER, REQUIRE_WEATHER_COLUMNS);
	else if (model_get_weather(model) != NULL)
		source->weather = query_open(model_get_weather(model));
	return source;
}

void
forecast_source_register(const ForecastSource *source, const Dataset *data)
{
	MemoryContext old_context =
		MemoryContextSwitchTo(GetMemoryChunkContext(source->paged_datasets));

	if (spill_is_paged(data))
		*source->paged_datasets = lappend(*source->paged_datasets, unconstify(Dataset *, data));
	MemoryContextSwitchTo(old_context);
}

void
forecast_source_close(const ForecastSource *source)
{
	ListCell *cell;

	foreach (cell, *source->paged_datasets)
		spill_release(lfirst(cell));
}

bool
forecast_source_reads_future_rows(const ForecastSource *source)
{
	return source->weather == NULL &&
		   schema_has_future_covariates(&source->model->forecaster->schema);
}

RowCleaner
forecast_source_clean(const ForecastSource *source, const Series *series, DatumChoice datum)
{
	RowCleaner cleaner =
		row_cleaner_create(&server_runtime, source->model->forecaster, &source->timeline);

	(void) row_cleaner_clean_history(&cleaner, series, datum, false);
	return cleaner;
}
