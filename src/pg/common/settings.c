/*
 * settings.c
 *		The run-time settings that can change the meaning or the rows of a stored query.
 */
#include "postgres.h"

#include <unistd.h>

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_db_role_setting.h"
#include "catalog/pg_type.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/backend_status.h"
#include "utils/builtins.h"
#include "utils/guc_tables.h"
#include "utils/rel.h"
#if PG_VERSION_NUM >= 160000
#include "utils/conffiles.h"
#include "utils/guc_hooks.h"
#else
#include "commands/variable.h"
#endif

#include "pg/common/settings.h"

typedef struct config_generic GucVariable;

/* Every stored query runs with these values. */
static const Setting fixed_settings[] = {{"standard_conforming_strings", "on"},
										 {"backslash_quote", "safe_encoding"},
										 {"array_nulls", "on"},
										 {"transform_null_equals", "off"},
										 {"quote_all_identifiers", "off"},
										 {"IntervalStyle", "postgres"},
										 {"extra_float_digits", "1"},
										 {"gin_fuzzy_search_limit", "0"},
										 {"row_security", "on"}};

/* These, and all custom settings, take their values from the author or the owner. */
static const char *const captured_names[] = {
	"application_name", "bytea_output", "default_text_search_config", "lc_monetary",
	"lc_numeric",       "lc_time",      "timezone_abbreviations",     "xmlbinary",
	"xmloption"};

static Oid (*get_overriding_role)(void);

static List *
append_setting(List *settings, const char *name, const char *value)
{
	Setting *setting = palloc(sizeof(Setting));

	*setting = (Setting){pstrdup(name), pstrdup(value != NULL ? value : "")};
	return lappend(settings, setting);
}

/* Returns the value of the last entry called name, or NULL. */
static const char *
find_value(const List *settings, const char *name)
{
	for (int i = list_length(settings) - 1; i >= 0; i--)
	{
		const Setting *setting = list_nth(settings, i);

		if (pg_strcasecmp(setting->name, name) == 0)
			return setting->value;
	}
	return NULL;
}

List *
settings_from_array(ArrayType *array)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	List *settings = NIL;
	Datum entry;
	bool is_null;

	while (array_iterate(iterator, &entry, &is_null))
	{
		char *name;
		char *value;

		if (is_null)
			continue;
		ParseLongOption(TextDatumGetCString(entry), &name, &value);
		settings = append_setting(settings, name, value);
#if PG_VERSION_NUM < 160000
		free(name);
		free(value);
#endif
	}
	return settings;
}

ArrayType *
settings_to_array(const List *settings)
{
	ArrayBuildState *array = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	ListCell *cell;

	foreach (cell, settings)
	{
		const Setting *setting = lfirst(cell);

		accumArrayResult(array,
						 CStringGetTextDatum(psprintf("%s=%s", setting->name, setting->value)),
						 false, TEXTOID, CurrentMemoryContext);
	}
	return DatumGetArrayTypeP(makeArrayResult(array, CurrentMemoryContext));
}

static bool
is_captured(const char *name)
{
	for (size_t i = 0; i < lengthof(captured_names); i++)
		if (strcmp(name, captured_names[i]) == 0)
			return true;
	return strchr(name, '.') != NULL;
}

static GucVariable **
list_variables(int *count)
{
#if PG_VERSION_NUM >= 160000
	return get_guc_variables(count);
#else
	*count = GetNumConfigOptions();
	return get_guc_variables();
#endif
}

/*
 * Returns the captured variables that any role may set and that a role or session has overridden.
 */
static List *
list_overridden_variables(void)
{
	int count;
	GucVariable **variables = list_variables(&count);
	List *overridden = NIL;

	for (int i = 0; i < count; i++)
		if (variables[i]->context == PGC_USERSET && variables[i]->source > PGC_S_DATABASE &&
			is_captured(variables[i]->name))
			overridden = lappend(overridden, variables[i]);
	return overridden;
}

bool
settings_has_builtin_default(const char *name)
{
	int count;
	GucVariable **variables = list_variables(&count);

	for (int i = 0; i < count; i++)
		if (strcmp(variables[i]->name, name) == 0)
			return variables[i]->source == PGC_S_DEFAULT;
	return false;
}

List *
settings_capture(void)
{
	List *settings = NIL;
	ListCell *cell;

	foreach (cell, list_overridden_variables())
	{
		const char *name = ((const GucVariable *) lfirst(cell))->name;

		settings = append_setting(settings, name, GetConfigOption(name, false, false));
	}
	return settings;
}

/* Returns the ALTER DATABASE and ALTER ROLE settings that apply when role logs in. */
static List *
read_role_defaults(Oid role)
{
	Relation table = table_open(DbRoleSettingRelationId, AccessShareLock);
	SysScanDesc scan = systable_beginscan(table, InvalidOid, false, NULL, 0, NULL);
	List *by_precedence[4] = {NIL};
	HeapTuple row;

	while (HeapTupleIsValid(row = systable_getnext(scan)))
	{
		Form_pg_db_role_setting key = (Form_pg_db_role_setting) GETSTRUCT(row);
		bool is_null;
		Datum array =
			heap_getattr(row, Anum_pg_db_role_setting_setconfig, RelationGetDescr(table), &is_null);

		if (!is_null && (key->setdatabase == MyDatabaseId || !OidIsValid(key->setdatabase)) &&
			(key->setrole == role || !OidIsValid(key->setrole)))
			by_precedence[2 * OidIsValid(key->setrole) + OidIsValid(key->setdatabase)] =
				settings_from_array(DatumGetArrayTypeP(array));
	}
	systable_endscan(scan);
	table_close(table, AccessShareLock);
	return list_concat(list_concat(by_precedence[0], by_precedence[1]),
					   list_concat(by_precedence[2], by_precedence[3]));
}

static List *
read_configuration_files(void)
{
	ConfigVariable *head = NULL;
	ConfigVariable *tail = NULL;
	List *settings = NIL;

	(void) ParseConfigFile(ConfigFileName, false, NULL, 0, 0, DEBUG3, &head, &tail);
	(void) ParseConfigFile(psprintf("%s/%s", DataDir, PG_AUTOCONF_FILENAME), false, NULL, 0, 0,
						   DEBUG3, &head, &tail);
	for (const ConfigVariable *item = head; item != NULL; item = item->next)
		if (item->name != NULL && item->value != NULL)
			settings = append_setting(settings, item->name, item->value);
	return settings;
}

#if PG_VERSION_NUM >= 190000
#define GET_TYPED_FIELDS(variable, type) (&(variable)->_##type)
#else
#define GET_TYPED_FIELDS(variable, type) ((struct config_##type *) (variable))
#endif

static const char *
format_boot_value(GucVariable *variable)
{
	switch (variable->vartype)
	{
		case PGC_BOOL:
			return GET_TYPED_FIELDS(variable, bool)->boot_val ? "on" : "off";
		case PGC_INT:
			return psprintf("%d", GET_TYPED_FIELDS(variable, int)->boot_val);
		case PGC_REAL:
			return psprintf("%.17g", GET_TYPED_FIELDS(variable, real)->boot_val);
		case PGC_ENUM:
			return config_enum_lookup_by_value((void *) variable,
											   GET_TYPED_FIELDS(variable, enum)->boot_val);
		case PGC_STRING:
			break;
	}

	/* The server replaces this variable's NULL boot value when it starts. */
	if (strcmp(variable->name, "timezone_abbreviations") == 0)
		return "Default";
	return GET_TYPED_FIELDS(variable, string)->boot_val;
}

/*
 * Returns the value of variable without role or session overrides. RESET is unsuitable: it restores
 * the caller's role defaults and connection options.
 */
static const char *
get_server_default(GucVariable *variable)
{
	if (strcmp(variable->name, "application_name") == 0)
		return "";
	if (variable->reset_source <= PGC_S_DATABASE)
		return GetConfigOptionResetString(variable->name);

	const char *configured_value = find_value(read_configuration_files(), variable->name);

	return configured_value != NULL ? configured_value : format_boot_value(variable);
}

static List *
append_if_different(List *changes, const char *name, const char *value)
{
	const char *current_value = GetConfigOption(name, true, false);

	if (current_value != NULL && strcmp(current_value, value != NULL ? value : "") == 0)
		return changes;
	return append_setting(changes, name, value);
}

/* A custom setting that does not exist yet becomes a placeholder, which any role can set. */
static bool
is_user_settable(const char *name)
{
	return set_config_option(name, NULL, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SET, false, DEBUG5,
							 false) != 0;
}

/* An extension's setting is a placeholder, without a type or a default, until its library loads. */
static void
load_defining_libraries(void)
{
	List *paths = NIL;
	ListCell *cell;

	foreach (cell, list_overridden_variables())
	{
		const GucVariable *variable = lfirst(cell);

		if ((variable->flags & GUC_CUSTOM_PLACEHOLDER) == 0)
			continue;

		const char *prefix = pnstrdup(variable->name, strcspn(variable->name, "."));
		const char *path = psprintf("%s/%s%s", pkglib_path, prefix, DLSUFFIX);

		if (OidIsValid(get_extension_oid(prefix, true)) && access(path, R_OK) == 0)
			paths = lappend(paths, unconstify(char *, path));
	}
	foreach (cell, paths)
		load_file(lfirst(cell), false);
}

List *
settings_resolve(const List *stored, Oid owner)
{
	List *desired_settings = list_concat(read_role_defaults(owner), stored);
	List *changes = NIL;
	ListCell *cell;

	load_defining_libraries();
	for (size_t i = 0; i < lengthof(fixed_settings); i++)
		changes = append_if_different(changes, fixed_settings[i].name, fixed_settings[i].value);
	foreach (cell, list_overridden_variables())
	{
		GucVariable *variable = lfirst(cell);

		if (find_value(desired_settings, variable->name) == NULL)
			changes = append_if_different(changes, variable->name, get_server_default(variable));
	}
	foreach (cell, desired_settings)
	{
		const char *name = ((const Setting *) lfirst(cell))->name;

		if (is_captured(name) && is_user_settable(name))
			changes = append_if_different(changes, name, find_value(desired_settings, name));
	}
	return changes;
}

static const char *
show_overridden_role(void)
{
	Oid role = get_overriding_role();

	return OidIsValid(role) ? GetUserNameFromId(role, false) : show_role();
}

void
settings_override_role_name(Oid (*get_role)(void))
{
	int count;
	GucVariable **variables = list_variables(&count);

	get_overriding_role = get_role;
	for (int i = 0; i < count; i++)
		if (strcmp(variables[i]->name, "role") == 0)
			GET_TYPED_FIELDS(variables[i], string)->show_hook = show_overridden_role;
}

void
settings_set_local(const char *name, const char *value)
{
	(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
							 false);
}

/* pg_stat_activity keeps showing the caller's application_name. */
void
settings_apply(const List *settings)
{
	const char *caller_application_name = pstrdup(application_name);
	ListCell *cell;

	foreach (cell, settings)
		settings_set_local(((const Setting *) lfirst(cell))->name,
						   ((const Setting *) lfirst(cell))->value);
	pgstat_report_appname(caller_application_name);
}
