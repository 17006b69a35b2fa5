/*
 * weights_io.c
 *		Serializing forecasters and learners to and from bytea.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "pg/common/server_runtime.h"
#include "pg/common/weights_io.h"

const char *
weights_get_kind_name(WeightsKind kind)
{
	static const char *const names[] = {"forecaster", "mlp", "perceptron", "adaline", "pca", "som"};

	return names[kind];
}

void
weights_reject_size(void)
{
	ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("the weights would exceed the limit of %zu MB", MAX_WEIGHTS_SIZE >> 20),
			errhint("Use a smaller model or fewer inputs."));
}

bytea *
weights_encode(WeightsKind kind, Serializer serialize, const void *object)
{
	size_t size = envelope_get_size(&server_runtime, serialize, object);

	if (size > MAX_WEIGHTS_SIZE)
		weights_reject_size();
	memory_check_available(size, 1);

	bytea *weights = palloc(VARHDRSZ + size);

	SET_VARSIZE(weights, VARHDRSZ + size);

	const char *error_message =
		envelope_encode(&server_runtime, kind, serialize, object, VARDATA(weights), size);

	if (error_message != NULL)
		elog(ERROR, "could not store the weights: %s", error_message);
	return weights;
}

/* Does nothing if error_message is NULL. */
static void
reject_invalid_weights(const char *error_message)
{
	if (error_message != NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_BINARY_REPRESENTATION),
				errmsg("invalid weights: %s", error_message),
				errhint("Pass the bytes exactly as pg_flood returned them."));
}

WeightsKind
weights_get_kind(const bytea *weights)
{
	WeightsKind kind;

	reject_invalid_weights(
		envelope_open(&server_runtime, VARDATA_ANY(weights), VARSIZE_ANY_EXHDR(weights), &kind));
	return kind;
}

void
weights_decode(const bytea *weights, Serializer serialize, void *object)
{
	reject_invalid_weights(envelope_decode(&server_runtime, serialize, object, VARDATA_ANY(weights),
										   VARSIZE_ANY_EXHDR(weights)));
}

bytea *
weights_from_forecaster(const Forecaster *model)
{
	Forecaster stored = *model;

	stored.name_encoding = GetDatabaseEncodingName();
	return weights_encode(WEIGHTS_FORECASTER, forecaster_serialize, &stored);
}

Forecaster *
weights_to_forecaster(const bytea *weights, EncodingHints evidence)
{
	WeightsKind kind = weights_get_kind(weights);

	if (kind != WEIGHTS_FORECASTER)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("wrong kind of weights: \"%s\" is not a forecaster",
					   weights_get_kind_name(kind)),
				errhint("Weights from flood_fit are used with flood_apply."));

	Forecaster *model = server_runtime.allocate(1, sizeof(Forecaster));

	weights_decode(weights, forecaster_serialize, model);
	reject_invalid_weights(weights_names_convert(model, evidence));
	return model;
}
