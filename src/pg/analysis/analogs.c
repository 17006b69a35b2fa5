/*
 * analogs.c
 *		flood_analogs: the past states most similar to the latest one, and their outcomes.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/memutils.h"

#include "forecast/analysis/nearest_neighbors.h"
#include "pg/common/arguments.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/predict_arguments.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"
#include "pg/storage/table_access.h"

#define DEFAULT_ANALOG_COUNT 5

enum
{
	ARG_MODEL,
	ARG_SERIES,
	ARG_AS_OF,
	ARG_COUNT
};

typedef struct AnalogSearch
{
	FunctionCallInfo fcinfo;
	ForecastSource *source;
	const Level *level;
	int count;
} AnalogSearch;

static void
put_analog(const AnalogSearch *search, const StateVectors *states, const Analog *analog, int rank)
{
	const Series *series = &states->series;
	int64 step_index = series_get_row(series, analog->row)->step_index;
	Threshold threshold = level_get_threshold(search->level, series->name);
	ArrayBuildState *later_targets = NULL;
	DatumList row = {0};

	for (int lead = 1; lead <= states->horizon; lead++)
		array_add_float(&later_targets, series_get_value(series, step_index + lead, TARGET_COLUMN));
	row_add_series(&row, search->source->model, series->name);
	row_add_step_time(&row, search->source->time_grid,
					  series_get_row(series, series->row_count - 1)->step_index);
	datum_list_add_int(&row, rank);
	row_add_step_time(&row, search->source->time_grid, step_index);
	datum_list_add_float(&row, analog->distance);
	datum_list_add_float(&row, states_get_target(states, analog->row));
	datum_list_add_float(&row, analog->outcome.peak);
	row_add_step_time(&row, search->source->time_grid, analog->outcome.peak_step);
	datum_list_add(&row, BOOLOID,
				   BoolGetDatum(threshold_is_exceeded_by(threshold, analog->outcome.peak)),
				   isnan(threshold.value));
	datum_list_add_array(&row, FLOAT8ARRAYOID, later_targets);
	datum_list_put_row(search->fcinfo, &row);
}

/* A grantee's analogs use only the target, since distances would leak the other columns. */
static void
put_series(const AnalogSearch *search, const SeriesRows *rows)
{
	const Model *model = search->source->model;
	Series series = rows->series;

	(void) spill_read(&series, -MAX_STEP_INDEX);
	series = forecast_source_clean(search->source, &series, DATUM_NEWEST).rows;

	StateVectors states =
		states_create(&server_runtime, &series, &search->source->timeline,
					  model->forecaster->horizon, rows->last_issue, !model->is_owner);

	states.direction = level_get_threshold(search->level, series.name).direction;

	Analog *analogs = palloc(sizeof(Analog) * search->count);
	int analog_count = analogs_find(&server_runtime, &states, search->count, analogs);

	for (int i = 0; i < analog_count; i++)
	{
		server_runtime.check_interrupt();
		put_analog(search, &states, &analogs[i], i + 1);
	}
}

PG_FUNCTION_INFO_V1(flood_analogs);
Datum
flood_analogs(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	AnalogSearch search = {
		.fcinfo = fcinfo,
		.source = forecast_source_open(model, NULL, NULL),
		.level = level_open(model, NULL),
		.count = argument_get_count(fcinfo, ARG_COUNT, "count", DEFAULT_ANALOG_COUNT, MAX_ANALOGS)};
	LoadRequest request = predict_get_as_of_request(fcinfo, ARG_AS_OF, search.source->time_grid);

	request.series = argument_get_text(fcinfo, ARG_SERIES);
	request.is_spill_allowed = true;
	search.source->weather = NULL;

	SeriesScan *scan = series_scan_open(search.source, request);
	const SeriesRows *rows;
	MemoryContext series_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood analogs", ALLOCSET_DEFAULT_SIZES);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

	MemoryContext old_context = MemoryContextSwitchTo(series_context);

	while ((rows = series_scan_next(scan)) != NULL)
	{
		if (series_rows_has_issues(rows))
			put_series(&search, rows);
		MemoryContextReset(series_context);
	}
	MemoryContextSwitchTo(old_context);
	return (Datum) 0;
}
