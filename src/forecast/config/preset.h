/*
 * preset.h
 *		The forecaster presets: every model setting that option "preset" determines.
 */
#ifndef FLOOD_PRESET_H
#define FLOOD_PRESET_H

#include "forecast/config/format_constants.h"
#include "learn/epoch.h"

/* A floor or a ceiling of the target. */
typedef struct DomainBound
{
	bool is_set;
	double value;

	/*
	 * A latent value this close to the bound counts as the bound. A smooth quantile function only
	 * approaches the zeros of an intermittent series.
	 */
	double margin;
} DomainBound;

/* The options of flood_train that configure the forecaster. Each may be AUTOMATIC. */
typedef struct ForecastOptions
{
	NetworkOptions network;
	int members;
	int lookback;
	int transform; /* a Transform */
	double pca;    /* 0 disables; below 1 the explained variance fraction, else a component count */
	bool has_quality_control;
	int pretrained; /* 0 or 1 */
	DomainBound minimum;
	DomainBound maximum;
} ForecastOptions;

#define AUTOMATIC_FORECAST_OPTIONS                                                                 \
	{                                                                                              \
		.network = AUTOMATIC_NETWORK_OPTIONS, .members = AUTOMATIC, .lookback = AUTOMATIC,         \
		.transform = AUTOMATIC, .has_quality_control = true, .pretrained = AUTOMATIC               \
	}

typedef enum FeatureSet
{
	FEATURES_ENGINEERED, /* chosen by column kind, with seasons and the rainfall-runoff model */
	FEATURES_LAGS        /* consecutive lags only */
} FeatureSet;

typedef enum HeadKind
{
	HEAD_QUANTILE, /* quantile functions around the linear baseline, trained on pinball loss */
	HEAD_NORMAL,   /* no outputs: a normal distribution around the baseline */
	HEAD_POINT     /* one bounded output for each lead, trained on squared error */
} HeadKind;

/* Each numeric field is the default of the option of that name; AUTOMATIC depends on the data. */
typedef struct ForecastPreset
{
	FeatureSet feature_set;
	HeadKind head;
	int lookback;
	int transform;
	int depth;
	int width;
	Activation activation;
	int members;
	OptimizerKind optimizer;
	double sgd_learning_rate;
	int batch_size;
	int epochs;

	LearningRateSchedule schedule;
	bool has_skip_connection;
	bool has_film;
	bool has_weight_decay;
	bool has_input_masking;
	double example_cost_factor; /* the time of one example, in forward and backward passes */
} ForecastPreset;

/* A user who specifies the hidden layers gets only that network, unless "pretrained" is set too. */
static inline bool
is_pretraining_enabled(const ForecastOptions *options)
{
	return options->pretrained == AUTOMATIC ? options->network.depth == AUTOMATIC
											: options->pretrained;
}

extern const ForecastPreset *preset_get(const ForecastOptions *options);

#endif
