#include "postgres.h"

#include <math.h>

#include "common/string.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "comparison.h"
#include "s3file.h"

static const char *const op_names[] = {
	[OP_LESS] = "<",[OP_LESS_EQUAL] = "<=",[OP_EQUAL] = "=",[OP_GREATER_EQUAL] = ">=",[OP_GREATER] = ">",
	[OP_NOT_EQUAL] = "<>",[OP_PREFIX] = "prefix",[OP_LIKE] = "like",[OP_NOT_LIKE] = "notlike"
};

int
column_index(List *columns, Var *var)
{
	ListCell   *cell;

	foreach(cell, columns)
		if (var->varattno > 0 && ((Column *) lfirst(cell))->slot == var->varattno - 1)
			return foreach_current_index(cell);
	return -1;
}

bool
has_exec_param(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, Param) ? ((Param *) node)->paramkind != PARAM_EXTERN : expression_tree_walker(node, has_exec_param, context);
}

static char *
float_text(double value)
{
	return isnan(value) ? "NaN" : isinf(value) ? (value < 0 ? "-Infinity" : "Infinity") : psprintf("%.17g", value);
}

static char *
integer_text(int64 value)
{
	return psprintf(INT64_FORMAT, value);
}

char *
value_text(Oid type, Datum value)
{
	switch (type)
	{
		case BOOLOID:
			return DatumGetBool(value) ? "t" : "f";
		case INT2OID:
			return integer_text(DatumGetInt16(value));
		case INT4OID:
		case DATEOID:
			return integer_text(DatumGetInt32(value));
		case FLOAT4OID:
			return float_text(DatumGetFloat4(value));
		case FLOAT8OID:
			return float_text(DatumGetFloat8(value));
		case NUMERICOID:
			return DatumGetCString(DirectFunctionCall1(numeric_out, value));
		case TEXTOID:
		case VARCHAROID:
			return TextDatumGetCString(value);
	}
	return integer_text(DatumGetInt64(value));
}

bool
compares_as_utf8(const char *value)
{
	return GetDatabaseEncoding() == PG_UTF8 || pg_is_ascii(value);
}

static void
begin_group(StringInfo json, const char *op)
{
	json_comma(json);
	appendStringInfo(json, "{\"op\":\"%s\",\"args\":[", op);
}

static void
append_plain(StringInfo json, int column, CompareOp op, const char *value)
{
	json_comma(json);
	if (!compares_as_utf8(value))
	{
		appendStringInfoString(json, ALWAYS);
		return;
	}
	appendStringInfo(json, "{\"op\":\"%s\",\"column\":%d", op_names[op], column);
	json_text(json, op == OP_LIKE || op == OP_NOT_LIKE ? "pattern" : "value", value);
	appendStringInfoChar(json, '}');
}

static void
append_range(StringInfo json, int column, ValueRange range)
{
	if (range.low == range.high)
	{
		append_plain(json, column, OP_EQUAL, integer_text(range.low));
		return;
	}
	begin_group(json, "and");
	if (range.low != NO_LOW)
		append_plain(json, column, OP_GREATER_EQUAL, integer_text(range.low));
	if (range.high != NO_HIGH)
		append_plain(json, column, OP_LESS_EQUAL, integer_text(range.high));
	appendStringInfoString(json, "]}");
}

/* ---- LIKE ---- */

/* What every match of a pattern begins with. `*rest` is set to the pattern from its first wildcard on. */
static char *
literal_prefix(const char *pattern, const char **rest)
{
	StringInfoData prefix;

	initStringInfo(&prefix);
	for (; *pattern != '\0' && *pattern != '%' && *pattern != '_'; pattern++)
	{
		if (*pattern == '\\')
			pattern++;
		appendStringInfoChar(&prefix, *pattern);
	}
	*rest = pattern;
	return prefix.data;
}

/* PostgreSQL refuses such a pattern, if a row gets as far as its end. */
static bool
ends_in_escape(const char *pattern)
{
	for (; *pattern != '\0'; pattern++)
		if (*pattern == '\\' && *++pattern == '\0')
			return true;
	return false;
}

/* A prefix goes beside the pattern, since statistics can rule a prefix out. */
static void
append_like(StringInfo json, int column, CompareOp op, const char *pattern)
{
	begin_group(json, "and");
	if (!ends_in_escape(pattern))
	{
		const char *rest;
		char	   *prefix = literal_prefix(pattern, &rest);
		bool		has_prefix = op == OP_LIKE && *prefix != '\0';
		/* Without an encoding, `_` stands for a byte, and to the sidecar it stands for a character. */
		bool		counts_bytes = GetDatabaseEncoding() == PG_SQL_ASCII && strchr(rest, '_') != NULL;

		if (*rest == '\0')
			append_plain(json, column, op == OP_LIKE ? OP_EQUAL : OP_NOT_EQUAL, prefix);
		else if (has_prefix)
			append_plain(json, column, OP_PREFIX, prefix);
		if (*rest != '\0' && !counts_bytes && !(has_prefix && strcmp(rest, "%") == 0))
			append_plain(json, column, op, pattern);
	}
	appendStringInfoString(json, "]}");
}

/* ---- Values and lists ---- */

void
append_comparison(StringInfo json, Comparison *comparison, Oid type, Datum value)
{
	Operand    *operand = &comparison->operand;
	int			column = comparison->column;

	if (comparison->op == OP_LIKE || comparison->op == OP_NOT_LIKE)
		append_like(json, column, comparison->op, TextDatumGetCString(value));
	else if (!needs_conversion(operand, type))
		append_plain(json, column, comparison->op, value_text(type, value));
	else if (comparison->op != OP_NOT_EQUAL)
		append_range(json, column, column_range(operand, comparison->op, type, value));
	else
	{
		begin_group(json, "or");
		append_range(json, column, column_range(operand, OP_LESS, type, value));
		append_range(json, column, column_range(operand, OP_GREATER, type, value));
		appendStringInfoString(json, "]}");
	}
}

/* Adds the column's one value that equals `value`, if it has any. False if it may have several. */
static bool
append_equal_value(StringInfo json, Operand *operand, Oid type, Datum value)
{
	char	   *text;

	if (needs_conversion(operand, type))
	{
		ValueRange	range = column_range(operand, OP_EQUAL, type, value);

		if (range.low != range.high)
			return range.low > range.high;
		text = integer_text(range.low);
	}
	else
		text = value_text(type, value);
	json_comma(json);
	escape_json(json, text);
	return compares_as_utf8(text);
}

bool
append_set(StringInfo json, Comparison *comparison, ArrayType *array)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	int			start = json->len;
	Datum		element;
	bool		isnull;

	appendStringInfo(json, "{\"op\":\"in\",\"column\":%d,\"values\":[", comparison->column);
	while (array_iterate(iterator, &element, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull && !append_equal_value(json, &comparison->operand, ARR_ELEMTYPE(array), element))
		{
			json->data[json->len = start] = '\0';
			return false;
		}
	}
	appendStringInfoString(json, "]}");
	return true;
}

/* Leaving out a NULL element changes nothing for ANY, and only weakens ALL. */
void
append_array_comparison(StringInfo json, Comparison *comparison, bool for_any, ArrayType *array)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum		element;
	bool		isnull;

	begin_group(json, for_any ? "or" : "and");
	while (array_iterate(iterator, &element, &isnull))
	{
		CHECK_FOR_INTERRUPTS();
		if (!isnull)
			append_comparison(json, comparison, ARR_ELEMTYPE(array), element);
	}
	appendStringInfoString(json, "]}");
}
