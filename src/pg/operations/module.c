/*
 * module.c
 *		Library initialization.
 */
#include "postgres.h"

#include <limits.h>

#include "fmgr.h"
#include "utils/guc.h"

#include "pg/common/server_runtime.h"
#include "pg/common/settings.h"
#include "pg/ingest/user_query.h"

PG_MODULE_MAGIC;

#if PG_VERSION_NUM < 160000
extern PGDLLEXPORT void _PG_init(void);
#endif

void
_PG_init(void)
{
	DefineCustomIntVariable("pg_flood.max_memory",
							"Sets the maximum memory that pg_flood may use in one session.", NULL,
							&max_memory_kb, DEFAULT_MAX_MEMORY, 1024, MAX_KILOBYTES, PGC_SUSET,
							GUC_UNIT_KB, NULL, NULL, NULL);
	MarkGUCPrefixReserved("pg_flood");
	settings_override_role_name(query_get_running_owner);
}
