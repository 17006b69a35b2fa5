/*
 * examples.c
 *		Drawing a record from a catchment, augmenting it, and drawing examples from it.
 */
#include "examples.h"

#include "forecast/model/example_rows.h"
#include "forecast/model/river_network.h"
#include "math/min_max.h"
#include "math/paired_moments.h"

/* A record starts with this many days without a flow, as a look-back window may. */
#define WARM_UP_DAYS 550

#define SHORT_RECORD_PROBABILITY 0.7
#define SHORT_RECORD_DAYS 500
#define SHORT_RECORD_EXAMPLES 20
#define LONG_RECORD_EXAMPLES 64

/* The weight of an example without future rain, whose error is large and irreducible. */
#define NO_FUTURE_WEIGHT 0.6F

typedef struct Record
{
	int day_count;
	RiverDay *days;
	float *flows; /* without the simulated gaps */
} Record;

static bool
draw_event(Random *random, double probability)
{
	return random_uniform(random) < probability;
}

/* The flow is scaled by this, so that all catchments have about the same weight in the loss. */
static float
measure_flow_deviation(const Catchment *catchment, float exponent)
{
	PairedMoments moments = {0};

	for (int day = 0; day < catchment->day_count; day += 3)
	{
		float flow = catchment->days[day].flow;

		if (flow >= 0)
			moments_add(&moments, exponent == 1 ? flow : powf(flow, exponent), 0);
	}
	return (float) sqrt(moments.observed_squares / fmax(1, moments.count)) + 0.02F;
}

/* Copies flow_days from first_day, with random biases and with columns that users often lack. */
static void
load_record(const Catchment *catchment, int first_day, int flow_days, Random *random,
			Record *record)
{
	bool has_weather = !draw_event(random, 0.05);
	bool has_rain = has_weather && !draw_event(random, 0.01);
	bool has_temperature = has_weather && !draw_event(random, 0.18);
	int first_weather_day = draw_event(random, 0.25) ? first_day : 0;
	int rain_lead = draw_event(random, 0.06); /* a day that starts at another hour */
	float rain_factor = has_rain ? (float) exp(0.12 * random_normal(random)) : NAN;
	float temperature_bias = has_temperature ? (float) (0.7 * random_normal(random)) : NAN;

	/* A stage is a power of the flow. */
	float exponent = draw_event(random, 0.06) ? (float) (0.4 + 0.4 * random_uniform(random)) : 1;
	float deviation = measure_flow_deviation(catchment, exponent);

	record->day_count = WARM_UP_DAYS + flow_days;
	for (int i = 0; i < record->day_count; i++)
	{
		int day = first_day - WARM_UP_DAYS + i;
		float flow = day >= first_day ? catchment->days[day].flow : NAN;
		RiverWeather weather = {NAN, NAN};

		if (day >= first_weather_day && day + rain_lead < catchment->day_count)
			weather = (RiverWeather){rain_factor * catchment->days[day + rain_lead].weather.rain,
									 temperature_bias + catchment->days[day].weather.temperature};
		record->flows[i] =
			flow >= 0 ? (exponent == 1 ? flow : powf(flow, exponent)) / deviation : NAN;
		record->days[i].flow = record->flows[i];
		record->days[i].weather = weather;
	}
}

static void
add_gaps(Random *random, Record *record)
{
	int gap_count = draw_event(random, 0.2) ? record->day_count / 60 : 0;

	for (int gap = 0; gap < gap_count; gap++)
	{
		int first = (int) random_index(random, record->day_count);
		int end = int_min(record->day_count, first + (int) pow(60, pow(random_uniform(random), 2)));
		size_t column_bits = 1 + random_index(random, 7);

		for (RiverDay *day = record->days + first; day < record->days + end; day++)
		{
			day->flow = column_bits & 1 ? NAN : day->flow;
			day->weather.rain = column_bits & 2 ? NAN : day->weather.rain;
			day->weather.temperature = column_bits & 4 ? NAN : day->weather.temperature;
		}
	}
}

static void
draw_future_weather(Random *random, RiverIssue *issue)
{
	int known_leads = draw_event(random, 0.22)   ? 0
					  : draw_event(random, 0.08) ? (int) random_index(random, RIVER_HORIZON)
												 : RIVER_HORIZON;
	bool has_rain = !draw_event(random, 0.01);
	bool has_temperature = !draw_event(random, 0.08);

	for (int lead = 0; lead < RIVER_HORIZON; lead++)
	{
		RiverWeather weather = issue->days[issue->issue_index + 1 + lead].weather;

		issue->future[lead] =
			(RiverWeather){lead < known_leads && has_rain ? weather.rain : NAN,
						   lead < known_leads && has_temperature ? weather.temperature : NAN};
	}
}

static void
encode_example(const Record *record, const RiverIssue *issue, Example *example)
{
	float *loss_targets = example->values + RIVER_INPUT_COUNT;

	river_network_encode(issue, record->days[issue->latest_index].root_flow, example->values,
						 loss_targets);
	for (int lead = 0; lead < RIVER_HORIZON; lead++)
		example_set_observed(loss_targets, RIVER_HORIZON, lead,
							 sqrtf(record->flows[issue->issue_index + 1 + lead]));
	example->weight = isnan(issue->future[0].rain) ? NO_FUTURE_WEIGHT : 1;
}

/* Draws one issue time from each of count strata. A power above 1 favors the record's start. */
static void
add_examples(const Record *record, int count, double power, Random *random, ExampleArray *examples)
{
	SignatureSums sums = {0};
	int summed_index = WARM_UP_DAYS;

	for (int i = 0; i < count && examples->count < examples->capacity; i++)
	{
		int issue_index = WARM_UP_DAYS + (int) (pow((i + random_uniform(random)) / count, power) *
												(record->day_count - WARM_UP_DAYS - RIVER_HORIZON));
		int stale_days = draw_event(random, 0.04) ? (int) pow(30, random_uniform(random)) : 0;
		RiverIssue issue = {record->days,
							issue_index,
							record->days[issue_index - stale_days].latest_index,
							&sums,
							{{0, 0}}};

		if (issue.latest_index < summed_index)
			continue;
		signature_sums_add(&sums, record->days, summed_index + 1, issue.latest_index);
		summed_index = issue.latest_index;
		draw_future_weather(random, &issue);
		encode_example(record, &issue, example_array_get(examples, examples->count++));
	}
}

void
draw_examples(const Runtime *runtime, const CatchmentList *list, Random *random,
			  ExampleArray *examples)
{
	Record record = {.days = runtime->allocate(WARM_UP_DAYS + MAX_CATCHMENT_DAYS, sizeof(RiverDay)),
					 .flows = runtime->allocate(WARM_UP_DAYS + MAX_CATCHMENT_DAYS, sizeof(float))};

	examples->count = 0;
	while (examples->count < examples->capacity)
	{
		const Catchment *catchment = &list->catchments[random_index(random, list->count)];
		bool is_short = draw_event(random, SHORT_RECORD_PROBABILITY);
		int max_first_day =
			is_short ? catchment->day_count - SHORT_RECORD_DAYS : catchment->day_count / 3;
		int first_day = (int) random_index(random, int_max(1, max_first_day));
		int flow_days = int_min(catchment->day_count - first_day,
								is_short ? SHORT_RECORD_DAYS : MAX_CATCHMENT_DAYS);

		if (flow_days <= RIVER_HORIZON)
			continue;
		load_record(catchment, first_day, flow_days, random, &record);
		add_gaps(random, &record);
		river_days_simulate(record.days, record.day_count);
		add_examples(&record, is_short ? SHORT_RECORD_EXAMPLES : LONG_RECORD_EXAMPLES,
					 is_short ? 1.4 : 1, random, examples);
	}
	runtime->release(record.days);
	runtime->release(record.flows);
}
