/*
 * score_aggregates.c
 *		The aggregates flood_nse, flood_kge and flood_brier.
 *
 * The transition state is a PairedMoments stored in a float8[], so parallel workers need no
 * serialization functions.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "utils/array.h"
#include "utils/float.h"

#include "math/paired_moments.h"

#define STATE_LENGTH ((int) (sizeof(PairedMoments) / sizeof(float8)))

static PairedMoments *
get_moments(ArrayType *state)
{
	if (ARR_NDIM(state) != 1 || ARR_DIMS(state)[0] != STATE_LENGTH || ARR_HASNULL(state) ||
		ARR_ELEMTYPE(state) != FLOAT8OID)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("aggregate state must be a one-dimensional float8 array of %d non-null elements",
				   STATE_LENGTH));
	return (PairedMoments *) ARR_DATA_PTR(state);
}

/* The state may be modified in place only in an aggregate context. */
static ArrayType *
get_writable_state(FunctionCallInfo fcinfo)
{
	return AggCheckCallContext(fcinfo, NULL) ? PG_GETARG_ARRAYTYPE_P(0)
											 : PG_GETARG_ARRAYTYPE_P_COPY(0);
}

static Datum
add_pair(FunctionCallInfo fcinfo, double observed, double forecast)
{
	ArrayType *state = get_writable_state(fcinfo);

	if (isinf(observed) || isinf(forecast))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("argument \"%s\" must be finite, not %g",
					   isinf(observed) ? "observed" : "forecast",
					   isinf(observed) ? observed : forecast),
				errhint("Pass NULL to exclude the pair from the score."));
	if (!isnan(observed) && !isnan(forecast))
		moments_add(get_moments(state), observed, forecast);
	PG_RETURN_ARRAYTYPE_P(state);
}

static Datum
add_probability_pair(FunctionCallInfo fcinfo, double observed, double probability)
{
	if (observed != 0 && observed != 1 && !isnan(observed))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("argument \"observed\" must be true, false, 1 or 0, not %g", observed),
				errhint("The observed event is the first argument, as in flood_brier(flow > 300, "
						"probability)."));
	if (probability < 0 || probability > 1)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("argument \"forecast\" must be a probability between 0 and 1, not %g",
					   probability));
	return add_pair(fcinfo, observed, probability);
}

static Datum
finalize_score(FunctionCallInfo fcinfo, double (*compute_score)(const PairedMoments *))
{
	const PairedMoments *moments = get_moments(PG_GETARG_ARRAYTYPE_P(0));

	if (!isfinite(moments->squared_error + moments->observed_squares + moments->forecast_squares))
		float_overflow_error();

	double value = compute_score(moments);

	fcinfo->isnull = isnan(value);
	PG_RETURN_FLOAT8(value);
}

PG_FUNCTION_INFO_V1(flood_score_add);
Datum
flood_score_add(PG_FUNCTION_ARGS)
{
	return add_pair(fcinfo, PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2));
}

PG_FUNCTION_INFO_V1(flood_brier_add_number);
Datum
flood_brier_add_number(PG_FUNCTION_ARGS)
{
	return add_probability_pair(fcinfo, PG_GETARG_FLOAT8(1), PG_GETARG_FLOAT8(2));
}

PG_FUNCTION_INFO_V1(flood_brier_add_boolean);
Datum
flood_brier_add_boolean(PG_FUNCTION_ARGS)
{
	return add_probability_pair(fcinfo, PG_GETARG_BOOL(1), PG_GETARG_FLOAT8(2));
}

PG_FUNCTION_INFO_V1(flood_score_combine);
Datum
flood_score_combine(PG_FUNCTION_ARGS)
{
	ArrayType *state = get_writable_state(fcinfo);

	moments_merge(get_moments(state), get_moments(PG_GETARG_ARRAYTYPE_P(1)));
	PG_RETURN_ARRAYTYPE_P(state);
}

PG_FUNCTION_INFO_V1(flood_nse_final);
Datum
flood_nse_final(PG_FUNCTION_ARGS)
{
	return finalize_score(fcinfo, moments_get_nse);
}

PG_FUNCTION_INFO_V1(flood_kge_final);
Datum
flood_kge_final(PG_FUNCTION_ARGS)
{
	return finalize_score(fcinfo, moments_get_kge);
}

PG_FUNCTION_INFO_V1(flood_brier_final);
Datum
flood_brier_final(PG_FUNCTION_ARGS)
{
	return finalize_score(fcinfo, moments_get_mse);
}
