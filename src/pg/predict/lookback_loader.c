/*
 * lookback_loader.c
 *		Loading the look-back windows that a set of forecasts needs.
 *
 * Series that end at about the same time form a group, and one statement with constant predicates
 * reads all groups. Thus a series that stopped long ago does not widen the windows of the active
 * ones, an unindexed source is scanned once, and the predicates are pushed down to partitions and
 * foreign servers.
 */
#include "postgres.h"

#include "lib/qunique.h"
#include "utils/memutils.h"

#include "pg/catalog/series_argument.h"
#include "pg/ingest/predicate_builder.h"
#include "pg/ingest/range_grouping.h"
#include "pg/ingest/spill.h"
#include "pg/predict/lookback_loader.h"
#include "pg/predict/series_discovery.h"
#include "pg/predict/staleness.h"
#include "pg/predict/weather_selection.h"

/*
 * The number of steps by which an issue time may precede the series' latest row without forcing a
 * second load.
 */
#define ISSUE_TOLERANCE_STEPS 3

/* The look-back of a request with is_issue_time_only. It shows whether the last bin is finished. */
#define ISSUE_TIME_LOOKBACK 8

static const Forecaster *
get_forecaster(const ForecastSource *source)
{
	return source->model->forecaster;
}

static bool
has_series_column(const ForecastSource *source)
{
	return schema_has_series(&get_forecaster(source)->schema);
}

static int64
get_window_start(const ForecastSource *source, const LoadRequest *request, int64 issue)
{
	int lookback = request->is_issue_time_only
					   ? ISSUE_TIME_LOOKBACK
					   : Max(get_forecaster(source)->lookback, request->min_lookback);

	return Max(issue - lookback + 1, -MAX_STEP_INDEX);
}

static int64
get_window_end(const ForecastSource *source, const LoadRequest *request, int64 issue)
{
	if (request->includes_outcomes || forecast_source_reads_future_rows(source))
		return Min(issue + get_forecaster(source)->horizon, MAX_STEP_INDEX);
	return issue;
}

/* The loader returns the sums of transactions in memory, even if it had to spill the rows. */
static bool
is_spill_allowed(const ForecastSource *source, const LoadRequest *request)
{
	return request->is_spill_allowed || get_forecaster(source)->schema.has_transactions;
}

static Dataset *
load_rows(const ForecastSource *source, RowRange row_range, const char *predicate)
{
	return dataset_load(source->query, &get_forecaster(source)->schema, source->time_grid,
						row_range, predicate);
}

static Dataset *
load_whole_range(const ForecastSource *source, const LoadRequest *request)
{
	return load_rows(
		source,
		(RowRange){.series = request->series,
				   .first_step = get_window_start(source, request, request->issues.first),
				   .last_step = get_window_end(source, request, request->issues.last),
				   .is_spill_allowed = is_spill_allowed(source, request)},
		NULL);
}

/* If is_only_group, the time predicate is omitted because it equals that of the whole load. */
static char *
build_group_predicate(const ForecastSource *source, const SeriesRangeGroup *group,
					  bool is_only_group)
{
	char *series_predicate =
		build_series_predicate(source->query, &get_forecaster(source)->schema, group->names);
	RowRange time_range = group->range;

	if (is_only_group)
		return series_predicate;
	time_range.series = NULL;
	return psprintf("%s AND %s",
					dataset_build_predicate(source->query, &get_forecaster(source)->schema,
											source->time_grid, time_range),
					series_predicate);
}

static Dataset *
load_ranges(const LoadPlan *plan, SeriesRange *ranges)
{
	const ForecastSource *source = plan->source;
	const LoadRequest *request = &plan->request;
	List *groups = group_series_ranges(
		ranges, plan->series_count,
		request->is_issue_time_only ? ISSUE_TIME_LOOKBACK : get_forecaster(source)->lookback / 8);
	RowRange total_range = {.series = request->series,
							.first_step = MAX_STEP_INDEX,
							.last_step = -MAX_STEP_INDEX,
							.is_spill_allowed = is_spill_allowed(source, request),
							.allows_any_conflicts =
								request->is_issue_time_only || plan->is_partial};
	bool has_group_predicates = has_series_column(source) && request->series == NULL;
	StringInfoData predicate;
	ListCell *cell;

	if (groups == NIL)
		return palloc0(sizeof(Dataset));
	initStringInfo(&predicate);
	foreach (cell, groups)
	{
		const SeriesRangeGroup *group = lfirst(cell);

		total_range.first_step = Min(total_range.first_step, group->range.first_step);
		total_range.last_step = Max(total_range.last_step, group->range.last_step);
		if (has_group_predicates)
			appendStringInfo(&predicate, "%s(%s)", predicate.len > 0 ? " OR " : "",
							 build_group_predicate(source, group, list_length(groups) == 1));
	}
	return load_rows(source, total_range,
					 has_group_predicates ? psprintf("(%s)", predicate.data) : NULL);
}

/* Returns the start of the look-back of the first issue time, in a series that ends at latest. */
static int64
get_lookback_start(const LoadPlan *plan, int64 latest)
{
	const LoadRequest *request = &plan->request;

	return get_window_start(
		plan->source, request,
		request->is_latest_only
			? Max(Min(latest, request->issues.last) - ISSUE_TOLERANCE_STEPS, request->issues.first)
			: request->issues.first);
}

/* Returns the first step to load for a series, or MAX_STEP_INDEX if it ends before the request. */
static int64
get_first_step(const LoadPlan *plan, int index)
{
	const SeriesEnd *series_end = &plan->series_ends[index];
	int64 latest = Min(series_end->latest_step, plan->request.issues.last);

	if (latest == -MAX_STEP_INDEX || latest < plan->request.issues.first)
		return MAX_STEP_INDEX;
	return Min(get_lookback_start(plan, latest), series_end->required_step);
}

int64
load_plan_count_steps(const LoadPlan *plan, int index)
{
	int64 latest = Min(plan->series_ends[index].latest_step, plan->request.issues.last);

	return Max(
		get_window_end(plan->source, &plan->request, latest) - get_first_step(plan, index) + 1, 0);
}

/* Returns the steps to load for each series of plan. */
static SeriesRange *
compute_ranges(const LoadPlan *plan, const StalenessContext *staleness)
{
	SeriesRange *ranges = palloc(sizeof(SeriesRange) * plan->series_count);

	for (int i = 0; i < plan->series_count; i++)
	{
		const char *name = plan->series_ends[i].name;
		int64 latest = Min(plan->series_ends[i].latest_step, plan->request.issues.last);

		ranges[i] = (SeriesRange){name, get_first_step(plan, i), .last_step = -MAX_STEP_INDEX};
		if (ranges[i].first_step < MAX_STEP_INDEX)
			ranges[i].last_step = get_window_end(plan->source, &plan->request,
												 staleness_get_max_issue(staleness, name, latest));
	}
	return ranges;
}

static SeriesRows
get_series_rows(const ForecastSource *source, const LoadRequest *request, const Dataset *data,
				const char *name)
{
	const Schema *schema = &get_forecaster(source)->schema;
	SeriesRows rows = {.series = {.name = name, .column_count = schema->column_count}};
	const Series *loaded = data->series_count == 0
							   ? NULL
							   : bsearch(&name, data->series, data->series_count, sizeof(Series),
										 compare_leading_names);

	if (loaded != NULL)
		rows.series = *loaded;
	series_rows_find_issues(&rows, schema, request->issues.first, request->issues.last);
	return rows;
}

/*
 * Series discovery counts a sentinel or an unfinished bin as an observation, so the actual issue
 * time can be earlier than its range allows for. Extends each such range back to the start of the
 * request, and returns whether there were any.
 */
static bool
widen_ranges(const ForecastSource *source, const LoadRequest *request, const Dataset *data,
			 SeriesRange *ranges, int count)
{
	int64 min_step = get_window_start(source, request, request->issues.first);
	bool has_widened = false;

	for (int i = 0; i < count; i++)
	{
		SeriesRows rows = get_series_rows(source, request, data, ranges[i].name);

		if (ranges[i].first_step <= ranges[i].last_step &&
			ranges[i].first_step >
				Max(get_window_start(source, request, rows.last_issue), min_step))
		{
			ranges[i].first_step = min_step;
			has_widened = true;
		}
	}
	return has_widened;
}

static Dataset *
load_discovered_series(const LoadPlan *plan, const StalenessContext *staleness)
{
	SeriesRange *ranges = compute_ranges(plan, staleness);
	MemoryContext load_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood windows", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old_context = MemoryContextSwitchTo(load_context);
	Dataset *data = load_ranges(plan, ranges);

	if (widen_ranges(plan->source, &plan->request, data, ranges, plan->series_count))
	{
		spill_release(data);
		MemoryContextReset(load_context);
		data = load_ranges(plan, ranges);
	}
	MemoryContextSwitchTo(old_context);
	return data;
}

/* Returns the number of trained series that the result must include even if they have no rows. */
static int
count_expected_series(const ForecastSource *source, const LoadRequest *request)
{
	return source->is_stored && request->series == NULL ? get_forecaster(source)->series_count : 0;
}

/* Includes the series without rows, so that the result reports their status. */
static ForecastRows *
list_series(const LoadPlan *plan, const Dataset *data)
{
	const ForecastSource *source = plan->source;
	const LoadRequest *request = &plan->request;
	int trained_count = plan->series_ends == NULL ? count_expected_series(source, request) : 0;
	const char **names =
		palloc(sizeof(char *) * (data->series_count + plan->series_count + trained_count + 1));
	size_t count = 0;

	for (int i = 0; i < data->series_count; i++)
		names[count++] = data->series[i].name;
	for (int i = 0; i < trained_count; i++)
		names[count++] = get_forecaster(source)->trained_series[i].name;
	for (int i = 0; i < plan->series_count; i++)
		names[count++] = plan->series_ends[i].name;
	if (count == 0 && (request->series != NULL || !has_series_column(source)))
		names[count++] = request->series != NULL ? request->series : "";
	qsort(names, count, sizeof(char *), compare_leading_names);

	ForecastRows *result = palloc(sizeof(ForecastRows));

	result->count = (int) qunique(names, count, sizeof(char *), compare_leading_names);
	result->series = palloc(sizeof(SeriesRows) * result->count);
	for (int i = 0; i < result->count; i++)
		result->series[i] = get_series_rows(source, request, data, names[i]);
	return result;
}

/* Sets each series' first and last issue time and status flags, and loads its weather runs. */
static void
choose_issue_times(const LoadPlan *plan, const StalenessContext *staleness, ForecastRows *rows)
{
	const LoadRequest *request = &plan->request;

	for (int i = 0; i < rows->count; i++)
	{
		staleness_advance_issue_time(staleness, &rows->series[i]);
		if (request->is_latest_only && series_rows_has_issues(&rows->series[i]))
			rows->series[i].first_issue = rows->series[i].last_issue;
	}
	staleness_set_flags(staleness, request, plan->newest_issue, rows);
	if (plan->source->weather != NULL && !request->is_issue_time_only)
		weather_select_runs(plan, staleness, rows);
}

/*
 * Every series of transactions ends at the same step. Each needs its last transaction before the
 * look-back, since empty bins are zero only after a series' first row.
 */
static DiscoveredSeries
discover_transaction_series(LoadPlan *plan)
{
	const ForecastSource *source = plan->source;
	int64 last_bin = dataset_find_last_complete_bin(source->query, &get_forecaster(source)->schema,
													source->time_grid);
	int64 first_step = get_lookback_start(plan, last_bin);

	/* On a binned grid, discovery includes the bin after its last step. */
	List *series_ends =
		discover_series(source, plan->request.series,
						first_step > -MAX_STEP_INDEX ? first_step - 1 : plan->request.issues.last)
			.series_ends;
	ListCell *cell;

	foreach (cell, series_ends)
	{
		SeriesEnd *series_end = lfirst(cell);

		if (series_end->latest_step > -MAX_STEP_INDEX)
			series_end->required_step = series_end->latest_step;
		series_end->latest_step = last_bin;
	}
	plan->newest_issue = Min(last_bin, plan->request.issues.last);

	/* Each load searches all series for the last bin, which no index on the series supports. */
	return (DiscoveredSeries){series_ends, .is_indexed = false};
}

/* Sets the series of plan to those that discovery finds, and the expected ones that it does not. */
static void
set_series_ends(LoadPlan *plan)
{
	DiscoveredSeries discovered =
		get_forecaster(plan->source)->schema.has_transactions
			? discover_transaction_series(plan)
			: discover_series(plan->source, plan->request.series, plan->request.issues.last);
	const List *found = discovered.series_ends;
	int trained_count = count_expected_series(plan->source, &plan->request);
	SeriesEnd *series_ends = palloc(sizeof(SeriesEnd) * (list_length(found) + trained_count));
	int count = 0;
	ListCell *cell;

	foreach (cell, found)
		series_ends[count++] = *(const SeriesEnd *) lfirst(cell);
	qsort(series_ends, count, sizeof(SeriesEnd), compare_leading_names);
	for (int i = 0; i < trained_count; i++)
	{
		SeriesEnd trained = {get_forecaster(plan->source)->trained_series[i].name, -MAX_STEP_INDEX,
							 MAX_STEP_INDEX};

		if (bsearch(&trained, series_ends, list_length(found), sizeof(SeriesEnd),
					compare_leading_names) == NULL)
			series_ends[count++] = trained;
	}
	qsort(series_ends, count, sizeof(SeriesEnd), compare_leading_names);
	plan->series_ends = series_ends;
	plan->series_count = count;

	/* Discovery shows nothing about the indexes of a weather query. */
	plan->is_indexed = discovered.is_indexed && plan->source->weather == NULL;
}

LoadPlan
load_plan_create(const ForecastSource *source, LoadRequest request)
{
	if (request.series != NULL && !has_series_column(source))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("model \"%s\" has no series column", source->model->name),
			errdetail(
				"Argument \"series\" is \"%s\", but the model was trained without series_column.",
				request.series),
			errhint("Omit argument \"series\", and pass the other arguments by name."));

	if (request.series != NULL)
		request.series = model_resolve_series(source->model, source->query, request.series);

	/* An index that leads with the series column supports a time range only for named series. */
	bool needs_series_names =
		has_series_column(source) && request.series == NULL && step_range_has_start(request.issues);
	LoadPlan plan = {.source = source, .request = request, .newest_issue = -MAX_STEP_INDEX};

	if ((request.is_latest_only || needs_series_names ||
		 get_forecaster(source)->schema.has_transactions) &&
		can_discover_series(source))
		set_series_ends(&plan);
	return plan;
}

LoadPlan
load_plan_slice(const LoadPlan *plan, int first, int count)
{
	LoadPlan slice = *plan;

	if (count < plan->series_count)
	{
		slice.series_ends += first;
		slice.series_count = count;
		slice.is_partial = true;
	}
	return slice;
}

ForecastRows *
load_plan_execute(const LoadPlan *plan)
{
	const ForecastSource *source = plan->source;
	LoadRequest request = plan->request;
	StalenessContext staleness = staleness_create(source, &request);
	Dataset *data = plan->series_ends != NULL ? load_discovered_series(plan, &staleness)
											  : load_whole_range(source, &request);

	forecast_source_register(source, data);
	if (request.series != NULL && data->series_count == 0 &&
		forecaster_find_series(get_forecaster(source), request.series) == NULL)
		ereport(ERROR, errcode(ERRCODE_UNDEFINED_OBJECT),
				errmsg("model \"%s\" has no series \"%s\"", source->model->name, request.series),
				errdetail("The series is not in the training data, and the query returns no rows "
						  "for it in the requested time range."));

	ForecastRows *rows = list_series(plan, data);

	if (rows->count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND),
				errmsg("query returned no rows to forecast from with model \"%s\"",
					   source->model->name));
	choose_issue_times(plan, &staleness, rows);
	return rows;
}

ForecastRows *
forecast_source_load(const ForecastSource *source, LoadRequest request)
{
	LoadPlan plan = load_plan_create(source, request);

	return load_plan_execute(&plan);
}

ForecastRows
forecast_source_select_latest(const ForecastSource *source, const ForecastRows *all_rows)
{
	LoadPlan plan = {.source = source, .request = LATEST_ISSUES, .newest_issue = -MAX_STEP_INDEX};
	StalenessContext staleness = staleness_create(source, &plan.request);
	ForecastRows latest = {all_rows->count, palloc(sizeof(SeriesRows) * all_rows->count)};

	memcpy(latest.series, all_rows->series, sizeof(SeriesRows) * all_rows->count);
	choose_issue_times(&plan, &staleness, &latest);
	return latest;
}
