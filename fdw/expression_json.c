/* Writes the nodes of an expression of src/rows/query.ts. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/json.h"

#include "comparison.h"
#include "constant.h"
#include "translation.h"

const char *
type_name(Oid type)
{
	static const struct
	{
		Oid			type;
		const char *name;
	}			names[] = {
		{BOOLOID, "bool"}, {INT2OID, "int2"}, {INT4OID, "int4"}, {INT8OID, "int8"}, {FLOAT4OID, "float4"}, {FLOAT8OID, "float8"},
		{NUMERICOID, "numeric"}, {DATEOID, "date"}, {TIMESTAMPOID, "timestamp"}, {TIMESTAMPTZOID, "timestamptz"},
		{TEXTOID, "text"}, {VARCHAROID, "text"}, {TIMEOID, "time"}, {UUIDOID, "uuid"}, {BYTEAOID, "bytea"}
	};

	for (int i = 0; i < lengthof(names); i++)
		if (names[i].type == type && takes_binary(type))
			return names[i].name;
	return NULL;
}

char *
quoted(const char *text)
{
	StringInfo	json = makeStringInfo();

	if (text == NULL)
		return NULL;
	escape_json(json, text);
	return json->data;
}

char *
unary(Oid type, const char *op, const char *key, const char *value)
{
	return value ? psprintf("{\"type\":\"%s\",\"op\":\"%s\",\"%s\":%s}", type_name(type), op, key, value) : NULL;
}

char *
binary(Oid type, const char *op, const char *key, const char *value, const char *second_key, const char *second)
{
	return value && second ? unary(type, op, key, psprintf("%s,\"%s\":%s", value, second_key, second)) : NULL;
}

char *
array_of(List *elements)
{
	StringInfo	json = makeStringInfo();
	ListCell   *cell;

	appendStringInfoChar(json, '[');
	foreach(cell, elements)
	{
		if (lfirst(cell) == NULL || json->len > MAX_EXPRESSION_BYTES)
			return NULL;
		json_comma(json);
		appendStringInfoString(json, lfirst(cell));
	}
	appendStringInfoChar(json, ']');
	return json->data;
}

char *
negated_if(bool is_negated, char *condition)
{
	return is_negated ? unary(BOOLOID, "not", "arg", condition) : condition;
}

/* ---- Constants ---- */

/* While planning, a value that is not known yet is taken for NULL. */
Const *
value_of(Expr *expr, Translation translation)
{
	if (IsA(expr, Const))
		return (Const *) expr;
	if (!is_same_for_all_rows(expr))
		return NULL;
	if (translation.request == NULL)
		return makeNullConst(exprType((Node *) expr), -1, InvalidOid);
	if (translation.request->is_spooled && has_exec_param((Node *) expr, NULL))
		return NULL;
	return evaluate_early(expr, translation.request->node);
}

char *
constant_json(Oid type, Const *value)
{
	if (value == NULL)
		return NULL;
	return unary(type, "constant", "value", value->constisnull ? "null" : quoted(constant_text(type, value->constvalue)));
}
