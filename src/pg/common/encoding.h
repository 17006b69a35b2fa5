/*
 * encoding.h
 *		Converting bytes of any server encoding to valid text, without ever raising an error.
 */
#ifndef FLOOD_ENCODING_H
#define FLOOD_ENCODING_H

extern bool encoding_is_valid(const char *bytes, int encoding);

/* Returns bytes in the database's encoding, or NULL if encoding_convert would need an escape. */
extern const char *encoding_try_convert(const char *bytes, int source_encoding);

/*
 * Returns bytes in the database's encoding. A byte that is invalid in source_encoding, or is part
 * of a character that the database lacks, becomes an escape such as \xF4, so distinct inputs stay
 * distinct. SQL_ASCII on either side means no conversion.
 */
extern char *encoding_convert(const char *bytes, int source_encoding);

#endif
