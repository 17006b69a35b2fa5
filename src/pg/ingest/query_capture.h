/*
 * query_capture.h
 *		Capturing the role and the settings to store with a query's text.
 */
#ifndef FLOOD_QUERY_CAPTURE_H
#define FLOOD_QUERY_CAPTURE_H

#include "pg/ingest/user_query.h"

/* owner is the model's owner. If that role does not exist, the query runs as the current user. */
extern QuerySpec query_capture(const char *text, QueryPurpose purpose, const char *model,
							   Oid owner);

#endif
