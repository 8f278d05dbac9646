/* Plans the nodes that finish a split aggregate. */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/tlist.h"
#include "utils/fmgroids.h"

#include "aggregate.h"
#include "group_table.h"

/* About what PostgreSQL's state for a sum of numerics takes. */
#define STATE_BYTES 128

static List *
distinct_aggregates(AggregateStep *step)
{
	List	   *found = NIL;
	ListCell   *cell;

	foreach(cell, step->aggregates)
		if (lfirst_node(Aggref, cell)->aggdistinct)
			found = lappend(found, lfirst(cell));
	return found;
}

static bool
may_hash(List *clauses)
{
	return grouping_is_hashable(clauses) && (enable_hashagg || !grouping_is_sortable(clauses));
}

static Path *
postgres_aggregate(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step, AggStrategy strategy)
{
	int			count = list_length(step->aggregates);
	AggClauseCosts costs = {.transCost.per_tuple = count * cpu_operator_cost,.transitionSpace = count * STATE_BYTES};
	PathTarget *keyed = create_empty_pathtarget();
	ListCell   *cell;

	foreach(cell, step->clauses)
		add_column_to_pathtarget(keyed, list_nth(step->keys, foreach_current_index(cell)), lfirst_node(SortGroupClause, cell)->tleSortGroupRef);
	add_new_columns_to_pathtarget(keyed, input->pathtarget->exprs);
	input = (Path *) create_projection_path(root, input->parent, input, set_pathtarget_cost_width(root, keyed));
	if (strategy == AGG_SORTED)
	{
		List	   *order = make_pathkeys_for_sortclauses(root, step->clauses, make_tlist_from_pathtarget(keyed));

		if (order != NIL)
			input = (Path *) create_sort_path(root, rel, input, order, -1);
	}
	return (Path *) create_agg_path(root, rel, input, target_of(root, step->outputs), strategy, AGGSPLIT_SIMPLE, step->clauses, NIL, &costs, step->groups);
}

/* It hashes wherever it can, since the number of groups in a file is a guess, and a hash table that spills still beats a sort. */
static Path *
one_step(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step)
{
	Path	   *path;

	if (step->clauses == NIL)
		return postgres_aggregate(root, rel, input, step, AGG_PLAIN);
	if (!may_hash(step->clauses) || distinct_aggregates(step) != NIL)
		return postgres_aggregate(root, rel, input, step, AGG_SORTED);
	path = step->has_dependent_columns ? NULL : make_hash_aggregate_path(root, rel, input, step);
	return path ? path : postgres_aggregate(root, rel, input, step, AGG_HASHED);
}

/* ---- count(DISTINCT x) ---- */

typedef struct TwoSteps
{
	/* The count(DISTINCT x), and its x. */
	Aggref	   *count;
	Expr	   *counted;
	List	   *second_aggregates;
} TwoSteps;

static Node *
for_second_step(Node *node, TwoSteps *steps)
{
	if (node == NULL || !IsA(node, Aggref))
		return node ? expression_tree_mutator(node, for_second_step, steps) : NULL;
	if (equal(node, steps->count))
		return (Node *) distinct_count_of(&steps->second_aggregates, steps->counted);
	return (Node *) aggregate_again(&steps->second_aggregates, (Aggref *) node);
}

static bool
can_take_two_steps(AggregateStep *step, Aggref *count)
{
	ListCell   *cell;

	foreach(cell, step->aggregates)
		if (lfirst(cell) != count && !group_table_takes(lfirst(cell)))
			return false;
	return count->aggfnoid == F_COUNT_ANY && !step->has_dependent_columns && may_hash(list_concat_copy(step->clauses, count->aggdistinct));
}

/*
 * PostgreSQL counts distinct values by sorting all the rows. It is faster to
 * group by the counted value too, and then to count those groups.
 */
static Path *
two_steps(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step, Aggref *count)
{
	TwoSteps	steps = {count, filtered_argument(count)};
	AggregateStep first = {
		.clauses = list_concat_copy(step->clauses, count->aggdistinct),
		.keys = lappend(list_copy(step->keys), steps.counted),
		.aggregates = list_delete_ptr(list_copy(step->aggregates), count),
		.groups = input->rows
	};
	AggregateStep second = *step;

	first.outputs = list_concat_copy(first.keys, first.aggregates);
	second.outputs = list_concat_copy(step->keys, (List *) for_second_step((Node *) list_copy_tail(step->outputs, list_length(step->keys)), &steps));
	second.aggregates = steps.second_aggregates;
	return one_step(root, rel, make_hash_aggregate_path(root, rel, input, &first), &second);
}

Path *
make_finish_path(PlannerInfo *root, RelOptInfo *rel, Path *input, AggregateStep *step)
{
	List	   *distinct = distinct_aggregates(step);

	if (list_length(distinct) == 1 && can_take_two_steps(step, linitial(distinct)))
		return two_steps(root, rel, input, step, linitial(distinct));
	return one_step(root, rel, input, step);
}
