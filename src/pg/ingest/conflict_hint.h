/*
 * conflict_hint.h
 *		Diagnosing why a query returns conflicting rows for one time.
 */
#ifndef FLOOD_CONFLICT_HINT_H
#define FLOOD_CONFLICT_HINT_H

#include "pg/ingest/row_merge.h"
#include "pg/ingest/user_query.h"

/*
 * Returns the remedy for the conflicts in data, whose rows are merged. May scan a sample of query,
 * which is NULL if the rows cannot be read again.
 */
extern const char *build_conflict_hint(const UserQuery *query, const Schema *schema,
									   const TimeGrid *time_grid, const ConflictLog *conflicts,
									   const Dataset *data);

#endif
