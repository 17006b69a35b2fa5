/*
 * column_classification.c
 *		Detecting flow, rain, temperature and seasonality from skewness and correlations.
 */
#include "forecast/features/column_classification.h"

#include "forecast/config/defaults.h"
#include "forecast/data/robust_range.h"
#include "math/paired_moments.h"
#include "math/simd.h"

typedef struct Classifier
{
	const Runtime *runtime;
	const Dataset *data;
	size_t stride;
	int steps_per_day; /* at least 1 */
	int column;
	ColumnSummary *summaries; /* of that column, one per series */
	ColumnSummary *target_summaries;
} Classifier;

/* One of the two variables of a correlation. */
typedef struct Signal
{
	enum
	{
		SIGNAL_SQRT,        /* sqrt(observation - minimum), lag steps back */
		SIGNAL_CHANGE,      /* the change of that square root over span steps */
		SIGNAL_CHANGE_SIGN, /* 1 or -1; missing for no change */
		SIGNAL_FALL,        /* minus the change; missing unless it is negative */
		SIGNAL_COSINE,
		SIGNAL_SINE
	} kind;
	bool is_target;
	int lag;
	int span;
} Signal;

static double
get_centered_sqrt(const Classifier *classifier, int series_index, bool is_target,
				  int64_t step_index)
{
	const ColumnSummary *summary = is_target ? &classifier->target_summaries[series_index]
											 : &classifier->summaries[series_index];
	double observation = series_get_value(&classifier->data->series[series_index], step_index,
										  is_target ? TARGET_COLUMN : classifier->column);

	if (summary->deviation == 0)
		return NAN;
	if (observation < summary->min || observation > summary->max)
		observation = observation < summary->min ? summary->min : summary->max;
	return sqrt((observation - summary->min) / summary->deviation) -
		   sqrt((summary->mean - summary->min) / summary->deviation);
}

static double
evaluate_signal(const Classifier *classifier, Signal signal, int series_index, int64_t step_index)
{
	if (signal.kind == SIGNAL_COSINE || signal.kind == SIGNAL_SINE)
	{
		const Timeline *timeline = &classifier->data->timeline;
		double angle =
			2 * M_PI * timeline->get_local_days(timeline->context, step_index) / DAYS_PER_YEAR_MEAN;

		return signal.kind == SIGNAL_COSINE ? cos(angle) : sin(angle);
	}

	double sqrt_value =
		get_centered_sqrt(classifier, series_index, signal.is_target, step_index - signal.lag);

	if (signal.kind == SIGNAL_SQRT)
		return sqrt_value;

	double change = sqrt_value - get_centered_sqrt(classifier, series_index, signal.is_target,
												   step_index - signal.lag - signal.span);

	if (signal.kind == SIGNAL_FALL)
		return change < 0 ? -change : NAN;
	return signal.kind == SIGNAL_CHANGE ? change : divide_or_nan(change, fabs(change));
}

static PairedMoments
accumulate_moments(const Classifier *classifier, Signal left, Signal right)
{
	PairedMoments moments = {0};
	size_t seen_count = 0;

	for (int i = 0; i < classifier->data->series_count; i++)
	{
		const Series *series = &classifier->data->series[i];

		for (size_t row = 0; row < series->row_count; row++)
		{
			runtime_poll_interrupt(classifier->runtime, row);

			/* Count only rows with a target, so that an empty row is equivalent to no row. */
			if (isnan(series_get_row(series, row)->values[TARGET_COLUMN]) ||
				seen_count++ % classifier->stride != 0)
				continue;

			double a =
				evaluate_signal(classifier, left, i, series_get_row(series, row)->step_index);
			double b =
				evaluate_signal(classifier, right, i, series_get_row(series, row)->step_index);

			if (!isnan(a + b))
				moments_add(&moments, a, b);
		}
	}
	return moments;
}

/* Returns the Pearson correlation r, or 0 if it is not significant (r * r * count <= 6). */
static double
compute_correlation(const Classifier *classifier, Signal left, Signal right)
{
	PairedMoments moments = accumulate_moments(classifier, left, right);
	double correlation = divide_or_nan(moments.cross_products,
									   sqrt(moments.observed_squares * moments.forecast_squares));

	return correlation * correlation * moments.count > 6 ? correlation : 0;
}

/*
 * Fills summaries, one per series. Returns their maximum count and deviation, their count-weighted
 * mean skewness, and the count of negative values that are neither rare nor noise. For the target,
 * also sets the sampling stride.
 */
static ColumnSummary
summarize_all_series(Classifier *classifier, int column, ColumnSummary *summaries)
{
	ColumnSummary combined = {0};
	double total_count = 0;

	for (int i = 0; i < classifier->data->series_count; i++)
	{
		summaries[i] =
			summarize_column_robustly(classifier->runtime, &classifier->data->series[i], column);
		total_count += summaries[i].count;
		combined.count = fmax(combined.count, summaries[i].count);
		if (summaries[i].min < -MAX_NEGATIVE_NOISE * summaries[i].max)
			combined.negative_count += summaries[i].negative_count;
		combined.deviation = fmax(combined.deviation, summaries[i].deviation);
		combined.skewness += summaries[i].skewness * summaries[i].count;
	}
	combined.skewness /= fmax(1, total_count);
	if (column == TARGET_COLUMN)
		classifier->stride = (size_t) (total_count / CORRELATION_SAMPLE_ROWS) | 1;
	return combined;
}

/* Returns the autocorrelation at a lag of one day, or one step if that is longer. */
static double
measure_persistence(const Classifier *classifier, bool is_target)
{
	return compute_correlation(classifier, (Signal){SIGNAL_SQRT, is_target, 0, 0},
							   (Signal){SIGNAL_SQRT, is_target, classifier->steps_per_day, 0});
}

static ColumnKind
classify_covariate(const Classifier *classifier, ColumnSummary summary)
{
	if (summary.deviation == 0)
		return COLUMN_CONSTANT;
	if (summary.skewness < MIN_FLOW_SKEWNESS || summary.negative_count > 0)
		return COLUMN_CONTINUOUS;
	if (measure_persistence(classifier, false) < MAX_RAIN_AUTOCORRELATION)
		return COLUMN_RAIN;
	return COLUMN_FLOW;
}

/* Returns the column's maximum correlation with the target's change, over delays up to 4 days. */
static double
measure_rain_response(const Classifier *classifier)
{
	double max_response = RAIN_RESPONSE_LOWER_BOUND;

	for (int delay = 0; delay <= 4 * classifier->steps_per_day;
		 delay += 1 + delay / 2 * (delay > 3))
		max_response =
			fmax(max_response,
				 compute_correlation(classifier, (Signal){.kind = SIGNAL_SQRT, .lag = delay},
									 (Signal){.kind = SIGNAL_CHANGE,
											  .is_target = true,
											  .span = 1 + delay / 2 * (delay > 3)}));
	return max_response;
}

/* Returns the column's correlation with the best-fitting annual sinusoid. */
static double
measure_seasonality(const Classifier *classifier, bool is_target)
{
	return hypot(
		compute_correlation(classifier, (Signal){.kind = SIGNAL_SQRT, .is_target = is_target},
							(Signal){.kind = SIGNAL_COSINE}),
		compute_correlation(classifier, (Signal){.kind = SIGNAL_SQRT, .is_target = is_target},
							(Signal){.kind = SIGNAL_SINE}));
}

/*
 * Sets has_rain and each column's is_runoff_rain. Future rain is the most informative, so if a
 * future covariate responds strongly enough, the runoff model uses no past covariate.
 */
static void
select_runoff_rain(const Schema *schema, const double *responses, bool is_target_skewed,
				   ColumnClassification *classification)
{
	double max_response = 0;
	double max_future_response = 0;

	for (int column = 1; column < schema->column_count; column++)
	{
		max_response = fmax(max_response, responses[column]);
		if (schema->columns[column].role == ROLE_FUTURE_COVARIATE)
			max_future_response = fmax(max_future_response, responses[column]);
	}

	/* Snowmelt delays the response by months, so a flow with a temperature needs no minimum. */
	classification->has_rain =
		max_response >= MIN_RAIN_RESPONSE ||
		(max_response > 0 && is_target_skewed && classification->temperature_column > 0);
	for (int column = 1; column < schema->column_count && classification->has_rain; column++)
		classification->properties[column].is_runoff_rain =
			responses[column] >= max_response / 2 &&
			(max_future_response < max_response / 2 ||
			 schema->columns[column].role == ROLE_FUTURE_COVARIATE);
}

int
count_forward_fill_steps(const ColumnSpec *column, double step_days)
{
	return (int) fmax(
		0, fmin(MAX_FORWARD_FILL_STEPS,
				round((double) column->sampling_interval / DAY_MICROSECONDS / step_days) - 1));
}

/*
 * Whether the column falls on more days than it rises, without a trend that explains this, and
 * persists from day to day. Sales and other noisy series rise about as often as they fall. A
 * stock falls at a constant rate, so its square root falls fastest when it is low.
 */
static bool
has_recessions(const Classifier *classifier, bool is_target)
{
	int span = classifier->steps_per_day;
	PairedMoments moments =
		accumulate_moments(classifier, (Signal){SIGNAL_CHANGE_SIGN, is_target, 0, span},
						   (Signal){SIGNAL_CHANGE, is_target, 0, span});
	double fall_excess = -moments.observed_mean;
	double trend = fabs(moments.forecast_mean) / sqrt(moments.forecast_squares / moments.count);

	return classifier->data->timeline.step_days <= 1 && fall_excess > MIN_FALL_EXCESS &&
		   fall_excess * sqrt(moments.count) > 2 && trend < fall_excess / 2 &&
		   measure_persistence(classifier, is_target) > MIN_FLOW_AUTOCORRELATION &&
		   compute_correlation(classifier, (Signal){SIGNAL_SQRT, is_target, span, 0},
							   (Signal){SIGNAL_FALL, is_target, 0, span}) >
			   MIN_RECESSION_CORRELATION;
}

/* Whether the current column repeats a few values, as a promotion code or an indicator does. */
static bool
is_discrete(const Classifier *classifier)
{
	TopValues distinct = {0};
	size_t positive_count = 0;

	for (int i = 0; i < classifier->data->series_count; i++)
	{
		const Series *series = &classifier->data->series[i];

		for (size_t row = 0; row < series->row_count && distinct.count <= MAX_DISCRETE_VALUES;
			 row++)
		{
			double value = series_get_row(series, row)->values[classifier->column];

			runtime_poll_interrupt(classifier->runtime, row);
			positive_count += value > 0;
			if (value > 0)
				top_values_add(&distinct, value);
		}
	}
	return distinct.count <= MAX_DISCRETE_VALUES && positive_count >= 3 * (size_t) distinct.count;
}

static void
classify_covariates(Classifier *classifier, const Schema *schema, bool is_target_skewed,
					ColumnClassification *classification)
{
	double responses[MAX_COLUMNS] = {0};
	double max_seasonality = MIN_TEMPERATURE_SEASONALITY;

	for (int column = 1; column < schema->column_count; column++)
	{
		classifier->column = column;
		ColumnKind column_kind = classify_covariate(
			classifier, summarize_all_series(classifier, column, classifier->summaries));
		double seasonality =
			column_kind == COLUMN_CONTINUOUS ? measure_seasonality(classifier, false) : 0;

		classification->properties[column].kind = column_kind;
		classification->properties[column].forward_fill_steps = count_forward_fill_steps(
			&schema->columns[column], classifier->data->timeline.step_days);
		classification->properties[column].transform =
			column_kind == COLUMN_FLOW || column_kind == COLUMN_RAIN ? TRANSFORM_SQRT
																	 : TRANSFORM_NONE;
		classification->properties[column].is_hydrograph =
			column_kind != COLUMN_RAIN && has_recessions(classifier, false);
		classification->persistences[column] =
			column_kind == COLUMN_CONTINUOUS ? measure_persistence(classifier, false) : 0;
		classification->is_discrete[column] = is_discrete(classifier);
		responses[column] = column_kind == COLUMN_RAIN && !classification->is_discrete[column]
								? measure_rain_response(classifier)
								: 0;
		if (seasonality > max_seasonality)
		{
			max_seasonality = seasonality;
			classification->temperature_column = column;
		}
	}
	if (classification->temperature_column > 0)
	{
		ColumnProperties *temperature =
			&classification->properties[classification->temperature_column];

		temperature->is_temperature = !temperature->is_hydrograph;
	}
	select_runoff_rain(schema, responses, is_target_skewed, classification);
}

int
get_season_steps(SeasonalPeriod season, double step_days)
{
	double steps = season_days[season] / step_days;

	return steps > 1.5 && steps < MAX_LOOKBACK &&
				   fabs(steps - round(steps)) < (season == SEASON_YEAR ? 0.25 : 1e-3)
			   ? (int) round(steps)
			   : 0;
}

/* Sets season_steps. Weeks and years use day-to-day changes, which exclude the daily cycle. */
static void
detect_seasons(const Classifier *classifier, ColumnClassification *classification)
{
	for (int season = 0; season < SEASON_COUNT; season++)
	{
		int period = get_season_steps(season, classifier->data->timeline.step_days);
		Signal change = {.kind = SIGNAL_CHANGE,
						 .is_target = true,
						 .span =
							 season == SEASON_DAY ? 1 + period / 12 : classifier->steps_per_day};
		Signal period_change = change;

		Signal half_period_change = change;

		period_change.lag = period;
		half_period_change.lag = period / 2;

		/* A smooth series' changes correlate at all short lags, so subtract the half period's. */
		if (period > 0 &&
			compute_correlation(classifier, change, period_change) -
					fmax(0, compute_correlation(classifier, change, half_period_change)) >
				MIN_SEASONAL_STRENGTH)
			classification->season_steps[season] = period;
	}
}

/* A regulated river may have a weekly cycle, and a snowmelt river rises as slowly as it falls. */
static bool
is_hydrograph_target(const Classifier *classifier, const ColumnClassification *classification,
					 double skewness)
{
	bool is_weekly = classification->season_steps[SEASON_WEEK] > 0;
	bool is_smooth = classification->persistences[TARGET_COLUMN] > MIN_SMOOTH_FLOW_AUTOCORRELATION;

	if (is_smooth && classification->has_rain &&
		(!is_weekly || classification->temperature_column > 0))
		return true;
	return !is_weekly && (has_recessions(classifier, true) ||
						  (is_smooth && classifier->data->timeline.step_days <= 1 &&
						   skewness > MIN_SNOWMELT_SKEWNESS &&
						   measure_seasonality(classifier, true) > MIN_SNOWMELT_SEASONALITY));
}

ColumnClassification
classify_columns(const Runtime *runtime, const Schema *schema, const Dataset *data)
{
	ColumnClassification classification = {
		.properties = runtime->allocate(schema->column_count, sizeof(ColumnProperties))};
	Classifier classifier = {
		.runtime = runtime,
		.data = data,
		.steps_per_day = (int) fmax(1, fmin(MAX_LOOKBACK, round(1 / data->timeline.step_days)))};

	classifier.summaries =
		runtime->allocate(2 * (size_t) data->series_count, sizeof(ColumnSummary));
	classifier.target_summaries = classifier.summaries + data->series_count;

	ColumnSummary target =
		summarize_all_series(&classifier, TARGET_COLUMN, classifier.target_summaries);

	classify_covariates(&classifier, schema, target.skewness >= MIN_FLOW_SKEWNESS, &classification);
	detect_seasons(&classifier, &classification);
	classification.persistences[TARGET_COLUMN] = measure_persistence(&classifier, true);

	bool is_flow =
		target.skewness >= MIN_FLOW_SKEWNESS || (classification.has_rain && target.skewness > 0);

	classification.properties[TARGET_COLUMN] =
		(ColumnProperties){.kind = is_flow ? COLUMN_FLOW : COLUMN_CONTINUOUS,
						   .transform = is_flow ? TRANSFORM_SQRT : TRANSFORM_NONE};
	classification.properties[TARGET_COLUMN].is_hydrograph =
		is_hydrograph_target(&classifier, &classification, target.skewness);
	classification.has_negative_target = target.negative_count > 0;
	classification.max_target_count = (int64_t) target.count;
	runtime->release(classifier.summaries);
	return classification;
}
