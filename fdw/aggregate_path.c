/*
 * Decides whether a query's GROUP BY, aggregates or DISTINCT go to the sidecar,
 * and puts the plan together. The Aggregate that finishes them computes other
 * aggregates than the query names, so a custom node above it stands for those.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/planner.h"
#include "optimizer/tlist.h"

#include "aggregate.h"

/* The plan is serial, and slows other tables' rows a little. So those may outnumber the files' rows only up to here. */
#define MAX_OTHER_ROWS 100000

static create_upper_paths_hook_type next_upper_paths_hook;

/* What the query asks of this stage. */
typedef struct Grouping
{
	List	   *clauses;
	PathTarget *target;
	List	   *having;

	/* The group keys, in the order of `clauses`. */
	List	   *keys;
	/* The Aggrefs, and the Vars that a primary key among the group keys decides. */
	List	   *others;
} Grouping;

static bool
collect_others(Node *node, Grouping *grouping)
{
	if (node == NULL || list_member(grouping->keys, node))
		return false;
	if (!IsA(node, Aggref) && !IsA(node, Var) && !IsA(node, GroupingFunc))
		return expression_tree_walker(node, collect_others, grouping);
	grouping->others = list_append_unique(grouping->others, node);
	return false;
}

/* ---- The input ---- */

/* The relation with the most rows from files, or NULL if those are too few to be worth it. */
static RelOptInfo *
choose_relation(PlannerInfo *root, RelOptInfo *input)
{
	RelOptInfo *chosen = NULL;
	double		file_rows = 0;
	double		all_rows = 0;

	for (int relid = -1; (relid = bms_next_member(input->relids, relid)) >= 0;)
	{
		/* From PostgreSQL 16, outer joins have numbers too. */
		RelOptInfo *rel = root->simple_rel_array[relid];
		ListCell   *cell;

		all_rows += rel ? rel->rows : 0;
		foreach(cell, rel ? rel->pathlist : NIL)
		{
			double		rows = rows_from_files(root, lfirst(cell));

			if (rows > file_rows)
			{
				chosen = rel;
				file_rows = rows;
			}
		}
	}
	/* Two large inputs of like size probably join one to one, and grouping by the join key would then reduce nothing. */
	if (chosen && all_rows - chosen->rows > Max(file_rows / 2, MAX_OTHER_ROWS))
		return NULL;
	return all_rows - file_rows <= Max(file_rows, MAX_OTHER_ROWS) ? chosen : NULL;
}

/* The cheapest path that can give the split's rows, or NULL. The columns that joins compare become keys. */
static Path *
partial_input(AggregateSplit *split, RelOptInfo *input, Grouping *grouping)
{
	RelOptInfo *rel = find_base_rel(split->root, split->relid);
	List	   *columns = rel->reltarget->exprs;
	ListCell   *cell;

	if (rel == input)
		columns = pull_var_clause((Node *) list_make2(grouping->keys, grouping->others), PVC_RECURSE_AGGREGATES);
	else if (split->root->hasLateralRTEs || needs_every_row(split->root->parse->jointree))
		return NULL;
	foreach(cell, rel == input ? NIL : columns)
		if (!IsA(lfirst(cell), Var))
			return NULL;
		else if (bms_next_member(rel->attr_needed[lfirst_node(Var, cell)->varattno - rel->min_attr], 0) > 0)
			split->key_columns = list_append_unique(split->key_columns, lfirst(cell));

	/* The list is in the order of total cost. */
	foreach(cell, input->pathlist)
	{
		Path	   *path = make_partial_path(split, lfirst(cell), columns);

		if (path)
			return path;
	}
	return NULL;
}

/* ---- The top node ---- */

/* Cheaper conditions come first, as in an Aggregate's own HAVING, so that the same ones guard against errors. */
static List *
ordered_by_cost(PlannerInfo *root, List *conditions)
{
	Cost	   *costs = palloc(list_length(conditions) * sizeof(Cost));
	List	   *ordered = NIL;
	ListCell   *cell;

	foreach(cell, conditions)
	{
		QualCost	cost;
		int			place = 0;

		cost_qual_eval_node(&cost, lfirst(cell), root);
		costs[foreach_current_index(cell)] = cost.per_tuple;
		for (int earlier = 0; earlier < foreach_current_index(cell); earlier++)
			place += costs[earlier] <= cost.per_tuple;
		ordered = list_insert_nth(ordered, place, lfirst(cell));
	}
	return ordered;
}

static Plan *
plan_aggregate_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *restrictions, List *children)
{
	CustomScan *plan = make_custom_plan(&aggregate_scan_methods, path, tlist, children);

	plan->scan.plan.qual = ordered_by_cost(root, lsecond(path->custom_private));
	plan->custom_private = list_make1(lthird(path->custom_private));
	return &plan->scan.plan;
}

static const CustomPathMethods aggregate_path_methods = {.CustomName = "s3file aggregate",.PlanCustomPath = plan_aggregate_scan};

static void
replace_paths(RelOptInfo *output, Grouping *grouping, Path *aggregate)
{
	CustomPath *path = make_custom_path(&aggregate_path_methods, output, aggregate, list_concat_copy(grouping->keys, grouping->others), grouping->target);

	path->custom_private = lappend(lappend(path->custom_private, grouping->having), makeInteger(list_length(grouping->keys)));
	output->pathlist = output->partial_pathlist = NIL;
	add_path(output, &path->path);
}

static void
push_grouping(PlannerInfo *root, RelOptInfo *input, RelOptInfo *output, Grouping *grouping)
{
	RelOptInfo *rel = choose_relation(root, input);
	AggregateSplit split = {root, rel ? rel->relid : 0};
	AggregateStep step = {.clauses = grouping->clauses,.groups = ((Path *) linitial(output->pathlist))->rows};
	Path	   *path;
	ListCell   *cell;

	if (rel == NULL)
		return;
	grouping->keys = get_sortgrouplist_exprs(grouping->clauses, root->processed_tlist);
	collect_others((Node *) list_make2(grouping->target->exprs, grouping->having), grouping);
	if (needs_every_row(list_make2(grouping->keys, grouping->others)))
		return;

	foreach(cell, grouping->keys)
		step.keys = lappend(step.keys, split_expression(&split, lfirst(cell)));
	step.outputs = list_copy(step.keys);
	foreach(cell, grouping->others)
	{
		Expr	   *other = lfirst(cell);
		Expr	   *value = IsA(other, Aggref) ? split_aggregate(&split, (Aggref *) other) : IsA(other, Var) ? split_expression(&split, other) : NULL;

		if (value == NULL)
			return;
		step.outputs = lappend(step.outputs, value);
		step.has_dependent_columns |= IsA(other, Var);
	}
	step.aggregates = split.finals;
	path = partial_input(&split, input, grouping);
	if (path && fits_in_tuple(list_length(step.keys) + Max(list_length(step.aggregates), list_length(path->pathtarget->exprs))))
		replace_paths(output, grouping, make_finish_path(root, output, path, &step));
}

static void
add_upper_paths(PlannerInfo *root, UpperRelationKind stage, RelOptInfo *input, RelOptInfo *output, void *extra)
{
	Query	   *query = root->parse;

	if (next_upper_paths_hook)
		next_upper_paths_hook(root, stage, input, output, extra);
	if (!enable_pushdown || (stage != UPPERREL_GROUP_AGG && stage != UPPERREL_DISTINCT) || output->pathlist == NIL)
		return;
	if ((input->reloptkind != RELOPT_BASEREL && input->reloptkind != RELOPT_JOINREL) ||
		query->groupingSets || query->hasTargetSRFs || root->placeholder_list)
		return;
	if (stage == UPPERREL_GROUP_AGG)
		push_grouping(root, input, output, &(Grouping) {query->groupClause, output->reltarget, (List *) ((GroupPathExtraData *) extra)->havingQual});
	else if (!query->hasDistinctOn)
		push_grouping(root, input, output, &(Grouping) {query->distinctClause, input->cheapest_total_path->pathtarget});
}

void
install_aggregation(void)
{
	RegisterCustomScanMethods(&aggregate_scan_methods);
	RegisterCustomScanMethods(&hash_aggregate_methods);
	RegisterCustomScanMethods(&partial_scan_methods);
	next_upper_paths_hook = create_upper_paths_hook;
	create_upper_paths_hook = add_upper_paths;
}
