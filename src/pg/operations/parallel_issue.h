/*
 * parallel_issue.h
 *		Dividing the series of flood_issue among parallel workers.
 */
#ifndef FLOOD_PARALLEL_ISSUE_H
#define FLOOD_PARALLEL_ISSUE_H

#include "pg/operations/archive_writer.h"
#include "pg/predict/lookback_loader.h"

/*
 * Has the effect of issue_add_rows, and writes its result to *forecast_count. Returns false, with
 * nothing added to archive, if the plan is small, a query is not parallel safe, or no worker is
 * available.
 */
extern bool parallel_issue_try(LoadPlan *plan, Archive *archive, int *forecast_count);

#endif
