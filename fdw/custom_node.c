#include "postgres.h"

#include "optimizer/cost.h"
#include "optimizer/tlist.h"

#include "custom_node.h"

PathTarget *
target_of(PlannerInfo *root, List *exprs)
{
	PathTarget *target = create_empty_pathtarget();

	target->exprs = list_copy(exprs);
	return set_pathtarget_cost_width(root, target);
}

CustomPath *
make_custom_path(const CustomPathMethods *methods, RelOptInfo *rel, Path *child, List *columns, PathTarget *target)
{
	CustomPath *path = makeNode(CustomPath);

	path->methods = methods;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->custom_paths = list_make1(child);
	path->custom_private = list_make1(columns);
	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = target;
	path->path.rows = child->rows;
	path->path.startup_cost = child->startup_cost;
	path->path.total_cost = child->total_cost;
	return path;
}

CustomScan *
make_custom_plan(const CustomScanMethods *methods, CustomPath *path, List *tlist, List *children)
{
	CustomScan *plan = makeNode(CustomScan);

	plan->methods = methods;
	plan->flags = path->flags;
	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.lefttree = linitial(children);
	plan->custom_scan_tlist = make_tlist_from_pathtarget(&(PathTarget) {.type = T_PathTarget,.exprs = linitial(path->custom_private)});
	return plan;
}

Node *
create_custom_state(Size size, const CustomExecMethods *methods)
{
	CustomScanState *state = palloc0(size);

	NodeSetTag(state, T_CustomScanState);
	state->methods = methods;
	return (Node *) state;
}

/* A scan that expects a rewind keeps ordinary rows for it, so it would not be aggregated even once. */
void
begin_child(CustomScanState *node, EState *estate, int eflags)
{
	outerPlanState(node) = ExecInitNode(outerPlan(node->ss.ps.plan), estate, eflags & ~EXEC_FLAG_REWIND);
}

/* A child whose parameters have changed rescans itself when it is next run. */
void
rescan_child(CustomScanState *node)
{
	if (outerPlanState(node)->chgParam == NULL)
		ExecReScan(outerPlanState(node));
}

void
end_child(CustomScanState *node)
{
	ExecEndNode(outerPlanState(node));
}
