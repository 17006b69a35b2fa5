/*
 * user_query.h
 *		Validating and running a user's SELECT, read-only and with the correct role's privileges.
 */
#ifndef FLOOD_USER_QUERY_H
#define FLOOD_USER_QUERY_H

#include "executor/tuptable.h"
#include "nodes/parsenodes.h"
#include "nodes/plannodes.h"

typedef enum QueryPurpose
{
	QUERY_MAIN,
	QUERY_WEATHER
} QueryPurpose;

/* For each QueryPurpose, the name of its SQL argument, which is also the stored purpose. */
extern const char *const query_purpose_names[2];

typedef struct QuerySpec
{
	const char *text;
	QueryPurpose purpose;
	struct SeriesNames *series_names; /* needed to load rows by series */

	/* The remaining fields are zero for a query passed as an argument, which runs as the caller. */
	const char *model;
	Oid owner;
	const char *search_path;
	const char *time_zone;
	const char *date_style;
	const List *settings; /* other Settings of the author's session */
	bool is_stored;       /* read from the catalog, as opposed to about to be stored */
	bool is_redacted;     /* the caller may see neither the text nor its errors */
} QuerySpec;

typedef struct UserQuery
{
	QuerySpec spec;
	const char *subquery; /* the statement in parentheses, safe to put after FROM */
	const Query *tree;    /* analyzed, but not rewritten */
	TupleDesc columns;
	bool reads_temporary_table;
	const List *setting_changes; /* from settings_resolve */
} UserQuery;

/* Validates the query and determines its columns without running it. */
extern UserQuery *query_open(const QuerySpec *spec);

/*
 * Calls work(argument) in the current memory context and in the environment of query: read-only, as
 * its owner, with its settings, and with errors redacted if required. Calls may nest. work must
 * never evaluate one of the caller's expressions or convert times for the caller.
 */
extern void query_run_in_context(const UserQuery *query, void (*work)(void *), void *argument);

/* Plans one generated SELECT. Call it within query_run_in_context. */
extern PlannedStmt *query_plan(const char *sql, int cursor_options);

typedef void (*ReceiveRow)(void *argument, const TupleTableSlot *row);

/*
 * Runs sql, a SELECT built around query->subquery. Calls receive for each row with all its columns
 * deformed, in a memory context that is reset after the row.
 */
extern void query_scan(const UserQuery *query, const char *sql, ReceiveRow receive, void *argument);

/* Like query_scan, for the rows of query that satisfy condition, which is SQL over alias "q". */
extern void query_scan_where(const UserQuery *query, const char *condition, ReceiveRow receive,
							 void *argument);

/* Whether a parallel worker may run query_scan_where with this condition. */
extern bool query_is_parallel_safe(const UserQuery *query, const char *condition);

/* Returns the owner of the innermost running stored query, or InvalidOid. */
extern Oid query_get_running_owner(void);

/*
 * Raises an error if one of the stored queries of model is running. Call it when looking up a
 * model.
 */
extern void query_reject_recursion(const char *model);

#endif
