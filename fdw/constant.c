#include "postgres.h"

#include <math.h>

#include "access/xact.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/numeric.h"

#include "comparison.h"
#include "constant.h"
#include "s3file.h"
#include "subtransaction.h"

static bool
varies(Node *node, void *context)
{
	if (node == NULL)
		return false;
	switch (nodeTag(node))
	{
		case T_Var:
		case T_PlaceHolderVar:
		case T_Aggref:
		case T_CaseTestExpr:
		case T_SubPlan:
		case T_AlternativeSubPlan:
			return true;
		case T_ArrayCoerceExpr:
			/* Its CaseTestExpr stands for the array's own elements. */
			return varies((Node *) ((ArrayCoerceExpr *) node)->arg, context);
		default:
			return expression_tree_walker(node, varies, context);
	}
}

/* A subquery's result is taken only as it stands, because a subquery cannot run in the subtransaction below. */
bool
is_same_for_all_rows(Expr *expr)
{
	return IsA(expr, Param) ||
		(!varies((Node *) expr, NULL) && !has_exec_param((Node *) expr, NULL) && !contain_volatile_functions((Node *) expr));
}

static Const *
evaluate(Expr *expr, PlanState *parent)
{
	Oid			type = exprType((Node *) expr);
	Const	   *result = makeNullConst(type, -1, InvalidOid);
	Datum		value = ExecEvalExpr(ExecInitExpr(expr, parent), parent->ps_ExprContext, &result->constisnull);

	if (!result->constisnull)
		result->constvalue = datumCopy(value, result->constbyval, result->constlen);
	return result;
}

typedef struct Evaluation
{
	Expr	   *expr;
	PlanState  *parent;
	Const	   *result;
} Evaluation;

static void
run_evaluation(void *arg)
{
	Evaluation *evaluation = arg;

	evaluation->result = evaluate(evaluation->expr, evaluation->parent);
}

static Const *
evaluate_in_subtransaction(Expr *expr, PlanState *parent)
{
	Evaluation	evaluation = {expr, parent};
	ErrorData  *error = in_subtransaction(run_evaluation, &evaluation);

	/* These errors, such as a cancellation or a deadlock, would not come again by themselves. */
	if (error && (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION ||
				  ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_TRANSACTION_ROLLBACK ||
				  error->sqlerrcode == ERRCODE_LOCK_NOT_AVAILABLE))
		ReThrowError(error);
	return error ? NULL : evaluation.result;
}

Const *
evaluate_early(Expr *expr, PlanState *parent)
{
	if (IsA(expr, Param) || IsA(expr, SQLValueFunction))
		return evaluate(expr, parent);
	if (IsInParallelMode() && !SUBTRANSACTIONS_IN_PARALLEL_MODE)
		return NULL;
	return evaluate_in_subtransaction(expr, parent);
}

static bool
is_finite(Oid type, Datum value)
{
	switch (type)
	{
		case FLOAT4OID:
			return isfinite(DatumGetFloat4(value));
		case FLOAT8OID:
			return isfinite(DatumGetFloat8(value));
		case NUMERICOID:
			return !numeric_is_nan(DatumGetNumeric(value)) && !numeric_is_inf(DatumGetNumeric(value));
		case DATEOID:
			return !DATE_NOT_FINITE(DatumGetDateADT(value));
		case TIMESTAMPOID:
		case TIMESTAMPTZOID:
			return !TIMESTAMP_NOT_FINITE(DatumGetTimestamp(value));
	}
	return true;
}

char *
constant_text(Oid type, Datum value)
{
	char	   *text = OidIsValid(family_of(type)) && is_finite(type, value) ? value_text(type, value) : NULL;

	return text && compares_as_utf8(text) ? text : NULL;
}
