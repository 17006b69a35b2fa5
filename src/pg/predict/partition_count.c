/*
 * partition_count.c
 *		Detecting a query that is slow to plan without a bound on its partition key.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteHandler.h"
#include "utils/fmgroids.h"
#include "utils/syscache.h"

#include "pg/predict/partition_count.h"

#define MANY_PARTITIONS 32

typedef struct PartitionCount
{
	const UserQuery *query;
	int count;
} PartitionCount;

/* Unlike find_all_inheritors, stops at MANY_PARTITIONS, which also limits the recursion. */
static void
count_descendants(Oid parent, int *count)
{
	HeapTuple parent_row = SearchSysCache1(RELOID, ObjectIdGetDatum(parent));

	/* has_subclass would raise an error for a partition that was dropped concurrently. */
	if (!HeapTupleIsValid(parent_row))
		return;

	bool has_children = ((Form_pg_class) GETSTRUCT(parent_row))->relhassubclass;

	ReleaseSysCache(parent_row);
	if (!has_children)
		return;

	Relation pg_inherits = table_open(InheritsRelationId, AccessShareLock);
	ScanKeyData key;
	HeapTuple row;

	ScanKeyInit(&key, Anum_pg_inherits_inhparent, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(parent));

	SysScanDesc scan = systable_beginscan(pg_inherits, InheritsParentIndexId, true, NULL, 1, &key);

	while (*count < MANY_PARTITIONS && HeapTupleIsValid(row = systable_getnext(scan)))
	{
		(*count)++;
		count_descendants(((Form_pg_inherits) GETSTRUCT(row))->inhrelid, count);
	}
	systable_endscan(scan);
	table_close(pg_inherits, AccessShareLock);
}

static void
count_partitions(void *argument)
{
	PartitionCount *partitions = argument;
	List *relations, *invalidation_items;
	bool has_row_security;
	ListCell *cell;

	extract_query_dependencies((Node *) QueryRewrite(copyObjectImpl(partitions->query->tree)),
							   &relations, &invalidation_items, &has_row_security);
	foreach (cell, relations)
		count_descendants(lfirst_oid(cell), &partitions->count);
}

bool
query_has_many_partitions(const UserQuery *query)
{
	PartitionCount partitions = {.query = query};

	query_run_in_context(query, count_partitions, &partitions);
	return partitions.count >= MANY_PARTITIONS;
}
