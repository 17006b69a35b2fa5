/*
 * fault.h
 *		The faults that quality control has found in a series, and their correction.
 *
 * Quality control is causal. Some faults are only revealed by later observations, and some
 * suspicions are withdrawn, so each fault has the issue times at which it is known.
 */
#ifndef FLOOD_FAULT_H
#define FLOOD_FAULT_H

#include "forecast/data/series.h"

typedef enum FaultKind
{
	FAULT_SENTINEL, /* also negative rain */
	FAULT_CONFLICT,
	FAULT_SPIKE,
	FAULT_STUCK,
	FAULT_LEVEL_SHIFT,
	FAULT_COUNTER_RESET,
	FAULT_KIND_COUNT
} FaultKind;

/* The values of column "reason" of flood_detect_anomalies. */
extern const char *const fault_reasons[FAULT_KIND_COUNT];

typedef struct Fault
{
	FaultKind kind;
	int column;
	StepRange steps;
	StepRange known; /* issue steps */
	bool is_excluded;
	bool is_plausible;   /* the values could be real, so they may raise an alert */
	bool is_known_ahead; /* the column alone reveals it, so its future values can do so too */
	double offset;       /* of a level shift: the new datum minus the old */
} Fault;

/* Starts as zeros, except for runtime. The faults of one column and kind are in step order. */
typedef struct FaultList
{
	const Runtime *runtime;
	size_t count;
	size_t shift_count;
	size_t capacity;
	Fault *faults;
} FaultList;

/* NOLINTBEGIN(bugprone-macro-parentheses): fault is the name of a declared variable. */
#define FOR_EACH_FAULT(fault, list)                                                                \
	for (const Fault *fault = (list)->faults; fault && fault < (list)->faults + (list)->count;     \
		 fault++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool
fault_is_known(const Fault *fault, int64_t issue_step)
{
	return fault->known.first <= issue_step && issue_step <= fault->known.last;
}

/* Appends fault, or extends the last one if it is alike and adjacent. */
extern void fault_list_add(FaultList *list, Fault fault);

/* Returns the last issue step that knows the same corrections as issue_step. */
extern int64_t fault_list_find_last_equivalent(const FaultList *list, int64_t issue_step);

/* Whether a correction is known at issue_step. Marked values are missing already. */
extern bool fault_list_has_correction(const FaultList *list, int64_t issue_step);

/* Whether the target has changed its datum by valid_step, unknown at issue_step. */
extern bool fault_list_has_unknown_shift(const FaultList *list, int64_t issue_step,
										 int64_t valid_step);

/* Sets the values that are known to be faulty at issue_step to NaN. */
extern void exclude_faulty_values(const FaultList *list, int64_t issue_step, Series *series);

/* Moves the values before each level shift that is known at issue_step to the newest datum. */
extern void align_datums(const FaultList *list, int64_t issue_step, Series *series);

#endif
