/*
 * thresholds.c
 *		Setting and dropping levels, and looking up their thresholds by series.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/snapmgr.h"

#include "pg/catalog/return_levels.h"
#include "pg/catalog/series_argument.h"
#include "pg/catalog/thresholds.h"
#include "pg/common/arguments.h"
#include "pg/ingest/spill.h"
#include "pg/storage/table_access.h"

const char *const direction_names[DIRECTION_COUNT] = {"above", "below"};

struct Level
{
	Datum model;
	Datum name;
	Threshold fallback; /* from the rule for all series; applies to untrained series */
};

/* The arguments of flood_set_threshold. Exactly one of value and return_period is NaN. */
typedef struct ThresholdRule
{
	const char *level;
	double value;
	double return_period;
	const char *series;
	double probability;
	Direction direction;
} ThresholdRule;

PG_FUNCTION_INFO_V1(flood_set_threshold);

static Threshold
read_threshold(const TableScan *scan)
{
	return (Threshold){
		table_scan_get_float(scan, "value"), table_scan_get_float(scan, "probability"),
		DatumGetBool(table_scan_get_value(scan, "is_below").value) ? DIRECTION_BELOW
																   : DIRECTION_ABOVE};
}

const Level *
level_open(const Model *model, const char *name)
{
	Level *level = palloc(sizeof(Level));

	if (name == NULL)
		name = DEFAULT_LEVEL;
	access_check_name("level", name);
	*level = (Level){CStringGetTextDatum(model->name),
					 CStringGetTextDatum(name),
					 {NAN, DEFAULT_ALERT_PROBABILITY, DIRECTION_ABOVE}};

	/* The primary key sorts the rule for all series first. */
	Datum keys[] = {level->model, level->name};
	TableScan rules = table_scan_open("threshold_rule", GetActiveSnapshot(), lengthof(keys), keys);
	bool is_set = table_scan_next(&rules);

	if (is_set && !DatumGetBool(table_scan_get_value(&rules, "for_one_series").value) &&
		strcmp(table_scan_get_text(&rules, "target"),
			   model->forecaster->schema.columns[TARGET_COLUMN].name) == 0)
		level->fallback = read_threshold(&rules);
	table_scan_close(&rules);

	if (!is_set && strcmp(name, DEFAULT_LEVEL) != 0)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("model \"%s\" has no level \"%s\"", model->name, name),
				errhint("View flood.thresholds lists its levels; flood_set_threshold adds one."));
	return level;
}

Threshold
level_get_threshold(const Level *level, const char *series)
{
	text *series_key = cstring_to_text(series);
	Datum keys[] = {level->model, PointerGetDatum(series_key), level->name};
	TableScan scan = table_scan_open("threshold", GetActiveSnapshot(), lengthof(keys), keys);
	Threshold threshold = table_scan_next(&scan) ? read_threshold(&scan) : level->fallback;

	table_scan_close(&scan);
	pfree(series_key);
	return threshold;
}

List *
levels_open_all(const Model *model)
{
	Datum key = CStringGetTextDatum(model->name);
	TableScan rules = table_scan_open("threshold_rule", GetActiveSnapshot(), 1, &key);
	List *levels = list_make1(unconstify(Level *, level_open(model, DEFAULT_LEVEL)));
	const char *previous_name = DEFAULT_LEVEL;

	/* The scan returns rules sorted by level. */
	while (table_scan_next(&rules))
	{
		const char *name = table_scan_get_text(&rules, "level");

		if (strcmp(name, DEFAULT_LEVEL) != 0 && strcmp(name, previous_name) != 0)
			levels = lappend(levels, unconstify(Level *, level_open(model, name)));
		previous_name = name;
	}
	table_scan_close(&rules);
	return levels;
}

LevelRisk *
levels_evaluate(const List *levels, const char *series, const Forecast *forecast, int *count)
{
	LevelRisk *risks = palloc(sizeof(LevelRisk) * list_length(levels));
	ListCell *cell;

	*count = 0;
	foreach (cell, levels)
	{
		const Level *level = lfirst(cell);
		Threshold threshold = level_get_threshold(level, series);

		CHECK_FOR_INTERRUPTS();
		if (isnan(threshold.value) && foreach_current_index(cell) > 0)
			continue;
		risks[*count] =
			(LevelRisk){.name = TextDatumGetCString(level->name), .threshold = threshold};
		level_risk_evaluate(&risks[(*count)++], forecast);
	}
	level_risks_rank(risks, *count);
	return risks;
}

static Direction
parse_direction(const char *name)
{
	argument_reject_null(name == NULL, "direction");
	for (Direction direction = 0; direction < DIRECTION_COUNT; direction++)
		if (strcmp(name, direction_names[direction]) == 0)
			return direction;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized direction \"%s\"", name),
			errhint("Valid directions are above and below."));
}

static ThresholdRule
get_rule_arguments(FunctionCallInfo fcinfo)
{
	ThresholdRule rule = {.level = argument_get_text(fcinfo, 1),
						  .value = PG_ARGISNULL(2) ? NAN : PG_GETARG_FLOAT8(2),
						  .return_period = PG_ARGISNULL(3) ? NAN : PG_GETARG_FLOAT8(3),
						  .series = argument_get_text(fcinfo, 4),
						  .probability = PG_ARGISNULL(5) ? NAN : PG_GETARG_FLOAT8(5),
						  .direction = parse_direction(argument_get_text(fcinfo, 6))};

	access_check_name("level", rule.level);
	if (PG_ARGISNULL(2) == PG_ARGISNULL(3))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("exactly one of arguments \"value\" and \"return_period\" must be specified"),
			errhint("For example, pass value => 300 or return_period => 10."));
	if (PG_ARGISNULL(2))
		return_levels_check_period(rule.return_period, "return_period");
	else if (!isfinite(rule.value))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("value must be finite, not %g", rule.value));
	if (!(rule.probability > 0 && rule.probability <= 1))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("probability must be greater than 0 and at most 1, not %s",
					   PG_ARGISNULL(5) ? "NULL" : float8out_internal(rule.probability)));
	return rule;
}

static bool
query_has_series(const Model *model, const char *series)
{
	const Dataset *data = return_levels_load(model, series);

	spill_release(data);
	return data->series_count > 0;
}

/*
 * Returns the model's name for series. An unknown series is an error, since a misspelled one would
 * silently keep its old threshold. An untrained series is accepted if the query returns it.
 */
static const char *
resolve_series(const Model *model, const char *series)
{
	if (!schema_has_series(&model->forecaster->schema))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("model \"%s\" has no series column", model->name),
				errhint("Omit argument \"series\"."));
	if (forecaster_find_series(model->forecaster, series) == NULL && model->query != NULL)
		series = model_resolve_series(model, query_open(model_get_query(model)), series);
	if (forecaster_find_series(model->forecaster, series) == NULL &&
		(model->query == NULL || !query_has_series(model, series)))
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("model \"%s\" has no series \"%s\"", model->name, series),
				errdetail("The series is not in the training data, and no stored query returns "
						  "rows for it."));
	return series;
}

static void
estimate_return_levels(const Model *model, const ThresholdRule *rule)
{
	Datum period = Float8GetDatum(rule->return_period);
	const Dataset *data = return_levels_load(model, rule->series);
	int unestimated_count = return_levels_store(
		model->name, data,
		construct_array(&period, 1, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE),
		rule->direction, true);

	spill_release(data);
	if (unestimated_count > 0)
		ereport(WARNING,
				errmsg("could not estimate the %g-year return level for %d series",
					   rule->return_period, unestimated_count),
				errhint("See column \"reason\" of flood.thresholds. A level without a threshold "
						"raises no alerts; set one with argument \"value\"."));
}

static void
store_rule(const char *model, const ThresholdRule *rule)
{
	DatumList parameters = datum_list_create_with_text(model);

	datum_list_add_text(&parameters, rule->series);
	datum_list_add_text(&parameters, rule->level);
	datum_list_add_float(&parameters, rule->value);
	datum_list_add_float(&parameters, rule->return_period);
	datum_list_add_float(&parameters, rule->probability);
	datum_list_add_bool(&parameters, rule->direction == DIRECTION_BELOW);
	tables_execute("INSERT INTO flood.threshold_rule (model, level, for_one_series, series, value, "
				   "return_period, probability, target, is_below) "
				   "VALUES ($1, $3, $2 IS NOT NULL, coalesce($2, ''), $4, $5, $6, "
				   "flood.get_live_target($1), $7) "
				   "ON CONFLICT (model, level, for_one_series, series) "
				   "DO UPDATE SET (value, return_period, probability, target, is_below) "
				   "= ($4, $5, $6, excluded.target, $7)",
				   &parameters);
	tables_execute("SELECT flood.resolve_thresholds($1, $2)", &parameters);
}

Datum
flood_set_threshold(PG_FUNCTION_ARGS)
{
	const Model *model = model_open_for_update(access_get_name_argument(fcinfo, 0));
	ThresholdRule rule = get_rule_arguments(fcinfo);

	if (rule.series != NULL)
		rule.series = resolve_series(model, rule.series);
	if (isnan(rule.value))
		estimate_return_levels(model, &rule);
	store_rule(model->name, &rule);
	PG_RETURN_VOID();
}

/*
 * If a rule's series equals the argument exactly, the stored query is not run, since its source may
 * have been dropped.
 */
PG_FUNCTION_INFO_V1(flood_drop_threshold);
Datum
flood_drop_threshold(PG_FUNCTION_ARGS)
{
	const Model *model = model_open_for_update(access_get_name_argument(fcinfo, 0));
	const char *series = argument_get_text(fcinfo, 2);
	DatumList key = datum_list_create_with_text(model->name);
	DatumList parameters = key;

	datum_list_add_text(&key, series);
	if (series != NULL && model->query != NULL &&
		tables_execute("SELECT true FROM flood.threshold_rule WHERE (model, series) = ($1, $2)",
					   &key)
			.isnull)
		series = model_resolve_series(model, query_open(model_get_query(model)), series);
	datum_list_add_text(&parameters, argument_get_text(fcinfo, 1));
	datum_list_add_text(&parameters, series);
	tables_execute("SELECT flood.delete_threshold_rule($1, $2, $3)", &parameters);
	PG_RETURN_VOID();
}
