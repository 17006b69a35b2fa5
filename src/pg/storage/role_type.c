/*
 * role_type.c
 *		Type flood.role, and role membership checks for the current user.
 *
 * A value is an OID, so it follows a rename and never passes to a new role of the same name. A dump
 * holds the name. A name that is unknown at restore becomes InvalidOid, where regrole would fail.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "pg/storage/role_type.h"

/* No role can have this OID, or this name. */
#define PUBLIC_ROLE ((Oid) 1)
#define PUBLIC_NAME "public"

PG_FUNCTION_INFO_V1(flood_role_in);
PG_FUNCTION_INFO_V1(flood_role_out);
PG_FUNCTION_INFO_V1(flood_role_recv);
PG_FUNCTION_INFO_V1(flood_role_send);
PG_FUNCTION_INFO_V1(flood_has_rights_of);
PG_FUNCTION_INFO_V1(flood_may_become);
PG_FUNCTION_INFO_V1(flood_is_granted);

bool
role_exists(Oid role)
{
	return SearchSysCacheExists1(AUTHOID, ObjectIdGetDatum(role));
}

char *
role_get_name(Oid role)
{
	const char *name = role == PUBLIC_ROLE ? PUBLIC_NAME : GetUserNameFromId(role, true);

	return pstrdup(name == NULL ? "" : name);
}

bool
role_has_privileges(Oid role)
{
	return has_privs_of_role(GetUserId(), role);
}

bool
role_can_set(Oid role)
{
#if PG_VERSION_NUM >= 160000
	return member_can_set_role(GetUserId(), role);
#else
	return is_member_of_role(GetUserId(), role);
#endif
}

bool
role_is_granted(ArrayType *grantees)
{
	ArrayIterator iterator = array_create_iterator(grantees, 0, NULL);
	bool is_granted = false;
	Datum role;
	bool is_null;

	while (!is_granted && array_iterate(iterator, &role, &is_null))
		is_granted = !is_null && (DatumGetObjectId(role) == PUBLIC_ROLE ||
								  role_has_privileges(DatumGetObjectId(role)));
	array_free_iterator(iterator);
	return is_granted;
}

Datum
flood_role_in(PG_FUNCTION_ARGS)
{
	const char *name = PG_GETARG_CSTRING(0);

	PG_RETURN_OID(strcmp(name, PUBLIC_NAME) == 0 ? PUBLIC_ROLE : get_role_oid(name, true));
}

Datum
flood_role_out(PG_FUNCTION_ARGS)
{
	PG_RETURN_CSTRING(role_get_name(PG_GETARG_OID(0)));
}

/* The binary form is the name too, since OIDs differ between clusters. */
Datum
flood_role_recv(PG_FUNCTION_ARGS)
{
	StringInfo message = (StringInfo) PG_GETARG_POINTER(0);
	int length;
	char *name = pq_getmsgtext(message, message->len - message->cursor, &length);

	return DirectFunctionCall1(flood_role_in, CStringGetDatum(name));
}

Datum
flood_role_send(PG_FUNCTION_ARGS)
{
	return DirectFunctionCall1(textsend, CStringGetTextDatum(role_get_name(PG_GETARG_OID(0))));
}

Datum
flood_has_rights_of(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(role_has_privileges(PG_GETARG_OID(0)));
}

Datum
flood_may_become(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(role_can_set(PG_GETARG_OID(0)));
}

Datum
flood_is_granted(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(role_is_granted(PG_GETARG_ARRAYTYPE_P(0)));
}
