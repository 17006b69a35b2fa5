/*
 * river_detection.c
 *		Whether a model forecasts rivers, which alone get a default flood level.
 */
#include "forecast/analysis/river_detection.h"

bool
forecaster_is_river(const Forecaster *model)
{
	/*
	 * history_years is set by an estimate of the default level, even one that yields no value. Such
	 * a model remains a river: weights of format 1 lack is_hydrograph, and retraining classifies
	 * the target again.
	 */
	for (int i = 0; i < model->series_count; i++)
		if (model->trained_series[i].history_years > 0)
			return true;
	return model->spec.properties[TARGET_COLUMN].is_hydrograph || model->spec.has_runoff_model ||
		   model->spec.is_river;
}
