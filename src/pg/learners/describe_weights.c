/*
 * describe_weights.c
 *		flood_describe: describing weights as jsonb.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "pg/common/options.h"
#include "pg/common/server_compat.h"
#include "pg/common/weights_io.h"
#include "pg/learners/fit_apply.h"
#include "pg/time/time_grid.h"

/* A matrix with more elements is omitted: each takes about 100 bytes while the jsonb is built. */
#define MAX_LISTED_NUMBERS 250000

PG_FUNCTION_INFO_V1(flood_describe);

typedef JsonbInState *JsonBuilder;

static JsonbValue
make_json_string(const char *text)
{
	return (JsonbValue){.type = jbvString,
						.val.string = {.len = (int) strlen(text), .val = (char *) text}};
}

static void
put_key(JsonBuilder json, const char *key)
{
	if (key == NULL)
		return;

	JsonbValue name = make_json_string(key);

	compat_push_jsonb(json, WJB_KEY, &name);
}

/* In this and the following functions, a NULL key appends to the open array. */
static void
put_value(JsonBuilder json, const char *key, JsonbValue value)
{
	put_key(json, key);
	compat_push_jsonb(json, key != NULL ? WJB_VALUE : WJB_ELEM, &value);
	CHECK_FOR_INTERRUPTS();
}

static void
put_text(JsonBuilder json, const char *key, const char *text)
{
	put_value(json, key, make_json_string(text));
}

static void
put_number(JsonBuilder json, const char *key, double number)
{
	JsonbValue value = {.type = isfinite(number) ? jbvNumeric : jbvNull};

	value.val.numeric =
		DatumGetNumeric(DirectFunctionCall1(float8_numeric, Float8GetDatum(number)));
	put_value(json, key, value);
}

static void
begin_array(JsonBuilder json, const char *key)
{
	put_key(json, key);
	compat_push_jsonb(json, WJB_BEGIN_ARRAY, NULL);
}

static void
end_array(JsonBuilder json)
{
	compat_push_jsonb(json, WJB_END_ARRAY, NULL);
}

static void
put_numbers(JsonBuilder json, const char *key, const double *numbers, int count)
{
	begin_array(json, key);
	for (int i = 0; i < count; i++)
		put_number(json, NULL, numbers[i]);
	end_array(json);
}

static bool
is_matrix_listed(int rows, int columns)
{
	return (int64) rows * columns <= MAX_LISTED_NUMBERS;
}

static void
describe_members(JsonBuilder json, const MlpShape *shape, int member_count, int64 example_count,
				 bool is_classic)
{
	put_number(json, "members", member_count);
	put_number(json, "parameters", (double) mlp_count_parameters(shape) * member_count);
	put_number(json, "examples", (double) example_count);
	if (is_classic)
		put_number(json, "multiplications_per_epoch",
				   count_classic_multiplications(shape, example_count));
	put_number(json, "inputs", shape->inputs);
	put_number(json, "outputs", shape->outputs);
	begin_array(json, "hidden");
	for (int i = 0; i < shape->depth; i++)
		put_number(json, NULL, shape->hidden[i]);
	end_array(json);
	if (shape->depth > 0 && shape->activation != ACTIVATION_IDENTITY)
		put_text(json, "activation", options_get_choice_name("activation", shape->activation));
}

static void
describe_linear(JsonBuilder json, const MlpModel *network)
{
	double *weights = palloc(network->input.count * sizeof(double));
	double *biases = palloc(network->output.count * sizeof(double));

	begin_array(json, "weights");
	for (int output = 0; output < network->output.count; output++)
	{
		biases[output] = network_get_linear_weights(network, output, weights);
		put_numbers(json, NULL, weights, network->input.count);
	}
	end_array(json);
	put_numbers(json, "bias", biases, network->output.count);
}

static void
describe_network(JsonBuilder json, const MlpModel *network)
{
	const MlpShape *shape = &network->members[0]->shape;

	describe_members(json, shape, network->member_count, network->example_count,
					 network->is_classic);
	put_number(json, "epochs", network->epochs);
	put_numbers(json, network->is_threshold_unit ? "mistakes" : "training_error",
				network->training_errors, network->epochs);
	if (network->validation_errors != NULL)
		put_numbers(json, "validation_error", network->validation_errors, network->epochs);
	if (network->is_threshold_unit)
		put_value(json, "converged",
				  (JsonbValue){.type = jbvBool, .val.boolean = network_has_converged(network)});
	if (shape->depth == 0 && network->member_count == 1 &&
		is_matrix_listed(shape->outputs, shape->inputs))
		describe_linear(json, network);
}

static void
describe_pca(JsonBuilder json, const Pca *pca)
{
	put_number(json, "inputs", pca->inputs);
	put_number(json, "components", pca->components);
	put_number(json, "energy", pca_get_explained_variance(pca));
	put_numbers(json, "mean", pca->means, pca->inputs);
	put_numbers(json, "eigenvalues", pca->eigenvalues, pca->inputs);
	if (!is_matrix_listed(pca->components, pca->inputs))
		return;
	begin_array(json, "eigenvectors");
	for (size_t k = 0; k < (size_t) pca->components; k++)
		put_numbers(json, NULL, pca->axes + k * pca->inputs, pca->inputs);
	end_array(json);
}

static void
describe_som(JsonBuilder json, const Som *som)
{
	static const char *const stop_reason_names[] = {"epochs", "target_error", "min_change"};

	put_number(json, "inputs", som->scaling.count);
	put_number(json, "rows", som->rows);
	put_number(json, "columns", som->columns);
	put_text(json, "topology", options_get_choice_name("topology", som->topology));
	put_number(json, "epochs", som->epochs);
	put_text(json, "stopped_by", stop_reason_names[som->stop]);
	put_number(json, "quantization_error", som->quantization_error);
	put_number(json, "topographic_error", som->topographic_error);
	if (!is_matrix_listed(som->rows * som->columns, som->scaling.count))
		return;
	begin_array(json, "codebook");
	for (int unit = 0; unit < som->rows * som->columns; unit++)
	{
		begin_array(json, NULL);
		for (int i = 0; i < som->scaling.count; i++)
			put_number(json, NULL, som_get_weight(som, unit, i));
		end_array(json);
	}
	end_array(json);
}

static void
describe_columns(JsonBuilder json, const Schema *schema, const char *key, ColumnRole role)
{
	begin_array(json, key);
	for (int i = 0; i < schema->column_count; i += schema_count_indicators(schema, i))
		if (schema->columns[i].role == (int) role)
			put_text(json, NULL, schema->columns[i].name);
	end_array(json);
}

static void
describe_categories(JsonBuilder json, const Schema *schema)
{
	bool is_open = false;

	for (int i = 0; i < schema->column_count; i += schema_count_indicators(schema, i))
	{
		if (schema->columns[i].category == NULL)
			continue;
		if (!is_open)
		{
			put_key(json, "categories");
			compat_push_jsonb(json, WJB_BEGIN_OBJECT, NULL);
			is_open = true;
		}
		begin_array(json, schema->columns[i].name);
		for (int j = 0; j < schema_count_indicators(schema, i); j++)
			put_text(json, NULL, schema->columns[i + j].category);
		end_array(json);
	}
	if (is_open)
		compat_push_jsonb(json, WJB_END_OBJECT, NULL);
}

static void
describe_schema(JsonBuilder json, const Schema *schema)
{
	Datum step = IntervalPGetDatum(grid_get_step(&schema->grid));

	put_text(json, "target", schema->columns[TARGET_COLUMN].name);
	describe_columns(json, schema, "past_only", ROLE_PAST_COVARIATE);
	describe_columns(json, schema, "known_ahead", ROLE_FUTURE_COVARIATE);
	describe_categories(json, schema);
	put_text(json, "time_column", schema->time_column);
	put_text(json, "time_step", DatumGetCString(DirectFunctionCall1(interval_out, step)));
	if (schema->time_zone[0] != '\0')
		put_text(json, "time_zone", schema->time_zone);
	if (schema->has_transactions)
		put_value(json, "transactions", (JsonbValue){.type = jbvBool, .val.boolean = true});
	if (schema->default_schedule != NULL && schema->default_schedule[0] != '\0')
		put_text(json, "schedule", schema->default_schedule);
	if (schema->series_schedule_count > 0)
	{
		put_key(json, "series_schedules");
		compat_push_jsonb(json, WJB_BEGIN_OBJECT, NULL);
		for (int i = 0; i < schema->series_schedule_count; i++)
			put_text(json, schema->series_schedules[i].series,
					 schema->series_schedules[i].schedule);
		compat_push_jsonb(json, WJB_END_OBJECT, NULL);
	}
	if (schema_has_series(schema))
		put_text(json, "series_column", schema->series_column);
}

static void
describe_components(JsonBuilder json, const Forecaster *model)
{
	static const char *const kind_names[] = {
		[COMPONENT_LOCAL] = "local",
		[COMPONENT_RIVER] = "river",
		[COMPONENT_WINDOW] = "window",
		[COMPONENT_ADJUSTED_WINDOW] = "adjusted_window",
		[COMPONENT_SMOOTHING] = "smoothing",
		[COMPONENT_PERSISTENCE] = "persistence",
		[COMPONENT_SEASONAL_NAIVE] = "seasonal_naive",
	};
	double shares[MAX_COMPONENTS];

	forecaster_get_shares(model, shares);
	put_key(json, "components");
	compat_push_jsonb(json, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < model->component_count; i++)
	{
		int kind = model->components[i].kind;

		/* Components of one kind are adjacent. */
		if (i + 1 < model->component_count && model->components[i + 1].kind == kind)
			shares[i + 1] += shares[i];
		else
			put_number(json, kind_names[kind], shares[i]);
	}
	compat_push_jsonb(json, WJB_END_OBJECT, NULL);
}

static void
describe_forecaster(JsonBuilder json, const Forecaster *model)
{
	describe_schema(json, &model->schema);
	put_number(json, "series_count", model->series_count);
	put_number(json, "horizon", model->horizon);
	put_number(json, "lookback", model->lookback);
	put_number(json, "archived_runs", (double) model->archived_run_count);
	describe_components(json, model);
	if (feature_spec_is_general(&model->spec))
		put_number(json, "season_steps", model->spec.period);
	put_number(json, "retrainings", model->retraining_count);
	describe_members(json, &model->components[0].members[0]->shape,
					 model->components[0].member_count, model->epoch_examples,
					 model->options.network.preset == PRESET_CLASSIC);
}

static void
describe_learner(JsonBuilder json, Learner learner)
{
	if (learner.kind == WEIGHTS_PCA)
		describe_pca(json, &learner.as.pca);
	else if (learner.kind == WEIGHTS_SOM)
		describe_som(json, &learner.as.som);
	else
		describe_network(json, &learner.as.network);
}

Datum
flood_describe(PG_FUNCTION_ARGS)
{
	const bytea *weights = PG_GETARG_BYTEA_PP(0);
	WeightsKind kind = weights_get_kind(weights);
	JsonbInState state = {0};

	compat_push_jsonb(&state, WJB_BEGIN_OBJECT, NULL);
	put_text(&state, "kind", weights_get_kind_name(kind));
	put_number(&state, "format", envelope_get_format(VARDATA_ANY(weights)));
	if (kind == WEIGHTS_FORECASTER)
		describe_forecaster(&state, weights_to_forecaster(weights, (EncodingHints){0}));
	else
		describe_learner(&state, learner_decode(weights));
	compat_push_jsonb(&state, WJB_END_OBJECT, NULL);
	PG_RETURN_JSONB_P(JsonbValueToJsonb(state.result));
}
