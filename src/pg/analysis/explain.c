/*
 * explain.c
 *		flood_explain: Shapley attributions by column and lag group, overall or for one forecast.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "forecast/analysis/shapley.h"
#include "pg/common/arguments.h"
#include "pg/common/categories.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/spill.h"
#include "pg/predict/predict_arguments.h"
#include "pg/predict/result_columns.h"

/* Overall importance samples at most this many series, and this many of their latest steps. */
#define MAX_SAMPLED_SERIES 16
#define MAX_SAMPLED_STEPS 40000

#define BASELINE_INPUT_NAME "(baseline)"

enum
{
	ARG_MODEL,
	ARG_SERIES,
	ARG_AS_OF
};

typedef struct Attribution
{
	const LagGroup *group;
	double contribution;
	double fraction;
} Attribution;

typedef struct ResultWriter
{
	FunctionCallInfo fcinfo;
	Explainer *explainer;
	Datum *input_names; /* the column names, then BASELINE_INPUT_NAME */

	/* [horizon][group_count], each lead summed over the explanations in which it is open. */
	Attribution *attributions;
	int *explanation_counts; /* by lead */
	DatumList key;           /* the columns series and issued_at */
} ResultWriter;

static Attribution *
get_lead_attributions(const ResultWriter *writer, int lead)
{
	return writer->attributions + (size_t) (lead - 1) * writer->explainer->group_count;
}

/*
 * Accumulates the explainer's latest result. Fractions are normalized within each series, so that
 * all series have equal weight regardless of scale.
 */
static void
add_explanation(ResultWriter *writer)
{
	const Explainer *explainer = writer->explainer;
	size_t horizon = explainer->model->horizon;

	for (int lead = 1; lead <= explainer->model->horizon; lead++)
	{
		const double *contributions = explainer->contributions + lead - 1;
		Attribution *attributions = get_lead_attributions(writer, lead);
		double total = 0;

		if (explainer->open_counts[lead - 1] == 0)
			continue;
		for (int i = 0; i < explainer->group_count; i++)
			total += fabs(contributions[i * horizon]);
		for (int i = 0; i < explainer->group_count; i++)
		{
			if (writer->explanation_counts[lead - 1] == 0)
				attributions[i] = (Attribution){.group = &explainer->groups[i]};
			attributions[i].contribution += contributions[i * horizon];
			attributions[i].fraction += total > 0 ? fabs(contributions[i * horizon]) / total : 0;
		}
		writer->explanation_counts[lead - 1]++;
	}
}

static int
compare_fractions_descending(const void *left, const void *right)
{
	const Attribution *a = left;
	const Attribution *b = right;

	if (a->fraction != b->fraction)
		return a->fraction < b->fraction ? 1 : -1;
	return (a->group > b->group) - (a->group < b->group);
}

/* attribution->group is NULL for the baseline row. */
static void
put_attribution(ResultWriter *writer, int lead, const Attribution *attribution)
{
	const LagGroup baseline_group = {.column = writer->explainer->model->schema.column_count};
	const LagGroup *group = attribution->group != NULL ? attribution->group : &baseline_group;
	DatumList row = writer->key;

	datum_list_add_int(&row, lead);
	datum_list_add(&row, TEXTOID, writer->input_names[group->column], false);
	datum_list_add(&row, INT4OID, Int32GetDatum(group->first_lag), group == &baseline_group);
	datum_list_add(&row, INT4OID, Int32GetDatum(group->last_lag), group == &baseline_group);
	datum_list_add(&row, INT4OID, Int32GetDatum(lead + group->first_lag), group == &baseline_group);
	datum_list_add_float(&row, attribution->contribution / writer->explanation_counts[lead - 1]);
	datum_list_add_float(&row, group == &baseline_group
								   ? NAN
								   : attribution->fraction / writer->explanation_counts[lead - 1]);
	datum_list_put_row(writer->fcinfo, &row);
}

/* Outputs the mean of the accumulated explanations, and resets the accumulator. */
static void
put_explanation(ResultWriter *writer, const double *baseline)
{
	for (int lead = 1; lead <= writer->explainer->model->horizon; lead++)
	{
		Attribution *attributions = get_lead_attributions(writer, lead);

		server_runtime.check_interrupt();
		if (writer->explanation_counts[lead - 1] == 0)
			continue;
		if (baseline != NULL)
			put_attribution(writer, lead, &(Attribution){.contribution = baseline[lead - 1]});
		qsort(attributions, writer->explainer->group_count, sizeof(Attribution),
			  compare_fractions_descending);
		for (int i = 0; i < writer->explainer->group_count; i++)
			put_attribution(writer, lead, &attributions[i]);
		writer->explanation_counts[lead - 1] = 0;
	}
}

static void
put_forecast_explanations(ResultWriter *writer, const ForecastSource *source,
						  const List *series_list)
{
	int permutation_count =
		explainer_choose_permutation_count(writer->explainer, list_length(series_list));
	ListCell *cell;

	foreach (cell, series_list)
	{
		const SeriesRows *rows = lfirst(cell);
		SeriesRows loaded_rows = *rows;
		void *row_buffer = spill_read(&loaded_rows.series, -MAX_STEP_INDEX);
		bool is_explained = explain_forecast(writer->explainer, &loaded_rows, permutation_count);

		server_runtime.release(row_buffer);
		if (!is_explained)
			continue;
		writer->key.count = 0;
		row_add_series(&writer->key, source->model, rows->series.name);
		row_add_step_time(&writer->key, source->time_grid, rows->last_issue);
		add_explanation(writer);
		put_explanation(writer, writer->explainer->reference_forecast);
	}
}

static void
put_overall_importance(ResultWriter *writer, const ForecastSource *source, const List *series_list,
					   const char *series)
{
	int sample_count = Min(list_length(series_list), MAX_SAMPLED_SERIES);
	int permutation_count = explainer_choose_permutation_count(writer->explainer, sample_count);
	bool has_series_column = schema_has_series(&source->model->forecaster->schema);
	MemoryContext history_context =
		AllocSetContextCreate(CurrentMemoryContext, "pg_flood history", ALLOCSET_DEFAULT_SIZES);

	for (int i = 0; i < sample_count; i++)
	{
		const SeriesRows *latest =
			list_nth(series_list, i * list_length(series_list) / sample_count);
		MemoryContext old_context = MemoryContextSwitchTo(history_context);
		const ForecastRows *rows = forecast_source_load(
			source, (LoadRequest){.series = has_series_column ? latest->series.name : NULL,
								  .issues.first = latest->last_issue - MAX_SAMPLED_STEPS,
								  .issues.last = latest->last_issue,
								  .as_of = DT_NOBEGIN});

		MemoryContextSwitchTo(old_context);
		if (series_rows_has_issues(rows->series) &&
			explain_feature_importance(writer->explainer, rows->series, permutation_count))
			add_explanation(writer);
		MemoryContextReset(history_context);
	}
	datum_list_add_text(&writer->key,
						series != NULL && sample_count > 0
							? ((const SeriesRows *) linitial(series_list))->series.name
							: NULL);
	datum_list_add_timestamptz(&writer->key, 0, true);
	put_explanation(writer, NULL);
}

/* Returns a List of the SeriesRows that have an issue time, with look-backs only if as_of is set.
 */
static List *
load_series_with_issues(FunctionCallInfo fcinfo, const ForecastSource *source)
{
	LoadRequest request = predict_get_as_of_request(fcinfo, ARG_AS_OF, source->time_grid);

	request.series = argument_get_text(fcinfo, ARG_SERIES);
	request.is_latest_only = true;
	request.is_spill_allowed = request.series == NULL;
	request.is_issue_time_only = PG_ARGISNULL(ARG_AS_OF);

	const ForecastRows *rows = forecast_source_load(source, request);
	List *series_list = NIL;

	for (int i = 0; i < rows->count; i++)
		if (series_rows_has_issues(&rows->series[i]))
			series_list = lappend(series_list, &rows->series[i]);
	return series_list;
}

/* Requires ownership, since the result reveals the columns other than the target. */
PG_FUNCTION_INFO_V1(flood_explain);
Datum
flood_explain(PG_FUNCTION_ARGS)
{
	const Model *model = model_open(access_get_name_argument(fcinfo, ARG_MODEL), ACCESS_OWNER);
	const Schema *schema = &model->forecaster->schema;
	ForecastSource *source = forecast_source_open(model, NULL, NULL);
	ResultWriter writer = {
		.fcinfo = fcinfo,
		.explainer = explainer_create(&server_runtime, model->forecaster, &source->timeline),
		.explanation_counts = palloc0(sizeof(int) * model->forecaster->horizon),
		.input_names = palloc(sizeof(Datum) * (schema->column_count + 1))};

	writer.attributions = server_runtime.allocate(writer.explainer->group_count,
												  sizeof(Attribution) * model->forecaster->horizon);
	for (int i = 0; i <= schema->column_count; i++)
		writer.input_names[i] =
			CStringGetTextDatum(i < schema->column_count ? format_input_name(&schema->columns[i])
														 : BASELINE_INPUT_NAME);
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	if (PG_ARGISNULL(ARG_AS_OF))
	{
		/* Old weather runs are seldom retained, so use observed weather, as training does. */
		source->weather = NULL;
		put_overall_importance(&writer, source, load_series_with_issues(fcinfo, source),
							   argument_get_text(fcinfo, ARG_SERIES));
	}
	else
		put_forecast_explanations(&writer, source, load_series_with_issues(fcinfo, source));
	forecast_source_close(source);
	return (Datum) 0;
}
