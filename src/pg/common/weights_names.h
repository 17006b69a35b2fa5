/*
 * weights_names.h
 *		Converting the column and series names in a forecaster's weights to the database's encoding.
 */
#ifndef FLOOD_WEIGHTS_NAMES_H
#define FLOOD_WEIGHTS_NAMES_H

#include "lib/stringinfo.h"

#include "forecast/model/forecaster.h"

/*
 * Format 1 does not record the encoding of its names. The inferred encoding is the one under which
 * the most names occur in the database's column names or in the text that append_text adds.
 */
typedef struct EncodingHints
{
	void (*append_text)(StringInfo text, const void *argument); /* or NULL */
	const void *argument;
	bool is_import; /* if nothing matches, assume UTF-8 when all names are valid UTF-8 */
} EncodingHints;

/*
 * Converts the names in model in place. Bytes that cannot be converted become escapes, with a
 * warning. Returns NULL, or the reason why the weights are invalid.
 */
extern const char *weights_names_convert(Forecaster *model, EncodingHints evidence);

#endif
