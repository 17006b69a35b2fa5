/*
 * report_events.c
 *		The report's summary of the hits, misses and false alarms in the held-out rows.
 */
#include "postgres.h"

#include "pg/analysis/verify_events.h"
#include "pg/report/plot_format.h"
#include "pg/report/report_events.h"

#define MAX_EVENT_ROWS 10

typedef struct SeriesEvent
{
	const SeriesRows *rows;
	VerifiedEvent event;
} SeriesEvent;

static int
compare_start_descending(const ListCell *left_cell, const ListCell *right_cell)
{
	const SeriesEvent *left = lfirst(left_cell);
	const SeriesEvent *right = lfirst(right_cell);

	if (left->event.steps.first != right->event.steps.first)
		return left->event.steps.first < right->event.steps.first ? 1 : -1;
	return strcmp(left->rows->series.name, right->rows->series.name);
}

/* Appends the out-of-sample events of rows to *all_events. Returns whether it could verify any. */
static bool
collect_events(const PlotContext *plot, const SeriesRows *rows, List **all_events)
{
	EvaluationPeriod period;
	ModelPeriod model_period =
		score_choose_period(&plot->evaluation_models, &rows->series, MAX_STEP_INDEX, &period);
	List *events;
	ListCell *cell;

	if (period == PERIOD_ALL ||
		!verify_level(plot->source, plot->levels, plot->level, rows, model_period, &events))
		return false;
	foreach (cell, events)
	{
		SeriesEvent *entry = palloc(sizeof(SeriesEvent));

		*entry = (SeriesEvent){rows, *(const VerifiedEvent *) lfirst(cell)};
		*all_events = lappend(*all_events, entry);
	}
	list_free_deep(events);
	return true;
}

static void
add_event_row(const PlotContext *plot, const SeriesEvent *entry)
{
	const VerifiedEvent *event = &entry->event;
	const char *cells[] = {plot_get_series_name(plot, entry->rows),
						   event_outcome_names[event->outcome],
						   plot_format_date(plot, event->steps.first),
						   event->outcome == OUTCOME_HIT
							   ? plot_format_steps(plot, event->steps.first - event->warned_step)
							   : "",
						   plot_format_value(plot, event->observed_peak, 3),
						   plot_format_value(plot, event->forecast_peak, 3)};

	markup_add_table_row(plot->markup, cells, lengthof(cells));
}

void
report_add_events(const PlotContext *plot, const ForecastRows *rows)
{
	List *events = NIL;
	int counts[OUTCOME_COUNT] = {0};
	bool is_verified = false;
	ListCell *cell;

	for (int i = 0; i < rows->count; i++)
		is_verified |= collect_events(plot, &rows->series[i], &events);
	if (!is_verified)
		return;
	foreach (cell, events)
		counts[((const SeriesEvent *) lfirst(cell))->event.outcome]++;
	markup_add_element(
		plot->markup, "p",
		psprintf("Alerts at level %s, replayed over the held-out rows. Hits: %d. Misses: %d. "
				 "False alarms: %d.%s",
				 plot->level, counts[OUTCOME_HIT], counts[OUTCOME_MISS],
				 counts[OUTCOME_FALSE_ALARM],
				 list_length(events) > MAX_EVENT_ROWS ? " The table lists the latest." : ""));
	if (events == NIL)
		return;
	list_sort(events, compare_start_descending);

	const char *series = ((const SeriesEvent *) linitial(events))->rows->series.name;
	Direction direction =
		level_get_threshold(level_open(plot->model, plot->level), series).direction;
	const char *noun = direction == DIRECTION_BELOW ? "trough" : "peak";

	markup_open_table(plot->markup, "events",
					  psprintf("Series</th><th>Outcome</th><th>Started</th><th>Warning time</th>"
							   "<th>Observed %s</th><th>Forecast %s",
							   noun, noun));
	for (int i = 0; i < Min(list_length(events), MAX_EVENT_ROWS); i++)
		add_event_row(plot, list_nth(events, i));
	markup_close_table(plot->markup);
}
