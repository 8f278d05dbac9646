/* Runs the top node of the plan that aggregate.h describes. */
#include "postgres.h"

#include "optimizer/tlist.h"

#include "aggregate.h"

static TupleTableSlot *
next_group(CustomScanState *node)
{
	ExprContext *context = node->ss.ps.ps_ExprContext;

	while (next_child_row(node))
	{
		ResetExprContext(context);
		if (ExecQual(node->ss.ps.qual, context))
			return projected(node);
		InstrCountFiltered1(node, 1);
	}
	return NULL;
}

/* The node's custom_private says how many of its first columns are keys. */
static void
explain_keys(CustomScanState *node, List *ancestors, ExplainState *es)
{
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	List	   *keys = list_truncate(get_tlist_exprs(plan->custom_scan_tlist, true), intVal(linitial(plan->custom_private)));

	if (keys != NIL)
		explain_expression("Group Key", (Node *) keys, &node->ss.ps, ancestors, es);
}

static const CustomExecMethods aggregate_exec_methods = {
	.CustomName = "s3file aggregate",
	.BeginCustomScan = begin_child,
	.ExecCustomScan = next_group,
	.ReScanCustomScan = rescan_child,
	.EndCustomScan = end_child,
	.ExplainCustomScan = explain_keys,
};

static Node *
create_aggregate_state(CustomScan *plan)
{
	return create_custom_state(sizeof(CustomScanState), &aggregate_exec_methods);
}

const CustomScanMethods aggregate_scan_methods = {.CustomName = "s3file aggregate",.CreateCustomScanState = create_aggregate_state};
