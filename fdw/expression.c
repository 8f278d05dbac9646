/*
 * Each function here returns an expression's JSON, or NULL if the sidecar could
 * not give exactly PostgreSQL's result. Planning runs the same translation
 * without a request, so what is planned and what is sent cannot disagree.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "comparison.h"
#include "constant.h"
#include "expression.h"
#include "expression_time.h"

/* The sidecar walks an expression by recursion, and gives each of its nodes a vector. */
#define MAX_EXPRESSION_DEPTH 32
#define MAX_EXPRESSION_BYTES (256 * 1024)

typedef struct Translation
{
	/* NULL while planning. */
	ScanRequest *request;
	/* What a CaseTestExpr stands for, in the arms of CASE x WHEN. */
	Expr	   *case_value;
	int			depth;
} Translation;

static char *translate(Expr *expr, Translation outer);

/* ---- Writing JSON ---- */

static const char *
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

static char *
quoted(const char *text)
{
	StringInfo	json = makeStringInfo();

	if (text == NULL)
		return NULL;
	escape_json(json, text);
	return json->data;
}

/* These three pass a NULL on, so that their callers need not test each part. */
static char *
unary(Oid type, const char *op, const char *key, const char *value)
{
	return value ? psprintf("{\"type\":\"%s\",\"op\":\"%s\",\"%s\":%s}", type_name(type), op, key, value) : NULL;
}

static char *
binary(Oid type, const char *op, const char *key, const char *value, const char *second_key, const char *second)
{
	return value && second ? unary(type, op, key, psprintf("%s,\"%s\":%s", value, second_key, second)) : NULL;
}

static char *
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

static char *
negated_if(bool is_negated, char *condition)
{
	return is_negated ? unary(BOOLOID, "not", "arg", condition) : condition;
}

/* ---- Values ---- */

static Oid
family_of_expr(void *expr)
{
	return family_of(exprType(expr));
}

/* While planning, a value that is not known yet is taken for NULL. */
static Const *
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

static char *
constant_json(Oid type, Const *value)
{
	if (value == NULL)
		return NULL;
	return unary(type, "constant", "value", value->constisnull ? "null" : quoted(constant_text(type, value->constvalue)));
}

static char *
column_json(Var *var, Translation translation)
{
	int			index = translation.request ? column_index(translation.request->columns, var) : 0;

	if (index < 0 || var->varattno <= 0 || var->varlevelsup > 0)
		return NULL;
	return unary(var->vartype, "column", "column", psprintf("%d", index));
}

static char *
translate_all(List *exprs, Translation translation)
{
	List	   *parts = NIL;
	ListCell   *cell;

	foreach(cell, exprs)
		parts = lappend(parts, translate(lfirst(cell), translation));
	return array_of(parts);
}

/* ---- Operators ---- */

static bool
is_temporal(Oid family)
{
	return family == DATEOID || family == TIMESTAMPOID || family == TIMESTAMPTZOID;
}

/* PostgreSQL compares a date with a timestamp, and either with a timestamptz, by converting it to the other's type. */
static Expr *
converted_to_compare(Expr *expr, Oid other)
{
	Oid			type = exprType((Node *) expr);
	Oid			cast = InvalidOid;

	if (type == DATEOID && other == TIMESTAMPOID)
		cast = F_TIMESTAMP_DATE;
	else if (type != other && other == TIMESTAMPTZOID)
		cast = type == DATEOID ? F_TIMESTAMPTZ_DATE : F_TIMESTAMPTZ_TIMESTAMP;
	return OidIsValid(cast) ? (Expr *) makeFuncExpr(cast, other, list_make1(expr), InvalidOid, InvalidOid, COERCE_IMPLICIT_CAST) : expr;
}

static bool
equals_by_bytes(Oid collation)
{
	return OidIsValid(collation) && get_collation_isdeterministic(collation);
}

bool
is_known_order(Oid type, Oid collation)
{
	return type_name(type) && OidIsValid(family_of(type)) &&
		(family_of(type) != TEXTOID || (OidIsValid(collation) && collates_by_bytes(collation)));
}

/* The name of one of PostgreSQL's own operators. For the types that we know, the name says what it does. */
static const char *
built_in_name(Oid operator)
{
	return operator < FirstGenbkiObjectId ? get_opname(operator) : "";
}

static bool
is_one_of(const char *name, const char *names)
{
	return strstr(names, psprintf(" %s ", name)) != NULL;
}

static char *
comparison_json(const char *op, Expr *left, Expr *right, Oid collation, Translation translation)
{
	Oid			family = family_of_expr(left);
	Oid			other = family_of_expr(right);

	if (is_temporal(family) && is_temporal(other))
	{
		left = converted_to_compare(left, other);
		right = converted_to_compare(right, family);
	}
	else if (!OidIsValid(family) || family != other)
		return NULL;
	if (family == TEXTOID && !(is_one_of(op, " = <> ") ? equals_by_bytes(collation) : is_known_order(family, collation)))
		return NULL;
	return binary(BOOLOID, op, "left", translate(left, translation), "right", translate(right, translation));
}

static bool
is_known_arithmetic(const char *op, Oid left, Oid right)
{
	if (left == DATEOID || right == DATEOID)
		return is_one_of(op, " + - ") && (left == right || left == INT8OID || right == INT8OID);
	return left == right && ((left == INT8OID && is_one_of(op, " + - * / % ")) || (left == FLOAT8OID && is_one_of(op, " + - * / ")) ||
							 (left == NUMERICOID && is_one_of(op, " + - * ")));
}

/* A pattern that ends in a lone backslash may raise an error. In any other encoding than UTF-8, `_` matches one byte. */
static bool
is_known_pattern(const char *pattern)
{
	for (; *pattern != '\0'; pattern++)
		if (*pattern == '\\' ? *++pattern == '\0' : *pattern == '_' && GetDatabaseEncoding() != PG_UTF8)
			return false;
	return true;
}

static char *
like_json(OpExpr *like, Translation translation)
{
	Const	   *value = value_of(lsecond(like->args), translation);
	char	   *pattern = value && !value->constisnull ? constant_text(TEXTOID, value->constvalue) : NULL;
	char	   *text = translate(linitial(like->args), translation);

	if (text == NULL || value == NULL || !equals_by_bytes(like->inputcollid))
		return NULL;
	if (value->constisnull)
		return binary(BOOLOID, "=", "left", text, "right", constant_json(TEXTOID, value));
	return pattern && is_known_pattern(pattern) ? binary(BOOLOID, "like", "arg", text, "pattern", quoted(pattern)) : NULL;
}

static char *
operator_json(OpExpr *expr, Translation translation)
{
	const char *op = built_in_name(expr->opno);
	Oid			function = get_opcode(expr->opno);
	Oid			type = expr->opresulttype;
	Expr	   *left = linitial(expr->args);
	Expr	   *right = llast(expr->args);

	/* Unlike 0 - x, multiplying negates a float's zero too. */
	if (list_length(expr->args) == 1)
		return strcmp(op, "-") != 0 || !is_known_arithmetic("*", family_of(type), family_of_expr(left)) ? NULL :
			binary(type, "*", "left", translate(left, translation), "right", unary(type, "constant", "value", "\"-1\""));
	if (function == F_TEXTLIKE || function == F_TEXTNLIKE)
		return negated_if(function == F_TEXTNLIKE, like_json(expr, translation));
	if (is_one_of(op, " = <> < <= > >= "))
		return comparison_json(op, left, right, expr->inputcollid, translation);
	if (is_known_arithmetic(op, family_of_expr(left), family_of_expr(right)))
		return binary(type, op, "left", translate(left, translation), "right", translate(right, translation));
	return NULL;
}

/* `x IN (1, NULL)` is `x IN (1) OR NULL`, and NOT IN is its negation. */
static char *
list_json(ScalarArrayOpExpr *test, Translation translation)
{
	Expr	   *operand = linitial(test->args);
	Oid			family = family_of_expr(operand);
	Oid			element_type = get_element_type(exprType(lsecond(test->args)));
	Const	   *array = value_of(lsecond(test->args), translation);
	char	   *json = translate(operand, translation);
	List	   *values = NIL;
	bool		has_null;

	if (json == NULL || array == NULL || strcmp(built_in_name(test->opno), test->useOr ? "=" : "<>") != 0 ||
		!OidIsValid(family) || family != family_of(element_type) || (family == TEXTOID && !equals_by_bytes(test->inputcollid)))
		return NULL;

	has_null = array->constisnull;
	if (!array->constisnull)
	{
		ArrayIterator elements = array_create_iterator(DatumGetArrayTypeP(array->constvalue), 0, NULL);
		Datum		element;
		bool		isnull;

		while (array_iterate(elements, &element, &isnull))
			if (isnull)
				has_null = true;
			else
				values = lappend(values, quoted(constant_text(element_type, element)));
	}
	/* With no values the operand is still evaluated, since it may have an error to raise. */
	if (values == NIL)
		json = unary(BOOLOID, "and", "args", array_of(list_make2(unary(BOOLOID, "null", "arg", json), unary(BOOLOID, "constant", "value", "\"f\""))));
	else
		json = binary(BOOLOID, "in", "arg", json, "values", array_of(values));
	if (has_null)
		json = unary(BOOLOID, "or", "args", array_of(list_make2(json, unary(BOOLOID, "constant", "value", "null"))));
	return negated_if(!test->useOr, json);
}

/* ---- Other expressions ---- */

static char *
function_json(FuncExpr *call, Translation translation)
{
	char	   *argument = call->args != NIL && call->funcid < FirstGenbkiObjectId ? translate(llast(call->args), translation) : NULL;

	if (argument == NULL)
		return NULL;
	switch (call->funcid)
	{
		case F_INT2_INT4:
		case F_INT2_INT8:
		case F_INT4_BOOL:
		case F_INT4_INT2:
		case F_INT4_INT8:
		case F_INT8_INT2:
		case F_INT8_INT4:
		case F_NUMERIC_INT2:
		case F_NUMERIC_INT4:
		case F_NUMERIC_INT8:
		case F_FLOAT8_INT2:
		case F_FLOAT8_INT4:
		case F_FLOAT8_INT8:
		case F_FLOAT8_FLOAT4:
			return unary(call->funcresulttype, "cast", "arg", argument);
	}
	return time_function_json(call, argument);
}

static char *
case_json(CaseExpr *expr, Translation translation)
{
	Translation in_condition = translation;
	List	   *arms = NIL;
	ListCell   *cell;

	if (expr->arg)
		in_condition.case_value = expr->arg;
	foreach(cell, expr->args)
	{
		char	   *when = translate(lfirst_node(CaseWhen, cell)->expr, in_condition);
		char	   *result = translate(lfirst_node(CaseWhen, cell)->result, translation);

		if (when == NULL || result == NULL)
			return NULL;
		arms = lappend(arms, psprintf("{\"when\":%s,\"result\":%s}", when, result));
	}
	return binary(expr->casetype, "case", "arms", array_of(arms), "otherwise", translate(expr->defresult, translation));
}

static char *
null_if_json(NullIfExpr *expr, Translation translation)
{
	char	   *equal = comparison_json("=", linitial(expr->args), lsecond(expr->args), expr->inputcollid, translation);

	if (equal == NULL || strcmp(built_in_name(expr->opno), "=") != 0)
		return NULL;
	return binary(expr->opresulttype, "case", "arms",
				  psprintf("[{\"when\":%s,\"result\":%s}]", equal, unary(expr->opresulttype, "constant", "value", "null")),
				  "otherwise", translate(linitial(expr->args), translation));
}

static char *
boolean_test_json(BooleanTest *test, Translation translation)
{
	BoolTestType kind = test->booltesttype;
	char	   *value = negated_if(kind == IS_FALSE || kind == IS_NOT_FALSE, translate(test->arg, translation));

	if (kind == IS_UNKNOWN || kind == IS_NOT_UNKNOWN)
		return negated_if(kind == IS_NOT_UNKNOWN, unary(BOOLOID, "null", "arg", value));
	return negated_if(kind == IS_NOT_TRUE || kind == IS_NOT_FALSE,
					  unary(BOOLOID, "coalesce", "args", array_of(list_make2(value, unary(BOOLOID, "constant", "value", "\"f\"")))));
}

static char *
node_json(Expr *expr, Translation translation)
{
	/* Parameters are evaluated before the download, but a subquery in an arm that no row takes must not be run. */
	if ((IsA(expr, CaseExpr) || IsA(expr, CoalesceExpr)) && has_exec_param((Node *) expr, NULL))
		return NULL;
	switch (nodeTag(expr))
	{
		case T_RelabelType:
			return family_of_expr(expr) == family_of_expr(((RelabelType *) expr)->arg) ? translate(((RelabelType *) expr)->arg, translation) : NULL;
		case T_OpExpr:
			return operator_json((OpExpr *) expr, translation);
		case T_ScalarArrayOpExpr:
			return list_json((ScalarArrayOpExpr *) expr, translation);
		case T_FuncExpr:
			return function_json((FuncExpr *) expr, translation);
		case T_BoolExpr:
			if (is_notclause(expr))
				return negated_if(true, translate(get_notclausearg(expr), translation));
			return unary(BOOLOID, is_andclause(expr) ? "and" : "or", "args", translate_all(((BoolExpr *) expr)->args, translation));
		case T_NullTest:
			return negated_if(((NullTest *) expr)->nulltesttype == IS_NOT_NULL,
							  unary(BOOLOID, "null", "arg", translate(((NullTest *) expr)->arg, translation)));
		case T_BooleanTest:
			return boolean_test_json((BooleanTest *) expr, translation);
		case T_CaseExpr:
			return case_json((CaseExpr *) expr, translation);
		case T_CaseTestExpr:
			return translation.case_value ? translate(translation.case_value, translation) : NULL;
		case T_CoalesceExpr:
			return unary(exprType((Node *) expr), "coalesce", "args", translate_all(((CoalesceExpr *) expr)->args, translation));
		case T_NullIfExpr:
			return null_if_json((NullIfExpr *) expr, translation);
		default:
			return NULL;
	}
}

static char *
translate(Expr *expr, Translation outer)
{
	Translation inner = {outer.request, outer.case_value, outer.depth + 1};
	Oid			type = exprType((Node *) expr);
	char	   *json;

	CHECK_FOR_INTERRUPTS();
	if (type_name(type) == NULL || inner.depth > MAX_EXPRESSION_DEPTH)
		return NULL;
	if (IsA(expr, Var))
		return column_json((Var *) expr, inner);
	if (!OidIsValid(family_of(type)))
		return NULL;
	json = is_same_for_all_rows(expr) ? constant_json(type, value_of(expr, inner)) : node_json(expr, inner);
	return json && strlen(json) <= MAX_EXPRESSION_BYTES ? json : NULL;
}

char *
expression_json(Expr *expr, ScanRequest *request)
{
	return translate(expr, (Translation) {.request = request});
}

bool
is_known_expression(Expr *expr)
{
	return expression_json(expr, NULL) != NULL;
}

void
append_not_null(StringInfo json, ScanRequest *request)
{
	List	   *indexes = NIL;
	ListCell   *cell;

	foreach(cell, request->columns)
		if (((Column *) lfirst(cell))->not_null && ((Column *) lfirst(cell))->slot >= 0)
			indexes = lappend(indexes, psprintf("%d", foreach_current_index(cell)));
	json_literal(json, "notNull", array_of(indexes));
}
