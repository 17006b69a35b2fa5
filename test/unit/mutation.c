/*
 * mutation.c
 *		Generates and mutates stored weights, and exercises those that the decoder accepts.
 */
#include "forecast/retraining/retraining.h"
#include "unit/mutation.h"

#include <float.h>
#include <string.h>

#include "forecast/analysis/evaluator.h"
#include "forecast/analysis/shapley.h"
#include "learn/mlp_model.h"
#include "learn/som.h"
#include "math/simd.h"
#include "unit/simulated_river.h"
#include "unit/testing.h"

#define ENVELOPE_SIZE 20
#define TRAINING_DAY_COUNT 240
#define DAY_COUNT 320
#define MAX_BYTES ((size_t) 64 << 20)
#define MAX_INTERRUPT_CHECKS 20000

#define CHOOSE_RANDOM(random, values)                                                              \
	((values)[random_index(random, sizeof(values) / sizeof(*(values)))])

/* Together, these forecasters cover every optional part of the format. */
typedef enum ForecasterVariant
{
	VARIANT_ENSEMBLE,
	VARIANT_POOLED,
	VARIANT_WEEKLY,
	VARIANT_PCA,
	VARIANT_CLASSIC,
	VARIANT_BINNED_MONTHS,
	VARIANT_GENERAL,
	VARIANT_RIVER
} ForecasterVariant;

typedef union DecodedModel
{
	Forecaster forecaster;
	MlpModel network;
	Pca pca;
	Som som;
} DecodedModel;

typedef struct DecodeAttempt
{
	Weights weights;
	bool is_accepted;
} DecodeAttempt;

static const Serializer serializers[] = {forecaster_serialize, network_serialize, network_serialize,
										 network_serialize,    pca_serialize,     som_serialize};

static Weights
encode_weights(WeightsKind kind, const void *object)
{
	size_t size = envelope_get_size(&test_runtime, serializers[kind], object);
	Weights weights = {test_runtime.allocate(size, 1), size};

	assert_null(
		envelope_encode(&test_runtime, kind, serializers[kind], object, weights.bytes, size));
	return weights;
}

static Weights
create_learner_seed(WeightsKind kind)
{
	static const double rows[] = {0, 1, 0, 2, 0, 1, 1, 1, 0, 7, 2, 1};
	const TrainingSet training_set = {.count = 4, .inputs = 2, .outputs = 1, .values = rows};
	NetworkOptions options = AUTOMATIC_NETWORK_OPTIONS;
	SomOptions som_options = AUTOMATIC_SOM_OPTIONS;
	DecodedModel learner = {0};

	options.epochs = som_options.epochs = som_options.rows = som_options.columns = 3;
	if (kind == WEIGHTS_PCA)
		learner.pca = pca_fit(&test_runtime, &training_set, &(PcaOptions) AUTOMATIC_PCA_OPTIONS);
	else if (kind == WEIGHTS_SOM)
		learner.som = som_fit(&test_runtime, &training_set, &som_options);
	else if (kind == WEIGHTS_PERCEPTRON)
		network_fit_perceptron(&test_runtime, &training_set, options, &learner.network);
	else if (kind == WEIGHTS_ADALINE)
		network_fit_adaline(&test_runtime, &training_set, options, &learner.network);
	else
	{
		options.depth = options.hidden[0] = options.hidden[1] = 2;
		options.validation = 0.25;
		network_fit_mlp(&test_runtime, &training_set, options, 2, &learner.network);
	}
	return encode_weights(kind, &learner);
}

static Series
simulate_variant_river(ForecasterVariant variant, int seed)
{
	Series river = river_simulate(seed, TRAINING_DAY_COUNT);

	for (size_t day = 0; day < TRAINING_DAY_COUNT; day++)
	{
		double *values = series_get_row(&river, day)->values;

		if (variant == VARIANT_WEEKLY)
			values[RIVER_FLOW] = values[RIVER_FLOW] / 10 + (double) (day % 7);
		if (variant == VARIANT_WEEKLY && day % 3 > 0)
			values[RIVER_TEMPERATURE] = NAN;
		if (variant == VARIANT_GENERAL)
			values[RIVER_FLOW] = seed == 0 ? (double) (day % 7 + day % 5) : day % 23 == 0;
		if (variant == VARIANT_PCA)
			values[RIVER_TEMPERATURE] = values[RIVER_RAIN] * (double) (2 + day % 3);
	}
	river.name = seed == 0 ? "" : "b";
	return river;
}

/* Keeps the seeds small, so that mutations do not mostly hit network parameters. */
static void
shrink_networks(Forecaster *model)
{
	Random random = random_create(0, 0);

	FOR_EACH_COMPONENT (component, model)
		for (int i = 0; i < component->member_count; i++)
		{
			MlpShape shape = component->members[i]->shape;

			shape.depth = shape.is_residual ? 3 : 1;
			for (int layer = 0; layer < shape.depth; layer++)
				shape.hidden[layer] = shape.is_residual ? 16 : 1;
			shape.has_skip_connection = false;
			component->members[i] = mlp_create(&test_runtime, &shape, &random);
		}
}

static Weights
create_forecaster_seed(ForecasterVariant variant)
{
	static SeriesInterval series_interval = {"a", DAY_MICROSECONDS};
	static double sentinel = -9999;
	bool is_pooled = variant == VARIANT_POOLED || variant == VARIANT_GENERAL;
	Schema schema =
		river_create_schema(is_pooled ? ROLE_PAST_COVARIATE : ROLE_FUTURE_COVARIATE, is_pooled);
	Series rivers[] = {simulate_variant_river(variant, 0), simulate_variant_river(variant, 1)};
	ForecastOptions options = river_get_options();

	options.members = variant == VARIANT_ENSEMBLE ? 2 : 1;
	options.network.hidden[0] = options.network.epochs = 1;
	options.network.preset = variant == VARIANT_CLASSIC ? PRESET_CLASSIC : PRESET_DEFAULT;
	options.pca = variant == VARIANT_PCA;
	options.pretrained = variant == VARIANT_RIVER;
	if (variant == VARIANT_GENERAL)
		options.network.depth = AUTOMATIC;
	if (variant == VARIANT_WEEKLY)
		schema.columns[RIVER_TEMPERATURE].sampling_interval = 3 * DAY_MICROSECONDS;
	if (variant == VARIANT_BINNED_MONTHS)
	{
		schema.time_zone = "Europe/Bucharest";
		schema.grid = (Grid){.unit = STEP_MONTHS, .count = 1, .anchor_day = 1, .is_binned = true};
		schema.columns[RIVER_RAIN].series_intervals = &series_interval;
		schema.columns[RIVER_RAIN].sentinels = &sentinel;
		schema.columns[RIVER_RAIN].series_interval_count =
			schema.columns[RIVER_RAIN].sentinel_count = 1;
		options.lookback = 12; /* too short for a runoff model; monthly models have none */
		options.network.depth = 0;
		options.transform = TRANSFORM_LOG;
	}

	Forecaster *model = river_train(&schema, rivers, 1 + is_pooled, 2, &options).model;

	if (model->component_count > 1)
		shrink_networks(model);
	assert_int_equal(feature_spec_is_general(&model->spec), variant == VARIANT_GENERAL);
	assert_int_equal(model->spec.is_river, variant == VARIANT_RIVER);
	assert_true(variant != VARIANT_ENSEMBLE || model->spec.has_runoff_model);
	assert_true(variant != VARIANT_WEEKLY || model->spec.season_steps[SEASON_WEEK] > 0);
	assert_true(variant != VARIANT_PCA || model->spec.pca_group_count > 0);
	return encode_weights(WEIGHTS_FORECASTER, model);
}

Weights
mutation_create_corpus_entry(int corpus_index)
{
	return corpus_index < WEIGHTS_SOM ? create_learner_seed(corpus_index + 1)
									  : create_forecaster_seed(corpus_index - WEIGHTS_SOM);
}

void
mutation_apply(Weights weights, Random *random)
{
	static const int32_t ints[] = {-1, 0, 1, 2, 3, 9, 366, 1000, 8192, 16384, INT32_MAX - 2};
	static const int64_t longs[] = {1, DAY_MICROSECONDS, -MAX_STEP_INDEX, MAX_STEP_INDEX,
									INT64_MAX};
	static const float floats[] = {FLT_MAX, -FLT_MAX, FLT_TRUE_MIN, -1, 1e10F, -1e10F};
	static const double doubles[] = {DBL_MAX, -DBL_MAX, DBL_TRUE_MIN, -1, 1e100, -1e100};
	const void *values[] = {&CHOOSE_RANDOM(random, ints), &CHOOSE_RANDOM(random, longs),
							&CHOOSE_RANDOM(random, floats), &CHOOSE_RANDOM(random, doubles)};
	size_t type = random_index(random, 5);

	if (weights.size < ENVELOPE_SIZE + 8)
		return;

	/*
	 * Fields are unaligned. Half of the mutations target the first 1/16, which has the sizes and
	 * counts.
	 */
	size_t max_offset = (weights.size - ENVELOPE_SIZE - 7) >> random_index(random, 2) * 4;
	unsigned char *field = weights.bytes + 16 + random_index(random, max_offset + 1);

	if (type < 4)
		memcpy(field, values[type], type % 2 == 0 ? 4 : 8);
	else
		*field += random_index(random, 2) ? 1 : -1;
}

void
mutation_fix_envelope(Weights weights)
{
	uint32_t words[] = {0x444F4C46, WEIGHTS_FORMAT, (uint32_t) weights.size};

	if (weights.size < ENVELOPE_SIZE)
		return;
	if (envelope_get_format(weights.bytes) == 1)
		words[1] = 1;
	memcpy(weights.bytes, words, 8);
	memcpy(weights.bytes + 12, words + 2, 4);
	words[0] = test_runtime.checksum(weights.bytes, weights.size - 4);
	memcpy(weights.bytes + weights.size - 4, words, 4);
}

static double *
create_test_vector(int count)
{
	double *values = test_runtime.allocate(count, sizeof(double));

	for (int i = 0; i < count; i++)
		values[i] = i - 0.5;
	return values;
}

static void
exercise_network(const MlpModel *network)
{
	const Mlp *first = network->members[0];

	network_apply(network, mlp_pass_create(&test_runtime, first, 1, false),
				  create_test_vector(network->input.count),
				  create_test_vector(network->output.count));
	network_has_converged(network);
	if (first->shape.depth == 0)
		network_get_linear_weights(network, network->output.count - 1,
								   create_test_vector(network->input.count));
}

static void
exercise_pca(const Pca *pca)
{
	pca_get_explained_variance(pca);
	pca_project(pca, create_test_vector(pca->inputs), create_test_vector(pca->components));
	pca_reconstruct(pca, create_test_vector(pca->components), create_test_vector(pca->inputs));
}

static void
exercise_som(const Som *som)
{
	double distance;
	int unit =
		som_find_best_unit(&test_runtime, som, create_test_vector(som->scaling.count), &distance);

	assert_in_range(unit, 0, som->rows * som->columns - 1);
	som_get_weight(som, som->rows * som->columns - 1, som->scaling.count - 1);
}

/* Returns the training river, extended to the model's column count, with some missing values. */
static Series
create_input_series(const Forecaster *model, const char *name)
{
	Series river = river_simulate(0, DAY_COUNT);
	Series rows = {
		.name = name, .column_count = model->schema.column_count, .row_count = DAY_COUNT};

	rows.rows = test_runtime.allocate(DAY_COUNT, get_row_size(rows.column_count));
	for (size_t day = 0; day < DAY_COUNT; day++)
	{
		Row *row = series_get_row(&rows, day);

		row->step_index = (int64_t) day;
		for (int column = 0; column < rows.column_count; column++)
			row->values[column] =
				(day + column) % 45 == 0
					? NAN
					: series_get_row(&river, day)->values[column % RIVER_COLUMN_COUNT];
	}
	return rows;
}

static void
score_forecasts(const Forecaster *model, const Timeline *timeline, const SeriesRows *rows)
{
	ModelPeriod model_period = {model, forecast_cursor_create(&test_runtime, model, timeline),
								DAY_COUNT - 7, DAY_COUNT - 1};

	evaluate_series(&test_runtime,
					&(EvaluationSpec){
						.rows = rows,
						.timeline = timeline,
						.model_period_count = 1,
						.model_periods = &model_period,
						.last_valid_step = DAY_COUNT,
						.threshold = {.value = 2, .alert_probability = 0.5},
					},
					test_runtime.allocate(model->horizon, sizeof(LeadScores)));
}

/* Explanation and fine-tuning are slow, so checksum selects each for 1 in 16 inputs. */
static void
exercise_forecaster(Forecaster *model, uint32_t checksum)
{
	const double unit_days[] = {1.0 / DAY_MICROSECONDS, 1, DAYS_PER_YEAR_MEAN / 12};
	Timeline timeline = daily_timeline;
	Series series[] = {create_input_series(model, model->trained_series[0].name),
					   create_input_series(model, "\377untrained")};
	WeatherRun run = {.member_count = 2, .members = series};
	SeriesRows rows = {.series = series[checksum & 1],
					   .weather = checksum & 2 ? &(Weather){.run_count = 1, .runs = &run} : NULL,
					   .last_issue = DAY_COUNT - 1};

	timeline.step_days = (double) model->schema.grid.count * unit_days[model->schema.grid.unit];
	score_forecasts(model, &timeline, &rows);
	if (checksum / 4 % 16 == 0)
		explain_forecast(explainer_create(&test_runtime, model, &timeline), &rows, 1);
	if (checksum / 4 % 16 == 1)
	{
		bool is_pooled = schema_has_series(&model->schema);

		forecaster_retrain(
			&test_runtime, model,
			&(Dataset){.timeline = timeline, .series_count = 1 + is_pooled, .series = series},
			forecaster_train);
	}
}

static void
decode_and_use(void *argument)
{
	DecodeAttempt *attempt = argument;
	Weights weights = attempt->weights;
	DecodedModel decoded = {0};
	WeightsKind kind;
	uint32_t checksum;

	if (envelope_open(&test_runtime, weights.bytes, weights.size, &kind) != NULL ||
		envelope_decode(&test_runtime, serializers[kind], &decoded, weights.bytes, weights.size) !=
			NULL)
		return;
	attempt->is_accepted = true;

	/* flood_import re-encodes what it decodes, so encoding must succeed. */
	size_t encoded_size = encode_weights(kind, &decoded).size;

	assert_true(encoded_size == weights.size ||
				envelope_get_format(weights.bytes) < WEIGHTS_FORMAT);

	memcpy(&checksum, weights.bytes + weights.size - sizeof(checksum), sizeof(checksum));
	simd_level = (checksum >> 16) % (simd_detect_level() + 1);
	if (kind == WEIGHTS_FORECASTER)
		exercise_forecaster(&decoded.forecaster, checksum);
	else if (kind == WEIGHTS_PCA)
		exercise_pca(&decoded.pca);
	else if (kind == WEIGHTS_SOM)
		exercise_som(&decoded.som);
	else
		exercise_network(&decoded.network);
}

static void
decode_and_use_with_check_limit(void *attempt)
{
	run_with_interrupt(MAX_INTERRUPT_CHECKS, decode_and_use, attempt);
}

bool
mutation_decode_and_use(Weights weights)
{
	DecodeAttempt attempt = {.weights = weights};

	run_with_memory_limit(MAX_BYTES, decode_and_use_with_check_limit, &attempt);
	test_runtime_reset(NULL);
	simd_level = simd_detect_level();
	return attempt.is_accepted;
}
