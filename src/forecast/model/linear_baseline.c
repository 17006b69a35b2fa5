/*
 * linear_baseline.c
 *		Ridge regression by the normal equations.
 */
#include "forecast/model/linear_baseline.h"

#include "forecast/config/defaults.h"

/* The minimum mean square in the ridge penalty, for a term that is zero except for rounding. */
#define MIN_MEAN_SQUARE 1e-3

/* Keeps the unit of the network's outputs positive for a constant target. */
#define MIN_RMSE 1e-3

/* The columns of the normal equations: the intercept, the terms, then the target's change. */
#define MATRIX_SIZE (MAX_BASELINE_TERMS + 2)

static void
choose_terms(const FeatureSpec *spec, int lead, LinearBaseline *baseline)
{
	for (int i = 0; i < spec->feature_count && baseline->term_count < MAX_BASELINE_TERMS; i++)
	{
		const Feature *feature = &spec->features[i];
		int lead_offset = lead - feature->baseline_lead;

		if (feature->baseline_lead > 0 && lead_offset >= 0 &&
			(lead_offset == 0 ||
			 (feature->baseline_period > 0 && lead_offset % feature->baseline_period == 0)))
			baseline->feature_indexes[baseline->term_count++] = i;
	}
}

/*
 * Accumulates the lower triangle of products over the examples with a target at lead, and squares
 * over all examples.
 */
static void
sum_products(const Runtime *runtime, const FeatureSpec *spec, const FeatureSample *sample, int lead,
			 const LinearBaseline *baseline, double products[MATRIX_SIZE][MATRIX_SIZE],
			 double *squares)
{
	int last = baseline->term_count + 1;
	double row[MATRIX_SIZE] = {1};

	for (size_t example = 0; example < sample->count; example++)
	{
		const float *features = sample->features + example * spec->feature_count;

		runtime_poll_interrupt(runtime, example);
		row[last] = sample->changes[example * spec->horizon + lead - 1];
		for (int term = 0; term < baseline->term_count; term++)
			row[term + 1] = features[baseline->feature_indexes[term]];
		for (int i = 0; i < last; i++)
			squares[i] += row[i] * row[i];
		for (int i = 0; i <= last && !isnan(row[last]); i++)
			for (int j = 0; j <= i; j++)
				products[i][j] += row[i] * row[j];
	}
}

/* Factorizes in place. Row last then holds the forward-substituted right side and residual norm. */
static void
factorize_cholesky(double matrix[MATRIX_SIZE][MATRIX_SIZE], int last)
{
	for (int i = 0; i <= last; i++)
	{
		for (int j = 0; j <= i; j++)
		{
			double residual = matrix[i][j];

			for (int k = 0; k < j; k++)
				residual -= matrix[i][k] * matrix[j][k];
			matrix[i][j] = j < i ? residual / matrix[j][j] : sqrt(fmax(residual, 1e-12));
		}
	}
}

/* Returns whether the lead had any example. */
static bool
fit_lead(const Runtime *runtime, const FeatureSpec *spec, const FeatureSample *sample,
		 const float *outlier_sizes, int lead, LinearBaseline *baseline)
{
	double matrix[MATRIX_SIZE][MATRIX_SIZE] = {0};
	double squares[MATRIX_SIZE] = {0};
	double solution[MATRIX_SIZE] = {0};

	choose_terms(spec, lead, baseline);
	sum_products(runtime, spec, sample, lead, baseline, matrix, squares);

	int last = baseline->term_count + 1;
	double count = fmax(1, matrix[0][0]);
	bool has_examples = matrix[0][0] > 0;
	double squared_changes = matrix[last][last];

	for (int term = 0; term < baseline->term_count; term++)
	{
		const Feature *feature = &spec->features[baseline->feature_indexes[term]];

		squares[term + 1] =
			fmax(squares[term + 1], pow(outlier_sizes[feature->column] * feature->gain, 2));
	}

	/* A term may be zero in this lead's examples only, so its penalty uses all examples. */
	for (int i = 0; i < last; i++)
		matrix[i][i] += (RIDGE_FRACTION * count + RIDGE_PRIOR_EXAMPLES) *
						fmax(MIN_MEAN_SQUARE, squares[i] / fmax(1, squares[0]));
	factorize_cholesky(matrix, last);
	for (int i = last - 1; i >= 0; i--)
	{
		solution[i] = matrix[last][i];
		for (int k = i + 1; k < last; k++)
			solution[i] -= matrix[k][i] * solution[k];
		solution[i] /= matrix[i][i];
	}
	baseline->intercept = (float) solution[0];
	for (int term = 0; term < baseline->term_count; term++)
		baseline->coefficients[term] = (float) solution[term + 1];
	baseline->rmse = (float) fmax(MIN_RMSE, matrix[last][last] / sqrt(count));
	baseline->unexplained_fraction =
		(float) fmin(1, matrix[last][last] * matrix[last][last] / (squared_changes + 1e-12));
	return has_examples;
}

LinearBaseline *
linear_baseline_fit(const Runtime *runtime, const FeatureSpec *spec, const FeatureSample *sample,
					const float *outlier_sizes)
{
	LinearBaseline *baselines = runtime->allocate(spec->horizon, sizeof(LinearBaseline));
	int first_fitted_lead = 0;

	for (int lead = 1; lead <= spec->horizon; lead++)
	{
		LinearBaseline *baseline = &baselines[lead - 1];

		if (fit_lead(runtime, spec, sample, outlier_sizes, lead, baseline) &&
			first_fitted_lead == 0)
			first_fitted_lead = lead;

		/* RMSE never decreases with lead, so a lead with few examples gets no narrow interval. */
		if (lead > 1)
			baseline->rmse = fmaxf(baseline->rmse, baseline[-1].rmse);
	}
	for (int lead = 1; lead < first_fitted_lead; lead++)
		baselines[lead - 1].rmse = baselines[first_fitted_lead - 1].rmse;
	return baselines;
}

void
linear_baseline_serialize(Codec *codec, LinearBaseline **baselines, const FeatureSpec *spec)
{
	*baselines = codec_array(codec, *baselines, spec->horizon, sizeof(LinearBaseline), 12);
	for (int lead = 0; lead < spec->horizon && codec_is_valid(codec); lead++)
	{
		LinearBaseline *baseline = &(*baselines)[lead];

		codec_int(codec, &baseline->term_count, 0, MAX_BASELINE_TERMS);
		for (int term = 0; term < baseline->term_count; term++)
			codec_int(codec, &baseline->feature_indexes[term], 0, spec->feature_count - 1);
		codec_floats(codec, baseline->coefficients, baseline->term_count);
		codec_floats(codec, &baseline->intercept, 1);
		codec_floats(codec, &baseline->rmse, 1);
		codec_floats(codec, &baseline->unexplained_fraction, 1);
		codec_check(codec, baseline->rmse > 0, "baseline RMSE of each lead must be positive");
	}
}
