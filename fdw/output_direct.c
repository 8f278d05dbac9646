/*
 * Calling a type's output function for each value takes most of the backend's
 * time in an export. These write the ordinary values of the common types
 * straight into the row.
 */
#include "postgres.h"

#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "s3file.h"
#include "output_direct.h"

/* The days from 2000-01-01 to 0001-01-01 and to 10000-01-01. Between those, a year is printed as four digits. */
#define FIRST_PLAIN_DAY (-730119)
#define END_OF_PLAIN_DAYS 2921940

/*
 * The short form in which PostgreSQL stores nearly every numeric: a 16-bit header,
 * and then groups of four decimal digits, 16 bits each. The weight is the power of
 * 10,000 of the first group. No header file has this layout, but it cannot change,
 * since pg_upgrade keeps tables as they are.
 */
#define NUMERIC_FORM_MASK 0xC000
#define NUMERIC_FORM_SHORT 0x8000
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE(header) (((header) >> 7) & 0x3F)
#define SHORT_WEIGHT(header) (((header) & 0x3F) - ((header) & 0x40))
#define GROUP_DIGITS 4
/* With the largest scale, 63, a number of this weight still fits DIRECT_OUTPUT_BYTES. */
#define MAX_WEIGHT 12

static char *
send_bool(char *to, Datum value)
{
	*to = DatumGetBool(value);
	return to + 1;
}

static char *
send_int16(char *to, Datum value)
{
	uint16		swapped = pg_hton16(DatumGetInt16(value));

	return (char *) memcpy(to, &swapped, sizeof(swapped)) + sizeof(swapped);
}

/* A float's Datum holds its bits just as that of an integer of its size does, so these two serve floats too. */
static char *
send_32_bits(char *to, Datum value)
{
	uint32		swapped = pg_hton32(DatumGetInt32(value));

	return (char *) memcpy(to, &swapped, sizeof(swapped)) + sizeof(swapped);
}

static char *
send_64_bits(char *to, Datum value)
{
	uint64		swapped = pg_hton64(DatumGetInt64(value));

	return (char *) memcpy(to, &swapped, sizeof(swapped)) + sizeof(swapped);
}

static char *
print_bool(char *to, Datum value)
{
	*to = DatumGetBool(value) ? 't' : 'f';
	return to + 1;
}

static char *
print_int16(char *to, Datum value)
{
	return to + pg_ltoa(DatumGetInt16(value), to);
}

static char *
print_int32(char *to, Datum value)
{
	return to + pg_ltoa(DatumGetInt32(value), to);
}

static char *
print_int64(char *to, Datum value)
{
	return to + pg_lltoa(DatumGetInt64(value), to);
}

static inline char *
two_digits(char *to, unsigned number)
{
	to[0] = '0' + number / 10;
	to[1] = '0' + number % 10;
	return to + 2;
}

static inline char *
four_digits(char *to, unsigned number)
{
	return two_digits(two_digits(to, number / 100), number % 100);
}

static char *
print_date(char *to, Datum value)
{
	DateADT		days = DatumGetDateADT(value);
	int			year;
	int			month;
	int			day;

	if (days < FIRST_PLAIN_DAY || days >= END_OF_PLAIN_DAYS)
		return NULL;
	j2date(days + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	to = four_digits(to, year);
	*to++ = '-';
	to = two_digits(to, month);
	*to++ = '-';
	return two_digits(to, day);
}

static char *
print_timestamp(char *to, Datum value)
{
	Timestamp	timestamp = DatumGetTimestamp(value);
	int64		time = timestamp % USECS_PER_DAY;
	DateADT		days = timestamp / USECS_PER_DAY;
	unsigned	seconds;
	unsigned	microseconds;

	if (time < 0)
	{
		time += USECS_PER_DAY;
		days--;
	}
	to = print_date(to, DateADTGetDatum(days));
	if (to == NULL)
		return NULL;
	seconds = time / USECS_PER_SEC;
	microseconds = time % USECS_PER_SEC;
	*to++ = ' ';
	to = two_digits(to, seconds / SECS_PER_HOUR);
	*to++ = ':';
	to = two_digits(to, seconds / SECS_PER_MINUTE % MINS_PER_HOUR);
	*to++ = ':';
	to = two_digits(to, seconds % SECS_PER_MINUTE);
	if (microseconds == 0)
		return to;
	*to++ = '.';
	to = four_digits(two_digits(to, microseconds / 10000), microseconds % 10000);
	while (to[-1] == '0')
		to--;
	return to;
}

static char *
print_timestamptz(char *to, Datum value)
{
	to = print_timestamp(to, value);
	return to ? (char *) memcpy(to, "+00", 3) + 3 : NULL;
}

/* Groups that are not stored, before the first and after the last, are zero. Those that are may be unaligned. */
static inline unsigned
group_at(const char *groups, int count, int index)
{
	uint16		group = 0;

	if (index >= 0 && index < count)
		memcpy(&group, groups + index * sizeof(group), sizeof(group));
	return group;
}

static char *
print_numeric(char *to, Datum value)
{
	const char *stored = DatumGetPointer(value);
	const char *groups;
	uint16		header;
	int			count;
	int			weight;
	int			scale;

	if (VARATT_IS_EXTERNAL(stored) || VARATT_IS_COMPRESSED(stored))
		return NULL;
	memcpy(&header, VARDATA_ANY(stored), sizeof(header));
	weight = SHORT_WEIGHT(header);
	scale = SHORT_SCALE(header);
	if ((header & NUMERIC_FORM_MASK) != NUMERIC_FORM_SHORT || weight > MAX_WEIGHT)
		return NULL;
	groups = VARDATA_ANY(stored) + sizeof(header);
	count = (VARSIZE_ANY_EXHDR(stored) - sizeof(header)) / sizeof(uint16);

	if (header & SHORT_NEGATIVE)
		*to++ = '-';
	to += pg_ultoa_n(weight < 0 ? 0 : group_at(groups, count, 0), to);
	for (int index = 1; index <= weight; index++)
		to = four_digits(to, group_at(groups, count, index));
	if (scale == 0)
		return to;
	*to++ = '.';
	for (int digit = 0; digit < scale; digit += GROUP_DIGITS)
		four_digits(to + digit, group_at(groups, count, weight + 1 + digit / GROUP_DIGITS));
	return to + scale;
}

DirectOutput
direct_output_for(Oid function)
{
	switch (function)
	{
		case F_BOOLSEND:
			return send_bool;
		case F_INT2SEND:
			return send_int16;
		case F_INT4SEND:
		case F_FLOAT4SEND:
		case F_DATE_SEND:
			return send_32_bits;
		case F_INT8SEND:
		case F_FLOAT8SEND:
		case F_TIME_SEND:
		case F_TIMESTAMP_SEND:
		case F_TIMESTAMPTZ_SEND:
			return send_64_bits;
		case F_BOOLOUT:
			return print_bool;
		case F_INT2OUT:
			return print_int16;
		case F_INT4OUT:
			return print_int32;
		case F_INT8OUT:
			return print_int64;
		case F_DATE_OUT:
			return print_date;
		case F_TIMESTAMP_OUT:
			return print_timestamp;
		case F_TIMESTAMPTZ_OUT:
			return print_timestamptz;
		case F_NUMERIC_OUT:
			return print_numeric;
		default:
			return NULL;
	}
}
