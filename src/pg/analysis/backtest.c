/*
 * backtest.c
 *		flood_backtest: rolling-origin evaluation with a model's training options.
 *
 * The later half of the observations is split into folds. Each fold is forecast by weights trained
 * from scratch on the rows before it. Nothing is stored.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/memutils.h"

#include "pg/analysis/score.h"
#include "pg/common/arguments.h"
#include "pg/common/server_runtime.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/dataset_subsample.h"
#include "pg/ingest/spill.h"
#include "pg/training/train.h"

#define DEFAULT_FOLD_COUNT 4
#define MAX_FOLD_COUNT 100

enum
{
	ARG_MODEL,
	ARG_FOLDS,
	ARG_LEVEL
};

typedef struct Fold
{
	const ForecastSource *source;
	const ForecastRows *rows;
	int64 origin; /* the last step index of its training rows */
	TrainingResult training;
} Fold;

static int64
count_targets_up_to(const ForecastRows *rows, int64 step_index)
{
	int64 count = 0;

	for (int i = 0; i < rows->count; i++)
		count += score_count_targets(&rows->series[i].series, -MAX_STEP_INDEX, step_index);
	return count;
}

/*
 * Returns the step index of the rank-th observed target. Splitting by count rather than by time
 * keeps a long gap from emptying a fold.
 */
static int64
get_step_at_rank(const ForecastRows *rows, int64 rank)
{
	int64 low = MAX_STEP_INDEX;
	int64 high = -MAX_STEP_INDEX;

	for (int i = 0; i < rows->count; i++)
	{
		low = Min(low, rows->series[i].first_issue);
		high = Max(high, rows->series[i].last_issue);
	}
	while (low < high)
	{
		int64 middle = low + (high - low) / 2;

		if (count_targets_up_to(rows, middle) < rank)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void
train_fold(void *argument)
{
	Fold *fold = argument;
	const Forecaster *live_model = fold->source->model->forecaster;
	Dataset data = {.timeline = fold->source->timeline,
					.series = palloc(sizeof(Series) * fold->rows->count)};

	for (int i = 0; i < fold->rows->count; i++)
	{
		Series series = fold->rows->series[i].series;

		series.row_count = series_seek(&series, fold->origin + 1);
		if (series.row_count > 0)
			data.series[data.series_count++] = series;
	}
	const Dataset *rows = subsample_dataset(&data);

	/* Cleaning is in place, and the later folds and the scores need the original rows. */
	for (int i = 0; i < data.series_count && !spill_is_paged(&data); i++)
		data.series[i].rows =
			runtime_copy_array(&server_runtime, data.series[i].rows, data.series[i].row_count,
							   get_row_size(data.series[i].column_count));

	CleaningResult cleaning =
		clean_dataset(&server_runtime, &live_model->schema, &live_model->options, NULL, rows);

	fold->training = train_cleaned_dataset(&live_model->schema, fold->source->weather, &cleaning,
										   live_model->horizon, &live_model->options);
	train_require_success(&fold->training, &live_model->schema);
}

static void
fold_error_callback(void *argument)
{
	const Fold *fold = argument;
	const TimeGrid *time_grid = fold->source->time_grid;

	errcontext("refitting on the rows up to %s",
			   format_time(time_grid, step_to_time(time_grid, fold->origin), ""));
}

/* Trains the fold in a temporary memory context, and returns a copy of the forecaster. */
static Forecaster *
refit_fold(Fold *fold, const char *activity)
{
	MemoryContext training_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood backtest", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(training_context);
	ErrorContextCallback error_callback = {
		.previous = error_context_stack, .callback = fold_error_callback, .arg = fold};

	error_context_stack = &error_callback;
	progress_run(activity, train_fold, fold);
	error_context_stack = error_callback.previous;

	bytea *weights = weights_from_forecaster(fold->training.model);

	MemoryContextSwitchTo(old_context);

	Forecaster *forecaster = weights_to_forecaster(weights, (EncodingHints){0});

	MemoryContextDelete(training_context);
	return forecaster;
}

static ModelPeriod *
refit_folds(const ForecastSource *source, const ForecastRows *rows, int fold_count)
{
	int64 target_count = count_targets_up_to(rows, MAX_STEP_INDEX);
	ModelPeriod *model_periods = palloc(sizeof(ModelPeriod) * fold_count);

	if (target_count < 2 * (int64) fold_count)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%lld observations of the target are too few for folds = %d",
					   (long long) target_count, fold_count),
				errdetail("At least %d are required.", 2 * fold_count));
	for (int i = 0; i < fold_count; i++)
	{
		Fold fold = {.source = source,
					 .rows = rows,
					 .origin = get_step_at_rank(rows, target_count * (fold_count + i) /
														  (2 * (int64) fold_count))};
		Forecaster *forecaster = refit_fold(
			&fold, psprintf("backtest %d/%d of \"%s\"", i + 1, fold_count, source->model->name));

		model_periods[i] = (ModelPeriod){
			.model = forecaster,
			.cursor = forecast_cursor_create(&server_runtime, forecaster, &source->timeline),
			.first_issue = fold.origin + 1,
			.last_issue = MAX_STEP_INDEX};
		if (i > 0)
			model_periods[i - 1].last_issue = fold.origin;
	}
	return model_periods;
}

PG_FUNCTION_INFO_V1(flood_backtest);
Datum
flood_backtest(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_OWNER);
	int fold_count =
		argument_get_count(fcinfo, ARG_FOLDS, "folds", DEFAULT_FOLD_COUNT, MAX_FOLD_COUNT);
	ThresholdArgument threshold_argument = predict_get_threshold_argument(fcinfo, ARG_LEVEL, model);
	const ForecastSource *source = forecast_source_open(model, NULL, NULL);
	LoadRequest request = ALL_ISSUES;

	request.is_spill_allowed = true;

	const ForecastRows *rows = forecast_source_load(source, request);
	EvaluationSpec spec = {.model_period_count = fold_count,
						   .model_periods = refit_folds(source, rows, fold_count),
						   .last_valid_step = MAX_STEP_INDEX};

	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	for (int i = 0; i < rows->count; i++)
	{
		spec.rows = &rows->series[i];
		score_put_evaluation(fcinfo, source, &threshold_argument, spec, PERIOD_BACKTEST);
	}
	forecast_source_close(source);
	return (Datum) 0;
}
