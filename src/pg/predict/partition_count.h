/*
 * partition_count.h
 *		Detecting a query that is slow to plan without a bound on its partition key.
 */
#ifndef FLOOD_PARTITION_COUNT_H
#define FLOOD_PARTITION_COUNT_H

#include "pg/ingest/user_query.h"

/*
 * Whether the tables that query reads, directly or through views, have many partitions, inheritance
 * children or TimescaleDB chunks. None of those is opened or locked.
 */
extern bool query_has_many_partitions(const UserQuery *query);

#endif
