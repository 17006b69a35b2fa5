/*
 * codec.h
 *		Little-endian serialization of stored weights. One function reads and writes each struct.
 *
 * The first failed check sets error_message, after which nothing is read or allocated: integers are
 * set to their minimum, text and lists to empty, and arrays to NULL. A serializer therefore needs
 * to test codec_is_valid only before it uses a decoded value as an index. Writing runs the same
 * checks and does not modify the object.
 */
#ifndef FLOOD_CODEC_H
#define FLOOD_CODEC_H

#include <stdbool.h>

#include "math/runtime.h"

/* The format version that is written. All earlier versions are readable. */
#define WEIGHTS_FORMAT 2
#define MAX_WEIGHTS_SIZE ((size_t) 256 << 20)

/* These values are stored in weights. */
typedef enum WeightsKind
{
	WEIGHTS_FORECASTER,
	WEIGHTS_MLP,
	WEIGHTS_PERCEPTRON,
	WEIGHTS_ADALINE,
	WEIGHTS_PCA,
	WEIGHTS_SOM
} WeightsKind;

typedef struct Codec
{
	const Runtime *runtime;
	bool is_reading;
	int format;                /* envelope version; 0 without an envelope, for WEIGHTS_FORMAT */
	const char *error_message; /* NULL, or a clause such as "checksum mismatch" */

	unsigned char *bytes; /* NULL while the size is being measured */
	size_t size;
	size_t position;
} Codec;

typedef void (*Serializer)(Codec *codec, void *object);

static inline bool
codec_is_valid(const Codec *codec)
{
	return codec->error_message == NULL;
}

/* Whether the data includes the fields introduced in version format. */
static inline bool
codec_has_format(const Codec *codec, int format)
{
	return codec->format == 0 || codec->format >= format;
}

/* Records error_message if condition is false and no error is set. Returns codec_is_valid. */
extern bool codec_check(Codec *codec, bool condition, const char *error_message);

/* Checks that count * stored_size bytes remain in the buffer. Returns codec_is_valid. */
extern bool codec_check_remaining(Codec *codec, size_t count, size_t stored_size);

/* Bounds are inclusive. Stored sizes: int 4, int64 8, bool 1, double 8, float 4, text 4 or more. */
extern void codec_int(Codec *codec, int *value, int min, int max);
extern void codec_int64(Codec *codec, int64_t *value, int64_t min, int64_t max);
extern void codec_bool(Codec *codec, bool *value);
extern void codec_text(Codec *codec, const char **text);

/* Unvalidated and in native byte order: for interprocess transfer, never for stored weights. */
extern void codec_raw(Codec *codec, void *bytes, size_t size);

/* All values must be finite. */
extern void codec_double(Codec *codec, double *value);
extern void codec_floats(Codec *codec, float *values, size_t count);

/* Like the above, but these allocate *values when reading. */
extern void codec_float_array(Codec *codec, float **values, size_t count);
extern void codec_double_array(Codec *codec, double **values, size_t count);

/*
 * Returns the storage for an array whose items the caller then serializes: zeroed memory when
 * reading, items when writing. Each item must occupy at least stored_size bytes of the weights.
 */
extern void *codec_array(Codec *codec, void *items, size_t count, size_t item_size,
						 size_t stored_size);

/* Serializes *count, then acts as codec_array. When reading, any error sets *count to 0. */
extern void *codec_list(Codec *codec, void *items, int *count, int min, int max, size_t item_size,
						size_t stored_size);

/* Returns the size of the whole envelope in bytes, which may exceed MAX_WEIGHTS_SIZE. */
extern size_t envelope_get_size(const Runtime *runtime, Serializer serialize, const void *object);

/* envelope_encode, envelope_open and envelope_decode return NULL or an error message. */
extern const char *envelope_encode(const Runtime *runtime, WeightsKind kind, Serializer serialize,
								   const void *object, void *bytes, size_t size);

/* Checks the magic number, format, length and checksum. */
extern const char *envelope_open(const Runtime *runtime, const void *bytes, size_t size,
								 WeightsKind *kind);

/* Returns the format version of an envelope that envelope_open accepted. */
extern int envelope_get_format(const void *bytes);

/* Reads an envelope that envelope_open accepted into a zeroed object. */
extern const char *envelope_decode(const Runtime *runtime, Serializer serialize, void *object,
								   const void *bytes, size_t size);

#endif
