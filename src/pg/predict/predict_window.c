/*
 * predict_window.c
 *		flood_predict and flood_probability as window functions.
 *
 * The calls that one WindowAgg node evaluates advance through the same rows together, so those with
 * the same model and observation arguments share one PartitionReader. A node is identified by its
 * partition memory context, whose reset also ends the sharing.
 *
 * Argument expressions are evaluated inside these calls, so they must never be fetched while the
 * current role is switched.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "lib/ilist.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/datum.h"
#include "utils/memutils.h"

#include "math/normal.h"
#include "pg/common/weights_io.h"
#include "pg/predict/partition_reader.h"
#include "pg/predict/predict_arguments.h"

enum
{
	ARG_MODEL,
	ARG_OBSERVATION = OBSERVATION_ARGUMENT,
	ARG_LEAD,
	ARG_QUANTILE,
	ARG_WITHIN = ARG_LEAD,
	ARG_THRESHOLD = ARG_QUANTILE
};

/* An open model and its reader, reused by later partitions with the same model argument. */
typedef struct ModelState
{
	bool is_by_name;
	struct varlena *key; /* the name or the weights */
	const Model *model;  /* NULL when given weights */
	const Forecaster *forecaster;
	const Level *level; /* opened when first needed */
	PartitionReader *reader;
	Exceedance *exceedances;
	MemoryContext context;
} ModelState;

/* The state of one call site in a query, kept in fn_extra. */
typedef struct CallSiteState
{
	const Node *observation;
	bool is_by_name;
	bool model_may_vary;
	bool may_share;
	ModelState *own_model_state;
	MemoryContext context; /* contains own_model_state */
	double quantile;       /* the last quantile requested, and its z-score */
	double z;
} CallSiteState;

/* The state of one call site in one partition. It is zero-initialized. */
typedef struct PartitionState
{
	ModelState *model_state;
	Datum model; /* as passed, possibly toasted; set only if model_may_vary */
	bool has_threshold;
	Threshold threshold;

	/* Set while this state is in shareable_partitions. */
	const CallSiteState *call_site;
	dlist_node link;
	MemoryContextCallback reset_callback;
} PartitionState;

/* The PartitionStates whose own ModelState other call sites may share. */
static dlist_head shareable_partitions = DLIST_STATIC_INIT(shareable_partitions);

static CallSiteState *
get_call_site(FunctionCallInfo fcinfo)
{
	FmgrInfo *function = fcinfo->flinfo;

	if (function->fn_extra == NULL)
	{
		const WindowFunc *expression = castNode(WindowFunc, function->fn_expr);
		Node *model = list_nth(expression->args, ARG_MODEL);
		Node *observation = list_nth(expression->args, ARG_OBSERVATION);
		CallSiteState *call_site = MemoryContextAllocZero(function->fn_mcxt, sizeof(CallSiteState));

		call_site->observation = observation;
		call_site->is_by_name = get_fn_expr_argtype(function, ARG_MODEL) == TEXTOID;
		call_site->model_may_vary = contain_var_clause(model) || contain_volatile_functions(model);
		call_site->may_share = !contain_volatile_functions(observation);
		call_site->context =
			AllocSetContextCreate(function->fn_mcxt, "pg_flood window", ALLOCSET_DEFAULT_SIZES);
		call_site->quantile = NAN;
		function->fn_extra = call_site;
	}
	return function->fn_extra;
}

static bool
is_same_model(const ModelState *model_state, const CallSiteState *call_site, Datum model)
{
	return model_state->is_by_name == call_site->is_by_name &&
		   datum_image_eq(PointerGetDatum(model_state->key), model, false, -1);
}

static ModelState *
open_model_state(const CallSiteState *call_site, Datum model)
{
	MemoryContextReset(call_site->context);

	MemoryContext old_context = MemoryContextSwitchTo(call_site->context);
	ModelState *model_state = palloc0(sizeof(ModelState));

	model_state->context = call_site->context;
	model_state->is_by_name = call_site->is_by_name;
	model_state->key = PG_DETOAST_DATUM_COPY(model);
	if (call_site->is_by_name)
		model_state->model = model_open(text_to_cstring(model_state->key), ACCESS_FORECAST);
	model_state->forecaster = call_site->is_by_name
								  ? model_state->model->forecaster
								  : weights_to_forecaster(model_state->key, (EncodingHints){0});
	model_state->reader = partition_reader_create(
		model_state->forecaster,
		call_site->is_by_name ? model_state->model->series_names
							  : series_names_create(model_state->forecaster, NULL),
		call_site->is_by_name && !model_state->model->is_owner);
	model_state->exceedances = palloc(sizeof(Exceedance) * model_state->forecaster->horizon);
	MemoryContextSwitchTo(old_context);
	return model_state;
}

static void
unregister_partition(void *partition)
{
	dlist_delete(&((PartitionState *) partition)->link);
}

static ModelState *
find_shared_model_state(PartitionState *partition, const CallSiteState *call_site, Datum model)
{
	dlist_iter iterator;

	dlist_foreach(iterator, &shareable_partitions)
	{
		PartitionState *other = dlist_container(PartitionState, link, iterator.cur);

		if (GetMemoryChunkContext(other) == GetMemoryChunkContext(partition) &&
			equal(other->call_site->observation, call_site->observation) &&
			is_same_model(other->model_state, call_site, model))
			return other->model_state;
	}
	return NULL;
}

static void
begin_partition(PartitionState *partition, CallSiteState *call_site, Datum model)
{
	MemoryContext partition_context = GetMemoryChunkContext(partition);

	if (call_site->model_may_vary)
	{
		MemoryContext old_context = MemoryContextSwitchTo(partition_context);

		partition->model = datumCopy(model, false, -1);
		MemoryContextSwitchTo(old_context);
	}
	partition->model_state =
		call_site->may_share ? find_shared_model_state(partition, call_site, model) : NULL;
	if (partition->model_state != NULL)
		return;

	if (call_site->own_model_state == NULL ||
		!is_same_model(call_site->own_model_state, call_site, model))
	{
		call_site->own_model_state = NULL;
		call_site->own_model_state = open_model_state(call_site, model);
	}
	partition->model_state = call_site->own_model_state;
	partition_reader_start(partition->model_state->reader);

	partition->call_site = call_site;
	partition->reset_callback =
		(MemoryContextCallback){.func = unregister_partition, .arg = partition};
	dlist_push_head(&shareable_partitions, &partition->link);
	MemoryContextRegisterResetCallback(partition_context, &partition->reset_callback);
}

/* Compares the raw datums first, to avoid detoasting the weights for every row. */
static void
check_same_model(const PartitionState *partition, const CallSiteState *call_site, Datum model)
{
	if (!datumIsEqual(partition->model, model, false, -1) &&
		!is_same_model(partition->model_state, call_site, model))
		ereport(
			ERROR, errcode(ERRCODE_WINDOWING_ERROR),
			errmsg("argument \"%s\" must be constant within a window partition",
				   call_site->is_by_name ? "model" : "weights"),
			errhint("Add the model to PARTITION BY, or call the function once for each model."));
}

/* Returns the forecast issued at the current row; NULL if there is none or the model is NULL. */
static const Forecast *
get_current_forecast(FunctionCallInfo fcinfo, PartitionState *partition)
{
	WindowObject window = PG_WINDOW_OBJECT();
	CallSiteState *call_site = get_call_site(fcinfo);
	bool isnull = false;

#if PG_VERSION_NUM >= 190000
	WinCheckAndInitializeNullTreatment(window, false, fcinfo);
#endif
	if (partition->model_state == NULL || call_site->model_may_vary)
	{
		Datum model = WinGetFuncArgCurrent(window, ARG_MODEL, &isnull);

		if (!isnull && partition->model_state == NULL)
			begin_partition(partition, call_site, model);
		else if (!isnull)
			check_same_model(partition, call_site, model);
	}
	if (partition->model_state == NULL)
		return NULL;

	const Forecast *forecast =
		partition_reader_get_forecast(partition->model_state->reader, window);

	return isnull ? NULL : forecast;
}

static double
get_z_score(CallSiteState *call_site, double quantile)
{
	if (quantile != call_site->quantile)
	{
		call_site->z = normal_quantile(predict_check_probability(quantile, "quantile"));
		call_site->quantile = quantile;
	}
	return call_site->z;
}

/*
 * Returns the threshold of DEFAULT_LEVEL. Weights contain no levels, so for them it is the series'
 * two-year return level.
 */
static Threshold
get_default_threshold(ModelState *model_state)
{
	const char *series = partition_reader_get_series(model_state->reader);

	if (model_state->model == NULL)
	{
		const SeriesParameters *series_parameters =
			forecaster_find_series(model_state->forecaster, series);

		return (Threshold){.value =
							   series_parameters != NULL ? series_parameters->two_year_flow : NAN};
	}
	if (model_state->level == NULL)
	{
		MemoryContext old_context = MemoryContextSwitchTo(model_state->context);

		model_state->level = level_open(model_state->model, NULL);
		MemoryContextSwitchTo(old_context);
	}
	return level_get_threshold(model_state->level, series);
}

/* The argument replaces the value of the default threshold, but not its direction. */
static Threshold
get_threshold_argument(WindowObject window, PartitionState *partition)
{
	bool isnull;
	Datum value = WinGetFuncArgCurrent(window, ARG_THRESHOLD, &isnull);

	if (!partition->has_threshold)
		partition->threshold = get_default_threshold(partition->model_state);
	partition->has_threshold = true;

	Threshold threshold = partition->threshold;

	if (!isnull)
		threshold.value = predict_check_threshold(DatumGetFloat8(value));
	return threshold;
}

static Datum
return_float_or_null(FunctionCallInfo fcinfo, double value)
{
	fcinfo->isnull = isnan(value);
	return Float8GetDatum(value);
}

PG_FUNCTION_INFO_V1(flood_predict_window);
Datum
flood_predict_window(PG_FUNCTION_ARGS)
{
	WindowObject window = PG_WINDOW_OBJECT();
	PartitionState *partition = WinGetPartitionLocalMemory(window, sizeof(PartitionState));
	const Forecast *forecast = get_current_forecast(fcinfo, partition);
	bool isnull;
	Datum argument = WinGetFuncArgCurrent(window, ARG_LEAD, &isnull);

	if (forecast == NULL || isnull)
		PG_RETURN_NULL();

	int lead = argument_check_range("lead", DatumGetInt32(argument), forecast->head->horizon,
									MODEL_HORIZON_PHRASE);
	Datum quantile = WinGetFuncArgCurrent(window, ARG_QUANTILE, &isnull);

	if (partition_reader_is_closed_step(partition->model_state->reader,
										forecast->step_index + lead))
		PG_RETURN_NULL();
	if (isnull)
		return return_float_or_null(fcinfo, forecast_get_mean(forecast, lead));
	return return_float_or_null(
		fcinfo, forecast_get_quantile(
					forecast, lead, get_z_score(get_call_site(fcinfo), DatumGetFloat8(quantile))));
}

PG_FUNCTION_INFO_V1(flood_probability_window);
Datum
flood_probability_window(PG_FUNCTION_ARGS)
{
	WindowObject window = PG_WINDOW_OBJECT();
	PartitionState *partition = WinGetPartitionLocalMemory(window, sizeof(PartitionState));
	const Forecast *forecast = get_current_forecast(fcinfo, partition);

	if (forecast == NULL)
		PG_RETURN_NULL();

	ModelState *model_state = partition->model_state;
	bool isnull;
	Datum argument = WinGetFuncArgCurrent(window, ARG_WITHIN, &isnull);
	int within = isnull ? model_state->forecaster->horizon
						: argument_check_range("within", DatumGetInt32(argument),
											   forecast->head->horizon, MODEL_HORIZON_PHRASE);
	Threshold threshold = get_threshold_argument(window, partition);

	if (isnan(threshold.value))
		PG_RETURN_NULL();
	forecast_get_crossings(forecast, within, threshold, model_state->exceedances);
	return return_float_or_null(fcinfo, model_state->exceedances[within - 1].by_lead);
}
