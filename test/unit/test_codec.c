/*
 * test_codec.c
 *		Tests the byte layout and round trips of stored weights, and corruption with and without a
 *		valid checksum.
 */
#include "unit/testing.h"

#include <string.h>

#include "learn/mlp_model.h"
#include "learn/pca.h"
#include "learn/som.h"

typedef struct Sample
{
	int int_value;
	int64_t int64_value;
	bool bool_value;
	double double_value;
	const char *name;
	float *floats;
} Sample;

typedef struct Encoded
{
	unsigned char *bytes;
	size_t size;
} Encoded;

typedef union DecodedObject
{
	MlpModel network;
	Pca pca;
	Som som;
	Sample sample;
	Mlp *mlp;
} DecodedObject;

static const double training_values[] = {0, 1, 5, 2, 0, 3, 1, 1, 4, 7, 2, 0};
static const TrainingSet training_set = {
	.count = 4, .inputs = 2, .outputs = 1, .values = training_values};

static void
serialize_sample(Codec *codec, void *object)
{
	Sample *sample = object;

	codec_int(codec, &sample->int_value, -5, 5);
	codec_int64(codec, &sample->int64_value, 0, INT64_MAX);
	codec_bool(codec, &sample->bool_value);
	codec_double(codec, &sample->double_value);
	codec_text(codec, &sample->name);
	codec_float_array(codec, &sample->floats, 1);
}

static void
serialize_mlp(Codec *codec, void *object)
{
	mlp_serialize(codec, object);
}

static const char *
try_encode(Serializer serialize, const void *object, Encoded *encoded)
{
	encoded->size = envelope_get_size(&test_runtime, serialize, object);
	encoded->bytes = test_runtime.allocate(encoded->size, 1);
	return envelope_encode(&test_runtime, WEIGHTS_PCA, serialize, object, encoded->bytes,
						   encoded->size);
}

static Encoded
encode_object(Serializer serialize, const void *object)
{
	Encoded encoded;

	assert_null(try_encode(serialize, object, &encoded));
	return encoded;
}

/* Returns the decoder's error. If there is none, asserts that re-encoding gives the same bytes. */
static const char *
decode_and_reencode(Serializer serialize, Encoded encoded)
{
	DecodedObject object;

	memset(&object, 0, sizeof(object));
	const char *error_message =
		envelope_decode(&test_runtime, serialize, &object, encoded.bytes, encoded.size);

	if (error_message == NULL)
	{
		Encoded reencoded = encode_object(serialize, &object);

		assert_int_equal(reencoded.size, encoded.size);
		assert_memory_equal(reencoded.bytes + 16, encoded.bytes + 16, encoded.size - 20);
	}
	return error_message;
}

static void
check_corruption(Serializer serialize, const void *object)
{
	Encoded encoded = encode_object(serialize, object);
	Random random = random_create(1, 0);
	WeightsKind kind;

	assert_null(envelope_open(&test_runtime, encoded.bytes, encoded.size, &kind));
	assert_int_equal(kind, WEIGHTS_PCA);
	assert_null(decode_and_reencode(serialize, encoded));

	for (size_t offset = 0; offset < encoded.size; offset++)
	{
		const unsigned char original_byte = encoded.bytes[offset];
		const size_t xor_masks[] = {1, 0x80, 0xFF, 1 + random_index(&random, 255)};
		size_t initial_bytes = test_runtime_usage.bytes;

		assert_non_null(envelope_open(&test_runtime, encoded.bytes, offset, &kind));
		if (offset >= 20)
			assert_non_null(decode_and_reencode(serialize, (Encoded){encoded.bytes, offset}));

		/* Skipping envelope_open simulates corruption with a valid checksum. */
		for (int i = 0; i < 4; i++)
		{
			encoded.bytes[offset] = original_byte ^ xor_masks[i];
			assert_non_null(envelope_open(&test_runtime, encoded.bytes, encoded.size, &kind));
			decode_and_reencode(serialize, encoded);
		}
		encoded.bytes[offset] = original_byte;
		assert_true(test_runtime_usage.bytes - initial_bytes < 100000);
	}
}

static void
test_codec_writes_little_endian(void **state)
{
	Sample sample = {-2, 258, true, 1.0, "ab", (float[]){-2}};
	Encoded encoded = encode_object(serialize_sample, &sample);

	assert_int_equal(encoded.size, 51);
	assert_memory_equal(encoded.bytes,
						"FLOD\2\0\0\0\4\0\0\0\63\0\0\0"
						"\376\377\377\377\2\1\0\0\0\0\0\0\1\0\0\0\0\0\0\360\77"
						"\2\0\0\0ab\0\0\0\300",
						47);
	check_corruption(serialize_sample, &sample);
}

static void
test_codec_validates_when_writing(void **state)
{
	Sample samples[] = {{6, 0, true, 1, "", (float[]){0}},
						{0, -1, true, 1, "", (float[]){0}},
						{0, 0, true, NAN, "", (float[]){0}},
						{0, 0, true, 1, "", (float[]){INFINITY}}};
	Encoded encoded;

	for (int i = 0; i < 4; i++)
		assert_non_null(try_encode(serialize_sample, &samples[i], &encoded));
	assert_int_equal(samples[0].int_value, 6);
}

static void
test_mlp_is_serialized_without_padding(void **state)
{
	MlpShape shape = {3, 2, 2, {3, 2}, ACTIVATION_TANH, ACTIVATION_IDENTITY, true, 2, false};
	Random random = random_create(2, 0);
	Mlp *mlp = mlp_create(&test_runtime, &shape, &random);
	Mlp *decoded = NULL;

	mlp->parameters[mlp_get_film_offset(mlp, 1) + mlp->layers[1].film_offset + 17] = 3;
	Encoded encoded = encode_object(serialize_mlp, &mlp);

	assert_int_equal(encoded.size, 20 + 34 + 4 * mlp_count_parameters(&shape));
	assert_null(
		envelope_decode(&test_runtime, serialize_mlp, &decoded, encoded.bytes, encoded.size));
	assert_true(mlp_has_same_shape(decoded, mlp));
	assert_memory_equal(decoded->parameters, mlp->parameters, mlp->size * sizeof(float));
	check_corruption(serialize_mlp, &mlp);
}

static void
test_learner_decoders_handle_corruption(void **state)
{
	NetworkOptions options = AUTOMATIC_NETWORK_OPTIONS;
	SomOptions som_options = AUTOMATIC_SOM_OPTIONS;
	MlpModel network = {0};

	options.depth = 1;
	options.hidden[0] = options.epochs = som_options.rows = som_options.columns = 2;
	options.validation = 0.25;
	assert_int_equal(network_fit_mlp(&test_runtime, &training_set, options, 2, &network), FIT_DONE);
	check_corruption(network_serialize, &network);

	Pca pca = pca_fit(&test_runtime, &training_set, &(PcaOptions) AUTOMATIC_PCA_OPTIONS);
	Som som = som_fit(&test_runtime, &training_set, &som_options);

	check_corruption(pca_serialize, &pca);
	check_corruption(som_serialize, &som);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_codec_writes_little_endian),
		runtime_test(test_codec_validates_when_writing),
		runtime_test(test_mlp_is_serialized_without_padding),
		runtime_test(test_learner_decoders_handle_corruption),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
