/*
 * version_insert.c
 *		Adding a version to a model.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "lib/stringinfo.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"

#include "forecast/analysis/extreme_values.h"
#include "forecast/analysis/river_detection.h"
#include "forecast/data/units.h"
#include "pg/catalog/return_levels.h"
#include "pg/catalog/version_insert.h"
#include "pg/common/categories.h"
#include "pg/common/options.h"
#include "pg/common/server_runtime.h"
#include "pg/common/settings.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/row_buffer.h"
#include "pg/storage/role_type.h"
#include "pg/storage/table_access.h"

static const char *const provenance_names[] = {[PROVENANCE_TRAINED] = "trained",
											   [PROVENANCE_RETRAINED] = "retrained",
											   [PROVENANCE_IMPORTED] = "imported"};

static const char *const role_names[] = {[ROLE_TARGET] = "target",
										 [ROLE_PAST_COVARIATE] = "past only",
										 [ROLE_FUTURE_COVARIATE] = "known ahead"};

static const char *
describe_river_weather(const ColumnProperties *properties, bool is_counter)
{
	bool has_unit = properties->unit != UNIT_UNKNOWN;
	bool is_rain =
		has_unit ? !is_temperature_unit(properties->unit) : properties->kind == COLUMN_RAIN;
	const char *quantity = is_rain ? "rain" : "temperature";

	return psprintf("%s in %s", is_counter ? "a running total of rain" : quantity,
					has_unit ? options_get_choice_name("units", properties->unit - UNIT_MILLIMETER)
							 : "an unknown unit");
}

/* Returns what the column was classified as. */
static const char *
describe_column(const Forecaster *model, int column)
{
	const ColumnProperties *properties = &model->spec.properties[column];
	bool is_counter = forecaster_has_counter(model, column);

	if (schema_count_indicators(&model->schema, column) > 1)
		return format_categories(&model->schema, column);
	if (properties->kind == COLUMN_CONSTANT)
		return "unused";
	if (properties->is_river_weather && model->spec.is_river)
		return describe_river_weather(properties, is_counter);
	if (properties->is_runoff_rain && model->spec.has_runoff_model)
		return is_counter ? "a running total of rain" : "rain";
	if (is_counter)
		return "a running total";
	if (column != TARGET_COLUMN && column == model->spec.temperature_column)
		return "temperature";
	if (properties->is_hydrograph || (column == TARGET_COLUMN && model->spec.is_river))
		return "flow or stage";
	return properties->kind == COLUMN_RAIN ? "a sporadic amount" : "a number";
}

char *
format_inputs(const Forecaster *model)
{
	const Schema *schema = &model->schema;
	StringInfoData text;

	initStringInfo(&text);
	for (int i = 0; i < schema->column_count; i += schema_count_indicators(schema, i))
		appendStringInfo(&text, "%s%s (%s) as %s", i == 0 ? "" : ", ", schema->columns[i].name,
						 role_names[schema->columns[i].role], describe_column(model, i));
	return text.data;
}

uint64
hash_dataset(const Dataset *data)
{
	uint64 hash = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		const Series *series = &data->series[i];
		size_t row_count = series_count_rows_to_last_target(series);

		if (row_count > 0)
			hash = hash_bytes_extended((const unsigned char *) series->name,
									   (int) strlen(series->name), hash);
		for (size_t row = 0; row < row_count; row++)
		{
			CHECK_FOR_INTERRUPTS();
			hash = hash_bytes_extended((const unsigned char *) series_fetch_row(series, row),
									   (int) get_row_size(series->column_count), hash);
		}
	}
	return hash | 1;
}

static int
allocate_version(const char *name, const NewVersion *version)
{
	DatumList parameters = datum_list_create_with_text(name);

	datum_list_add_text(&parameters, role_get_name(GetUserId()));
	datum_list_add_text(&parameters, version->training->model->schema.columns[TARGET_COLUMN].name);
	datum_list_add_bool(&parameters, version->provenance != PROVENANCE_TRAINED);
	return DatumGetInt32(
		tables_execute("SELECT flood.allocate_version($1, $2::flood.role, $3, $4)", &parameters)
			.value);
}

/*
 * Appends the weights to row and inserts it. A generic plan is forced because it copies the weights
 * once, into the new tuple, whereas a custom plan copies them several times.
 */
static void
insert_with_weights(DatumList *row, const TrainingResult *training)
{
	bytea *weights = weights_from_forecaster(training->model);
	bytea *holdout =
		training->holdout_model ? weights_from_forecaster(training->holdout_model) : NULL;
	int guc_nest_level = NewGUCNestLevel();

	memory_check_available(2, VARSIZE(weights) + (holdout ? VARSIZE(holdout) : 0));
	datum_list_add_pointer(row, BYTEAOID, weights);
	datum_list_add_pointer(row, BYTEAOID, holdout);
	settings_set_local("plan_cache_mode", "force_generic_plan");
	tables_execute(
		"INSERT INTO flood.model_version (model, version, origin, trained_at, trained_by, target, "
		"horizon, time_step, inputs, series_count, row_count, rows_hash, parameters, seconds, nse, "
		"skill, until, options, is_river, weights, holdout_weights) "
		"VALUES ($1, $2, $3, clock_timestamp(), "
		"$4::flood.role, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, "
		"$18, $19, $20)",
		row);
	AtEOXact_GUC(false, guc_nest_level);
}

static void
insert_version(const char *name, int version_number, const NewVersion *version)
{
	const TrainingResult *training = version->training;
	const Forecaster *model = training->model;
	const Dataset *data = version->data;
	DatumList row = datum_list_create_with_text(name);

	datum_list_add_int(&row, version_number);
	datum_list_add_text(&row, provenance_names[version->provenance]);
	datum_list_add_text(&row, role_get_name(GetUserId()));
	datum_list_add_text(&row, model->schema.columns[TARGET_COLUMN].name);
	datum_list_add_int(&row, model->horizon);
	datum_list_add_pointer(&row, INTERVALOID, grid_get_step(&model->schema.grid));
	datum_list_add_text(&row, format_inputs(model));
	datum_list_add_int(&row, model->series_count);
	datum_list_add(&row, INT8OID, Int64GetDatum(data ? dataset_count_rows(data) : 0), data == NULL);
	datum_list_add(&row, INT8OID, UInt64GetDatum(version->rows_hash), data == NULL);
	datum_list_add_bigint(&row, forecaster_count_parameters(model));
	datum_list_add_float(&row, version->seconds);
	datum_list_add_float(&row, training->nse);
	datum_list_add_float(&row, training->skill);
	datum_list_add(&row, TIMESTAMPTZOID, TimestampTzGetDatum(version->until),
				   TIMESTAMP_IS_NOEND(version->until));
	datum_list_add_pointer(&row, JSONBOID, version->options);
	datum_list_add_bool(&row, forecaster_is_river(model));
	insert_with_weights(&row, training);
}

static void
insert_series(const char *name, int version_number, const Forecaster *model)
{
	ArrayBuildState *names = NULL, *two_year_flows = NULL, *history_years = NULL, *reasons = NULL;
	DatumList parameters = datum_list_create_with_text(name);

	for (int i = 0; i < model->series_count; i++)
	{
		const SeriesParameters *series_parameters = &model->trained_series[i];

		array_add_text(&names, series_parameters->name);
		array_add_float(&two_year_flows, series_parameters->two_year_flow);
		array_add_float(&history_years, series_parameters->history_years);
		array_add_text(&reasons, return_levels_explain_null(series_parameters->two_year_flow,
															DEFAULT_RETURN_PERIOD,
															series_parameters->history_years));
	}
	datum_list_add_int(&parameters, version_number);
	datum_list_add_array(&parameters, TEXTARRAYOID, names);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, two_year_flows);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, history_years);
	datum_list_add_array(&parameters, TEXTARRAYOID, reasons);
	tables_execute("INSERT INTO flood.version_series (model, version, series, two_year_flow, "
				   "record_years, reason) "
				   "SELECT $1, $2, * FROM unnest($3, $4, $5, $6)",
				   &parameters);
}

static void
insert_epochs(const char *name, int version_number, const TrainingResult *training)
{
	ArrayBuildState *training_losses = NULL, *validation_losses = NULL;
	DatumList parameters = datum_list_create_with_text(name);

	for (int i = 0; i < training->epoch_count; i++)
	{
		array_add_float(&training_losses, training->epochs[i].training);
		array_add_float(&validation_losses, training->epochs[i].validation);
	}
	datum_list_add_int(&parameters, version_number);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, training_losses);
	datum_list_add_array(&parameters, FLOAT8ARRAYOID, validation_losses);
	tables_execute(
		"INSERT INTO flood.version_epoch (model, version, epoch, training_loss, validation_loss) "
		"SELECT $1, $2, epoch, training_loss, validation_loss "
		"FROM unnest($3, $4) WITH ORDINALITY AS e (training_loss, validation_loss, epoch)",
		&parameters);
}

void
store_query(const char *name, const QuerySpec *spec, bool should_update_matching_versions)
{
	DatumList parameters = datum_list_create_with_text(name);

	datum_list_add_bool(&parameters, should_update_matching_versions);
	datum_list_add_text(&parameters, query_purpose_names[spec->purpose]);
	datum_list_add_text(&parameters, spec->text);
	datum_list_add_text(&parameters, spec->search_path);
	datum_list_add_text(&parameters, spec->time_zone);
	datum_list_add_text(&parameters, spec->date_style);
	datum_list_add_pointer(&parameters, TEXTARRAYOID, settings_to_array(spec->settings));
	tables_execute("SELECT flood.put_query($1, $2, $3, $4, $5, $6, $7, $8)", &parameters);
}

/*
 * Retraining estimates only the missing levels of those that were set by return period. It runs
 * unattended, and one erroneous observation could raise a rare level so far that it never alerts.
 */
static void
refresh_thresholds(const char *name, const NewVersion *version)
{
	DatumList parameters = datum_list_create_with_text(name);

	for (Direction direction = 0; version->data != NULL && direction < DIRECTION_COUNT; direction++)
	{
		DatumList key = parameters;

		datum_list_add_bool(&key, direction == DIRECTION_BELOW);

		NullableDatum periods =
			tables_execute("SELECT array_agg(DISTINCT return_period) FROM flood.threshold_rule "
						   "WHERE model = $1 AND return_period IS NOT NULL AND is_below = $2",
						   &key);

		if (!periods.isnull)
			return_levels_store(name, version->data, DatumGetArrayTypeP(periods.value), direction,
								version->provenance == PROVENANCE_TRAINED);
	}
	tables_execute("SELECT flood.resolve_thresholds($1, NULL)", &parameters);
}

int
store_version(const char *name, const NewVersion *version)
{
	if (version->data != NULL)
		return_levels_update_defaults(version->training->model, version->data,
									  version->training->is_series_worse);

	int version_number = allocate_version(name, version);

	insert_version(name, version_number, version);
	insert_series(name, version_number, version->training->model);
	insert_epochs(name, version_number, version->training);
	if (version->query != NULL)
		store_query(name, version->query, false);
	if (version->weather != NULL)
		store_query(name, version->weather, false);
	refresh_thresholds(name, version);
	return version_number;
}
