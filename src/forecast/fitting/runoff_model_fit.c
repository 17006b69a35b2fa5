/*
 * runoff_model_fit.c
 *		Choosing the calibration period, and fitting the temperature climatology.
 */
#include "forecast/fitting/runoff_model_fit.h"

#include "forecast/config/defaults.h"
#include "forecast/features/dense_window.h"
#include "math/paired_moments.h"
#include "math/simd.h"

/*
 * Returns the last step of the calibration period. Searches backward in periods of step_count steps
 * until one is at least half observed, and picks the one with the most targets.
 */
static int64_t
choose_last_step(const Runtime *runtime, const Series *series, const SeriesParameters *parameters,
				 int step_count)
{
	int64_t best_step = parameters->last_step;
	size_t best_count = 0;
	size_t row = series->row_count;

	while (row > 0 && best_count < (size_t) step_count / 2)
	{
		int64_t last_step = series_get_row(series, --row)->step_index;
		size_t count = 1;

		runtime_poll_interrupt(runtime, row);
		if (isnan(series_get_row(series, row)->values[TARGET_COLUMN]))
			continue;
		while (row > 0 && series_get_row(series, row - 1)->step_index > last_step - step_count)
			count += !isnan(series_get_row(series, --row)->values[TARGET_COLUMN]);
		if (count > best_count)
		{
			best_step = last_step;
			best_count = count;
		}
	}
	return best_step;
}

/* The series must have a target at or after step_index. */
static int64_t
find_first_target_step(const Series *series, int64_t step_index)
{
	size_t row = series_seek(series, step_index);

	while (isnan(series_get_row(series, row)->values[TARGET_COLUMN]))
		row++;
	return series_get_row(series, row)->step_index;
}

/* The annual cosine and sine are orthogonal over whole years, so each is regressed separately. */
static void
fit_climatology(const DenseWindow *window, float *climatology)
{
	const float *temperatures = window->columns[window->spec->temperature_column].scaled;
	PairedMoments harmonics[2] = {0};

	for (int i = 0; i < window->length; i++)
	{
		if (isnan(temperatures[i]))
			continue;
		moments_add(&harmonics[0], temperatures[i], window->forcing[i].season_cosine);
		moments_add(&harmonics[1], temperatures[i], window->forcing[i].season_sine);
	}
	climatology[0] = (float) harmonics[0].observed_mean;
	for (int harmonic = 0; harmonic < 2 && harmonics[0].count * window->timeline->step_days >
											   0.9 * DAYS_PER_YEAR_MEAN;
		 harmonic++)
	{
		climatology[harmonic + 1] = (float) (harmonics[harmonic].cross_products /
											 (harmonics[harmonic].forecast_squares + 1));
		climatology[0] -= climatology[harmonic + 1] * (float) harmonics[harmonic].forecast_mean;
	}
}

int
runoff_count_history_steps(const FeatureSpec *spec, const Timeline *timeline,
						   const SeriesParameters *parameters, double compute_budget)
{
	double max_steps = fmin(fmin(RUNOFF_FIT_MAX_STEPS, RUNOFF_FIT_MAX_DAYS / timeline->step_days),
							fmax(2.0 * spec->restart_steps, compute_budget / RUNOFF_FIT_MIN_RUNS));

	return (int) fmin(max_steps, (double) (parameters->last_step - parameters->first_step + 1));
}

void
runoff_fit_series(const Runtime *runtime, const FeatureSpec *spec, const Timeline *timeline,
				  const SeriesSearch *search, Random random)
{
	const Series *series = &search->series;
	const SeriesParameters *parameters = search->series_parameters;
	int step_count =
		runoff_count_history_steps(spec, timeline, parameters, search->task.compute_budget);
	int64_t last_step = choose_last_step(runtime, series, parameters, step_count);
	DenseWindow *window = dense_window_create(runtime, spec, timeline);

	step_count = (int) (last_step - find_first_target_step(series, last_step - step_count + 1)) + 1;
	dense_window_load_rows(window, series, parameters, last_step - step_count + 1, step_count);
	if (spec->temperature_column > 0)
		fit_climatology(window, parameters->runoff_model->climatology);
	for (int i = 0; i < step_count; i++)
		window->forcing[i] = dense_window_get_forcing(window, i, NULL);
	evolution_run_search(
		runtime,
		&(RunoffHistory){.step_days = (float) timeline->step_days,
						 .step_count = step_count,
						 .warm_up_steps = (int) fmin(RUNOFF_WARM_UP_DAYS / timeline->step_days,
													 step_count / 6.0),
						 .forcing = window->forcing,
						 .target = window->columns[TARGET_COLUMN].transformed},
		&search->task, search->index, random, parameters->runoff_model);
	dense_window_release(window);
}
