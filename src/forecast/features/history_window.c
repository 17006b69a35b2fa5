/*
 * history_window.c
 *		Copying the visible targets to a History, and dividing them by the covariates' effects.
 */
#include "forecast/features/history_window.h"

#include <math.h>

#include "forecast/general/smoothing.h"

/* A more distant zero would cost precision, and is equivalent to an additive season. */
#define MAX_ZERO_DISTANCE 1000

/* A target whose effect is below this factor, as on a closed day, says nothing about the level. */
#define MIN_INFORMATIVE_FACTOR 0.1F
#define MAX_LOG_FACTOR 8

static float
compute_factor(float log_factor)
{
	return expf(fmaxf(-MAX_LOG_FACTOR, fminf(MAX_LOG_FACTOR, log_factor)));
}

static void
compute_future_factors(const FeatureContext *context, History *history)
{
	const FeatureSpec *spec = context->window->spec;

	for (int lead = 0; lead < spec->horizon; lead++)
	{
		float sums[2] = {0}; /* of the other columns, and of the discrete ones */

		for (int column = 1; column < spec->column_count; column++)
		{
			const ColumnProperties *properties = &spec->properties[column];
			const double *totals =
				context->future_sums + feature_context_get_future_offset(context, column) + lead;

			sums[properties->shared_scale > 0] +=
				properties->effect * clamp_effect_input((float) (totals[1] - totals[0]));
		}
		history->factors[lead] = compute_factor(sums[0] + sums[1]);
		history->discrete_factors[lead] = compute_factor(sums[1]);
	}
}

/* Uses history->adjusted as its workspace. Leaves the values as they are if none would remain. */
static void
remove_effects(const DenseWindow *window, int first, History *history)
{
	float *log_factors = history->adjusted;
	bool has_effect = false;

	for (int i = 0; i < history->count; i++)
		log_factors[i] = 0;
	for (int column = 1; column < window->spec->column_count; column++)
	{
		float effect = window->spec->properties[column].effect;

		has_effect |= effect != 0;
		for (int i = 0; i < history->count && effect != 0; i++)
			log_factors[i] +=
				effect * clamp_effect_input(window->columns[column].scaled[first + i]);
	}

	int count = 0;

	for (int i = 0; i < history->count && has_effect; i++)
	{
		float factor = compute_factor(log_factors[i]);
		float value = factor < MIN_INFORMATIVE_FACTOR ? NAN : history->values[i] / factor;

		if (count > 0 || !isnan(value))
			history->values[count++] = value;
	}
	if (count > 0)
		history->count = count;
}

static float
find_zero(const DenseWindow *window)
{
	const ColumnScaler *scaler = &window->series_parameters->scalers[TARGET_COLUMN];

	if (window->spec->properties[TARGET_COLUMN].transform != TRANSFORM_NONE)
		return scaler->transformed_mean - MAX_ZERO_DISTANCE;
	return fmaxf(-MAX_ZERO_DISTANCE, fminf(MAX_ZERO_DISTANCE, column_scaler_apply(scaler, 0)));
}

const History *
history_window_get(const FeatureContext *context)
{
	const DenseWindow *window = context->window;
	const ColumnScaler *scaler = &window->series_parameters->scalers[TARGET_COLUMN];
	const float *targets = window->columns[TARGET_COLUMN].transformed;
	History *history = context->history;
	int first = int_max(context->latest_indexes[TARGET_COLUMN] - window->spec->history_steps,
						context->issue_index - feature_spec_get_window_steps(window->spec)) +
				1;

	if (history->count > 0)
		return history;
	while (isnan(targets[first]))
		first++;
	history->count = context->issue_index - first + 1;
	history->zero = find_zero(window);

	/* Rounding must not make a zero negative. */
	float centered_zero = history->zero - scaler->transformed_mean;

	for (int i = 0; i < history->count; i++)
		history->values[i] = first + i > context->last_visible[TARGET_COLUMN]
								 ? NAN
								 : targets[first + i] - centered_zero;
	remove_effects(window, first, history);
	compute_future_factors(context, history);
	history_smooth(history);
	return history;
}
