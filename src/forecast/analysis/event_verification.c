/*
 * event_verification.c
 *		Replaying the alert rule over a hindcast, and matching its alerts to the observed events.
 */
#include "forecast/analysis/event_verification.h"

#include "forecast/model/row_cleaner.h"

const char *const event_outcome_names[OUTCOME_COUNT] = {
	[OUTCOME_HIT] = "hit", [OUTCOME_MISS] = "miss", [OUTCOME_FALSE_ALARM] = "false alarm"};

typedef struct Verifier
{
	const VerificationSpec *spec;
	const SeriesParameters *trained_parameters; /* NULL for an untrained series */
	bool has_forecast;                          /* at an earlier issue time */
	double last_forecast_peak;

	bool is_exceedance_open;
	bool is_exceedance_verifiable;
	VerifiedEvent exceedance;

	Alert alert;
	bool is_warning;          /* the alert is at the verified level or a more severe one */
	bool is_warning_verified; /* an exceedance occurred during it */
	VerifiedEvent warning;
} Verifier;

static VerifiedEvent
create_event(const Verifier *verifier, EventOutcome outcome, int64_t step_index)
{
	const SeriesParameters *trained = verifier->trained_parameters;

	return (VerifiedEvent){.outcome = outcome,
						   .steps = {step_index, step_index},
						   .warned_step = step_index,
						   .observed_peak = NAN,
						   .forecast_peak = NAN,
						   .is_in_sample = trained != NULL && step_index >= trained->first_step &&
										   step_index <= trained->last_step};
}

static void
extend_event(VerifiedEvent *event, Direction direction, int64_t step_index, double observed)
{
	event->steps.last = step_index;
	if (!isnan(observed) &&
		(isnan(event->observed_peak) || is_beyond(direction, observed, event->observed_peak)))
	{
		event->observed_peak = observed;
		event->observed_peak_step = step_index;
	}
}

static void
close_exceedance(Verifier *verifier)
{
	if (verifier->is_exceedance_open && verifier->is_exceedance_verifiable)
		verifier->spec->on_event(verifier->spec->callback_argument, &verifier->exceedance);
	verifier->is_exceedance_open = false;
}

/* Exceedances that are too close for an alert to end between them form one event. */
static void
add_observation(Verifier *verifier, int64_t step_index, double observed)
{
	VerifiedEvent *event = &verifier->exceedance;
	int separation_steps = alert_get_min_delay(verifier->spec->model_period.model->horizon);

	if (!threshold_is_exceeded_by(verifier->spec->level->threshold, observed))
	{
		event->is_ongoing = false;
		if (step_index - event->steps.last >= separation_steps)
			close_exceedance(verifier);
		return;
	}
	if (!verifier->is_exceedance_open)
	{
		*event =
			create_event(verifier, verifier->is_warning ? OUTCOME_HIT : OUTCOME_MISS, step_index);
		event->warned_step = verifier->warning.warned_step;
		event->forecast_peak = verifier->last_forecast_peak;
		verifier->is_exceedance_open = true;
		verifier->is_exceedance_verifiable = verifier->has_forecast;
	}
	event->is_ongoing = true;
	extend_event(event, verifier->spec->level->threshold.direction, step_index, observed);
}

static void
add_forecast(Verifier *verifier, const Forecast *forecast, double observed)
{
	const VerificationSpec *spec = verifier->spec;
	const LevelRisk *active =
		alert_replay(&verifier->alert, spec->levels, spec->level_count, forecast);
	Direction direction = spec->level->threshold.direction;
	bool is_warning =
		active != NULL && active->threshold.direction == direction && active >= spec->level;

	verifier->has_forecast = true;
	verifier->last_forecast_peak = forecast_find_peak(forecast, direction).value;
	if (is_warning && !verifier->is_warning)
	{
		verifier->warning = create_event(verifier, OUTCOME_FALSE_ALARM, forecast->step_index);
		verifier->is_warning_verified = false;
	}
	extend_event(&verifier->warning, direction, forecast->step_index, observed);
	verifier->is_warning_verified |= verifier->is_exceedance_open;
	if (is_warning)
		verifier->warning.forecast_peak =
			orient_value(direction, fmax(orient_value(direction, verifier->warning.forecast_peak),
										 orient_value(direction, verifier->last_forecast_peak)));
	else if (verifier->is_warning && !verifier->is_warning_verified)
		spec->on_event(spec->callback_argument, &verifier->warning);
	verifier->is_warning = is_warning;
}

void
verify_series_events(const Runtime *runtime, const VerificationSpec *spec)
{
	const ModelPeriod *period = &spec->model_period;
	Verifier verifier = {.spec = spec,
						 .trained_parameters =
							 forecaster_find_series(period->model, spec->rows->series.name),
						 .alert = NO_ALERT};
	RowCleaner cleaner = row_cleaner_create(runtime, period->model, spec->timeline);

	/* Alerts react to what was known at the time, but a spike that is excluded is not an event. */
	Series outcomes =
		row_cleaner_clean_history(&cleaner, &spec->rows->series, DATUM_AS_OBSERVED, false);
	const Forecast *forecast;

	forecast_cursor_open(period->cursor, spec->rows, period->first_issue, period->last_issue);
	while ((forecast = forecast_cursor_next(period->cursor)) != NULL)
	{
		double observed = series_get_value(&outcomes, forecast->step_index, TARGET_COLUMN);

		runtime->check_interrupt();
		if (!isnan(observed))
			add_observation(&verifier, forecast->step_index, observed);
		add_forecast(&verifier, forecast, observed);
	}
	close_exceedance(&verifier);
	row_cleaner_release(&cleaner);
}
