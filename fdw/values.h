/*
 * One field in binary COPY format, as a datum. Each value is checked as its
 * type's receive function would check it. Inlined into the row loop of rows.c.
 */
#ifndef S3FILE_VALUES_H
#define S3FILE_VALUES_H

#include "mb/pg_wchar.h"
#include "port/pg_bswap.h"
#include "utils/date.h"
#include "utils/timestamp.h"

typedef struct Field
{
	Column	   *column;
	Oid			type;
	int			slot;
	bool		binary;
	FmgrInfo	input;
	FmgrInfo	receive;
	Oid			ioparam;
	char	   *hint;

	/* In the current row, if it came as text. */
	char	   *text;
	int			text_length;
} Field;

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

/* Whether every byte is from 1 to 127. */
static inline bool
is_plain_ascii(const char *bytes, uint32 length)
{
	const uint64 ones = UINT64CONST(0x0101010101010101);
	uint64		bits = 0;
	uint32		at = 0;

	for (; at + 8 <= length; at += 8)
	{
		uint64		word;

		memcpy(&word, bytes + at, 8);
		bits |= word | (word - ones);
	}
	for (; at < length; at++)
		bits |= (uint8) bytes[at] | (uint8) (bytes[at] - 1);
	return (bits & ones * 0x80) == 0;
}

static inline Datum
text_value(Field *field, char *bytes, uint32 length)
{
	int32		typmod = field->column->typmod;

	if (!is_plain_ascii(bytes, length) && !pg_verify_mbstr(PG_UTF8, bytes, length, true))
		raise_corrupt("text that is not UTF-8");
	if (typmod >= VARHDRSZ && length > typmod - VARHDRSZ && pg_mbstrlen_with_len(bytes, length) > typmod - VARHDRSZ)
		raise_corrupt("text that is too long for its column");
	if (length + VARHDRSZ_SHORT > VARATT_SHORT_MAX)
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

/* Anything out of the ordinary goes to the receive function, which converts it or says what is wrong. */
static inline Datum
binary_value(Field *field, char *bytes, uint32 length)
{
	switch (field->type)
	{
		case TEXTOID:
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
