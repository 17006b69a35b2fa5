/*
 * shapley.c
 *		Forecasting repeatedly from a copy of the rows in which lag groups are set to their mean.
 */
#include "forecast/analysis/shapley.h"

#include <string.h>

#include "forecast/analysis/peak_distribution.h"
#include "math/min_max.h"
#include "math/paired_moments.h"

/* The budget is in observations loaded; one costs as much as WEIGHTS_PER_OBSERVATION weights. */
#define COMPUTE_BUDGET 1e8
#define WEIGHTS_PER_OBSERVATION 32

#define MAX_PERMUTATIONS 256
#define MAX_FORECAST_PERMUTATIONS 64

/* The first single_lag_count lags are separate groups; later ranges grow by growth_factor. */
typedef struct LagResolution
{
	int max_columns;
	int single_lag_count;
	int growth_factor;
} LagResolution;

static const LagResolution resolutions[] = {{16, 8, 2}, {64, 4, 8}, {MAX_COLUMNS, 0, MAX_LOOKBACK}};

/* The rows that one forecast reads, and a modifiable copy of them. */
typedef struct Perturbation
{
	Explainer *explainer;
	int64_t step_index;
	double baseline_values[MAX_COLUMNS];
	int series_count; /* the series, then each weather member */
	Series *original;
	Series *perturbed;
	WeatherRun run;
	Weather weather;
	bool has_weather;
} Perturbation;

/* Returns the exclusive end of the range that begins at start, at most count. */
static int
get_range_end(const LagResolution *resolution, int start, int count)
{
	return int_min(start < resolution->single_lag_count
					   ? start + 1
					   : int_max(start, 1) * resolution->growth_factor,
				   count);
}

/* Returns the number of lag groups, and writes them unless groups is NULL. */
static int
list_lag_groups(const Forecaster *model, LagGroup *groups)
{
	const LagResolution *resolution = resolutions;
	int count = 0;

	while (model->schema.column_count > resolution->max_columns)
		resolution++;
	for (int column = 0; column < model->schema.column_count; column++)
		for (int is_future = 0;
			 is_future <= (model->schema.columns[column].role == ROLE_FUTURE_COVARIATE);
			 is_future++)
		{
			int step_count = is_future ? model->horizon : model->lookback;

			for (int start = 0; start < step_count; count++)
			{
				int end = get_range_end(resolution, start, step_count);

				if (groups != NULL)
					groups[count] = is_future ? (LagGroup){column, -end, -start - 1}
											  : (LagGroup){column, start, end - 1};
				start = end;
			}
		}
	return count;
}

static size_t
count_contributions(const Explainer *explainer)
{
	return (size_t) explainer->group_count * explainer->model->horizon;
}

Explainer *
explainer_create(const Runtime *runtime, const Forecaster *model, const Timeline *timeline)
{
	Explainer *explainer = runtime->allocate(1, sizeof(Explainer));

	explainer->runtime = runtime;
	explainer->model = model;
	explainer->predictor = predictor_create(runtime, model, timeline);
	predictor_skip_quality_control(explainer->predictor);
	explainer->cleaner = row_cleaner_create(runtime, model, timeline);
	explainer->group_count = list_lag_groups(model, NULL);
	explainer->groups = runtime->allocate(explainer->group_count, sizeof(LagGroup));
	explainer->reference_forecast = runtime->allocate(model->horizon, sizeof(double));
	explainer->open_counts = runtime->allocate(model->horizon, sizeof(int));
	explainer->contributions = runtime->allocate(count_contributions(explainer), sizeof(double));
	(void) list_lag_groups(model, explainer->groups);
	return explainer;
}

int
explainer_choose_permutation_count(const Explainer *explainer, int series_count)
{
	const Forecaster *model = explainer->model;
	double forecast_cost =
		(double) (model->lookback + model->horizon) * model->schema.column_count +
		(double) forecaster_count_parameters(model) / WEIGHTS_PER_OBSERVATION;

	return (int) fmax(1,
					  fmin(COMPUTE_BUDGET / (forecast_cost * explainer->group_count * series_count),
						   MAX_PERMUTATIONS));
}

static const WeatherRun *
find_usable_run(const Weather *weather, int64_t step_index)
{
	size_t usable_count = weather != NULL ? weather->run_count : 0;

	while (usable_count > 0 && weather->runs[usable_count - 1].usable_from > step_index)
		usable_count--;
	return usable_count > 0 ? weather_get_run(weather, usable_count - 1) : NULL;
}

static void
copy_window(Perturbation *perturbation, int index, const Series *series)
{
	const Forecaster *model = perturbation->explainer->model;
	size_t begin = series_seek(series, perturbation->step_index - model->lookback + 1);
	size_t size = get_row_size(series->column_count);
	Series window = *series;

	window.row_count = series_seek(series, perturbation->step_index + model->horizon + 1) - begin;
	window.rows = perturbation->explainer->runtime->allocate(window.row_count + 1, size);
	perturbation->perturbed[index] = perturbation->original[index] = window;
	if (window.row_count == 0)
		return;
	perturbation->original[index].rows = (char *) series_get_row(series, begin);
	memcpy(window.rows, perturbation->original[index].rows, window.row_count * size);
}

/* Returns the column's training mean or, for an untrained series, its mean over the look-back. */
static double
get_baseline_value(const Perturbation *perturbation, int column)
{
	const Explainer *explainer = perturbation->explainer;
	const Series *series = &perturbation->original[0];
	const SeriesParameters *parameters = forecaster_find_series(explainer->model, series->name);

	if (parameters == NULL)
		return summarize_column(explainer->runtime, series, column, -MAX_STEP_INDEX,
								perturbation->step_index)
			.mean;

	const ColumnScaler *scaler = &parameters->scalers[column];

	return column_scaler_invert(scaler, scaler->mean);
}

static void
perturbation_open(Perturbation *perturbation, Explainer *explainer, const SeriesRows *rows,
				  int64_t step_index)
{
	const WeatherRun *run = find_usable_run(rows->weather, step_index);
	int member_count = run != NULL ? run->member_count : 0;

	*perturbation =
		(Perturbation){.explainer = explainer,
					   .step_index = step_index,
					   .series_count = 1 + member_count,
					   .weather = {.run_count = run != NULL, .runs = &perturbation->run},
					   .has_weather = rows->weather != NULL};
	perturbation->original =
		explainer->runtime->allocate(perturbation->series_count, 2 * sizeof(Series));
	perturbation->perturbed = perturbation->original + perturbation->series_count;
	perturbation->run = (WeatherRun){step_index, member_count, perturbation->perturbed + 1};
	(void) row_cleaner_prepare_window(&explainer->cleaner, &rows->series,
									  forecaster_choose_fit_steps(explainer->runtime,
																  explainer->model, &rows->series,
																  step_index),
									  step_index, step_index);
	for (int i = 0; i < perturbation->series_count; i++)
		copy_window(perturbation, i, i == 0 ? &explainer->cleaner.rows : &run->members[i - 1]);
	for (int column = 0; column < rows->series.column_count; column++)
		perturbation->baseline_values[column] = get_baseline_value(perturbation, column);
}

static void
perturbation_close(Perturbation *perturbation)
{
	const Runtime *runtime = perturbation->explainer->runtime;

	for (int i = 0; i < perturbation->series_count; i++)
		runtime->release(perturbation->perturbed[i].rows);
	runtime->release(perturbation->original);
}

/* Sets a group's observations to the baseline value, or restores them. NaN stays NaN. */
static void
set_lag_group(Perturbation *perturbation, const LagGroup *group, bool is_baseline)
{
	for (int i = 0; i < perturbation->series_count; i++)
	{
		const Series *original = &perturbation->original[i];
		size_t end = series_seek(original, perturbation->step_index - group->first_lag + 1);

		for (size_t row = series_seek(original, perturbation->step_index - group->last_lag);
			 row < end; row++)
		{
			double observation = series_get_row(original, row)->values[group->column];

			series_get_row(&perturbation->perturbed[i], row)->values[group->column] =
				is_baseline && !isnan(observation) ? perturbation->baseline_values[group->column]
												   : observation;
		}
	}
}

/* A closed lead has the mean NaN. */
static bool
predict_means(Perturbation *perturbation, double *means)
{
	Predictor *predictor = perturbation->explainer->predictor;

	predictor_open(predictor, &perturbation->perturbed[0],
				   perturbation->has_weather ? &perturbation->weather : NULL,
				   &perturbation->step_index, 1);

	const Forecast *forecast = predictor_next(predictor);

	for (int lead = 1; lead <= perturbation->explainer->model->horizon; lead++)
		means[lead - 1] =
			forecast_get_open_mean(forecast, lead) + perturbation->explainer->cleaner.target_offset;
	return (forecast->status_flags & FLAG_NO_TARGET) == 0;
}

/*
 * Accumulates the marginal contributions of permutation_count permutations. Every second one
 * restores the groups in the order of their removal, which is equivalent to the reverse permutation
 * and cancels most of the sampling error (antithetic sampling).
 */
static bool
add_contributions(Perturbation *perturbation, int permutation_count, bool is_absolute)
{
	Explainer *explainer = perturbation->explainer;
	const int horizon = explainer->model->horizon;
	double before[MAX_HORIZON] = {0};
	double after[MAX_HORIZON] = {0};

	if (!predict_means(perturbation, before))
		return false;
	for (int lead = 0; lead < horizon; lead++)
		explainer->open_counts[lead] += isnan(before[lead]) ? 0 : permutation_count;

	uint32_t *permutation = create_identity_permutation(explainer->runtime, explainer->group_count);

	for (int iteration = 0; iteration < permutation_count; iteration++)
	{
		bool is_baseline = iteration % 2 == 0;

		if (is_baseline)
			random_shuffle(explainer->runtime, &explainer->random, permutation,
						   explainer->group_count);
		for (int i = 0; i < explainer->group_count; i++)
		{
			double *sums = explainer->contributions + (size_t) permutation[i] * horizon;

			set_lag_group(perturbation, &explainer->groups[permutation[i]], is_baseline);
			(void) predict_means(perturbation, after);
			for (int lead = 0; lead < horizon; lead++)
			{
				double contribution =
					is_baseline ? before[lead] - after[lead] : after[lead] - before[lead];

				if (!isnan(contribution))
					sums[lead] += is_absolute ? fabs(contribution) : contribution;
				before[lead] = after[lead];
			}
		}
		if (is_baseline)
			memcpy(explainer->reference_forecast, before, horizon * sizeof(double));
	}
	explainer->runtime->release(permutation);
	return true;
}

static void
reset_contributions(Explainer *explainer)
{
	explainer->random = random_create(0, 0);
	memset(explainer->open_counts, 0, explainer->model->horizon * sizeof(int));
	memset(explainer->contributions, 0, count_contributions(explainer) * sizeof(double));
}

static void
average_contributions(Explainer *explainer)
{
	for (size_t i = 0; i < count_contributions(explainer); i++)
		explainer->contributions[i] = divide_or_nan(
			explainer->contributions[i], explainer->open_counts[i % explainer->model->horizon]);
}

bool
explain_forecast(Explainer *explainer, const SeriesRows *rows, int permutation_count)
{
	Perturbation perturbation;

	reset_contributions(explainer);
	perturbation_open(&perturbation, explainer, rows, rows->last_issue);

	/* Each weather member costs one additional forecast. */
	int pair_count = int_max(
		1, int_min(permutation_count / perturbation.series_count, MAX_FORECAST_PERMUTATIONS) / 2);
	bool has_forecast = add_contributions(&perturbation, 2 * pair_count, false);

	perturbation_close(&perturbation);
	average_contributions(explainer);
	return has_forecast;
}

bool
explain_feature_importance(Explainer *explainer, const SeriesRows *rows, int permutation_count)
{
	const Series *series = &rows->series;
	size_t end = series_seek(series, rows->last_issue + 1);

	/* Skip the first issue times, whose look-back is incomplete, if there are enough others. */
	size_t begin = size_min(
		series_seek(series, series_get_row(series, 0)->step_index + explainer->model->lookback - 1),
		end / 2);
	int explained_count = 0;

	reset_contributions(explainer);
	for (int i = 0; i < permutation_count; i++)
	{
		double fraction = (i + random_uniform(&explainer->random)) / permutation_count;
		size_t row = size_min(begin + (size_t) (fraction * (double) (end - begin)), end - 1);
		Perturbation perturbation;

		perturbation_open(&perturbation, explainer, rows, series_get_row(series, row)->step_index);
		explained_count += add_contributions(&perturbation, 1, true);
		perturbation_close(&perturbation);
	}
	average_contributions(explainer);
	return explained_count > 0;
}
