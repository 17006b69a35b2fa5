/*
 * alert_rule.c
 *		The rule that starts, changes and ends the alert of one series.
 */
#include "forecast/analysis/alert_rule.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "forecast/features/feature_spec.h"
#include "math/min_max.h"

/* An alert is lowered after this many steps without being held, or horizon / 4 if that is more. */
#define MIN_DEESCALATION_STEPS 3

/* It is lowered at once if a column's range in the steps that held it shrinks by this ratio. */
#define SPREAD_STEPS 8
#define CORRECTION_RATIO 1.5

static int
compare_severities(const void *left_pointer, const void *right_pointer)
{
	const LevelRisk *left = left_pointer;
	const LevelRisk *right = right_pointer;
	Direction direction = left->threshold.direction;
	bool has_left_value = !isnan(left->threshold.value);
	bool has_right_value = !isnan(right->threshold.value);

	if (has_left_value != has_right_value)
		return has_left_value ? 1 : -1;
	if (direction != right->threshold.direction)
		return direction == DIRECTION_ABOVE ? 1 : -1;
	if (has_left_value && left->threshold.value != right->threshold.value)
		return is_beyond(direction, left->threshold.value, right->threshold.value) ? 1 : -1;
	return strcmp(left->name, right->name);
}

void
level_risks_rank(LevelRisk *levels, int count)
{
	int counts[DIRECTION_COUNT] = {0};

	qsort(levels, count, sizeof(LevelRisk), compare_severities);
	for (int i = 0; i < count; i++)
		levels[i].rank =
			isnan(levels[i].threshold.value) ? 0 : ++counts[levels[i].threshold.direction];
	for (int i = 0; i < count; i++)
		levels[i].rank_count = counts[levels[i].threshold.direction];
}

static bool
is_raised(const LevelRisk *level)
{
	return level->is_exceeded || level->probability >= level->threshold.alert_probability;
}

bool
level_is_held(const LevelRisk *level)
{
	return level->is_exceeded || level->probability >= level->threshold.alert_probability / 2;
}

void
level_risk_evaluate(LevelRisk *level, const Forecast *forecast)
{
	Exceedance exceedances[MAX_HORIZON];

	level->probability = NAN;
	level->crossing_lead = 0;
	level->is_exceeded =
		forecast != NULL && (threshold_is_exceeded_by(level->threshold, forecast->observed) ||
							 threshold_is_exceeded_by(level->threshold, forecast->suspect_value));
	if (forecast == NULL)
		return;
	forecast_get_crossings(forecast, forecast->head->horizon, level->threshold, exceedances);
	level->probability = exceedances[forecast->head->horizon - 1].by_lead;
	for (int lead = forecast->head->horizon; lead >= 1; lead--)
		if (exceedances[lead - 1].by_lead >= level->threshold.alert_probability)
			level->crossing_lead = lead;
}

const LevelRisk *
level_risk_find(const LevelRisk *levels, int count, const char *name)
{
	for (int i = 0; name != NULL && i < count; i++)
		if (strcmp(levels[i].name, name) == 0)
			return &levels[i];
	return NULL;
}

/* Whether the column is missing at step_index but was observed in the max_age steps before it. */
static bool
has_recently_stopped(const Series *series, int column, int64_t step_index, int max_age)
{
	for (int age = 0; age <= max_age; age++)
		if (!isnan(series_get_value(series, step_index - age, column)))
			return age > 0;
	return false;
}

int
alert_get_min_delay(int horizon)
{
	return int_max(MIN_DEESCALATION_STEPS, horizon / 4);
}

/*
 * Returns the steps without being held after which an alert is lowered. A missing input may itself
 * make a forecast low, so in that case the whole horizon of the last alert must have been
 * observed.
 */
static int
get_deescalation_delay(const Forecast *forecast)
{
	const Series *series = forecast->rows;
	int horizon = forecast->head->horizon;
	bool is_complete = (forecast->status_flags & FLAG_NO_FUTURE_WEATHER) == 0;

	for (int column = 0; is_complete && column < series->column_count; column++)
		is_complete = !has_recently_stopped(series, column, forecast->step_index, horizon);
	return int_max(alert_get_min_delay(horizon), is_complete ? 0 : horizon);
}

/*
 * Returns the sum over the columns of the logarithm of their range in the steps up to last_step. It
 * is independent of units, and falls sharply when a spike in those steps is corrected or excluded.
 */
static double
measure_log_spread(const Forecast *forecast, int64_t last_step)
{
	StepRange steps = {last_step - SPREAD_STEPS + 1, last_step};
	Series rows = series_slice(forecast->rows, steps);
	double sum = 0;

	if (steps.first <= forecast->step_index - forecast->max_lag)
		return NAN;
	for (int column = 0; column < rows.column_count; column++)
	{
		double min = INFINITY;
		double max = -INFINITY;

		for (size_t row = 0; row < rows.row_count; row++)
		{
			min = fmin(min, series_get_row(&rows, row)->values[column]);
			max = fmax(max, series_get_row(&rows, row)->values[column]);
		}
		if (column == TARGET_COLUMN && last_step == forecast->step_index &&
			!isnan(forecast->suspect_value))
			max = fmax(max, min + fabs(forecast->suspect_value - forecast->observed));
		sum += log(fmax(max - min, DBL_MIN));
	}
	return sum;
}

/* threshold is the current one of the alert's level. */
static bool
can_lower_alert(Alert alert, Threshold threshold, const Forecast *forecast)
{
	bool is_threshold_changed =
		threshold.direction != alert.direction ||
		(threshold.value != alert.threshold && !(isnan(threshold.value) && isnan(alert.threshold)));

	if (forecast->status_flags & FLAG_NO_TARGET)
		return false;
	return measure_log_spread(forecast, alert.held_step) <
			   alert.log_spread - log(CORRECTION_RATIO) ||
		   alert.held_step <= forecast->observed_step - get_deescalation_delay(forecast) ||
		   (is_threshold_changed && forecast->observed_step == forecast->step_index);
}

static bool
has_raised_level(const LevelRisk *levels, int level_count, Direction direction)
{
	for (int i = 0; i < level_count; i++)
		if (levels[i].threshold.direction == direction && is_raised(&levels[i]))
			return true;
	return false;
}

Alert
alert_update(Alert previous, const LevelRisk *levels, int level_count, const Forecast *forecast)
{
	const LevelRisk *active = level_risk_find(levels, level_count, previous.level);
	Threshold active_threshold =
		active != NULL && !isnan(active->threshold.value)
			? active->threshold
			: (Threshold){.value = previous.threshold, .direction = previous.direction};

	/* The delay before an alert is lowered must not hide an alert of the other direction. */
	bool is_delayed = !has_raised_level(
		levels, level_count,
		active_threshold.direction == DIRECTION_ABOVE ? DIRECTION_BELOW : DIRECTION_ABOVE);

	for (int i = level_count - 1; i >= 0; i--)
	{
		const LevelRisk *level = &levels[i];
		Threshold threshold = level->threshold;
		bool is_within_alert = threshold.direction == active_threshold.direction &&
							   (threshold.value == active_threshold.value ||
								threshold_is_exceeded_by(threshold, active_threshold.value));

		if (is_raised(level) || (level_is_held(level) && is_within_alert))
			return (Alert){level->name, threshold.value, forecast->step_index,
						   measure_log_spread(forecast, forecast->step_index), threshold.direction};
		if (level == active && is_delayed && !can_lower_alert(previous, threshold, forecast))
			return (Alert){level->name, threshold.value,
						   step_min(previous.held_step, forecast->step_index),
						   previous.held_step <= forecast->step_index ? previous.log_spread : NAN,
						   active_threshold.direction};
	}
	return NO_ALERT;
}

const LevelRisk *
alert_replay(Alert *alert, LevelRisk *levels, int level_count, const Forecast *forecast)
{
	for (int i = 0; i < level_count; i++)
		level_risk_evaluate(&levels[i], forecast);
	*alert = alert_update(*alert, levels, level_count, forecast);
	return level_risk_find(levels, level_count, alert->level);
}
