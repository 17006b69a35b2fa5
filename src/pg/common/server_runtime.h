/*
 * server_runtime.h
 *		The Runtime of math/runtime.h inside PostgreSQL: memory limited by pg_flood.max_memory,
 *		interrupts, checksums and progress.
 */
#ifndef FLOOD_SERVER_RUNTIME_H
#define FLOOD_SERVER_RUNTIME_H

#include "math/runtime.h"
#include "pg/common/memory_limit.h"
#include "pg/common/progress_report.h"

extern const Runtime server_runtime;

#endif
