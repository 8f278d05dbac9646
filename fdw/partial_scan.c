/* Runs the node above a scan that the sidecar aggregates. It adds to the scan's request, and returns both kinds of rows. */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "aggregate.h"
#include "expression.h"

/* ---- The request ---- */

typedef struct PartialScan
{
	CustomScanState css;
	PlanState  *scan_node;
	FileScan   *scan;
	/* What is asked for, with Vars as in the scan node's own expressions. */
	List	   *where;
	List	   *groups;
	List	   *states;

	PartialReader *reader;
	/* Set while a batch of partial rows is being read. */
	Reply	   *reply;
	TupleTableSlot *received;
	ExprState  *other_conditions;
	/* Fills the scan slot from a partial row. */
	ProjectionInfo *outputs;

	int64		partial_rows;
	int64		ordinary_rows;
} PartialScan;

/* A function's scan numbers only the columns that it reads. */
static Node *
renumber_for_scan(Node *node, Scan *scan)
{
	Var		   *var;
	ListCell   *cell;

	if (node == NULL || !IsA(node, Var))
		return node ? expression_tree_mutator(node, renumber_for_scan, scan) : NULL;
	var = (Var *) copyObject(node);
	var->varno = IsA(scan, CustomScan) ? INDEX_VAR : scan->scanrelid;
	var->varnosyn = 0;
	foreach(cell, IsA(scan, CustomScan) ? ((CustomScan *) scan)->custom_scan_tlist : NIL)
		if (castNode(Var, lfirst_node(TargetEntry, cell)->expr)->varattno == ((Var *) node)->varattno)
			var->varattno = lfirst_node(TargetEntry, cell)->resno;
	return (Node *) var;
}

/* Without a key, it is an element of an array. Returns false if it cannot be sent. */
static bool
append_expression(StringInfo json, const char *key, Expr *expr, ScanRequest *request)
{
	char	   *text = expr ? expression_json(expr, request) : NULL;

	if (text == NULL)
		return expr == NULL;
	if (key)
		json_key(json, key);
	json_comma(json);
	appendStringInfoString(json, text);
	return true;
}

/* A spool holds only ordinary rows. Without the request, as when a parameter is NaN, the sidecar sends only those. */
static void
ask_for_aggregate(ScanRequest *request, void *argument)
{
	PartialScan *state = argument;
	StringInfo	json = makeStringInfo();
	bool		can_send;
	ListCell   *cell;

	if (request->is_spooled)
		return;
	appendStringInfoChar(json, '{');
	can_send = append_expression(json, "where", state->where ? make_ands_explicit(state->where) : NULL, request);
	append_not_null(json, request);
	json_literal(json, "groups", "[");
	foreach(cell, state->groups)
		can_send &= append_expression(json, NULL, lfirst(cell), request);
	appendStringInfoChar(json, ']');
	json_literal(json, "aggregates", "[");
	foreach(cell, state->states)
	{
		Aggref	   *aggregate = lfirst(cell);

		json_comma(json);
		appendStringInfoChar(json, '{');
		json_text(json, "function", state_function(aggregate));
		can_send &= append_expression(json, "argument", aggregate->args ? linitial_node(TargetEntry, aggregate->args)->expr : NULL, request);
		can_send &= append_expression(json, "filter", aggregate->aggfilter, request);
		appendStringInfoChar(json, '}');
	}
	appendStringInfoString(json, "]}");
	if (!can_send)
		return;
	json_literal(request->fields, "aggregate", json->data);
	request->reply_flags |= REPLY_AGGREGATES;
}

static void
explain_request(List *ancestors, ExplainState *es, void *argument)
{
	PartialScan *state = argument;
	PlanState  *node = state->scan_node;

	if (state->where)
		explain_expression("Pushed Exact Filter", (Node *) make_ands_explicit(state->where), node, ancestors, es);
	if (state->groups)
		explain_expression("Pushed Group Key", (Node *) state->groups, node, ancestors, es);
	if (state->states)
		explain_expression("Pushed Aggregates", (Node *) state->states, node, ancestors, es);
	if (!es->analyze)
		return;
	ExplainPropertyInteger("Partial Rows", NULL, state->partial_rows, es);
	ExplainPropertyInteger("Ordinary Rows", NULL, state->ordinary_rows + (int64) node->instrument->nfiltered1, es);
}

/* ---- The rows ---- */

static List *
asked_for(PartialScan *state, int item)
{
	return (List *) renumber_for_scan(list_nth(((CustomScan *) state->css.ss.ps.plan)->custom_private, item), (Scan *) state->scan_node->plan);
}

/* A subquery or a projection may stand between this node and its scan. */
static PlanState *
scan_below(PlanState *node)
{
	if (IsA(node, SubqueryScanState))
		return scan_below(((SubqueryScanState *) node)->subplan);
	return IsA(node, ResultState) && outerPlanState(node) ? scan_below(outerPlanState(node)) : node;
}

static void
begin_partial_scan(CustomScanState *node, EState *estate, int eflags)
{
	PartialScan *state = (PartialScan *) node;
	List	   *described = ((CustomScan *) node->ss.ps.plan)->custom_private;
	PathTarget	outputs = {.type = T_PathTarget,.exprs = list_nth(described, PARTIAL_OUTPUTS)};
	ListCell   *cell;

	begin_child(node, estate, eflags);
	state->scan_node = scan_below(outerPlanState(node));
	state->scan = scan_of_node(state->scan_node);
	if (state->scan == NULL)
		elog(ERROR, "partial rows are planned above a node that is not a scan of s3file");
	scan_add_hook(state->scan, ask_for_aggregate, state);
	scan_add_explain(state->scan, explain_request, state);

	state->where = asked_for(state, PARTIAL_WHERE);
	state->groups = asked_for(state, PARTIAL_GROUPS);
	state->states = asked_for(state, PARTIAL_STATES);
	/* EXPLAIN need not call each of them partial. */
	foreach(cell, state->states)
		lfirst_node(Aggref, cell)->aggsplit = AGGSPLIT_SIMPLE;

	state->reader = partial_reader_create(state->groups, state->states);
	state->received = ExecInitExtraTupleSlot(estate, ExecTypeFromExprList(list_concat_copy(state->states, state->groups)), &TTSOpsVirtual);
	state->other_conditions = ExecInitQual(list_nth(described, PARTIAL_OTHER_CONDITIONS), &node->ss.ps);
	state->outputs = ExecBuildProjectionInfo(make_tlist_from_pathtarget(&outputs), node->ss.ps.ps_ExprContext, node->ss.ss_ScanTupleSlot,
											 &node->ss.ps, state->received->tts_tupleDescriptor);
}

/* Takes one partial row, and puts it in the scan slot if it passes the conditions that the sidecar did not test. */
static inline bool
take_partial_row(PartialScan *state, ExprContext *context)
{
	TupleTableSlot *received = ExecClearTuple(state->received);
	MemoryContext caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);

	CHECK_FOR_INTERRUPTS();
	partial_reader_next(state->reader, state->reply, received->tts_values, received->tts_isnull);
	MemoryContextSwitchTo(caller);
	state->partial_rows++;
	if (state->reply->rows_left == 0)
		state->reply = NULL;
	context->ecxt_scantuple = ExecStoreVirtualTuple(received);
	if (!ExecQual(state->other_conditions, context))
		return false;
	context->ecxt_scantuple = ExecProject(state->outputs);
	return true;
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	PartialScan *state = (PartialScan *) node;

	for (;;)
	{
		ResetExprContext(node->ss.ps.ps_ExprContext);
		if (state->reply)
		{
			if (take_partial_row(state, node->ss.ps.ps_ExprContext))
				return projected(node);
		}
		else if (next_child_row(node))
		{
			state->ordinary_rows++;
			return projected(node);
		}
		else if ((state->reply = scan_partial_rows(state->scan)) == NULL)
			return NULL;
	}
}

/* A one-time filter below may keep the scan from being run again, so the last pass's partial rows are dropped here. */
static void
rescan_partial_scan(CustomScanState *node)
{
	PartialScan *state = (PartialScan *) node;

	if (scan_partial_rows(state->scan))
		scan_rewind(state->scan, false);
	state->reply = NULL;
	rescan_child(node);
}

static const CustomExecMethods partial_exec_methods = {
	.CustomName = "s3file partial rows",
	.BeginCustomScan = begin_partial_scan,
	.ExecCustomScan = next_row,
	.ReScanCustomScan = rescan_partial_scan,
	.EndCustomScan = end_child,
};

static Node *
create_partial_state(CustomScan *plan)
{
	return create_custom_state(sizeof(PartialScan), &partial_exec_methods);
}

const CustomScanMethods partial_scan_methods = {.CustomName = "s3file partial rows",.CreateCustomScanState = create_partial_state};
