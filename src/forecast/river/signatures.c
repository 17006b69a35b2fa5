/*
 * signatures.c
 *		Accumulating the moments of a record, and converting them to signatures.
 */
#include "forecast/river/signatures.h"

#include <math.h>

#include "math/min_max.h"

/* A longer record than this changes no signature's reliability. */
#define MAX_RECORD_DAYS 4000
#define MAX_SIGNATURE 6.0F

static void
add_day(SignatureSums *restrict sums, const RiverDay *restrict day)
{
	const ReservoirState *state = &day->state;
	float change = day->flow - day[-1].flow;
	float root_change = day->root_flow - day[-1].root_flow;

	sums->day_count++;
	sums->flow += day->flow;
	sums->flow_square += day->flow * day->flow;
	sums->root += day->root_flow;
	sums->change_square += change * change;
	sums->root_change_square += root_change * root_change;
	sums->root_change_autocovariance += root_change * (day[-1].root_flow - day[-2].root_flow);
	sums->root_fall -= root_change < 0 ? root_change : 0;
	sums->rise_count += (float) (change > 0);
	sums->zero_count += (float) (day->flow == 0);
	sums->temperature += state->temperature;
	sums->freezing_rain += state->temperature < 0 ? state->runoff[0] : 0;
	sums->rain_count += (float) !isnan(day->weather.rain);
	sums->temperature_count += (float) !isnan(day->weather.temperature);
	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		sums->runoff_square[i] += state->runoff[i] * state->runoff[i];
	for (int lag = 0; lag < RESPONSE_LAG_COUNT; lag++)
		for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
			sums->root_change_times_runoff[lag][i] += root_change * day[-lag].state.runoff[i];
	for (int k = 0; k < SIGNATURE_SMOOTHING_COUNT; k++)
		for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		{
			float root = sqrtf(fabsf(state->smoothed_runoff[k][i]));

			sums->smoothed[k][i] += state->smoothed_runoff[k][i];
			sums->smoothed_root[k][i] += root;
			sums->root_times_smoothed_root[k][i] += day->root_flow * root;
		}
}

void
signature_sums_add(SignatureSums *sums, const RiverDay *days, int first, int last)
{
	for (int i = int_max(first, RESPONSE_LAG_COUNT - 1); i <= last; i++)
		if (!isnan(days[i].flow + days[i - 1].flow))
			add_day(sums, &days[i]);
}

static SignatureSums
compute_means(const SignatureSums *sums)
{
	SignatureSums means;
	float weight = sums->day_count > 1 ? 1 / sums->day_count : 1;

	for (size_t i = 0; i < SIGNATURE_SUM_COUNT; i++)
		((float *) &means)[i] = weight * ((const float *) sums)[i];
	return means;
}

/* Writes one row of RIVER_RESERVOIR_COUNT signatures for each relation of flow and runoff. */
static void
compute_response_signatures(const SignatureSums *means, float rms, float root_change_square,
							float (*restrict rows)[RIVER_RESERVOIR_COUNT])
{
	float root_variance = fabsf(means->flow - means->root * means->root) + 1e-4F * rms;

	for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
	{
		rows[0][i] = sqrtf(sqrtf(fabsf(means->runoff_square[i]))) - 2;
		rows[1][i] = 2 * means->smoothed_root[1][i] - 2;
	}
	rows += 2;
	for (int lag = 0; lag < RESPONSE_LAG_COUNT; lag++, rows++)
		for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
			(*rows)[i] = 3 * means->root_change_times_runoff[lag][i] /
						 sqrtf(root_change_square * (fabsf(means->runoff_square[i]) + 0.01F));
	for (int k = 0; k < SIGNATURE_SMOOTHING_COUNT; k++, rows++)
		for (int i = 0; i < RIVER_RESERVOIR_COUNT; i++)
		{
			float mean = means->smoothed_root[k][i];
			float variance = fabsf(means->smoothed[k][i] - mean * mean) + 1e-3F;
			float covariance = means->root_times_smoothed_root[k][i] - means->root * mean;

			(*rows)[i] =
				means->rain_count * (3 * covariance / sqrtf(root_variance * variance) - 1.5F);
		}
}

float
compute_signatures(const SignatureSums *sums, float *signatures)
{
	const SignatureSums means = compute_means(sums);
	float rms = sqrtf(fabsf(means.flow_square) + 1e-12F);
	float root_change_square = fabsf(means.root_change_square) + 1e-5F * rms;
	const float general[] = {logf(fminf(fabsf(sums->day_count) + 1, MAX_RECORD_DAYS)) / 2 - 3,
							 3 * means.flow / rms - 2,
							 3 * means.root / sqrtf(rms) - 2,
							 logf(fabsf(means.change_square) / (rms * rms) + 1e-4F) / 2 + 1,
							 logf(root_change_square / rms) / 2 + 2,
							 3 * means.root_change_autocovariance / root_change_square,
							 10 * means.root_fall / sqrtf(rms),
							 5 * means.rise_count - 1.5F,
							 2 * means.zero_count,
							 means.smoothed[0][0] / 2 - 1.5F,
							 means.temperature / 6 - 1.5F,
							 means.freezing_rain,
							 1 - means.rain_count,
							 1 - means.temperature_count};
	const int general_count = sizeof(general) / sizeof(*general);

	for (int i = 0; i < general_count; i++)
		signatures[i] = general[i];
	compute_response_signatures(&means, rms, root_change_square,
								(float(*)[RIVER_RESERVOIR_COUNT])(signatures + general_count));
	for (int i = 0; i < SIGNATURE_COUNT; i++)
		signatures[i] = signatures[i] < MAX_SIGNATURE
							? (signatures[i] > -MAX_SIGNATURE ? signatures[i] : -MAX_SIGNATURE)
							: MAX_SIGNATURE;
	return rms;
}
