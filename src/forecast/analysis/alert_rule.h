/*
 * alert_rule.h
 *		The rule that starts, changes and ends the alert of one series.
 *
 * A level is raised when its probability reaches its alert probability or the last observation
 * exceeds it, and is held while the probability is at least half of that. An alert escalates
 * immediately. It is lowered only when its level has not been held for a number of observed steps,
 * or the level's threshold was changed or removed.
 *
 * A series has one alert. If levels of both directions are raised, it is at the one above.
 */
#ifndef FLOOD_ALERT_RULE_H
#define FLOOD_ALERT_RULE_H

#include "forecast/analysis/peak_distribution.h"

/* The risk of one level of a series under one forecast. */
typedef struct LevelRisk
{
	const char *name;
	Threshold threshold;
	int rank;       /* by severity among the levels of its direction, from 1; 0 without a value */
	int rank_count; /* the highest such rank */
	double probability; /* of an exceedance within the horizon; NaN without a forecast */
	int crossing_lead;  /* first lead at which it reaches the alert probability; 0 for none */
	bool is_exceeded;   /* by the last observation */
} LevelRisk;

typedef struct Alert
{
	const char *level; /* NULL for no alert */
	double threshold;  /* the level's value when the alert was last updated */
	int64_t held_step; /* the last issue time at which the level was held */
	double log_spread; /* of the rows that held it, to detect their correction; NaN if unknown */
	Direction direction;
} Alert;

#define NO_ALERT ((Alert){.threshold = NAN, .log_spread = NAN})

/* Sorts levels for alert_update: those without a value, then below, then above. Sets their ranks.
 */
extern void level_risks_rank(LevelRisk *levels, int count);

extern bool level_is_held(const LevelRisk *level);

/* Fills the fields after rank_count. forecast may be NULL. */
extern void level_risk_evaluate(LevelRisk *level, const Forecast *forecast);

/* Returns the entry with this name; NULL if there is none, or name is NULL. */
extern const LevelRisk *level_risk_find(const LevelRisk *levels, int count, const char *name);

/* Returns the alert state after a forecast. levels must be sorted by level_risks_rank. */
extern Alert alert_update(Alert previous, const LevelRisk *levels, int level_count,
						  const Forecast *forecast);

/*
 * Evaluates levels against the next forecast of a hindcast, and updates *alert. Returns the alert's
 * element of levels, or NULL for no alert.
 */
extern const LevelRisk *alert_replay(Alert *alert, LevelRisk *levels, int level_count,
									 const Forecast *forecast);

/* Returns the steps without being held after which an alert with complete inputs is lowered. */
extern int alert_get_min_delay(int horizon);

#endif
