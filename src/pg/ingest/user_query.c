/*
 * user_query.c
 *		Validating and running a user's SELECT, read-only and with the correct role's privileges.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "tcop/tcopprot.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "pg/common/server_compat.h"
#include "pg/common/settings.h"
#include "pg/common/snapshot.h"
#include "pg/ingest/user_query.h"

/* A stack of the running queries, innermost first. */
typedef struct QueryFrame
{
	const UserQuery *query;
	const struct QueryFrame *outer;
} QueryFrame;

typedef struct RowScan
{
	DestReceiver receiver;
	const char *sql;
	TupleDesc expected; /* NULL when the rows may be of any type */
	ReceiveRow receive;
	void *argument;
	MemoryContext row_context;
} RowScan;

typedef struct SafetyCheck
{
	const char *sql;
	bool is_parallel_safe;
} SafetyCheck;

const char *const query_purpose_names[] = {[QUERY_MAIN] = "query", [QUERY_WEATHER] = "weather"};

static const QueryFrame *current_frame;

static void
apply_stored_settings(const UserQuery *query)
{
	const QuerySpec *spec = &query->spec;

	settings_apply(query->setting_changes);
	settings_set_local("search_path", spec->search_path);
	settings_set_local("TimeZone", spec->time_zone);
	settings_set_local("DateStyle", spec->date_style);

	/* Notices, debug_print_plan and a parallel worker's activity would reveal the query text. */
	if (spec->is_redacted)
	{
		settings_set_local("client_min_messages", "error");
		settings_set_local("max_parallel_workers_per_gather", "0");
	}
}

/*
 * Whether error is a cancellation, a rollback or a lack of resources, which reveal nothing of the
 * query.
 */
static bool
is_caused_by_server(const ErrorData *error)
{
	int category = ERRCODE_TO_CATEGORY(error->sqlerrcode);

	return category == ERRCODE_OPERATOR_INTERVENTION || category == ERRCODE_TRANSACTION_ROLLBACK ||
		   category == ERRCODE_INSUFFICIENT_RESOURCES;
}

/* Rethrows error: redacted for a grantee, or else with the model name added. */
static void
rethrow_for_model(const QuerySpec *spec, ErrorData *error)
{
	if (spec->is_redacted && is_caused_by_server(error))
		ereport(ERROR, errcode(error->sqlerrcode), errmsg_internal("%s", error->message));
	if (spec->is_redacted)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("could not read the stored %s of model \"%s\"",
					   query_purpose_names[spec->purpose], spec->model),
				errhint("The model's owner can see why by making the same call."));

	/* An object that the query reads was dropped or renamed, or a privilege on it was revoked. */
	if (spec->is_stored &&
		ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
	{
		error->message = psprintf("could not read the stored %s of model \"%s\": %s",
								  query_purpose_names[spec->purpose], spec->model, error->message);
		error->internalquery = NULL;
		error->internalpos = 0;
		if (error->hint == NULL)
			error->hint = psprintf("Restore the objects and privileges that it needs, or call "
								   "flood_alter(model, %s => ...).",
								   query_purpose_names[spec->purpose]);
	}
	else if (error->sqlerrcode == ERRCODE_INSUFFICIENT_PRIVILEGE && error->detail == NULL &&
			 spec->model != NULL)
		error->detail = psprintf("The %s of model \"%s\" runs with its owner's privileges.",
								 query_purpose_names[spec->purpose], spec->model);
	ReThrowError(error);
}

void
query_run_in_context(const UserQuery *query, void (*work)(void *), void *argument)
{
	if (current_frame != NULL && current_frame->query == query)
	{
		work(argument);
		return;
	}

	const QuerySpec *spec = &query->spec;
	MemoryContext context = CurrentMemoryContext;
	QueryFrame frame = {query, current_frame};
	Oid saved_user;
	int security_context;

	check_stack_depth();
	GetUserIdAndSecContext(&saved_user, &security_context);

	/* After an error, the abort restores the user and the settings. */
	int nest_level = NewGUCNestLevel();

	if (spec->model != NULL)
	{
		query_reject_recursion(spec->model);
		SetUserIdAndSecContext(spec->owner, security_context | SECURITY_LOCAL_USERID_CHANGE |
												SECURITY_RESTRICTED_OPERATION);
		apply_stored_settings(query);
	}

	ReadOnlyScope read_only = compat_begin_read_only();

	PG_TRY();
	{
		current_frame = &frame;
		work(argument);
	}
	PG_CATCH();
	{
		current_frame = frame.outer;
		MemoryContextSwitchTo(context);

		ErrorData *error = CopyErrorData();

		FlushErrorState();
		compat_end_read_only(read_only, true);
		rethrow_for_model(spec, error);
	}
	PG_END_TRY();
	current_frame = frame.outer;
	compat_end_read_only(read_only, false);
	AtEOXact_GUC(false, nest_level);
	SetUserIdAndSecContext(saved_user, security_context);
}

Oid
query_get_running_owner(void)
{
	for (const QueryFrame *frame = current_frame; frame != NULL; frame = frame->outer)
		if (frame->query->spec.model != NULL)
			return frame->query->spec.owner;
	return InvalidOid;
}

void
query_reject_recursion(const char *model)
{
	for (const QueryFrame *frame = current_frame; frame != NULL; frame = frame->outer)
		if (frame->query->spec.model != NULL && strcmp(frame->query->spec.model, model) == 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_RECURSION),
					errmsg("the %s of model \"%s\" calls that same model",
						   query_purpose_names[frame->query->spec.purpose], model),
					errhint("Store its forecasts in a table, and read that."));
}

/* Makes the error position refer to the query text instead of the calling statement. */
static void
relocate_error_position(void *text)
{
	int position = geterrposition();

	if (position > 0)
	{
		errposition(0);
		internalerrposition(position);
		internalerrquery(text);
	}
}

static void
check_read_only_select(const UserQuery *query, bool condition, const char *detail)
{
	if (!condition)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be one read-only SELECT", query_purpose_names[query->spec.purpose]),
				errdetail_internal("%s", detail));
}

static void
analyze_query(void *argument)
{
	UserQuery *query = argument;
	const char *text = query->spec.text;
	ErrorContextCallback callback = {error_context_stack, relocate_error_position,
									 unconstify(char *, text)};

	error_context_stack = &callback;
	List *statements = raw_parser(text, RAW_PARSE_DEFAULT);

	check_read_only_select(query, statements != NIL, "It is empty.");
	check_read_only_select(query, list_length(statements) == 1, "It has more than one statement.");
	RawStmt *statement = linitial_node(RawStmt, statements);

	check_read_only_select(query, IsA(statement->stmt, SelectStmt),
						   "It is another kind of statement.");
	Query *tree = parse_analyze_fixedparams(statement, text, NULL, 0, NULL);

	error_context_stack = callback.previous;
	check_read_only_select(query, tree->commandType == CMD_SELECT, "SELECT INTO creates a table.");
	check_read_only_select(query, !tree->hasModifyingCTE, "Its WITH clause changes data.");
	check_read_only_select(query, tree->rowMarks == NIL, "It locks rows.");

	/* stmt_len excludes a trailing semicolon, and the newline ends a trailing comment. */
	const char *start = text + Max(statement->stmt_location, 0);

	query->subquery =
		psprintf("(%s\n)", statement->stmt_len > 0 ? pnstrdup(start, statement->stmt_len) : start);
	query->tree = tree;
	query->columns = ExecCleanTypeFromTL(tree->targetList);
	query->reads_temporary_table = compat_uses_temporary_object(tree);

	/* If a table was dropped, a caller could substitute their own temporary view for it. */
	if (query->reads_temporary_table && query->spec.model != NULL &&
		query->spec.owner != GetOuterUserId())
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("only the owner of model \"%s\" can run its %s on a temporary table",
					   query->spec.model, query_purpose_names[query->spec.purpose]));
}

UserQuery *
query_open(const QuerySpec *spec)
{
	UserQuery *query = palloc0(sizeof(UserQuery));

	query->spec = *spec;
	if (spec->model != NULL)
		query->setting_changes = settings_resolve(spec->settings, spec->owner);
	query_run_in_context(query, analyze_query, query);
	return query;
}

/*
 * Names are resolved again for execution, and another session may have created a table since
 * query_open.
 */
static void
check_result_columns(DestReceiver *receiver, int operation, TupleDesc columns)
{
	TupleDesc expected = ((RowScan *) receiver)->expected;

	if (expected == NULL)
		return;

	bool is_matching = columns->natts == expected->natts;

	for (int i = 0; is_matching && i < columns->natts; i++)
		is_matching = TupleDescAttr(columns, i)->atttypid == TupleDescAttr(expected, i)->atttypid;
	if (!is_matching)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("the columns of a query changed while it was being read"));
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *receiver)
{
	RowScan *scan = (RowScan *) receiver;

	slot_getallattrs(row);

	MemoryContext executor_context = MemoryContextSwitchTo(scan->row_context);

	scan->receive(scan->argument, row);
	MemoryContextSwitchTo(executor_context);
	MemoryContextReset(scan->row_context);
	return true;
}

static void
finish_receiver(DestReceiver *receiver)
{
}

/* A position would refer to the generated statement, which the user never sees. */
static void
clear_error_position(void *unused)
{
	errposition(0);
}

PlannedStmt *
query_plan(const char *sql, int cursor_options)
{
	ErrorContextCallback callback = {error_context_stack, clear_error_position, NULL};

	error_context_stack = &callback;

	List *queries =
		pg_analyze_and_rewrite_fixedparams(linitial(pg_parse_query(sql)), sql, NULL, 0, NULL);
	Oid owner = query_get_running_owner();

	/* A parallel worker would show a policy the caller's "role" setting. */
	if (linitial_node(Query, queries)->hasRowSecurity && OidIsValid(owner) &&
		owner != GetCurrentRoleId())
		cursor_options &= ~CURSOR_OPT_PARALLEL_OK;

	PlannedStmt *plan = compat_plan_query(linitial(queries), sql, cursor_options);

	error_context_stack = callback.previous;
	return plan;
}

/*
 * Calls the executor as COPY does. Unlike SPI, that lets the snapshot be chosen after planning has
 * taken the locks, and keeps the generated statement out of error messages. Unlike a cursor, a
 * receiver copies no row and allows a parallel plan.
 */
static void
execute_scan(void *argument)
{
	RowScan *scan = argument;
	MemoryContext statement_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood scan", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(statement_context);
	PlannedStmt *plan = query_plan(scan->sql, IsInParallelMode() ? 0 : CURSOR_OPT_PARALLEL_OK);

	scan->receiver = (DestReceiver){.receiveSlot = receive_row,
									.rStartup = check_result_columns,
									.rShutdown = finish_receiver,
									.rDestroy = finish_receiver,
									.mydest = DestTuplestore};
	scan->row_context =
		AllocSetContextCreate(statement_context, "pg_flood row", ALLOCSET_DEFAULT_SIZES);
	snapshot_push_for_plan(plan);

	QueryDesc *query_desc = CreateQueryDesc(plan, scan->sql, GetActiveSnapshot(), InvalidSnapshot,
											&scan->receiver, NULL, NULL, 0);

	ExecutorStart(query_desc, 0);
	compat_run_executor(query_desc);
	ExecutorFinish(query_desc);
	ExecutorEnd(query_desc);
	FreeQueryDesc(query_desc);
	PopActiveSnapshot();
	MemoryContextSwitchTo(caller_context);
	MemoryContextDelete(statement_context);
}

void
query_scan(const UserQuery *query, const char *sql, ReceiveRow receive, void *argument)
{
	RowScan scan = {.sql = sql, .receive = receive, .argument = argument};

	query_run_in_context(query, execute_scan, &scan);
}

static char *
build_select_sql(const UserQuery *query, const char *condition)
{
	return psprintf("SELECT * FROM %s AS q WHERE %s", query->subquery, condition);
}

void
query_scan_where(const UserQuery *query, const char *condition, ReceiveRow receive, void *argument)
{
	RowScan scan = {.sql = build_select_sql(query, condition),
					.expected = query->columns,
					.receive = receive,
					.argument = argument};

	query_run_in_context(query, execute_scan, &scan);
}

/* The planner checks safety only if workers are allowed, and a plan with a Gather node is unsafe.
 */
static void
check_parallel_safety(void *argument)
{
	SafetyCheck *check = argument;

	settings_set_local("max_parallel_workers_per_gather", "1");
	settings_set_local("parallel_setup_cost", "1e30");
	settings_set_local(PG_VERSION_NUM >= 160000 ? "debug_parallel_query" : "force_parallel_mode",
					   "off");
	check->is_parallel_safe =
		query_plan(check->sql, CURSOR_OPT_PARALLEL_OK)->planTree->parallel_safe;
}

bool
query_is_parallel_safe(const UserQuery *query, const char *condition)
{
	SafetyCheck check = {build_select_sql(query, condition)};

	query_run_in_context(query, check_parallel_safety, &check);
	return check.is_parallel_safe;
}
