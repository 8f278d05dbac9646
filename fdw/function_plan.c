/*
 * Plans a loader in FROM. PostgreSQL's own Function Scan would store every row
 * before it returned one, so its path is replaced by a CustomScan that streams.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/restrictinfo.h"
#include "optimizer/tlist.h"
#include "utils/lsyscache.h"

#include "s3file.h"
#include "parallel.h"

PG_FUNCTION_INFO_V1(s3file_load_support);

static set_rel_pathlist_hook_type next_pathlist_hook;

/* The one loader that a range table entry calls, or NULL. */
static RangeTblFunction *
loader_of(RangeTblEntry *rte)
{
	RangeTblFunction *function;

	if (rte == NULL || rte->rtekind != RTE_FUNCTION || list_length(rte->functions) != 1)
		return NULL;
	function = linitial(rte->functions);
	return IsA(function->funcexpr, FuncExpr) && function->funccolnames != NIL &&
		is_loader(((FuncExpr *) function->funcexpr)->funcid) ? function : NULL;
}

/* -1 if the arguments are not known yet. */
static double
estimate_call(PlannerInfo *root, RelOptInfo *rel, RangeTblFunction *function)
{
	FuncExpr   *call = (FuncExpr *) function->funcexpr;
	List	   *arguments = (List *) estimate_expression_value(root, (Node *) call->args);
	Input	   *input;

	/* The scan will be refused, and no request may come before that. */
	if (!may_execute(call->funcid, GetUserId()))
		return -1;
	if (!all_constant(arguments))
		return -1;
	input = input_of_call(call->funcid, arguments, true);
	return estimate_rows(root, input, columns_of_call(input, row_of_function(function), NULL), rel->baserestrictinfo, NULL);
}

static List *
all_columns(RangeTblFunction *function)
{
	return columns_of_call(NULL, row_of_function(function), NULL);
}

/*
 * Loaders are PARALLEL RESTRICTED, because each worker that called one would
 * download on its own. The scan that replaces the call does not, so its relation
 * may be in a parallel plan after all, if it reads the same input on every pass.
 */
static bool
is_parallel_safe_call(PlannerInfo *root, RelOptInfo *rel, RangeTblFunction *function)
{
	Node	   *arguments = (Node *) ((FuncExpr *) function->funcexpr)->args;
	AppendRelInfo *link = root->append_rel_array ? root->append_rel_array[rel->relid] : NULL;

	if (!root->glob->parallelModeOK || (link && !find_base_rel(root, link->parent_relid)->consider_parallel))
		return false;
	if (contain_var_clause(arguments) || contain_subplans(arguments) || pull_paramids((Expr *) arguments) != NULL || rel->lateral_relids != NULL)
		return false;
	return is_parallel_safe(root, (Node *) list_make3(arguments, rel->baserestrictinfo, rel->reltarget->exprs)) &&
		has_parallel_safe_types(all_columns(function));
}

/* Gives row estimates. Being called at all also loads the library, when a stored view is its first use. */
Datum
s3file_load_support(PG_FUNCTION_ARGS)
{
	SupportRequestRows *request = (SupportRequestRows *) PG_GETARG_POINTER(0);
	PlannerInfo *root = IsA(request, SupportRequestRows) ? request->root : NULL;

	for (int i = 1; root && root->simple_rel_array && i < root->simple_rel_array_size; i++)
	{
		RangeTblFunction *function = loader_of(root->simple_rte_array[i]);

		if (function && function->funcexpr == request->node && root->simple_rel_array[i])
		{
			RelOptInfo *rel = root->simple_rel_array[i];

			/* The hook that adds paths would be too late: a UNION ALL asks its members as soon as they are sized. */
			rel->consider_parallel = is_parallel_safe_call(root, rel, function);
			request->rows = estimate_call(root, rel, function);
			PG_RETURN_POINTER(request->rows >= 0 ? request : NULL);
		}
	}
	PG_RETURN_POINTER(NULL);
}

/* The scan's target list: the Vars that are read, and all the columns if the whole row is. */
static List *
scan_vars(PlannerInfo *root, RelOptInfo *rel, RangeTblFunction *function, List *quals)
{
	List	   *vars = vars_read(rel, quals);

	if (bms_is_member(0, attributes_used(root, rel, vars)))
		for (int i = 0; i < function->funccolcount; i++)
			vars = lappend(vars, makeVar(rel->relid, i + 1, list_nth_oid(function->funccoltypes, i),
										 list_nth_int(function->funccoltypmods, i), list_nth_oid(function->funccolcollations, i), 0));
	return add_to_flat_tlist(NIL, vars);
}

static Plan *
plan_function_scan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *tlist, List *clauses, List *children)
{
	RangeTblEntry *rte = planner_rt_fetch(rel->relid, root);
	RangeTblFunction *function = copyObject(loader_of(rte));
	FuncExpr   *call = (FuncExpr *) function->funcexpr;
	CustomScan *plan = makeNode(CustomScan);
	List	   *attributes = NIL;
	ListCell   *cell;

	plan->methods = &function_scan_methods;
	plan->flags = path->flags;
	plan->scan.plan.targetlist = tlist;
	plan->scan.plan.qual = extract_actual_clauses(clauses, false);
	plan->custom_scan_tlist = scan_vars(root, rel, function, plan->scan.plan.qual);
	plan->custom_exprs = list_make1(call);
	foreach(cell, plan->custom_scan_tlist)
		attributes = lappend_int(attributes, ((Var *) lfirst_node(TargetEntry, cell)->expr)->varattno);

	function->funcexpr = NULL;
	plan->custom_private = list_make4(function, attributes, rte->eref->colnames, makeInteger(rows_wanted(root, rel)));
	/* A stored tree loses its positions in the query text, and a cached plan keeps them. */
	plan->custom_private = lappend(plan->custom_private, makeBoolean(call->location >= 0));
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {.CustomName = "s3file",.PlanCustomPath = plan_function_scan};

static void
replace_function_path(PlannerInfo *root, RelOptInfo *rel, Index index, RangeTblEntry *rte)
{
	CustomPath *path;

	if (next_pathlist_hook)
		next_pathlist_hook(root, rel, index, rte);
	if (IS_DUMMY_REL(rel) || loader_of(rte) == NULL)
		return;

	path = makeNode(CustomPath);
	path->methods = &path_methods;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->path.pathtype = T_CustomScan;
	path->path.parent = rel;
	path->path.pathtarget = rel->reltarget;
	path->path.param_info = get_baserel_parampathinfo(root, rel, rel->lateral_relids);
	path->path.rows = path->path.param_info ? path->path.param_info->ppi_rows : rel->rows;
	/* The Function Scan knows that WITH ORDINALITY comes sorted. */
	path->path.pathkeys = rel->pathlist ? ((Path *) linitial(rel->pathlist))->pathkeys : NIL;
	cost_file_scan(rel, &path->path.startup_cost, &path->path.total_cost);
	path->path.parallel_safe = may_copy_to_workers(root, rel);
	rel->pathlist = rel->partial_pathlist = NIL;
	/* An ordinal counts the rows in file order. */
	if (rel->consider_parallel && !rte->funcordinality)
		add_partial_scan(root, rel, memcpy(palloc(sizeof(CustomPath)), path, sizeof(CustomPath)), all_columns(loader_of(rte)));
	add_path(rel, &path->path);
}

void
install_function_scan(void)
{
	RegisterCustomScanMethods(&function_scan_methods);
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = replace_function_path;
	install_parallel_joins();
}
