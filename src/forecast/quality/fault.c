/*
 * fault.c
 *		Collecting faults, and correcting rows for them.
 */
#include "forecast/quality/fault.h"

#include <math.h>
#include <string.h>

#define INITIAL_CAPACITY 8

const char *const fault_reasons[FAULT_KIND_COUNT] = {[FAULT_SENTINEL] = "missing-value code",
													 [FAULT_CONFLICT] = "conflicting rows",
													 [FAULT_SPIKE] = "spike",
													 [FAULT_STUCK] = "stuck",
													 [FAULT_LEVEL_SHIFT] = "level shift",
													 [FAULT_COUNTER_RESET] = "counter reset"};

static bool
can_extend(const Fault *last, const Fault *fault)
{
	return last->kind == fault->kind && last->column == fault->column && last->is_excluded &&
		   fault->is_excluded && last->is_plausible == fault->is_plausible &&
		   last->steps.last + 1 == fault->steps.first && last->known.first == fault->known.first &&
		   last->known.last == fault->known.last;
}

void
fault_list_add(FaultList *list, Fault fault)
{
	if (list->count > 0 && can_extend(&list->faults[list->count - 1], &fault))
	{
		list->faults[list->count - 1].steps.last = fault.steps.last;
		return;
	}
	if (list->count == list->capacity)
	{
		Fault *faults =
			list->runtime->allocate(2 * list->capacity + INITIAL_CAPACITY, sizeof(Fault));

		if (list->count > 0)
			memcpy(faults, list->faults, list->count * sizeof(Fault));
		list->runtime->release(list->faults);
		list->faults = faults;
		list->capacity = 2 * list->capacity + INITIAL_CAPACITY;
	}
	list->faults[list->count++] = fault;
	list->shift_count += fault.kind == FAULT_LEVEL_SHIFT;
}

static bool
is_correction(const Fault *fault)
{
	return fault->kind == FAULT_LEVEL_SHIFT ||
		   (fault->is_excluded && fault->kind != FAULT_CONFLICT);
}

int64_t
fault_list_find_last_equivalent(const FaultList *list, int64_t issue_step)
{
	int64_t last = MAX_STEP_INDEX;

	FOR_EACH_FAULT(fault, list)
	{
		int64_t end = fault->known.first > issue_step ? fault->known.first - 1 : fault->known.last;

		if (is_correction(fault) && end >= issue_step && end < last)
			last = end;
	}
	return last;
}

bool
fault_list_has_correction(const FaultList *list, int64_t issue_step)
{
	FOR_EACH_FAULT(fault, list)
	{
		if (is_correction(fault) && fault_is_known(fault, issue_step))
			return true;
	}
	return false;
}

bool
fault_list_has_unknown_shift(const FaultList *list, int64_t issue_step, int64_t valid_step)
{
	for (size_t i = 0; i < list->count && list->shift_count > 0; i++)
		if (list->faults[i].kind == FAULT_LEVEL_SHIFT && list->faults[i].column == TARGET_COLUMN &&
			list->faults[i].steps.first <= valid_step && list->faults[i].known.first > issue_step)
			return true;
	return false;
}

void
exclude_faulty_values(const FaultList *list, int64_t issue_step, Series *series)
{
	FOR_EACH_FAULT(fault, list)
	{
		if (!fault->is_excluded || !fault_is_known(fault, issue_step))
			continue;

		size_t end = series_seek(series, fault->steps.last + 1);

		for (size_t row = series_seek(series, fault->steps.first); row < end; row++)
		{
			runtime_poll_interrupt(list->runtime, row);
			series_edit_row(series, row)->values[fault->column] = NAN;
		}
	}
}

/* One backward pass for each column, since a column's shifts are in step order. */
void
align_datums(const FaultList *list, int64_t issue_step, Series *series)
{
	size_t row = 0;
	double offset = 0;
	int column = 0;

	for (size_t i = list->count + 1; i-- > 0;)
	{
		const Fault *fault = i > 0 ? &list->faults[i - 1] : NULL;

		if (fault && (fault->kind != FAULT_LEVEL_SHIFT || !fault_is_known(fault, issue_step)))
			continue;

		size_t shift_row = fault ? series_seek(series, fault->steps.first) : 0;
		bool is_same_column = fault && fault->column == column;

		for (; row > (is_same_column ? shift_row : 0); row--)
		{
			runtime_poll_interrupt(list->runtime, row);
			series_edit_row(series, row - 1)->values[column] += offset;
		}
		if (fault == NULL)
			return;
		offset = (is_same_column ? offset : 0) + fault->offset;
		column = fault->column;
		row = shift_row;
	}
}
