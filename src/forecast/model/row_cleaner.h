/*
 * row_cleaner.h
 *		Quality control of one series under a trained model, for forecasts and for analysis.
 */
#ifndef FLOOD_ROW_CLEANER_H
#define FLOOD_ROW_CLEANER_H

#include "forecast/model/forecaster.h"
#include "forecast/quality/fault.h"

/* It serves any number of series in turn. The series must not be paged, unless cleaned in place. */
typedef struct RowCleaner
{
	const Runtime *runtime;
	const Forecaster *model;
	double step_days;

	/* The results of the last scan. */
	const QualityLimits *limits; /* NULL without quality control */
	FaultList faults;
	Series rows; /* with counters differenced; a view of the source unless is_writable */
	bool is_writable;

	/* The target's datum at the issue time, minus that of training. */
	double target_offset;
	bool has_new_datum; /* in any column */

	QualityLimits *estimated_limits; /* for an untrained series */
	char *buffer;
	size_t buffer_capacity; /* in rows */
} RowCleaner;

extern RowCleaner row_cleaner_create(const Runtime *runtime, const Forecaster *model,
									 const Timeline *timeline);
extern void row_cleaner_release(const RowCleaner *cleaner);

/*
 * Scans the rows that the forecasts from issue_step to last_issue read, and corrects them as they
 * are known at issue_step, in the datum of training. Returns the last issue step that has the same
 * corrections.
 */
extern int64_t row_cleaner_prepare_window(RowCleaner *cleaner, const Series *series,
										  StepRange fit_steps, int64_t issue_step,
										  int64_t last_issue);

/* Returns the StatusFlags that the scanned faults give a forecast. */
extern int row_cleaner_get_status_flags(const RowCleaner *cleaner, int64_t issue_step);

/* Returns an excluded target after observed_step that could be real, or NaN. series is uncorrected.
 */
extern double row_cleaner_find_suspect_value(const RowCleaner *cleaner, const Series *series,
											 int64_t observed_step, int64_t issue_step);

typedef enum DatumChoice
{
	DATUM_AS_OBSERVED,
	DATUM_NEWEST
} DatumChoice;

/* Scans all rows of series, and returns them corrected with hindsight, valid until the next scan.
 */
extern Series row_cleaner_clean_history(RowCleaner *cleaner, const Series *series,
										DatumChoice datum, bool is_in_place);

#endif
