/*
 * thresholds.h
 *		Setting and dropping levels, and looking up their thresholds by series.
 */
#ifndef FLOOD_THRESHOLDS_H
#define FLOOD_THRESHOLDS_H

#include "forecast/analysis/alert_rule.h"
#include "pg/catalog/model_lookup.h"

#define DEFAULT_LEVEL "flood"
#define DEFAULT_ALERT_PROBABILITY 0.5

/* The values of argument "direction" of flood_set_threshold. */
extern const char *const direction_names[DIRECTION_COUNT];

typedef struct Level Level;

/* Opens the named level, or DEFAULT_LEVEL if name is NULL. An unknown name is an error. */
extern const Level *level_open(const Model *model, const char *name);

/* Returns the threshold for series, which may be untrained. One index lookup. */
extern Threshold level_get_threshold(const Level *level, const char *series);

/* Returns every Level of the model, DEFAULT_LEVEL first. */
extern List *levels_open_all(const Model *model);

/*
 * Evaluates forecast, which may be NULL, against each level that has a threshold for series, and
 * against DEFAULT_LEVEL even if it has none. Returns *count results, sorted by level_risks_rank.
 */
extern LevelRisk *levels_evaluate(const List *levels, const char *series, const Forecast *forecast,
								  int *count);

#endif
