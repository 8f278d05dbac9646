/* Runs the CustomScan that function_plan.c makes of a loader in FROM. */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "funcapi.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "s3file.h"
#include "parallel.h"

typedef struct LoaderScan
{
	CustomScanState css;
	FileScan   *scan;
	/* NULL unless the node may be below a Gather. */
	ParallelScan *parallel;
	FuncExpr   *call;
	List	   *arguments;
	/* Those that the arguments depend on. */
	Bitmapset  *parameters;
	/* The arguments' values. They stand until one of those parameters changes, even if they are volatile. */
	List	   *values;
	MemoryContext values_context;
	bool		fresh;

	TupleDesc	row;
	/* The row as the query sees it: with its aliases, and the ordinal. */
	TupleDesc	whole_row;
	/* For each of those attributes, and for the whole row: its place in the scan slot, or -1. */
	int		   *slots;
	int			whole_row_slot;
	int			ordinal_slot;
	int64		ordinal;
	TupleTableSlot *marked;
} LoaderScan;

static List *
evaluate_arguments(LoaderScan *state)
{
	MemoryContext caller = MemoryContextSwitchTo(state->values_context);
	List	   *values = NIL;
	ListCell   *cell;

	foreach(cell, state->arguments)
	{
		ExprState  *argument = lfirst(cell);
		bool		isnull;
		Datum		value = ExecEvalExpr(argument, state->css.ss.ps.ps_ExprContext, &isnull);

		values = lappend(values, copyObject(make_argument(exprType((Node *) argument->expr), value, isnull)));
	}
	MemoryContextSwitchTo(caller);
	return values;
}

static Input *
find_input(ScanState *node, List **columns, bool *withheld)
{
	LoaderScan *state = (LoaderScan *) node;
	Input	   *input;

	if (state->values == NIL)
		state->values = evaluate_arguments(state);
	input = input_of_call(state->call->funcid, state->values, false);
	if (input->inferred == INFERRED_STORED && state->fresh)
		input->inferred = INFERRED_FRESH;
	*columns = columns_of_call(input, state->row, state->slots);
	return input;
}

static TupleDesc
describe_whole_row(TupleDesc row, List *aliases)
{
	TupleDesc	whole = CreateTemplateTupleDesc(list_length(aliases));

	for (int i = 0; i < whole->natts; i++)
	{
		char	   *alias = strVal(list_nth(aliases, i));

		if (i < row->natts)
		{
			Form_pg_attribute attribute = TupleDescAttr(row, i);

			TupleDescInitEntry(whole, i + 1, alias, attribute->atttypid, attribute->atttypmod, 0);
			TupleDescInitEntryCollation(whole, i + 1, attribute->attcollation);
		}
		else
			TupleDescInitEntry(whole, i + 1, alias, INT8OID, -1, 0);
	}
	return BlessTupleDesc(whole);
}

static void
begin_scan(CustomScanState *node, EState *estate, int eflags)
{
	LoaderScan *state = (LoaderScan *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;
	List	   *aliases = list_nth(plan->custom_private, PRIVATE_ALIASES);
	ListCell   *cell;

	/* The call is never evaluated as an expression, which is where this is usually checked. */
	state->call = linitial_node(FuncExpr, plan->custom_exprs);
	require_execute(state->call->funcid);

	state->arguments = ExecInitExprList(state->call->args, &node->ss.ps);
	/* A subquery can depend on a parameter that the call does not show. */
	state->parameters = contain_subplans((Node *) state->call) ? plan->scan.plan.allParam : pull_paramids((Expr *) state->call);
	state->values_context = AllocSetContextCreate(CurrentMemoryContext, "s3file arguments", ALLOCSET_SMALL_SIZES);
	state->fresh = boolVal(list_nth(plan->custom_private, PRIVATE_FRESH));
	state->row = row_of_function(list_nth(plan->custom_private, PRIVATE_FUNCTION));

	state->whole_row_slot = -1;
	state->slots = palloc((state->row->natts + 1) * sizeof(int));
	for (int i = 0; i <= state->row->natts; i++)
		state->slots[i] = -1;
	foreach(cell, (List *) list_nth(plan->custom_private, PRIVATE_ATTRIBUTES))
		*(lfirst_int(cell) == 0 ? &state->whole_row_slot : &state->slots[lfirst_int(cell) - 1]) = foreach_current_index(cell);
	state->ordinal_slot = state->slots[state->row->natts];
	if (state->whole_row_slot >= 0)
		state->whole_row = describe_whole_row(state->row, aliases);

	/* An ordinal counts the rows that a filter would skip. */
	state->scan = scan_create(&node->ss, eflags, find_input, intVal(list_nth(plan->custom_private, PRIVATE_LIMIT)),
							  list_length(aliases) == state->row->natts);
	state->parallel = parallel_begin(&node->ss, sizeof(CustomScan), eflags, state->scan, columns_of_call(NULL, state->row, state->slots));
}

static void
form_whole_row(LoaderScan *state, TupleTableSlot *slot)
{
	int			count = state->whole_row->natts;
	Datum	   *values = palloc(count * sizeof(Datum));
	bool	   *nulls = palloc(count * sizeof(bool));

	for (int i = 0; i < count; i++)
	{
		int			at = state->slots[i];

		nulls[i] = i < state->row->natts && (at < 0 || slot->tts_isnull[at]);
		values[i] = i == state->row->natts ? Int64GetDatum(state->ordinal) : nulls[i] ? (Datum) 0 : slot->tts_values[at];
	}
	slot->tts_values[state->whole_row_slot] = HeapTupleGetDatum(heap_form_tuple(state->whole_row, values, nulls));
	slot->tts_isnull[state->whole_row_slot] = false;
}

static TupleTableSlot *
next_row(ScanState *node)
{
	LoaderScan *state = (LoaderScan *) node;
	TupleTableSlot *slot = ExecClearTuple(node->ss_ScanTupleSlot);
	MemoryContext caller = MemoryContextSwitchTo(node->ps.ps_ExprContext->ecxt_per_tuple_memory);

	if (state->parallel ? parallel_next(state->parallel) : scan_next(state->scan))
	{
		state->ordinal++;
		if (state->ordinal_slot >= 0)
		{
			slot->tts_values[state->ordinal_slot] = Int64GetDatum(state->ordinal);
			slot->tts_isnull[state->ordinal_slot] = false;
		}
		if (state->whole_row_slot >= 0)
			form_whole_row(state, slot);
		ExecStoreVirtualTuple(slot);
	}
	MemoryContextSwitchTo(caller);
	return slot;
}

static int
range_index(ScanState *node)
{
	return bms_singleton_member(((CustomScan *) node->ps.plan)->custom_relids) - 1;
}

/*
 * When UPDATE or MERGE meets a row that another transaction changed, it runs
 * the plan again with just the rows that were joined to it. A scan with no
 * relation must supply its own: the copy that the row mark kept, once. Without
 * a mark it is scanned as usual.
 */
static bool
recheck_row(ScanState *node, TupleTableSlot *slot)
{
	LoaderScan *state = (LoaderScan *) node;
	EPQState   *epq = node->ps.state->es_epq_active;
	int			index = range_index(node);
	TupleTableSlot *marked;
	MemoryContext caller;

	if (epq->relsubs_rowmark[index] == NULL || state->whole_row_slot < 0)
		return !TupIsNull(next_row(node));
	if (epq->relsubs_done[index])
		return false;
	epq->relsubs_done[index] = true;

	caller = MemoryContextSwitchTo(node->ps.state->es_query_cxt);
	if (state->marked == NULL)
		state->marked = ExecInitExtraTupleSlot(node->ps.state, state->whole_row, &TTSOpsVirtual);
	marked = state->marked;
	MemoryContextSwitchTo(node->ps.ps_ExprContext->ecxt_per_tuple_memory);
	ExecClearTuple(slot);
	if (EvalPlanQualFetchRowMark(epq, index + 1, marked) && !TupIsNull(marked))
	{
		slot_getallattrs(marked);
		for (int i = 0; i < state->whole_row->natts; i++)
		{
			if (state->slots[i] < 0)
				continue;
			slot->tts_values[state->slots[i]] = marked->tts_values[i];
			slot->tts_isnull[state->slots[i]] = marked->tts_isnull[i];
		}
		slot->tts_values[state->whole_row_slot] = ExecFetchSlotHeapTupleDatum(marked);
		slot->tts_isnull[state->whole_row_slot] = false;
		ExecStoreVirtualTuple(slot);
	}
	MemoryContextSwitchTo(caller);
	return !TupIsNull(slot);
}

static TupleTableSlot *
execute_scan(CustomScanState *node)
{
	return ExecScan(&node->ss, next_row, recheck_row);
}

static void
rescan(CustomScanState *node)
{
	LoaderScan *state = (LoaderScan *) node;
	EPQState   *epq = node->ss.ps.state->es_epq_active;
	bool		input_changed = bms_overlap(node->ss.ps.chgParam, state->parameters);

	/* ExecScanReScan does this only for scans of relations and of joins. */
	ExecClearTuple(node->ss.ss_ScanTupleSlot);
	if (epq)
		epq->relsubs_done[range_index(&node->ss)] = false;
	state->ordinal = 0;
	if (state->parallel)
		parallel_rewind(state->parallel);
	else
		scan_rewind(state->scan, input_changed);
	if (input_changed)
	{
		state->values = NIL;
		MemoryContextReset(state->values_context);
	}
}

static void
end_scan(CustomScanState *node)
{
	scan_end(((LoaderScan *) node)->scan);
}

static void
explain_scan(CustomScanState *node, List *ancestors, ExplainState *es)
{
	LoaderScan *state = (LoaderScan *) node;

	explain_call(state->scan, &node->ss.ps, state->call, state->values, ancestors, es);
	scan_explain(state->scan, columns_of_call(NULL, state->row, state->slots), ancestors, es);
}

static Size
estimate_shared(CustomScanState *node, ParallelContext *context)
{
	return parallel_estimate(((LoaderScan *) node)->parallel, context);
}

static void
initialize_shared(CustomScanState *node, ParallelContext *context, void *coordinate)
{
	parallel_initialize(((LoaderScan *) node)->parallel, context, coordinate);
}

static void
reinitialize_shared(CustomScanState *node, ParallelContext *context, void *coordinate)
{
	parallel_reinitialize(((LoaderScan *) node)->parallel);
}

static void
initialize_worker(CustomScanState *node, shm_toc *toc, void *coordinate)
{
	parallel_attach(((LoaderScan *) node)->parallel, coordinate);
}

static void
shut_down(CustomScanState *node)
{
	parallel_shutdown(((LoaderScan *) node)->parallel);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "s3file",
	.BeginCustomScan = begin_scan,
	.ExecCustomScan = execute_scan,
	.ReScanCustomScan = rescan,
	.EndCustomScan = end_scan,
	.EstimateDSMCustomScan = estimate_shared,
	.InitializeDSMCustomScan = initialize_shared,
	.ReInitializeDSMCustomScan = reinitialize_shared,
	.InitializeWorkerCustomScan = initialize_worker,
	.ShutdownCustomScan = shut_down,
	.ExplainCustomScan = explain_scan,
};

static Node *
create_state(CustomScan *plan)
{
	LoaderScan *state = palloc0(sizeof(LoaderScan));

	NodeSetTag(state, T_CustomScanState);
	state->css.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods function_scan_methods = {.CustomName = "s3file",.CreateCustomScanState = create_state};
