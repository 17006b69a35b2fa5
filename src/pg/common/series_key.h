/*
 * series_key.h
 *		Converting a key column of any type to text that is independent of the session's settings.
 */
#ifndef FLOOD_SERIES_KEY_H
#define FLOOD_SERIES_KEY_H

#include "fmgr.h"

#include "pg/common/column_lookup.h"

typedef struct SeriesKey
{
	Field field;
	int16 length;
	bool is_by_value;
	Oid collation;
	bool is_string;
	bool is_canonical; /* equal values have the same text */
	bool depends_on_settings;
	FmgrInfo output;
	Datum last_value;
	char *last_text;

	/* If set, maps the text of value to the text that series_key_read returns. */
	const char *(*resolve)(const struct SeriesKey *key, Datum value, const char *text);
	void *resolver_state;
} SeriesKey;

extern void series_key_open(SeriesKey *key, TupleDesc columns, const char *name);

/*
 * Returns the row's key as text, valid until the next call: "" if the column is absent, and NULL if
 * the value is NULL.
 */
extern const char *series_key_read(SeriesKey *key, const Datum *values, const bool *nulls);

/*
 * Converts text to a value of the column's type; invalid text is an error. typmod identifies the
 * row type of an anonymous record.
 */
extern Datum series_key_parse(const SeriesKey *key, const char *text, int32 typmod);

/* Returns what series_key_read would for the value parsed from text. Invalid text is an error. */
extern const char *series_key_normalize(SeriesKey *key, const char *text);

#endif
