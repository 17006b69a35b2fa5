/*
 * version_insert.h
 *		Adding a version to a model.
 */
#ifndef FLOOD_VERSION_INSERT_H
#define FLOOD_VERSION_INSERT_H

#include "forecast/training/trainer.h"
#include "pg/catalog/model_lookup.h"

typedef enum VersionProvenance
{
	PROVENANCE_TRAINED,
	PROVENANCE_RETRAINED,
	PROVENANCE_IMPORTED
} VersionProvenance;

typedef struct NewVersion
{
	VersionProvenance provenance;
	const TrainingResult *training;
	const Dataset *data; /* all rows of its query; NULL for an import */
	uint64 rows_hash;    /* of data, before it was cleaned */

	/*
	 * From query_capture, or NULL. Unless provenance is PROVENANCE_TRAINED, NULL keeps the live
	 * version's.
	 */
	const QuerySpec *query;
	const QuerySpec *weather;

	Jsonb *options;    /* or NULL */
	TimestampTz until; /* DT_NOEND for none */
	double seconds;
} NewVersion;

/*
 * Stores the version, estimates its thresholds and makes it live. A new model is owned by the
 * current user. The caller must have called access_lock_model_name(name). Returns the version
 * number.
 */
extern int store_version(const char *name, const NewVersion *version);

/*
 * Stores spec as the live version's query or weather query. With should_update_matching_versions,
 * also stores it for the versions whose queries equal the live version's.
 */
extern void store_query(const char *name, const QuerySpec *spec,
						bool should_update_matching_versions);

/* Formats the "inputs" column, such as "q (target) as flow, p (known ahead) as rain". */
extern char *format_inputs(const Forecaster *model);

/* Hashes each series' rows up to its last observed target. Never returns 0. */
extern uint64 hash_dataset(const Dataset *data);

#endif
