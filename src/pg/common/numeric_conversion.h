/*
 * numeric_conversion.h
 *		Converting a value of any SQL number type, or a boolean, to a double.
 */
#ifndef FLOOD_NUMERIC_CONVERSION_H
#define FLOOD_NUMERIC_CONVERSION_H

#include "catalog/pg_type_d.h"

/* Returns the same result as a cast to float8, except that overflow gives an infinity. */
extern double number_from_numeric(Datum value);

static inline bool
is_number_type(Oid type)
{
	return type == FLOAT8OID || type == FLOAT4OID || type == NUMERICOID || type == INT8OID ||
		   type == INT4OID || type == INT2OID || type == BOOLOID;
}

static inline double
number_from_datum(Datum value, Oid type)
{
	switch (type)
	{
		case FLOAT8OID:
			return DatumGetFloat8(value);
		case FLOAT4OID:
			return DatumGetFloat4(value);
		case NUMERICOID:
			return number_from_numeric(value);
		case INT8OID:
			return (double) DatumGetInt64(value);
		case INT4OID:
			return DatumGetInt32(value);
		case INT2OID:
			return DatumGetInt16(value);
		default:
			return DatumGetBool(value);
	}
}

#endif
