/*
 * Takes the place of a HashAggregate whose aggregates are all sums, minima and
 * maxima. Merging the partial rows of many groups is most of the backend's work,
 * and group_table.c does it in a fraction of the time and memory.
 *
 * Once the table has used up hash_mem, the rows of new groups are spilled into
 * partitions by their hash. Each partition is then aggregated in the same way.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/tlist.h"
#include "utils/datum.h"
#include "utils/tuplestore.h"

#include "aggregate.h"
#include "group_table.h"

#define PREFETCHED_ROWS 32
#define PARTITION_BITS 5
#define PARTITIONS (1 << PARTITION_BITS)
/* What a partition holds in memory before it turns to a temporary file. */
#define PARTITION_KILOBYTES 16

typedef struct HashAggregate
{
	CustomScanState css;
	GroupTable *table;
	/* How many times the table has been filled since the last rescan, and its next group to return. */
	int			batches;
	uint32		next;

	/* The rows that are about to be added, one after another. */
	TupleDesc	row;
	Datum	   *values;
	bool	   *nulls;
	uint32		hashes[PREFETCHED_ROWS];

	/* The tuplestores that are yet to be aggregated. */
	List	   *spilled;
	TupleTableSlot *spilled_row;

	int			most_batches;
	Size		most_bytes;
} HashAggregate;

/* ---- Running ---- */

static void
begin_aggregate(CustomScanState *node, EState *estate, int eflags)
{
	HashAggregate *state = (HashAggregate *) node;
	CustomScan *plan = (CustomScan *) node->ss.ps.plan;

	begin_child(node, estate, eflags);
	state->table = group_table_create(plan->custom_private, get_tlist_exprs(plan->custom_scan_tlist, true));
	state->row = ExecGetResultType(outerPlanState(node));
	state->values = palloc(PREFETCHED_ROWS * state->row->natts * sizeof(Datum));
	state->nulls = palloc(PREFETCHED_ROWS * state->row->natts * sizeof(bool));
	state->spilled_row = ExecInitExtraTupleSlot(estate, state->row, &TTSOpsMinimalTuple);
}

/* Each batch mixes the hash anew, since the rows of one partition agree in the bits that chose it. */
static void
spill(HashAggregate *state, Tuplestorestate **partitions, uint32 hash, Datum *values, bool *nulls)
{
	Tuplestorestate **partition = &partitions[murmurhash32(hash + state->batches) >> (32 - PARTITION_BITS)];

	if (*partition == NULL)
	{
		MemoryContext caller = MemoryContextSwitchTo(state->css.ss.ps.state->es_query_cxt);

		*partition = tuplestore_begin_heap(false, false, PARTITION_KILOBYTES);
		state->spilled = lappend(state->spilled, *partition);
		MemoryContextSwitchTo(caller);
	}
	tuplestore_putvalues(*partition, state->row, values, nulls);
}

/* Reads up to so many rows, from the child unless there is an `input`. Each but the last is copied, since the next one replaces it. */
static int
read_rows(HashAggregate *state, Tuplestorestate *input, int wanted, MemoryContext scratch)
{
	int			width = state->row->natts;

	for (int count = 0; count < wanted; count++)
	{
		TupleTableSlot *row = input ? state->spilled_row : ExecProcNode(outerPlanState(state));
		Datum	   *values = state->values + count * width;
		bool	   *nulls = state->nulls + count * width;
		MemoryContext caller;

		if (input ? !tuplestore_gettupleslot(input, true, false, row) : TupIsNull(row))
			return count;
		slot_getallattrs(row);
		caller = MemoryContextSwitchTo(scratch);
		for (int i = 0; i < width; i++)
		{
			Form_pg_attribute attribute = TupleDescAttr(state->row, i);

			nulls[i] = row->tts_isnull[i];
			values[i] = row->tts_values[i];
			if (count < wanted - 1 && !nulls[i] && !attribute->attbyval)
				values[i] = datumCopy(values[i], false, attribute->attlen);
		}
		state->hashes[count] = group_table_hash(state->table, values, nulls);
		MemoryContextSwitchTo(caller);
	}
	return wanted;
}

static void
fill_table(HashAggregate *state, Tuplestorestate *input)
{
	MemoryContext scratch = state->css.ss.ps.ps_ExprContext->ecxt_per_tuple_memory;
	Tuplestorestate *partitions[PARTITIONS] = {0};
	int			wanted;
	int			count;

	group_table_reset(state->table);
	state->batches++;
	state->next = 0;
	do
	{
		MemoryContext caller;

		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(scratch);
		wanted = group_table_is_large(state->table) ? PREFETCHED_ROWS : 1;
		count = read_rows(state, input, wanted, scratch);
		if (count > 1)
			group_table_prefetch(state->table, state->hashes, count);
		caller = MemoryContextSwitchTo(scratch);
		for (int i = 0; i < count; i++)
		{
			Datum	   *values = state->values + i * state->row->natts;
			bool	   *nulls = state->nulls + i * state->row->natts;

			if (!group_table_add(state->table, state->hashes[i], values, nulls))
				spill(state, partitions, state->hashes[i], values, nulls);
		}
		MemoryContextSwitchTo(caller);
	} while (count == wanted);
	state->most_batches = Max(state->most_batches, state->batches);
	state->most_bytes = Max(state->most_bytes, group_table_bytes(state->table));
}

static bool
next_of_table(HashAggregate *state, TupleTableSlot *slot, ExprContext *context)
{
	MemoryContext caller;
	bool		found;

	ResetExprContext(context);
	caller = MemoryContextSwitchTo(context->ecxt_per_tuple_memory);
	found = group_table_get(state->table, state->next, slot->tts_values, slot->tts_isnull);
	MemoryContextSwitchTo(caller);
	state->next += found;
	return found;
}

static TupleTableSlot *
next_group(CustomScanState *node)
{
	HashAggregate *state = (HashAggregate *) node;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (state->batches == 0)
		fill_table(state, NULL);
	while (!next_of_table(state, slot, node->ss.ps.ps_ExprContext))
	{
		Tuplestorestate *partition;

		if (state->spilled == NIL)
			return NULL;
		/* The newest comes first, which keeps few files open. */
		partition = llast(state->spilled);
		state->spilled = list_delete_last(state->spilled);
		fill_table(state, partition);
		tuplestore_end(partition);
	}
	node->ss.ps.ps_ExprContext->ecxt_scantuple = ExecStoreVirtualTuple(slot);
	return projected(node);
}

static void
drop_spilled(HashAggregate *state)
{
	for (; state->spilled != NIL; state->spilled = list_delete_last(state->spilled))
		tuplestore_end(llast(state->spilled));
}

/* If the table holds all the groups and no parameter has changed, they are returned again. */
static void
rescan_aggregate(CustomScanState *node)
{
	HashAggregate *state = (HashAggregate *) node;

	state->next = 0;
	if (state->batches == 1 && state->spilled == NIL && outerPlanState(node)->chgParam == NULL)
		return;
	drop_spilled(state);
	state->batches = 0;
	rescan_child(node);
}

static void
end_aggregate(CustomScanState *node)
{
	drop_spilled((HashAggregate *) node);
	end_child(node);
}

static void
explain_aggregate(CustomScanState *node, List *ancestors, ExplainState *es)
{
	HashAggregate *state = (HashAggregate *) node;

	if (!es->analyze)
		return;
	ExplainPropertyInteger("Batches", NULL, state->most_batches, es);
	ExplainPropertyInteger("Peak Memory Usage", "kB", (state->most_bytes + 1023) / 1024, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "s3file hash aggregate",
	.BeginCustomScan = begin_aggregate,
	.ExecCustomScan = next_group,
	.ReScanCustomScan = rescan_aggregate,
	.EndCustomScan = end_aggregate,
	.ExplainCustomScan = explain_aggregate,
};

static Node *
create_state(CustomScan *plan)
{
	return create_custom_state(sizeof(HashAggregate), &exec_methods);
}

const CustomScanMethods hash_aggregate_methods = {.CustomName = "s3file hash aggregate",.CreateCustomScanState = create_state};

/* ---- Planning ---- */

static Plan *
plan_hash_aggregate(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *restrictions, List *children)
{
	CustomScan *plan = make_custom_plan(&hash_aggregate_methods, path, tlist, children);

	plan->custom_private = lsecond(path->custom_private);
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "s3file hash aggregate",.PlanCustomPath = plan_hash_aggregate};

Path *
make_hash_aggregate_path(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step)
{
	List	   *inputs = list_copy(step->keys);
	CustomPath *path;
	ListCell   *cell;

	foreach(cell, step->aggregates)
	{
		if (!group_table_takes(lfirst(cell)))
			return NULL;
		inputs = lappend(inputs, filtered_argument(lfirst(cell)));
	}
	input = (Path *) create_projection_path(root, input->parent, input, target_of(root, inputs));
	path = make_custom_path(&path_methods, rel, input, list_concat_copy(step->keys, step->aggregates), target_of(root, step->outputs));
	path->custom_private = lappend(path->custom_private, step->clauses);
	path->path.rows = step->groups;
	path->path.startup_cost = input->total_cost + input->rows * list_length(inputs) * cpu_operator_cost;
	path->path.total_cost = path->path.startup_cost + step->groups * cpu_tuple_cost;
	return &path->path;
}
