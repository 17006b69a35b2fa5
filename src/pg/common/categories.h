/*
 * categories.h
 *		One-hot encoding of categorical inputs: an indicator column for each category.
 *
 * Categories are compared as text, byte by byte. NULL and an unseen category are missing values.
 */
#ifndef FLOOD_CATEGORIES_H
#define FLOOD_CATEGORIES_H

#include "forecast/data/schema.h"
#include "pg/common/series_key.h"

/* The category of a categorical column's only ColumnSpec, until category_collector_finish. */
#define PLACEHOLDER_CATEGORY ""

/* Like columns_require_number, for a string, enum, integer or boolean column. */
extern Field categories_require_column(TupleDesc columns, const char *name,
									   const char *input_label);

/* Whether a column of this base type is a string or an enum. */
extern bool categories_is_label_type(Oid type);

/* Finds the categories of a new schema in rows of the form that heap_deform_tuple returns. */
typedef struct CategoryCollector CategoryCollector;

/* Returns NULL if schema has no categorical column. */
extern CategoryCollector *category_collector_create(Schema *schema, TupleDesc columns);
extern void category_collector_add(CategoryCollector *collector, const Datum *values,
								   const bool *nulls);

/* Replaces each placeholder in the schema by its indicators, in strcmp order of category. */
extern void category_collector_finish(CategoryCollector *collector);

typedef struct CategoryEncoder
{
	const ColumnSpec *indicators;
	int indicator_count;
	SeriesKey key;
	bool has_reported_unseen;
} CategoryEncoder;

/* first_indicator is an index into schema->columns. input_label is as for columns_require. */
extern CategoryEncoder *category_encoder_create(const Schema *schema, int first_indicator,
												TupleDesc columns, const char *input_label);

/* Fills indicator_values[indicator_count]. Returns false if they are missing. */
extern bool category_encoder_encode(CategoryEncoder *encoder, const Datum *values,
									const bool *nulls, double *indicator_values);

/* Returns the name of a numeric column, or "name = category" for an indicator. */
extern const char *format_input_name(const ColumnSpec *column);

/* Describes the input that starts at first_indicator, as in "categories {none, tv}". */
extern const char *format_categories(const Schema *schema, int first_indicator);

#endif
