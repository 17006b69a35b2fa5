/*
 * server_compat.c
 *		One interface to the server functions that differ between PostgreSQL versions.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "executor/executor.h"
#include "parser/parse_relation.h"
#include "tcop/tcopprot.h"
#if PG_VERSION_NUM >= 190000
#include "nodes/miscnodes.h"
#endif

#include "pg/common/server_compat.h"

void
compat_push_jsonb(JsonbInState *state, JsonbIteratorToken token, JsonbValue *value)
{
#if PG_VERSION_NUM >= 190000
	pushJsonbValue(state, token, value);
#else
	state->result = pushJsonbValue(&state->parseState, token, value);
#endif
}

Timestamp
compat_date_to_timestamp(DateADT date)
{
#if PG_VERSION_NUM >= 190000
	ErrorSaveContext overflow = {T_ErrorSaveContext};

	return date2timestamp_safe(date, (Node *) &overflow);
#else
	int overflow;

	return date2timestamp_opt_overflow(date, &overflow);
#endif
}

bool
compat_uses_temporary_object(Query *query)
{
#if PG_VERSION_NUM >= 190000
	ObjectAddress object;

	return query_uses_temp_object(query, &object);
#else
	return isQueryUsingTempRelation(query);
#endif
}

PlannedStmt *
compat_plan_query(Query *query, const char *sql, int cursor_options)
{
#if PG_VERSION_NUM >= 190000
	return pg_plan_query(query, sql, cursor_options, NULL, NULL);
#else
	return pg_plan_query(query, sql, cursor_options, NULL);
#endif
}

void
compat_run_executor(QueryDesc *query_desc)
{
#if PG_VERSION_NUM >= 180000
	ExecutorRun(query_desc, ForwardScanDirection, 0);
#else
	ExecutorRun(query_desc, ForwardScanDirection, 0, true);
#endif
}

/*
 * From version 19 on, postgres_fdw makes its remote transactions read-only too, until the local
 * subtransaction ends. Resources stay with the caller's owner, since spill files outlive the scope.
 */
ReadOnlyScope
compat_begin_read_only(void)
{
	ReadOnlyScope scope = {.was_read_only = XactReadOnly};

	if (PG_VERSION_NUM >= 190000 && !XactReadOnly)
	{
		MemoryContext context = CurrentMemoryContext;
		ResourceOwner owner = CurrentResourceOwner;

		BeginInternalSubTransaction(NULL);
		scope.subtransaction_owner = CurrentResourceOwner;
		CurrentResourceOwner = owner;
		MemoryContextSwitchTo(context);
	}
	XactReadOnly = true;
	return scope;
}

void
compat_end_read_only(ReadOnlyScope scope, bool has_failed)
{
	if (scope.subtransaction_owner != NULL)
	{
		MemoryContext context = CurrentMemoryContext;
		ResourceOwner owner = CurrentResourceOwner;

		CurrentResourceOwner = scope.subtransaction_owner;
		if (has_failed)
			RollbackAndReleaseCurrentSubTransaction();
		else
			ReleaseCurrentSubTransaction();
		CurrentResourceOwner = owner;
		MemoryContextSwitchTo(context);
	}
	XactReadOnly = scope.was_read_only;
}
