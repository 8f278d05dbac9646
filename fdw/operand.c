/*
 * The sidecar compares a column only with values of the column's own type. So a
 * comparison through casts, or across date, timestamp and timestamptz, is turned
 * into a range of the column's values, by undoing one conversion after another.
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "mb/pg_wchar.h"
#include "nodes/nodeFuncs.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/fmgroids.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "operand.h"

/* A value beyond this is not converted, so that the arithmetic here cannot overflow. */
#define LARGEST_CONVERTED (INT64CONST(1) << 62)
/* Below this, a float8 holds every integer exactly. */
#define LARGEST_EXACT_FLOAT (INT64CONST(1) << 53)
/* A zone's offset may be as much as a week either way, so no change further off than this matters to a moment. */
#define ZONE_WINDOW_SECONDS (15 * SECS_PER_DAY)

static const ValueRange ANY_VALUE = {NO_LOW, NO_HIGH};

/* ---- Parsing ---- */

Oid
family_of(Oid type)
{
	switch (type)
	{
		case INT2OID:
		case INT4OID:
		case INT8OID:
			return INT8OID;
		case FLOAT4OID:
		case FLOAT8OID:
			return FLOAT8OID;
		case TEXTOID:
		case VARCHAROID:
			return GetDatabaseEncoding() == PG_UTF8 || pg_database_encoding_max_length() == 1 ? TEXTOID : InvalidOid;
		case BOOLOID:
		case NUMERICOID:
		case DATEOID:
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return type;
	}
	return InvalidOid;
}

/* A date converts to a timestamp, and that to a timestamptz. 0 for any other family. */
static int
temporal_rank(Oid family)
{
	return family == DATEOID ? 1 : family == TIMESTAMPOID ? 2 : family == TIMESTAMPTZOID ? 3 : 0;
}

bool
is_widening_cast(Oid function)
{
	switch (function)
	{
		case F_INT4_INT2:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_FLOAT4:
			return true;
	}
	return false;
}

/* The argument of a cast that can be undone, or NULL. A narrowing cast is none, since it may have an error to raise. */
static Node *
argument_of_cast(Node *expr)
{
	if (IsA(expr, RelabelType))
	{
		Node	   *argument = (Node *) ((RelabelType *) expr)->arg;

		return family_of(exprType(argument)) == family_of(exprType(expr)) ? argument : NULL;
	}
	if (IsA(expr, CoerceViaIO))
	{
		Node	   *argument = (Node *) ((CoerceViaIO *) expr)->arg;

		return family_of(exprType(argument)) == INT8OID && family_of(exprType(expr)) == TEXTOID ? argument : NULL;
	}
	if (IsA(expr, FuncExpr) && is_widening_cast(((FuncExpr *) expr)->funcid))
		return linitial(((FuncExpr *) expr)->args);
	switch (IsA(expr, FuncExpr) ? ((FuncExpr *) expr)->funcid : InvalidOid)
	{
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
			return linitial(((FuncExpr *) expr)->args);
	}
	return NULL;
}

/* A date and a timestamptz convert to each other by way of a timestamp. */
static void
add_outer_family(Operand *operand, Oid family)
{
	Oid			inner = operand->families == NIL ? InvalidOid : linitial_oid(operand->families);

	if ((family == DATEOID && inner == TIMESTAMPTZOID) || (family == TIMESTAMPTZOID && inner == DATEOID))
		operand->families = lcons_oid(TIMESTAMPOID, operand->families);
	if (family != inner)
		operand->families = lcons_oid(family, operand->families);
}

bool
parse_operand(Operand *operand, Node *expr)
{
	List	   *types = NIL;
	ListCell   *cell;

	for (; expr != NULL && !IsA(expr, Var); expr = argument_of_cast(expr))
		types = lcons_oid(exprType(expr), types);
	if (expr == NULL || ((Var *) expr)->varattno <= 0)
		return false;
	*operand = (Operand) {.var = (Var *) expr};
	types = lcons_oid(exprType(expr), types);
	foreach(cell, types)
	{
		if (!OidIsValid(family_of(lfirst_oid(cell))))
			return false;
		add_outer_family(operand, family_of(lfirst_oid(cell)));
	}
	return true;
}

bool
compare_with_type(Operand *operand, Oid type)
{
	Oid			family = linitial_oid(operand->families);

	if (temporal_rank(family) == 0 || temporal_rank(type) == 0)
		return family == family_of(type);
	/* PostgreSQL converts the side of the lower rank. */
	if (temporal_rank(type) > temporal_rank(family))
		add_outer_family(operand, type);
	return true;
}

bool
needs_conversion(Operand *operand, Oid type)
{
	return list_length(operand->families) > 1 || linitial_oid(operand->families) != family_of(type);
}

/* ---- Converting values ---- */

static int64
divide_down(int64 dividend, int64 divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static bool
is_convertible(int64 value, int64 unit)
{
	return value > -LARGEST_CONVERTED / unit && value < LARGEST_CONVERTED / unit;
}

/* The days or microseconds of a date or a timestamp, once it is converted to `family`. */
static bool
moment_in(Oid family, Oid type, Datum value, int64 *moment)
{
	int			overflow = 0;

	*moment = type == DATEOID ? DatumGetDateADT(value) : DatumGetInt64(value);
	if (!is_convertible(*moment, type == DATEOID ? USECS_PER_DAY : 1))
		return false;
	if (type == DATEOID && family != DATEOID)
		*moment *= USECS_PER_DAY;
	if (type != TIMESTAMPTZOID && family == TIMESTAMPTZOID)
		*moment = timestamp2timestamptz_opt_overflow(*moment, &overflow);
	return overflow == 0;
}

/* The greatest whole value that is not above `value`, and the least that is not below it. */
static bool
round_both_ways(Oid family, Oid type, Datum value, int64 *down, int64 *up)
{
	if (family == NUMERICOID)
	{
		if (!(fabs(DatumGetFloat8(DirectFunctionCall1(numeric_float8_no_overflow, value))) < LARGEST_CONVERTED))
			return false;
		*down = DatumGetInt64(DirectFunctionCall1(numeric_int8, DirectFunctionCall1(numeric_floor, value)));
		*up = DatumGetInt64(DirectFunctionCall1(numeric_int8, DirectFunctionCall1(numeric_ceil, value)));
		return true;
	}
	if (family == FLOAT8OID)
	{
		double		number = type == FLOAT4OID ? DatumGetFloat4(value) : DatumGetFloat8(value);

		if (!(fabs(number) < LARGEST_EXACT_FLOAT))
			return false;
		*down = (int64) floor(number);
		*up = (int64) ceil(number);
		return true;
	}
	if (family == TEXTOID)
	{
		/* Only equality gets here. Text that is no integer equals none, so any range will do for it. */
		*down = *up = strtoi64(TextDatumGetCString(value), NULL, 10);
		return is_convertible(*down, 1);
	}
	if (!moment_in(family, type, value, down))
		return false;
	*up = *down;
	return true;
}

/* The least and the greatest offset from UTC, in microseconds, that the session's zone has near a moment. */
static ValueRange
offsets_near(int64 moment)
{
	pg_time_t	time = timestamptz_to_time_t(moment) - ZONE_WINDOW_SECONDS;
	pg_time_t	end = time + 2 * ZONE_WINDOW_SECONDS;
	ValueRange	offsets = {PG_INT64_MAX, PG_INT64_MIN};
	int			found;

	do
	{
		long		offset;
		long		next_offset;
		int			is_summer;
		pg_time_t	change;

		found = pg_next_dst_boundary(&time, &offset, &is_summer, &change, &next_offset, &is_summer, session_timezone);
		if (found < 0)
			return (ValueRange) {-ZONE_WINDOW_SECONDS * USECS_PER_SEC, ZONE_WINDOW_SECONDS * USECS_PER_SEC};
		offsets.low = Min(offsets.low, offset * USECS_PER_SEC);
		offsets.high = Max(offsets.high, offset * USECS_PER_SEC);
		if (found)
			time = change;
	} while (found && time <= end);
	return offsets;
}

/* Given one end of a range of `outer` values, that end of the `inner` values that convert into the range. */
static int64
undo_conversion(int64 end, bool is_low, Oid outer, Oid inner)
{
	if (end == NO_LOW || end == NO_HIGH || inner == INT8OID)
		return end;
	if (inner == DATEOID)
		return is_low ? -divide_down(-end, USECS_PER_DAY) : divide_down(end, USECS_PER_DAY);
	if (outer == DATEOID)
		return is_low ? end * USECS_PER_DAY : (end + 1) * USECS_PER_DAY - 1;
	/* Where clocks change, these two conversions do not keep order. */
	if (outer == TIMESTAMPTZOID)
		return end + (is_low ? offsets_near(end).low : offsets_near(end).high);
	return end - (is_low ? offsets_near(end).high : offsets_near(end).low);
}

ValueRange
column_range(Operand *operand, int strategy, Oid type, Datum value)
{
	ValueRange	range = ANY_VALUE;
	int64		down;
	int64		up;

	if (!round_both_ways(linitial_oid(operand->families), type, value, &down, &up))
		return ANY_VALUE;
	if (strategy >= BTEqualStrategyNumber)
		range.low = strategy == BTGreaterStrategyNumber ? down + 1 : up;
	if (strategy <= BTEqualStrategyNumber)
		range.high = strategy == BTLessStrategyNumber ? up - 1 : down;
	for (int i = 1; i < list_length(operand->families); i++)
	{
		Oid			outer = list_nth_oid(operand->families, i - 1);
		Oid			inner = list_nth_oid(operand->families, i);

		range = (ValueRange) {undo_conversion(range.low, true, outer, inner), undo_conversion(range.high, false, outer, inner)};
	}
	return range;
}
