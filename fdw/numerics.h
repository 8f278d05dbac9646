/*
 * Builds and reads numerics without their functions, which cost more than the rest of a row.
 * The layout is that of a short numeric on disk, which pg_upgrade keeps stable.
 */
#ifndef S3FILE_NUMERICS_H
#define S3FILE_NUMERICS_H

#include "common/int.h"

#include "compat.h"

/* A numeric's digits are in this base, and each stands for four decimal ones. */
#define NUMERIC_BASE 10000
#define DECIMALS_PER_DIGIT 4

#define NUMERIC_FORMAT_MASK 0xC000
#define SHORT_NUMERIC 0x8000
#define SHORT_NUMERIC_NEGATIVE 0x2000
#define SHORT_NUMERIC_SCALE_SHIFT 7
#define SHORT_NUMERIC_MAX_SCALE 63
#define SHORT_NUMERIC_WEIGHT_MASK 0x7F
#define SHORT_NUMERIC_MAX_WEIGHT 63

/* The sign in the binary format. */
#define NUMERIC_SENT_NEGATIVE 0x4000

static const uint16 powers_of_ten[] = {1, 10, 100, 1000, 10000};

/* A longer value is left to numeric_recv. */
#define MAX_PLAIN_DIGITS 16
/* Enough for a 128-bit integer, wherever its decimal point is. */
#define MAX_128_BIT_DIGITS 11

/* What a column's typmod and the short format allow without rounding. */
typedef struct NumericLimits
{
	int			min_scale;
	int			max_scale;
	int			max_weight;
	/* At that weight, the first digit is less than this. */
	int			first_digit_bound;
} NumericLimits;

static inline NumericLimits
numeric_limits_of(int32 typmod)
{
	/* The scale has 11 bits, and is signed. Read as unsigned, a negative one is too large for anything to fit. */
	int			scale = (typmod - VARHDRSZ) & 0x7FF;
	int			whole = ((typmod - VARHDRSZ) >> 16) - scale;

	if (typmod < VARHDRSZ)
		return (NumericLimits) {0, SHORT_NUMERIC_MAX_SCALE, SHORT_NUMERIC_MAX_WEIGHT, NUMERIC_BASE};
	if (whole < 0 || scale > SHORT_NUMERIC_MAX_SCALE)
		return (NumericLimits) {.max_scale = -1};
	return (NumericLimits) {scale, scale, Min(whole / DECIMALS_PER_DIGIT, SHORT_NUMERIC_MAX_WEIGHT), powers_of_ten[whole % DECIMALS_PER_DIGIT]};
}

static inline bool
numeric_fits(const NumericLimits *limits, int weight, int scale, const uint16 *digits, int count)
{
	/* How many decimals of the last digit lie beyond the scale. They must be zeros. */
	int			beyond = (count - weight - 1) * DECIMALS_PER_DIGIT - scale;

	if (scale < limits->min_scale || scale > limits->max_scale)
		return false;
	if (count == 0)
		return true;
	if (weight > limits->max_weight || (weight == limits->max_weight && digits[0] >= limits->first_digit_bound))
		return false;
	return beyond <= 0 || (beyond < DECIMALS_PER_DIGIT && digits[count - 1] % powers_of_ten[beyond] == 0);
}

/* The digits must be valid, with none beyond the scale, and the weight and the scale must fit the short format. */
static inline Datum
short_numeric(bool is_negative, int weight, int scale, const uint16 *digits, int count)
{
	char	   *numeric;
	uint16	   *words;

	for (; count > 0 && digits[0] == 0; count--, weight--)
		digits++;
	while (count > 0 && digits[count - 1] == 0)
		count--;
	numeric = palloc(VARHDRSZ + (1 + count) * sizeof(uint16));
	SET_VARSIZE(numeric, VARHDRSZ + (1 + count) * sizeof(uint16));
	words = (uint16 *) (numeric + VARHDRSZ);
	words[0] = SHORT_NUMERIC | scale << SHORT_NUMERIC_SCALE_SHIFT;
	if (count > 0)
		words[0] |= (is_negative ? SHORT_NUMERIC_NEGATIVE : 0) | (weight & SHORT_NUMERIC_WEIGHT_MASK);
	for (int i = 0; i < count; i++)
		words[1 + i] = digits[i];
	return PointerGetDatum(numeric);
}

/* Divides a 128-bit integer in place, and returns the remainder. */
static inline uint16
divide_128(uint64 *high, uint64 *low, uint32 divisor)
{
	uint64		upper;
	uint64		lower = *low;

	if (likely(*high == 0))
	{
		*low = lower / divisor;
		return lower % divisor;
	}
	upper = (*high % divisor) << 32 | *low >> 32;
	lower = (upper % divisor) << 32 | (uint32) *low;
	*high /= divisor;
	*low = (upper / divisor) << 32 | lower / divisor;
	return lower % divisor;
}

/* A signed 128-bit integer divided by 10 to the scale, which must fit the short format. */
static inline Datum
numeric_of_scaled(uint64 high, uint64 low, int scale)
{
	bool		is_negative = (int64) high < 0;
	uint16		digits[MAX_128_BIT_DIGITS];
	int			first = MAX_128_BIT_DIGITS;
	int			odd_decimals = scale % DECIMALS_PER_DIGIT;
	int			fraction_digits = (scale + DECIMALS_PER_DIGIT - 1) / DECIMALS_PER_DIGIT;

	if (is_negative)
	{
		high = ~high + (low == 0);
		low = -low;
	}
	if (odd_decimals > 0)
		digits[--first] = divide_128(&high, &low, powers_of_ten[odd_decimals]) * powers_of_ten[DECIMALS_PER_DIGIT - odd_decimals];
	while (high != 0 || low != 0)
		digits[--first] = divide_128(&high, &low, NUMERIC_BASE);
	return short_numeric(is_negative, MAX_128_BIT_DIGITS - first - fraction_digits - 1, scale, digits + first, MAX_128_BIT_DIGITS - first);
}

/* Multiplies by 10 so many times, if any. Returns false on overflow. */
static inline bool
raise_scale(int64 *value, int decimals)
{
	for (; decimals > 0; decimals--)
		if (pg_mul_s64_overflow(*value, 10, value))
			return false;
	return true;
}

/* The inverse of numeric_of_scaled. Returns false for NaN, an infinity, or a value that may not fit. */
static inline bool
scaled_of_numeric(Datum datum, int64 *scaled, int *scale)
{
	struct varlena *numeric = PG_DETOAST_DATUM_PACKED(datum);
	const char *words = VARDATA_ANY(numeric);
	int			count = VARSIZE_ANY_EXHDR(numeric) / sizeof(uint16) - 1;
	uint16		word;
	int			weight;
	int			decimals;
	bool		is_negative;

	memcpy(&word, words, sizeof(word));
	if ((word & NUMERIC_FORMAT_MASK) != SHORT_NUMERIC)
		return false;
	is_negative = word & SHORT_NUMERIC_NEGATIVE;
	weight = (word & SHORT_NUMERIC_MAX_WEIGHT) - (word & SHORT_NUMERIC_WEIGHT_MASK & ~SHORT_NUMERIC_MAX_WEIGHT);
	*scale = word >> SHORT_NUMERIC_SCALE_SHIFT & SHORT_NUMERIC_MAX_SCALE;
	*scaled = 0;
	for (int i = 1; i <= count; i++)
	{
		memcpy(&word, words + i * sizeof(word), sizeof(word));
		if (pg_mul_s64_overflow(*scaled, NUMERIC_BASE, scaled) || pg_add_s64_overflow(*scaled, is_negative ? -word : word, scaled))
			return false;
	}
	/* The digits end this many decimals after the point. Any beyond the scale are zeros. */
	decimals = (count - weight - 1) * DECIMALS_PER_DIGIT;
	if (decimals - *scale >= DECIMALS_PER_DIGIT)
		return false;
	if (decimals > *scale)
		*scaled /= powers_of_ten[decimals - *scale];
	return raise_scale(scaled, *scale - decimals);
}

#endif
