/*
 * dataset_loader.h
 *		Loading a Dataset from a user's query, whose rows may come in any order.
 *
 * Rows without any observation are dropped, but a series that has only such rows is kept, empty.
 */
#ifndef FLOOD_DATASET_LOADER_H
#define FLOOD_DATASET_LOADER_H

#include "pg/ingest/user_query.h"
#include "pg/time/time_grid.h"

/* first_step and last_step are inclusive. */
typedef struct RowRange
{
	const char *series; /* NULL for all */
	int64 first_step;
	int64 last_step;
	bool is_spill_allowed;     /* allows paging rows from a file; call spill_release afterward */
	bool allows_any_conflicts; /* the rows are too few to tell faults from a wrong query */
} RowRange;

#define ALL_ROWS ((RowRange){.first_step = -MAX_STEP_INDEX, .last_step = MAX_STEP_INDEX})

/*
 * Loads the rows up to until (DT_NOEND for all) for a schema that has only its names, roles and
 * options, and sets its grid, categories, sampling intervals and value ranges. A NULL step is
 * inferred. An empty result is an error. A large result is paged from a file: see
 * subsample_dataset, and call spill_release.
 */
extern Dataset *dataset_load_new(const UserQuery *query, Schema *schema, const Interval *step,
								 TimestampTz until);

/*
 * Like dataset_load_new, but in memory, for rows that are added one at a time in the form that
 * heap_deform_tuple returns. The categories of schema must already be set.
 */
typedef struct DatasetLoader DatasetLoader;

extern DatasetLoader *dataset_loader_begin(TupleDesc columns, Schema *schema, const Interval *step);
extern void dataset_loader_add(DatasetLoader *loader, const Datum *values, const bool *nulls);
extern Dataset *dataset_loader_finish(DatasetLoader *loader);

/*
 * Loads rows with a trained model's schema: those in range that satisfy condition, which is NULL or
 * SQL over alias "q". The result may be empty. On a binned grid, the last bin of a series is
 * omitted while more observations are expected in it, so the latest observed step may be one before
 * the latest row's.
 */
extern Dataset *dataset_load(const UserQuery *query, const Schema *schema,
							 const TimeGrid *time_grid, RowRange range, const char *condition);

/*
 * Like dataset_load for all rows of series, or of all series if it is NULL. The rows may be paged.
 */
extern Dataset *dataset_load_history(const UserQuery *query, const Schema *schema,
									 const char *series);

/* For transactions: returns the last complete bin of all series, or -MAX_STEP_INDEX for none. */
extern int64 dataset_find_last_complete_bin(const UserQuery *query, const Schema *schema,
											const TimeGrid *time_grid);

/* Raises the error that a missing column or privilege would cause, without reading a row. */
extern void dataset_check_query(const UserQuery *query, const Schema *schema);

/* Returns an indexable predicate over alias "q" that selects the rows needed to load range. */
extern char *dataset_build_predicate(const UserQuery *query, const Schema *schema,
									 const TimeGrid *time_grid, RowRange range);

#endif
