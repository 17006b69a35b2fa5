/*
 * options.h
 *		Parsing the jsonb options of flood_train, flood_weights and flood_fit.
 *
 * An unknown key or an invalid value is an error. NULL options, or a JSON null as one option's
 * value, select the defaults.
 */
#ifndef FLOOD_OPTIONS_H
#define FLOOD_OPTIONS_H

#include "nodes/pg_list.h"
#include "utils/jsonb.h"

#include "forecast/model/forecaster.h"
#include "learn/learner_options.h"

/* A pointer is NULL if its option is absent. Column names and time_zone are not validated here. */
typedef struct TrainOptions
{
	ForecastOptions forecast;

	/* "mean", "sum", "max" or "last" for all columns, or an object of those by column. */
	Jsonb *aggregate;

	/* A number or an array of numbers for all columns, or an object of those by column. */
	Jsonb *missing;

	Jsonb *units; /* an object of unit names by column */

	List *categorical; /* of column names */
	char *time_zone;
} TrainOptions;

/*
 * Arguments of flood_train that flood_weights takes as options, since an aggregate cannot be called
 * with named arguments.
 */
typedef struct AggregateOptions
{
	int horizon;
	char *step;
	char *time_column;
	char *series_column;
	List *known_ahead;
} AggregateOptions;

extern TrainOptions options_parse_training(Jsonb *options, const char *function_name);
extern TrainOptions options_parse_aggregate(Jsonb *options, AggregateOptions *aggregate_options);
extern LearnerOptions options_parse_learner(WeightsKind kind, Jsonb *options);

/* Returns the string for enum value choice of the option called name, such as "activation". */
extern const char *options_get_choice_name(const char *name, int choice);

#endif
