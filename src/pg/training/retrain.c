/*
 * retrain.c
 *		flood_retrain: updating the live version with the current rows of its query.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "forecast/training/dataset_cleaning.h"
#include "forecast/retraining/retraining.h"
#include "pg/catalog/version_insert.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/dataset_subsample.h"
#include "pg/ingest/spill.h"
#include "pg/parallel/parallel_training.h"
#include "pg/storage/table_access.h"
#include "pg/training/cleaning_notice.h"
#include "pg/training/train.h"
#include "pg/training/weather_archive.h"

typedef struct Retraining
{
	const Model *live;
	const UserQuery *weather; /* NULL if the model has no weather query */
	const Dataset *data;
	uint64 rows_hash;
	TrainingResult training;
	int new_version; /* 0 unless the result was accepted */
	double seconds;
} Retraining;

PG_FUNCTION_INFO_V1(flood_retrain);

/*
 * Loads the history on a snapshot taken after the model lock. An older snapshot could miss rows
 * that the previous lock holder trained on, and so undo its work.
 */
static const Dataset *
load_rows(const Model *live)
{
	PushActiveSnapshot(GetTransactionSnapshot());

	const Dataset *data =
		dataset_load_history(query_open(model_get_query(live)), &live->forecaster->schema, NULL);

	PopActiveSnapshot();
	return data;
}

/*
 * Whether the rows differ from those of the live version and of its rejected retrainings. Training
 * is deterministic, so the same rows would be rejected again.
 */
static bool
has_new_rows(const Retraining *retraining)
{
	DatumList parameters = datum_list_create_with_text(retraining->live->name);

	datum_list_add_int(&parameters, retraining->live->version);
	datum_list_add_bigint(&parameters, retraining->rows_hash);
	return retraining->rows_hash != retraining->live->rows_hash &&
		   tables_execute("SELECT true FROM flood.retraining WHERE new_version IS NULL "
						  "AND (model, from_version, rows_hash) = ($1, $2, $3)",
						  &parameters)
			   .isnull;
}

static void
run_retraining(void *argument)
{
	Retraining *retraining = argument;

	Forecaster *live = forecaster_copy(&server_runtime, retraining->live->forecaster);
	CleaningResult cleaning = clean_dataset(&server_runtime, &live->schema, &live->options, live,
											subsample_dataset(retraining->data));

	report_cleaning(&cleaning, &live->schema);
	if (retraining->weather != NULL)
		attach_weather_archives(retraining->weather, &live->schema, cleaning.data, live->horizon);
	retraining->training = forecaster_retrain(&server_runtime, live, cleaning.data, parallel_train);
	attach_quality_limits(&server_runtime, &cleaning, &retraining->training);
}

/* Inserts a row into flood.retraining, and returns its worse_series. */
static NullableDatum
record_attempt(const Retraining *retraining)
{
	const TrainingResult *training = &retraining->training;
	DatumList parameters = datum_list_create_with_text(retraining->live->name);
	ArrayBuildState *worse_series = initArrayResult(TEXTOID, CurrentMemoryContext, false);

	for (int i = 0; training->is_series_worse != NULL && i < retraining->data->series_count; i++)
		if (training->is_series_worse[i])
			array_add_text(&worse_series, retraining->data->series[i].name);

	datum_list_add_int(&parameters, retraining->live->version);
	datum_list_add_int(&parameters, retraining->new_version);
	datum_list_add_bigint(&parameters, retraining->rows_hash);
	datum_list_add_bigint(&parameters, training->evaluated_origin_count);
	datum_list_add_float(&parameters, training->error_ratio);
	datum_list_add_array(&parameters, TEXTARRAYOID, worse_series);
	datum_list_add_float(&parameters, retraining->seconds);
	return tables_execute(
		"INSERT INTO flood.retraining (model, retrained_at, from_version, new_version, rows_hash, "
		"judged_rows, error_ratio, worse_series, seconds) "
		"VALUES ($1, clock_timestamp(), $2, NULLIF($3, 0), $4, $5, $6, "
		"NULLIF(array_to_string($7, ', '), ''), $8) RETURNING worse_series",
		&parameters);
}

/* Stores the retrained model as a new version, or warns that it was rejected. */
static void
apply_outcome(Retraining *retraining)
{
	const Model *live = retraining->live;

	if (retraining->training.outcome == TRAINING_REJECTED)
	{
		ereport(
			WARNING,
			errmsg("retraining of model \"%s\" was rejected; version %d remains live", live->name,
				   live->version),
			errdetail("The retrained model failed validation against the live version, or the new "
					  "rows are anomalous."),
			errhint("View flood.retrainings has the details. Correct any invalid values or, if the "
					"series has really changed, call flood_train."));
		return;
	}
	train_require_success(&retraining->training, &live->forecaster->schema);

	/* With too few new rows to score, the latest held-out scores still describe the model best. */
	if (isnan(retraining->training.nse) && isnan(retraining->training.skill))
	{
		retraining->training.nse = live->nse;
		retraining->training.skill = live->skill;
	}

	NewVersion version = {.provenance = PROVENANCE_RETRAINED,
						  .training = &retraining->training,
						  .data = retraining->data,
						  .rows_hash = retraining->rows_hash,
						  .options = live->options,
						  .until = DT_NOEND,
						  .seconds = retraining->seconds};
	DatumList parameters = datum_list_create_with_text(live->name);

	retraining->new_version = store_version(live->name, &version);
	datum_list_add_int(&parameters, live->version);
	tables_execute("SELECT flood.expire_versions($1, $2)", &parameters);
}

static double
get_elapsed_seconds(TimestampTz start)
{
	return (double) (GetCurrentTimestamp() - start) / USECS_PER_SEC;
}

Datum
flood_retrain(PG_FUNCTION_ARGS)
{
	const Model *live = model_open_for_update(access_get_name_argument(fcinfo, 0));
	TimestampTz start = GetCurrentTimestamp();
	Retraining retraining = {.live = live, .data = load_rows(live), .training.error_ratio = NAN};
	NullableDatum worse_series = {.isnull = true};
	const char *outcome = "unchanged";

	retraining.rows_hash = hash_dataset(retraining.data);
	if (has_new_rows(&retraining))
	{
		const QuerySpec *weather = model_get_weather(live);

		retraining.weather = weather != NULL ? query_open(weather) : NULL;
		progress_run(psprintf("retraining \"%s\"", live->name), run_retraining, &retraining);
		retraining.seconds = get_elapsed_seconds(start);
		apply_outcome(&retraining);
		worse_series = record_attempt(&retraining);
		outcome = retraining.new_version > 0 ? "accepted" : "rejected";
	}
	spill_release(retraining.data);

	DatumList row = datum_list_create_with_text(live->name);

	datum_list_add_int(&row, Max(retraining.new_version, live->version));
	datum_list_add_text(&row, outcome);
	datum_list_add_bigint(&row, retraining.training.evaluated_origin_count);
	datum_list_add_float(&row, retraining.training.error_ratio);
	datum_list_add(&row, TEXTOID, worse_series.value, worse_series.isnull);
	datum_list_add_float(&row, get_elapsed_seconds(start));
	return datum_list_return_row(fcinfo, &row);
}
