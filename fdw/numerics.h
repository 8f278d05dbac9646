/*
 * Builds numerics without numeric_recv, which costs more than the rest of a row.
 * The layout is that of a short numeric on disk, which pg_upgrade keeps stable.
 */
#ifndef S3FILE_NUMERICS_H
#define S3FILE_NUMERICS_H

#include "compat.h"

/* A numeric's digits are in this base, and each stands for four decimal ones. */
#define NUMERIC_BASE 10000
#define DECIMALS_PER_DIGIT 4

#define SHORT_NUMERIC 0x8000
#define SHORT_NUMERIC_NEGATIVE 0x2000
#define SHORT_NUMERIC_SCALE_SHIFT 7
#define SHORT_NUMERIC_MAX_SCALE 63
#define SHORT_NUMERIC_WEIGHT_MASK 0x7F
#define SHORT_NUMERIC_MAX_WEIGHT 63

/* The sign in the binary format. */
#define NUMERIC_SENT_NEGATIVE 0x4000

static const uint16 powers_of_ten[] = {1, 10, 100, 1000, 10000};

#define MAX_PLAIN_DIGITS 16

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

#endif
