/*
 * encoding.c
 *		Converting bytes of any server encoding to valid text, without ever raising an error.
 */
#include "postgres.h"

#include "catalog/pg_conversion.h"
#include "catalog/pg_namespace.h"
#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"

#include "pg/common/encoding.h"

bool
encoding_is_valid(const char *bytes, int encoding)
{
	return pg_verify_mbstr(encoding, bytes, (int) strlen(bytes), true);
}

/*
 * Returns NULL if bytes is NULL, is invalid in source_encoding, or has no equivalent in
 * target_encoding.
 */
static const char *
convert_exactly(const char *bytes, int source_encoding, int target_encoding)
{
	if (bytes == NULL || !encoding_is_valid(bytes, source_encoding))
		return NULL;
	if (source_encoding == target_encoding)
		return bytes;

	Oid conversion = FindDefaultConversion(PG_CATALOG_NAMESPACE, source_encoding, target_encoding);
	int length = (int) strlen(bytes);
	int capacity = length * MAX_CONVERSION_GROWTH + 1;
	char *result = palloc(capacity);

	if (!OidIsValid(conversion) ||
		pg_do_encoding_conversion_buf(conversion, source_encoding, target_encoding,
									  (unsigned char *) bytes, length, (unsigned char *) result,
									  capacity, true) != length)
		return NULL;
	return result;
}

/* Converts through UTF-8, since most pairs of encodings have no direct conversion. */
const char *
encoding_try_convert(const char *bytes, int source_encoding)
{
	int target_encoding = GetDatabaseEncoding();

	if (source_encoding == target_encoding || source_encoding == PG_SQL_ASCII ||
		target_encoding == PG_SQL_ASCII)
		return convert_exactly(bytes, target_encoding, target_encoding);
	return convert_exactly(convert_exactly(bytes, source_encoding, PG_UTF8), PG_UTF8,
						   target_encoding);
}

char *
encoding_convert(const char *bytes, int source_encoding)
{
	const char *converted = encoding_try_convert(bytes, source_encoding);
	StringInfoData text;

	if (converted != NULL)
		return pstrdup(converted);
	if (source_encoding == PG_SQL_ASCII)
		source_encoding = GetDatabaseEncoding();
	initStringInfo(&text);
	while (*bytes != '\0')
	{
		int length = pg_encoding_mblen_bounded(source_encoding, bytes);

		CHECK_FOR_INTERRUPTS();
		converted = encoding_try_convert(pnstrdup(bytes, length), source_encoding);
		if (converted != NULL)
			appendStringInfoString(&text, converted);
		else
			appendStringInfo(&text, "\\x%02X", (unsigned char) *bytes);
		bytes += converted != NULL ? length : 1;
	}
	return text.data;
}
