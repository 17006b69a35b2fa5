/*
 * settings.h
 *		The run-time settings that can change the meaning or the rows of a stored query.
 *
 * A stored query runs with the values that its author's session had set, and with the owner's
 * defaults for the rest. No value comes from the caller.
 */
#ifndef FLOOD_SETTINGS_H
#define FLOOD_SETTINGS_H

#include "nodes/pg_list.h"
#include "utils/guc.h"

/* Lists hold Setting pointers. A later entry overrides an earlier one of the same name. */
typedef struct Setting
{
	const char *name;
	const char *value;
} Setting;

/* Convert between a list of settings and a text[] of name=value strings. */
extern List *settings_from_array(ArrayType *array);
extern ArrayType *settings_to_array(const List *settings);

/*
 * Returns the session's values to store with a query, except search_path, TimeZone and DateStyle.
 */
extern List *settings_capture(void);

/*
 * Returns the changes that give the current session the values in stored, and otherwise the
 * defaults of role owner.
 */
extern List *settings_resolve(const List *stored, Oid owner);

/*
 * Makes current_setting('role') show the result of get_role whenever that is a valid OID. The
 * setting itself cannot be set to a role that the session user is not a member of. Call only once.
 */
extern void settings_override_role_name(Oid (*get_role)(void));

/* Whether no configuration file, role, database or session has set the variable. */
extern bool settings_has_builtin_default(const char *name);

/* The new values remain in effect until the current GUC nest level ends. */
extern void settings_apply(const List *settings);
extern void settings_set_local(const char *name, const char *value);

#endif
