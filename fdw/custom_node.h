/*
 * What the custom nodes of aggregate.h share. Each has one child, which is its
 * outer plan, so that PostgreSQL passes changed parameters on to it.
 */
#ifndef S3FILE_CUSTOM_NODE_H
#define S3FILE_CUSTOM_NODE_H

#include "executor/executor.h"
#include "nodes/extensible.h"

#pragma GCC visibility push(hidden)

extern PathTarget *target_of(PlannerInfo *root, List *exprs);
/* `columns` are the expressions of the node's scan tuple, and become the first item of custom_private. Rows and costs are the child's. */
extern CustomPath *make_custom_path(const CustomPathMethods *methods, RelOptInfo *rel, Path *child, List *columns, PathTarget *target);
extern CustomScan *make_custom_plan(const CustomScanMethods *methods, CustomPath *path, List *tlist, List *children);

extern Node *create_custom_state(Size size, const CustomExecMethods *methods);
extern void begin_child(CustomScanState *node, EState *estate, int eflags);
extern void rescan_child(CustomScanState *node);
extern void end_child(CustomScanState *node);

#pragma GCC visibility pop

/* Copies the child's next row into the scan slot. */
static inline bool
next_child_row(CustomScanState *node)
{
	TupleTableSlot *row = ExecProcNode(outerPlanState(node));
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (TupIsNull(row))
		return false;
	slot_getallattrs(row);
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
	{
		slot->tts_values[i] = row->tts_values[i];
		slot->tts_isnull[i] = row->tts_isnull[i];
	}
	node->ss.ps.ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return true;
}

/* The node's result for the row in its scan slot, which must be its context's scan tuple. */
static inline TupleTableSlot *
projected(CustomScanState *node)
{
	return node->ss.ps.ps_ProjInfo ? ExecProject(node->ss.ps.ps_ProjInfo) : node->ss.ss_ScanTupleSlot;
}

#endif
