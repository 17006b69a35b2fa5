/*
 * tuple_decoder.c
 *		Decoding a model's input rows.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "forecast/data/missing_value.h"
#include "forecast/data/sentinels.h"
#include "pg/common/numeric_conversion.h"
#include "pg/ingest/tuple_decoder.h"

static bool
is_required(const ColumnSpec *column, RequiredColumns required)
{
	return required == REQUIRE_ALL_COLUMNS || column->role == ROLE_FUTURE_COVARIATE;
}

void
decoder_require_columns_redacted(const Schema *schema, TupleDesc columns, RequiredColumns required,
								 const char *source)
{
	for (int i = TARGET_COLUMN + 1; i < schema->column_count; i++)
		if (is_required(&schema->columns[i], required) &&
			columns_find(columns, schema->columns[i].name).index < 0)
			ereport(ERROR, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("%s lacks one of the model's input columns", source),
					errhint("The model's owner can find their names in flood.models."));
}

Decoder *
decoder_create(const Schema *schema, const TimeGrid *time_grid, TupleDesc columns,
			   RequiredColumns required, const char *source)
{
	Decoder *decoder = palloc(sizeof(Decoder));

	decoder->schema = schema;
	decoder->time_grid = time_grid;
	decoder->time = columns_require_time(columns, schema->time_column, source);
	if (required == REQUIRE_ALL_COLUMNS && schema_has_series(schema))
		(void) columns_require(columns, schema->series_column, source);
	series_key_open(&decoder->series, columns, schema->series_column);
	decoder->fields = palloc(sizeof(Field) * schema->column_count);
	decoder->encoders = palloc0(sizeof(CategoryEncoder *) * schema->column_count);
	decoder->fitted_ranges = NULL;
	for (int i = 0; i < schema->column_count; i++)
	{
		const ColumnSpec *column = &schema->columns[i];

		decoder->fields[i] = (Field){.index = -1};
		if (!is_required(column, required))
			continue;
		if (column->category == NULL)
			decoder->fields[i] = columns_require_number(columns, column->name, source);
		else if (strcmp(column->name, column[-1].name) != 0)
			decoder->encoders[i] = category_encoder_create(schema, i, columns, source);
	}
	return decoder;
}

static void
reject_null_key(const char *column, const char *role)
{
	ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
			errmsg("a row has NULL in its %s column \"%s\"", role, column),
			errhint("Exclude such rows with WHERE %s IS NOT NULL.", quote_identifier(column)));
}

Timestamp
decoder_read_time(const TimeGrid *time_grid, Field field, const char *name, const Datum *values,
				  const bool *nulls)
{
	if (nulls[field.index])
		reject_null_key(name, "time");

	Timestamp time = datum_to_time(time_grid, values[field.index], field.type);

	if (time < EARLIEST_TIME || time > LATEST_TIME)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time %s in column \"%s\" is out of range", format_time(time_grid, time, ""),
					   name));
	return time;
}

Timestamp
decoder_get_time(const Decoder *decoder, const Datum *values, const bool *nulls)
{
	return decoder_read_time(decoder->time_grid, decoder->time, decoder->schema->time_column,
							 values, nulls);
}

const char *
decoder_get_series(Decoder *decoder, const Datum *values, const bool *nulls)
{
	const char *name = series_key_read(&decoder->series, values, nulls);

	if (name == NULL)
		reject_null_key(decoder->schema->series_column, "series");
	return name;
}

static inline double
decode_value(Decoder *decoder, int index, double value)
{
	const ColumnSpec *column = &decoder->schema->columns[index];

	if (isnan(value) || (column->sentinel_count > 0 && is_declared_sentinel(column, value)))
		return NAN;
	if (decoder->fitted_ranges == NULL)
		return value >= column->min && value <= column->max && fabs(value) < MAX_MAGNITUDE
				   ? value
				   : mark_undeclared_sentinel(column, value);

	ValueRange *range = &decoder->fitted_ranges[index];

	if (likely(value >= range->min && value <= range->max))
		return value;
	if (is_sentinel_candidate(column, value))
		decoder->has_sentinel_candidates = true;
	else
		*range = (ValueRange){Min(range->min, value), Max(range->max, value)};
	return value;
}

bool
decoder_get_values(Decoder *decoder, const Datum *values, const bool *nulls, double *observations)
{
	bool has_value = false;

	for (int i = 0; i < decoder->schema->column_count; i++)
	{
		Field field = decoder->fields[i];

		if (decoder->encoders[i] != NULL)
		{
			has_value |=
				category_encoder_encode(decoder->encoders[i], values, nulls, &observations[i]);
			i += decoder->encoders[i]->indicator_count - 1;
			continue;
		}

		/* Adding zero turns -0 into 0, so that equal rows are bitwise equal. */
		observations[i] =
			field.index < 0 || nulls[field.index]
				? NAN
				: decode_value(decoder, i,
							   number_from_datum(values[field.index], field.type) + 0.0);
		has_value |=
			!isnan(observations[i]) || get_missing_cause(observations[i]) != MISSING_UNMARKED;
	}
	return has_value;
}

void
decoder_begin_range_fit(Decoder *decoder)
{
	decoder->fitted_ranges = palloc(sizeof(ValueRange) * decoder->schema->column_count);
	decoder->has_sentinel_candidates = false;
	for (int i = 0; i < decoder->schema->column_count; i++)
		decoder->fitted_ranges[i] = (ValueRange){INFINITY, -INFINITY};
}

void
decoder_store_ranges(const Decoder *decoder, Schema *schema)
{
	for (int i = 0; i < schema->column_count; i++)
		if (decoder->fitted_ranges[i].min <= decoder->fitted_ranges[i].max)
		{
			schema->columns[i].min = decoder->fitted_ranges[i].min;
			schema->columns[i].max = decoder->fitted_ranges[i].max;
		}
}

void
decoder_mark_sentinels(const Decoder *decoder, Series *series)
{
	for (size_t i = 0; i < series->row_count && decoder->has_sentinel_candidates; i++)
	{
		Row *row = series_edit_row(series, i);

		CHECK_FOR_INTERRUPTS();
		for (int column = 0; column < series->column_count; column++)
			row->values[column] =
				mark_undeclared_sentinel(&decoder->schema->columns[column], row->values[column]);
	}
}
