/*
 * return_levels.c
 *		Estimating a model's return levels from the history of its target.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "forecast/analysis/extreme_values.h"
#include "forecast/analysis/river_detection.h"
#include "forecast/model/row_cleaner.h"
#include "pg/catalog/return_levels.h"
#include "pg/common/arguments.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/spill.h"
#include "pg/storage/table_access.h"

#define MAX_PERIODS 1000
#define MIN_HISTORY_RATIO 0.5

static const char *const method_names[][DIRECTION_COUNT] = {
	[EXTREMES_ANNUAL_MAXIMA] = {"annual maxima", "annual minima"},
	[EXTREMES_PEAKS] = {"peaks over a threshold", "troughs under a threshold"}};

PG_FUNCTION_INFO_V1(flood_return_levels);
PG_FUNCTION_INFO_V1(flood_low_return_levels);

void
return_levels_check_period(double years, const char *argument_name)
{
	if (!isfinite(years) || years <= 1)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be a finite number of years greater than 1, not %g", argument_name,
					   years),
				errdetail("The N-year return level has an annual exceedance probability of 1/N."));
}

const char *
return_levels_explain_null(double level, double years, double history_years)
{
	double required_years = fmax(MIN_HISTORY_YEARS, years / MAX_EXTRAPOLATION);

	if (!isnan(level))
		return NULL;
	if (history_years < required_years)
		return psprintf("the record is too short: a %g-year level needs %g years", years,
						required_years);
	return "the record has too few distinct peaks";
}

static void
clean_in_place(const Forecaster *forecaster, const Dataset *data)
{
	RowCleaner cleaner = row_cleaner_create(&server_runtime, forecaster, &data->timeline);

	for (int i = 0; i < data->series_count; i++)
		(void) row_cleaner_clean_history(&cleaner, &data->series[i], DATUM_NEWEST, true);
	row_cleaner_release(&cleaner);
}

Dataset *
return_levels_load(const Model *model, const char *series)
{
	Dataset *data = dataset_load_history(query_open(model_get_query(model)),
										 &model->forecaster->schema, series);

	clean_in_place(model->forecaster, data);
	return data;
}

/* A query that has lost most of its history must not replace an estimate with a less certain one.
 */
static void
update_default_level(SeriesParameters *parameters, const Timeline *timeline, const Series *series)
{
	Extremes extremes = extremes_fit(&server_runtime, timeline, series, DIRECTION_ABOVE);
	double level = extremes_get_level(&extremes, DEFAULT_RETURN_PERIOD);

	if (isnan(parameters->two_year_flow) ||
		(!isnan(level) && extremes.history_years >= MIN_HISTORY_RATIO * parameters->history_years))
	{
		parameters->two_year_flow = level;
		parameters->history_years = extremes.history_years;
	}
}

void
return_levels_update_defaults(Forecaster *forecaster, const Dataset *data,
							  const bool *is_series_suspect)
{
	/* Training has cleaned only the rows that it held in memory. */
	if (spill_is_paged(data))
		clean_in_place(forecaster, data);
	if (!forecaster_is_river(forecaster))
		return;
	for (int i = 0; i < data->series_count; i++)
	{
		SeriesParameters *parameters = forecaster_edit_series(forecaster, data->series[i].name);

		if (parameters != NULL && (isnan(parameters->two_year_flow) || is_series_suspect == NULL ||
								   !is_series_suspect[i]))
			update_default_level(parameters, &data->timeline, &data->series[i]);
	}
}

static int
count_periods(ArrayType *periods)
{
	return ArrayGetNItems(ARR_NDIM(periods), ARR_DIMS(periods));
}

int
return_levels_store(const char *model, const Dataset *data, ArrayType *periods, Direction direction,
					bool should_replace)
{
	ArrayBuildState *series_names = NULL, *years = NULL, *levels = NULL, *history_years = NULL,
					*reasons = NULL;
	DatumList parameters = datum_list_create_with_text(model);
	int unestimated_count = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		Extremes extremes =
			extremes_fit(&server_runtime, &data->timeline, &data->series[i], direction);

		for (int j = 0; j < count_periods(periods); j++)
		{
			double period = ((const double *) ARR_DATA_PTR(periods))[j];
			double level = extremes_get_level(&extremes, period);
			const char *reason = return_levels_explain_null(level, period, extremes.history_years);

			/* Such a threshold would never raise an alert. */
			if (extremes.is_nonnegative && level == 0)
			{
				level = NAN;
				reason = "the estimate is zero, and the record is never below zero";
			}
			array_add_text(&series_names, data->series[i].name);
			array_add_float(&years, period);
			array_add_float(&levels, level);
			array_add_float(&history_years, extremes.history_years);
			array_add_text(&reasons, reason);
			unestimated_count += isnan(level) != 0;
		}
	}
	datum_list_add_array(&parameters, TEXTARRAYOID, series_names);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, years);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, levels);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, history_years);
	datum_list_add_array(&parameters, TEXTARRAYOID, reasons);
	datum_list_add_bool(&parameters, should_replace);
	datum_list_add_bool(&parameters, direction == DIRECTION_BELOW);
	tables_execute("INSERT INTO flood.return_level (model, series, years, value, record_years, "
				   "reason, target, is_below) "
				   "SELECT $1, e.*, target, $8 "
				   "FROM flood.get_live_target($1) AS target, unnest($2, $3, $4, $5, $6) AS e "
				   "ON CONFLICT (model, series, years, target, is_below) "
				   "DO UPDATE SET (value, record_years, reason) "
				   "= (excluded.value, excluded.record_years, excluded.reason) "
				   "WHERE $7 OR return_level.value IS NULL",
				   &parameters);
	return unestimated_count;
}

static ArrayType *
get_periods_argument(FunctionCallInfo fcinfo)
{
	ArrayType *periods = PG_ARGISNULL(1) ? NULL : PG_GETARG_ARRAYTYPE_P(1);

	argument_reject_null(periods == NULL, "periods");
	argument_reject_null(array_contains_nulls(periods), "an element of periods");
	if (count_periods(periods) > MAX_PERIODS)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("periods must have at most %d elements, not %d", MAX_PERIODS,
					   count_periods(periods)));
	for (int i = 0; i < count_periods(periods); i++)
		return_levels_check_period(((const double *) ARR_DATA_PTR(periods))[i],
								   "each element of periods");
	return periods;
}

static void
put_series_levels(FunctionCallInfo fcinfo, const char *series, const Extremes *extremes,
				  ArrayType *periods)
{
	const double *years = (const double *) ARR_DATA_PTR(periods);
	double lower[MAX_PERIODS];
	double upper[MAX_PERIODS];

	extremes_get_confidence_bounds(&server_runtime, extremes, years, count_periods(periods), lower,
								   upper);
	for (int i = 0; i < count_periods(periods); i++)
	{
		double level = extremes_get_level(extremes, years[i]);
		DatumList row = {0};

		datum_list_add_text(&row, series);
		datum_list_add_float(&row, years[i]);
		datum_list_add_float(&row, level);
		datum_list_add_float(&row, lower[i]);
		datum_list_add_float(&row, upper[i]);
		datum_list_add_float(&row, extremes->history_years);
		datum_list_add_text(&row, method_names[extremes->method][extremes->direction]);
		datum_list_add_text(&row,
							return_levels_explain_null(level, years[i], extremes->history_years));
		datum_list_put_row(fcinfo, &row);
	}
}

static Datum
put_return_levels(FunctionCallInfo fcinfo, Direction direction)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, 0), ACCESS_FORECAST);
	ArrayType *periods = get_periods_argument(fcinfo);
	const Dataset *data = return_levels_load(model, NULL);
	bool has_series = schema_has_series(&model->forecaster->schema);
	MemoryContext series_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood series", ALLOCSET_DEFAULT_SIZES);

	InitMaterializedSRF(fcinfo, 0);

	MemoryContext old_context = MemoryContextSwitchTo(series_context);

	for (int i = 0; i < data->series_count; i++)
	{
		Extremes extremes =
			extremes_fit(&server_runtime, &data->timeline, &data->series[i], direction);

		put_series_levels(fcinfo, has_series ? data->series[i].name : NULL, &extremes, periods);
		MemoryContextReset(series_context);
	}
	MemoryContextSwitchTo(old_context);
	spill_release(data);
	return (Datum) 0;
}

Datum
flood_return_levels(PG_FUNCTION_ARGS)
{
	return put_return_levels(fcinfo, DIRECTION_ABOVE);
}

Datum
flood_low_return_levels(PG_FUNCTION_ARGS)
{
	return put_return_levels(fcinfo, DIRECTION_BELOW);
}
