/*
 * mutation.h
 *		Generates and mutates stored weights, and exercises those that the decoder accepts.
 */
#ifndef FLOOD_TEST_MUTATION_H
#define FLOOD_TEST_MUTATION_H

#include "learn/codec.h"
#include "math/random.h"

#define CORPUS_SIZE 13

typedef struct Weights
{
	unsigned char *bytes;
	size_t size;
} Weights;

/* Trains small valid weights in test_runtime's memory. corpus_index is below CORPUS_SIZE. */
extern Weights mutation_create_corpus_entry(int corpus_index);

/* Overwrites one field with a boundary value, or adds 1 or -1 to one byte. */
extern void mutation_apply(Weights weights, Random *random);

/* Makes the magic number, format version, length and checksum valid. Keeps format 1. */
extern void mutation_fix_envelope(Weights weights);

/*
 * Decodes weights and uses them as the server would, with limits on memory and interrupt checks.
 * Returns whether the decoder accepted them. Frees all of test_runtime's memory.
 */
extern bool mutation_decode_and_use(Weights weights);

#endif
