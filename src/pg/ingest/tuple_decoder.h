/*
 * tuple_decoder.h
 *		Decoding a model's input rows, and detecting undeclared missing-value sentinels in them.
 */
#ifndef FLOOD_TUPLE_DECODER_H
#define FLOOD_TUPLE_DECODER_H

#include "forecast/data/robust_range.h"
#include "pg/common/categories.h"
#include "pg/time/time_grid.h"

typedef struct Decoder
{
	const Schema *schema;
	const TimeGrid *time_grid;
	Field time;
	SeriesKey series; /* its field is absent when the model has no series column */
	Field *fields;
	CategoryEncoder **encoders; /* by column; set for the first indicator of a required input */
	ValueRange *fitted_ranges;  /* by column, in training; else NULL */
	bool has_sentinel_candidates;
} Decoder;

typedef enum RequiredColumns
{
	REQUIRE_ALL_COLUMNS,
	REQUIRE_WEATHER_COLUMNS /* only future covariates; the series column is optional */
} RequiredColumns;

/* A NULL or infinite time is an error. */
extern Timestamp decoder_read_time(const TimeGrid *time_grid, Field field, const char *name,
								   const Datum *values, const bool *nulls);

/* source is as for columns_require. */
extern Decoder *decoder_create(const Schema *schema, const TimeGrid *time_grid, TupleDesc columns,
							   RequiredColumns required, const char *source);

/*
 * For a grantee, call before decoder_create: rejects columns if an input is missing, without
 * revealing its name.
 */
extern void decoder_require_columns_redacted(const Schema *schema, TupleDesc columns,
											 RequiredColumns required, const char *source);

/*
 * These three functions decode one row, in the form that heap_deform_tuple returns. They may leak
 * into the current memory context. A NULL series and a NULL or infinite time are errors. The series
 * name is valid until the next row. decoder_get_values stores a number or NaN in observations for
 * each column of the schema, and returns false if all are NULL: such a row counts as absent. An
 * undeclared sentinel becomes a marked NaN.
 */
extern Timestamp decoder_get_time(const Decoder *decoder, const Datum *values, const bool *nulls);
extern const char *decoder_get_series(Decoder *decoder, const Datum *values, const bool *nulls);
extern bool decoder_get_values(Decoder *decoder, const Datum *values, const bool *nulls,
							   double *observations);

/*
 * Sentinels are recognized by the training range, so training calls these in turn: before the first
 * row, after the last, and for each series.
 */
extern void decoder_begin_range_fit(Decoder *decoder);
extern void decoder_store_ranges(const Decoder *decoder, Schema *schema);
extern void decoder_mark_sentinels(const Decoder *decoder, Series *series);

#endif
