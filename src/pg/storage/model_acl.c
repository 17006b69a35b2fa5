/*
 * model_acl.c
 *		Privilege checks on models, and the locks that serialize a model's writers.
 */
#include "postgres.h"

#include "access/xact.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "pg/common/arguments.h"
#include "pg/storage/table_access.h"
#include "pg/storage/model_acl.h"
#include "pg/storage/role_type.h"

/* SQL's advisory lock functions use classes 1 and 2, so no user can take or block these locks. */
#define FIRST_LOCK_CLASS 0x466C

typedef struct ModelLookup
{
	bool is_found;
	bool is_grantee;
	ItemPointerData tid;
	ModelEntry entry;
} ModelLookup;

void
access_check_name(const char *object_type, const char *name)
{
	argument_reject_null(name == NULL, object_type);
	if (name[0] == '\0' || strlen(name) > MAX_OBJECT_NAME_BYTES)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s name must have 1 to %d bytes, not %zu", object_type,
					   MAX_OBJECT_NAME_BYTES, strlen(name)));
}

char *
access_get_name_argument(FunctionCallInfo fcinfo, int index)
{
	char *name = argument_get_text(fcinfo, index);

	access_check_name("model", name);
	return name;
}

static ModelLookup
lookup_model(const char *name, Snapshot snapshot)
{
	Datum key = CStringGetTextDatum(name);
	TableScan scan = table_scan_open("model", snapshot, 1, &key);
	ModelLookup lookup = {.is_found = table_scan_next(&scan)};

	if (lookup.is_found)
	{
		lookup.tid = scan.row->t_self;
		lookup.entry.owner = DatumGetObjectId(table_scan_get_value(&scan, "owner").value);
		lookup.entry.live_version =
			DatumGetInt32(table_scan_get_value(&scan, "live_version").value);
		lookup.entry.created_at =
			DatumGetTimestampTz(table_scan_get_value(&scan, "created_at").value);
		lookup.entry.is_owner = role_has_privileges(lookup.entry.owner);
		lookup.is_grantee =
			role_is_granted(DatumGetArrayTypeP(table_scan_get_value(&scan, "grantees").value));
	}
	table_scan_close(&scan);
	return lookup;
}

static ModelEntry
require_access(const char *name, const ModelLookup *lookup, ModelAccess access)
{
	if (!lookup->is_found)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("model \"%s\" does not exist", name),
				errhint("View flood.models lists the models that you may use."));
	if (!lookup->entry.is_owner && access == ACCESS_OWNER)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of model \"%s\"", name));
	if (!lookup->entry.is_owner && !lookup->is_grantee)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for model \"%s\"", name),
				errhint("Its owner can share it with flood_grant."));
	return lookup->entry;
}

ModelEntry
access_check(const char *name, ModelAccess access)
{
	access_check_name("model", name);

	ModelLookup lookup = lookup_model(name, GetActiveSnapshot());

	return require_access(name, &lookup, access);
}

bool
access_can_forecast(const char *name)
{
	ModelLookup lookup = lookup_model(name, GetActiveSnapshot());

	return lookup.entry.is_owner || lookup.is_grantee;
}

/*
 * Checks ownership in the latest committed row, which a writer must use regardless of its snapshot.
 */
static ModelLookup
require_current_owner(const char *name, bool is_missing_ok)
{
	ModelLookup latest = lookup_model(name, GetLatestSnapshot());

	if (latest.is_found || !is_missing_ok)
		require_access(name, &latest, ACCESS_OWNER);
	return latest;
}

/* PostgreSQL reports a deadlock or a lock timeout with the numbers of the lock tag only. */
static void
add_lock_wait_context(void *name)
{
	errcontext("waiting for a lock on model \"%s\"", (const char *) name);
	if (geterrcode() == ERRCODE_T_R_DEADLOCK_DETECTED)
		errhint("In a transaction that both changes and issues a model, call flood_issue last.");
}

static void
acquire_lock(const char *name, ModelLock lock)
{
	uint64 hash = hash_bytes_extended((const unsigned char *) name, (int) strlen(name), 0);
	ErrorContextCallback callback = {error_context_stack, add_lock_wait_context,
									 unconstify(char *, name)};
	LOCKTAG tag;

	SET_LOCKTAG_ADVISORY(tag, MyDatabaseId, (uint32) (hash >> 32), (uint32) hash,
						 FIRST_LOCK_CLASS + lock);
	error_context_stack = &callback;
	LockAcquire(&tag, ExclusiveLock, false, false);
	error_context_stack = callback.previous;
}

static ModelEntry
lock_as_owner(const char *name, ModelLock lock, bool is_missing_ok)
{
	access_check_name("model", name);
	PreventCommandDuringRecovery("a change to a model");
	PreventCommandIfReadOnly("a change to a model");
	tables_require_current_version();

	/*
	 * Check before locking as well as after, so that an unprivileged role cannot block the owner.
	 */
	require_current_owner(name, is_missing_ok);
	acquire_lock(name, lock);

	ModelLookup latest = require_current_owner(name, is_missing_ok);

	if (IsolationUsesXactSnapshot())
	{
		ModelLookup visible = lookup_model(name, GetTransactionSnapshot());

		if (visible.is_found != latest.is_found ||
			(visible.is_found && !ItemPointerEquals(&visible.tid, &latest.tid)))
			ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
					errmsg("could not serialize access due to a concurrent change to model \"%s\"",
						   name),
					errhint("Run the transaction again."));
	}
	return latest.entry;
}

ModelEntry
access_lock(const char *name, ModelLock lock)
{
	return lock_as_owner(name, lock, false);
}

Oid
access_lock_model_name(const char *name)
{
	return lock_as_owner(name, LOCK_MODEL, true).owner;
}
