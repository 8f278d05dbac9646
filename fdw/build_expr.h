/* Short ways to build the expression nodes that aggregate_split.c is made of. */
#ifndef S3FILE_BUILD_EXPR_H
#define S3FILE_BUILD_EXPR_H

#include "access/htup_details.h"
#include "catalog/pg_aggregate.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

static inline Oid
type_of(void *expr)
{
	return exprType(expr);
}

static inline Expr *
call(Oid function, List *arguments)
{
	return (Expr *) makeFuncExpr(function, get_func_rettype(function), arguments, InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
}

static inline Expr *
cast(Expr *expr, Oid type)
{
	return (Expr *) coerce_to_target_type(NULL, (Node *) expr, type_of(expr), type, -1, COERCION_EXPLICIT, COERCE_EXPLICIT_CAST, -1);
}

static inline Expr *
number(float8 value)
{
	return (Expr *) makeConst(FLOAT8OID, -1, InvalidOid, sizeof(float8), Float8GetDatum(value), false, FLOAT8PASSBYVAL);
}

static inline Expr *
is_not_null(Expr *expr)
{
	NullTest   *test = makeNode(NullTest);

	test->arg = expr;
	test->nulltesttype = IS_NOT_NULL;
	test->location = -1;
	return (Expr *) test;
}

/* Without `otherwise`, that is NULL. */
static inline Expr *
choose(Expr *condition, Expr *result, Expr *otherwise)
{
	CaseExpr   *choice = makeNode(CaseExpr);
	CaseWhen   *arm = makeNode(CaseWhen);

	arm->expr = condition;
	arm->result = result;
	arm->location = choice->location = -1;
	choice->casetype = type_of(result);
	choice->casecollid = exprCollation((Node *) result);
	choice->args = list_make1(arm);
	choice->defresult = otherwise ? otherwise : (Expr *) makeNullConst(choice->casetype, exprTypmod((Node *) result), choice->casecollid);
	return (Expr *) choice;
}

static inline Expr *
or_else(Expr *expr, float8 fallback)
{
	CoalesceExpr *coalesce = makeNode(CoalesceExpr);

	coalesce->coalescetype = FLOAT8OID;
	coalesce->args = list_make2(cast(expr, FLOAT8OID), number(fallback));
	coalesce->location = -1;
	return (Expr *) coalesce;
}

/* For count(*), and for built-in aggregates of one argument whose types are fixed. */
static inline Aggref *
make_aggregate(Oid function, Expr *argument, Expr *filter)
{
	Aggref	   *aggregate = makeNode(Aggref);

	aggregate->aggfnoid = function;
	aggregate->aggtype = get_func_rettype(function);
	aggregate->aggtranstype = GetSysCacheOid1(AGGFNOID, Anum_pg_aggregate_aggtranstype, ObjectIdGetDatum(function));
	aggregate->aggargtypes = argument ? list_make1_oid(type_of(argument)) : NIL;
	aggregate->args = argument ? list_make1(makeTargetEntry(argument, 1, NULL, false)) : NIL;
	aggregate->aggstar = argument == NULL;
	aggregate->aggfilter = filter;
	aggregate->aggkind = AGGKIND_NORMAL;
	aggregate->location = -1;
	return aggregate;
}

static inline Aggref *
make_sum(Expr *argument, Expr *filter)
{
	switch (type_of(argument))
	{
		case INT2OID:
			return make_aggregate(F_SUM_INT2, argument, filter);
		case INT4OID:
			return make_aggregate(F_SUM_INT4, argument, filter);
		case INT8OID:
			return make_aggregate(F_SUM_INT8, argument, filter);
		case FLOAT4OID:
			return make_aggregate(F_SUM_FLOAT4, argument, filter);
		case FLOAT8OID:
			return make_aggregate(F_SUM_FLOAT8, argument, filter);
		default:
			return make_aggregate(F_SUM_NUMERIC, argument, filter);
	}
}

#endif
