/*
 * archive_writer.h
 *		Writing new forecasts to the archive tables in batches of series.
 */
#ifndef FLOOD_ARCHIVE_WRITER_H
#define FLOOD_ARCHIVE_WRITER_H

#include "storage/buffile.h"

#include "forecast/analysis/alert_rule.h"
#include "pg/catalog/model_lookup.h"
#include "pg/storage/table_access.h"
#include "pg/time/time_grid.h"

/* The row types flood.new_issue, flood.new_lead, flood.new_risk and flood.new_observation. */
typedef enum ArchivePart
{
	PART_ISSUE,
	PART_LEAD,
	PART_RISK,
	PART_OBSERVATION,
	PART_COUNT
} ArchivePart;

typedef struct ArchiveCounts
{
	int issued_count;
	int revised_count;
	int alert_count;
} ArchiveCounts;

/* A series' row in flood.last_issue. */
typedef struct LastIssue
{
	bool is_found;
	Timestamp issued;
	uint64 digest;
	uint64 observations_hash;
	Alert alert;
} LastIssue;

extern LastIssue archive_read_last_issue(const Model *model, const TimeGrid *time_grid,
										 const char *series);

/* Whether no series of the model has been issued. */
extern bool archive_is_empty(const Model *model);

typedef struct Archive Archive;

/*
 * The caller, or its leader, holds LOCK_ARCHIVE. If file is not NULL, rows are written to it
 * instead of the tables, and the archive needs no archive_close.
 */
extern Archive *archive_open(const Model *model, BufFile *file);

/* Begins a series, and switches to a memory context that archive_end_series resets. */
extern void archive_begin_series(Archive *archive);

/* Adds a row to the current series. Its first column must be the series name. */
extern void archive_add(Archive *archive, ArchivePart part, DatumList *row);

/* Returns a hash of the version number and the rows added since archive_begin_series. */
extern uint64 archive_get_digest(const Archive *archive);

/* Appends the current series' rows to the batch if should_keep, and otherwise discards them. */
extern void archive_end_series(Archive *archive, bool should_keep);

/* Adds the series that another Archive wrote to file. */
extern void archive_add_file(Archive *archive, BufFile *file);

/* Flushes the last batch, and applies the model's retention. */
extern ArchiveCounts archive_close(Archive *archive);

#endif
