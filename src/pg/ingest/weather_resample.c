/*
 * weather_resample.c
 *		Resampling a weather forecast from its own times to a model's steps.
 *
 * Like a bin, a value covers an interval: the hours up to its time, or the days from its time on.
 * Each step gets the fraction of a sum that overlaps its interval. Other values are constant over
 * their interval.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"

#include "pg/common/server_runtime.h"
#include "pg/ingest/row_merge.h"
#include "pg/ingest/weather_resample.h"
#include "pg/time/binning.h"
#include "pg/time/frequency_inference.h"

/* The weight of a complete interval, allowing for rounding error in the sum of its fractions. */
#define FULL_WEIGHT (1 - 1e-9)

/* The state of resampling one column. Steps are visited in increasing order. */
typedef struct Resampler
{
	const TimeGrid *model_grid;
	const TimeGrid *time_grid; /* of the bins: the model's, or a coarser one for this column */
	const ColumnSpec *column;
	int column_index;
	int64 first_step;
	int64 last_step;
	RowGroup *output;
	int64 step_index;
	Bin bin;
	TimeGrid coarse_grid;
} Resampler;

typedef struct WeatherValue
{
	Timestamp time;
	double value;
	int64 duration;
} WeatherValue;

static void
flush_bin(Resampler *resampler)
{
	double value = bin_get_result(&resampler->bin, resampler->column->aggregate, FULL_WEIGHT);

	resampler->bin = (Bin){0};
	if (isnan(value))
		return;

	Row *row = row_group_reserve_row(resampler->output);

	row->step_index = resampler->time_grid == resampler->model_grid
						  ? resampler->step_index
						  : time_to_step(resampler->model_grid,
										 step_to_time(resampler->time_grid, resampler->step_index));
	for (int i = 0; i < resampler->output->series.column_count; i++)
		row->values[i] = i == resampler->column_index ? value : NAN;
	resampler->output->series.row_count++;
}

static void
add_to_step(Resampler *resampler, int64 step_index, double value, double weight)
{
	CHECK_FOR_INTERRUPTS();
	if (step_index < resampler->first_step || step_index > resampler->last_step)
		return;
	if (step_index != resampler->step_index)
		flush_bin(resampler);
	resampler->step_index = step_index;
	bin_add(&resampler->bin, resampler->column->aggregate, value, weight);
}

static TimeInterval
get_covered_interval(const TimeGrid *time_grid, const WeatherValue *input)
{
	if (input->duration < USECS_PER_DAY)
		return (TimeInterval){input->time - input->duration, input->time};
	if (input->duration == MONTH_MICROSECONDS)
	{
		TimeGrid months = {.grid = {.unit = STEP_MONTHS, .count = 1, .anchor_day = 1},
						   .zone = time_grid->zone};

		return step_to_interval(&months, time_to_bin(&months, input->time));
	}
	return (TimeInterval){
		input->time,
		time_from_local(time_grid, time_to_local(time_grid, input->time) + input->duration)};
}

/* Adds input to every step that its interval overlaps, weighted by the overlap. */
static void
distribute_value(Resampler *resampler, const WeatherValue *input)
{
	TimeInterval covered = get_covered_interval(resampler->time_grid, input);
	int64 last_step = Min(time_to_bin(resampler->time_grid, covered.end), resampler->last_step);

	for (int64 step_index =
			 Max(time_to_bin(resampler->time_grid, covered.start), resampler->first_step);
		 step_index <= last_step; step_index++)
	{
		TimeInterval step_interval = step_to_interval(resampler->time_grid, step_index);
		double overlap = (double) Min(step_interval.end, covered.end) -
						 (double) Max(step_interval.start, covered.start);
		double fraction = resampler->column->aggregate == AGGREGATE_SUM
							  ? overlap / (double) (covered.end - covered.start)
							  : 1;

		if (overlap > 0)
			add_to_step(resampler, step_index, input->value * fraction,
						overlap / ((double) step_interval.end - (double) step_interval.start));
	}
}

static void
resample_value(Resampler *resampler, const WeatherValue *input)
{
	const TimeGrid *time_grid = resampler->time_grid;
	int64 step_length = grid_get_step_length(&time_grid->grid);
	int64 step_index;

	if (is_finer(step_length, input->duration))
		distribute_value(resampler, input);
	else if (step_length < USECS_PER_DAY)
	{
		if (!is_finer(input->duration, step_length) &&
			time_find_nearest_step(time_grid, input->time, &step_index))
			add_to_step(resampler, step_index, input->value, 1);
		else
			distribute_value(resampler, input);
	}
	else if (is_finer(input->duration, step_length))
	{
		/* As in training, a daily step aggregates the values of its date. */
		step_index = time_to_bin(time_grid, input->time);
		add_to_step(
			resampler, step_index, input->value,
			1 / Max(bin_get_capacity(step_to_interval(time_grid, step_index), input->duration), 1));
	}
	else
		add_to_step(resampler, time_to_step(time_grid, input->time), input->value, 1);
}

/*
 * Returns the duration of a value that follows gap; all lengths are in microseconds. Forecasts are
 * daily, weekly or monthly, so other gaps of several days are taken as missing rows.
 */
static int64
get_duration_for_gap(int64 gap, int64 step_length)
{
	if (gap < USECS_PER_DAY - USECS_PER_HOUR)
		return round_interval(gap, gap);

	int64 days = (gap + USECS_PER_DAY / 2) / USECS_PER_DAY;

	if (days >= 28 && days <= 31)
		return MONTH_MICROSECONDS;
	if (days == 7 || !is_finer(step_length, gap))
		return days * USECS_PER_DAY;
	return Max(step_length, USECS_PER_DAY);
}

/*
 * Sets the duration of each value. A forecast's spacing never decreases with lead time, so a gap
 * that is followed by a shorter one means missing rows. A longer final gap alone is not taken as a
 * new spacing either.
 */
static void
infer_durations(WeatherValue *inputs, size_t count, int64 step_length)
{
	int64 gap = count > 2 ? inputs[count - 2].time - inputs[count - 3].time : PG_INT64_MAX;

	for (size_t i = count; i-- > 0;)
	{
		if (i > 0)
			gap = Min(gap, inputs[i].time - inputs[i - 1].time);
		inputs[i].duration = count > 1 ? get_duration_for_gap(gap, step_length) : step_length;
	}
}

/*
 * Rejects a change of sampling interval for a column that may be an accumulation and has no
 * explicit aggregate. Rain is a total for each interval, so assuming "mean" could scale it wrongly.
 */
static void
require_aggregate(const ColumnSpec *column, int64 duration)
{
	bool is_accumulation_like = column->min == 0 && column->max > 0 && column->max != 1;

	if (column->aggregate == AGGREGATE_DEFAULT && is_accumulation_like &&
		column->sampling_interval > 0 &&
		(is_finer(duration, column->sampling_interval) ||
		 is_finer(column->sampling_interval, duration)))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("weather column \"%s\" has a sampling interval of %s, but had %s in training",
				   column->name, format_duration(duration),
				   format_duration(column->sampling_interval)),
			errdetail("Resampling depends on whether the values are sums, such as rainfall, or "
					  "means, and the model does not specify which."),
			errhint("Train with option \"aggregate\" set to \"sum\" or \"mean\" for this column."));
}

/*
 * Resamples to the column's sampling interval in training, which is longer than the model's step.
 */
static void
use_coarse_grid(Resampler *resampler, Timestamp first_time)
{
	const TimeGrid *model_grid = resampler->model_grid;
	TimeGrid *coarse_grid = &resampler->coarse_grid;

	*coarse_grid = (TimeGrid){.grid = grid_from_length(resampler->column->sampling_interval),
							  .zone = model_grid->zone};
	if (coarse_grid->grid.unit == STEP_MICROSECONDS)
		coarse_grid->grid.anchor = floor_modulo(first_time, resampler->column->sampling_interval);
	else
		coarse_grid->grid = grid_align_bins(coarse_grid->grid, model_grid);
	resampler->time_grid = coarse_grid;
	resampler->first_step =
		time_floor_step(coarse_grid, step_to_time(model_grid, resampler->first_step));
	resampler->last_step =
		time_floor_step(coarse_grid, step_to_time(model_grid, resampler->last_step));
}

static void
resample_column(Resampler *resampler, const Series *source, WeatherValue *inputs)
{
	size_t count = 0;

	for (size_t i = 0; i < source->row_count; i++)
	{
		const Row *row = series_get_row(source, i);

		if (!isnan(row->values[resampler->column_index]))
			inputs[count++] = (WeatherValue){row->step_index, row->values[resampler->column_index]};
	}
	if (count > 0 && is_finer(grid_get_step_length(&resampler->time_grid->grid),
							  resampler->column->sampling_interval))
		use_coarse_grid(resampler, inputs[0].time);
	infer_durations(inputs, count, grid_get_step_length(&resampler->time_grid->grid));
	for (size_t i = 0; i < count; i++)
	{
		if (count > 1)
			require_aggregate(resampler->column, inputs[i].duration);
		resample_value(resampler, &inputs[i]);
	}
	flush_bin(resampler);
}

void
resample_weather(RowGroup *member, const Schema *schema, const TimeGrid *time_grid,
				 int64 first_step, int64 last_step)
{
	Series source = member->series;
	WeatherValue *inputs = memory_resize(NULL, source.row_count, sizeof(WeatherValue));

	member->series.row_count = 0;
	member->series.rows = NULL;
	row_group_trim(member);
	for (int i = 0; i < schema->column_count; i++)
	{
		Resampler resampler = {time_grid, time_grid, &schema->columns[i], i, first_step,
							   last_step, member};

		if (schema->columns[i].role == ROLE_FUTURE_COVARIATE)
			resample_column(&resampler, &source, inputs);
	}
	server_runtime.release(inputs);
	server_runtime.release(source.rows);

	/* Each column produced separate rows, so merging cannot find conflicting values. */
	series_sort(&member->series);
	series_merge(&member->series, time_grid, &(ConflictLog){0});
	row_group_trim(member);
}
