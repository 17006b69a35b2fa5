/*
 * preset.c
 *		The table of forecaster presets.
 */
#include "forecast/config/preset.h"

static const ForecastPreset presets[] = {[PRESET_DEFAULT] = {.feature_set = FEATURES_ENGINEERED,
															 .head = HEAD_QUANTILE,
															 .lookback = AUTOMATIC,
															 .transform = AUTOMATIC,
															 .depth = AUTOMATIC,
															 .width = AUTOMATIC,
															 .activation = ACTIVATION_SILU,
															 .members = 3,
															 .optimizer = OPTIMIZER_ADAMW,
															 .sgd_learning_rate = 0.02,
															 .batch_size = AUTOMATIC,
															 .epochs = AUTOMATIC,
															 .schedule = SCHEDULE_WARMUP_DECAY,
															 .has_skip_connection = true,
															 .has_film = true,
															 .has_weight_decay = true,
															 .has_input_masking = true,
															 .example_cost_factor = 3},
										 [PRESET_CLASSIC] = {.feature_set = FEATURES_LAGS,
															 .head = HEAD_POINT,
															 .lookback = 7,
															 .transform = TRANSFORM_NONE,
															 .depth = 1,
															 .width = 16,
															 .activation = ACTIVATION_SIGMOID,
															 .members = 1,
															 .optimizer = OPTIMIZER_SGD,
															 .sgd_learning_rate = 0.1,
															 .batch_size = 1,
															 .epochs = 200,
															 .schedule = SCHEDULE_CONSTANT,
															 .example_cost_factor = 10}};

const ForecastPreset *
preset_get(const ForecastOptions *options)
{
	return &presets[options->network.preset];
}
