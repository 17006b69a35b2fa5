/*
 * dense_window.c
 *		Loading a dense window from sparse rows.
 */
#include "forecast/features/dense_window.h"

#include "forecast/config/format_constants.h"
#include "math/min_max.h"

#define MIN_WINDOW_ISSUES 1024

DenseWindow *
dense_window_create(const Runtime *runtime, const FeatureSpec *spec, const Timeline *timeline)
{
	DenseWindow *window = runtime->allocate(1, sizeof(DenseWindow));

	*window = (DenseWindow){.runtime = runtime,
							.spec = spec,
							.timeline = timeline,
							.temperature_decay =
								(float) exp(-timeline->step_days / TEMPERATURE_ANOMALY_DAYS)};
	window->columns = runtime->allocate(spec->column_count, sizeof(ColumnWindow));
	return window;
}

static void
release_arrays(DenseWindow *window)
{
	if (window->capacity == 0)
		return;
	for (int column = 0; column < window->spec->column_count; column++)
		window->runtime->release(window->columns[column].prefix_sums);
	for (int season = 0; season < SEASON_COUNT; season++)
		window->runtime->release(window->phase_sums[season]);
	window->runtime->release(window->flow_prefix_sums);
	window->runtime->release(window->river_days);
	window->capacity = 0;
}

void
dense_window_release(DenseWindow *window)
{
	release_arrays(window);
	window->runtime->release(window->columns);
	window->runtime->release(window);
}

static void
reserve_capacity(DenseWindow *window, int length)
{
	if (length <= window->capacity)
		return;
	release_arrays(window);

	size_t size = (size_t) int_max(length, feature_spec_get_window_steps(window->spec) +
											   window->spec->horizon) +
				  1;

	for (int column = 0; column < window->spec->column_count; column++)
	{
		ColumnWindow *column_window = &window->columns[column];

		window->runtime->check_interrupt();
		column_window->prefix_sums =
			window->runtime->allocate(size, sizeof(double) + 2 * sizeof(float) + 2 * sizeof(int));
		column_window->scaled = (float *) (column_window->prefix_sums + size);
		column_window->transformed = column_window->scaled + size;
		column_window->prefix_counts = (int *) (column_window->transformed + size);
		column_window->latest_indexes = column_window->prefix_counts + size;
	}
	for (int season = 0; season < SEASON_COUNT; season++)
		if (window->spec->season_steps[season] > 0)
			window->phase_sums[season] = window->runtime->allocate(size, sizeof(PhaseSum));
	if (window->spec->has_runoff_model)
	{
		window->flow_prefix_sums = window->runtime->allocate(
			size, sizeof(double) + sizeof(Forcing) +
					  sizeof(float) * RUNOFF_SET_COUNT * (1 + RESERVOIR_COUNT));
		window->forcing = (Forcing *) (window->flow_prefix_sums + size);
		window->sqrt_flows = (float *) (window->forcing + size);
		window->reservoirs = window->sqrt_flows + size * RUNOFF_SET_COUNT;
	}
	if (window->spec->is_river)
		window->river_days = window->runtime->allocate(size, sizeof(RiverDay));
	window->capacity = (int) size - 1;
}

static inline void
set_observation(const DenseWindow *window, int column, int64_t index, double observation)
{
	const ColumnScaler *scaler = &window->series_parameters->scalers[column];
	float scaled = column_scaler_apply(scaler, observation);

	window->columns[column].scaled[index] = scaled - scaler->mean;
	window->columns[column].transformed[index] =
		apply_transform(window->spec->properties[column].transform, scaled) -
		scaler->transformed_mean;
}

/* Fills forward only, so that no observation leaks to an earlier step. */
static void
forward_fill_column(const DenseWindow *window, const Series *series, int column)
{
	int fill_steps = window->spec->properties[column].forward_fill_steps;
	int64_t end = window->first_step + window->length;

	for (size_t row_index = series_seek(series, window->first_step - fill_steps);
		 row_index < series->row_count && series_get_row(series, row_index)->step_index < end;
		 row_index++)
	{
		const Row *row = series_get_row(series, row_index);

		for (int64_t step_index = row->step_index + 1;
			 !isnan(row->values[column]) && step_index <= row->step_index + fill_steps &&
			 step_index < end && isnan(series_get_value(series, step_index, column));
			 step_index++)
			if (step_index >= window->first_step)
				set_observation(window, column, step_index - window->first_step,
								row->values[column]);
	}
}

static void
load_column(DenseWindow *window, const Series *series, int column, size_t begin, size_t end)
{
	ColumnWindow *column_window = &window->columns[column];
	const ColumnProperties *properties = &window->spec->properties[column];

	for (int i = 0; i < window->length; i++)
		column_window->scaled[i] = column_window->transformed[i] = NAN;
	for (size_t row_index = begin; row_index < end; row_index++)
		set_observation(window, column,
						series_get_row(series, row_index)->step_index - window->first_step,
						series_get_row(series, row_index)->values[column]);

	if (properties->forward_fill_steps > 0)
		forward_fill_column(window, series, column);

	const float *summed =
		properties->kind == COLUMN_RAIN ? column_window->scaled : column_window->transformed;
	double sum = 0;
	int count = 0;
	int latest = -1;

	for (int i = 0; i < window->length; i++)
	{
		if (!isnan(summed[i]))
		{
			sum += summed[i];
			count++;
			latest = i;
		}
		column_window->prefix_sums[i + 1] = sum;
		column_window->prefix_counts[i + 1] = count;
		column_window->latest_indexes[i] = latest;
	}
}

static void
load_phase_sums(const DenseWindow *window, int period, PhaseSum *sums)
{
	const float *target = window->columns[TARGET_COLUMN].transformed;

	for (int i = 0; i < window->length; i++)
	{
		sums[i] = i < period ? (PhaseSum){0} : sums[i - period];
		sums[i].sum += isnan(target[i]) ? 0 : target[i];
		sums[i].count += !isnan(target[i]);
	}
}

/* A runoff model's step is at most a day, so the annual phase advances by a constant angle. */
static void
load_annual_harmonics(DenseWindow *window)
{
	const Timeline *timeline = window->timeline;
	double radians_per_day = 2 * M_PI / DAYS_PER_YEAR_MEAN;
	double angle =
		radians_per_day * timeline->get_local_days(timeline->context, window->first_step);
	double cosine = cos(angle);
	double sine = sin(angle);
	double step_cosine = cos(radians_per_day * timeline->step_days);
	double step_sine = sin(radians_per_day * timeline->step_days);

	for (int i = 0; i < window->length; i++)
	{
		double next_cosine = cosine * step_cosine - sine * step_sine;

		window->forcing[i] =
			(Forcing){.season_cosine = (float) cosine, .season_sine = (float) sine};
		sine = sine * step_cosine + cosine * step_sine;
		cosine = next_cosine;
	}
}

void
dense_window_load_rows(DenseWindow *window, const Series *series,
					   const SeriesParameters *parameters, int64_t first_step, int length)
{
	size_t begin = series_seek(series, first_step);
	size_t end = series_seek(series, first_step + length);

	reserve_capacity(window, length);
	window->series_parameters = parameters;
	window->series = *series;
	window->summed_index = RIVER_NOT_SIMULATED;
	window->first_step = first_step;
	window->length = length;
	for (int column = 0; column < window->spec->column_count; column++)
	{
		window->runtime->check_interrupt();
		load_column(window, series, column, begin, end);
	}
	for (int season = 0; season < SEASON_COUNT; season++)
		if (window->phase_sums[season])
			load_phase_sums(window, window->spec->season_steps[season], window->phase_sums[season]);
	if (window->spec->has_runoff_model)
		load_annual_harmonics(window);
}

Forcing
dense_window_get_forcing(const DenseWindow *window, int index, const int *last_visible)
{
	Forcing forcing = window->forcing[index];
	float values[MAX_COLUMNS];
	int temperature_column = window->spec->temperature_column;

	for (int column = 1; column < window->spec->column_count; column++)
		values[column] = last_visible && index > last_visible[column]
							 ? NAN
							 : window->columns[column].scaled[index];
	forcing.rain = runoff_combine_rain(window, values);

	const ColumnWindow *column_window = &window->columns[temperature_column];
	int observed_index =
		temperature_column == 0
			? -1
			: column_window
				  ->latest_indexes[last_visible ? int_min(index, last_visible[temperature_column])
												: index];

	forcing.temperature =
		observed_index < 0
			? dense_window_get_climatology(window, index)
			: dense_window_extrapolate_temperature(window, column_window->scaled[observed_index],
												   observed_index, index);
	return forcing;
}

static void
simulate_runoff(DenseWindow *window, int step_count)
{
	const RunoffModel *runoff_model = window->series_parameters->runoff_model;

	for (int i = 0; i < step_count; i++)
		window->forcing[i] = dense_window_get_forcing(window, i, NULL);
	runoff_simulate(&(RunoffSimulation){.lane_count = RUNOFF_SET_COUNT,
										.step_days = (float) window->timeline->step_days,
										.parameters = runoff_model->parameters[0],
										.forcing = window->forcing,
										.step_count = step_count,
										.sqrt_flows = window->sqrt_flows,
										.reservoirs = window->reservoirs});
	for (size_t i = 0; i < (size_t) step_count; i++)
		window->flow_prefix_sums[i + 1] =
			window->flow_prefix_sums[i] +
			runoff_estimate_target(runoff_model, window->sqrt_flows + i * RUNOFF_SET_COUNT);
}

int64_t
dense_window_get_first_step(const FeatureSpec *spec, int64_t first_issue)
{
	if (spec->restart_steps > 0)
		return round_step_down(first_issue, spec->restart_steps) - spec->restart_steps;
	return first_issue - feature_spec_get_window_steps(spec) + 1;
}

int64_t
dense_window_get_last_issue(const FeatureSpec *spec, int64_t first_issue)
{
	if (spec->restart_steps > 0)
		return round_step_down(first_issue, spec->restart_steps) + spec->restart_steps - 1;
	return first_issue + int_max(feature_spec_get_window_steps(spec), MIN_WINDOW_ISSUES) - 1;
}

void
dense_window_load(DenseWindow *window, const Series *series, const SeriesParameters *parameters,
				  int64_t first_issue, int64_t last_issue)
{
	const FeatureSpec *spec = window->spec;
	int64_t first_step = dense_window_get_first_step(spec, first_issue);
	int past_steps = (int) (last_issue - first_step) + 1;

	dense_window_load_rows(window, series, parameters, first_step, past_steps + spec->horizon);
	if (spec->has_runoff_model)
		simulate_runoff(window, past_steps);
}
