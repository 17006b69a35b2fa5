/*
 * weather_correction_fit.h
 *		Learning the bias and the reliability of archived weather runs, by lead.
 */
#ifndef FLOOD_WEATHER_CORRECTION_FIT_H
#define FLOOD_WEATHER_CORRECTION_FIT_H

#include "forecast/model/forecaster.h"

/* Sets archived_run_count and, if that is nonzero, weather_corrections. The scalers must be fitted.
 */
extern void fit_weather_corrections(const Runtime *runtime, Forecaster *model, const Dataset *data);

#endif
