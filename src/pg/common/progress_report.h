/*
 * progress_report.h
 *		Reporting the progress of a long-running call.
 */
#ifndef FLOOD_PROGRESS_REPORT_H
#define FLOOD_PROGRESS_REPORT_H

/*
 * Calls work(argument) and publishes the fractions that it passes to progress_report: in
 * pg_stat_activity's application_name, which is restored on return or error, and in periodic
 * NOTICEs. activity is a verb and its object, such as: training "buzau". Outside this call,
 * progress_report does nothing.
 */
extern void progress_run(const char *activity, void (*work)(void *), void *argument);

extern void progress_report(double fraction_done);

#endif
