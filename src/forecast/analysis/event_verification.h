/*
 * event_verification.h
 *		Replaying the alert rule over a hindcast, and matching its alerts to the observed events.
 */
#ifndef FLOOD_EVENT_VERIFICATION_H
#define FLOOD_EVENT_VERIFICATION_H

#include "forecast/analysis/alert_rule.h"
#include "forecast/analysis/evaluator.h"

typedef enum EventOutcome
{
	OUTCOME_HIT,         /* an exceedance that began while an alert was active */
	OUTCOME_MISS,        /* an exceedance that began without one */
	OUTCOME_FALSE_ALARM, /* an alert that ended without an exceedance */
	OUTCOME_COUNT
} EventOutcome;

extern const char *const event_outcome_names[OUTCOME_COUNT];

typedef struct VerifiedEvent
{
	EventOutcome outcome;
	StepRange steps;      /* the first and last exceedance; or the start and end of a false alarm */
	bool is_ongoing;      /* the last observation is an exceedance */
	int64_t warned_step;  /* the issue time at which the alert started; undefined for a miss */
	double observed_peak; /* NaN if there is no observation in steps */
	int64_t observed_peak_step;
	double
		forecast_peak; /* of the last forecast before steps; or the most extreme of a false alarm */
	bool is_in_sample; /* steps begins in the model's training period */
} VerifiedEvent;

/* The verification of one level of one series. */
typedef struct VerificationSpec
{
	const SeriesRows *rows;
	const Timeline *timeline;
	ModelPeriod model_period;
	LevelRisk *levels; /* all levels of the series, as for alert_update; they are overwritten */
	int level_count;
	const LevelRisk *level; /* an element of levels. Alerts at higher ranks count as its alerts */

	/* Called with callback_argument for each event, in chronological order. */
	void (*on_event)(void *argument, const VerifiedEvent *event);
	void *callback_argument;
} VerificationSpec;

/*
 * Omits the events whose outcome is unknown: an exceedance that is in progress at the first issue
 * time, and an alert without an exceedance that is still active at the last.
 */
extern void verify_series_events(const Runtime *runtime, const VerificationSpec *spec);

#endif
