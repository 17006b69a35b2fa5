/*
 * catchments.c
 *		Reading the output of pretrain/select-rows.
 */
#include "catchments.h"

#include <err.h>
#include <stdlib.h>

#define MAX_CATCHMENTS 100000

static void *
resize_array(void *items, size_t count, size_t size)
{
	void *resized = realloc(items, count * size);

	if (resized == NULL)
		err(EXIT_FAILURE, "cannot allocate %zu items of %zu bytes", count, size);
	return resized;
}

CatchmentList
read_catchments(FILE *input)
{
	CatchmentList list = {.catchments = resize_array(NULL, MAX_CATCHMENTS, sizeof(Catchment))};
	long previous_number = -1;
	char line[256];

	while (fgets(line, sizeof(line), input) != NULL)
	{
		char *field = line;
		long number = strtol(field, &field, 10);

		if (list.count == 0 || number != previous_number)
		{
			if (list.count == MAX_CATCHMENTS)
				errx(EXIT_FAILURE, "the input has more than %d catchments", MAX_CATCHMENTS);
			list.catchments[list.count++] =
				(Catchment){0, resize_array(NULL, MAX_CATCHMENT_DAYS, sizeof(CatchmentDay))};
		}
		previous_number = number;

		Catchment *catchment = &list.catchments[list.count - 1];

		if (catchment->day_count == MAX_CATCHMENT_DAYS)
			errx(EXIT_FAILURE, "catchment %ld has more than %d days", number, MAX_CATCHMENT_DAYS);

		CatchmentDay *day = &catchment->days[catchment->day_count++];

		day->weather.rain = strtof(field, &field);
		day->weather.temperature = strtof(field, &field);
		day->flow = strtof(field, &field);
	}
	if (list.count == 0)
		errx(EXIT_FAILURE, "the input has no rows");
	return list;
}
