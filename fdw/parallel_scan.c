/*
 * Runs a scan below a Gather. Either way there is one request to the sidecar.
 *
 * - A partial scan gives each row to one process, through batch_queue.c.
 * - Any other scan gives every row to every process. Before the workers start,
 *   the leader reads it and copies its rows into shared memory. The planner
 *   allows that only for small scans. If one turns out to be large, no workers
 *   are launched, and the leader runs the plan alone.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/plancache.h"

#include "s3file.h"
#include "parallel.h"
#include "pin_exchange.h"
#include "shared_scan.h"

/* A scan's part of the shared memory. A partial scan's BatchQueue follows it. */
typedef struct Coordinate
{
	bool		is_partial;
	/* For a partial scan: the statement's pins. */
	dsa_pointer pins;
	/* For any other: its rows, as aligned minimal tuples. */
	dsa_pointer rows;
	Size		rows_length;
} Coordinate;

#define QUEUE_OFFSET MAXALIGN(sizeof(Coordinate))

struct ParallelScan
{
	ScanState  *node;
	/* The node's plan as the planner made it. */
	Plan	   *plan;
	FileScan   *scan;
	List	   *columns;

	/* For a partial scan, while it has shared memory. */
	SharedScan *share;
	dsa_area   *area;
	BatchQueue *queue;
	MemoryContextCallback at_end;

	/* In a worker: the leader's rows, and the next of them. */
	TupleTableSlot *copied;
	char	   *rows;
	Size		rows_length;
	Size		position;
};

ParallelScan *
parallel_begin(ScanState *node, Size plan_size, int eflags, FileScan *scan, List *columns)
{
	Plan	   *plan = node->ps.plan;
	bool		may_have_workers = IsParallelWorker() || node->ps.state->es_plannedstmt->parallelModeNeeded;
	ParallelScan *state;

	if (!plan->parallel_aware && (!plan->parallel_safe || !may_have_workers || (eflags & EXEC_FLAG_EXPLAIN_ONLY)))
		return NULL;
	state = palloc(sizeof(ParallelScan));
	*state = (ParallelScan) {node, plan, scan, columns};

	/*
	 * PostgreSQL gives shared memory only to nodes that are parallel-aware. The
	 * planner cannot mark this one so, since its one path serves serial plans
	 * too. The plan may be cached, so the node runs with a marked copy.
	 */
	if (!plan->parallel_aware)
	{
		node->ps.plan = memcpy(palloc(plan_size), plan, plan_size);
		node->ps.plan->parallel_aware = true;
	}
	return state;
}

/* ---- Rows that every process needs ---- */

/* Returns false, having read only the first rows, if they take more memory than a hash table may. */
static bool
collect_rows(ParallelScan *state, StringInfo rows)
{
	TupleTableSlot *slot = state->node->ss_ScanTupleSlot;
	MemoryContext row = state->node->ps.ps_ExprContext->ecxt_per_tuple_memory;
	MemoryContext caller = MemoryContextSwitchTo(row);
	Size		limit = Min(get_hash_memory_limit(), MaxAllocSize / 4);
	bool		fits = true;

	scan_keep_rows(state->scan);
	scan_rewind(state->scan, false);
	for (ExecClearTuple(slot); fits && scan_next(state->scan); MemoryContextReset(row))
	{
		MinimalTuple tuple = form_minimal_tuple(slot->tts_tupleDescriptor, slot->tts_values, slot->tts_isnull);

		CHECK_FOR_INTERRUPTS();
		fits = (Size) rows->len + tuple->t_len <= limit;
		if (!fits)
			continue;
		appendBinaryStringInfo(rows, (char *) tuple, tuple->t_len);
		appendStringInfoSpaces(rows, MAXALIGN(rows->len) - rows->len);
	}
	MemoryContextSwitchTo(caller);
	scan_rewind(state->scan, false);
	return fits;
}

static void
copy_rows(ParallelScan *state, ParallelContext *context, Coordinate *shared)
{
	dsa_area   *area = state->node->ps.state->es_query_dsa;
	StringInfoData rows;

	initStringInfo(&rows);
	if (!collect_rows(state, &rows))
		ReinitializeParallelWorkers(context, 0);
	else if (rows.len > 0)
	{
		shared->rows = dsa_allocate(area, rows.len);
		shared->rows_length = rows.len;
		memcpy(dsa_get_address(area, shared->rows), rows.data, rows.len);
	}
	pfree(rows.data);
}

static bool
next_copied_row(ParallelScan *state, TupleTableSlot *slot)
{
	int			count = slot->tts_tupleDescriptor->natts;
	MinimalTuple tuple;

	if (state->position == state->rows_length)
		return false;
	tuple = (MinimalTuple) (state->rows + state->position);
	state->position += MAXALIGN(tuple->t_len);
	slot_getallattrs(ExecStoreMinimalTuple(tuple, state->copied, false));
	memcpy(slot->tts_values, state->copied->tts_values, count * sizeof(Datum));
	memcpy(slot->tts_isnull, state->copied->tts_isnull, count * sizeof(bool));
	return true;
}

/* ---- Partial scans ---- */

static void
join_queue(ParallelScan *state, Coordinate *shared)
{
	state->area = state->node->ps.state->es_query_dsa;
	state->queue = (BatchQueue *) ((char *) shared + QUEUE_OFFSET);
	state->share = shared_scan_create(state->queue, state->area, state->scan, state->columns);
}

/* A worker's error may come from a cached plan's stale columns, and only the leader can clear its own cache. */
static void
replan_if_failed(void *argument)
{
	if (((ParallelScan *) argument)->queue)
		ResetPlanCache();
}

static void
create_queue(ParallelScan *state, ParallelContext *context, Coordinate *shared)
{
	EState	   *estate = state->node->ps.state;

	scan_pin_snapshot(state->scan);
	shared->is_partial = true;
	shared->pins = pins_share(estate);
	join_queue(state, shared);
	queue_create(state->queue, context->nworkers + 1);
	if (state->at_end.func)
		return;
	state->at_end = (MemoryContextCallback) {.func = replan_if_failed,.arg = state};
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &state->at_end);
}

/* ---- The node's callbacks ---- */

Size
parallel_estimate(ParallelScan *state, ParallelContext *context)
{
	return QUEUE_OFFSET + (state->plan->parallel_aware ? queue_size(context->nworkers + 1) : 0);
}

void
parallel_initialize(ParallelScan *state, ParallelContext *context, void *coordinate)
{
	memset(coordinate, 0, sizeof(Coordinate));
	/* Without workers, the leader scans as it would in a serial plan. */
	if (context->seg == NULL || context->nworkers_to_launch == 0)
		return;
	if (state->plan->parallel_aware)
		create_queue(state, context, coordinate);
	else
		copy_rows(state, context, coordinate);
}

void
parallel_reinitialize(ParallelScan *state)
{
	if (state->queue == NULL)
		return;
	scan_add_counts(state->scan, queue_worker_counts(state->queue));
	queue_reset(state->queue);
}

void
parallel_attach(ParallelScan *state, void *coordinate)
{
	EState	   *estate = state->node->ps.state;
	Coordinate *shared = coordinate;

	if (shared->is_partial)
	{
		pins_attach(estate, shared->pins);
		join_queue(state, shared);
		return;
	}
	state->copied = ExecInitExtraTupleSlot(estate, state->node->ss_ScanTupleSlot->tts_tupleDescriptor, &TTSOpsMinimalTuple);
	state->rows = dsa_get_address(estate->es_query_dsa, shared->rows);
	state->rows_length = shared->rows_length;
}

bool
parallel_next(ParallelScan *state)
{
	if (state->share)
		return shared_scan_next(state->share, state->node->ss_ScanTupleSlot);
	return state->copied ? next_copied_row(state, state->node->ss_ScanTupleSlot) : scan_next(state->scan);
}

void
parallel_rewind(ParallelScan *state)
{
	state->position = 0;
	if (state->share)
		shared_scan_rewind(state->share);
	else
		scan_rewind(state->scan, false);
}

void
parallel_shutdown(ParallelScan *state)
{
	BatchQueue *queue = state ? state->queue : NULL;

	if (state)
		state->node->ps.plan = state->plan;
	if (queue == NULL || IsParallelWorker())
		return;
	queue_stop(queue);
	scan_add_counts(state->scan, queue_worker_counts(queue));
	state->queue = NULL;
	state->share = NULL;
	pins_collect(state->node->ps.state, state->area);
}
