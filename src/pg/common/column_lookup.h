/*
 * column_lookup.h
 *		Finding columns in a row type by name.
 */
#ifndef FLOOD_COLUMN_LOOKUP_H
#define FLOOD_COLUMN_LOOKUP_H

#include "access/tupdesc.h"

typedef struct Field
{
	int index; /* zero-based; -1 if the row type has no such column */
	Oid type;  /* for a domain, its base type */
} Field;

/* Finds the column called name; index is -1 if there is none. A duplicate name is an error. */
extern Field columns_find(TupleDesc columns, const char *name);

/*
 * Like columns_find, but a missing column or one of the wrong type is an error. input_label names
 * the rows in the message, for example "query".
 */
extern Field columns_require(TupleDesc columns, const char *name, const char *input_label);
extern Field columns_require_time(TupleDesc columns, const char *name, const char *input_label);
extern Field columns_require_number(TupleDesc columns, const char *name, const char *input_label);

/* Returns a hint that lists the expressions that convert the numeric column name to a time. */
extern char *columns_format_time_hint(const char *name);

extern bool columns_is_time(Oid type);

/* Whether one of the words in name, in any letter case, is in the NULL-terminated array words. */
extern bool columns_name_has_word(const char *name, const char *const *words);

#endif
