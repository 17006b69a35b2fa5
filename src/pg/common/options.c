/*
 * options.c
 *		The table of options, and the parsers that validate their values.
 */
#include "postgres.h"

#include <math.h>

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "pg/common/numeric_conversion.h"
#include "pg/common/options.h"
#include "pg/common/weights_io.h"

#define DEFAULT_HORIZON 7
#define MAX_BATCH_SIZE 65536
#define MAX_QUOTED_LENGTH 60

/* The values of all options, for every kind of weights. */
typedef struct ParsedOptions
{
	TrainOptions train;
	AggregateOptions aggregate_options;
	PcaOptions pca;
	SomOptions som;
} ParsedOptions;

typedef struct Option Option;

/* Stores value in field. Returns NULL on success, or else a description of the valid values. */
typedef const char *(*ValueParser)(const Option *option, JsonbValue *value, void *field);

struct Option
{
	const char *name;
	int kinds; /* a bit for each WeightsKind that accepts the option, and AGGREGATE */
	size_t offset;
	ValueParser parse;
	double min;
	double max;
	const char *const *choices; /* in the order of their enum, then NULL */
};

/* Returns NaN if value is not a number, so that every range check fails. */
static double
get_number(const JsonbValue *value)
{
	return value->type == jbvNumeric ? number_from_numeric(NumericGetDatum(value->val.numeric))
									 : NAN;
}

static bool
is_integer_in_range(double number, double min, double max)
{
	return number >= min && number <= max && number == floor(number);
}

static bool
is_equal_string(const JsonbValue *value, const char *text)
{
	return value->type == jbvString && (size_t) value->val.string.len == strlen(text) &&
		   memcmp(value->val.string.val, text, value->val.string.len) == 0;
}

static bool
is_array(const JsonbValue *value)
{
	return value->type == jbvBinary && JsonContainerIsArray(value->val.binary.data);
}

/* Parses each array element or object value of container, stopping at the first invalid one. */
static const char *
parse_elements(const Option *option, JsonbValue *container, void *field, ValueParser parse)
{
	JsonbIterator *iterator = JsonbIteratorInit(container->val.binary.data);
	JsonbIteratorToken token;
	JsonbValue item;
	const char *requirement = NULL;

	while (requirement == NULL && (token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
	{
		if (token == WJB_ELEM || token == WJB_VALUE)
			requirement = parse(option, &item, field);
		CHECK_FOR_INTERRUPTS();
	}
	return requirement;
}

static const char *
parse_integer(const Option *option, JsonbValue *value, void *field)
{
	if (!is_integer_in_range(get_number(value), option->min, option->max))
		return psprintf("an integer from %.0f to %.0f", option->min, option->max);
	*(int *) field = (int) get_number(value);
	return NULL;
}

static const char *
parse_seed(const Option *option, JsonbValue *value, void *field)
{
	if (!is_integer_in_range(get_number(value), -0x1p63, 0x1p63))
		return "an integer in the range of bigint";
	*(int64_t *) field =
		DatumGetInt64(DirectFunctionCall1(numeric_int8, NumericGetDatum(value->val.numeric)));
	return NULL;
}

static const char *
parse_number(const Option *option, JsonbValue *value, void *field)
{
	double number = *(double *) field = get_number(value);

	if (number >= option->min && number <= option->max)
		return NULL;
	return psprintf("a number from %g to %g", option->min, option->max);
}

static const char *
parse_positive_number(const Option *option, JsonbValue *value, void *field)
{
	double number = *(double *) field = get_number(value);

	if (number > 0 && number <= option->max)
		return NULL;
	return psprintf("a number above 0 and at most %g", option->max);
}

static const char *
parse_bound(const Option *option, JsonbValue *value, void *field)
{
	DomainBound *bound = field;

	bound->is_set = true;
	return parse_number(option, value, &bound->value);
}

static const char *
parse_boolean(const Option *option, JsonbValue *value, void *field)
{
	if (value->type != jbvBool)
		return "true or false";
	*(bool *) field = value->val.boolean;
	return NULL;
}

static const char *
parse_choice(const Option *option, JsonbValue *value, void *field)
{
	const char *requirement = NULL;

	for (int i = 0; option->choices[i] != NULL; i++)
		if (is_equal_string(value, option->choices[i]))
		{
			*(int *) field = i;
			return NULL;
		}
	for (const char *const *choice = option->choices; *choice != NULL; choice++)
		requirement = requirement == NULL
						  ? psprintf("\"%s\"", *choice)
						  : psprintf("%s%s \"%s\"", requirement, choice[1] ? "," : " or", *choice);
	return requirement;
}

static const char *
parse_layer_width(const Option *option, JsonbValue *value, void *field)
{
	NetworkOptions *network = field;

	return parse_integer(option, value, &network->hidden[network->depth++]);
}

static const char *
parse_hidden_layers(const Option *option, JsonbValue *value, void *field)
{
	((NetworkOptions *) field)->depth = 0;
	if (is_array(value) && JsonContainerSize(value->val.binary.data) <= MAX_HIDDEN_LAYERS &&
		parse_elements(option, value, field, parse_layer_width) == NULL)
		return NULL;
	return psprintf("an array of at most %d layer widths from 1 to %d, such as [64, 64]",
					MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH);
}

static const char *
parse_pca(const Option *option, JsonbValue *value, void *field)
{
	double number = value->type == jbvBool ? DEFAULT_EXPLAINED_VARIANCE * value->val.boolean
										   : get_number(value);

	*(double *) field = number;
	if ((number >= 0 && number < 1) || is_integer_in_range(number, 1, option->max))
		return NULL;
	return psprintf(
		"a fraction of explained variance below 1, or a number of components up to %.0f",
		option->max);
}

static const char *
parse_string(const Option *option, JsonbValue *value, void *field)
{
	if (value->type != jbvString)
		return "a string";
	*(char **) field = pnstrdup(value->val.string.val, value->val.string.len);
	return NULL;
}

static const char *
parse_column_name(const Option *option, JsonbValue *value, void *field)
{
	char *name = NULL;
	const char *requirement = parse_string(option, value, &name);

	*(List **) field = lappend(*(List **) field, name);
	return requirement;
}

static const char *
parse_column_names(const Option *option, JsonbValue *value, void *field)
{
	if (is_array(value) && JsonContainerSize(value->val.binary.data) <= MAX_COLUMNS &&
		parse_elements(option, value, field, parse_column_name) == NULL)
		return NULL;
	return psprintf("an array of at most %d column names", MAX_COLUMNS);
}

/* Validates one value for all columns, or an object of values by column, and stores it as jsonb. */
static const char *
parse_per_column(const Option *option, JsonbValue *value, void *field, ValueParser check)
{
	bool is_object = value->type == jbvBinary && !is_array(value);
	int unused;
	const char *requirement =
		is_object ? parse_elements(option, value, &unused, check) : check(option, value, &unused);

	*(Jsonb **) field = JsonbValueToJsonb(value);
	return requirement ? psprintf("%s, or an object that gives that for each column", requirement)
					   : NULL;
}

static const char *
parse_aggregate(const Option *option, JsonbValue *value, void *field)
{
	return parse_per_column(option, value, field, parse_choice);
}

static const char *
parse_units(const Option *option, JsonbValue *value, void *field)
{
	if (value->type != jbvBinary || !JsonContainerIsObject(value->val.binary.data))
		return "an object of units by column";
	return parse_per_column(option, value, field, parse_choice);
}

static const char *
parse_boolean_as_integer(const Option *option, JsonbValue *value, void *field)
{
	bool is_set = false;
	const char *expected = parse_boolean(option, value, &is_set);

	*(int *) field = is_set;
	return expected;
}

static const char *
check_sentinel(const Option *option, JsonbValue *value, void *field)
{
	return isfinite(get_number(value)) ? NULL : "a number or an array of numbers";
}

static const char *
check_sentinels(const Option *option, JsonbValue *value, void *field)
{
	return is_array(value) ? parse_elements(option, value, field, check_sentinel)
						   : check_sentinel(option, value, field);
}

static const char *
parse_missing(const Option *option, JsonbValue *value, void *field)
{
	return parse_per_column(option, value, field, check_sentinels);
}

#define TRAIN (1 << WEIGHTS_FORECASTER)
#define NETWORKS (TRAIN | 1 << WEIGHTS_MLP)
#define LINEAR_UNITS (1 << WEIGHTS_PERCEPTRON | 1 << WEIGHTS_ADALINE)
#define PCA (1 << WEIGHTS_PCA)
#define SOM (1 << WEIGHTS_SOM)
#define AGGREGATE (SOM << 1)

#define OFFSET(field) offsetof(ParsedOptions, field)
#define NETWORK(field) OFFSET(train.forecast.network.field)
#define CHOICES(...) 0, 0, ((const char *const[]){__VA_ARGS__, NULL})

/* Sorted by name, which is the order in which error messages list them. */
static const Option option_table[] = {
	{"activation", NETWORKS, NETWORK(activation), parse_choice,
	 CHOICES("silu", "relu", "tanh", "sigmoid")},
	{"aggregate", TRAIN, OFFSET(train.aggregate), parse_aggregate,
	 CHOICES("mean", "sum", "max", "last")},
	{"batch_size", NETWORKS, NETWORK(batch_size), parse_integer, 1, MAX_BATCH_SIZE},
	{"categorical", TRAIN, OFFSET(train.categorical), parse_column_names},
	{"columns", SOM, OFFSET(som.columns), parse_integer, 1, MAX_SOM_SIDE},
	{"components", PCA, OFFSET(pca.components), parse_integer, 1, MAX_PCA_INPUTS},
	{"energy", PCA, OFFSET(pca.explained_variance), parse_positive_number, 0, 1},
	{"epochs", NETWORKS | LINEAR_UNITS, NETWORK(epochs), parse_integer, 1, MAX_EPOCHS},
	{"epochs", SOM, OFFSET(som.epochs), parse_integer, 1, MAX_EPOCHS},
	{"hidden", NETWORKS, OFFSET(train.forecast.network), parse_hidden_layers, 1, MAX_LAYER_WIDTH},
	{"horizon", AGGREGATE, OFFSET(aggregate_options.horizon), parse_integer, 1, MAX_HORIZON},
	{"known_ahead", AGGREGATE, OFFSET(aggregate_options.known_ahead), parse_column_names},
	{"learning_rate", NETWORKS | LINEAR_UNITS, NETWORK(learning_rate), parse_positive_number, 0,
	 1e30},
	{"learning_rate", SOM, OFFSET(som.learning_rate), parse_positive_number, 0, 1},
	{"lookback", TRAIN, OFFSET(train.forecast.lookback), parse_integer, 1, MAX_LOOKBACK},
	{"maximum", TRAIN, OFFSET(train.forecast.maximum), parse_bound, -MAX_FORECAST_MAGNITUDE,
	 MAX_FORECAST_MAGNITUDE},
	{"members", NETWORKS, OFFSET(train.forecast.members), parse_integer, 1, MAX_MEMBERS},
	{"min_change", SOM, OFFSET(som.min_change), parse_number, 0, 1e300},
	{"minimum", TRAIN, OFFSET(train.forecast.minimum), parse_bound, -MAX_FORECAST_MAGNITUDE,
	 MAX_FORECAST_MAGNITUDE},
	{"missing", TRAIN, OFFSET(train.missing), parse_missing},
	{"optimizer", NETWORKS, NETWORK(optimizer), parse_choice, CHOICES("adamw", "sgd")},
	{"pca", TRAIN, OFFSET(train.forecast.pca), parse_pca, 0, MAX_COLUMNS},
	{"preset", NETWORKS, NETWORK(preset), parse_choice, CHOICES("default", "classic")},
	{"pretrained", TRAIN, OFFSET(train.forecast.pretrained), parse_boolean_as_integer},
	{"quality_control", TRAIN, OFFSET(train.forecast.has_quality_control), parse_boolean},
	{"radius", SOM, OFFSET(som.radius), parse_positive_number, 0, MAX_SOM_SIDE},
	{"rows", SOM, OFFSET(som.rows), parse_integer, 1, MAX_SOM_SIDE},
	{"seed", NETWORKS | LINEAR_UNITS, NETWORK(seed), parse_seed},
	{"seed", SOM, OFFSET(som.seed), parse_seed},
	{"series_column", AGGREGATE, OFFSET(aggregate_options.series_column), parse_string},
	{"step", AGGREGATE, OFFSET(aggregate_options.step), parse_string},
	{"target_error", SOM, OFFSET(som.target_error), parse_number, 0, 1e300},
	{"time_column", AGGREGATE, OFFSET(aggregate_options.time_column), parse_string},
	{"time_zone", TRAIN, OFFSET(train.time_zone), parse_string},
	{"topology", SOM, OFFSET(som.topology), parse_choice, CHOICES("rectangular", "hexagonal")},
	{"transform", TRAIN, OFFSET(train.forecast.transform), parse_choice,
	 CHOICES("none", "sqrt", "log")},
	{"units", TRAIN, OFFSET(train.units), parse_units, CHOICES("mm", "in", "m", "C", "F", "K")},
	{"validation", NETWORKS, NETWORK(validation), parse_number, 0, 0.9},
};

/* Returns value as JSON, truncated to MAX_QUOTED_LENGTH bytes. */
static char *
format_json_value(JsonbValue *value)
{
	char *json = JsonbToCString(NULL, &JsonbValueToJsonb(value)->root, 0);
	int length = pg_mbcliplen(json, (int) strlen(json), MAX_QUOTED_LENGTH);

	return psprintf("%.*s%s", length, json, json[length] ? "..." : "");
}

/* Parses one option into parsed. consumer_name is the function or learner to name in an error. */
static void
set_option(ParsedOptions *parsed, int kinds, const char *consumer_name, JsonbValue *key,
		   JsonbValue *value)
{
	StringInfoData valid_names;

	initStringInfo(&valid_names);
	for (const Option *option = option_table; option < option_table + lengthof(option_table);
		 option++)
	{
		if ((option->kinds & kinds) == 0)
			continue;
		appendStringInfo(&valid_names, "%s%s", valid_names.len ? ", " : "", option->name);
		if (!is_equal_string(key, option->name))
			continue;

		char *field = (char *) parsed + option->offset;
		const char *requirement =
			value->type == jbvNull ? NULL : option->parse(option, value, field);

		if (requirement != NULL)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("invalid value for option \"%s\": %s", option->name,
						   format_json_value(value)),
					errdetail("It must be %s.", requirement));
		return;
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unknown option %s", format_json_value(key)),
			errhint("The options of %s are: %s.", consumer_name, valid_names.data));
}

/* Rejects options that contradict preset "classic", which stands for one specific algorithm. */
static void
check_classic_preset(const NetworkOptions *network)
{
	int activation = (int) resolve_option(network->activation, ACTIVATION_SIGMOID);
	const char *conflict = NULL;

	if (resolve_option(network->depth, 1) != 1)
		conflict = "hidden";
	else if (activation != ACTIVATION_SIGMOID && activation != ACTIVATION_TANH)
		conflict = "activation";
	else if (network->optimizer == OPTIMIZER_ADAMW)
		conflict = "optimizer";
	else if (network->batch_size > 1)
		conflict = "batch_size";
	if (conflict != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"%s\" conflicts with preset \"classic\"", conflict),
				errdetail("The preset has one hidden layer of sigmoid or tanh units, and "
						  "takes an SGD step after every example."));
}

static void
check_bounds(DomainBound minimum, DomainBound maximum)
{
	if (minimum.is_set && maximum.is_set && minimum.value >= maximum.value)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("option \"minimum\" must be less than option \"maximum\""),
				errdetail("minimum is %g, and maximum is %g.", minimum.value, maximum.value));
}

static ParsedOptions
parse_options(int kinds, const char *consumer_name, Jsonb *options)
{
	ParsedOptions parsed = {.train.forecast = AUTOMATIC_FORECAST_OPTIONS,
							.aggregate_options.horizon = DEFAULT_HORIZON,
							.pca = AUTOMATIC_PCA_OPTIONS,
							.som = AUTOMATIC_SOM_OPTIONS};

	if (options == NULL)
		return parsed;
	if (!JB_ROOT_IS_OBJECT(options))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options must be a JSON object"), errhint("For example: '{\"seed\": 1}'."));

	JsonbIterator *iterator = JsonbIteratorInit(&options->root);
	JsonbValue key;
	JsonbValue value;

	JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		JsonbIteratorNext(&iterator, &value, true);
		set_option(&parsed, kinds, consumer_name, &key, &value);
	}
	if (parsed.train.forecast.network.preset == PRESET_CLASSIC)
		check_classic_preset(&parsed.train.forecast.network);
	check_bounds(parsed.train.forecast.minimum, parsed.train.forecast.maximum);
	return parsed;
}

TrainOptions
options_parse_training(Jsonb *options, const char *function_name)
{
	return parse_options(TRAIN, function_name, options).train;
}

TrainOptions
options_parse_aggregate(Jsonb *options, AggregateOptions *aggregate_options)
{
	ParsedOptions parsed = parse_options(TRAIN | AGGREGATE, "flood_weights", options);

	*aggregate_options = parsed.aggregate_options;
	return parsed.train;
}

LearnerOptions
options_parse_learner(WeightsKind kind, Jsonb *options)
{
	ParsedOptions parsed = parse_options(1 << kind, weights_get_kind_name(kind), options);

	if (parsed.pca.components != AUTOMATIC && parsed.pca.explained_variance != AUTOMATIC)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("options \"components\" and \"energy\" cannot be used together"));
	return (LearnerOptions){parsed.train.forecast.network, parsed.train.forecast.members,
							parsed.pca, parsed.som};
}

const char *
options_get_choice_name(const char *name, int choice)
{
	const Option *option = option_table;

	while (strcmp(option->name, name) != 0)
		option++;
	return option->choices[choice];
}
