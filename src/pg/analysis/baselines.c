/*
 * baselines.c
 *		flood_compare_baselines: scoring a model and three naive methods on the same pairs.
 *
 * The naive methods are fitted to each series' history up to its first scored issue time.
 * docs/baselines.md defines them.
 */
#include "postgres.h"

#include <math.h>

#include "funcapi.h"
#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/memutils.h"

#include "math/min_max.h"
#include "math/normal.h"
#include "pg/analysis/score.h"
#include "pg/common/datum_list.h"
#include "pg/common/memory_limit.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/series_scan.h"

/* Climatology is by calendar month if the history spans this many days. */
#define MIN_MONTHLY_CLIMATOLOGY_DAYS 730

/* Seasonal naive looks back this many seasons for an observation, then uses persistence. */
#define MAX_SKIPPED_SEASONS 8

enum
{
	ARG_MODEL,
	ARG_SINCE,
	ARG_UNTIL
};

typedef enum Method
{
	METHOD_MODEL,
	METHOD_PERSISTENCE,
	METHOD_SEASONAL_NAIVE,
	METHOD_CLIMATOLOGY,
	METHOD_COUNT
} Method;

static const char *const method_names[METHOD_COUNT] = {"model", "persistence", "seasonal naive",
													   "climatology"};

/* The errors of forecasting each observation of the history by the one lag steps earlier. */
typedef struct LagErrors
{
	int64 lag;
	double mae;
	double rmse;
} LagErrors;

typedef struct Comparison
{
	const ForecastSource *source;
	double interval_z;
	double level_z[CRPS_LEVEL_COUNT];

	/* These describe the current series. */
	Series outcomes;
	LagErrors one_step;
	LagErrors seasonal;
	ForecastPair climatology[MONTHS_PER_YEAR];

	/* These cover all series. */
	MetricAccumulator metrics[METHOD_COUNT];
	double scaled_errors[METHOD_COUNT];
	int64 scaled_pair_count;
	bool is_in_sample;
} Comparison;

static const EventDefinition no_events = {.threshold.value = NAN};

static LagErrors
measure_lag_errors(const Series *history, int64 lag)
{
	PairedMoments moments = {0};

	for (size_t i = 0; i < history->row_count; i++)
	{
		const Row *row = series_get_row(history, i);
		double earlier = series_get_value(history, row->step_index - lag, TARGET_COLUMN);

		CHECK_FOR_INTERRUPTS();
		if (!isnan(row->values[TARGET_COLUMN] + earlier))
			moments_add(&moments, row->values[TARGET_COLUMN], earlier);
	}
	return (LagErrors){lag, moments_get_mae(&moments), moments_get_rmse(&moments)};
}

/* Returns the day, week or year with the lowest error, or one step if none fits the history. */
static LagErrors
choose_season(const Comparison *comparison, const Series *history)
{
	LagErrors best = {.mae = INFINITY};

	for (int season = 0; season < SEASON_COUNT; season++)
	{
		int64 lag = llround(season_days[season] / comparison->source->timeline.step_days);

		if (lag < 2 || (size_t) lag > history->row_count / 2)
			continue;

		LagErrors errors = measure_lag_errors(history, lag);

		if (errors.mae < best.mae)
			best = errors;
	}
	return best.lag > 0 ? best : comparison->one_step;
}

/* Returns 0 for January. */
static int
get_step_month(const TimeGrid *time_grid, int64 step_index)
{
	int64 days = floor_divide(step_to_local_time(time_grid, step_index), USECS_PER_DAY);
	int year;
	int month;
	int day;

	j2date((int) days + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	return month - 1;
}

static int
compare_values(const void *left, const void *right, void *unused)
{
	return compare_doubles(left, right);
}

/* Interpolates linearly, as percentile_cont does. */
static double
get_sample_quantile(const double *sorted_values, size_t count, double level)
{
	double position = level * (double) (count - 1);
	size_t index = (size_t) position;

	return sorted_values[index] +
		   (position - (double) index) *
			   (sorted_values[Min(index + 1, count - 1)] - sorted_values[index]);
}

/* Returns the empirical distribution of values as a forecast. Sorts values. */
static ForecastPair
summarize_sample(double *values, size_t count)
{
	ForecastPair forecast = {0};

	qsort_interruptible(values, count, sizeof(double), compare_values, NULL);
	for (size_t i = 0; i < count; i++)
		forecast.mean += values[i] / (double) count;
	forecast.lower_bound = get_sample_quantile(values, count, (1 - DEFAULT_COVERAGE) / 2);
	forecast.upper_bound = get_sample_quantile(values, count, (1 + DEFAULT_COVERAGE) / 2);
	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
		forecast.quantiles[i] = get_sample_quantile(values, count, get_crps_level(i));
	return forecast;
}

/* Copies the observed targets whose entry in months is month, or all if months is NULL. */
static size_t
copy_targets(const Series *history, const uint8 *months, int month, double *values)
{
	size_t count = 0;

	for (size_t i = 0; i < history->row_count; i++)
	{
		double value = series_get_row(history, i)->values[TARGET_COLUMN];

		CHECK_FOR_INTERRUPTS();
		if (!isnan(value) && (months == NULL || months[i] == month))
			values[count++] = value;
	}
	return count;
}

/* history must have an observed target. */
static void
fit_climatology(Comparison *comparison, const Series *history)
{
	double *values = memory_resize(NULL, history->row_count, sizeof(double));
	uint8 *months = memory_resize(NULL, history->row_count, sizeof(uint8));
	ForecastPair all_months = summarize_sample(values, copy_targets(history, NULL, 0, values));
	int64 step_count = series_get_row(history, history->row_count - 1)->step_index -
					   series_get_row(history, 0)->step_index + 1;
	bool is_monthly = (double) step_count * comparison->source->timeline.step_days >=
					  MIN_MONTHLY_CLIMATOLOGY_DAYS;

	for (size_t i = 0; i < history->row_count && is_monthly; i++)
	{
		CHECK_FOR_INTERRUPTS();
		months[i] =
			get_step_month(comparison->source->time_grid, series_get_row(history, i)->step_index);
	}
	for (int month = 0; month < MONTHS_PER_YEAR; month++)
	{
		size_t count = is_monthly ? copy_targets(history, months, month, values) : 0;

		comparison->climatology[month] = count > 0 ? summarize_sample(values, count) : all_months;
	}
}

/* Returns the forecast of a random walk, step_count of whose steps have the given errors. */
static ForecastPair
forecast_random_walk(const Comparison *comparison, double last_value, LagErrors errors,
					 int64 step_count)
{
	double deviation = isnan(errors.rmse) ? 0 : errors.rmse * sqrt((double) step_count);
	ForecastPair forecast = {.mean = last_value,
							 .lower_bound = last_value - comparison->interval_z * deviation,
							 .upper_bound = last_value + comparison->interval_z * deviation};

	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
		forecast.quantiles[i] = last_value + comparison->level_z[i] * deviation;
	return forecast;
}

static ForecastPair
forecast_seasonal_naive(const Comparison *comparison, int64 valid_step, int lead,
						const ForecastPair *persistence)
{
	int64 lag = comparison->seasonal.lag;
	int64 min_season_count = (lead + lag - 1) / lag;

	for (int64 count = min_season_count; count <= min_season_count + MAX_SKIPPED_SEASONS; count++)
	{
		double value =
			series_get_value(&comparison->outcomes, valid_step - count * lag, TARGET_COLUMN);

		if (!isnan(value))
			return forecast_random_walk(comparison, value, comparison->seasonal, count);
	}
	return *persistence;
}

static void
add_pair(void *argument, int lead, const ForecastPair *pair)
{
	Comparison *comparison = argument;
	ForecastPair forecasts[METHOD_COUNT];
	bool has_scale = comparison->seasonal.mae > 0;

	forecasts[METHOD_MODEL] = *pair;
	forecasts[METHOD_PERSISTENCE] =
		forecast_random_walk(comparison, pair->persistence, comparison->one_step, lead);
	forecasts[METHOD_SEASONAL_NAIVE] =
		forecast_seasonal_naive(comparison, pair->step_index, lead, &forecasts[METHOD_PERSISTENCE]);
	forecasts[METHOD_CLIMATOLOGY] =
		comparison->climatology[get_step_month(comparison->source->time_grid, pair->step_index)];
	comparison->scaled_pair_count += has_scale;
	for (int i = 0; i < METHOD_COUNT; i++)
	{
		forecasts[i].observed = pair->observed;
		metrics_add(&comparison->metrics[i], &no_events, &forecasts[i]);
		if (has_scale)
			comparison->scaled_errors[i] +=
				fabs(forecasts[i].mean - pair->observed) / comparison->seasonal.mae;
	}
}

/* Returns false if the series has fewer than two observations, and therefore no pair. */
static bool
fit_baselines(Comparison *comparison, int64 first_issue)
{
	Series history = series_truncate(&comparison->outcomes, first_issue);

	if (score_count_targets(&history, -MAX_STEP_INDEX, MAX_STEP_INDEX) < 2)
	{
		history = comparison->outcomes;
		if (score_count_targets(&history, -MAX_STEP_INDEX, MAX_STEP_INDEX) < 2)
			return false;
	}
	comparison->one_step = measure_lag_errors(&history, 1);
	comparison->seasonal = choose_season(comparison, &history);
	fit_climatology(comparison, &history);
	return true;
}

static void
compare_series(Comparison *comparison, SeriesRows rows, const ModelPeriod *model_period)
{
	int horizon = model_period->model->horizon;
	LeadScores *leads = palloc(sizeof(LeadScores) * horizon);
	MemoryContext series_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood baselines", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(series_context);

	(void) spill_read(&rows.series, -MAX_STEP_INDEX);
	comparison->outcomes =
		forecast_source_clean(comparison->source, &rows.series, DATUM_AS_OBSERVED).rows;

	bool has_pairs = fit_baselines(comparison, model_period->first_issue);

	/* The cursor's buffers outlive this series. */
	MemoryContextSwitchTo(caller_context);
	if (has_pairs)
		evaluate_series(&server_runtime,
						&(EvaluationSpec){.rows = &rows,
										  .timeline = &comparison->source->timeline,
										  .model_period_count = 1,
										  .model_periods = model_period,
										  .last_valid_step = model_period->last_issue,
										  .threshold.value = NAN,
										  .on_pair = add_pair,
										  .callback_argument = comparison},
						leads);
	for (int i = 0; i < horizon && has_pairs; i++)
		comparison->is_in_sample |= leads[i].is_in_sample;
	MemoryContextDelete(series_context);
	pfree(leads);
}

static void
put_method(FunctionCallInfo fcinfo, Comparison *comparison, Method method)
{
	DatumList row = datum_list_create_with_text(method_names[method]);
	double scores[SCORE_COUNT];

	metrics_finish(&comparison->metrics[method], &no_events, scores);
	datum_list_add_bigint(&row, (uint64) comparison->metrics[method].mean.count);
	datum_list_add_float(&row, divide_or_nan(comparison->scaled_errors[method],
											 (double) comparison->scaled_pair_count));
	datum_list_add_float(&row, scores[SCORE_MAE]);
	datum_list_add_float(&row, scores[SCORE_RMSE]);
	datum_list_add_float(&row, scores[SCORE_CRPS]);
	datum_list_add_float(&row, scores[SCORE_COVERAGE]);
	datum_list_put_row(fcinfo, &row);
}

PG_FUNCTION_INFO_V1(flood_compare_baselines);
Datum
flood_compare_baselines(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_FORECAST);
	const ForecastSource *source = forecast_source_open(model, NULL, NULL);
	LoadRequest request =
		predict_get_range_request(fcinfo, ARG_SINCE, ARG_UNTIL, "until", source->time_grid);
	Comparison comparison = {.source = source,
							 .interval_z = normal_get_interval_z(DEFAULT_COVERAGE)};

	for (int i = 0; i < CRPS_LEVEL_COUNT; i++)
		comparison.level_z[i] = normal_quantile(get_crps_level(i));
	request.includes_outcomes = request.is_spill_allowed = true;
	request.min_lookback = INT_MAX; /* the baselines are fitted to the whole history */

	SeriesScan *scan = series_scan_open(source, request);
	const SeriesRows *rows;
	EvaluationModels models = score_open_models(source);

	while ((rows = series_scan_next(scan)) != NULL)
	{
		EvaluationPeriod period;
		ModelPeriod model_period = score_resolve_period(&models, &rows->series, request.issues,
														!PG_ARGISNULL(ARG_SINCE), &period);

		compare_series(&comparison, *rows, &model_period);
	}
	if (comparison.is_in_sample)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("model \"%s\" was trained on some of the scored observations", model->name),
			errdetail("Its scores are optimistic."),
			errhint(
				"Train with argument \"until\", and omit \"since\" or set it after that time."));
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	for (int i = 0; i < METHOD_COUNT; i++)
		put_method(fcinfo, &comparison, i);
	return (Datum) 0;
}
