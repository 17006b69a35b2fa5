/*
 * model_lookup.h
 *		Opening a stored model by name.
 *
 * Opening writes nothing and takes no lock that training holds, so it works in parallel workers,
 * in read-only transactions and on a standby.
 */
#ifndef FLOOD_MODEL_LOOKUP_H
#define FLOOD_MODEL_LOOKUP_H

#include "utils/jsonb.h"
#include "utils/timestamp.h"

#include "forecast/model/forecaster.h"
#include "pg/ingest/series_names.h"
#include "pg/ingest/user_query.h"
#include "pg/storage/model_acl.h"

/* A model's live version. It is valid until the memory context that opened it is reset. */
typedef struct Model
{
	const char *name;
	int version;
	TimestampTz created_at; /* of the model, not of the version */

	/* False for a grantee, who may see neither the queries nor any column but the target. */
	bool is_owner;
	const Forecaster *forecaster; /* shared between calls; must not be modified */
	TimestampTz until;            /* flood_train's until; DT_NOEND for none */
	Jsonb *options;               /* as given to flood_train */
	double nse;                   /* nse and skill as in flood.models; NaN for NULL */
	double skill;
	uint64 rows_hash; /* hash_dataset of the training rows; 0 if unknown */

	SeriesNames *series_names;
	QuerySpec *query; /* NULL if there is none; use model_get_query to run it */
	QuerySpec *weather;
} Model;

/* Raises an error if name is NULL or unknown, or the current user lacks the given access. */
extern Model *model_open(const char *name, ModelAccess access);

/* Requires ownership, takes LOCK_MODEL, and then opens the model under the latest snapshot. */
extern Model *model_open_for_update(const char *name);

/*
 * Like model_open_for_update, but reads only the name, the version and the queries, so it succeeds
 * even if the weights are corrupt.
 */
extern Model *model_open_queries_for_update(const char *name);

/* Returns the stored query. Raises an error if there is none, or no owner to run it as. */
extern const QuerySpec *model_get_query(const Model *model);

/* Returns the stored weather query, or NULL. Raises an error if it has no owner to run as. */
extern const QuerySpec *model_get_weather(const Model *model);

/*
 * Returns the version's validation model (TrainingResult.holdout_model), or NULL if it has none. It
 * is shared between calls, and valid until the current memory context is reset.
 */
extern const Forecaster *model_get_holdout_model(const Model *model);

/* Returns the live version's serialized weights. Requires ownership. */
extern bytea *model_get_weights(const char *name);

#endif
