/*
 * arguments.h
 *		Reading the arguments of SQL functions, any of which may be NULL.
 */
#ifndef FLOOD_ARGUMENTS_H
#define FLOOD_ARGUMENTS_H

#include "fmgr.h"
#include "utils/builtins.h"

/* Returns a copy of the text argument at index, or NULL if it is NULL. */
static inline char *
argument_get_text(FunctionCallInfo fcinfo, int index)
{
	return PG_ARGISNULL(index) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(index));
}

#define MODEL_HORIZON_PHRASE "the model's horizon of "

/*
 * Returns value if it is between 1 and max, and raises an error for argument name otherwise.
 * max_description precedes max in the message: "" or a phrase such as MODEL_HORIZON_PHRASE.
 */
static inline int
argument_check_range(const char *name, int value, int max, const char *max_description)
{
	if (value < 1 || value > max)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must be between 1 and %s%d, not %d", name, max_description, max, value));
	return value;
}

static inline int
argument_get_count(FunctionCallInfo fcinfo, int index, const char *name, int default_value, int max)
{
	return argument_check_range(name, PG_ARGISNULL(index) ? default_value : PG_GETARG_INT32(index),
								max, "");
}

static inline void
argument_reject_null(bool is_null, const char *name)
{
	if (is_null)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s cannot be NULL", name));
}

#endif
