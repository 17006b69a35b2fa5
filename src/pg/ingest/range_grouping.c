/*
 * range_grouping.c
 *		Grouping series whose requested step ranges start at about the same time.
 */
#include "postgres.h"

#include "pg/ingest/range_grouping.h"

#define MAX_GROUPS 16

static int
compare_latest_first(const ListCell *left, const ListCell *right)
{
	int64 left_first = ((const SeriesRange *) lfirst(left))->first_step;
	int64 right_first = ((const SeriesRange *) lfirst(right))->first_step;

	return (left_first < right_first) - (left_first > right_first);
}

List *
group_series_ranges(SeriesRange *ranges, int count, int64 tolerance)
{
	List *sorted = NIL;
	List *groups = NIL;
	SeriesRangeGroup *group = NULL;
	int64 group_latest_first = 0;
	ListCell *cell;

	for (int i = 0; i < count; i++)
		if (ranges[i].first_step <= ranges[i].last_step)
			sorted = lappend(sorted, &ranges[i]);
	list_sort(sorted, compare_latest_first);
	foreach (cell, sorted)
	{
		SeriesRange *range = lfirst(cell);

		if (group == NULL || (range->first_step < group_latest_first - tolerance &&
							  list_length(groups) < MAX_GROUPS))
		{
			group = palloc0(sizeof(SeriesRangeGroup));
			group->range.last_step = range->last_step;
			groups = lappend(groups, group);
			group_latest_first = range->first_step;
		}
		group->range.series = group->ranges == NIL ? range->name : NULL;
		group->range.first_step = range->first_step;
		group->range.last_step = Max(group->range.last_step, range->last_step);
		group->ranges = lappend(group->ranges, range);
		group->names = lappend(group->names, unconstify(char *, range->name));
	}
	return groups;
}
