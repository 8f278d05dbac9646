/*
 * Translates casts between dates and timestamps, date_trunc, extract and AT TIME
 * ZONE. The sidecar knows no time zones, so a function of a timestamptz becomes
 * one of the local timestamp, which a table of the zone's offsets gives.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "parser/scansup.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"

#include "translation.h"

#define SECONDS_TO_2000 ((int64) (POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE) * SECS_PER_DAY)

/* A zone whose offset changes is tabulated for these years. PostgreSQL itself converts the moments outside them. */
#define FIRST_TABULATED_YEAR 1900
#define LAST_TABULATED_YEAR 2100
/* PostgreSQL's conversion from local time assumes that a zone's changes are at least this far apart. */
#define MIN_SECONDS_BETWEEN_CHANGES (2 * SECS_PER_DAY)

/* ---- Time zones ---- */

static int64
start_of_year(int year)
{
	return (int64) (date2j(year, 1, 1) - POSTGRES_EPOCH_JDATE) * SECS_PER_DAY;
}

/*
 * A local time that a change skips or repeats takes the new offset from the
 * moment of the change as the new clock shows it, as in DetermineTimeZoneOffset.
 */
static char *
shifted(const char *argument, pg_tz *zone, bool to_local)
{
	long		offset;
	bool		is_constant = pg_get_timezone_offset(zone, &offset);
	int64		from = start_of_year(is_constant ? 1 : FIRST_TABULATED_YEAR);
	int64		end = start_of_year(is_constant ? 10000 : LAST_TABULATED_YEAR + 1);
	StringInfo	bounds = makeStringInfo();
	StringInfo	offsets = makeStringInfo();

	if (argument == NULL)
		return NULL;
	while (from < end)
	{
		pg_time_t	time = from + SECONDS_TO_2000;
		pg_time_t	change;
		long		next_offset;
		int			is_summer;
		int			found = pg_next_dst_boundary(&time, &offset, &is_summer, &change, &next_offset, &is_summer, zone);
		int64		until = found > 0 ? Min(change - SECONDS_TO_2000, end) : end;

		if (found < 0 || (until < end && until - from < MIN_SECONDS_BETWEEN_CHANGES && bounds->len > 0))
			return NULL;
		appendStringInfo(bounds, INT64_FORMAT ",", to_local ? from : from + offset);
		json_comma(offsets);
		appendStringInfo(offsets, "%ld", to_local ? offset : -offset);
		from = until;
	}
	return psprintf("{\"type\":\"%s\",\"op\":\"shift\",\"arg\":%s,\"bounds\":[%s" INT64_FORMAT "],\"offsets\":[%s]}",
					to_local ? "timestamp" : "timestamptz", argument, bounds->data, end - SECS_PER_DAY, offsets->data);
}

static char *
local_time(const char *instant)
{
	return shifted(instant, session_timezone, true);
}

static char *
instant_of(const char *local)
{
	return shifted(local, session_timezone, false);
}

/* The call's first argument, if that is a constant text; or else an empty one. */
static char *
leading_text(FuncExpr *call)
{
	Const	   *first = linitial(call->args);

	return IsA(first, Const) && first->consttype == TEXTOID && !first->constisnull ? TextDatumGetCString(first->constvalue) : "";
}

/* Any other name may be an abbreviation, which PostgreSQL tries first. */
static char *
at_time_zone(FuncExpr *call, const char *argument, bool to_local)
{
	char	   *name = leading_text(call);
	pg_tz	   *zone = strchr(name, '/') || pg_strcasecmp(name, "UTC") == 0 ? pg_tzset(name) : NULL;

	return zone ? shifted(argument, zone, to_local) : NULL;
}

/* ---- Units ---- */

static char *
cast_to(const char *type, const char *argument)
{
	return argument ? psprintf("{\"type\":\"%s\",\"op\":\"cast\",\"arg\":%s}", type, argument) : NULL;
}

/* A DTK_ constant, or -1. Only extract knows the words that are not units of an interval, such as dow. */
static int
unit_of(FuncExpr *call, bool is_extract)
{
	char	   *text = leading_text(call);
	char	   *word = downcase_identifier(text, strlen(text), false, true);
	int			unit;
	int			kind = DecodeUnits(0, word, &unit);

	if (kind == UNKNOWN_FIELD && is_extract)
		kind = DecodeSpecial(0, word, &unit);
	return kind == UNITS ? unit : -1;
}

static const char *
unit_name(int unit)
{
	switch (unit)
	{
		case DTK_SECOND:
			return "second";
		case DTK_MINUTE:
			return "minute";
		case DTK_HOUR:
			return "hour";
		case DTK_DAY:
			return "day";
		case DTK_DOW:
			return "dow";
		case DTK_ISODOW:
			return "isodow";
		case DTK_DOY:
			return "doy";
		case DTK_WEEK:
			return "week";
		case DTK_MONTH:
			return "month";
		case DTK_QUARTER:
			return "quarter";
		case DTK_YEAR:
			return "year";
	}
	return NULL;
}

static bool
is_within_day(int unit)
{
	return unit == DTK_SECOND || unit == DTK_MINUTE || unit == DTK_HOUR;
}

static char *
truncated(int unit, const char *timestamp)
{
	if (timestamp == NULL || unit_name(unit) == NULL)
		return NULL;
	return psprintf("{\"type\":\"timestamp\",\"op\":\"truncate\",\"unit\":\"%s\",\"arg\":%s}", unit_name(unit), timestamp);
}

/* Within a day, date_trunc keeps the moment's own offset. For longer units it looks the offset up again. */
static char *
truncated_instant(int unit, const char *instant)
{
	char	   *local = local_time(instant);
	char	   *start = truncated(unit, local);

	if (start == NULL || !is_within_day(unit))
		return instant_of(start);
	return psprintf("{\"type\":\"timestamptz\",\"op\":\"-\",\"left\":%s,\"right\":{\"type\":\"int8\",\"op\":\"-\",\"left\":%s,\"right\":%s}}",
					instant, local, start);
}

/* Seconds have a fraction, and a date has no time of day to extract. */
static char *
extracted(FuncExpr *call, const char *argument)
{
	int			unit = unit_of(call, true);

	if (argument == NULL || unit_name(unit) == NULL || unit == DTK_SECOND || (call->funcid == F_EXTRACT_TEXT_DATE && is_within_day(unit)))
		return NULL;
	return cast_to(call->funcresulttype == NUMERICOID ? "numeric" : "float8",
				   psprintf("{\"type\":\"int4\",\"op\":\"extract\",\"part\":\"%s\",\"arg\":%s}", unit_name(unit), argument));
}

char *
time_function_json(FuncExpr *call, const char *argument)
{
	switch (call->funcid)
	{
		case F_DATE_TIMESTAMP:
			return cast_to("date", argument);
		case F_DATE_TIMESTAMPTZ:
			return cast_to("date", local_time(argument));
		case F_TIMESTAMP_DATE:
			return cast_to("timestamp", argument);
		case F_TIMESTAMP_TIMESTAMPTZ:
			return local_time(argument);
		case F_TIMESTAMPTZ_DATE:
			return instant_of(cast_to("timestamp", argument));
		case F_TIMESTAMPTZ_TIMESTAMP:
			return instant_of(argument);
		case F_TIMEZONE_TEXT_TIMESTAMP:
			return at_time_zone(call, argument, false);
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
			return at_time_zone(call, argument, true);
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
			return truncated(unit_of(call, false), argument);
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
			return truncated_instant(unit_of(call, false), argument);
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMP:
			return extracted(call, argument);
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
			return extracted(call, local_time(argument));
	}
	return NULL;
}
