/*
 * partition_reader.h
 *		Running a forecaster over a window partition in a single pass.
 */
#ifndef FLOOD_PARTITION_READER_H
#define FLOOD_PARTITION_READER_H

#include "windowapi.h"

#include "forecast/model/predictor.h"
#include "pg/ingest/series_names.h"

/* The index of "observation" among the window functions' arguments. */
#define OBSERVATION_ARGUMENT 1

typedef struct PartitionReader PartitionReader;

/* Allocates a reader in the current memory context. It can be reused for successive partitions. */
extern PartitionReader *partition_reader_create(const Forecaster *model, SeriesNames *series_names,
												bool is_grantee);

extern void partition_reader_start(PartitionReader *reader);

/*
 * Returns the forecast issued at the window's current row, or NULL if its observation is NULL.
 * Calls in the same WindowAgg node with the same observation expression may share a reader, and get
 * the same result.
 */
extern const Forecast *partition_reader_get_forecast(PartitionReader *reader, WindowObject window);

/* Returns the partition's series name. Valid after the first forecast. */
extern const char *partition_reader_get_series(const PartitionReader *reader);

/* Whether step_index is a closed step in the schedule of the partition's series. */
extern bool partition_reader_is_closed_step(const PartitionReader *reader, int64 step_index);

#endif
