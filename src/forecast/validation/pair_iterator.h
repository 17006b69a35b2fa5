/*
 * pair_iterator.h
 *		An iterator that pairs each lead of each forecast with the observed target.
 */
#ifndef FLOOD_PAIR_ITERATOR_H
#define FLOOD_PAIR_ITERATOR_H

#include "forecast/model/predictor.h"

/* The caller sets the first three fields, and zeroes the rest. */
typedef struct PairIterator
{
	Predictor *predictor; /* already opened */
	const Series *series; /* the source of the observations */
	int64_t last_step;    /* no later observation is paired */

	/* The current pair. */
	const Forecast *forecast;
	int lead;
	double observed;
	bool is_first_of_forecast;
	bool is_after_gap; /* an earlier open lead of this forecast had no observation */
} PairIterator;

/* Advances to the next pair, in order of issue time and lead. Returns false after the last. */
static inline bool
pair_iterator_next(PairIterator *iterator)
{
	iterator->is_first_of_forecast = false;
	for (;;)
	{
		const Forecast *forecast = iterator->forecast;

		if (forecast == NULL || forecast->scenario_count == 0 ||
			iterator->lead == forecast->head->horizon ||
			forecast->step_index + iterator->lead >= iterator->last_step)
		{
			iterator->forecast = predictor_next(iterator->predictor);
			if (iterator->forecast == NULL)
				return false;
			iterator->lead = 0;
			iterator->is_first_of_forecast = true;
			iterator->is_after_gap = false;
			continue;
		}
		if (forecast_is_closed(forecast, ++iterator->lead))
			continue;
		iterator->observed = series_get_value(iterator->series,
											  forecast->step_index + iterator->lead, TARGET_COLUMN);
		if (!isnan(iterator->observed))
			return true;
		iterator->is_after_gap = true;
	}
}

#endif
