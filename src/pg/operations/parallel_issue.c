/*
 * parallel_issue.c
 *		Dividing the series of flood_issue among parallel workers.
 *
 * Each process loads and forecasts slices of the series. No table can be written in parallel
 * mode, so the archive rows of each slice go to a temporary file. The leader stores the files in
 * order afterward, which makes the archive independent of the number of workers.
 */
#include "postgres.h"

#include <fcntl.h>

#include "storage/sharedfileset.h"
#include "utils/memutils.h"

#include "pg/operations/issue_rows.h"
#include "pg/operations/parallel_issue.h"
#include "pg/parallel/parallel_executor.h"
#include "pg/predict/series_scan.h"

/* Loading and forecasting this many steps takes several times as long as a worker's startup. */
#define MIN_SLICE_STEPS 100000

/* Several slices per process balance the load, but each would scan an unindexed source. */
#define INDEXED_SLICES_PER_PROCESS 16
#define MAX_SLICES 256

extern PGDLLEXPORT void flood_issue_worker(dsm_segment *segment, shm_toc *toc);

typedef struct IssueCall
{
	const char *model_name;
	LoadPlan plan; /* a worker opens its own source */
	dsm_handle file_set_handle;
	SharedFileSet *file_set;
	int max_slices;

	int slice_count; /* 0 if no worker was launched */
	int forecast_counts[MAX_SLICES];
} IssueCall;

static void
serialize_call(Codec *codec, void *object)
{
	IssueCall *call = object;
	LoadPlan *plan = &call->plan;

	codec_text(codec, &call->model_name);
	codec_raw(codec, &call->file_set_handle, sizeof(dsm_handle));
	codec_int(codec, &call->max_slices, 2, MAX_SLICES);
	codec_raw(codec, &plan->request, sizeof(LoadRequest));
	codec_bool(codec, &plan->is_indexed);
	codec_raw(codec, &plan->newest_issue, sizeof(int64));

	SeriesEnd *series_ends = codec_list(codec, unconstify(SeriesEnd *, plan->series_ends),
										&plan->series_count, 1, PG_INT32_MAX, sizeof(SeriesEnd), 1);

	plan->series_ends = series_ends;
	for (int i = 0; i < plan->series_count; i++)
	{
		codec_text(codec, &series_ends[i].name);
		codec_raw(codec, &series_ends[i].latest_step, sizeof(int64));
		codec_raw(codec, &series_ends[i].required_step, sizeof(int64));
	}
}

static void
open_worker_source(IssueCall *call)
{
	const Model *model = model_open(call->model_name, ACCESS_OWNER);
	dsm_segment *segment = dsm_attach(call->file_set_handle);

	if (segment == NULL)
		elog(ERROR, "could not attach to the file set of flood_issue");
	dsm_pin_mapping(segment);
	call->file_set = dsm_segment_address(segment);
	SharedFileSetAttach(call->file_set, segment);
	call->plan.source = forecast_source_open(model, NULL, NULL);
	for (int i = 0; i < call->plan.series_count; i++)
		series_names_add(model->series_names, call->plan.series_ends[i].name);
}

static char *
format_file_name(int slice)
{
	return psprintf("slice%d", slice);
}

static void
issue_slice(void *object, int slice)
{
	IssueCall *call = object;
	int first = call->plan.series_count * slice / call->slice_count;
	int end = call->plan.series_count * (slice + 1) / call->slice_count;
	LoadPlan plan = load_plan_slice(&call->plan, first, end - first);
	MemoryContext slice_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood slice", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(slice_context);
	BufFile *file = BufFileCreateFileSet(&call->file_set->fs, format_file_name(slice));

	call->forecast_counts[slice] = issue_add_rows(&plan, archive_open(plan.source->model, file));
	BufFileClose(file);
	MemoryContextSwitchTo(old_context);
	MemoryContextDelete(slice_context);
}

static void
serialize_slice(Codec *codec, void *object, int slice)
{
	codec_int(codec, &((IssueCall *) object)->forecast_counts[slice], 0, PG_INT32_MAX);
}

static void
run_call(const Runtime *runtime, void *object)
{
	IssueCall *call = object;

	if (!runtime->workers->is_leader)
		open_worker_source(call);
	runtime->workers->launch_workers(call->max_slices - 1);

	int process_count = parallel_count_processes(runtime);
	int slices_per_process = call->plan.is_indexed ? INDEXED_SLICES_PER_PROCESS : 1;

	call->slice_count =
		process_count > 1 ? Min(process_count * slices_per_process, call->max_slices) : 0;
	parallel_run_jobs(runtime, &(Jobs){call->slice_count, call, issue_slice, serialize_slice});
}

static const ParallelTask issue_task = {"flood_issue_worker", serialize_call, run_call,
										.duplicates_leader_memory = true};

void
flood_issue_worker(dsm_segment *segment, shm_toc *toc)
{
	parallel_run_worker(&issue_task, &(IssueCall){0}, segment, toc);
}

static int
count_max_slices(const LoadPlan *plan)
{
	int64 step_count = 0;

	for (int i = 0; i < plan->series_count; i++)
		step_count += load_plan_count_steps(plan, i);
	return (int) Min(step_count / MIN_SLICE_STEPS, Min(plan->series_count, MAX_SLICES));
}

/* The bound on the time keeps old partitions from being planned. */
static bool
can_workers_read(const LoadPlan *plan, const UserQuery *query)
{
	const Forecaster *forecaster = plan->source->model->forecaster;
	RowRange range = {.first_step = Max(plan->newest_issue - forecaster->lookback, -MAX_STEP_INDEX),
					  .last_step = MAX_STEP_INDEX};

	return query == NULL ||
		   query_is_parallel_safe(query, dataset_build_predicate(query, &forecaster->schema,
																 plan->source->time_grid, range));
}

bool
parallel_issue_try(LoadPlan *plan, Archive *archive, int *forecast_count)
{
	int max_slices = count_max_slices(plan);

	if (max_slices < 2 || parallel_get_max_workers() == 0)
		return false;
	series_scan_find_newest_issue(plan);
	if (!can_workers_read(plan, plan->source->query) ||
		!can_workers_read(plan, plan->source->weather))
		return false;

	/* The files are deleted when the last process detaches, which an abort also does. */
	dsm_segment *segment = dsm_create(sizeof(SharedFileSet), DSM_CREATE_NULL_IF_MAXSEGMENTS);

	if (segment == NULL)
		return false;

	IssueCall call = {.model_name = plan->source->model->name,
					  .plan = *plan,
					  .file_set_handle = dsm_segment_handle(segment),
					  .file_set = dsm_segment_address(segment),
					  .max_slices = max_slices};

	SharedFileSetInit(call.file_set, segment);
	parallel_run_leader(&issue_task, &call);
	*forecast_count = 0;
	for (int slice = 0; slice < call.slice_count; slice++)
	{
		BufFile *file =
			BufFileOpenFileSet(&call.file_set->fs, format_file_name(slice), O_RDONLY, false);

		archive_add_file(archive, file);
		BufFileClose(file);
		*forecast_count += call.forecast_counts[slice];
	}
	dsm_detach(segment);
	return call.slice_count > 0;
}
