/*
 * forecast_source.h
 *		The queries that a model's forecasts read.
 */
#ifndef FLOOD_FORECAST_SOURCE_H
#define FLOOD_FORECAST_SOURCE_H

#include "forecast/model/row_cleaner.h"
#include "pg/catalog/model_lookup.h"
#include "pg/ingest/dataset_loader.h"

typedef struct ForecastSource
{
	const Model *model;
	const TimeGrid *time_grid;
	Timeline timeline;
	const UserQuery *query;
	const UserQuery *weather; /* or NULL */
	bool is_stored;           /* the query is the model's own */
	List **paged_datasets;    /* datasets with open temporary files */
} ForecastSource;

/* A non-NULL query or weather replaces the stored one, and runs as the calling role. */
extern ForecastSource *forecast_source_open(const Model *model, const char *query,
											const char *weather);

/* Makes forecast_source_close delete the temporary file of data, if it has one. */
extern void forecast_source_register(const ForecastSource *source, const Dataset *data);

/* Deletes the temporary files of every dataset loaded from source. */
extern void forecast_source_close(const ForecastSource *source);

/* Whether future covariates come from the query's rows after the issue time. */
extern bool forecast_source_reads_future_rows(const ForecastSource *source);

/* Cleans a whole series with hindsight. The result's rows and faults are in the current context. */
extern RowCleaner forecast_source_clean(const ForecastSource *source, const Series *series,
										DatumChoice datum);

#endif
