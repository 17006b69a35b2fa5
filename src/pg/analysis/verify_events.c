/*
 * verify_events.c
 *		flood_verify_events: the hits, misses and false alarms of a hindcast.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/timestamp.h"

#include "pg/analysis/verify_events.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"

/* The replay starts this many horizons before "since", to know the alert that is active then. */
#define WARM_UP_HORIZONS 4

enum
{
	ARG_MODEL,
	ARG_LEVEL,
	ARG_SERIES,
	ARG_SINCE,
	ARG_UNTIL
};

static void
append_event(void *argument, const VerifiedEvent *event)
{
	List **events = argument;

	*events = lappend(*events, memcpy(palloc(sizeof(VerifiedEvent)), event, sizeof(VerifiedEvent)));
}

bool
verify_level(const ForecastSource *source, const List *levels, const char *level,
			 const SeriesRows *rows, ModelPeriod model_period, List **events)
{
	SeriesRows loaded_rows = *rows;
	VerificationSpec spec = {.rows = &loaded_rows,
							 .timeline = &source->timeline,
							 .model_period = model_period,
							 .on_event = append_event,
							 .callback_argument = events};

	*events = NIL;
	spec.levels = levels_evaluate(levels, rows->series.name, NULL, &spec.level_count);
	spec.level = level_risk_find(spec.levels, spec.level_count, level);
	if (spec.level == NULL || isnan(spec.level->threshold.value))
		return false;

	void *row_buffer = spill_read(&loaded_rows.series, model_period.first_issue - MAX_LOOKBACK);

	verify_series_events(&server_runtime, &spec);
	server_runtime.release(row_buffer);
	return true;
}

/* Uses the grid's own times, so that a day is one day when daylight saving time changes. */
static Datum
compute_warning_time(const TimeGrid *time_grid, const VerifiedEvent *event)
{
	Timestamp (*get_time)(const TimeGrid *, int64) =
		time_grid->grid.unit == STEP_MICROSECONDS ? step_to_time : step_to_local_time;

	return DirectFunctionCall2(timestamp_mi,
							   TimestampGetDatum(get_time(time_grid, event->steps.first)),
							   TimestampGetDatum(get_time(time_grid, event->warned_step)));
}

static void
add_optional_time(DatumList *row, const TimeGrid *time_grid, int64 step_index, bool is_known)
{
	datum_list_add_timestamptz(row, is_known ? step_to_timestamptz(time_grid, step_index) : 0,
							   !is_known);
}

static void
put_event(FunctionCallInfo fcinfo, const ForecastSource *source, const char *series,
		  const VerifiedEvent *event)
{
	const TimeGrid *time_grid = source->time_grid;
	bool is_hit = event->outcome == OUTCOME_HIT;
	DatumList row = {0};

	row_add_series(&row, source->model, series);
	datum_list_add_text(&row, event_outcome_names[event->outcome]);
	row_add_step_time(&row, time_grid, event->steps.first);
	add_optional_time(&row, time_grid, event->steps.last, !event->is_ongoing);
	add_optional_time(&row, time_grid, event->warned_step, event->outcome != OUTCOME_MISS);
	datum_list_add(&row, INTERVALOID, is_hit ? compute_warning_time(time_grid, event) : 0, !is_hit);
	datum_list_add_float(&row, event->observed_peak);
	add_optional_time(&row, time_grid, event->observed_peak_step, !isnan(event->observed_peak));
	datum_list_add_float(&row, event->forecast_peak);
	datum_list_add_bool(&row, event->is_in_sample);
	datum_list_put_row(fcinfo, &row);
}

PG_FUNCTION_INFO_V1(flood_verify_events);
Datum
flood_verify_events(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	const char *level =
		PG_ARGISNULL(ARG_LEVEL) ? DEFAULT_LEVEL : argument_get_text(fcinfo, ARG_LEVEL);

	(void) level_open(model, level);

	const List *levels = levels_open_all(model);
	const ForecastSource *source = forecast_source_open(model, NULL, NULL);
	LoadRequest request =
		predict_get_range_request(fcinfo, ARG_SINCE, ARG_UNTIL, "until", source->time_grid);
	int64 first_step = request.issues.first;

	request.issues.first =
		Max(first_step - (int64) WARM_UP_HORIZONS * model->forecaster->horizon, -MAX_STEP_INDEX);
	request.series = argument_get_text(fcinfo, ARG_SERIES);
	request.includes_outcomes = request.is_spill_allowed = true;

	SeriesScan *scan = series_scan_open(source, request);
	const SeriesRows *rows;
	EvaluationModels models = score_open_models(source);
	int series_count = 0;
	int skipped_count = 0;

	models.live.first_issue = request.issues.first;
	models.live.last_issue = request.issues.last;
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	while ((rows = series_scan_next(scan)) != NULL)
	{
		EvaluationPeriod period;
		ModelPeriod model_period =
			PG_ARGISNULL(ARG_SINCE)
				? score_choose_period(&models, &rows->series, request.issues.last, &period)
				: models.live;
		List *events;
		ListCell *cell;

		series_count++;
		skipped_count += !verify_level(source, levels, level, rows, model_period, &events);
		foreach (cell, events)
			if (((const VerifiedEvent *) lfirst(cell))->steps.last >= first_step)
				put_event(fcinfo, source, rows->series.name, lfirst(cell));
		list_free_deep(events);
	}
	if (skipped_count > 0)
		ereport(WARNING,
				errmsg("level \"%s\" has no threshold for %d of %d series", level, skipped_count,
					   series_count),
				errdetail("Those series have no events."),
				errhint("Set a threshold with flood_set_threshold."));
	return (Datum) 0;
}
