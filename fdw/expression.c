/*
 * Each function here returns an expression's JSON, or NULL if the sidecar could
 * not give exactly PostgreSQL's result. Planning runs the same translation
 * without a request, so what is planned and what is sent cannot disagree.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/fmgroids.h"

#include "comparison.h"
#include "constant.h"
#include "translation.h"

/* The sidecar walks an expression by recursion, and gives each of its nodes a vector. */
#define MAX_EXPRESSION_DEPTH 32

/* ---- Values ---- */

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
		parts = lappend(parts, translated(lfirst(cell), translation));
	return array_of(parts);
}

/* ---- Other expressions ---- */

static bool
is_known_cast(Oid function)
{
	switch (function)
	{
		case F_FLOAT8_NUMERIC:
		case F_INT2_INT4:
		case F_INT2_INT8:
		case F_INT4_BOOL:
		case F_INT4_INT8:
			return true;
	}
	return is_widening_cast(function);
}

static char *
function_json(FuncExpr *call, Translation translation)
{
	char	   *argument = call->args != NIL && call->funcid < FirstGenbkiObjectId ? translated(llast(call->args), translation) : NULL;

	if (argument == NULL)
		return NULL;
	return is_known_cast(call->funcid) ? unary(call->funcresulttype, "cast", "arg", argument) : time_function_json(call, argument);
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
		char	   *when = translated(lfirst_node(CaseWhen, cell)->expr, in_condition);
		char	   *result = translated(lfirst_node(CaseWhen, cell)->result, translation);

		if (when == NULL || result == NULL)
			return NULL;
		arms = lappend(arms, psprintf("{\"when\":%s,\"result\":%s}", when, result));
	}
	return binary(expr->casetype, "case", "arms", array_of(arms), "otherwise", translated(expr->defresult, translation));
}

static char *
boolean_test_json(BooleanTest *test, Translation translation)
{
	BoolTestType kind = test->booltesttype;
	char	   *value = negated_if(kind == IS_FALSE || kind == IS_NOT_FALSE, translated(test->arg, translation));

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
			return family_of_expr(expr) == family_of_expr(((RelabelType *) expr)->arg) ? translated(((RelabelType *) expr)->arg, translation) : NULL;
		case T_OpExpr:
			return operator_json((OpExpr *) expr, translation);
		case T_ScalarArrayOpExpr:
			return list_json((ScalarArrayOpExpr *) expr, translation);
		case T_FuncExpr:
			return function_json((FuncExpr *) expr, translation);
		case T_BoolExpr:
			if (is_notclause(expr))
				return negated_if(true, translated(get_notclausearg(expr), translation));
			return unary(BOOLOID, is_andclause(expr) ? "and" : "or", "args", translate_all(((BoolExpr *) expr)->args, translation));
		case T_NullTest:
			return negated_if(((NullTest *) expr)->nulltesttype == IS_NOT_NULL,
							  unary(BOOLOID, "null", "arg", translated(((NullTest *) expr)->arg, translation)));
		case T_BooleanTest:
			return boolean_test_json((BooleanTest *) expr, translation);
		case T_CaseExpr:
			return case_json((CaseExpr *) expr, translation);
		case T_CaseTestExpr:
			return translation.case_value ? translated(translation.case_value, translation) : NULL;
		case T_CoalesceExpr:
			return unary(exprType((Node *) expr), "coalesce", "args", translate_all(((CoalesceExpr *) expr)->args, translation));
		case T_NullIfExpr:
			return null_if_json((NullIfExpr *) expr, translation);
		default:
			return NULL;
	}
}

static char *
translate_expression(Expr *expr, Translation outer)
{
	Translation inner = {outer.translate, outer.request, outer.case_value, outer.depth + 1};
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
	return translated(expr, (Translation) {.translate = translate_expression,.request = request});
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
