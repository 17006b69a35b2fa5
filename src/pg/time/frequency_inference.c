/*
 * frequency_inference.c
 *		Inferring the sampling interval of each column, and the time grid of the rows.
 *
 * Estimates are quantiles of a sample, so that an outlying row is reported as off-grid instead of
 * shifting the grid.
 */
#include "postgres.h"

#include <math.h>

#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/datetime.h"

#include "pg/common/server_runtime.h"
#include "pg/time/frequency_inference.h"
#include "pg/time/transactions.h"

#define SAMPLE_SIZE 2048
#define MIN_GAP_COUNT 8
#define MIN_SERIES_GAP_COUNT 24

/* A sample of one column's observation times, each with the gap since the previous observation. */
typedef struct TimeDeltaSample
{
	int count;
	Timestamp times[SAMPLE_SIZE];
	int64 gaps[SAMPLE_SIZE];
	int64 scratch[SAMPLE_SIZE];
} TimeDeltaSample;

static int64
count_observations(const Dataset *data, int column)
{
	int64 count = 0;

	for (const Series *series = data->series; series < data->series + data->series_count; series++)
		for (size_t i = 0; i < series->row_count; i++)
		{
			CHECK_FOR_INTERRUPTS();
			count += !isnan(series_fetch_row(series, i)->values[column]);
		}
	return count;
}

/* The stride is pseudorandom, to avoid aliasing with a periodic pattern in the rows. */
static void
sample_time_deltas(TimeDeltaSample *sample, const Dataset *data, int column)
{
	int64 max_stride = 3 * count_observations(data, column) / SAMPLE_SIZE + 1;
	int64 skip_count = 0;

	sample->count = 0;
	for (const Series *series = data->series; series < data->series + data->series_count; series++)
	{
		Timestamp previous_time = DT_NOBEGIN;

		for (size_t i = 0; i < series->row_count && sample->count < SAMPLE_SIZE; i++)
		{
			const Row *row = series_fetch_row(series, i);

			CHECK_FOR_INTERRUPTS();
			if (isnan(row->values[column]) || row->step_index == previous_time)
				continue;
			if (previous_time != DT_NOBEGIN && skip_count-- == 0)
			{
				sample->times[sample->count] = row->step_index;
				sample->gaps[sample->count++] = row->step_index - previous_time;
				skip_count = murmurhash32(sample->count) % max_stride;
			}
			previous_time = row->step_index;
		}
	}
}

#define ST_SORT sort_int64
#define ST_ELEMENT_TYPE int64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static int64
round_to_multiple(int64 value, int64 unit)
{
	return floor_divide(value + unit / 2, unit) * unit;
}

int64
round_interval(int64 length, int64 spacing)
{
	int64 max_error = get_grid_tolerance(spacing) / 2;
	static const int64 units[] = {USECS_PER_DAY, USECS_PER_HOUR, USECS_PER_MINUTE, USECS_PER_SEC,
								  1000};

	for (size_t i = 0; i < lengthof(units); i++)
		if (llabs(round_to_multiple(length, units[i]) - length) <= max_error)
			return round_to_multiple(length, units[i]);
	return length;
}

/*
 * Returns the shortest frequent gap, in microseconds; longer gaps are missing observations. Sorts
 * sample->gaps.
 */
static int64
estimate_sampling_interval(TimeDeltaSample *sample)
{
	sort_int64(sample->gaps, sample->count);

	int64 first_decile = sample->gaps[sample->count / 10];
	int64 min_gap = first_decile;
	int64 max_gap = first_decile;
	double total = 0;
	int count = 0;
	bool is_whole_days = true;

	for (const int64 *gap = sample->gaps; gap < sample->gaps + sample->count; gap++)
		if (*gap >= first_decile - first_decile / 4 && *gap <= first_decile + first_decile / 2)
		{
			min_gap = Min(min_gap, *gap);
			max_gap = Max(max_gap, *gap);
			total += (double) *gap;
			count++;
			is_whole_days &= *gap % USECS_PER_DAY == 0;
		}
	if (min_gap == max_gap)
		return first_decile;

	/* In the mean, the long gap before a late observation cancels the short gap after it. */
	int64 mean = (int64) (total / count);
	int64 months = round_to_multiple(mean, MONTH_MICROSECONDS);

	if (months > 0 && llabs(mean - months) < 3 * USECS_PER_DAY &&
		max_gap - min_gap > USECS_PER_DAY / 2)
		return months;
	return is_whole_days ? round_to_multiple(mean, USECS_PER_DAY) : round_interval(mean, mean);
}

/*
 * Whether sampling_interval is a valid step and at least half of the gaps are near a multiple of
 * it.
 */
static bool
is_regular(const TimeDeltaSample *sample, int64 sampling_interval)
{
	int64 tolerance = sampling_interval % MONTH_MICROSECONDS == 0
						  ? 3 * USECS_PER_DAY
						  : get_grid_tolerance(sampling_interval);
	int matching_count = 0;

	for (const int64 *gap = sample->gaps; gap < sample->gaps + sample->count; gap++)
		matching_count += llabs(round_to_multiple(*gap, sampling_interval) - *gap) <= tolerance;
	return sampling_interval <= schema_get_max_step_count(STEP_MICROSECONDS) &&
		   2 * matching_count >= sample->count;
}

static int64
compute_scratch_median(TimeDeltaSample *sample)
{
	sort_int64(sample->scratch, sample->count);
	return sample->scratch[sample->count / 2];
}

/*
 * Whether the first and last deciles differ among the phases that estimate_phase left in scratch.
 */
static bool
has_phase_jitter(const TimeDeltaSample *sample)
{
	return sample->scratch[sample->count / 10] != sample->scratch[sample->count * 9 / 10];
}

/*
 * Returns the median offset of the sampled times within a cycle of cycle_length microseconds,
 * rounded if they have jitter.
 */
static int64
estimate_phase(TimeDeltaSample *sample, const TimeGrid *time_grid, int64 cycle_length)
{
	bool is_local = time_grid->grid.unit != STEP_MICROSECONDS;
	Timestamp origin = 0;

	/* Centering the cycle on an observation keeps phases near the wraparound point adjacent. */
	for (int i = 0; i < sample->count; i++)
	{
		Timestamp time = is_local ? time_to_local(time_grid, sample->times[i]) : sample->times[i];

		if (i == 0)
			origin = time - cycle_length / 2;
		sample->scratch[i] = floor_modulo(time - origin, cycle_length);
	}

	int64 phase = floor_modulo(origin + compute_scratch_median(sample), cycle_length);

	if (has_phase_jitter(sample))
		phase = round_interval(phase, cycle_length);
	return phase % cycle_length;
}

static void
anchor_months(TimeDeltaSample *sample, TimeGrid *time_grid)
{
	Grid *grid = &time_grid->grid;

	grid->anchor = estimate_phase(sample, time_grid, USECS_PER_DAY);

	/* Encode each date as 32 * month + day, so that one median gives both. */
	for (int i = 0; i < sample->count; i++)
	{
		Timestamp midnight = round_to_multiple(
			time_to_local(time_grid, sample->times[i]) - grid->anchor, USECS_PER_DAY);
		int year;
		int month;
		int day;

		j2date((int) (midnight / USECS_PER_DAY) + POSTGRES_EPOCH_JDATE, &year, &month, &day);
		sample->scratch[i] =
			32 * floor_modulo((int64) (year - 2000) * MONTHS_PER_YEAR + month - 1, grid->count) +
			day;
	}

	int64 median = compute_scratch_median(sample);

	grid->anchor_month = (int) (median / 32);
	grid->anchor_day = (int) (median % 32);
}

static int
count_off_grid_times(const TimeDeltaSample *sample, const TimeGrid *time_grid)
{
	int off_grid_count = 0;
	int64 step_index;

	for (int i = 0; i < sample->count; i++)
		off_grid_count += !time_find_nearest_step(time_grid, sample->times[i], &step_index);
	return off_grid_count;
}

/*
 * Sets the anchor of time_grid from sample. Switches a monthly grid to month ends, or local days to
 * 24-hour steps, if that fits the sample better.
 */
static void
anchor_grid(TimeDeltaSample *sample, TimeGrid *time_grid)
{
	int64 length = grid_get_step_length(&time_grid->grid);
	TimeGrid candidate;

	if (time_grid->grid.unit == STEP_MONTHS)
	{
		anchor_months(sample, time_grid);
		candidate = *time_grid;
		candidate.grid.anchor_day = 31;
		if (count_off_grid_times(sample, &candidate) <=
			Min(count_off_grid_times(sample, time_grid), sample->count / 2))
			*time_grid = candidate;
		return;
	}
	time_grid->grid.anchor = estimate_phase(sample, time_grid, length);
	if (time_grid->grid.unit == STEP_MICROSECONDS || time_grid->zone == NULL)
		return;
	candidate = *time_grid;
	candidate.grid = (Grid){.unit = STEP_MICROSECONDS, .count = length};
	candidate.grid.anchor = estimate_phase(sample, &candidate, length);
	if (count_off_grid_times(sample, &candidate) < count_off_grid_times(sample, time_grid))
		*time_grid = candidate;
}

static bool
has_off_grid_row(const Dataset *data, const TimeGrid *time_grid, bool is_target_only)
{
	int64 step_index;

	for (const Series *series = data->series; series < data->series + data->series_count; series++)
		for (size_t i = 0; i < series->row_count; i++)
		{
			const Row *row = series_fetch_row(series, i);

			CHECK_FOR_INTERRUPTS();
			if (!(is_target_only && isnan(row->values[TARGET_COLUMN])) &&
				!time_find_nearest_step(time_grid, row->step_index, &step_index))
				return true;
		}
	return false;
}

static bool
has_finer_column(const Schema *schema, int64 length)
{
	for (int i = 0; i < schema->column_count; i++)
		if (schema->columns[i].sampling_interval > 0 &&
			is_finer(schema->columns[i].sampling_interval, length))
			return true;
	return false;
}

/*
 * Returns the tolerance at bin edges, in microseconds. A daily observation at 23:59:59 belongs to
 * its own day, unless the observation times have jitter around midnight.
 */
static int64
choose_bin_tolerance(TimeDeltaSample *sample, const Schema *schema, const TimeGrid *time_grid)
{
	int64 min_interval = USECS_PER_DAY;

	for (int i = 0; i < schema->column_count; i++)
		if (schema->columns[i].sampling_interval > 0)
			min_interval = Min(min_interval, schema->columns[i].sampling_interval);
	if (min_interval < USECS_PER_DAY)
		return Min(get_grid_tolerance(min_interval), MAX_BIN_TOLERANCE);

	bool is_around_midnight = schema->columns[TARGET_COLUMN].sampling_interval > 0 &&
							  estimate_phase(sample, time_grid, USECS_PER_DAY) == 0 &&
							  has_phase_jitter(sample);

	return is_around_midnight ? MAX_BIN_TOLERANCE : 0;
}

/*
 * Records the series whose sampling interval differs from that of column. Whether a sum is complete
 * depends on the sampling interval of its own series.
 */
static void
infer_series_intervals(TimeDeltaSample *sample, const Dataset *data, int index, ColumnSpec *column)
{
	column->series_intervals = memory_resize(NULL, data->series_count, sizeof(SeriesInterval));
	for (Series *series = data->series; series < data->series + data->series_count; series++)
	{
		sample_time_deltas(sample, &(Dataset){.series_count = 1, .series = series}, index);
		if (sample->count < MIN_SERIES_GAP_COUNT)
			continue;

		int64 gap = estimate_sampling_interval(sample);
		int64 sampling_interval = is_regular(sample, gap) ? gap : 0;

		if (sampling_interval != column->sampling_interval)
			column->series_intervals[column->series_interval_count++] =
				(SeriesInterval){series->name, sampling_interval};
	}
	column->series_intervals = memory_resize(column->series_intervals,
											 column->series_interval_count, sizeof(SeriesInterval));
}

void
infer_frequency(Schema *schema, const Dataset *data, const Interval *step)
{
	const ColumnSpec *target = &schema->columns[TARGET_COLUMN];
	TimeDeltaSample *sample = palloc(sizeof(TimeDeltaSample));
	int64 gap = 0;

	/* Iterate backward, so that sample and gap describe the target afterward. */
	for (int i = schema->column_count - 1; i >= TARGET_COLUMN; i--)
	{
		sample_time_deltas(sample, data, i);
		gap = sample->count > 0 ? estimate_sampling_interval(sample) : 0;
		schema->columns[i].sampling_interval = gap > 0 && is_regular(sample, gap) ? gap : 0;

		/* Times that are rounded to seconds or days are all multiples of one gap. */
		if (schema->has_transactions && transactions_has_irregular_times(schema, data, i))
			schema->columns[i].sampling_interval = 0;
	}
	if (gap == 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("too few rows to train on"),
				errdetail("No series has two observations of target column \"%s\".", target->name));

	Grid grid = step != NULL ? grid_from_step(step) : grid_from_length(gap);
	int64 length = grid_get_step_length(&grid);

	if (is_finer(length, target->sampling_interval) && sample->count >= MIN_GAP_COUNT)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("step %s is shorter than the sampling interval of target column \"%s\"",
				   format_duration(length), target->name),
			errdetail("The sampling interval is %s.", format_duration(target->sampling_interval)),
			errhint("Omit argument \"step\", or set it to at least the sampling interval."));

	TimeGrid *time_grid = time_grid_create(schema);

	time_grid->grid = grid;
	anchor_grid(sample, time_grid);

	bool is_binned =
		step != NULL ? schema->has_transactions || has_off_grid_row(data, time_grid, false)
					 : has_finer_column(schema, length) && !has_off_grid_row(data, time_grid, true);

	schema->grid = is_binned ? grid_align_bins(grid, time_grid) : time_grid->grid;
	schema->grid.tolerance = choose_bin_tolerance(sample, schema, time_grid);
	for (int i = 0; i < schema->column_count && is_binned && data->series_count > 1; i++)
		if (!schema->has_transactions || schema->columns[i].sampling_interval > 0)
			infer_series_intervals(sample, data, i, &schema->columns[i]);
	pfree(sample);
}
