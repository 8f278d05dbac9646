/*
 * The plan is left as it is. When a scan starts, the sort above it already knows
 * how many rows are wanted, whether that came from constants or from parameters.
 * The sidecar sends those that may be among them, and PostgreSQL sorts and limits.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/typcache.h"

#include "comparison.h"
#include "expression.h"
#include "lineage.h"
#include "top.h"

#define UNKNOWN_ROWS (-1)

/* A Limit, as a node below it sees it. */
typedef struct Wanted
{
	LimitState *limit;
	bool		with_ties;
	/* For WITH TIES: the numbers of the node's output columns in which tied rows are equal. */
	List	   *tie_columns;
} Wanted;

/* The sort and the Limit above one scan. */
typedef struct Top
{
	Wanted		wanted;
	SortState  *sort;
	PlanState  *node;
	/* The first sort keys, over the scan's own Vars: as many as the sidecar evaluates and orders as PostgreSQL does. */
	List	   *keys;
	/* For EXPLAIN. */
	int64		rows;
} Top;

static Sort *
sort_of(Top *top)
{
	return (Sort *) top->sort->ss.ps.plan;
}

static TypeCacheEntry *
operators_of(Sort *sort, int key)
{
	TargetEntry *entry = get_tle_by_resno(sort->plan.targetlist, sort->sortColIdx[key]);

	return lookup_type_cache(exprType((Node *) entry->expr), TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
}

static bool
is_descending(Sort *sort, int key)
{
	return sort->sortOperators[key] == operators_of(sort, key)->gt_opr;
}

/* A row that ties on the keys that are sent may still come first by the others. */
static bool
keeps_ties(Top *top)
{
	return top->wanted.with_ties || list_length(top->keys) < sort_of(top)->numCols;
}

/* ---- The request ---- */

static int64
rows_wanted_now(Top *top)
{
	LimitState *limit = top->wanted.limit;

	if (!top->wanted.with_ties)
		return top->sort->bounded ? top->sort->bound : UNKNOWN_ROWS;
	return limit->noCount || limit->count > MAX_TOP_ROWS || limit->offset > MAX_TOP_ROWS ? UNKNOWN_ROWS : limit->count + limit->offset;
}

static Var *
bare_column(Expr *key)
{
	while (IsA(key, RelabelType))
		key = ((RelabelType *) key)->arg;
	return IsA(key, Var) ? (Var *) key : NULL;
}

/* Writes the elements of the request's two lists of keys. False if a key cannot be sent this time. */
static bool
write_keys(Top *top, ScanRequest *request, StringInfo columns, StringInfo computed)
{
	ListCell   *cell;

	foreach(cell, top->keys)
	{
		char	   *value = expression_json(lfirst(cell), request);
		Var		   *column = computed->len == 0 ? bare_column(lfirst(cell)) : NULL;
		StringInfo	json = column ? columns : computed;

		if (value == NULL)
			return false;
		json_comma(json);
		appendStringInfoChar(json, '{');
		if (column)
			json_literal(json, "column", psprintf("%d", column_index(request->columns, column)));
		else
			json_literal(json, "value", value);
		json_boolean(json, "descending", is_descending(sort_of(top), foreach_current_index(cell)));
		json_boolean(json, "nullsFirst", sort_of(top)->nullsFirst[foreach_current_index(cell)]);
		appendStringInfoChar(json, '}');
	}
	return true;
}

static void
add_top(ScanRequest *request, void *argument)
{
	Top		   *top = argument;
	StringInfo	json = request->fields;
	StringInfo	columns = makeStringInfo();
	StringInfo	computed = makeStringInfo();
	List	   *quals = top->node->plan->qual;
	int64		rows = rows_wanted_now(top);
	char	   *where = NULL;

	if (request->is_spooled || rows <= 0 || rows > MAX_TOP_ROWS || !write_keys(top, request, columns, computed))
		return;
	if (quals != NIL && (where = expression_json(make_ands_explicit(quals), request)) == NULL)
		return;

	json_literal(json, "top", "{");
	json_literal(json, "keys", psprintf("[%s]", columns->data));
	json_literal(json, "computedKeys", psprintf("[%s]", computed->data));
	json_literal(json, "count", psprintf(INT64_FORMAT, rows));
	json_boolean(json, "ties", keeps_ties(top));
	if (where)
		json_literal(json, "where", where);
	append_not_null(json, request);
	appendStringInfoChar(json, '}');
	top->rows = rows;
}

static void
explain_top(List *ancestors, ExplainState *es, void *argument)
{
	Top		   *top = argument;
	List	   *keys = NIL;
	ListCell   *cell;

	foreach(cell, top->keys)
	{
		bool		descending = is_descending(sort_of(top), foreach_current_index(cell));
		bool		nulls_first = sort_of(top)->nullsFirst[foreach_current_index(cell)];

		keys = lappend(keys, psprintf("%s%s%s", expression_text(lfirst(cell), top->node, ancestors, es), descending ? " DESC" : "",
									  nulls_first == descending ? "" : nulls_first ? " NULLS FIRST" : " NULLS LAST"));
	}
	ExplainPropertyList("Pushed Top-N", keys, es);
	if (top->rows != UNKNOWN_ROWS)
		ExplainPropertyInteger("Top-N Rows", NULL, top->rows, es);
}

/* ---- From the sort down to its scans ---- */

/* `keys` are expressions over the node's output. */
static void
attach_to_scans(Top top, PlanState *node, List *keys)
{
	FileScan   *scan = skipping_scan(node);
	List	   *quals = node->plan->qual;
	ListCell   *cell;

	check_stack_depth();
	top.keys = NIL;
	foreach(cell, keys)
	{
		Expr	   *below = expression_below(node, lfirst(cell));

		if (below == NULL || (scan && !is_known_expression(below)))
			break;
		top.keys = lappend(top.keys, below);
	}
	if (top.keys == NIL || is_volatile_node(node))
		return;
	if (scan && !scan_expects_rewind(scan) && (quals == NIL || is_known_expression(make_ands_explicit(quals))))
	{
		Top		   *kept = palloc(sizeof(Top));

		*kept = top;
		kept->node = node;
		scan_add_hook(scan, add_top, kept);
		scan_add_explain(scan, explain_top, kept);
	}
	else if (quals == NIL)
		foreach(cell, streamed_children(node))
			attach_to_scans(top, lfirst(cell), top.keys);
}

/* 0 for an absent clause. A NULL count means no limit. */
static int64
planned_count(Node *clause)
{
	if (clause == NULL)
		return 0;
	return IsA(clause, Const) && !((Const *) clause)->constisnull ? Min(DatumGetInt64(((Const *) clause)->constvalue), MAX_TOP_ROWS + 1) : UNKNOWN_ROWS;
}

static int64
planned_rows(LimitState *limit)
{
	int64		count = planned_count(((Limit *) limit->ps.plan)->limitCount);
	int64		offset = planned_count(((Limit *) limit->ps.plan)->limitOffset);

	return count < 0 || offset < 0 ? UNKNOWN_ROWS : count + offset;
}

static void
attach_to_sort(SortState *state, Wanted wanted)
{
	Sort	   *sort = (Sort *) state->ss.ps.plan;
	Top			top = {.wanted = wanted,.sort = state,.rows = planned_rows(wanted.limit)};
	List	   *keys = NIL;

	/* A sort that knows of no bound would replay its rows when the count changes. */
	if (top.rows > MAX_TOP_ROWS || (wanted.with_ties && state->randomAccess && top.rows == UNKNOWN_ROWS))
		return;
	for (int i = 0; i < sort->numCols; i++)
	{
		Var		   *key = makeVarFromTargetEntry(OUTER_VAR, get_tle_by_resno(sort->plan.targetlist, sort->sortColIdx[i]));

		if (!is_known_order(key->vartype, sort->collations[i]) ||
			(!is_descending(sort, i) && sort->sortOperators[i] != operators_of(sort, i)->lt_opr) ||
			(wanted.with_ties && !list_member_int(wanted.tie_columns, key->varattno)))
			break;
		keys = lappend(keys, key);
	}
	attach_to_scans(top, outerPlanState(state), keys);
}

/* ---- From the Limit down to its sorts, the way that ExecSetTupleBound goes ---- */

static void
find_sorts(PlanState *node, Wanted wanted)
{
	List	   *tie_columns = wanted.tie_columns;
	ListCell   *cell;

	check_stack_depth();
	if (IsA(node, SortState))
	{
		attach_to_sort((SortState *) node, wanted);
		return;
	}
	if (node->plan->qual != NIL)
		return;
	wanted.tie_columns = NIL;
	foreach(cell, tie_columns)
	{
		Expr	   *below = get_tle_by_resno(node->plan->targetlist, lfirst_int(cell))->expr;

		if (IsA(below, Var))
			wanted.tie_columns = lappend_int(wanted.tie_columns, ((Var *) below)->varattno);
	}
	foreach(cell, streamed_children(node))
		find_sorts(lfirst(cell), wanted);
}

void
push_top(LimitState *limit)
{
	Limit	   *plan = (Limit *) limit->ps.plan;
	Wanted		wanted = {.limit = limit,.with_ties = plan->limitOption == LIMIT_OPTION_WITH_TIES};

	for (int i = 0; i < plan->uniqNumCols; i++)
		wanted.tie_columns = lappend_int(wanted.tie_columns, plan->uniqColIdx[i]);
	if (plan->limitCount)
		find_sorts(outerPlanState(limit), wanted);
}
