/*
 * codec.c
 *		Serialization of the fields of stored weights, and of the envelope that contains them.
 */
#include "learn/codec.h"

#include <math.h>
#include <string.h>

#include "math/min_max.h"
#include "math/simd.h"

#define MAGIC 0x444F4C46 /* "FLOD" */
#define WORD_SIZE sizeof(uint32_t)
#define HEADER_SIZE (4 * WORD_SIZE)

static const char *const non_finite_message = "floating-point field is NaN or infinite";
static const char *const truncated_message = "unexpected end of data";

bool
codec_check(Codec *codec, bool condition, const char *error_message)
{
	if (!condition && codec_is_valid(codec))
		codec->error_message = error_message;
	return codec_is_valid(codec);
}

bool
codec_check_remaining(Codec *codec, size_t count, size_t stored_size)
{
	size_t size;
	bool has_overflow = __builtin_mul_overflow(count, stored_size, &size);

	return codec_check(codec, !has_overflow && size <= codec->size - codec->position,
					   truncated_message);
}

static void
swap_byte_order(unsigned char *bytes, size_t count, size_t width)
{
	for (unsigned char *item = bytes; item < bytes + count * width; item += width)
		for (size_t i = 0; i < width / 2; i++)
		{
			unsigned char byte = item[i];

			item[i] = item[width - 1 - i];
			item[width - 1 - i] = byte;
		}
}

/*
 * Reads or writes count little-endian items of width bytes. On error, copies nothing and returns
 * false.
 */
static bool
serialize_items(Codec *codec, void *items, size_t count, size_t width)
{
	if (!codec_check_remaining(codec, count, width))
		return false;
	if (codec->bytes != NULL)
	{
		unsigned char *stored = codec->bytes + codec->position;
		void *destination = codec->is_reading ? items : stored;

		memcpy(destination, codec->is_reading ? stored : items, count * width);
		if (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)
			swap_byte_order(destination, count, width);
	}
	codec->position += count * width;
	return true;
}

/*
 * Records an error unless min <= value <= max. Returns true if the codec is reading and has any
 * error, in which case the caller resets the value to min.
 */
static bool
check_range_needs_reset(Codec *codec, int64_t value, int64_t min, int64_t max)
{
	return !codec_check(codec, value >= min && value <= max, "integer field is out of range") &&
		   codec->is_reading;
}

void
codec_int(Codec *codec, int *value, int min, int max)
{
	bool is_copied = serialize_items(codec, value, 1, sizeof(int32_t));

	if (check_range_needs_reset(codec, is_copied ? *value : min, min, max))
		*value = min;
}

void
codec_int64(Codec *codec, int64_t *value, int64_t min, int64_t max)
{
	bool is_copied = serialize_items(codec, value, 1, sizeof(int64_t));

	if (check_range_needs_reset(codec, is_copied ? *value : min, min, max))
		*value = min;
}

void
codec_bool(Codec *codec, bool *value)
{
	unsigned char byte = !codec->is_reading && *value;

	serialize_items(codec, &byte, 1, 1);
	codec_check(codec, byte <= 1, "boolean field is not 0 or 1");
	if (codec->is_reading)
		*value = byte == 1;
}

void
codec_double(Codec *codec, double *value)
{
	bool is_copied = serialize_items(codec, value, 1, sizeof(double));

	if (!codec_check(codec, is_copied && isfinite(*value), non_finite_message) && codec->is_reading)
		*value = 0;
}

void
codec_text(Codec *codec, const char **text)
{
	int length = codec->is_reading ? 0 : (int) strlen(*text);

	codec_int(codec, &length, 0, (int) MAX_WEIGHTS_SIZE);
	if (codec->is_reading)
		*text = "";
	if (!codec_check_remaining(codec, length, 1))
		return;

	char *characters = codec->is_reading ? codec->runtime->allocate(length + 1, 1) : (char *) *text;
	serialize_items(codec, characters, length, 1);
	codec_check(codec, strlen(characters) == (size_t) length, "text field contains a NUL byte");
	if (codec->is_reading)
		*text = characters;
}

void
codec_raw(Codec *codec, void *bytes, size_t size)
{
	for (size_t offset = 0; offset < size; offset += SIMD_CHUNK_FLOATS)
	{
		serialize_items(codec, (char *) bytes + offset, size_min(size - offset, SIMD_CHUNK_FLOATS),
						1);
		codec->runtime->check_interrupt();
	}
}

void
codec_floats(Codec *codec, float *values, size_t count)
{
	for (size_t offset = 0; offset < count && codec_is_valid(codec); offset += SIMD_CHUNK_FLOATS)
	{
		size_t chunk_count = size_min(count - offset, SIMD_CHUNK_FLOATS);

		if (serialize_items(codec, values + offset, chunk_count, sizeof(float)) &&
			codec->bytes != NULL)
			codec_check(codec, floats_are_finite(values + offset, chunk_count), non_finite_message);
		codec->runtime->check_interrupt();
	}
}

void
codec_float_array(Codec *codec, float **values, size_t count)
{
	if (codec->is_reading)
		*values = codec_array(codec, NULL, count, sizeof(float), sizeof(float));
	codec_floats(codec, *values, count);
}

void
codec_double_array(Codec *codec, double **values, size_t count)
{
	if (codec->is_reading)
		*values = codec_array(codec, NULL, count, sizeof(double), sizeof(double));
	for (size_t i = 0; i < count && codec_is_valid(codec); i++)
	{
		codec_double(codec, *values + i);
		runtime_poll_interrupt(codec->runtime, i);
	}
}

void *
codec_array(Codec *codec, void *items, size_t count, size_t item_size, size_t stored_size)
{
	if (!codec->is_reading)
		return items;
	if (!codec_check_remaining(codec, count, stored_size))
		return NULL;
	return codec->runtime->allocate(count, item_size);
}

void *
codec_list(Codec *codec, void *items, int *count, int min, int max, size_t item_size,
		   size_t stored_size)
{
	codec_int(codec, count, min, max);
	items = codec_array(codec, items, *count, item_size, stored_size);
	if (codec->is_reading && !codec_is_valid(codec))
		*count = 0;
	return items;
}

/* Reads or writes one 32-bit word of the envelope, which must equal expected. */
static void
serialize_expected_word(Codec *codec, uint32_t expected, const char *error_message)
{
	uint32_t word = expected;

	serialize_items(codec, &word, 1, WORD_SIZE);
	codec_check(codec, word == expected, error_message);
}

static void
serialize_header(Codec *codec, int *kind)
{
	serialize_expected_word(codec, MAGIC, "magic number is not \"FLOD\"");
	codec->format = WEIGHTS_FORMAT;
	codec_int(codec, &codec->format, INT32_MIN, INT32_MAX);
	codec_check(codec, codec->format >= 1 && codec->format <= WEIGHTS_FORMAT,
				"unsupported format version");
	codec_int(codec, kind, 0, WEIGHTS_SOM);
	codec_check(codec, codec->size <= MAX_WEIGHTS_SIZE, "size exceeds the limit of 256 MB");
	serialize_expected_word(codec, (uint32_t) codec->size,
							"length in header does not match data size");
}

static void
serialize_checksum(Codec *codec)
{
	if (!codec_check_remaining(codec, 1, WORD_SIZE))
		return;
	codec->position = codec->size - WORD_SIZE;
	serialize_expected_word(codec, codec->runtime->checksum(codec->bytes, codec->position),
							"checksum mismatch");
}

size_t
envelope_get_size(const Runtime *runtime, Serializer serialize, const void *object)
{
	Codec codec = {.runtime = runtime, .size = SIZE_MAX, .position = HEADER_SIZE};

	serialize(&codec, (void *) object);
	return codec.position + WORD_SIZE;
}

const char *
envelope_encode(const Runtime *runtime, WeightsKind kind, Serializer serialize, const void *object,
				void *bytes, size_t size)
{
	Codec codec = {.runtime = runtime, .bytes = bytes, .size = size};
	int stored_kind = (int) kind;

	serialize_header(&codec, &stored_kind);
	serialize(&codec, (void *) object);
	serialize_checksum(&codec);
	return codec.error_message;
}

const char *
envelope_open(const Runtime *runtime, const void *bytes, size_t size, WeightsKind *kind)
{
	Codec codec = {
		.runtime = runtime, .is_reading = true, .bytes = (unsigned char *) bytes, .size = size};
	int stored_kind = 0;

	serialize_header(&codec, &stored_kind);
	serialize_checksum(&codec);
	*kind = (WeightsKind) stored_kind;
	return codec.error_message;
}

int
envelope_get_format(const void *bytes)
{
	/* The low byte of the second little-endian word. */
	return ((const unsigned char *) bytes)[WORD_SIZE];
}

const char *
envelope_decode(const Runtime *runtime, Serializer serialize, void *object, const void *bytes,
				size_t size)
{
	Codec codec = {.runtime = runtime,
				   .is_reading = true,
				   .format = envelope_get_format(bytes),
				   .bytes = (unsigned char *) bytes,
				   .size = size - WORD_SIZE,
				   .position = HEADER_SIZE};

	serialize(&codec, object);
	codec_check(&codec, codec.position == codec.size, "trailing bytes after the last field");
	return codec.error_message;
}
