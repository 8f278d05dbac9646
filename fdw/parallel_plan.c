/*
 * Decides when a scan may take part in a parallel plan, and what that costs.
 *
 * A partial scan gives up file order, so it is offered only where the query
 * gives that up anyway. Its cost says that the sidecar works no faster for it:
 * only what PostgreSQL does with the rows is divided among the processes.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "miscadmin.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "s3file.h"
#include "parallel.h"

/*
 * The cost of a row in a partial scan, which is mostly that workers take cores
 * from the sidecar. The more workers a server allows, the more cores it has to
 * spare. By default it is the cost of eight operators, so on a small machine
 * workers are chosen only when PostgreSQL is clearly the slower side.
 */
#define QUEUED_ROW_COST (0.4 * parallel_tuple_cost / Max(max_parallel_workers_per_gather, 1))
/*
 * A row costs that again for each so many bytes that it passes on. Wide rows are
 * copied through the queue, and again through the Gather. On a small machine, that
 * outweighs the disk passes that PostgreSQL expects workers to save in a sort.
 */
#define BYTES_PER_ROW_COST 16.0
/* Workers are counted as for a table with this many rows to a page. */
#define ROWS_PER_PAGE 100
/* The memory of a copied row, beside its values, with room for an estimate that is too low. */
#define COPIED_ROW_OVERHEAD 64
/* The share of its time that a leader spends on each worker's tuples, as PostgreSQL's own scans assume. */
#define LEADER_SHARE_PER_WORKER 0.3

/* A domain's check, or an extension's input function, may do what a worker must not. */
bool
has_parallel_safe_types(List *columns)
{
	ListCell   *cell;

	foreach(cell, columns)
	{
		Oid			type = ((Column *) lfirst(cell))->type;

		if (type >= FirstGenbkiObjectId && !type_is_enum(type))
			return false;
	}
	return true;
}

/* ---- What the query does with the rows ---- */

/* The query that has this one in its FROM clause or its UNION, if any. Other subqueries are planned before their parent has relations. */
static PlannerInfo *
consumer_of(PlannerInfo *root)
{
	return root->parent_root && root->parent_root->simple_rel_array ? root->parent_root : NULL;
}

static bool
has_join(PlannerInfo *root)
{
	return bms_membership(root->all_baserels) == BMS_MULTIPLE;
}

/* An aggregate that PostgreSQL cannot split is taken to depend on order, as json_agg does. */
static bool
depends_on_order(Aggref *aggregate)
{
	HeapTuple	tuple;
	bool		combines;

	if (aggregate->aggorder != NIL || aggregate->aggdistinct != NIL)
		return false;
	switch (aggregate->aggfnoid)
	{
		case F_ARRAY_AGG_ANYARRAY:
		case F_ARRAY_AGG_ANYNONARRAY:
		case F_STRING_AGG_BYTEA_BYTEA:
		case F_STRING_AGG_TEXT_TEXT:
			return true;
	}
	tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggregate->aggfnoid));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for aggregate %u", aggregate->aggfnoid);
	combines = OidIsValid(((Form_pg_aggregate) GETSTRUCT(tuple))->aggcombinefn);
	ReleaseSysCache(tuple);
	return !combines;
}

static bool
has_aggregate_that_depends_on_order(Query *query)
{
	Node	   *expressions = (Node *) list_make2(query->targetList, query->havingQual);
	ListCell   *cell;

	foreach(cell, pull_var_clause(expressions, PVC_INCLUDE_AGGREGATES | PVC_RECURSE_WINDOWFUNCS | PVC_RECURSE_PLACEHOLDERS))
		if (IsA(lfirst(cell), Aggref) && depends_on_order(lfirst(cell)))
			return true;
	return false;
}

/* ORDER BY a constant is a common way to ask for no order. */
static bool
has_unordered_window(Query *query)
{
	ListCell   *cell;

	foreach(cell, query->windowClause)
		if (!contain_var_clause((Node *) get_sortgrouplist_exprs(lfirst_node(WindowClause, cell)->orderClause, query->targetList)))
			return true;
	return false;
}

/* Follows the rows up through the query's levels, to the first step that either needs file order or discards it. */
static bool
allows_partial_scan(PlannerInfo *root)
{
	bool		is_joined = false;

	for (; root; root = consumer_of(root))
	{
		Query	   *query = root->parse;

		is_joined |= has_join(root);
		if (query->hasAggs || query->groupClause || query->groupingSets)
			return !has_aggregate_that_depends_on_order(query);
		if (query->hasWindowFuncs)
			return !has_unordered_window(query);
		/* DISTINCT ON keeps the first row of each group. */
		if (query->distinctClause)
			return !query->hasDistinctOn || query->sortClause;
		/* The sidecar's top-N saves more than workers could, and does not reach below a Gather. */
		if (query->sortClause)
			return is_joined || !enable_pushdown || query->limitCount == NULL;
		if (query->limitCount || query->limitOffset)
			return false;
	}
	return is_joined;
}

static bool
has_union(PlannerInfo *root)
{
	ListCell   *cell;

	foreach(cell, root->append_rel_list)
		if (!OidIsValid(lfirst_node(AppendRelInfo, cell)->parent_reloid))
			return true;
	return root->parse->setOperations != NULL;
}

/* A Parallel Append would take such a path too, and mix the rows of a UNION ALL or of partitions. */
bool
may_copy_to_workers(PlannerInfo *root, RelOptInfo *rel)
{
	PlannerInfo *level = root;

	if (!rel->consider_parallel || rel->reloptkind != RELOPT_BASEREL ||
		rel->tuples * (rel->reltarget->width + COPIED_ROW_OVERHEAD) > get_hash_memory_limit())
		return false;
	while (!has_join(level) && consumer_of(level))
	{
		level = consumer_of(level);
		if (has_union(level) && !allows_partial_scan(root))
			return false;
	}
	/* A subquery in an expression, as in NOT IN, is a join too. */
	return has_join(level) || level->parent_root != NULL;
}

/* ---- The partial path ---- */

static double
processes_at_work(int workers)
{
	return workers + (parallel_leader_participation ? Max(1 - LEADER_SHARE_PER_WORKER * workers, 0) : 0);
}

void
add_partial_scan(PlannerInfo *root, RelOptInfo *rel, Path *copy, List *columns)
{
	int			workers;
	List	   *pushed = NIL;
	List	   *local = NIL;
	QualCost	local_cost;
	double		rows_sent;
	double		processes;
	Cost		divided;
	ListCell   *cell;

	if (!rel->consider_parallel || !allows_partial_scan(root))
		return;
	workers = compute_parallel_worker(rel, rel->tuples / ROWS_PER_PAGE, -1, max_parallel_workers_per_gather);
	/* A scan that is too small for workers of its own, and too large to copy, must not keep a join from having them. */
	if (workers == 0 && !copy->parallel_safe && has_join(root))
		workers = 1;
	if (workers == 0)
		return;

	foreach(cell, rel->baserestrictinfo)
	{
		RestrictInfo *restriction = lfirst(cell);

		if (pushable_quals(list_make1(restriction->clause), columns, true) != NIL)
			pushed = lappend(pushed, restriction);
		else
			local = lappend(local, restriction);
	}
	rows_sent = rel->tuples * clauselist_selectivity(root, pushed, 0, JOIN_INNER, NULL);
	cost_qual_eval(&local_cost, local, root);
	divided = rows_sent * local_cost.per_tuple + rel->rows * rel->reltarget->cost.per_tuple;
	processes = processes_at_work(workers);

	copy->parallel_aware = copy->parallel_safe = true;
	copy->parallel_workers = workers;
	copy->rows = clamp_row_est(rel->rows / processes);
	copy->total_cost += (rows_sent + rel->rows * rel->reltarget->width / BYTES_PER_ROW_COST) * QUEUED_ROW_COST;
	copy->total_cost -= divided - divided / processes;
	add_partial_path(rel, copy);
}
