/*
 * role_type.h
 *		Type flood.role, whose values are role OIDs, and role membership checks for the current
 *		user.
 */
#ifndef FLOOD_ROLE_TYPE_H
#define FLOOD_ROLE_TYPE_H

#include "utils/array.h"

extern bool role_exists(Oid role);

/* Returns the text form of role: "" if it does not exist. */
extern char *role_get_name(Oid role);

/* For a role that does not exist, these return true only if the current user is a superuser. */
extern bool role_has_privileges(Oid role);
extern bool role_can_set(Oid role);

/*
 * Whether grantees, a flood.role[], includes PUBLIC or a role whose privileges the current user
 * has.
 */
extern bool role_is_granted(ArrayType *grantees);

#endif
