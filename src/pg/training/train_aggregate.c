/*
 * train_aggregate.c
 *		flood_weights: an aggregate that trains a forecaster for each group of rows.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/fmgroids.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "pg/catalog/return_levels.h"
#include "pg/common/arguments.h"
#include "pg/common/categories.h"
#include "pg/common/memory_limit.h"
#include "pg/common/weights_io.h"
#include "pg/ingest/dataset_loader.h"
#include "pg/ingest/schema_builder.h"
#include "pg/training/train.h"

#define MAX_CONTEXT_ROW_BYTES 200

enum
{
	ARG_STATE,
	ARG_OBSERVATION,
	ARG_TARGET,
	ARG_OPTIONS,
	ARG_COUNT
};

typedef struct GroupState
{
	/* The executor may call the final function twice, so weights outlives work_context. */
	bytea *weights;
	MemoryContext work_context;

	NullableDatum arguments[ARG_COUNT]; /* the first row's target and options */
	TrainingRequest job;
	const Interval *step;
	DatasetLoader *loader;

	/* With categorical inputs, copies of the rows are kept until all categories are known. */
	CategoryCollector *collector;
	List *deferred_rows;

	TupleDesc columns;
	const char *first_row; /* for errors: an aggregate cannot access its group's key */
	Datum *values;
	bool *nulls;
} GroupState;

static const Interval *
parse_step(const char *step)
{
	if (step == NULL)
		return NULL;
	return DatumGetIntervalP(DirectFunctionCall3(interval_in, CStringGetDatum(step),
												 ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1)));
}

static TupleDesc
get_row_columns(HeapTupleHeader row)
{
	return lookup_rowtype_tupdesc_copy(HeapTupleHeaderGetTypeId(row),
									   HeapTupleHeaderGetTypMod(row));
}

static void
begin_load(GroupState *state, FunctionCallInfo fcinfo)
{
	Jsonb *options = PG_NARGS() > ARG_OPTIONS && !PG_ARGISNULL(ARG_OPTIONS)
						 ? PG_GETARG_JSONB_P_COPY(ARG_OPTIONS)
						 : NULL;
	AggregateOptions aggregate_options;

	argument_reject_null(PG_ARGISNULL(ARG_TARGET), "target");
	state->job.options = options_parse_aggregate(options, &aggregate_options);
	state->job.description = "of one group";
	state->job.horizon = aggregate_options.horizon;

	ColumnChoice choice = {argument_get_text(fcinfo, ARG_TARGET), aggregate_options.series_column,
						   aggregate_options.time_column, aggregate_options.known_ahead};

	state->job.schema = build_schema(state->columns, &choice, &state->job.options, "observation");
	state->step = parse_step(aggregate_options.step);
	state->collector = category_collector_create(state->job.schema, state->columns);
	if (state->collector == NULL)
		state->loader = dataset_loader_begin(state->columns, state->job.schema, state->step);
}

static GroupState *
create_group_state(FunctionCallInfo fcinfo, HeapTupleHeader row)
{
	MemoryContext aggregate_context;

	if (!AggCheckCallContext(fcinfo, &aggregate_context))
		elog(ERROR, "flood_weights_add was called outside an aggregate");

	GroupState *state = MemoryContextAllocZero(aggregate_context, sizeof(GroupState));

	state->work_context =
		AllocSetContextCreate(aggregate_context, "pg_flood group", ALLOCSET_DEFAULT_SIZES);

	MemoryContext caller_context = MemoryContextSwitchTo(state->work_context);

	for (int i = ARG_TARGET; i < PG_NARGS(); i++)
	{
		state->arguments[i] = fcinfo->args[i];
		if (!PG_ARGISNULL(i))
			state->arguments[i].value = PointerGetDatum(PG_DETOAST_DATUM_COPY(PG_GETARG_DATUM(i)));
	}
	state->columns = get_row_columns(row);
	state->first_row = OidOutputFunctionCall(F_RECORD_OUT, PointerGetDatum(row));
	state->values = palloc(sizeof(Datum) * state->columns->natts);
	state->nulls = palloc(sizeof(bool) * state->columns->natts);
	begin_load(state, fcinfo);
	MemoryContextSwitchTo(caller_context);
	return state;
}

static void
require_same_arguments(const GroupState *state, FunctionCallInfo fcinfo)
{
	for (int i = ARG_TARGET; i < PG_NARGS(); i++)
		if (PG_ARGISNULL(i) != state->arguments[i].isnull ||
			(!PG_ARGISNULL(i) &&
			 !datum_image_eq(PG_GETARG_DATUM(i), state->arguments[i].value, false, -1)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("target and options must be the same in all rows of a group"));
}

/*
 * Returns the descriptor of row. Its row type may differ from the first row's, but its column names
 * and types must not.
 */
static TupleDesc
require_matching_columns(const GroupState *state, HeapTupleHeader row)
{
	TupleDesc first = state->columns;

	if (HeapTupleHeaderGetTypeId(row) == first->tdtypeid &&
		HeapTupleHeaderGetTypMod(row) == first->tdtypmod)
		return first;

	TupleDesc columns = get_row_columns(row);
	bool is_matching = columns->natts == first->natts;

	for (int i = 0; is_matching && i < first->natts; i++)
		is_matching = TupleDescAttr(columns, i)->atttypid == TupleDescAttr(first, i)->atttypid &&
					  namestrcmp(&TupleDescAttr(columns, i)->attname,
								 NameStr(TupleDescAttr(first, i)->attname)) == 0;
	if (!is_matching)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the observations of a group must all have the same columns"));
	return columns;
}

static void
deform_row(GroupState *state, HeapTupleHeader row)
{
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(row), .t_data = row};

	heap_deform_tuple(&tuple, require_matching_columns(state, row), state->values, state->nulls);
}

static void
defer_row(GroupState *state, HeapTupleHeader row)
{
	size_t size = HeapTupleHeaderGetDatumLength(row);

	category_collector_add(state->collector, state->values, state->nulls);

	MemoryContext caller_context = MemoryContextSwitchTo(state->work_context);

	state->deferred_rows =
		lappend(state->deferred_rows, memcpy(memory_resize(NULL, size, 1), row, size));
	MemoryContextSwitchTo(caller_context);
}

static void
load_deferred_rows(GroupState *state)
{
	ListCell *cell;

	category_collector_finish(state->collector);
	state->loader = dataset_loader_begin(state->columns, state->job.schema, state->step);

	MemoryContext row_context =
		AllocSetContextCreate(state->work_context, "pg_flood row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller_context = MemoryContextSwitchTo(row_context);

	foreach (cell, state->deferred_rows)
	{
		CHECK_FOR_INTERRUPTS();
		deform_row(state, lfirst(cell));
		dataset_loader_add(state->loader, state->values, state->nulls);
		memory_release(lfirst(cell));
		MemoryContextReset(row_context);
	}
	MemoryContextSwitchTo(caller_context);
}

PG_FUNCTION_INFO_V1(flood_weights_add);
Datum
flood_weights_add(PG_FUNCTION_ARGS)
{
	GroupState *state =
		PG_ARGISNULL(ARG_STATE) ? NULL : (GroupState *) PG_GETARG_POINTER(ARG_STATE);

	if (!PG_ARGISNULL(ARG_OBSERVATION))
	{
		HeapTupleHeader row = PG_GETARG_HEAPTUPLEHEADER(ARG_OBSERVATION);

		if (state == NULL)
			state = create_group_state(fcinfo, row);
		require_same_arguments(state, fcinfo);
		deform_row(state, row);
		if (state->collector != NULL)
			defer_row(state, row);
		else
			dataset_loader_add(state->loader, state->values, state->nulls);
	}
	fcinfo->isnull = state == NULL;
	PG_RETURN_POINTER(state);
}

static void
add_group_context(void *argument)
{
	const char *row = ((const GroupState *) argument)->first_row;

	errcontext("flood_weights for the group of row %.*s",
			   pg_mbcliplen(row, (int) strlen(row), MAX_CONTEXT_ROW_BYTES), row);
}

PG_FUNCTION_INFO_V1(flood_weights_final);
Datum
flood_weights_final(PG_FUNCTION_ARGS)
{
	GroupState *state = (GroupState *) PG_GETARG_POINTER(ARG_STATE);

	if (state->weights == NULL)
	{
		MemoryContext caller_context = MemoryContextSwitchTo(state->work_context);
		ErrorContextCallback callback = {error_context_stack, add_group_context, state};

		error_context_stack = &callback;
		if (state->collector != NULL)
			load_deferred_rows(state);
		state->job.data = dataset_loader_finish(state->loader);
		train_run(&state->job);
		error_context_stack = callback.previous;
		return_levels_update_defaults(state->job.training.model, state->job.data, NULL);

		bytea *weights = weights_from_forecaster(state->job.training.model);

		MemoryContextSwitchTo(MemoryContextGetParent(state->work_context));
		state->weights = DatumGetByteaPCopy(PointerGetDatum(weights));
		MemoryContextSwitchTo(caller_context);
		MemoryContextDelete(state->work_context);
	}
	PG_RETURN_BYTEA_P(state->weights);
}
