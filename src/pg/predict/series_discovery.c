/*
 * series_discovery.c
 *		Finding a query's series and their latest observations without reading their histories.
 *
 * PostgreSQL cannot answer max(time) GROUP BY series from an index. A recursive query can emulate a
 * skip scan, but without an index it would scan the source once per series. The planner's cost
 * estimates decide between the two.
 *
 * A statement without a lower bound on the time plans and locks every partition of its source, so a
 * source with many partitions is searched from its recent rows backward.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "optimizer/optimizer.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "pg/common/series_key.h"
#include "pg/ingest/predicate_builder.h"
#include "pg/predict/partition_count.h"
#include "pg/predict/series_discovery.h"

/* A skip scan must be at least this many times cheaper than a full scan: costs are estimates. */
#define MIN_COST_RATIO 8

/* A CTE name that cannot shadow one of the user's tables by accident. */
#define SKIP_SCAN_CTE "\"flood: skip scan\""

typedef struct Discovery
{
	const ForecastSource *source;
	int64 last_step;

	/* SQL expressions over "q", the rows of the user's query. */
	const char *time_sql;
	const char *series_sql;
	const char *is_observed_sql;
	const char *scope_sql; /* selects the rows that are searched */

	MemoryContext context;
	SeriesKey series_key;
	List *series_ends;
	int trained_series_count;
	bool is_indexed;
} Discovery;

typedef struct PlanEstimate
{
	const char *sql;
	Cost cost;
	bool has_foreign_table; /* the cost ignores the indexes of foreign tables */
} PlanEstimate;

static const Schema *
get_schema(const ForecastSource *source)
{
	return &source->model->forecaster->schema;
}

static TypeCacheEntry *
lookup_series_type(const ForecastSource *source)
{
	Field field = columns_find(source->query->columns, get_schema(source)->series_column);

	return lookup_type_cache(field.type, TYPECACHE_EQ_OPR | TYPECACHE_GT_OPR);
}

bool
can_discover_series(const ForecastSource *source)
{
	if (!schema_has_series(get_schema(source)))
		return true;

	TypeCacheEntry *type = lookup_series_type(source);

	return OidIsValid(type->gt_opr) && type->typtype != TYPTYPE_PSEUDO &&
		   OidIsValid(get_array_type(type->type_id));
}

static char *
build_range_sql(const ForecastSource *source, const char *series, int64 first_step, int64 last_step)
{
	return dataset_build_predicate(
		source->query, get_schema(source), source->time_grid,
		(RowRange){.series = series, .first_step = first_step, .last_step = last_step});
}

/* Builds a predicate for the rows up to last_step that have a target or a past covariate. */
static char *
build_is_observed_sql(const ForecastSource *source, const char *series, int64 last_step)
{
	const Schema *schema = get_schema(source);
	StringInfoData sql;

	initStringInfo(&sql);
	appendStringInfo(&sql, "(%s) AND %s IS NOT NULL AND (",
					 build_range_sql(source, series, -MAX_STEP_INDEX, last_step),
					 format_column_sql(schema->time_column));
	for (int i = 0; i < schema->column_count; i++)
		if (schema->columns[i].role != ROLE_FUTURE_COVARIATE)
			appendStringInfo(&sql, "%s%s", i == TARGET_COLUMN ? "" : " OR ",
							 build_has_value_predicate(source->query, schema->columns[i].name));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

static char *
build_latest_time_sql(const Discovery *discovery, const char *predicate)
{
	return psprintf("SELECT %s FROM %s q WHERE %s AND %s AND %s ORDER BY 1 DESC LIMIT 1",
					discovery->time_sql, discovery->source->query->subquery, predicate,
					discovery->scope_sql, discovery->is_observed_sql);
}

static char *
build_first_series_sql(const Discovery *discovery, const char *predicate)
{
	return psprintf("(SELECT %s AS name FROM %s q WHERE %s AND %s ORDER BY 1 LIMIT 1)",
					discovery->series_sql, discovery->source->query->subquery, predicate,
					discovery->scope_sql);
}

/* Builds a query for the latest time of each series in from_item, which has a column "name". */
static char *
build_latest_times_sql(const Discovery *discovery, const char *from_item)
{
	char *same_series_sql =
		psprintf("%s %s found.name", discovery->series_sql,
				 format_operator_sql(lookup_series_type(discovery->source)->eq_opr));

	return psprintf("SELECT (%s) AS latest, found.name FROM %s found",
					build_latest_time_sql(discovery, same_series_sql), from_item);
}

static char *
build_skip_scan_sql(const Discovery *discovery, const char *first_series_sql)
{
	char *later_series_sql =
		psprintf("%s %s previous.name", discovery->series_sql,
				 format_operator_sql(lookup_series_type(discovery->source)->gt_opr));

	return psprintf("WITH RECURSIVE " SKIP_SCAN_CTE " AS (%s UNION ALL "
					"SELECT step.name FROM " SKIP_SCAN_CTE " previous, LATERAL %s step) %s",
					first_series_sql, build_first_series_sql(discovery, later_series_sql),
					build_latest_times_sql(discovery, SKIP_SCAN_CTE));
}

static char *
build_group_by_sql(const Discovery *discovery)
{
	return psprintf("SELECT pg_catalog.max(%s) FILTER (WHERE %s) AS latest, %s AS name "
					"FROM %s q WHERE %s GROUP BY 2",
					discovery->time_sql, discovery->is_observed_sql, discovery->series_sql,
					discovery->source->query->subquery, discovery->scope_sql);
}

static PlanEstimate
estimate_plan(const char *sql)
{
	const PlannedStmt *plan = query_plan(sql, 0);
	PlanEstimate estimate = {.sql = sql, .cost = plan->planTree->total_cost};
	ListCell *cell;

	foreach (cell, plan->relationOids)
		estimate.has_foreign_table |= get_rel_relkind(lfirst_oid(cell)) == RELKIND_FOREIGN_TABLE;
	return estimate;
}

static int64
read_latest_step(const Discovery *discovery, const TupleTableSlot *row)
{
	const TimeGrid *time_grid = discovery->source->time_grid;

	if (row->tts_isnull[0])
		return -MAX_STEP_INDEX;

	Oid type = getBaseType(TupleDescAttr(row->tts_tupleDescriptor, 0)->atttypid);
	Timestamp time = datum_to_time(time_grid, row->tts_values[0], type);

	/* The loader rejects an infinite time later, with a message that identifies the row. */
	if (TIMESTAMP_NOT_FINITE(time))
		return MAX_STEP_INDEX;
	return time_to_step(time_grid, time);
}

static void
receive_latest(void *argument, const TupleTableSlot *row)
{
	Discovery *discovery = argument;
	SeriesEnd *series_end = linitial(discovery->series_ends);

	series_end->latest_step = read_latest_step(discovery, row);
}

static void
add_series_end(Discovery *discovery, const char *name, int64 latest)
{
	SeriesEnd *series_end = palloc(sizeof(SeriesEnd));

	*series_end = (SeriesEnd){pstrdup(name), latest, .required_step = MAX_STEP_INDEX};
	discovery->series_ends = lappend(discovery->series_ends, series_end);
}

static void
receive_series(void *argument, const TupleTableSlot *row)
{
	Discovery *discovery = argument;
	MemoryContext row_context = MemoryContextSwitchTo(discovery->context);

	if (discovery->series_ends == NIL)
	{
		series_key_open(&discovery->series_key, row->tts_tupleDescriptor, "name");
		series_names_attach(discovery->source->model->series_names, &discovery->series_key);
	}

	const char *name = series_key_read(&discovery->series_key, row->tts_values, row->tts_isnull);

	if (list_length(discovery->series_ends) == MAX_SERIES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("query returns more than %d series", MAX_SERIES),
				errhint("Select fewer series per call with argument \"series\" or \"query\"."));
	if (name != NULL)
	{
		add_series_end(discovery, name, read_latest_step(discovery, row));
		discovery->trained_series_count +=
			forecaster_find_series(discovery->source->model->forecaster, name) != NULL;
	}
	MemoryContextSwitchTo(row_context);
}

static void
scan_series(Discovery *discovery, const char *sql)
{
	discovery->series_ends = NIL;
	discovery->trained_series_count = 0;
	query_scan(discovery->source->query, sql, receive_series, discovery);
}

/* Returns step_index, or the start of the look-back of the last issue time if that is earlier. */
static int64
include_lookback(const Discovery *discovery, int64 step_index)
{
	return Min(step_index,
			   Max(discovery->last_step - discovery->source->model->forecaster->lookback,
				   -MAX_STEP_INDEX));
}

/*
 * Returns the first step of a search for series that were added after training_end. One that ends
 * earlier has no forecast beyond the training period.
 */
static int64
get_search_start(const Discovery *discovery, int64 training_end)
{
	return include_lookback(discovery,
							training_end - discovery->source->model->forecaster->horizon);
}

static void
set_first_step(Discovery *discovery, int64 first_step)
{
	discovery->scope_sql = build_range_sql(discovery->source, NULL, first_step, MAX_STEP_INDEX);
}

/* Whether every trained series was found, and every series that was found has an observation. */
static bool
is_complete(const Discovery *discovery)
{
	ListCell *cell;

	foreach (cell, discovery->series_ends)
		if (((SeriesEnd *) lfirst(cell))->latest_step == -MAX_STEP_INDEX)
			return false;
	return discovery->trained_series_count == discovery->source->model->forecaster->series_count;
}

/*
 * Scans only the rows from the end of training on, which an index on the time column alone
 * supports. That suffices for the stored query, since any older series would have been trained on.
 * Returns false if the plan is not cheaper than full_scan, or the scan missed a series.
 */
static bool
scan_since_training(Discovery *discovery, const PlanEstimate *full_scan)
{
	const Forecaster *forecaster = discovery->source->model->forecaster;
	int64 first_step = MAX_STEP_INDEX;

	for (int i = 0; i < forecaster->series_count; i++)
		first_step = Min(first_step, forecaster->trained_series[i].last_step);
	set_first_step(discovery, get_search_start(discovery, first_step));

	char *sql = build_group_by_sql(discovery);

	if (!full_scan->has_foreign_table && 2 * estimate_plan(sql).cost > full_scan->cost)
		return false;
	scan_series(discovery, sql);
	return is_complete(discovery);
}

/* Runs a skip scan if it is cheaper than group_by, and returns whether it did. */
static bool
try_skip_scan(Discovery *discovery, const PlanEstimate *group_by)
{
	char *first_series_sql =
		build_first_series_sql(discovery, psprintf("%s IS NOT NULL", discovery->series_sql));
	Cost max_cost_per_series =
		group_by->cost / Max(discovery->source->model->forecaster->series_count, MIN_COST_RATIO);

	/* Plan the uncorrelated part first: a distributed table may reject a correlated subquery. */
	if (estimate_plan(first_series_sql).cost >= max_cost_per_series ||
		estimate_plan(build_latest_times_sql(discovery, first_series_sql)).cost >=
			max_cost_per_series)
		return false;
	scan_series(discovery, build_skip_scan_sql(discovery, first_series_sql));
	return true;
}

/*
 * Searches again for the trained series that have no observation from first_step on, back to where
 * they ended in training.
 */
static void
scan_stopped_series(Discovery *discovery, int64 first_step)
{
	const ForecastSource *source = discovery->source;
	const Forecaster *forecaster = source->model->forecaster;
	bool *is_found = palloc0(sizeof(bool) * forecaster->series_count);
	List *stopped_names = NIL;
	int64 earliest_end = first_step;
	ListCell *cell;

	foreach (cell, discovery->series_ends)
	{
		const SeriesEnd *series_end = lfirst(cell);
		const SeriesParameters *parameters = forecaster_find_series(forecaster, series_end->name);

		if (parameters == NULL)
			continue;
		if (series_end->latest_step > -MAX_STEP_INDEX)
			is_found[parameters - forecaster->trained_series] = true;
		else
		{
			discovery->series_ends = foreach_delete_current(discovery->series_ends, cell);
			discovery->trained_series_count--;
		}
	}
	for (int i = 0; i < forecaster->series_count; i++)
		if (!is_found[i])
		{
			stopped_names =
				lappend(stopped_names, unconstify(char *, forecaster->trained_series[i].name));
			earliest_end = Min(earliest_end, forecaster->trained_series[i].last_step);
		}

	/*
	 * Trained names need not be valid values of the column: an enum label can be renamed, and the
	 * weights can come from another table.
	 */
	if (earliest_end == first_step || discovery->trained_series_count == 0 ||
		lookup_series_type(source)->typtype == TYPTYPE_ENUM)
		return;
	discovery->scope_sql =
		psprintf("%s AND %s", build_range_sql(source, NULL, earliest_end, first_step - 1),
				 build_series_predicate(source->query, get_schema(source), stopped_names));
	query_scan(source->query, build_group_by_sql(discovery), receive_series, discovery);
}

/*
 * Like scan_since_training, but plans no older partition unless a series stopped in it. Returns
 * false if it missed a series.
 */
static bool
scan_recent_partitions(Discovery *discovery)
{
	const Forecaster *forecaster = discovery->source->model->forecaster;
	int64 first_step = get_search_start(discovery, forecaster_get_last_step(forecaster));
	Cost load_cost = cpu_tuple_cost * forecaster->series_count * forecaster->lookback;

	set_first_step(discovery, first_step);

	PlanEstimate group_by = estimate_plan(build_group_by_sql(discovery));

	/* A scan that costs about as much as loading the look-backs does not justify more planning. */
	if (group_by.cost < MIN_COST_RATIO * load_cost || !try_skip_scan(discovery, &group_by))
		scan_series(discovery, group_by.sql);
	scan_stopped_series(discovery, first_step);
	return is_complete(discovery);
}

static void
scan_all_series(void *argument)
{
	Discovery *discovery = argument;
	const ForecastSource *source = discovery->source;
	bool has_many_partitions = query_has_many_partitions(source->query);

	if (source->is_stored && has_many_partitions && scan_recent_partitions(discovery))
		return;
	set_first_step(discovery, -MAX_STEP_INDEX);

	PlanEstimate full_scan = estimate_plan(build_group_by_sql(discovery));

	if (try_skip_scan(discovery, &full_scan))
		discovery->is_indexed = !has_many_partitions;
	else if (!source->is_stored || !scan_since_training(discovery, &full_scan))
		scan_series(discovery, full_scan.sql);
}

/* Searches from first_step on for the one series in series_ends. Returns whether it has an end. */
static bool
find_end_from(Discovery *discovery, int64 first_step)
{
	set_first_step(discovery, first_step);
	query_scan(discovery->source->query, build_latest_time_sql(discovery, "true"), receive_latest,
			   discovery);
	return ((const SeriesEnd *) linitial(discovery->series_ends))->latest_step > -MAX_STEP_INDEX;
}

/*
 * Searches the current look-back if there are many partitions, then the rows from the end of
 * training on, then all rows. LIMIT cannot stop a grouped query early, but a lower bound on the
 * time reaches its index.
 */
static void
scan_one_series(Discovery *discovery, const char *series)
{
	const ForecastSource *source = discovery->source;
	const Forecaster *forecaster = source->model->forecaster;
	const SeriesParameters *parameters = forecaster_find_series(forecaster, series);
	int64 now = timestamptz_floor_step(source->time_grid, GetCurrentStatementStartTimestamp());
	int64 recent_step = include_lookback(discovery, now - forecaster->lookback);
	int64 training_step = parameters != NULL && source->is_stored
							  ? include_lookback(discovery, parameters->last_step)
							  : -MAX_STEP_INDEX;

	add_series_end(discovery, series, -MAX_STEP_INDEX);
	if (recent_step > training_step && query_has_many_partitions(source->query) &&
		find_end_from(discovery, recent_step))
		return;
	if (training_step == -MAX_STEP_INDEX || !find_end_from(discovery, training_step))
		(void) find_end_from(discovery, -MAX_STEP_INDEX);
}

DiscoveredSeries
discover_series(const ForecastSource *source, const char *series, int64 last_step)
{
	const Schema *schema = get_schema(source);
	Discovery discovery = {.source = source,
						   .last_step = last_step,
						   .time_sql = format_column_sql(schema->time_column),
						   .series_sql = schema_has_series(schema)
											 ? format_series_column_sql(source->query, schema)
											 : NULL,
						   .is_observed_sql = build_is_observed_sql(source, series, last_step),
						   .context = CurrentMemoryContext};

	if (series == NULL && schema_has_series(schema))
		query_run_in_context(source->query, scan_all_series, &discovery);
	else
		scan_one_series(&discovery, series != NULL ? series : "");
	return (DiscoveredSeries){discovery.series_ends, discovery.is_indexed};
}
