/*
 * Translates conditions into the filter of src/rows/filter.ts, where the
 * sidecar's answer is exactly PostgreSQL's. The executor still tests every row,
 * so a filter need only be true wherever its condition is.
 */
#include "postgres.h"

#include <math.h>

#include "access/stratnum.h"
#include "common/string.h"
#include "executor/executor.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "s3file.h"

#define MAX_FILTER_BYTES (256 * 1024)
/* The sidecar walks a filter by recursion. ANDs and ORs nested deeper than this are left to the executor. */
#define MAX_FILTER_DEPTH 32
/* A filter that is always true. */
#define ALWAYS "{\"op\":\"and\",\"args\":[]}"

/* A test of one column. */
typedef struct Test
{
	int			column;
	const char *op;
	/* What the column is compared with, if anything. */
	Expr	   *value;
	/* The value is an array, of which the test must hold for any or for all. */
	bool		any;
	bool		all;
	bool		like;
} Test;

/* Types of one family compare with each other by value alone; 0 for a type that is never pushed. */
static Oid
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

/* The index of the column that the expression is, or -1. */
static int
column_of(Node *node, List *columns)
{
	ListCell   *cell;

	if (IsA(node, RelabelType))
		node = (Node *) ((RelabelType *) node)->arg;
	if (!IsA(node, Var) || ((Var *) node)->varattno <= 0)
		return -1;
	foreach(cell, columns)
		if (((Column *) lfirst(cell))->slot == ((Var *) node)->varattno - 1)
			return foreach_current_index(cell);
	return -1;
}

/* Unlike a statement's own parameters, these can change from one pass to the next. */
static bool
has_exec_param(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, Param) ? ((Param *) node)->paramkind != PARAM_EXTERN : expression_tree_walker(node, has_exec_param, context);
}

static bool
is_fixed(Node *value, bool with_exec_params)
{
	return !contain_var_clause(value) && !contain_volatile_functions(value) && !contain_subplans(value) &&
		(with_exec_params || !has_exec_param(value, NULL));
}

static const char *
comparison_of(Oid operator, Oid family, Oid collation)
{
	static const char *const names[] = {NULL, "<", "<=", "=", ">=", ">"};
	Oid			btree = lookup_type_cache(family, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	int			strategy = get_op_opfamily_strategy(operator, btree);

	if (strategy == 0)
		return get_op_opfamily_strategy(get_negator(operator), btree) == BTEqualStrategyNumber ? "<>" : NULL;
	return family == TEXTOID && strategy != BTEqualStrategyNumber && !collates_by_bytes(collation) ? NULL : names[strategy];
}

static bool
parse_operator(Test *test, Oid operator, Oid collation, List *args, List *columns, bool with_exec_params)
{
	bool		is_list = test->any || test->all;
	Oid			family;

	if (list_length(args) != 2)
		return false;
	test->column = column_of(linitial(args), columns);
	test->value = lsecond(args);
	if (test->column < 0 && !is_list)
	{
		test->column = column_of(lsecond(args), columns);
		test->value = linitial(args);
		operator = get_commutator(operator);
	}
	if (test->column < 0 || !OidIsValid(operator) || !is_fixed((Node *) test->value, with_exec_params))
		return false;

	family = family_of(((Column *) list_nth(columns, test->column))->type);
	if (!OidIsValid(family) ||
		family != family_of(is_list ? get_element_type(exprType((Node *) test->value)) : exprType((Node *) test->value)))
		return false;
	if (family == TEXTOID && (!OidIsValid(collation) || !get_collation_isdeterministic(collation)))
		return false;

	test->like = get_opcode(operator) == F_TEXTLIKE;
	test->op = test->like || get_opcode(operator) == F_STARTS_WITH ? "prefix" : comparison_of(operator, family, collation);
	return test->op != NULL;
}

static bool
parse_test(Test *test, Expr *expr, List *columns, bool with_exec_params)
{
	*test = (Test) {0};
	if (IsA(expr, OpExpr))
		return parse_operator(test, ((OpExpr *) expr)->opno, ((OpExpr *) expr)->inputcollid, ((OpExpr *) expr)->args, columns, with_exec_params);
	if (IsA(expr, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *list = (ScalarArrayOpExpr *) expr;

		test->any = list->useOr;
		test->all = !list->useOr;
		return parse_operator(test, list->opno, list->inputcollid, list->args, columns, with_exec_params);
	}
	if (IsA(expr, NullTest))
	{
		test->op = ((NullTest *) expr)->nulltesttype == IS_NULL ? "null" : "notnull";
		test->column = column_of((Node *) ((NullTest *) expr)->arg, columns);
		return test->column >= 0 && !((NullTest *) expr)->argisrow;
	}
	test->op = "=";
	if (IsA(expr, BooleanTest) && (((BooleanTest *) expr)->booltesttype == IS_TRUE || ((BooleanTest *) expr)->booltesttype == IS_FALSE))
	{
		test->value = (Expr *) makeBoolConst(((BooleanTest *) expr)->booltesttype == IS_TRUE, false);
		test->column = column_of((Node *) ((BooleanTest *) expr)->arg, columns);
	}
	else
	{
		test->value = (Expr *) makeBoolConst(!is_notclause(expr), false);
		test->column = column_of((Node *) (is_notclause(expr) ? get_notclausearg(expr) : expr), columns);
	}
	return test->column >= 0 && ((Column *) list_nth(columns, test->column))->type == BOOLOID;
}

static List *pushable_parts(List *quals, List *columns, bool with_exec_params, int depth);

/* A condition that holds wherever `expr` does and that the sidecar can test, or NULL. */
static Expr *
pushable_part(Expr *expr, List *columns, bool with_exec_params, int depth)
{
	List	   *parts;
	Test		test;

	if (!is_andclause(expr) && !is_orclause(expr))
		return parse_test(&test, expr, columns, with_exec_params) ? expr : NULL;
	if (depth >= MAX_FILTER_DEPTH)
		return NULL;
	parts = pushable_parts(((BoolExpr *) expr)->args, columns, with_exec_params, depth + 1);
	if (is_orclause(expr))
		return list_length(parts) == list_length(((BoolExpr *) expr)->args) ? make_orclause(parts) : NULL;
	return parts == NIL ? NULL : make_ands_explicit(parts);
}

static List *
pushable_parts(List *quals, List *columns, bool with_exec_params, int depth)
{
	List	   *parts = NIL;
	ListCell   *cell;

	foreach(cell, quals)
	{
		Expr	   *part = pushable_part(lfirst(cell), columns, with_exec_params, depth);

		if (part)
			parts = lappend(parts, part);
	}
	return parts;
}

List *
pushable_quals(List *quals, List *columns, bool with_exec_params)
{
	return pushable_parts(quals, columns, with_exec_params, 0);
}

/* ---- Writing the filter ---- */

static char *
float_text(double value)
{
	return isnan(value) ? "NaN" : isinf(value) ? (value < 0 ? "-Infinity" : "Infinity") : psprintf("%.17g", value);
}

/* No setting of the session affects these spellings. */
static char *
value_text(Oid type, Datum value)
{
	switch (type)
	{
		case BOOLOID:
			return DatumGetBool(value) ? "t" : "f";
		case INT2OID:
			return psprintf("%d", DatumGetInt16(value));
		case INT4OID:
		case DATEOID:
			return psprintf("%d", DatumGetInt32(value));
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
	return psprintf(INT64_FORMAT, DatumGetInt64(value));
}

/* What every match of a LIKE pattern begins with. */
static char *
literal_prefix(const char *pattern)
{
	StringInfoData prefix;

	initStringInfo(&prefix);
	for (; *pattern != '\0' && *pattern != '%' && *pattern != '_'; pattern++)
	{
		if (*pattern == '\\' && *++pattern == '\0')
			break;
		appendStringInfoChar(&prefix, *pattern);
	}
	return prefix.data;
}

/* In a one-byte encoding, text compares with ASCII as it does in UTF-8. With anything else it need not. */
static bool
compares_as_utf8(const char *value)
{
	return value == NULL || GetDatabaseEncoding() == PG_UTF8 || pg_is_ascii(value);
}

static void
append_comparison(StringInfo json, Test *test, const char *value)
{
	json_comma(json);
	if (test->like)
		value = literal_prefix(value);
	if (!compares_as_utf8(value))
	{
		appendStringInfoString(json, ALWAYS);
		return;
	}
	appendStringInfo(json, "{\"op\":\"%s\",\"column\":%d", test->op, test->column);
	json_text(json, "value", value);
	appendStringInfoChar(json, '}');
}

/* Leaving out a NULL element changes nothing for ANY, and only weakens ALL. */
static void
append_list(StringInfo json, Test *test, ArrayType *array)
{
	bool		is_in = test->any && strcmp(test->op, "=") == 0;
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	List	   *values = NIL;
	ListCell   *cell;
	Datum		element;
	bool		isnull;

	while (array_iterate(iterator, &element, &isnull))
	{
		if (isnull)
			continue;
		values = lappend(values, value_text(ARR_ELEMTYPE(array), element));
		is_in &= compares_as_utf8(llast(values));
	}
	if (is_in)
		appendStringInfo(json, "{\"op\":\"in\",\"column\":%d,\"values\":[", test->column);
	else
		appendStringInfo(json, "{\"op\":\"%s\",\"args\":[", test->any ? "or" : "and");
	foreach(cell, values)
	{
		json_comma(json);
		if (is_in)
			escape_json(json, lfirst(cell));
		else
			append_comparison(json, test, lfirst(cell));
	}
	appendStringInfoString(json, "]}");
}

static bool
append_test(StringInfo json, Test *test, PlanState *parent)
{
	Datum		value;
	bool		isnull;

	if (test->value == NULL)
	{
		append_comparison(json, test, NULL);
		return true;
	}
	if (IsA(test->value, Const))
	{
		value = ((Const *) test->value)->constvalue;
		isnull = ((Const *) test->value)->constisnull;
	}
	else if (parent)
		value = ExecEvalExpr(ExecInitExpr(test->value, parent), parent->ps_ExprContext, &isnull);
	else
	{
		/* Always true, but it names the column, which can decide how Redshift is read. */
		appendStringInfo(json, "{\"op\":\"or\",\"args\":[{\"op\":\"null\",\"column\":%d}," ALWAYS "]}", test->column);
		return false;
	}

	if (isnull)
		appendStringInfoString(json, ALWAYS);
	else if (test->any || test->all)
		append_list(json, test, DatumGetArrayTypeP(value));
	else
		append_comparison(json, test, value_text(exprType((Node *) test->value), value));
	return true;
}

static bool
append_group(StringInfo json, const char *op, List *parts, List *columns, PlanState *parent)
{
	bool		known = true;
	ListCell   *cell;

	check_stack_depth();
	appendStringInfo(json, "{\"op\":\"%s\",\"args\":[", op);
	foreach(cell, parts)
	{
		Expr	   *part = lfirst(cell);
		Test		test;

		json_comma(json);
		if (is_andclause(part) || is_orclause(part))
			known &= append_group(json, is_orclause(part) ? "or" : "and", ((BoolExpr *) part)->args, columns, parent);
		else if (parse_test(&test, part, columns, true))
			known &= append_test(json, &test, parent);
		else
			appendStringInfoString(json, ALWAYS);
	}
	appendStringInfoString(json, "]}");
	return known;
}

bool
append_filter(StringInfo request, List *pushable, List *columns, PlanState *parent)
{
	StringInfoData filter;
	bool		known;

	initStringInfo(&filter);
	known = append_group(&filter, "and", pushable, columns, parent);
	/* Past this, sending a filter costs more than it saves. */
	if (pushable != NIL && filter.len <= MAX_FILTER_BYTES)
		json_literal(request, "filter", filter.data);
	return known;
}
