/*
 * model_acl.h
 *		Privilege checks on models, and the locks that serialize a model's writers. Readers take no
 *		lock.
 */
#ifndef FLOOD_MODEL_ACL_H
#define FLOOD_MODEL_ACL_H

#include "datatype/timestamp.h"
#include "fmgr.h"

#define MAX_OBJECT_NAME_BYTES 256

typedef enum ModelAccess
{
	ACCESS_FORECAST, /* the owner or a grantee */
	ACCESS_OWNER
} ModelAccess;

/* Locks are held until the transaction ends. To take both, take LOCK_MODEL first. */
typedef enum ModelLock
{
	LOCK_MODEL,  /* versions, queries, grants and thresholds; held during training */
	LOCK_ARCHIVE /* issued forecasts; separate so that issuing does not wait for training */
} ModelLock;

/* A row of flood.model. */
typedef struct ModelEntry
{
	Oid owner;
	int live_version;
	TimestampTz created_at;
	bool is_owner; /* the current user has the owner's privileges */
} ModelEntry;

/*
 * Raises an error unless name has 1 to MAX_OBJECT_NAME_BYTES bytes. object_type is "model" or
 * "level".
 */
extern void access_check_name(const char *object_type, const char *name);

/* Returns the model name in the text argument at index. NULL or an invalid length is an error. */
extern char *access_get_name_argument(FunctionCallInfo fcinfo, int index);

/* Raises an error if name is NULL or unknown, or if the current user lacks access. */
extern ModelEntry access_check(const char *name, ModelAccess access);

/* Whether the model exists and the current user has ACCESS_FORECAST. */
extern bool access_can_forecast(const char *name);

/*
 * Call before modifying a model. Raises an error unless the transaction is writable and the current
 * user owns the model, then waits for lock. The active snapshot may predate the commit of the
 * previous lock holder.
 */
extern ModelEntry access_lock(const char *name, ModelLock lock);

/*
 * Like access_lock with LOCK_MODEL, for training and importing, where the model need not exist.
 * Returns the model's owner, or InvalidOid for a new name.
 */
extern Oid access_lock_model_name(const char *name);

#endif
