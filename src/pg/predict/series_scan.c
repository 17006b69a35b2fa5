/*
 * series_scan.c
 *		Iterating over the series of a request, with one batch of them in memory at a time.
 *
 * Each batch is one statement, which scans the whole of an unindexed source, so its batches are as
 * large as memory allows. Batch sizes are estimates: rows that do not fit are spilled to a file,
 * as are those of a request whose series are not known in advance.
 */
#include "postgres.h"

#include <math.h>

#include "utils/memutils.h"

#include "pg/common/memory_limit.h"
#include "pg/ingest/spill.h"
#include "pg/predict/series_scan.h"

/* A batch takes this fraction of the available memory. The rest is for weather and forecasts. */
#define BATCH_MEMORY_FRACTION (1.0 / 3)

/* Small batches stay in the CPU's cache, and malloc reuses their memory without page faults. */
#define INDEXED_BATCH_BYTES (8 << 20)

/* The memory of a series apart from its rows, in rows. */
#define SERIES_OVERHEAD_ROWS 32

struct SeriesScan
{
	LoadPlan plan;
	bool keeps_rows_paged;
	int planned_count; /* the number of the plan's series that have been loaded */

	/* The highest fraction of requested steps that had a row in any batch; 0 before the first. */
	double density;

	MemoryContext context;
	MemoryContext batch_context;
	ForecastSource batch_source; /* lists the temporary files of the current batch only */
	const ForecastRows *batch;
	int next_index; /* in batch */

	SeriesRows current;
	void *row_buffer; /* from spill_read */
};

static SeriesScan *
create_scan(const LoadPlan *plan)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood series scan", ALLOCSET_SMALL_SIZES);
	SeriesScan *scan = MemoryContextAlloc(context, sizeof(SeriesScan));

	*scan = (SeriesScan){
		.plan = *plan,
		.keeps_rows_paged = plan->request.is_spill_allowed,
		.context = context,
		.batch_context = AllocSetContextCreate(context, "pg_flood batch", ALLOCSET_DEFAULT_SIZES),
		.batch_source = *plan->source};
	if (plan->request.series == NULL && schema_has_series(&plan->source->model->forecaster->schema))
		scan->plan.request.is_spill_allowed = true;
	return scan;
}

/* On a binned grid, a step has several rows until the whole batch has been read. */
static double
estimate_series_bytes(const SeriesScan *scan, int index)
{
	const Schema *schema = &scan->plan.source->model->forecaster->schema;
	int64 interval = schema_get_sampling_interval(&schema->columns[TARGET_COLUMN],
												  scan->plan.series_ends[index].name);
	double row_count = (double) load_plan_count_steps(&scan->plan, index) *
					   (scan->density > 0 ? scan->density : 1);

	if (schema->grid.is_binned && interval > 0)
		row_count *= (double) grid_get_step_length(&schema->grid) / (double) interval;
	return (row_count + SERIES_OVERHEAD_ROWS) * (double) get_row_size(schema->column_count);
}

static int
choose_batch_size(const SeriesScan *scan)
{
	double remaining_bytes = Max((double) memory_get_available() * BATCH_MEMORY_FRACTION, 1);
	int end = scan->planned_count;

	if (scan->plan.is_indexed)
		remaining_bytes = Min(remaining_bytes, INDEXED_BATCH_BYTES);
	while (remaining_bytes > 0 && end < scan->plan.series_count)
		remaining_bytes -= estimate_series_bytes(scan, end++);
	return end - scan->planned_count;
}

static void
update_density(SeriesScan *scan, const LoadPlan *batch_plan)
{
	double row_count = 1;
	double step_count = 1;

	for (int i = 0; i < scan->batch->count; i++)
		row_count += (double) scan->batch->series[i].series.row_count;
	for (int i = 0; i < batch_plan->series_count; i++)
		step_count += (double) load_plan_count_steps(batch_plan, i);
	scan->density = Max(scan->density, Min(row_count / step_count, 1));
}

static void
release_batch(SeriesScan *scan)
{
	forecast_source_close(&scan->batch_source);
	MemoryContextReset(scan->batch_context);
}

static void
load_batch(SeriesScan *scan, int batch_size)
{
	LoadPlan batch_plan = load_plan_slice(&scan->plan, scan->planned_count, batch_size);
	MemoryContext old_context = MemoryContextSwitchTo(scan->batch_context);

	scan->batch_source.paged_datasets = palloc0(sizeof(List *));
	batch_plan.source = &scan->batch_source;
	scan->batch = load_plan_execute(&batch_plan);
	scan->next_index = 0;
	scan->planned_count += batch_plan.series_count;
	update_density(scan, &batch_plan);
	MemoryContextSwitchTo(old_context);
}

/*
 * A series is stale if it is behind the newest one, which may be in a later batch. Discovery gives
 * only upper bounds, so this loads the last few steps of each series.
 */
void
series_scan_find_newest_issue(LoadPlan *plan)
{
	LoadPlan last_steps = *plan;
	const SeriesRows *rows;

	if (plan->newest_issue > -MAX_STEP_INDEX)
		return;
	last_steps.request.is_latest_only = last_steps.request.is_issue_time_only = true;
	last_steps.request.is_spill_allowed = true;

	SeriesScan *scan = create_scan(&last_steps);

	load_batch(scan, choose_batch_size(scan));
	while ((rows = series_scan_next(scan)) != NULL)
		plan->newest_issue = Max(plan->newest_issue, rows->last_issue);
}

SeriesScan *
series_scan_open_plan(LoadPlan plan)
{
	SeriesScan *scan = create_scan(&plan);
	int batch_size = choose_batch_size(scan);

	if (!step_range_has_end(plan.request.issues) && batch_size < plan.series_count)
		series_scan_find_newest_issue(&scan->plan);
	load_batch(scan, batch_size);
	return scan;
}

SeriesScan *
series_scan_open(const ForecastSource *source, LoadRequest request)
{
	return series_scan_open_plan(load_plan_create(source, request));
}

const SeriesRows *
series_scan_next(SeriesScan *scan)
{
	memory_release(scan->row_buffer);
	scan->row_buffer = NULL;
	if (scan->next_index == scan->batch->count)
	{
		release_batch(scan);
		if (scan->planned_count == scan->plan.series_count)
		{
			MemoryContextDelete(scan->context);
			return NULL;
		}
		load_batch(scan, choose_batch_size(scan));
	}

	MemoryContext old_context = MemoryContextSwitchTo(scan->batch_context);

	scan->current = scan->batch->series[scan->next_index++];
	if (!scan->keeps_rows_paged)
		scan->row_buffer = spill_read(&scan->current.series, -MAX_STEP_INDEX);
	MemoryContextSwitchTo(old_context);
	return &scan->current;
}
