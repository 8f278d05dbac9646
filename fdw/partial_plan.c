/* Plans the node for partial rows above one scan: what the sidecar is asked, and what is left to the backend. */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "utils/selfuncs.h"

#include "aggregate.h"
#include "expression.h"

/* What a row costs that the sidecar aggregates, next to one that it sends. */
#define AGGREGATED_ROW_SHARE 0.1
/* Each of the sidecar's tasks sends its own partial row for a group. */
#define PARTIAL_ROWS_PER_GROUP 4
/* A scan of more rows than this is not aggregated if statistics show that nearly every row is a group. */
#define MIN_ROWS_TO_JUDGE 10000

typedef struct PartialRow
{
	List	   *states;
	List	   *groups;
	bool		is_known;
} PartialRow;

static Expr *
field_of(Expr *part, void *argument)
{
	PartialRow *row = argument;
	int			number = 0;
	ListCell   *cell;

	if (!IsA(part, Aggref))
	{
		row->groups = list_append_unique(row->groups, part);
		row->is_known &= is_known_expression(part);
	}
	foreach(cell, list_concat_copy(row->states, row->groups))
		if (equal(lfirst(cell), part))
			number = foreach_current_index(cell) + 1;
	return (Expr *) makeVar(INDEX_VAR, number, exprType((Node *) part), exprTypmod((Node *) part), exprCollation((Node *) part), 0);
}

static bool
is_known_state(Aggref *state)
{
	return (state->args == NIL || is_known_expression(linitial_node(TargetEntry, state->args)->expr)) &&
		(state->aggfilter == NULL || is_known_expression(state->aggfilter));
}

/* Puts a subquery's own expressions in place of its columns. Its whole row stays, and is never known. */
static Node *
inside_subquery(Node *node, PlannerInfo *subroot)
{
	if (node && IsA(node, Var) && ((Var *) node)->varattno > 0)
		return (Node *) copyObject(get_tle_by_resno(subroot->processed_tlist, ((Var *) node)->varattno)->expr);
	return expression_tree_mutator(node, inside_subquery, subroot);
}

/*
 * The node's custom_private, or NIL if this scan cannot be aggregated. A branch
 * of UNION ALL may have any expression for a column, so what the sidecar knows
 * is decided again here. Only the first `valued` outputs have values in a
 * partial row. The conditions that stay in the backend keep their order, which
 * security barriers rely on. `relid` is the scan's, which is in a subquery if
 * `rel` is one.
 */
static List *
describe_partial_rows(PlannerInfo *root, RelOptInfo *rel, List *columns, int valued, List *conditions, Index relid)
{
	List	   *outputs = NIL;
	PartialRow	row = {.is_known = true};
	List	   *where = NIL;
	List	   *others = NIL;
	List	   *values = NIL;
	ListCell   *cell;

	foreach(cell, columns)
		outputs = lappend(outputs, IsA(lfirst(cell), PlaceHolderVar) ? lfirst_node(PlaceHolderVar, cell)->phexpr : lfirst(cell));
	if (rel->subroot)
	{
		root = rel->subroot;
		outputs = (List *) inside_subquery((Node *) outputs, root);
	}
	if (needs_every_row(list_make2(outputs, conditions)))
		return NIL;
	/* A column that comes as text would make every row an ordinary one. */
	foreach(cell, pull_var_clause((Node *) outputs, PVC_RECURSE_AGGREGATES | PVC_INCLUDE_PLACEHOLDERS))
		row.is_known &= is_known_expression(lfirst(cell));
	foreach(cell, outputs)
	{
		if (!IsA(lfirst(cell), Aggref))
			continue;
		row.states = list_append_unique(row.states, lfirst(cell));
		row.is_known &= is_known_state(lfirst(cell));
	}

	foreach(cell, outputs)
	{
		Node	   *output = lfirst(cell);

		/* The query may never evaluate a placeholder's key for some row. Only the sidecar can try it without raising an error. */
		if (foreach_current_index(cell) >= valued)
			values = lappend(values, makeNullConst(exprType(output), exprTypmod(output), exprCollation(output)));
		else if (IsA(list_nth(columns, foreach_current_index(cell)), PlaceHolderVar))
			values = lappend(values, field_of((Expr *) output, &row));
		else
			values = lappend(values, replace_known_parts(root, relid, (Expr *) output, field_of, &row));
	}
	foreach(cell, conditions)
		if (is_known_expression(lfirst(cell)))
			where = lappend(where, lfirst(cell));
		else
			others = lappend(others, replace_known_parts(root, relid, lfirst(cell), field_of, &row));
	return row.is_known ? list_make5(where, row.groups, row.states, others, values) : NIL;
}

static Plan *
plan_partial_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *restrictions, List *children)
{
	CustomScan *plan = make_custom_plan(&partial_scan_methods, path, tlist, children);
	List	   *outputs = linitial(path->custom_private);
	Plan	   *scan = linitial(children);

	while (IsA(scan, Result) || IsA(scan, SubqueryScan))
		scan = IsA(scan, Result) ? outerPlan(scan) : ((SubqueryScan *) scan)->subplan;
	/* Only now are the conditions in the order in which they are to be tested. */
	plan->custom_private = describe_partial_rows(root, rel, outputs, intVal(lsecond(path->custom_private)), scan->qual, intVal(lthird(path->custom_private)));
	fix_opfuncids((Node *) plan->custom_private);
	return &plan->scan.plan;
}

static const CustomPathMethods partial_path_methods = {.CustomName = "s3file partial rows",.PlanCustomPath = plan_partial_scan};

/* Less than 0 if aggregating is known to be of no use. */
static double
estimate_partial_rows(PlannerInfo *root, List *groups, double rows)
{
	EstimationInfo estimation = {0};
	double		count = estimate_num_groups(root, groups, rows, NULL, &estimation);

	if (!(estimation.flags & SELFLAG_USED_DEFAULT) && rows > MIN_ROWS_TO_JUDGE && count > rows / 2)
		return -1;
	return Min(count * PARTIAL_ROWS_PER_GROUP, rows);
}

static int
valued_outputs(AggregateSplit *split)
{
	return list_length(split->key_columns) + list_length(split->partial_values);
}

Path *
make_ordinary_path(AggregateSplit *split, Path *scan, List *outputs)
{
	List	   *ordinary = list_copy(outputs);

	for (int i = list_length(split->key_columns); i < valued_outputs(split); i++)
	{
		Node	   *output = list_nth(outputs, i);

		lfirst(list_nth_cell(ordinary, i)) = makeNullConst(exprType(output), exprTypmod(output), exprCollation(output));
	}
	return (Path *) create_projection_path(split->root, scan->parent, scan, target_of(split->root, ordinary));
}

/* The same subquery, over a scan that may have been under a Gather. */
static Path *
serial_subquery(Path *path, Path *scan)
{
	SubqueryScanPath *copy = copy_path(path, sizeof(SubqueryScanPath), path->pathtarget);

	copy->subpath = (Path *) create_projection_path(path->parent->subroot, scan->parent, scan, copy->subpath->pathtarget);
	return &copy->path;
}

Path *
make_partial_scan_path(AggregateSplit *split, Path *input, List *outputs)
{
	RelOptInfo *rel = input->parent;
	Path	   *scan = file_scan_of(split->root, input);
	List	   *described;
	double		rows;
	CustomPath *path;

	if (scan == NULL)
		return NULL;
	described = describe_partial_rows(split->root, rel, outputs, valued_outputs(split), extract_actual_clauses(scan->parent->baserestrictinfo, false), scan->parent->relid);
	rows = described ? estimate_partial_rows(rel->subroot ? rel->subroot : split->root, list_nth(described, PARTIAL_GROUPS), scan->rows) : -1;
	if (rows < 0)
		return NULL;

	input = make_ordinary_path(split, rel->subroot ? serial_subquery(input, scan) : input, outputs);
	path = make_custom_path(&partial_path_methods, rel, input, outputs, target_of(split->root, outputs));
	path->custom_private = list_make3(outputs, makeInteger(valued_outputs(split)), makeInteger(scan->parent->relid));
	path->path.rows = rows;
	path->path.total_cost = scan->startup_cost + (scan->total_cost - scan->startup_cost) * AGGREGATED_ROW_SHARE + rows * cpu_tuple_cost;
	return &path->path;
}
