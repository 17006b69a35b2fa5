/*
 * server_compat.h
 *		One interface to the server functions that differ between PostgreSQL versions.
 */
#ifndef FLOOD_SERVER_COMPAT_H
#define FLOOD_SERVER_COMPAT_H

#include "executor/execdesc.h"
#include "nodes/parsenodes.h"
#include "utils/date.h"
#include "utils/jsonb.h"
#include "utils/resowner.h"

#if PG_VERSION_NUM < 190000
typedef struct JsonbInState
{
	JsonbValue *result; /* once the outermost container has ended */
	JsonbParseState *parseState;
} JsonbInState;

#define TupleDescFinalize(columns) ((void) (columns))
#endif

extern void compat_push_jsonb(JsonbInState *state, JsonbIteratorToken token, JsonbValue *value);

/* A date beyond the range of timestamps becomes an infinite one. */
extern Timestamp compat_date_to_timestamp(DateADT date);

extern bool compat_uses_temporary_object(Query *query);
extern PlannedStmt *compat_plan_query(Query *query, const char *sql, int cursor_options);
extern void compat_run_executor(QueryDesc *query_desc);

/* Makes the transaction read-only for a while. Scopes may nest. */
typedef struct ReadOnlyScope
{
	bool was_read_only;
	ResourceOwner subtransaction_owner; /* NULL if the scope has no subtransaction */
} ReadOnlyScope;

extern ReadOnlyScope compat_begin_read_only(void);

/* If has_failed, the caller must have flushed the error, and must rethrow it. */
extern void compat_end_read_only(ReadOnlyScope scope, bool has_failed);

#endif
