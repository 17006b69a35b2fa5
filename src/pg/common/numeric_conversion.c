/*
 * numeric_conversion.c
 *		Converting numeric to double directly. The server's cast goes through text, which is ten
 *		times slower.
 *
 * The layout of numeric is private to the server, but it is the on-disk format, so it cannot
 * change: a 16-bit header, then digits in base 10,000. Only the short form is decoded here.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/fmgrprotos.h"
#if PG_VERSION_NUM >= 160000
#include "varatt.h"
#endif

#include "pg/common/numeric_conversion.h"

#define FORM_MASK 0xC000
#define SHORT_FORM 0x8000
#define SIGN_MASK 0x2000
#define WEIGHT_SIGN_MASK 0x0040
#define WEIGHT_MASK 0x003F
#define DIGIT_BASE 10000
#define DECIMALS_PER_DIGIT 4
#define MAX_DIGITS 5

/*
 * Integers and powers of ten up to these limits are exact doubles, so their product or quotient is
 * correctly rounded.
 */
#define MAX_EXACT_INTEGER (UINT64_C(1) << 53)
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
									   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
									   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* Uses memcpy because a packed varlena is not aligned. */
static uint16
read_word(const char *words, int index)
{
	uint16 word;

	memcpy(&word, words + sizeof(word) * index, sizeof(word));
	return word;
}

/* Returns false if the value is not in short form or cannot be converted with a single rounding. */
static bool
convert_exactly(const char *words, int digit_count, double *result)
{
	uint16 header = read_word(words, 0);

	if ((header & FORM_MASK) != SHORT_FORM || digit_count > MAX_DIGITS)
		return false;

	int weight = (header & WEIGHT_MASK) - (header & WEIGHT_SIGN_MASK);
	int exponent = DECIMALS_PER_DIGIT * (weight + 1 - digit_count);
	uint64 mantissa = 0;

	for (int i = 1; i <= digit_count; i++)
	{
		uint16 digit = read_word(words, i);
		uint64 base = DIGIT_BASE;

		/* Strip the zeros that pad the last digit, so that any 15 decimal digits fit. */
		for (; i == digit_count && mantissa > UINT32_MAX && base > 1 && digit % 10 == 0; exponent++)
		{
			digit /= 10;
			base /= 10;
		}
		if (mantissa > PG_UINT64_MAX / DIGIT_BASE - 1)
			return false;
		mantissa = mantissa * base + digit;
	}
	if (mantissa > MAX_EXACT_INTEGER || abs(exponent) >= (int) lengthof(powers_of_ten))
		return false;

	double magnitude = exponent < 0 ? (double) mantissa / powers_of_ten[-exponent]
									: (double) mantissa * powers_of_ten[exponent];

	*result = (header & SIGN_MASK) != 0 ? -magnitude : magnitude;
	return true;
}

double
number_from_numeric(Datum value)
{
	struct varlena *number = PG_DETOAST_DATUM_PACKED(value);
	int digit_count = (int) (VARSIZE_ANY_EXHDR(number) / sizeof(uint16)) - 1;
	double result;

	if (convert_exactly(VARDATA_ANY(number), digit_count, &result))
		return result;
	return strtod(DatumGetCString(DirectFunctionCall1(numeric_out, value)), NULL);
}
