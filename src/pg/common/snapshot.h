/*
 * snapshot.h
 *		Choosing the snapshot that a user's query is read with.
 */
#ifndef FLOOD_SNAPSHOT_H
#define FLOOD_SNAPSHOT_H

#include "nodes/plannodes.h"

/*
 * Pushes the snapshot to execute plan with; the caller pops it. This is the calling statement's
 * snapshot, unless that would miss rows that a plain SELECT sees after waiting for the plan's
 * locks. In that case READ COMMITTED takes a new snapshot. At stricter isolation levels, a table
 * that was truncated or rewritten after the snapshot would appear empty, so it raises a
 * serialization failure.
 */
extern void snapshot_push_for_plan(const PlannedStmt *plan);

#endif
