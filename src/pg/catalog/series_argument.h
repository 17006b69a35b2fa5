/*
 * series_argument.h
 *		Resolving the text of a "series" argument to the model's name for that series.
 */
#ifndef FLOOD_SERIES_ARGUMENT_H
#define FLOOD_SERIES_ARGUMENT_H

#include "pg/catalog/model_lookup.h"

/* Raises an error if series is not valid input for the type of the query's series column. */
extern const char *model_resolve_series(const Model *model, const UserQuery *query,
										const char *series);

#endif
