/*
 * column_classification.h
 *		Classifying columns by their statistics, never by their names.
 */
#ifndef FLOOD_COLUMN_CLASSIFICATION_H
#define FLOOD_COLUMN_CLASSIFICATION_H

#include "forecast/features/feature_spec.h"

typedef struct ColumnClassification
{
	ColumnProperties *properties;
	int temperature_column;        /* 0 for none */
	bool has_rain;                 /* some column is rain for the runoff model */
	bool is_river;                 /* set by classify_river */
	int period;                    /* set by classify_general; otherwise 0 */
	bool is_discrete[MAX_COLUMNS]; /* whether the covariate has few distinct positive values */
	bool has_negative_target;
	int64_t max_target_count;         /* maximum over the series */
	int season_steps[SEASON_COUNT];   /* the target's period in steps; 0 if not seasonal */
	double persistences[MAX_COLUMNS]; /* each column's autocorrelation at a lag of one day */
} ColumnClassification;

/* Returns ColumnProperties.forward_fill_steps for a covariate. */
extern int count_forward_fill_steps(const ColumnSpec *column, double step_days);

/* Returns the season's length in steps; 0 unless it is close to an integer above 1. */
extern int get_season_steps(SeasonalPeriod season, double step_days);

extern ColumnClassification classify_columns(const Runtime *runtime, const Schema *schema,
											 const Dataset *data);

#endif
