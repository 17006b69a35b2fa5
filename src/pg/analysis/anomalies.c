/*
 * anomalies.c
 *		flood_detect_anomalies: the faults that quality control finds, and targets that the
 *		preceding forecast did not expect.
 */
#include "postgres.h"

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/memutils.h"

#include "forecast/data/missing_value.h"
#include "forecast/data/sentinels.h"
#include "forecast/quality/counter.h"
#include "math/normal.h"
#include "pg/common/arguments.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/predict_arguments.h"
#include "pg/predict/result_columns.h"
#include "pg/predict/series_scan.h"

#define DEFAULT_ANOMALY_COVERAGE 0.999

enum
{
	ARG_MODEL,
	ARG_SERIES,
	ARG_SINCE,
	ARG_UNTIL,
	ARG_COVERAGE
};

typedef struct Verdict
{
	bool is_fault;
	bool is_excluded;
	uint8 kind; /* a FaultKind */
} Verdict;

/* The forecast of one row's target from the last issue time before it. */
typedef struct Expectation
{
	double mean;
	double lower_bound;
	double upper_bound;
} Expectation;

typedef struct AnomalySearch
{
	FunctionCallInfo fcinfo;
	const ForecastSource *source;
	StepRange steps;
	double bound_z;
} AnomalySearch;

static void
mark_counter_resets(const Series *series, int column, StepRange steps, Verdict *verdicts)
{
	size_t first = series_seek(series, steps.first);
	size_t end = series_seek(series, steps.last + 1);

	/* The start of a running total among amounts per step counts as a reset. */
	double previous = step_range_has_start(steps) ? INFINITY : NAN;

	for (size_t row = first; row < end; row++)
	{
		double value = series_get_row(series, row)->values[column];

		runtime_poll_interrupt(&server_runtime, row);
		if (is_counter_reset(previous, value))
			verdicts[row * series->column_count + column] =
				(Verdict){true, false, FAULT_COUNTER_RESET};
		previous = isnan(value) ? previous : value;
	}
}

static void
mark_counters(const QualityLimits *limits, const Series *series, int column, Verdict *verdicts)
{
	const ColumnLimits *own = &limits->columns[column];
	CounterPeriod period = NO_COUNTER_PERIOD;

	if (own->is_counter)
		mark_counter_resets(series, column, ALL_TIME, verdicts);
	while (can_become_counter(own) &&
		   find_counter_period(&server_runtime, series, column, get_amount_limits(limits, column),
							   &period))
		mark_counter_resets(series, column, period.steps, verdicts);
}

/* Returns a verdict for each column of each row. */
static Verdict *
collect_verdicts(const AnomalySearch *search, const Series *series)
{
	RowCleaner cleaner = forecast_source_clean(search->source, series, DATUM_AS_OBSERVED);
	Verdict *verdicts =
		server_runtime.allocate(series->row_count + 1, sizeof(Verdict) * series->column_count);

	for (int column = 0; cleaner.limits != NULL && column < series->column_count; column++)
		mark_counters(cleaner.limits, series, column, verdicts);
	FOR_EACH_FAULT(fault, &cleaner.faults)
	{
		size_t end =
			fault_is_known(fault, MAX_STEP_INDEX) ? series_seek(series, fault->steps.last + 1) : 0;

		for (size_t row = series_seek(series, fault->steps.first); row < end; row++)
		{
			Verdict *verdict = &verdicts[row * series->column_count + fault->column];
			bool is_missing = isnan(series_get_row(series, row)->values[fault->column]);

			runtime_poll_interrupt(&server_runtime, row);
			if (!verdict->is_excluded &&
				(!is_missing || fault->kind == FAULT_SENTINEL || fault->kind == FAULT_CONFLICT))
				*verdict = (Verdict){true, fault->is_excluded, fault->kind};
		}
	}
	return verdicts;
}

static Expectation *
compute_expectations(const AnomalySearch *search, const SeriesRows *rows)
{
	const Forecaster *model = search->source->model->forecaster;
	const Series *series = &rows->series;
	Expectation *expectations = server_runtime.allocate(series->row_count + 1, sizeof(Expectation));
	ForecastCursor *cursor =
		forecast_cursor_create(&server_runtime, model, &search->source->timeline);
	const Forecast *forecast;

	for (size_t row = 0; row < series->row_count; row++)
		expectations[row] = (Expectation){NAN, NAN, NAN};
	forecast_cursor_open(cursor, rows, rows->first_issue, rows->last_issue);
	while ((forecast = forecast_cursor_next(cursor)) != NULL)
	{
		for (size_t row = series_seek(series, forecast->step_index + 1); row < series->row_count;
			 row++)
		{
			const Row *later = series_get_row(series, row);
			int lead = (int) Min(later->step_index - forecast->step_index, MAX_HORIZON + 1);

			if (lead > model->horizon)
				break;
			expectations[row] =
				(Expectation){forecast_get_mean(forecast, lead),
							  forecast_get_quantile(forecast, lead, -search->bound_z),
							  forecast_get_quantile(forecast, lead, search->bound_z)};

			/* That row is the next issue time. */
			if (!isnan(later->values[TARGET_COLUMN]))
				break;
		}
	}
	return expectations;
}

static void
put_anomaly(const AnomalySearch *search, const Series *series, const Row *row, int column,
			Verdict verdict, Expectation expectation)
{
	const Model *model = search->source->model;
	double value = row->values[column];
	DatumList result = {0};

	row_add_series(&result, model, series->name);
	row_add_step_time(&result, search->source->time_grid, row->step_index);
	datum_list_add_text(&result, model->forecaster->schema.columns[column].name);
	datum_list_add_float(
		&result, get_missing_cause(value) == MISSING_SENTINEL ? get_marked_sentinel(value) : value);
	datum_list_add_float(&result, expectation.mean);
	datum_list_add_float(&result, expectation.lower_bound);
	datum_list_add_float(&result, expectation.upper_bound);
	datum_list_add_text(&result,
						verdict.is_fault ? fault_reasons[verdict.kind] : "outside interval");
	datum_list_add_bool(&result, verdict.is_excluded);
	datum_list_put_row(search->fcinfo, &result);
}

static void
put_series(const AnomalySearch *search, SeriesRows rows)
{
	(void) spill_read(&rows.series, -MAX_STEP_INDEX);

	Series series = series_truncate(&rows.series, search->steps.last);
	const Verdict *verdicts = collect_verdicts(search, &series);
	const Expectation *expectations = compute_expectations(search, &rows);
	int visible_count = search->source->model->is_owner ? series.column_count : 1;

	for (size_t index = series_seek(&series, search->steps.first); index < series.row_count;
		 index++)
	{
		const Row *row = series_get_row(&series, index);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < visible_count; column++)
		{
			Verdict verdict = verdicts[index * series.column_count + column];
			Expectation expectation =
				column == TARGET_COLUMN ? expectations[index] : (Expectation){NAN, NAN, NAN};

			if (verdict.is_fault || row->values[column] < expectation.lower_bound ||
				row->values[column] > expectation.upper_bound)
				put_anomaly(search, &series, row, column, verdict, expectation);
		}
	}
}

PG_FUNCTION_INFO_V1(flood_detect_anomalies);

Datum
flood_detect_anomalies(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	double coverage = PG_ARGISNULL(ARG_COVERAGE)
						  ? DEFAULT_ANOMALY_COVERAGE
						  : predict_check_probability(PG_GETARG_FLOAT8(ARG_COVERAGE), "coverage");
	const ForecastSource *source = forecast_source_open(model, NULL, NULL);
	LoadRequest request =
		predict_get_range_request(fcinfo, ARG_SINCE, ARG_UNTIL, "until", source->time_grid);
	AnomalySearch search = {fcinfo, source, request.issues, normal_get_interval_z(coverage)};

	/* The first rows are forecast from earlier issue times. */
	request.issues.first = Max(request.issues.first - model->forecaster->horizon, -MAX_STEP_INDEX);
	request.series = argument_get_text(fcinfo, ARG_SERIES);
	request.as_of = DT_NOBEGIN;
	request.is_spill_allowed = true;

	SeriesScan *scan = series_scan_open(source, request);
	const SeriesRows *rows;
	MemoryContext series_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood anomalies", ALLOCSET_DEFAULT_SIZES);

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);

	MemoryContext old_context = MemoryContextSwitchTo(series_context);

	while ((rows = series_scan_next(scan)) != NULL)
	{
		put_series(&search, *rows);
		MemoryContextReset(series_context);
	}
	MemoryContextSwitchTo(old_context);
	return (Datum) 0;
}
