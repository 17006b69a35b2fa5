/*
 * progress_report.c
 *		Reporting the progress of a long-running call.
 */
#include "postgres.h"

#include "pgstat.h"
#include "utils/guc.h"
#include "utils/timestamp.h"

#include "pg/common/progress_report.h"

#define NOTICE_INTERVAL_MS 5000

typedef struct ProgressState
{
	const char *activity;
	int percent;
	TimestampTz last_notice;
} ProgressState;

static ProgressState *current_progress;

void
progress_report(double fraction_done)
{
	ProgressState *progress = current_progress;
	int percent = (int) (100 * fraction_done);

	if (progress == NULL || percent <= progress->percent)
		return;
	progress->percent = percent;

	/* Every role can read application_name, so it shows the verb without the model name. */
	char status_text[NAMEDATALEN];

	snprintf(status_text, sizeof(status_text), "pg_flood: %.*s %d%%",
			 (int) strcspn(progress->activity, " "), progress->activity, percent);
	pgstat_report_appname(status_text);

	TimestampTz now = GetCurrentTimestamp();

	if (TimestampDifferenceExceeds(progress->last_notice, now, NOTICE_INTERVAL_MS))
	{
		progress->last_notice = now;
		ereport(NOTICE, errmsg("%s: %d%% done", progress->activity, percent));
	}
}

void
progress_run(const char *activity, void (*work)(void *), void *argument)
{
	ProgressState progress = {activity, -1, GetCurrentTimestamp()};
	ProgressState *outer_progress = current_progress;

	PG_TRY();
	{
		current_progress = &progress;
		progress_report(0);
		work(argument);
	}
	PG_FINALLY();
	{
		current_progress = outer_progress;
		pgstat_report_appname(application_name);
	}
	PG_END_TRY();
}
