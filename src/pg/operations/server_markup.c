/*
 * server_markup.c
 *		Markup buffers that take text in the server's encoding, and return it as type text.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "pg/common/server_runtime.h"
#include "pg/operations/server_markup.h"

static const char *
convert_to_utf8(const char *text)
{
	return pg_server_to_any(text, (int) strlen(text), PG_UTF8);
}

Markup *
server_markup_create(void)
{
	Markup *markup = palloc(sizeof(Markup));

	*markup = (Markup){.runtime = &server_runtime, .to_utf8 = convert_to_utf8};
	return markup;
}

Datum
server_markup_to_text(const Markup *markup)
{
	if (markup->length > MaxAllocSize - VARHDRSZ)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("output document of %zu bytes exceeds the 1 GB limit of type text",
					   markup->length));
	return PointerGetDatum(cstring_to_text_with_len(markup->bytes, (int) markup->length));
}
