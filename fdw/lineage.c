#include "postgres.h"

#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"

#include "aggregate.h"
#include "lineage.h"
#include "operand.h"

static Node *
replace_vars(Node *node, void *targetlist)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Var))
		return (Node *) list_nth_node(TargetEntry, (List *) targetlist, ((Var *) node)->varattno - 1)->expr;
	return expression_tree_mutator(node, replace_vars, targetlist);
}

static bool
has_special_var(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, Var) ? ((Var *) node)->varattno <= 0 : expression_tree_walker(node, has_special_var, context);
}

Expr *
expression_below(PlanState *node, Expr *expr)
{
	return has_special_var((Node *) expr, NULL) ? NULL : (Expr *) replace_vars((Node *) expr, node->plan->targetlist);
}

bool
is_volatile_node(PlanState *node)
{
	Plan	   *plan = node->plan;
	bool		is_join = IsA(plan, NestLoop) || IsA(plan, HashJoin) || IsA(plan, MergeJoin);

	return contain_volatile_functions((Node *) list_make3(plan->targetlist, plan->qual, is_join ? ((Join *) plan)->joinqual : NIL));
}

static List *
list_of(PlanState **nodes, int count)
{
	List	   *list = NIL;

	for (int i = 0; i < count; i++)
		list = lappend(list, nodes[i]);
	return list;
}

List *
streamed_children(PlanState *node)
{
	switch (nodeTag(node))
	{
		case T_AppendState:
			return list_of(((AppendState *) node)->appendplans, ((AppendState *) node)->as_nplans);
		case T_MergeAppendState:
			return list_of(((MergeAppendState *) node)->mergeplans, ((MergeAppendState *) node)->ms_nplans);
		case T_SubqueryScanState:
			return list_make1(((SubqueryScanState *) node)->subplan);
		case T_ResultState:
			return outerPlanState(node) ? list_make1(outerPlanState(node)) : NIL;
		default:
			return NIL;
	}
}

FileScan *
skipping_scan(PlanState *node)
{
	FileScan   *scan = IsA(node, ForeignScanState) || IsA(node, CustomScanState) ? scan_of_node(node) : NULL;

	return scan && scan_may_skip_rows(scan) ? scan : NULL;
}

/* Under a collation that is not deterministic, a group has values other than the one that it shows. */
static bool
groups_exactly(Oid collation)
{
	return !OidIsValid(collation) || get_collation_isdeterministic(collation);
}

static bool
is_exact_group_key(Var *var, int count, const AttrNumber *columns, const Oid *collations)
{
	for (int i = 0; i < count; i++)
		if (columns[i] == var->varattno)
			return groups_exactly(collations[i]);
	return false;
}

/* In the nodes of aggregate.h, a column that is no aggregate is the child's column of that number. */
static bool
is_own_group_key(CustomScan *plan, Var *var, bool may_repeat)
{
	if (plan->methods != &partial_scan_methods && plan->methods != &aggregate_scan_methods && (plan->methods != &hash_aggregate_methods || may_repeat))
		return false;
	return !IsA(list_nth_node(TargetEntry, plan->custom_scan_tlist, var->varattno - 1)->expr, Aggref) && groups_exactly(var->varcollid);
}

/* The children that a Var of the node's target list comes from, if their rows with other values do not depend on these. */
static List *
children_with(PlanState *node, Var *var, bool may_repeat)
{
	Plan	   *plan = node->plan;
	bool		passes;

	switch (nodeTag(plan))
	{
		case T_NestLoop:
		case T_HashJoin:
		case T_MergeJoin:
			{
				JoinType	type = ((Join *) plan)->jointype;

				/* Without a row on a nullable side, the join would make up one of NULLs. */
				if (var->varno == INNER_VAR)
					return type == JOIN_INNER || type == JOIN_RIGHT ? list_make1(innerPlanState(node)) : NIL;
				passes = type == JOIN_INNER || type == JOIN_LEFT || type == JOIN_SEMI || type == JOIN_ANTI;
				break;
			}
		case T_Hash:
		case T_Sort:
		case T_Material:
			passes = !may_repeat;
			break;
		case T_Agg:
			passes = !may_repeat && ((Agg *) plan)->groupingSets == NIL &&
				is_exact_group_key(var, ((Agg *) plan)->numCols, ((Agg *) plan)->grpColIdx, ((Agg *) plan)->grpCollations);
			break;
		case T_Unique:
			passes = is_exact_group_key(var, ((Unique *) plan)->numCols, ((Unique *) plan)->uniqColIdx, ((Unique *) plan)->uniqCollations);
			break;
		case T_CustomScan:
			passes = is_own_group_key((CustomScan *) plan, var, may_repeat);
			break;
		default:
			return streamed_children(node);
	}
	return passes ? list_make1(outerPlanState(node)) : NIL;
}

List *
find_origins(PlanState *node, Expr *operand, bool may_repeat)
{
	Expr	   *below = expression_below(node, operand);
	List	   *origins = NIL;
	Operand		parsed;
	ListCell   *cell;

	check_stack_depth();
	if (!parse_operand(&parsed, (Node *) below) || is_volatile_node(node))
		return NIL;
	if (skipping_scan(node))
	{
		Origin	   *origin = palloc(sizeof(Origin));

		*origin = (Origin) {node, below};
		return scan_expects_rewind(skipping_scan(node)) ? NIL : list_make1(origin);
	}
	foreach(cell, children_with(node, parsed.var, may_repeat))
		origins = list_concat(origins, find_origins(lfirst(cell), below, may_repeat));
	return origins;
}
