/*
 * array_loader.c
 *		Loading and validating the arrays of flood_fit's query and of flood_apply's arguments.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/lsyscache.h"

#include "pg/common/column_lookup.h"
#include "pg/common/numeric_conversion.h"
#include "pg/common/server_runtime.h"
#include "pg/ingest/user_query.h"
#include "pg/learners/array_loader.h"

typedef struct ArrayLoader
{
	TrainingSet examples;
	bool has_outputs;
	double *values;
	size_t capacity; /* in rows */
} ArrayLoader;

typedef struct RowKey
{
	uint64 hash;
	uint32 row;
} RowKey;

#define ST_SORT sort_keys
#define ST_ELEMENT_TYPE RowKey
#define ST_COMPARE(a, b) (((a)->hash > (b)->hash) - ((a)->hash < (b)->hash))
#define ST_CHECK_FOR_INTERRUPTS
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static const char *
format_array_name(const char *name, size_t row_number)
{
	return row_number == 0 ? name : psprintf("%s of row %zu", name, row_number);
}

static void
check_length(const ArrayType *array, int expected_length, const char *name, size_t row_number)
{
	if (ARR_NDIM(array) != 1)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			ARR_NDIM(array) == 0
				? errmsg("%s is an empty array", format_array_name(name, row_number))
				: errmsg("%s has more than one dimension", format_array_name(name, row_number)));

	int length = ARR_DIMS(array)[0];

	if (expected_length != 0 && length != expected_length)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s has length %d, not %d", format_array_name(name, row_number), length,
					   expected_length),
				row_number == 0
					? errdetail("The weights were fitted to arrays of length %d.", expected_length)
					: errdetail("Every row's array must be as long as the first row's."));
	if (length > MAX_EXAMPLE_WIDTH)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("%s has length %d, but the limit is %d", format_array_name(name, row_number),
					   length, MAX_EXAMPLE_WIDTH));
}

const double *
get_array_values(ArrayType *array, int *count, const char *name, size_t row_number)
{
	if (array == NULL || array_contains_nulls(array))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("%s %s NULL", format_array_name(name, row_number),
					   array == NULL ? "is" : "contains a"),
				errhint("Exclude such rows, or replace the NULLs with coalesce()."));
	check_length(array, *count, name, row_number);
	*count = ARR_DIMS(array)[0];

	const double *values = (const double *) ARR_DATA_PTR(array);

	for (int i = 0; i < *count; i++)
		if (!(fabs(values[i]) <= MAX_EXAMPLE_VALUE))
			ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
					errmsg("%s contains %s at position %d", format_array_name(name, row_number),
						   float8out_internal(values[i]), i + 1),
					errdetail("Values must be numbers from %g to %g.", -MAX_EXAMPLE_VALUE,
							  MAX_EXAMPLE_VALUE));
	return values;
}

/* Converts a numeric[] to a float8[]. A cast would go through text, and take ten times as long. */
static ArrayType *
convert_numeric_array(ArrayType *array)
{
	Datum *elements;
	bool *nulls;
	int count;

	deconstruct_array(array, NUMERICOID, -1, false, TYPALIGN_INT, &elements, &nulls, &count);
	for (int i = 0; i < count; i++)
		if (!nulls[i])
			elements[i] = Float8GetDatum(number_from_numeric(elements[i]));
	return construct_md_array(elements, nulls, ARR_NDIM(array), ARR_DIMS(array), ARR_LBOUND(array),
							  FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE);
}

static const double *
get_column_values(const TupleTableSlot *row, int column, int *count, size_t row_number)
{
	ArrayType *array = row->tts_isnull[column] ? NULL : DatumGetArrayTypeP(row->tts_values[column]);

	if (array != NULL && ARR_ELEMTYPE(array) == NUMERICOID)
		array = convert_numeric_array(array);
	return get_array_values(array, count, column == 0 ? "input" : "output", row_number);
}

/* Doubles loader->capacity, but takes at most half of the memory that is still available. */
static void
grow_buffer(ArrayLoader *loader, size_t row_bytes)
{
	if (loader->capacity == PG_UINT32_MAX)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("the query returns more than %u rows", PG_UINT32_MAX));

	size_t extra_rows = Min(loader->capacity, memory_get_available() / 2 / row_bytes) + 1;

	loader->capacity = Min(loader->capacity + extra_rows, PG_UINT32_MAX);
	loader->values = memory_resize(loader->values, loader->capacity, row_bytes);
}

static void
receive_row(void *argument, const TupleTableSlot *row)
{
	ArrayLoader *loader = argument;
	TrainingSet *examples = &loader->examples;
	size_t row_number = examples->count + 1;
	const double *input = get_column_values(row, 0, &examples->inputs, row_number);
	const double *output =
		loader->has_outputs ? get_column_values(row, 1, &examples->outputs, row_number) : NULL;
	size_t width = examples->inputs + examples->outputs;

	if (examples->count == loader->capacity)
		grow_buffer(loader, width * sizeof(double));

	double *values = loader->values + examples->count++ * width;

	memcpy(values, input, examples->inputs * sizeof(double));
	if (output != NULL)
		memcpy(values + examples->inputs, output, examples->outputs * sizeof(double));
}

/*
 * Returns SQL that casts column index to float8[] or numeric[]. A scalar becomes an array of one.
 */
static char *
format_array_cast(TupleDesc columns, int index)
{
	const FormData_pg_attribute *column = TupleDescAttr(columns, index);
	Oid element_type = get_base_element_type(column->atttypid);
	Oid type = getBaseType(OidIsValid(element_type) ? element_type : column->atttypid);

	if (!is_number_type(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("column \"%s\" has type %s", NameStr(column->attname),
					   format_type_be(column->atttypid)),
				errhint("Select an array of numbers, such as ARRAY[rain, flow]."));
	return psprintf(OidIsValid(element_type) ? "c%d%s::pg_catalog.%s[]"
											 : "(ARRAY[c%d])%s::pg_catalog.%s[]",
					index, type == BOOLOID ? "::pg_catalog.int4[]" : "",
					type == NUMERICOID ? "numeric" : "float8");
}

static char *
build_array_query(const UserQuery *query, bool has_outputs)
{
	TupleDesc columns = query->columns;

	if (columns->natts > 2 || columns->natts < (has_outputs ? 2 : 1))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg_plural("the query returns %d column", "the query returns %d columns",
							  columns->natts, columns->natts),
				errdetail("It must return an array of inputs%s.",
						  has_outputs ? " and an array of outputs" : ""));

	/* The input is the first column, unless the column names indicate the reverse order. */
	int input_index = columns->natts == 2 && (columns_find(columns, "input").index == 1 ||
											  columns_find(columns, "output").index == 0);

	return psprintf("SELECT %s, %s FROM %s q(c0%s)", format_array_cast(columns, input_index),
					has_outputs ? format_array_cast(columns, 1 - input_index) : "NULL",
					query->subquery, columns->natts == 2 ? ", c1" : "");
}

static uint32 *
sort_rows_by_hash(const TrainingSet *examples)
{
	int row_bytes = (examples->inputs + examples->outputs) * (int) sizeof(double);
	RowKey *keys = server_runtime.allocate(examples->count, sizeof(RowKey));
	uint32 *order = server_runtime.allocate(examples->count, sizeof(uint32));

	for (uint32 row = 0; row < examples->count; row++)
	{
		const unsigned char *bytes = (const unsigned char *) training_set_get_row(examples, row);

		keys[row] = (RowKey){hash_bytes_extended(bytes, row_bytes, 0), row};
		CHECK_FOR_INTERRUPTS();
	}
	sort_keys(keys, examples->count);
	for (size_t index = 0; index < examples->count; index++)
	{
		order[index] = keys[index].row;
		CHECK_FOR_INTERRUPTS();
	}
	server_runtime.release(keys);
	return order;
}

TrainingSet
load_training_set(const char *query, bool has_outputs)
{
	UserQuery *user_query = query_open(&(QuerySpec){.text = query, .purpose = QUERY_MAIN});
	ArrayLoader loader = {.has_outputs = has_outputs, .values = memory_resize(NULL, 0, 0)};
	TrainingSet *examples = &loader.examples;

	query_scan(user_query, build_array_query(user_query, has_outputs), receive_row, &loader);
	if (examples->count == 0)
		ereport(ERROR, errcode(ERRCODE_NO_DATA_FOUND), errmsg("the query returned no rows"));
	examples->values = memory_resize(loader.values, examples->count,
									 (examples->inputs + examples->outputs) * sizeof(double));
	examples->order = sort_rows_by_hash(examples);
	return *examples;
}
