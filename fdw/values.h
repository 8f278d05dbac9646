/*
 * One field in binary COPY format, as a datum. Each value is checked as its
 * type's receive function would check it. Inlined into the loops over rows.
 */
#ifndef S3FILE_VALUES_H
#define S3FILE_VALUES_H

#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "convert.h"

/* In a field's length: the field is text for its type's input function. */
#define AS_TEXT (1U << 30)
#define NULL_LENGTH 0xFFFFFFFF

static inline char *
take(const char *end, char **cursor, uint32 length)
{
	if (unlikely(length > end - *cursor))
		raise_corrupt("a row that overruns its frame");
	*cursor += length;
	return *cursor - length;
}

static inline uint32
load32(const char *bytes)
{
	uint32		value;

	memcpy(&value, bytes, sizeof(value));
	return pg_ntoh32(value);
}

static inline uint64
load64(const char *bytes)
{
	return (uint64) load32(bytes) << 32 | load32(bytes + 4);
}

static inline uint16
load16(const char *bytes)
{
	return (uint8) bytes[0] << 8 | (uint8) bytes[1];
}

/* A high bit for each of the eight bytes that is 0 or over 127; perhaps for others too, if there is one. */
static inline uint64
odd_bytes(const char *bytes, const uint8 *mask)
{
	uint64		word;
	uint64		kept;

	memcpy(&word, bytes, 8);
	memcpy(&kept, mask, 8);
	return (word | (word - UINT64CONST(0x0101010101010101))) & kept;
}

/* Reads up to CONNECTION_PADDING bytes past the end, so that short texts take no branch on their length. */
static inline bool
is_plain_ascii(const char *bytes, uint32 length)
{
	static const uint8 masks[32] = {0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80, 0x80};
	uint64		odd = 0;

	for (; length > 16; bytes += 16, length -= 16)
		odd |= odd_bytes(bytes, masks) | odd_bytes(bytes + 8, masks);
	return (odd | odd_bytes(bytes, masks + 16 - length) | odd_bytes(bytes + 8, masks + 24 - length)) == 0;
}

static pg_attribute_always_inline Datum
text_value(Field *field, char *bytes, uint32 length)
{
	if (unlikely(!is_plain_ascii(bytes, length) && !pg_verify_mbstr(PG_UTF8, bytes, length, true)))
		raise_corrupt("text that is not UTF-8");
	if (unlikely(length > field->max_characters && pg_mbstrlen_with_len(bytes, length) > field->max_characters))
		raise_corrupt("text that is too long for its column");
	if (unlikely(length + VARHDRSZ_SHORT > VARATT_SHORT_MAX))
		return PointerGetDatum(cstring_to_text_with_len(bytes, length));

	/* The last byte of the field's length has been read, and becomes the header: no copy is made. */
	SET_VARSIZE_SHORT(bytes - VARHDRSZ_SHORT, length + VARHDRSZ_SHORT);
	return PointerGetDatum(bytes - VARHDRSZ_SHORT);
}

static Datum
received_value(Field *field, char *bytes, uint32 length)
{
	StringInfoData buffer = {.data = bytes,.len = length,.maxlen = length};
	Datum		value = ReceiveFunctionCall(&field->receive, &buffer, field->ioparam, field->column->typmod);

	if (buffer.cursor != buffer.len)
		raise_corrupt("a value of the wrong length");
	return value;
}

/* The binary format has four words, and then the digits. A value that needs rounding, or has an error to raise, is not plain. */
static inline bool
plain_numeric(Field *field, const char *bytes, uint32 length, Datum *value)
{
	uint16		digits[MAX_PLAIN_DIGITS];
	int			count = (length - 8) / 2;
	int			weight;
	int			sign;
	int			scale;

	if (length < 8 || length > 8 + 2 * MAX_PLAIN_DIGITS || length % 2 != 0 || load16(bytes) != count)
		return false;
	weight = (int16) load16(bytes + 2);
	sign = load16(bytes + 4);
	scale = load16(bytes + 6);
	for (int i = 0; i < count; i++)
		if ((digits[i] = load16(bytes + 8 + 2 * i)) >= NUMERIC_BASE)
			return false;
	if ((sign & ~NUMERIC_SENT_NEGATIVE) != 0 || !numeric_fits(&field->numeric_limits, weight, scale, digits, count))
		return false;
	*value = short_numeric(sign != 0, weight, scale, digits, count);
	return true;
}

/* Anything out of the ordinary goes to the receive function, which converts it or says what is wrong. */
static inline Datum
binary_value(Field *field, char *bytes, uint32 length)
{
	Datum		value;

	if (field->type == TEXTOID)
		return text_value(field, bytes, length);
	switch (field->type)
	{
		case VARCHAROID:
			return text_value(field, bytes, length);
		case BOOLOID:
			if (length == 1)
				return BoolGetDatum(bytes[0] != 0);
			break;
		case INT2OID:
			if (length == 2)
				return Int16GetDatum((int16) load16(bytes));
			break;
		case INT4OID:
		case FLOAT4OID:
			if (length == 4)
				return Int32GetDatum((int32) load32(bytes));
			break;
		case INT8OID:
		case FLOAT8OID:
			if (length == 8)
				return Int64GetDatum((int64) load64(bytes));
			break;
		case NUMERICOID:
			if (plain_numeric(field, bytes, length, &value))
				return value;
			break;
		case DATEOID:
			if (length == 4 && IS_VALID_DATE((int32) load32(bytes)))
				return DateADTGetDatum((int32) load32(bytes));
			break;
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			if (length == 8 && field->column->typmod < 0 && IS_VALID_TIMESTAMP((int64) load64(bytes)))
				return TimestampGetDatum((int64) load64(bytes));
			break;
	}
	return received_value(field, bytes, length);
}

#endif
