/*
 * general_classification.c
 *		The seasonal period and the discrete covariates of general series.
 */
#include "forecast/features/general_classification.h"

#include <math.h>

#include "forecast/config/defaults.h"
#include "forecast/data/column_scaler.h"

bool
is_general_target(const ColumnClassification *classification)
{
	bool is_weekly_and_noisy =
		classification->season_steps[SEASON_WEEK] > 0 &&
		classification->persistences[TARGET_COLUMN] <= MIN_SMOOTH_FLOW_AUTOCORRELATION;

	return !classification->is_river && !classification->properties[TARGET_COLUMN].is_hydrograph &&
		   (!classification->has_rain || is_weekly_and_noisy);
}

/*
 * Returns the calendar's shortest season. Each forecast tests its significance, so a series without
 * a season loses little.
 */
static int
choose_period(double step_days)
{
	for (int season = 0; season < SEASON_COUNT; season++)
	{
		int steps = get_season_steps(season, step_days);

		if (steps > 0 && steps <= MAX_GENERAL_PERIOD)
			return steps;
	}
	return 1;
}

/* Returns the maximum of a column that is either 0 or a code or fraction; otherwise 0. */
static float
choose_shared_scale(const Runtime *runtime, const Dataset *data, int column, bool is_discrete)
{
	double min = INFINITY;
	double max = 0;

	for (int i = 0; i < data->series_count; i++)
	{
		ColumnSummary summary =
			summarize_column(runtime, &data->series[i], column, -MAX_STEP_INDEX, MAX_STEP_INDEX);

		min = summary.count > 0 ? fmin(min, summary.min) : min;
		max = fmax(max, summary.max);
	}
	return min == 0 && (is_discrete || max <= 1) && isnormal((float) max) ? (float) max : 0;
}

void
classify_general(const Runtime *runtime, const Dataset *data, ColumnClassification *classification)
{
	classification->period = choose_period(data->timeline.step_days);
	classification->has_rain = false;
	classification->properties[TARGET_COLUMN].transform = TRANSFORM_NONE;
	for (int column = 1; column < data->series[0].column_count; column++)
	{
		ColumnProperties *properties = &classification->properties[column];

		properties->is_runoff_rain = false;
		if (properties->kind != COLUMN_CONSTANT)
			properties->shared_scale =
				choose_shared_scale(runtime, data, column, classification->is_discrete[column]);
	}
}
