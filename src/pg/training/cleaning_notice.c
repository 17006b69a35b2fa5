/*
 * cleaning_notice.c
 *		The NOTICE that summarizes quality control in training.
 */
#include "postgres.h"

#include "lib/stringinfo.h"

#include "pg/time/time_grid.h"
#include "pg/training/cleaning_notice.h"

static const char *const summary_labels[FAULT_KIND_COUNT] = {
	[FAULT_SENTINEL] = "Missing-value codes treated as missing",
	[FAULT_CONFLICT] = "Conflicting values treated as missing",
	[FAULT_SPIKE] = "Spikes treated as missing",
	[FAULT_STUCK] = "Stuck values treated as missing",
	[FAULT_LEVEL_SHIFT] = "Level shifts, before which values were moved to the new datum",
	[FAULT_COUNTER_RESET] = "Running totals converted to amounts per step"};

static void
append_summary(StringInfo detail, FaultKind kind, const FaultSummary *summary, const Schema *schema)
{
	const TimeGrid *time_grid = time_grid_create(schema);

	appendStringInfo(detail, "%s%s: %lld, first in column \"%s\"", detail->len > 0 ? "\n" : "",
					 summary_labels[kind], (long long) summary->count,
					 schema->columns[summary->first.column].name);
	if (kind == FAULT_LEVEL_SHIFT)
		appendStringInfo(detail, " by %+.4g", summary->first.offset);
	if (kind != FAULT_COUNTER_RESET)
		appendStringInfo(detail, " at %s",
						 format_time(time_grid, step_to_time(time_grid, summary->first.steps.first),
									 summary->series));
	appendStringInfoChar(detail, '.');
}

void
report_cleaning(const CleaningResult *cleaning, const Schema *schema)
{
	StringInfoData detail;

	initStringInfo(&detail);
	for (int kind = 0; kind < FAULT_KIND_COUNT; kind++)
		if (cleaning->summaries[kind].count > 0)
			append_summary(&detail, kind, &cleaning->summaries[kind], schema);
	if (detail.len > 0)
		ereport(NOTICE, errmsg("quality control corrected the training rows"),
				errdetail("%s", detail.data),
				errhint("flood_detect_anomalies lists them. If they are real, train with option "
						"\"quality_control\": false, or with \"missing\": [] for the codes."));
}
