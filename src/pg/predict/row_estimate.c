/*
 * row_estimate.c
 *		The planner's row estimates for the table functions that forecast with a stored model.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_proc.h"
#include "funcapi.h"
#include "nodes/supportnodes.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "pg/catalog/model_lookup.h"
#include "pg/time/time_grid.h"

/* A call whose arguments are in positional order, with the defaults filled in. */
typedef struct PlannedCall
{
	PlannerInfo *root;
	const List *arguments;
	int name_count;
	char **names; /* of the arguments, then of the result columns */
} PlannedCall;

static PlannedCall
describe_call(PlannerInfo *root, const FuncExpr *expression)
{
	HeapTuple function = SearchSysCache1(PROCOID, ObjectIdGetDatum(expression->funcid));
	PlannedCall call = {.root = root};
	Oid *types;
	char *modes;

	if (!HeapTupleIsValid(function))
		elog(ERROR, "cache lookup failed for function %u", expression->funcid);
	call.arguments =
		expand_function_arguments(expression->args, false, expression->funcresulttype, function);
	call.name_count = get_func_arg_info(function, &types, &call.names, &modes);
	ReleaseSysCache(function);
	return call;
}

/* Returns the index of the argument or result column with that name, or -1. */
static int
find_name(const PlannedCall *call, const char *name)
{
	for (int i = 0; i < call->name_count; i++)
		if (strcmp(call->names[i], name) == 0)
			return i;
	return -1;
}

/* Returns the argument's value, or NULL if the function lacks it or it is not a constant. */
static const Const *
evaluate_argument(const PlannedCall *call, const char *name)
{
	int index = find_name(call, name);

	if (index < 0)
		return NULL;

	Node *value = estimate_expression_value(call->root, list_nth(call->arguments, index));

	return IsA(value, Const) ? (const Const *) value : NULL;
}

static bool
has_value(const Const *argument)
{
	return argument != NULL && !argument->constisnull;
}

static bool
is_null_constant(const Const *argument)
{
	return argument != NULL && argument->constisnull;
}

/*
 * Returns the number of issue times of all series. A series is assumed to have grown by the time
 * since the model was created or, if the hindcast starts at the end of training, up to the present.
 */
static double
estimate_hindcast_issues(const Model *model, const Const *since, const Const *as_of)
{
	const Forecaster *forecaster = model->forecaster;
	const TimeGrid *time_grid = time_grid_create(&forecaster->schema);
	int64 now = timestamptz_floor_step(time_grid, GetCurrentStatementStartTimestamp());
	int64 training_end = forecaster_get_last_step(forecaster);
	int64 first_step =
		has_value(since) ? timestamptz_ceil_step(time_grid, DatumGetTimestampTz(since->constvalue))
						 : -MAX_STEP_INDEX;
	int64 last_step = training_end + now - timestamptz_floor_step(time_grid, model->created_at);
	double issue_count = 0;

	if (first_step >= training_end || !TIMESTAMP_IS_NOEND(model->until))
		last_step = now;
	last_step = Max(Min(last_step, now), training_end);
	if (has_value(as_of))
		last_step = Min(last_step,
						timestamptz_floor_step(time_grid, DatumGetTimestampTz(as_of->constvalue)));
	for (int i = 0; i < forecaster->series_count; i++)
		issue_count += (double) Max(
			last_step - Max(first_step, forecaster->trained_series[i].first_step) + 1, 1);
	return issue_count;
}

static double
estimate_rows(const PlannedCall *call, const Model *model)
{
	const Const *since = evaluate_argument(call, "since");
	const Const *quantiles = evaluate_argument(call, "quantiles");
	const Const *path_count = evaluate_argument(call, "path_count");
	double row_count =
		is_null_constant(since)
			? model->forecaster->series_count
			: estimate_hindcast_issues(model, since, evaluate_argument(call, "as_of"));

	if (!is_null_constant(evaluate_argument(call, "series")))
		row_count /= model->forecaster->series_count;
	if (find_name(call, "lead") >= 0)
		row_count *= model->forecaster->horizon;
	if (has_value(path_count))
		row_count *= DatumGetInt32(path_count->constvalue);
	if (has_value(quantiles))
	{
		ArrayType *array = DatumGetArrayTypeP(quantiles->constvalue);

		row_count *= ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array));
	}
	return clamp_row_est(row_count);
}

/*
 * The support function. The default estimate remains if the model is not a constant, or if the
 * current user cannot use it: EXPLAIN must not reveal its size.
 */
PG_FUNCTION_INFO_V1(flood_estimate_rows);
Datum
flood_estimate_rows(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestRows) || request->root == NULL || request->node == NULL ||
		!IsA(request->node, FuncExpr) || !ActiveSnapshotSet())
		PG_RETURN_POINTER(NULL);

	PlannedCall call = describe_call(request->root, (const FuncExpr *) request->node);
	const Const *name = evaluate_argument(&call, "model");

	if (!has_value(name) || !access_can_forecast(TextDatumGetCString(name->constvalue)))
		PG_RETURN_POINTER(NULL);

	/* Deleting the context releases the model's cache entry, which execution then reuses. */
	MemoryContext model_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood estimate", ALLOCSET_DEFAULT_SIZES);
	MemoryContext planner_context = MemoryContextSwitchTo(model_context);
	const Model *model = model_open(TextDatumGetCString(name->constvalue), ACCESS_FORECAST);

	MemoryContextSwitchTo(planner_context);
	request->rows = estimate_rows(&call, model);
	MemoryContextDelete(model_context);
	PG_RETURN_POINTER(request);
}
