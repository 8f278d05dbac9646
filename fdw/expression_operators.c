/* Translates comparisons, arithmetic, LIKE, IN and NULLIF. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "comparison.h"
#include "constant.h"
#include "translation.h"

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
	return binary(BOOLOID, op, "left", translated(left, translation), "right", translated(right, translation));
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
	char	   *text = translated(linitial(like->args), translation);

	if (text == NULL || value == NULL || !equals_by_bytes(like->inputcollid))
		return NULL;
	if (value->constisnull)
		return binary(BOOLOID, "=", "left", text, "right", constant_json(TEXTOID, value));
	return pattern && is_known_pattern(pattern) ? binary(BOOLOID, "like", "arg", text, "pattern", quoted(pattern)) : NULL;
}

char *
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
			binary(type, "*", "left", translated(left, translation), "right", unary(type, "constant", "value", "\"-1\""));
	if (function == F_TEXTLIKE || function == F_TEXTNLIKE)
		return negated_if(function == F_TEXTNLIKE, like_json(expr, translation));
	if (is_one_of(op, " = <> < <= > >= "))
		return comparison_json(op, left, right, expr->inputcollid, translation);
	if (is_known_arithmetic(op, family_of_expr(left), family_of_expr(right)))
		return binary(type, op, "left", translated(left, translation), "right", translated(right, translation));
	return NULL;
}

/* `x IN (1, NULL)` is `x IN (1) OR NULL`, and NOT IN is its negation. */
char *
list_json(ScalarArrayOpExpr *test, Translation translation)
{
	Expr	   *operand = linitial(test->args);
	Oid			family = family_of_expr(operand);
	Oid			element_type = get_element_type(exprType(lsecond(test->args)));
	Const	   *array = value_of(lsecond(test->args), translation);
	char	   *json = translated(operand, translation);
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

char *
null_if_json(NullIfExpr *expr, Translation translation)
{
	char	   *equal = comparison_json("=", linitial(expr->args), lsecond(expr->args), expr->inputcollid, translation);

	if (equal == NULL || strcmp(built_in_name(expr->opno), "=") != 0)
		return NULL;
	return binary(expr->opresulttype, "case", "arms",
				  psprintf("[{\"when\":%s,\"result\":%s}]", equal, unary(expr->opresulttype, "constant", "value", "null")),
				  "otherwise", translated(linitial(expr->args), translation));
}
