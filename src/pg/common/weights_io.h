/*
 * weights_io.h
 *		Serializing forecasters and learners to and from bytea.
 *
 * Decoding takes detoasted weights (a short header is allowed), allocates in the current memory
 * context and keeps no pointer into the bytes. Invalid weights, and weights of another kind, are
 * errors.
 */
#ifndef FLOOD_WEIGHTS_IO_H
#define FLOOD_WEIGHTS_IO_H

#include "forecast/model/forecaster.h"
#include "learn/codec.h"
#include "pg/common/weights_names.h"

extern bytea *weights_from_forecaster(const Forecaster *model);
extern Forecaster *weights_to_forecaster(const bytea *weights, EncodingHints evidence);

/* Validates the envelope of weights and returns their kind. */
extern WeightsKind weights_get_kind(const bytea *weights);

/* Returns "forecaster", or the learner's name in argument kind of flood_fit. */
extern const char *weights_get_kind_name(WeightsKind kind);

extern bytea *weights_encode(WeightsKind kind, Serializer serialize, const void *object);

/* Decodes weights into a zeroed object. weights_get_kind must have accepted them. */
extern void weights_decode(const bytea *weights, Serializer serialize, void *object);

/* Raises the error for weights that would exceed MAX_WEIGHTS_SIZE. */
extern void weights_reject_size(void) __attribute__((noreturn));

#endif
