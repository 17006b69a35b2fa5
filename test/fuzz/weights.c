/*
 * weights.c
 *		libFuzzer entry points for the weights decoder. Seed inputs are written to ./corpus.
 */
#include "unit/testing.h"

#include <stdio.h>
#include <stdlib.h>

#include "unit/mutation.h"

extern size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t max_size);
extern int LLVMFuzzerInitialize(int *argc, char ***argv);
extern size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size,
									  unsigned int seed);
extern int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int
LLVMFuzzerInitialize(int *argc, char ***argv)
{
	/* Without this, a failed assertion exits without a message. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	for (int corpus_index = 0; corpus_index < CORPUS_SIZE; corpus_index++)
	{
		Weights seed_weights = mutation_create_corpus_entry(corpus_index);
		char path[32];

		(void) snprintf(path, sizeof(path), "corpus/seed-%d", corpus_index);

		FILE *file = fopen(path, "wb");

		assert_non_null(file);
		assert_int_equal(fwrite(seed_weights.bytes, 1, seed_weights.size, file), seed_weights.size);
		assert_int_equal(fclose(file), 0);
	}
	return test_runtime_reset(NULL);
}

/* Fixing the envelope here makes every corpus file and crash input pass envelope_open. */
size_t
LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t max_size, unsigned int seed)
{
	Random random = random_create(seed, 0);

	if (random_index(&random, 3) == 0)
		size = LLVMFuzzerMutate(bytes, size, max_size);
	else
		mutation_apply((Weights){bytes, size}, &random);
	mutation_fix_envelope((Weights){bytes, size});
	return size;
}

int
LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
	mutation_decode_and_use((Weights){(unsigned char *) bytes, size});
	return 0;
}
