/*
 * train.c
 *		flood_train: training a new live version of a model from a query.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "forecast/analysis/river_detection.h"
#include "forecast/data/units.h"
#include "pg/catalog/version_insert.h"
#include "pg/common/arguments.h"
#include "pg/common/server_runtime.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/dataset_subsample.h"
#include "pg/ingest/query_capture.h"
#include "pg/ingest/schema_builder.h"
#include "pg/ingest/series_names.h"
#include "pg/ingest/spill.h"
#include "pg/parallel/parallel_training.h"
#include "pg/storage/table_access.h"
#include "pg/training/cleaning_notice.h"
#include "pg/training/train.h"
#include "pg/training/weather_archive.h"

/*
 * One observation with this fraction of the variance of at least this many rows is a spike. A real
 * flood has a recession, which spreads the variance over several rows.
 */
#define MIN_SPIKE_VARIANCE_FRACTION 0.9
#define MIN_SPIKE_ROW_COUNT 365

/* Positions relative to argument "query". */
enum
{
	ARG_QUERY,
	ARG_TARGET,
	ARG_HORIZON,
	ARG_SERIES_COLUMN,
	ARG_TIME_COLUMN,
	ARG_KNOWN_AHEAD,
	ARG_WEATHER,
	ARG_STEP,
	ARG_UNTIL,
	ARG_OPTIONS
};

/* In flood_train, argument "model" precedes them. */
#define TRAIN_QUERY_INDEX 1

PG_FUNCTION_INFO_V1(flood_train);

void
train_require_success(const TrainingResult *training, const Schema *schema)
{
	const char *target = schema->columns[TARGET_COLUMN].name;

	switch (training->outcome)
	{
		case TRAINING_DONE:
			return;
		case TRAINING_TOO_FEW_ROWS:
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("too few rows to train on"),
					errdetail("Training needs %zu observations of \"%s\" that are followed by "
							  "another within the horizon%s, and found %zu.",
							  training->required_origin_count, target,
							  schema_has_series(schema) ? ", in one series" : "",
							  training->usable_origin_count),
					errhint("Use a longer history or a shorter horizon."));
			break;
		case TRAINING_NEGATIVE_TARGET:
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("option \"transform\" cannot be applied to the negative values of "
						   "target column \"%s\"",
						   target),
					errhint("Omit the option, or set it to \"none\"."));
			break;
		case TRAINING_TOO_LARGE:
			weights_reject_size();
		case TRAINING_DIVERGED:
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("training diverged in epoch %d", training->epoch_count + 1),
					errhint("Lower option \"learning_rate\", or omit it."));
			break;
		case TRAINING_REJECTED:
			elog(ERROR, "a rejected model cannot be used");
	}
}

static int
check_horizon(int horizon)
{
	if (horizon < 1 || horizon > MAX_HORIZON)
		ereport(
			ERROR,
			errcode(horizon < 1 ? ERRCODE_INVALID_PARAMETER_VALUE : ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("horizon must be from 1 to the limit of %d steps, not %d", MAX_HORIZON,
				   horizon));
	return horizon;
}

static ColumnChoice
get_column_arguments(FunctionCallInfo fcinfo, int query_index)
{
	ColumnChoice choice = {.target = argument_get_text(fcinfo, query_index + ARG_TARGET),
						   .series_column =
							   argument_get_text(fcinfo, query_index + ARG_SERIES_COLUMN),
						   .time_column = argument_get_text(fcinfo, query_index + ARG_TIME_COLUMN)};

	argument_reject_null(choice.target == NULL, "target");
	if (PG_ARGISNULL(query_index + ARG_KNOWN_AHEAD))
		return choice;

	ArrayIterator names =
		array_create_iterator(PG_GETARG_ARRAYTYPE_P(query_index + ARG_KNOWN_AHEAD), 0, NULL);
	Datum name;
	bool is_null;

	while (array_iterate(names, &name, &is_null))
	{
		argument_reject_null(is_null, "a name in known_ahead");
		if (list_length(choice.known_ahead) == MAX_COLUMNS)
			ereport(ERROR, errcode(ERRCODE_TOO_MANY_COLUMNS),
					errmsg("known_ahead has more than the limit of %d columns", MAX_COLUMNS));
		choice.known_ahead = lappend(choice.known_ahead, TextDatumGetCString(name));
	}
	return choice;
}

static const UserQuery *
capture_and_open_query(const char *text, QueryPurpose purpose, const char *model, Oid owner)
{
	if (text == NULL)
		return NULL;

	QuerySpec spec = model != NULL ? query_capture(text, purpose, model, owner)
								   : (QuerySpec){.text = text,
												 .purpose = purpose,
												 .series_names = series_names_create(NULL, NULL)};

	return query_open(&spec);
}

TrainingResult
train_cleaned_dataset(const Schema *schema, const UserQuery *weather,
					  const CleaningResult *cleaning, int horizon, const ForecastOptions *options)
{
	if (weather != NULL)
		attach_weather_archives(weather, schema, cleaning->data, horizon);

	TrainingResult training =
		parallel_train(&server_runtime, schema, cleaning->data, horizon, options);

	attach_quality_limits(&server_runtime, cleaning, &training);
	return training;
}

static void
run_trainer(void *argument)
{
	TrainingRequest *job = argument;

	CleaningResult cleaning = clean_dataset(&server_runtime, job->schema, &job->options.forecast,
											NULL, subsample_dataset(job->data));

	report_cleaning(&cleaning, job->schema);
	job->training = train_cleaned_dataset(job->schema, job->weather, &cleaning, job->horizon,
										  &job->options.forecast);
}

static void
report_unknown_units(const Forecaster *model)
{
	for (int i = 1; i < model->schema.column_count && model->spec.is_river; i++)
	{
		const ColumnProperties *properties = &model->spec.properties[i];
		bool is_rain = properties->kind == COLUMN_RAIN;

		if (properties->is_river_weather && properties->unit == UNIT_UNKNOWN)
			ereport(NOTICE,
					errmsg("the unit of column \"%s\" is ambiguous", model->schema.columns[i].name),
					errdetail("It behaves like %s, but its values do not identify one unit, so the "
							  "river network does not read it.",
							  is_rain ? "rain" : "temperature"),
					errhint("Declare it in option \"units\" as %s.",
							is_rain ? "\"mm\", \"in\" or \"m\"" : "\"C\", \"F\" or \"K\""));
	}
}

/*
 * Scales are standard deviations, so one erroneous observation can scale all the others to near 0.
 */
static void
warn_target_spike(const Forecaster *model)
{
	for (int i = 0; i < model->series_count; i++)
	{
		const SeriesParameters *parameters = &model->trained_series[i];
		const ColumnScaler *scaler = &parameters->scalers[TARGET_COLUMN];
		double extreme =
			scaler->max - scaler->mean > scaler->mean - scaler->min ? scaler->max : scaler->min;
		double variance_fraction =
			pow(extreme - scaler->mean, 2) / (double) parameters->scaler_target_count;

		if (parameters->scaler_target_count < MIN_SPIKE_ROW_COUNT ||
			variance_fraction < MIN_SPIKE_VARIANCE_FRACTION)
			continue;
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("value %g in target column \"%s\"%s accounts for at least %g%% of its variance",
				   column_scaler_invert(scaler, extreme), model->schema.columns[TARGET_COLUMN].name,
				   parameters->name[0] != '\0' ? psprintf(" in series \"%s\"", parameters->name)
											   : "",
				   100 * MIN_SPIKE_VARIANCE_FRACTION),
			errhint("If it is a measurement error, set it to NULL and train again, because it "
					"distorts the scaling of the target."));
		return;
	}
}

/* A river flows on the days when its gauge is not read, so none of its steps is closed. */
static void
clear_river_schedules(Forecaster *model)
{
	if (model != NULL && forecaster_is_river(model))
	{
		model->schema.default_schedule = NULL;
		model->schema.series_schedule_count = 0;
	}
}

void
train_run(TrainingRequest *job)
{
	const char *name = job->model != NULL ? psprintf("\"%s\"", job->model) : job->description;

	progress_run(psprintf("training %s", name), run_trainer, job);
	train_require_success(&job->training, job->schema);
	clear_river_schedules(job->training.model);
	clear_river_schedules(job->training.holdout_model);
	report_unknown_units(job->training.model);
	warn_target_spike(job->training.model);
}

static Jsonb *
get_options_argument(FunctionCallInfo fcinfo, int query_index)
{
	return PG_ARGISNULL(query_index + ARG_OPTIONS) ? NULL
												   : PG_GETARG_JSONB_P(query_index + ARG_OPTIONS);
}

void
train_load_arguments(TrainingRequest *job, FunctionCallInfo fcinfo, int query_index,
					 TimestampTz until)
{
	const Interval *step =
		PG_ARGISNULL(query_index + ARG_STEP) ? NULL : PG_GETARG_INTERVAL_P(query_index + ARG_STEP);

	argument_reject_null(PG_ARGISNULL(query_index + ARG_QUERY), "query");
	argument_reject_null(PG_ARGISNULL(query_index + ARG_HORIZON), "horizon");
	job->horizon = check_horizon(PG_GETARG_INT32(query_index + ARG_HORIZON));
	job->options = options_parse_training(get_options_argument(fcinfo, query_index),
										  get_func_name(fcinfo->flinfo->fn_oid));

	ColumnChoice choice = get_column_arguments(fcinfo, query_index);
	Oid owner = job->model != NULL ? access_lock_model_name(job->model) : InvalidOid;

	job->query = capture_and_open_query(argument_get_text(fcinfo, query_index + ARG_QUERY),
										QUERY_MAIN, job->model, owner);
	job->weather = capture_and_open_query(argument_get_text(fcinfo, query_index + ARG_WEATHER),
										  QUERY_WEATHER, job->model, owner);
	job->schema = build_schema(job->query->columns, &choice, &job->options, "query");
	job->data = dataset_load_new(job->query, job->schema, step, until);
	report_ignored_columns(job->query->columns, job->schema);
}

static NewVersion
train_from_arguments(FunctionCallInfo fcinfo, TrainingRequest *job)
{
	TimestampTz start = GetCurrentTimestamp();
	int until_index = TRAIN_QUERY_INDEX + ARG_UNTIL;
	NewVersion version = {.provenance = PROVENANCE_TRAINED,
						  .training = &job->training,
						  .options = get_options_argument(fcinfo, TRAIN_QUERY_INDEX),
						  .until = PG_ARGISNULL(until_index) ? DT_NOEND
															 : PG_GETARG_TIMESTAMPTZ(until_index)};

	train_load_arguments(job, fcinfo, TRAIN_QUERY_INDEX, version.until);
	version.rows_hash = hash_dataset(job->data);
	train_run(job);

	version.data = job->data;
	version.query = &job->query->spec;
	version.weather = job->weather != NULL ? &job->weather->spec : NULL;
	version.seconds = (double) (GetCurrentTimestamp() - start) / USECS_PER_SEC;
	return version;
}

Datum
flood_train(PG_FUNCTION_ARGS)
{
	TrainingRequest job = {.model = access_get_name_argument(fcinfo, 0)};

	/* Free each model's rows on return: one statement may train many models under one limit. */
	MemoryContext training_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood training", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(training_context);
	NewVersion version = train_from_arguments(fcinfo, &job);
	int version_number = store_version(job.model, &version);

	spill_release(job.data);
	MemoryContextSwitchTo(caller_context);

	DatumList row = datum_list_create_with_text(job.model);

	datum_list_add_int(&row, version_number);
	datum_list_add_int(&row, job.data->series_count);
	datum_list_add_bigint(&row, dataset_count_rows(job.data));
	datum_list_add(&row, INTERVALOID, IntervalPGetDatum(grid_get_step(&job.schema->grid)), false);
	datum_list_add_text(&row, format_inputs(job.training.model));
	datum_list_add_bigint(&row, forecaster_count_parameters(job.training.model));
	datum_list_add_float(&row, version.seconds);
	datum_list_add_float(&row, job.training.nse);
	datum_list_add_float(&row, job.training.skill);
	MemoryContextDelete(training_context);

	return datum_list_return_row(fcinfo, &row);
}
