/*
 * series_argument.c
 *		Resolving the text of a "series" argument to the model's name for that series.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "pg/catalog/series_argument.h"
#include "pg/ingest/predicate_builder.h"

typedef struct SeriesResolution
{
	const Model *model;
	const UserQuery *query;
	SeriesKey key;
	const char *name;
} SeriesResolution;

static void
receive_series_key(void *argument, const TupleTableSlot *row)
{
	(void) series_key_read(argument, row->tts_values, row->tts_isnull);
}

/*
 * Runs with the query's role and settings, since parsing can evaluate the owner's domain
 * constraints.
 */
static void
resolve_name(void *argument)
{
	SeriesResolution *resolution = argument;
	const Schema *schema = &resolution->model->forecaster->schema;
	SeriesKey *key = &resolution->key;

	resolution->name = series_key_normalize(key, resolution->name);
	series_names_attach(resolution->model->series_names, key);
	if (key->resolve == NULL)
		return;

	/* An untrained series is named by the text of its key in the rows, not by the argument. */
	query_scan_where(resolution->query,
					 psprintf("%s LIMIT 1", build_range_predicate(
												resolution->query, schema, NULL, resolution->name,
												(TimeInterval){DT_NOBEGIN, DT_NOEND})),
					 receive_series_key, key);
	resolution->name = series_key_normalize(key, resolution->name);
}

/* Reports the data exception being handled as an unknown series, and rethrows any other error. */
static void
reject_series_text(const Model *model, const char *series, Oid type)
{
	ErrorData *error = CopyErrorData();

	FlushErrorState();
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
		ReThrowError(error);
	ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
			errmsg("model \"%s\" has no series \"%s\"", model->name, series),
			errdetail("Argument \"series\" is not a valid value of the series column's type %s.",
					  format_type_be(type)),
			errhint("View flood.thresholds lists the series."));
}

const char *
model_resolve_series(const Model *model, const UserQuery *query, const char *series)
{
	MemoryContext old_context = CurrentMemoryContext;
	SeriesResolution resolution = {.model = model, .query = query, .name = series};

	if (forecaster_find_series(model->forecaster, series) != NULL)
		return series;
	series_key_open(&resolution.key, query->columns, model->forecaster->schema.series_column);
	PG_TRY();
	{
		if (resolution.key.field.index >= 0)
			query_run_in_context(query, resolve_name, &resolution);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(old_context);
		reject_series_text(model, series, resolution.key.field.type);
	}
	PG_END_TRY();
	return resolution.name;
}
