/*
 * snapshot.c
 *		Choosing the snapshot that a user's query is read with.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"
#include "utils/timeout.h"

#include "pg/common/snapshot.h"

/* Each wait for a heavyweight lock starts the deadlock timer. */
static bool
has_waited_for_lock(void)
{
	return get_timeout_start_time(DEADLOCK_TIMEOUT) >= GetCurrentStatementStartTimestamp();
}

/* Compares a relation's current pg_class row with the version that the active snapshot sees. */
static bool
has_new_storage(Form_pg_class current)
{
	Relation pg_class = table_open(RelationRelationId, AccessShareLock);
	ScanKeyData key;

	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(current->oid));

	SysScanDesc scan =
		systable_beginscan(pg_class, ClassOidIndexId, true, GetActiveSnapshot(), 1, &key);
	HeapTuple visible = systable_getnext(scan);

	/* A new partition is expected and holds only new rows. A new table may replace an old one. */
	bool is_new = HeapTupleIsValid(visible)
					  ? ((Form_pg_class) GETSTRUCT(visible))->relfilenode != current->relfilenode
					  : !(current->relispartition && IsolationUsesXactSnapshot());

	systable_endscan(scan);
	table_close(pg_class, AccessShareLock);
	return is_new;
}

/*
 * Returns the name of a relation in plan whose storage another transaction replaced after the
 * active snapshot, or NULL.
 */
static const char *
find_replaced_relation(const PlannedStmt *plan)
{
	const char *name = NULL;
	ListCell *cell;

	foreach (cell, plan->relationOids)
	{
		HeapTuple row = SearchSysCache1(RELOID, ObjectIdGetDatum(lfirst_oid(cell)));

		if (!HeapTupleIsValid(row))
			continue;

		TransactionId xmin = HeapTupleHeaderGetXmin(row->t_data);

		if (XidInMVCCSnapshot(xmin, GetActiveSnapshot()) &&
			!TransactionIdIsCurrentTransactionId(xmin) &&
			has_new_storage((Form_pg_class) GETSTRUCT(row)))
			name = pstrdup(NameStr(((Form_pg_class) GETSTRUCT(row))->relname));
		ReleaseSysCache(row);
	}
	return name;
}

void
snapshot_push_for_plan(const PlannedStmt *plan)
{
	const char *replaced_relation = find_replaced_relation(plan);
	CommandId command_id = GetActiveSnapshot()->curcid;

	if (replaced_relation != NULL && IsolationUsesXactSnapshot())
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to a concurrent rewrite of \"%s\"",
					   replaced_relation),
				errhint("Run the transaction again."));

	bool is_outdated =
		!IsolationUsesXactSnapshot() && (replaced_relation != NULL || has_waited_for_lock());

	/* Parallel mode allows no new snapshot. This error restarts a parallel task without workers. */
	if (is_outdated && IsInParallelMode())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the snapshot of a parallel operation predates a lock that it waited for"),
				errhint("Run the statement again."));

	PushCopiedSnapshot(is_outdated ? GetTransactionSnapshot() : GetActiveSnapshot());

	/* Keep the calling statement's view of the current transaction's own changes. */
	GetActiveSnapshot()->curcid = command_id;
}
