/*
 * time_format.c
 *		Formatting a model's times for messages and for SQL.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "pg/time/time_grid.h"

int64
time_require_step(const TimeGrid *time_grid, Timestamp time, const char *series)
{
	int64 step_index;

	if (time_find_nearest_step(time_grid, time, &step_index))
		return step_index;

	Timestamp nearest = step_to_time(time_grid, step_index);
	bool is_dst_shift = time_grid->zone != NULL && time_grid->grid.unit != STEP_MICROSECONDS &&
						(nearest == time + USECS_PER_HOUR || nearest == time - USECS_PER_HOUR);

	ereport(
		ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
		errmsg("time %s is not on the time grid", format_time(time_grid, time, series)),
		errdetail("The step is %s, and the nearest time on that grid is %s.",
				  format_duration(grid_get_step_length(&time_grid->grid)),
				  format_time(time_grid, nearest, "")),
		is_dst_shift
			? errhint("If the rows follow daylight saving time, train with option \"time_zone\".")
			: errhint("Correct the row, or bin the rows: pass argument \"step\" to flood_train, or "
					  "aggregate them in SQL for a window function."));
}

/* Formats time in ISO style regardless of DateStyle, with the UTC offset if zone is not NULL. */
static char *
encode_time(Timestamp time, pg_tz *zone, bool is_date_only_allowed)
{
	struct pg_tm fields;
	fsec_t fraction;
	int offset = 0;
	char text[MAXDATELEN + 1];

	if (TIMESTAMP_NOT_FINITE(time) ||
		timestamp2tm(time, zone != NULL ? &offset : NULL, &fields, &fraction, NULL, zone) != 0)
		return pstrdup(time < 0 ? EARLY : LATE);
	if (is_date_only_allowed && zone == NULL && time % USECS_PER_DAY == 0)
		EncodeDateOnly(&fields, USE_ISO_DATES, text);
	else
		EncodeDateTime(&fields, fraction, zone != NULL, offset, NULL, USE_ISO_DATES, text);
	return pstrdup(text);
}

char *
format_time(const TimeGrid *time_grid, Timestamp time, const char *series)
{
	char *text = encode_time(time, time_grid->zone, true);

	return series[0] == '\0' ? text : psprintf("%s in series \"%s\"", text, series);
}

char *
format_duration(int64 length)
{
	static const struct
	{
		int64 length;
		const char *name;
	} units[] = {{MONTHS_PER_YEAR * MONTH_MICROSECONDS, "year"},
				 {MONTH_MICROSECONDS, "month"},
				 {USECS_PER_DAY, "day"},
				 {USECS_PER_HOUR, "hour"},
				 {USECS_PER_MINUTE, "minute"}};

	for (size_t i = 0; i < lengthof(units); i++)
		if (length % units[i].length == 0)
			return psprintf(INT64_FORMAT " %s%s", length / units[i].length, units[i].name,
							length == units[i].length ? "" : "s");
	return psprintf("%.12g second%s", (double) length / USECS_PER_SEC,
					length == USECS_PER_SEC ? "" : "s");
}

/* date, timestamp and timestamptz share an operator family, so a date column needs no cast. */
char *
format_time_literal(const TimeGrid *time_grid, Timestamp time, Oid type)
{
	if (time_grid->zone != NULL && type == TIMESTAMPTZOID)
		return psprintf("'%s'::pg_catalog.timestamptz", encode_time(time, time_grid->zone, false));
	return psprintf("'%s'::pg_catalog.timestamp",
					encode_time(time_to_local(time_grid, time), NULL, false));
}
