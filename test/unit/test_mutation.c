/*
 * test_mutation.c
 *		A short, seeded version of "make fuzz". The sanitizers detect the failures.
 */
#include "unit/testing.h"

#include <stdlib.h>
#include <string.h>

#include "unit/mutation.h"
#include "unit/simulated_river.h"

#define ROUND_COUNT 400

static void
test_mutated_weights_are_rejected_or_safe_to_use(void **state)
{
	for (int corpus_index = 0; corpus_index < CORPUS_SIZE; corpus_index++)
	{
		Weights seed_weights = mutation_create_corpus_entry(corpus_index);
		unsigned char *valid_bytes =
			memcpy(malloc(seed_weights.size), seed_weights.bytes, seed_weights.size);
		Weights mutated = {malloc(seed_weights.size), seed_weights.size};
		Random random = random_create(corpus_index, 0);
		int accepted_count = 0;

		assert_true(mutation_decode_and_use((Weights){valid_bytes, seed_weights.size}));
		for (int round = 0; round < ROUND_COUNT; round++)
		{
			memcpy(mutated.bytes, valid_bytes, mutated.size);
			for (int mutation = 0; mutation <= round % 2; mutation++)
				mutation_apply(mutated, &random);
			mutation_fix_envelope(mutated);
			accepted_count += mutation_decode_and_use(mutated);
		}
		assert_in_range(accepted_count, ROUND_COUNT / 20, ROUND_COUNT - ROUND_COUNT / 20);
		free(mutated.bytes);
		free(valid_bytes);
	}
}

static const char *
get_validation_error(Forecaster model)
{
	Codec codec = {.runtime = &test_runtime, .size = SIZE_MAX};

	forecaster_serialize(&codec, &model);
	return codec.error_message;
}

static void
test_forecaster_validation_rejects_fuzzer_findings(void **state)
{
	Series river = river_simulate(0, 300);
	Schema schema = river_create_schema(ROLE_PAST_COVARIATE, false);
	ForecastOptions options = river_get_options();
	Forecaster *model = river_train(&schema, &river, 1, 2, &options).model;
	Forecaster long_step_model = *model;

	assert_null(get_validation_error(*model));
	long_step_model.schema.grid.count = 90;
	assert_string_equal(get_validation_error(long_step_model),
						"grid step must not exceed one day with a rainfall-runoff model");
	model->spec.properties[TARGET_COLUMN].kind = COLUMN_CONSTANT;
	assert_non_null(get_validation_error(*model));
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		runtime_test(test_mutated_weights_are_rejected_or_safe_to_use),
		runtime_test(test_forecaster_validation_rejects_fuzzer_findings)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
