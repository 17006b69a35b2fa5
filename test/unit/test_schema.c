/*
 * test_schema.c
 *		Tests that a schema round-trips through serialization, and that invalid ones are rejected.
 */
#include "unit/testing.h"

#include <string.h>

#include "forecast/data/schema.h"
#include "unit/mutation.h"

#define HEADER_SIZE 16
#define CHECKSUM_SIZE 4

/* Writes schemas without validation, since the encoder stops at the first invalid field. */
typedef struct SchemaWriter
{
	unsigned char bytes[512];
	size_t size;
	const void *marked_field;
	size_t marked_field_end; /* the offset in bytes after marked_field */
} SchemaWriter;

typedef struct DecodeResult
{
	Schema schema;
	size_t position; /* the offset in bytes at which the decoder stopped */
} DecodeResult;

static double sentinels[] = {-999, -1};
static ColumnSpec columns[4];
static SeriesSchedule schedules[2];

static void
serialize_schema(Codec *codec, void *schema)
{
	schema_serialize(codec, schema);
}

static Schema
create_quarterly_schema(void)
{
	columns[0] = (ColumnSpec){.name = "flow", .sentinel_count = -1, .min = 2, .max = 90};
	columns[1] = (ColumnSpec){.name = "rain",
							  .role = ROLE_FUTURE_COVARIATE,
							  .aggregate = AGGREGATE_SUM,
							  .sampling_interval = DAY_MICROSECONDS,
							  .sentinel_count = 2,
							  .sentinels = sentinels};
	return (Schema){.time_column = "at",
					.series_column = "id",
					.time_zone = "Europe/Paris",
					.grid = {.unit = STEP_MONTHS,
							 .count = 3,
							 .anchor = 5,
							 .anchor_month = 2,
							 .anchor_day = 31,
							 .is_binned = true},
					.column_count = 2,
					.columns = columns};
}

/* A daily schema with a categorical input and weekly schedules. */
static Schema
create_shop_schema(void)
{
	columns[0] = (ColumnSpec){.name = "units"};
	columns[1] = (ColumnSpec){.name = "promotion", .category = "", .role = ROLE_FUTURE_COVARIATE};
	columns[2] = (ColumnSpec){.name = "promotion", .category = "tv", .role = ROLE_FUTURE_COVARIATE};
	columns[3] = (ColumnSpec){.name = "price", .role = ROLE_FUTURE_COVARIATE};
	schedules[0] = (SeriesSchedule){"airport", ""};
	schedules[1] = (SeriesSchedule){"office", "1111100"};
	return (Schema){.time_column = "day",
					.series_column = "shop",
					.time_zone = "",
					.grid = {.unit = STEP_DAYS, .count = 1},
					.column_count = 4,
					.columns = columns,
					.default_schedule = "1111110",
					.series_schedule_count = 2,
					.series_schedules = schedules};
}

static void
decode_with_position(Codec *codec, void *object)
{
	DecodeResult *result = object;

	schema_serialize(codec, &result->schema);
	result->position = codec->position;
}

/* Returns the encoder's error message, or NULL. */
static const char *
encode_schema(const Schema *schema, Weights *weights)
{
	weights->size = envelope_get_size(&test_runtime, serialize_schema, schema);
	weights->bytes = test_runtime.allocate(weights->size, 1);
	return envelope_encode(&test_runtime, WEIGHTS_FORECASTER, serialize_schema, schema,
						   weights->bytes, weights->size);
}

/* Asserts that the envelope is valid, and returns the decoder's error message, or NULL. */
static const char *
decode_schema(Weights weights, DecodeResult *result)
{
	WeightsKind kind;

	*result = (DecodeResult){0};
	assert_null(envelope_open(&test_runtime, weights.bytes, weights.size, &kind));
	return envelope_decode(&test_runtime, decode_with_position, result, weights.bytes,
						   weights.size);
}

/* Uses native byte order, so it requires a little-endian machine. */
static void
write_bytes(SchemaWriter *writer, const void *field, size_t size)
{
	assert_true(writer->size + size + CHECKSUM_SIZE <= sizeof(writer->bytes));
	memcpy(writer->bytes + writer->size, field, size);
	writer->size += size;
	if (field == writer->marked_field)
		writer->marked_field_end = writer->size;
}

#define WRITE_FIELD(writer, field) write_bytes(writer, &(field), sizeof(field))

static void
write_text(SchemaWriter *writer, const char *text)
{
	int32_t length = (int32_t) strlen(text);

	WRITE_FIELD(writer, length);
	write_bytes(writer, text, length);
}

static void
write_column(SchemaWriter *writer, const ColumnSpec *column)
{
	bool is_indicator = column->category != NULL;

	write_text(writer, column->name);
	WRITE_FIELD(writer, column->unit);
	WRITE_FIELD(writer, is_indicator);
	if (is_indicator)
		write_text(writer, column->category);
	WRITE_FIELD(writer, column->role);
	WRITE_FIELD(writer, column->aggregate);
	WRITE_FIELD(writer, column->sampling_interval);
	assert_int_equal(column->series_interval_count, 0);
	WRITE_FIELD(writer, column->series_interval_count);
	WRITE_FIELD(writer, column->sentinel_count);
	for (int i = 0; i < column->sentinel_count; i++)
		WRITE_FIELD(writer, column->sentinels[i]);
	WRITE_FIELD(writer, column->min);
	WRITE_FIELD(writer, column->max);
}

/* Returns every field of schema, valid or not, in a valid envelope. */
static Weights
write_schema(SchemaWriter *writer, const Schema *schema)
{
	writer->size = HEADER_SIZE;
	write_text(writer, schema->time_column);
	write_text(writer, schema->series_column);
	write_text(writer, schema->time_zone);
	WRITE_FIELD(writer, schema->grid.unit);
	WRITE_FIELD(writer, schema->grid.count);
	WRITE_FIELD(writer, schema->grid.anchor);
	if (schema->grid.unit == STEP_MONTHS)
	{
		WRITE_FIELD(writer, schema->grid.anchor_month);
		WRITE_FIELD(writer, schema->grid.anchor_day);
	}
	WRITE_FIELD(writer, schema->grid.is_binned);
	WRITE_FIELD(writer, schema->grid.tolerance);
	WRITE_FIELD(writer, schema->column_count);
	for (int i = 0; i < schema->column_count; i++)
		write_column(writer, &schema->columns[i]);
	WRITE_FIELD(writer, schema->has_transactions);
	write_text(writer, schema->default_schedule != NULL ? schema->default_schedule : "");
	WRITE_FIELD(writer, schema->series_schedule_count);
	for (int i = 0; i < schema->series_schedule_count; i++)
	{
		write_text(writer, schema->series_schedules[i].series);
		write_text(writer, schema->series_schedules[i].schedule);
	}

	Weights weights = {writer->bytes, writer->size + CHECKSUM_SIZE};

	mutation_fix_envelope(weights);
	return weights;
}

static void
test_schema_round_trips_every_field(void **state)
{
	Schema schema = create_quarterly_schema();
	Weights weights;
	DecodeResult result;

	assert_null(encode_schema(&schema, &weights));
	assert_null(decode_schema(weights, &result));

	Schema copy = result.schema;

	assert_string_equal(copy.time_column, "at");
	assert_string_equal(copy.series_column, "id");
	assert_string_equal(copy.time_zone, "Europe/Paris");
	assert_true(copy.grid.unit == STEP_MONTHS && copy.grid.count == 3 && copy.grid.anchor == 5 &&
				copy.grid.anchor_month == 2 && copy.grid.anchor_day == 31 && copy.grid.is_binned);
	assert_int_equal(copy.column_count, 2);
	assert_true(copy.columns[0].sentinel_count == -1 && copy.columns[0].min == 2 &&
				copy.columns[0].max == 90);
	assert_string_equal(copy.columns[1].name, "rain");
	assert_true(copy.columns[1].role == ROLE_FUTURE_COVARIATE &&
				copy.columns[1].aggregate == AGGREGATE_SUM &&
				copy.columns[1].sampling_interval == DAY_MICROSECONDS);
	assert_memory_equal(copy.columns[1].sentinels, sentinels, sizeof(sentinels));
}

/* The positive control of the rejection tests: their input differs only in the invalid field. */
static void
test_schema_encoder_matches_unvalidated_writer(void **state)
{
	Schema schema = create_quarterly_schema();
	SchemaWriter writer = {0};
	Weights expected = write_schema(&writer, &schema);
	Weights actual;

	assert_null(encode_schema(&schema, &actual));
	assert_int_equal(actual.size, expected.size);
	assert_memory_equal(actual.bytes, expected.bytes, expected.size);
}

/*
 * Asserts that the decoder rejects schema immediately after reading last_field, so that no other
 * check can account for the error, and that the encoder rejects it with the same message.
 */
static void
check_rejection(const Schema *schema, const void *last_field, const char *description)
{
	SchemaWriter writer = {.marked_field = last_field};
	DecodeResult result;
	Weights weights;
	const char *decoder_error = decode_schema(write_schema(&writer, schema), &result);
	const char *encoder_error = encode_schema(schema, &weights);

	if (decoder_error == NULL)
		fail_msg("the decoder accepted %s", description);
	else if (result.position != writer.marked_field_end)
		fail_msg("the decoder rejected %s at offset %zu, expected %zu: %s", description,
				 result.position, writer.marked_field_end, decoder_error);
	else if (encoder_error == NULL)
		fail_msg("the encoder accepted %s", description);
	else
		assert_string_equal(decoder_error, encoder_error);
}

#define assert_rejected(assignment, last_field)                                                    \
	do                                                                                             \
	{                                                                                              \
		Schema schema = create_quarterly_schema();                                                 \
		assignment;                                                                                \
		check_rejection(&schema, &(last_field), #assignment);                                      \
	} while (0)

static void
test_schema_rejects_invalid_grids(void **state)
{
	assert_rejected(schema.grid.unit = 3, schema.grid.unit);
	assert_rejected(schema.grid.count = 0, schema.grid.count);
	assert_rejected(schema.grid.count = INT64_MAX, schema.grid.count);
	assert_rejected(schema.grid.anchor = DAY_MICROSECONDS, schema.grid.anchor);
	assert_rejected(schema.grid.anchor_month = 3, schema.grid.anchor_month);
	assert_rejected(schema.grid.anchor_day = 0, schema.grid.anchor_day);

	/* The anchor of 5 microseconds exceeds a step of 3. */
	assert_rejected(schema.grid.unit = STEP_MICROSECONDS, schema.grid.anchor);
}

static void
test_schema_rejects_invalid_columns(void **state)
{
	assert_rejected(schema.column_count = 0, schema.column_count);
	assert_rejected(columns[0].role = ROLE_FUTURE_COVARIATE, columns[0].role);
	assert_rejected(columns[1].role = ROLE_TARGET, columns[1].role);
	assert_rejected(columns[1].sampling_interval = -1, columns[1].sampling_interval);
	assert_rejected(columns[0].min = 91, columns[0].max);

	/* Duplicate names are detected after the last column. */
	assert_rejected(columns[1].name = "flow", columns[1].max);
	assert_rejected(columns[1].name = "id", columns[1].max);
}

/* Returns the decoder's error message for schema, or "" if it is valid. */
static const char *
get_decoder_error(const Schema *schema)
{
	SchemaWriter writer = {0};
	DecodeResult result;
	const char *error = decode_schema(write_schema(&writer, schema), &result);

	return error != NULL ? error : "";
}

#define assert_shop_error(assignment, message_part)                                                \
	do                                                                                             \
	{                                                                                              \
		Schema schema = create_shop_schema();                                                      \
		assignment;                                                                                \
		assert_non_null(strstr(get_decoder_error(&schema), message_part));                         \
	} while (0)

static void
test_schema_rejects_invalid_categories_and_schedules(void **state)
{
	Schema valid = create_shop_schema();

	assert_string_equal(get_decoder_error(&valid), "");
	assert_shop_error(columns[0].category = "a", "target must not have a category");
	assert_shop_error(columns[2].category = "", "must be distinct");
	assert_shop_error(columns[1].category = NULL, "must be distinct");
	assert_shop_error(columns[2].role = ROLE_PAST_COVARIATE, "must be distinct");
	assert_shop_error((columns[3] = columns[2], columns[2].name = "other"), "must be distinct");
	assert_shop_error(schema.has_transactions = true, "binned grid");
	assert_shop_error(schema.default_schedule = "111111", "a schedule must");
	assert_shop_error(schedules[1].schedule = "0000000", "a schedule must");
	assert_shop_error(schema.grid.count = 2, "a schedule must");
	assert_shop_error(schedules[1].series = "airport", "ascending order");
}

static double
get_day(const void *context, int64_t step_index)
{
	return (double) step_index;
}

/* Step 0 is Saturday, 2000-01-01. */
static void
test_schema_decoded_schedules_close_steps(void **state)
{
	Schema schema = create_shop_schema();
	const Timeline timeline = {.step_days = 1, .get_local_days = get_day};
	Weights weights;
	DecodeResult result;

	assert_null(encode_schema(&schema, &weights));
	assert_null(decode_schema(weights, &result));
	assert_int_equal(schema_count_indicators(&result.schema, 1), 2);
	assert_string_equal(result.schema.columns[2].category, "tv");
	assert_null(result.schema.columns[3].category);
	for (int64_t step = -14; step < 14; step++)
	{
		int64_t days_after_saturday = (step + 14) % 7;

		assert_false(schema_is_closed_step(&result.schema, "airport", &timeline, step));
		assert_int_equal(schema_is_closed_step(&result.schema, "office", &timeline, step),
						 days_after_saturday <= 1);
		assert_int_equal(schema_is_closed_step(&result.schema, "new", &timeline, step),
						 days_after_saturday == 1);
	}
	assert_int_equal(schema_add_open_steps(&result.schema, "office", &timeline, -1, 6), 9);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_schema_round_trips_every_field),
		runtime_test(test_schema_encoder_matches_unvalidated_writer),
		runtime_test(test_schema_rejects_invalid_grids),
		runtime_test(test_schema_rejects_invalid_columns),
		runtime_test(test_schema_rejects_invalid_categories_and_schedules),
		runtime_test(test_schema_decoded_schedules_close_steps)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
