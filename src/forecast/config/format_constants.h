/*
 * format_constants.h
 *		FROZEN: constants that stored weights depend on but do not record.
 *
 * Changing one changes the forecasts of every stored model. The same holds for the order of the
 * stored enums, and for the formulas that compute features, run the rainfall-runoff model and
 * decode the network's outputs. A new value needs a new field in the weights.
 */
#ifndef FLOOD_FORMAT_CONSTANTS_H
#define FLOOD_FORMAT_CONSTANTS_H

typedef enum Transform
{
	TRANSFORM_NONE,
	TRANSFORM_SQRT,
	TRANSFORM_LOG
} Transform;

/*
 * Column scaling. A series that the model was not trained on is scaled at prediction time.
 */

/* Scaled values are clamped to this magnitude, so no product of them overflows a float. */
#define MAX_SCALED 1e5

/* The log transform adds this offset to its argument, so that zero flow stays finite. */
#define LOG_OFFSET 0.01F

/*
 * A transformed, nonnegative column has offset zero if its minimum is within this many standard
 * deviations of zero.
 */
#define NATURAL_ZERO_DEVIATIONS 3

/* For a river with fewer days than LONG_RECORD_DAYS, that limit grows by up to this factor. */
#define LONG_RECORD_DAYS 730
#define MAX_NATURAL_ZERO_FACTOR 40

/*
 * A transformed column without a natural zero has its offset this many standard deviations below
 * its minimum.
 */
#define OFFSET_MARGIN_DEVIATIONS 0.25

/* A column with at most this fraction of negative values counts as nonnegative. */
#define MAX_NEGATIVE_FRACTION 0.005

/* The scale of a constant target is this fraction of its absolute value. */
#define CONSTANT_TARGET_SCALE 1e-3

/*
 * Series that the model was not trained on.
 */

/* Untrained series use this FiLM index. Trained series i uses index i + 1. */
#define NEUTRAL_FILM_INDEX 0

/* Untrained series use this interval scale factor. */
#define UNTRAINED_INTERVAL_SCALE 1.3F

/* A column of an untrained series with fewer observations uses a trained series' scaler. */
#define MIN_SCALER_OBSERVATIONS 30

/*
 * The scalers of an untrained series are refitted once per block of issue times, and the look-back
 * holds this many blocks.
 */
#define SCALER_BLOCKS_PER_LOOKBACK 64

/*
 * The scalers of an untrained series are refitted at every issue time if its targets would fill
 * fewer blocks than this.
 */
#define MIN_SCALER_BLOCKS 8

/*
 * The rainfall-runoff model.
 */

/* Each series has this many parameter sets, one in each vector lane. */
#define RUNOFF_SET_COUNT 8

/* While the temperature is missing, its anomaly decays with a time constant of this many days. */
#define TEMPERATURE_ANOMALY_DAYS 4

/*
 * Network inputs and outputs.
 */

/*
 * With this threshold t, a standardized input x with abs(x) > t is soft-clipped to sign(x) * (2 *
 * sqrt(t * abs(x)) - t).
 */
#define INPUT_CLIP_THRESHOLD 2.0F

/* A river network reads a series' local features from this SeriesParameters.local_weight on. */
#define MIN_LOCAL_INPUT_WEIGHT 0.3F

/* Beyond its horizon, a component's effect on the forecast decays by this factor per lead. */
#define CORRECTION_DECAY 0.88F

/* The local weight halves where the discrete covariates' log factor has this magnitude. */
#define HALF_LOCAL_LOG_FACTOR 0.3F

/* One unit of network output equals this many RMSEs of the linear baseline. */
#define OUTPUT_UNIT 1.0F

/* The point head maps the training range to this fraction of its activation's range. */
#define POINT_HEAD_RANGE 0.8F

/* This bias is added to the lower and upper quantile scales before softplus. */
#define SCALE_BIAS (-1.5F)

/* This bias is added to the tail coefficient before softplus. */
#define TAIL_BIAS (-3.0F)

/* This minimum is added to both quantile scales and the tail coefficient after softplus. */
#define MIN_QUANTILE_SCALE 1e-4F

/* Prediction intervals are calibrated at this coverage. */
#define DEFAULT_COVERAGE 0.9

/* This is the standard normal quantile at the upper end of a central DEFAULT_COVERAGE interval. */
#define DEFAULT_COVERAGE_Z 1.6448536F

#endif
