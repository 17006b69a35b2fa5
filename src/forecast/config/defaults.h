/*
 * defaults.h
 *		The tunable constants of training and retraining.
 *
 * Stored weights record the outcome of these choices, so changing one affects no stored model.
 */
#ifndef FLOOD_DEFAULTS_H
#define FLOOD_DEFAULTS_H

/*
 * Column classification.
 */

/* Each correlation is estimated from a sample of about this many rows. */
#define CORRELATION_SAMPLE_ROWS 30000

/* A covariate is forward-filled for at most this many steps after an observation. */
#define MAX_FORWARD_FILL_STEPS 2048

/* A column needs at least this skewness to be classified as flow or rain. */
#define MIN_FLOW_SKEWNESS 0.8

/* A skewed covariate is rain if its autocorrelation at a lag of one day is below this value. */
#define MAX_RAIN_AUTOCORRELATION 0.7

/* Negative values within this fraction of a column's maximum are sensor noise around zero. */
#define MAX_NEGATIVE_NOISE 0.02

/* A hydrograph falls on this fraction more of the days than it rises, and is this autocorrelated.
 */
#define MIN_FALL_EXCESS 0.1
#define MIN_FLOW_AUTOCORRELATION 0.3

/* Its falls have at least this correlation with the level from which they start. */
#define MIN_RECESSION_CORRELATION (-0.2)

/* A target that responds to rain and is this autocorrelated is a hydrograph whatever its shape. */
#define MIN_SMOOTH_FLOW_AUTOCORRELATION 0.8

/* So is one that is as autocorrelated, this skewed, and this correlated with an annual sinusoid. */
#define MIN_SNOWMELT_SKEWNESS 2
#define MIN_SNOWMELT_SEASONALITY 0.4

/* A column with at most this many distinct positive values is not rain. */
#define MAX_DISCRETE_VALUES 6

/* A rain column that correlates this strongly with the target's change enables the runoff model. */
#define MIN_RAIN_RESPONSE 0.1

/* Every rain column gets at least this response, which distinguishes it from other columns. */
#define RAIN_RESPONSE_LOWER_BOUND 0.01

/* The temperature column must correlate with an annual sinusoid more strongly than this value. */
#define MIN_TEMPERATURE_SEASONALITY 0.6

/*
 * The target has a seasonal period if the autocorrelation of its changes at that period exceeds the
 * autocorrelation at half the period by this margin.
 */
#define MIN_SEASONAL_STRENGTH 0.1

/*
 * The plausible values of daily weather, in millimeters and degrees Celsius. A record shorter than
 * a year has a proportionally lower minimum intensity.
 */
#define MIN_RAIN_INTENSITY 3.5
#define MAX_RAIN_INTENSITY 85
#define MIN_AIR_TEMPERATURE (-60)
#define MAX_AIR_TEMPERATURE 48
#define MAX_MEAN_TEMPERATURE 36
#define MIN_SUMMER_TEMPERATURE 9
#define MIN_TEMPERATURE_RANGE 3
#define MIN_TEMPERATURE_AUTOCORRELATION 0.45

/*
 * Feature windows.
 */

/* By default the features cover this many days, unless the history is short. */
#define DEFAULT_MAX_LAG_DAYS 256

/* By default the features cover at least this many steps, unless the history is short. */
#define MIN_DEFAULT_LAG_STEPS 16

/* The runoff simulation restarts at this interval, if the look-back covers two intervals. */
#define RUNOFF_RESTART_DAYS 365

/* The rainfall-runoff model is disabled if its restart interval would be shorter than this. */
#define MIN_RUNOFF_RESTART_DAYS 20

/* The rainfall-runoff model is disabled if no series has this many days of targets. */
#define MIN_RUNOFF_HISTORY_DAYS 60

/*
 * If more than this many covariates share a kind and role, their gains are reduced so that they do
 * not outweigh the target.
 */
#define MAX_UNSCALED_COLUMNS 6.0F

/* The network gets about this many leads or phases of a feature; the linear baseline gets all. */
#define MAX_NETWORK_LEADS 24

/* The linear baseline gets the rain of this many steps, ending at each lead. */
#define RAIN_DELAY_COUNT 4

/* The network gets this many lags of each column's scaled value. */
#define SCALED_LAG_COUNT 3

/* The network gets this many lags of each transformed column's transformed value. */
#define TRANSFORMED_LAG_COUNT 5

/*
 * Feature gains. A gain is the standard deviation to which a group of features is scaled.
 */
#define SCALED_LAG_GAIN 1.0F
#define TRANSFORMED_LAG_GAIN 0.7F
#define CHANGE_GAIN 0.7F
#define WINDOW_MEAN_GAIN 0.3F
#define HARMONIC_GAIN 0.7F
#define FUTURE_RAIN_GAIN 1.0F
#define FUTURE_RAIN_ROOT_GAIN 0.5F

/* Future covariates other than rain get this gain if there is a rainfall-runoff model. */
#define FUTURE_WEATHER_GAIN 0.5F

/* Future covariates other than rain get this gain if there is no rainfall-runoff model. */
#define FUTURE_COVARIATE_GAIN 2.5F

/* These gains apply to the outputs of the rainfall-runoff model. */
#define RUNOFF_CHANGE_GAIN 2.0F
#define RUNOFF_SPREAD_GAIN 0.5F
#define RUNOFF_RESIDUAL_GAIN 0.5F
#define RESERVOIR_GAIN 0.5F

/* These gains apply to seasonal lags of the target and to changes of future covariates. */
#define SEASONAL_GAIN 0.2F
#define FUTURE_SEASONAL_GAIN 0.5F

/* Standardization divides by at least this deviation, so a nearly constant feature stays small. */
#define MIN_FEATURE_DEVIATION 0.02

/*
 * Calibration of the rainfall-runoff model by differential evolution.
 */

/* Calibration may simulate this many steps per series, counted per parameter set. */
#define RUNOFF_BUDGET_PER_SERIES 8e7
#define DAILY_RIVER_RUNOFF_BUDGET_PER_SERIES 1.6e8

/* Calibration may simulate this many steps over all series, counted per parameter set. */
#define RUNOFF_BUDGET_TOTAL 2e9
#define DAILY_RIVER_RUNOFF_BUDGET_TOTAL 9e9

/* If option "epochs" is below this value, the calibration budget shrinks in proportion. */
#define RUNOFF_FULL_BUDGET_EPOCHS 20

/* The validation model is calibrated with this fraction of the final model's budget. */
#define VALIDATION_BUDGET_FRACTION 0.3

/* The calibration period is limited to this many steps and this many days. */
#define RUNOFF_FIT_MAX_STEPS 32768
#define RUNOFF_FIT_MAX_DAYS 7500

/* The objective ignores up to this many initial days, while the reservoirs fill. */
#define RUNOFF_WARM_UP_DAYS 200

/* The calibration period is shortened until the budget covers this many simulations. */
#define RUNOFF_FIT_MIN_RUNS 400

/* Each search evolves this many candidate parameter sets. */
#define EVOLUTION_POPULATION 32

/* Mutation moves a candidate toward one of this many fittest candidates. */
#define EVOLUTION_ELITE_COUNT 5

/* Crossover takes each parameter from the mutant with this probability. */
#define EVOLUTION_CROSSOVER_RATE 0.9

/* The number of generations of a search is clamped to this range. */
#define EVOLUTION_MIN_GENERATIONS 4
#define EVOLUTION_MAX_GENERATIONS 60

/* The number of searches is reduced until the budget gives each this many generations. */
#define EVOLUTION_TARGET_GENERATIONS 30

/*
 * The objective compares simulated and observed changes over this many days, or 24 steps if fewer.
 */
#define OBJECTIVE_LAG_DAYS 3

/* Every search except that of parameter set 0 weights blocks of up to this many days at random. */
#define BOOTSTRAP_BLOCK_DAYS 60

/*
 * The linear baseline.
 */

/*
 * The ridge penalty of a term is its mean square times (RIDGE_PRIOR_EXAMPLES + RIDGE_FRACTION * the
 * number of examples).
 */
#define RIDGE_PRIOR_EXAMPLES 4
#define RIDGE_FRACTION 0.002

/* The part of a covariate beyond this many standard deviations counts toward that mean square. */
#define MIN_OUTLIER_DEVIATIONS 5

/*
 * The linear baseline is fitted to a sample of at most BASELINE_SAMPLE_FLOATS floats plus
 * BASELINE_MIN_SAMPLE_ROWS rows.
 */
#define BASELINE_SAMPLE_FLOATS 6000000
#define BASELINE_MIN_SAMPLE_ROWS 500

/* Residual scales are estimated from at most this many examples per series and in total. */
#define RESIDUAL_SAMPLE_PER_SERIES 4000
#define RESIDUAL_SAMPLE_TOTAL 1000000

/*
 * Minimum amounts of data, in forecast origins.
 */

/* Training requires a series with this many origins, plus one for each lead. */
#define MIN_TRAINING_ORIGINS 24

/* A series with fewer origins than this is not trained. */
#define MIN_SERIES_ORIGINS 12

/*
 * Hyperparameters. preset.c has the ones that do not depend on the data.
 */

/* By default this fraction of the origins is held out; small data sets hold out more. */
#define DEFAULT_VALIDATION_FRACTION 0.15

/* These defaults apply to data sets with fewer than LARGE_ORIGIN_COUNT origins. */
#define DEFAULT_EPOCH_COUNT 18
#define DEFAULT_LEARNING_RATE 0.008
#define DEFAULT_WEIGHT_DECAY 0.8
#define DEFAULT_BATCH_SIZE 128
#define DEFAULT_WIDTH 64

/* The LARGE_ defaults apply from this many origins on; LARGE_WIDTH also needs several series. */
#define LARGE_ORIGIN_COUNT 30000
#define LARGE_EPOCH_COUNT 14
#define LARGE_LEARNING_RATE 0.005
#define LARGE_WEIGHT_DECAY 0.2
#define LARGE_BATCH_SIZE 256
#define LARGE_WIDTH 128

/* With fewer origins than this, the network has one hidden layer of half the default width. */
#define SMALL_ORIGIN_COUNT 700

/* With fewer origins than this, the network has no hidden layer. */
#define TINY_ORIGIN_COUNT 150

/*
 * A network with more inputs than this gets a lower learning rate, because AdamW's step size is the
 * same for every weight.
 */
#define REFERENCE_INPUT_COUNT 320.0

/*
 * Weight decay is proportional to the linear baseline's unexplained variance fraction divided by
 * this value, within limits.
 */
#define REFERENCE_UNEXPLAINED_FRACTION 0.2

/*
 * Unless option "epochs" is set, the product of the example count over all epochs, the cost of an
 * example in weights and the preset's example_cost_factor is limited to this value.
 */
#define TRAINING_BUDGET 2e11

/* Building an example costs as much time as processing this many network weights. */
#define EXAMPLE_BUILD_COST 10000

/* A training run has diverged if its final loss exceeds this multiple of its initial loss. */
#define DIVERGENCE_LOSS_RATIO 5

/*
 * The river network.
 */

/*
 * From this many origins on, a river network can be trained from scratch. It then has larger
 * batches, and its prior odds grow with this power of the origins.
 */
#define RIVER_ODDS_EXPONENT 0.6
#define LARGE_RIVER_ORIGIN_COUNT 100000

/* The shape of one that is trained from scratch. */
#define RIVER_WIDTH 128
#define RIVER_BLOCK_COUNT 2

/* Fine-tuning needs this many origins. Its length is limited both in epochs and in examples. */
#define MIN_RIVER_TUNING_ORIGINS 150
#define RIVER_EPOCH_COUNT 5
#define MAX_RIVER_EXAMPLES 6e6

/* The learning rate for a year of record. It grows with a power of the origins, up to the maximum.
 */
#define RIVER_TUNING_RATE 0.00014
#define RIVER_TUNING_RATE_EXPONENT 0.4
#define MAX_RIVER_TUNING_RATE 0.0007

/* Without future weather the errors are mostly noise, so the rate is multiplied by this. */
#define PAST_WEATHER_RATE_FACTOR 0.5

/* The default number of local networks below LARGE_RIVER_ORIGIN_COUNT. */
#define RIVER_LOCAL_MEMBER_COUNT 5

#define RIVER_BATCH_SIZE 64
#define LARGE_RIVER_BATCH_SIZE 512

#define RIVER_SCRATCH_RATE 0.002
#define RIVER_SCRATCH_WEIGHT_DECAY 0.3

/* The validation model's river and window networks get this fraction of the epochs. */
#define VALIDATION_EPOCH_FRACTION 0.4

/* A series' local_weight is 0.5 with this many days of record. Its odds grow with their cube. */
#define HALF_LOCAL_WEIGHT_DAYS 290

/* The prior weight of the river network, relative to that of the local component. */
#define PRIOR_RIVER_ODDS 1.2

/*
 * The general components.
 */

/* A series of a general model is trained from this many origins on: three observations. */
#define MIN_GENERAL_ORIGINS 2

/* The period is at most this many steps. */
#define MAX_GENERAL_PERIOD 1440

/* The History covers at least this many steps, horizons and cycles; fewer cycles if they are long.
 */
#define MIN_HISTORY_STEPS 128
#define HISTORY_HORIZONS 6
#define HISTORY_CYCLES 12
#define LONG_HISTORY_CYCLES 4
#define MAX_SHORT_PERIOD 52

/* Without covariates, the local component needs this many origins in the mean series. */
#define MIN_LOCAL_ORIGINS 500

/* A general series' local_weight is 0.5 with this many observations. */
#define HALF_LOCAL_WEIGHT_STEPS 20

/* The window networks need this many origins in all. */
#define MIN_WINDOW_ORIGINS 300

/* A window is a multiple of the horizon, taken as at least this long, up to a maximum. */
#define MIN_WINDOW_HORIZON 4
#define MAX_WINDOW_STEPS 720

/* They train on this many latest horizons of each series, or on this many origins in all if more.
 */
#define RECENT_HORIZONS 4
#define RECENT_ORIGIN_COUNT 60000

/* Their two hidden layers have this width, or half of it with fewer origins than this. */
#define WINDOW_WIDTH 128
#define WIDE_WINDOW_ORIGINS 5000

/* Training is limited in epochs and in examples. Batches shrink to allow this many updates. */
#define MIN_WINDOW_UPDATES 600
#define WINDOW_EPOCH_COUNT 15
#define SINGLE_WINDOW_EXAMPLES 8e4
#define WINDOW_EXAMPLES_PER_SERIES 4e3
#define MAX_WINDOW_EXAMPLES 3e5
#define WINDOW_BATCH_SIZE 256
#define WINDOW_LEARNING_RATE 0.006
#define WINDOW_WEIGHT_DECAY 0.2

/* The prior weight of a naive forecast, relative to that of each other general component. */
#define NAIVE_PRIOR_WEIGHT 0.03

/* That of the local component for long series with continuous covariates, and for few rows. */
#define COVARIATE_PRIOR_WEIGHT 8
#define SINGLE_COVARIATE_PRIOR_WEIGHT 40
#define SHORT_LOCAL_PRIOR_WEIGHT 0.1

/* The ridge penalty of a covariate's effect, and the multiple of its variance that shrinks it. */
#define EFFECT_PENALTY 0.001
#define EFFECT_NOISE_PENALTY 2

/*
 * The blend's weights are fitted to at most this many held-out pairs. Their divergence from the
 * prior has the penalty MIN_BLEND_PENALTY + BLEND_PRIOR_ORIGINS / (held-out origins).
 */
#define BLEND_MAX_PAIRS 40000
#define MIN_BLEND_PENALTY 0.1
#define BLEND_PRIOR_ORIGINS 10

/*
 * Weather forecasts.
 */

/* Training uses a weather archive with at least this many runs. */
#define MIN_ARCHIVED_RUNS 30

/* In the regression of observations on runs, no correction weighs as much as this many runs. */
#define WEATHER_CORRECTION_PRIOR_COUNT 10

/*
 * Without an archive, intervals allow for simulated errors of rain forecasts. A forecast is right
 * up to a lognormal factor with probability RAIN_FORECAST_SKILL * exp(-days /
 * RAIN_FORECAST_SKILL_DAYS), and otherwise is unrelated to the observed rain.
 */
#define RAIN_FORECAST_SKILL 0.9
#define RAIN_FORECAST_SKILL_DAYS 8
#define RAIN_FORECAST_LOG_ERROR 0.4

/*
 * Input masking.
 */

/* These fractions of the training examples simulate each kind of missing data. */
#define MASKED_TARGET_FRACTION 0.08
#define MASKED_COVARIATE_FRACTION 0.03
#define MASKED_FUTURE_FRACTION 0.12

/* This fraction of the training examples uses the FiLM index of untrained series. */
#define NEUTRAL_FILM_FRACTION 0.05

/*
 * An example with a stale target or missing future covariates has this loss weight, because its
 * error is large and irreducible.
 */
#define MASKED_EXAMPLE_WEIGHT 0.5F

/*
 * Interval calibration.
 */

/* Interval calibration evaluates about this many forecast-observation pairs at most. */
#define CALIBRATION_MAX_PAIRS 300000

/* The calibration for a stale target masks the target for this many steps. */
#define CALIBRATION_STALE_STEPS 3

/* A model without future covariates has this prior interval scale factor. */
#define PRIOR_INTERVAL_SCALE 1.05

/* A model that is trained on observed future covariates has this prior interval scale factor. */
#define PRIOR_FUTURE_INTERVAL_SCALE 1.25

/* A river network that is not fine-tuned has this prior factor. */
#define PRIOR_RIVER_INTERVAL_SCALE 1.05

/* A general model's intervals are calibrated at this coverage as well as at the default one. */
#define NARROW_COVERAGE 0.8

/* The priors of the model, lead band and series factors weigh as much as this many forecasts. */
#define MODEL_PRIOR_COUNT 400
#define LEAD_BAND_PRIOR_COUNT 300
#define SERIES_PRIOR_COUNT 600

/*
 * Intervals are inflated by (SMALL_SAMPLE_ORIGINS / origin count) ^ SMALL_SAMPLE_EXPONENT, clamped
 * to [1, MAX_SMALL_SAMPLE_INFLATION].
 */
#define SMALL_SAMPLE_ORIGINS 4000.0
#define SMALL_SAMPLE_EXPONENT 0.09
#define MAX_SMALL_SAMPLE_INFLATION 1.15

/*
 * The intervals of a flow are also inflated by (years of history) ^ -SHORT_HISTORY_EXPONENT,
 * clamped to [1, MAX_SHORT_HISTORY_INFLATION].
 */
#define SHORT_HISTORY_EXPONENT 0.5
#define MAX_SHORT_HISTORY_INFLATION 2.2

/*
 * Retraining.
 */

/*
 * A model is trained from scratch if SCRATCH_NEW_FRACTION of the origins are new, if it has fewer
 * than SCRATCH_ORIGIN_COUNT, or if its weather archive has grown by SCRATCH_ARCHIVE_GROWTH; but
 * only if the origins are at least MIN_RETAINED_FRACTION of those that it was trained on.
 */
#define SCRATCH_NEW_FRACTION 0.12
#define SCRATCH_ORIGIN_COUNT 1100
#define SCRATCH_ARCHIVE_GROWTH 1.25
#define MIN_RETAINED_FRACTION 0.9

/* Its validation model has one member, so it may have this multiple of the live model's error. */
#define MAX_SCRATCH_ERROR_RATIO 1.5

/* Fine-tuning uses these fractions of a full training's epoch count and learning rate. */
#define FINE_TUNING_EPOCH_FRACTION 0.2
#define FINE_TUNING_RATE_FRACTION 0.5

/* Fine-tuning holds out this fraction of the new origins. */
#define FINE_TUNING_VALIDATION_FRACTION 0.33

/* Fine-tuning skips validation if it would hold out fewer origins than this. */
#define FINE_TUNING_MIN_VALIDATION_ORIGINS 20

/* The out-of-sample and in-sample acceptance tests evaluate about this many pairs at most. */
#define OUT_OF_SAMPLE_MAX_PAIRS 100000
#define IN_SAMPLE_MAX_PAIRS 1500

/*
 * A fine-tuned model is rejected if its squared error and pinball loss both exceed the live model's
 * by this factor.
 */
#define MAX_ERROR_RATIO 1.15

/*
 * A fine-tuned model is rejected if the geometric mean of its in-sample pinball loss exceeds the
 * live model's by this factor.
 */
#define MAX_GEOMETRIC_ERROR_RATIO 1.2

/*
 * A fine-tuned model is rejected if the live model's intervals would need a larger scale factor
 * than this in sample, which indicates overwritten rows.
 */
#define MAX_IN_SAMPLE_INTERVAL_SCALE 3.5

/* MAX_GEOMETRIC_ERROR_RATIO and MAX_IN_SAMPLE_INTERVAL_SCALE apply only from this many pairs on. */
#define MIN_IN_SAMPLE_PAIRS 200

/*
 * New rows are anomalous if their median nonconformity score exceeds ANOMALOUS_MEDIAN_SCORE, and
 * either there are at least MIN_ANOMALOUS_ROWS targets or one lies more than
 * ANOMALOUS_RANGE_MULTIPLE training ranges above the training minimum.
 */
#define ANOMALOUS_MEDIAN_SCORE 2.5
#define MIN_ANOMALOUS_ROWS 10
#define ANOMALOUS_RANGE_MULTIPLE 3

/* So are a river's new rows if their mean over this many days exceeds the training maximum. */
#define MIN_UNIT_CHANGE_DAYS 30

/* A model of under LONG_RECORD_DAYS judges new rows only up to this fraction of the trained ones.
 */
#define MAX_ANOMALOUS_FRACTION 0.5

/* A series with this many days of origins is enough to refit the runoff models and the baseline. */
#define MIN_REFIT_DAYS 1000

/* A series of a pooled model is refitted when its target count has grown by this factor. */
#define REFIT_GROWTH_FACTOR 2

#endif
