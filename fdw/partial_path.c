/*
 * Copies the path that the planner chose for a query's input, with a node for
 * partial rows above each scan that the sidecar can aggregate. Every node of the
 * copy passes on the keys and the states.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/appendinfo.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/selfuncs.h"

#include "aggregate.h"
#include "expression.h"

/* What a row costs that the sidecar aggregates, next to one that it sends. */
#define AGGREGATED_ROW_SHARE 0.1
/* Each of the sidecar's tasks sends its own partial row for a group. */
#define PARTIAL_ROWS_PER_GROUP 4
/* A scan of more rows than this is not aggregated if statistics show that nearly every row is a group. */
#define MIN_ROWS_TO_JUDGE 10000

typedef struct Rebuild
{
	PlannerInfo *root;
	AggregateSplit *split;
	RelOptInfo *rel;
	/* The split's key columns, then its partial values, and then the columns that only ordinary rows have. */
	List	   *outputs;
	int			aggregated_scans;
} Rebuild;

static Path *
without_projection(Path *path)
{
	return IsA(path, ProjectionPath) ? ((ProjectionPath *) path)->subpath : path;
}

/*
 * The sidecar's threads do the work of a parallel plan, so the copy is serial.
 * The planner may have kept only a parallel path, whose shape then still serves.
 */
static Path *
bare_path(Path *path)
{
	path = without_projection(path);
	if (IsA(path, GatherPath))
		return bare_path(((GatherPath *) path)->subpath);
	if (path->parallel_workers == 0 || IsA(path, AppendPath) || !IS_SIMPLE_REL(path->parent))
		return path;
	for (int i = 0; i < list_length(path->parent->pathlist); i++)
	{
		Path	   *serial = without_projection(list_nth(path->parent->pathlist, i));

		if (!IsA(serial, GatherPath) && !IsA(serial, GatherMergePath) && serial->param_info == NULL)
			return serial;
	}
	return NULL;
}

/* An ordinal counts the rows that aggregation would hide. */
static bool
is_file_scan(PlannerInfo *root, Path *path)
{
	if (!IS_SIMPLE_REL(path->parent) || path->param_info)
		return false;
	if (IsA(path, ForeignPath))
	{
		ForeignServer *server = GetForeignServer(path->parent->serverid);

		return is_store_server(server) || remote_declaration(server) != NULL;
	}
	return IsA(path, CustomPath) && strcmp(((CustomPath *) path)->methods->CustomName, function_scan_methods.CustomName) == 0 &&
		!planner_rt_fetch(path->parent->relid, root)->funcordinality;
}

double
rows_from_files(PlannerInfo *root, Path *path)
{
	double		rows = 0;
	ListCell   *cell;

	if ((path = bare_path(path)) == NULL)
		return 0;
	if (!IsA(path, AppendPath))
		return is_file_scan(root, path) ? Max(path->parent->tuples, 1) : 0;
	foreach(cell, ((AppendPath *) path)->subpaths)
		rows += rows_from_files(root, lfirst(cell));
	return rows;
}

/* ---- One scan ---- */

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

/*
 * The node's custom_private, or NIL if this scan cannot be aggregated. A branch
 * of UNION ALL may have any expression for a column, so what the sidecar knows
 * is decided again here. Only the first `valued` outputs have values in a
 * partial row. The conditions that stay in the backend keep their order, which
 * security barriers rely on.
 */
static List *
describe_partial_rows(PlannerInfo *root, RelOptInfo *rel, List *columns, int valued, List *restrictions)
{
	List	   *outputs = NIL;
	List	   *conditions = extract_actual_clauses(restrictions, false);
	PartialRow	row = {.is_known = true};
	List	   *where = NIL;
	List	   *others = NIL;
	List	   *values = NIL;
	ListCell   *cell;

	foreach(cell, columns)
		outputs = lappend(outputs, IsA(lfirst(cell), PlaceHolderVar) ? lfirst_node(PlaceHolderVar, cell)->phexpr : lfirst(cell));
	if (contain_volatile_functions((Node *) list_make2(outputs, conditions)) || contain_subplans((Node *) list_make2(outputs, conditions)))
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
			values = lappend(values, replace_known_parts(root, rel->relid, (Expr *) output, field_of, &row));
	}
	foreach(cell, conditions)
		if (is_known_expression(lfirst(cell)))
			where = lappend(where, lfirst(cell));
		else
			others = lappend(others, replace_known_parts(root, rel->relid, lfirst(cell), field_of, &row));
	return row.is_known ? list_make5(where, row.groups, row.states, others, values) : NIL;
}

static Plan *
plan_partial_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *restrictions, List *children)
{
	CustomScan *plan = make_custom_plan(&partial_scan_methods, path, tlist, children);
	List	   *outputs = linitial(path->custom_private);

	/* Only now are the conditions in the order in which they are to be tested. */
	plan->custom_private = describe_partial_rows(root, rel, outputs, intVal(lsecond(path->custom_private)), restrictions);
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

/* Any other scan than of files gives only ordinary rows. */
static Path *
rebuild_scan(Rebuild *rebuild, Path *scan, List *outputs)
{
	PlannerInfo *root = rebuild->root;
	RelOptInfo *rel = scan->parent;
	int			keys = list_length(rebuild->split->key_columns);
	int			valued = keys + list_length(rebuild->split->partial_values);
	List	   *described = is_file_scan(root, scan) ? describe_partial_rows(root, rel, outputs, valued, rel->baserestrictinfo) : NIL;
	double		rows = described ? estimate_partial_rows(root, list_nth(described, PARTIAL_GROUPS), scan->rows) : -1;
	List	   *ordinary = list_copy(outputs);
	Path	   *child;
	CustomPath *path;

	for (int i = keys; i < valued; i++)
	{
		Node	   *output = list_nth(outputs, i);

		lfirst(list_nth_cell(ordinary, i)) = makeNullConst(exprType(output), exprTypmod(output), exprCollation(output));
	}
	child = (Path *) create_projection_path(root, rel, scan, target_of(root, ordinary));
	if (rows < 0)
		return child;

	rebuild->aggregated_scans++;
	path = make_custom_path(&partial_path_methods, rel, child, outputs, target_of(root, outputs));
	path->custom_private = lappend(path->custom_private, makeInteger(valued));
	path->path.rows = rows;
	path->path.total_cost = scan->startup_cost + (scan->total_cost - scan->startup_cost) * AGGREGATED_ROW_SHARE + rows * cpu_tuple_cost;
	return &path->path;
}

/* ---- Appends and joins ---- */

/* The copy is neither sorted nor run in a parallel worker, where it would aggregate the whole input again. */
static void *
copy_path(Path *path, size_t size, PathTarget *target)
{
	Path	   *copy = memcpy(palloc(size), path, size);

	copy->pathtarget = target;
	copy->pathkeys = NIL;
	copy->parallel_safe = copy->parallel_aware = false;
	copy->parallel_workers = 0;
	return copy;
}

static Path *
rebuild_relation(Rebuild *rebuild, Path *path)
{
	List	   *outputs = rebuild->outputs;
	AppendPath *append;
	ListCell   *cell;

	/* The children of a sorted Append may have been made to give other columns. */
	if ((path = bare_path(path)) == NULL || (IsA(path, AppendPath) && path->pathkeys != NIL))
		return NULL;
	if (path->parent != rebuild->rel)
		outputs = (List *) translate_to_child(rebuild->root, (Node *) outputs, path->parent, rebuild->rel);
	if (!IsA(path, AppendPath))
		return rebuild_scan(rebuild, path, outputs);

	append = copy_path(path, sizeof(AppendPath), target_of(rebuild->root, outputs));
	append->subpaths = NIL;
	append->path.rows = append->path.total_cost = 0;
	foreach(cell, ((AppendPath *) path)->subpaths)
	{
		Path	   *child = rebuild_relation(rebuild, lfirst(cell));

		if (child == NULL)
			return NULL;
		append->subpaths = lappend(append->subpaths, child);
		append->path.rows += child->rows;
		append->path.total_cost += child->total_cost;
	}
	return &append->path;
}

/*
 * The rows that a partial row stands for have the same join keys, so they all
 * meet the same rows. That does not serve where the join only looks for a match
 * among them. The NULLs that an outer join adds make an ordinary row.
 */
static bool
passes_rows_on(JoinType type, bool is_outer)
{
	if (type == JOIN_SEMI || type == JOIN_ANTI)
		return is_outer;
	return !IS_RIGHT_SEMI_OR_ANTI_JOIN(type) || !is_outer;
}

static Path *rebuild_path(Rebuild *rebuild, Path *path);

static Path *
rebuild_join(Rebuild *rebuild, JoinPath *join, size_t size)
{
	PathTarget *target = target_of(rebuild->root, list_concat_copy(join->path.pathtarget->exprs, rebuild->split->partial_values));
	JoinPath   *copy = copy_path(&join->path, size, target);
	bool		is_outer = bms_is_member(rebuild->rel->relid, join->outerjoinpath->parent->relids);
	Path	  **side = is_outer ? &copy->outerjoinpath : &copy->innerjoinpath;
	Path	  **other = is_outer ? &copy->innerjoinpath : &copy->outerjoinpath;
	Path	   *old = *side;
	Cost		inputs = join->outerjoinpath->total_cost + join->innerjoinpath->total_cost;
	double		share;

	/* A merge join may rely on the order of its input, which is lost. */
	if (IsA(join, MergePath) && (old->pathkeys != NIL || (is_outer ? ((MergePath *) join)->outersortkeys : ((MergePath *) join)->innersortkeys) == NIL))
		return NULL;
	if (!fits_in_tuple(list_length(target->exprs)) || !passes_rows_on(join->jointype, is_outer) || (*side = rebuild_path(rebuild, old)) == NULL)
		return NULL;
	if ((*other)->parallel_workers > 0)
	{
		if (IsA(join, MergePath))
			return NULL;
		*other = (*other)->parent->cheapest_total_path;
	}
	share = Min((*side)->rows / Max(old->rows, 1), 1);
	copy->path.rows = clamp_row_est(join->path.rows * share);
	copy->path.total_cost = inputs - old->total_cost + (*side)->total_cost + Max(join->path.total_cost - inputs, 0) * share;
	copy->path.startup_cost = Min(copy->path.startup_cost, copy->path.total_cost);
	return &copy->path;
}

static Path *
rebuild_path(Rebuild *rebuild, Path *path)
{
	if ((path = bare_path(path)) == NULL || path->param_info)
		return NULL;
	switch (nodeTag(path))
	{
		case T_HashPath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(HashPath));
		case T_MergePath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(MergePath));
		case T_NestPath:
			return rebuild_join(rebuild, (JoinPath *) path, sizeof(NestPath));
		case T_MaterialPath:
			{
				Path	   *input = rebuild_path(rebuild, ((MaterialPath *) path)->subpath);
				Path	   *material = input ? (Path *) create_material_path(path->parent, input) : NULL;

				if (material)
					material->pathtarget = input->pathtarget;
				return material;
			}
		default:
			return path->parent == rebuild->rel && rows_from_files(rebuild->root, path) > 0 ? rebuild_relation(rebuild, path) : NULL;
	}
}

Path *
make_partial_path(AggregateSplit *split, Path *path, List *columns)
{
	Rebuild		rebuild = {split->root, split, find_base_rel(split->root, split->relid)};

	rebuild.outputs = list_concat_unique(list_concat_copy(split->key_columns, split->partial_values), columns);
	path = fits_in_tuple(list_length(rebuild.outputs)) ? rebuild_path(&rebuild, path) : NULL;
	return rebuild.aggregated_scans > 0 ? path : NULL;
}
