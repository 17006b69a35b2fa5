/*
 * shapley.h
 *		Attributing a forecast to columns and lag ranges by sampled Shapley values.
 *
 * The observations of one lag group after another are replaced by their column's mean, in random
 * permutations, and each group is credited with its marginal contribution. The contributions of one
 * permutation lead from the forecast to the baseline, so they sum exactly to the difference.
 */
#ifndef FLOOD_SHAPLEY_H
#define FLOOD_SHAPLEY_H

#include "forecast/model/forecast_cursor.h"
#include "forecast/model/row_cleaner.h"
#include "math/random.h"

/* Lags are steps before the issue time; future covariates after it have negative lags. */
typedef struct LagGroup
{
	int column;
	int first_lag;
	int last_lag;
} LagGroup;

typedef struct Explainer
{
	const Runtime *runtime;
	const Forecaster *model;
	Predictor *predictor;
	RowCleaner cleaner;
	Random random;
	int group_count;
	LagGroup *groups; /* together they cover every value that a forecast reads */

	/* The latest explanation, in the target's units. */
	double *reference_forecast; /* by lead: the forecast with every group at its mean */
	int *open_counts;           /* by lead: the permutations in which it was not at a closed step */
	double *contributions;      /* one row of leads for each group; NaN at a closed lead */
} Explainer;

extern Explainer *explainer_create(const Runtime *runtime, const Forecaster *model,
								   const Timeline *timeline);

/*
 * Returns the permutations per series with which series_count series take about a second in total.
 */
extern int explainer_choose_permutation_count(const Explainer *explainer, int series_count);

/* Explains the forecast at the last issue time. Returns false if no target is in its look-back. */
extern bool explain_forecast(Explainer *explainer, const SeriesRows *rows, int permutation_count);

/*
 * Sets contributions to their mean absolute value over a sample of the issue times, with one
 * permutation each. Returns false if none of those had a forecast.
 */
extern bool explain_feature_importance(Explainer *explainer, const SeriesRows *rows,
									   int permutation_count);

#endif
