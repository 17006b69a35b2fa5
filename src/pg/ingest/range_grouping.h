/*
 * range_grouping.h
 *		Grouping series whose requested step ranges start at about the same time.
 */
#ifndef FLOOD_RANGE_GROUPING_H
#define FLOOD_RANGE_GROUPING_H

#include "forecast/model/forecast_cursor.h"
#include "pg/ingest/dataset_loader.h"

/* The requested steps of one series, inclusive. */
typedef struct SeriesRange
{
	const char *name; /* must be first, for compare_leading_names */
	int64 first_step;
	int64 last_step;
	SeriesRows *rows;
} SeriesRange;

typedef struct SeriesRangeGroup
{
	List *ranges; /* of SeriesRange */
	List *names;
	RowRange range;
	bool needs_series_predicate; /* most of the source's rows may belong to other series */
} SeriesRangeGroup;

/*
 * Groups the nonempty ranges that start within tolerance steps of each other, latest first. The
 * number of groups is limited, and the oldest group takes all remaining ranges.
 */
extern List *group_series_ranges(SeriesRange *ranges, int count, int64 tolerance);

#endif
