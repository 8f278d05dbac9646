/*
 * Gives a function in FROM the columns of its file, with no preloading and no
 * write to the catalogs.
 *
 * 1. Each loader has two overloads. A bare literal picks the one that takes
 *    s3file_private.path, a preferred string type, and returns the empty row
 *    type s3file_private.inferred: the placeholder.
 * 2. The parser calls the path type's input function, which loads this library
 *    and has the columns inferred (call.c).
 * 3. Those columns are lent to the placeholder's entry in the type cache, where
 *    the parser finds them.
 * 4. Before any name is resolved, and at the end of the analysis, the call is
 *    bound: it becomes a call of the other overload, with a list of columns.
 *
 * Where the path is computed, the literal in `columns` does the same through the
 * input function of its own type, s3file.column_list.
 *
 * So what is planned, stored or dumped is plain PostgreSQL. The columns that are
 * lent in step 3 are called a loan below. The invariant is that a loan lasts
 * only within one analysis, and that no query that was analysed during a loan
 * holds the placeholder. Three more guards stand behind it. Ordinary roles
 * cannot make a column of the private types; call.c refuses statements that are
 * stored without step 4; and a lent descriptor is that of a registered record type,
 * so a value that is somehow built from it can still be read after the loan ends.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_collation.h"
#include "funcapi.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/analyze.h"
#include "tcop/utility.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "s3file.h"

/* One statement under analysis. Evaluating an argument or a domain's check can start another within it. */
typedef struct Analysis
{
	ParseState *root;
	PreParseColumnRefHook next_columnref_hook;
	Oid			placeholder;
	/* For each call, the position of the literal that resolved it, and what it is to become. */
	List	   *locations;
	List	   *calls;
	TupleDesc	loan;

	int			nest_level;
	MemoryContextCallback cleanup;
	struct Analysis *outer;
} Analysis;

/* The innermost first. Only its loan is in force. */
static Analysis *analyses;

/* What the type cache has on loan now, and in which entry. */
static TupleDesc lent;
static TypeCacheEntry *borrower;

static post_parse_analyze_hook_type next_analyze_hook;

/* ---- The loan ---- */

static void
release(TupleDesc desc)
{
	if (desc && --desc->tdrefcount == 0)
		FreeTupleDesc(desc);
}

/* Also the relcache callback: an invalidation must not end a loan early. */
static void
apply_loan(Datum arg, Oid relid)
{
	TupleDesc	due = analyses ? analyses->loan : NULL;

	if (due == NULL && lent == NULL)
		return;
	/* An entry without a descriptor loads the real one when it is next asked. */
	if (due)
		due->tdrefcount++;
	release(borrower->tupDesc);
	borrower->tupDesc = lent = due;
}

static void
set_loan(Analysis *analysis, TupleDesc desc)
{
	TupleDesc	old = analysis->loan;

	analysis->loan = desc;
	apply_loan(0, InvalidOid);
	release(old);
}

static void
lend(Analysis *analysis, RangeTblFunction *call)
{
	TupleDesc	desc = BlessTupleDesc(row_of_function(call));
	TypeCacheEntry *entry = lookup_type_cache(analysis->placeholder, TYPECACHE_TUPDESC);
	MemoryContext caller;

	/* Only dropping the extension in mid-analysis could change the entry under a loan. */
	if (lent && entry != borrower)
		elog(ERROR, "the s3file extension changed during the statement");
	/* By now the type cache has its own callback, which must run before ours. */
	if (borrower == NULL)
		CacheRegisterRelcacheCallback(apply_loan, 0);
	borrower = entry;
	caller = MemoryContextSwitchTo(CacheMemoryContext);
	desc = CreateTupleDescCopy(desc);
	MemoryContextSwitchTo(caller);
	desc->tdrefcount = 1;
	set_loan(analysis, desc);
}

/* ---- Analyses ---- */

/* Also runs when the analysis's memory goes, which is all that ends an attempt to inline a SQL function. */
static void
end_analysis(void *analysis)
{
	for (Analysis **link = &analyses; *link; link = &(*link)->outer)
		if (*link == analysis)
		{
			*link = (*link)->outer;
			break;
		}
	set_loan(analysis, NULL);
}

static void
end_analyses_from(int nest_level)
{
	while (analyses && analyses->nest_level >= nest_level)
		end_analysis(analyses);
}

static void
on_transaction(XactEvent event, void *arg)
{
	end_analyses_from(0);
}

static void
on_subtransaction(SubXactEvent event, SubTransactionId sub, SubTransactionId parent, void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		end_analyses_from(GetCurrentTransactionNestLevel());
}

static Node *before_columnref(ParseState *pstate, ColumnRef *ref);

/* NULL if the statement has no call to infer so far. Our hook tells it from an earlier one at the same address. */
static Analysis *
analysis_of(ParseState *pstate)
{
	while (pstate->parentParseState)
		pstate = pstate->parentParseState;
	for (Analysis *analysis = analyses; analysis && pstate->p_pre_columnref_hook == before_columnref; analysis = analysis->outer)
		if (analysis->root == pstate)
			return analysis;
	return NULL;
}

static Analysis *
begin_analysis(ParseState *pstate)
{
	Analysis   *analysis = palloc0(sizeof(Analysis));

	analysis->placeholder = private_type("inferred");
	analysis->next_columnref_hook = pstate->p_pre_columnref_hook;
	if (analysis->next_columnref_hook == before_columnref)
		elog(ERROR, "the analysis of the statement has already ended");
	for (; pstate; pstate = pstate->parentParseState)
	{
		pstate->p_pre_columnref_hook = before_columnref;
		analysis->root = pstate;
	}
	analysis->nest_level = GetCurrentTransactionNestLevel();
	analysis->cleanup = (MemoryContextCallback) {.func = end_analysis,.arg = analysis};
	MemoryContextRegisterResetCallback(CurrentMemoryContext, &analysis->cleanup);
	analysis->outer = analyses;
	return analyses = analysis;
}

/* ---- Binding ---- */

static _Noreturn void
refuse_computed_path(void)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg("columns can be inferred only from a literal path, or from a literal in the argument columns"),
			errhint("Cast the path to text and list the columns: ($1::text, ...) AS t(id bigint, ...)."));
	pg_unreachable();
}

static RangeTblFunction *
resolved_call(Analysis *analysis, FuncExpr *call)
{
	ListCell   *argument;
	ListCell   *location;

	foreach(argument, call->args)
	{
		Node	   *value = value_of_argument(lfirst(argument));

		foreach(location, analysis->locations)
			if (IsA(value, Const) && ((Const *) value)->location == lfirst_int(location))
				return copyObject((RangeTblFunction *) list_nth(analysis->calls, foreach_current_index(location)));
	}
	refuse_computed_path();
}

/* The call's path, as the type that the overload which returns record takes. */
static Node *
computed_path(FuncExpr *call)
{
	ListCell   *cell;

	foreach(cell, call->args)
	{
		Node	   *value = value_of_argument(lfirst(cell));

		if (IsA(lfirst(cell), NamedArgExpr) ? ((NamedArgExpr *) lfirst(cell))->argnumber == 0 : foreach_current_index(cell) == 0)
			return exprType(value) == VARCHAROID ? value : (Node *) makeRelabelType((Expr *) value, VARCHAROID, -1, DEFAULT_COLLATION_OID, COERCE_IMPLICIT_CAST);
	}
	elog(ERROR, "the call has no path");
}

static void
bind_call(Analysis *analysis, RangeTblFunction *function)
{
	FuncExpr   *call = (FuncExpr *) function->funcexpr;
	RangeTblFunction *bound;
	List	   *arguments;

	if (!IsA(call, FuncExpr) || call->funcresulttype != analysis->placeholder)
		return;
	bound = resolved_call(analysis, call);
	if (bound->funccolcount != function->funccolcount)
		elog(ERROR, "the parser did not take the inferred columns");
	arguments = ((FuncExpr *) bound->funcexpr)->args;
	if (linitial_node(Const, arguments)->constisnull)
		linitial(arguments) = computed_path(call);
	call->funcid = ((FuncExpr *) bound->funcexpr)->funcid;
	call->args = arguments;
	call->funcresulttype = RECORDOID;
	bound->funcexpr = (Node *) call;
	*function = *bound;
}

/* Binds the calls that the queries under analysis can still refer to. */
static void
bind_visible(Analysis *analysis, ParseState *pstate)
{
	ListCell   *rte;
	ListCell   *function;

	for (; pstate; pstate = pstate->parentParseState)
		foreach(rte, pstate->p_rtable)
			foreach(function, lfirst_node(RangeTblEntry, rte)->functions)
				bind_call(analysis, lfirst(function));
	set_loan(analysis, NULL);
}

/* Whether an expression brings in the placeholder or an array of it. Other kinds take their type from such a one. */
static bool
is_of_placeholder(Node *node, Oid placeholder)
{
	switch (nodeTag(node))
	{
		case T_Var:
		case T_Const:
		case T_Param:
		case T_FuncExpr:
		case T_RowExpr:
		case T_ArrayExpr:
		case T_CoerceViaIO:
		case T_ArrayCoerceExpr:
		case T_SubscriptingRef:
			return exprType(node) == placeholder || get_element_type(exprType(node)) == placeholder;
		case T_FieldSelect:
			return exprType((Node *) ((FieldSelect *) node)->arg) == placeholder;
		default:
			return false;
	}
}

static bool
bind_tree(Node *node, void *context)
{
	Analysis   *analysis = context;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
	{
		Node	   *utility = ((Query *) node)->utilityStmt;

		if (utility == NULL)
			return query_tree_walker((Query *) node, bind_tree, context, 0);
		if (IsA(utility, ExplainStmt))
			return bind_tree(((ExplainStmt *) utility)->query, context);
		/* A materialized view keeps a second copy of its query. */
		if (IsA(utility, CreateTableAsStmt))
			bind_tree((Node *) ((CreateTableAsStmt *) utility)->into->viewQuery, context);
		return bind_tree((Node *) UtilityContainsQuery(utility), context);
	}
	if (IsA(node, RangeTblFunction))
		bind_call(analysis, (RangeTblFunction *) node);
	else if (is_of_placeholder(node, analysis->placeholder))
		refuse_computed_path();
	return expression_tree_walker(node, bind_tree, context);
}

/* Runs before any name is resolved, so no reference to a whole row gets the placeholder's type. */
static Node *
before_columnref(ParseState *pstate, ColumnRef *ref)
{
	Analysis   *analysis = analysis_of(pstate);

	if (analysis == NULL)
		elog(ERROR, "the analysis of the statement has already ended");
	bind_visible(analysis, pstate);
	return analysis->next_columnref_hook ? analysis->next_columnref_hook(pstate, ref) : NULL;
}

static void
after_analysis(ParseState *pstate, Query *query, JumbleState *jumble)
{
	Analysis   *analysis = analysis_of(pstate);

	if (analysis)
	{
		set_loan(analysis, NULL);
		bind_tree((Node *) query, analysis);
		pstate->p_pre_columnref_hook = analysis->next_columnref_hook;
		end_analysis(analysis);
	}
	else if (analyses)
	{
		/* It has no calls of its own to bind, but may have seen another statement's loan. */
		Analysis	bystander = {.placeholder = analyses->placeholder};

		bind_tree((Node *) query, &bystander);
	}
	if (next_analyze_hook)
		next_analyze_hook(pstate, query, jumble);
}

/* ---- The two types ---- */

/* While the parser coerces a literal, its position callback is on top of the stack and points at itself. */
static ParseCallbackState *
parser_position(void)
{
	ErrorContextCallback *top = error_context_stack;
	ParseCallbackState own;

	if (top == NULL || top->arg != (char *) top - offsetof(ParseCallbackState, errcallback))
		return NULL;
	setup_parser_errposition_callback(&own, NULL, -1);
	cancel_parser_errposition_callback(&own);
	return top->callback == own.errcallback.callback ? top->arg : NULL;
}

/* Has the call around the literal resolved, and lends its columns. */
static void
resolve_at(ParseCallbackState *position, RangeTblFunction *(*resolve) (ParseState *pstate, int location))
{
	Analysis   *analysis = analysis_of(position->pstate);
	RangeTblFunction *call;

	if (analysis)
		bind_visible(analysis, position->pstate);
	call = resolve(position->pstate, position->location);
	if (analysis == NULL)
		analysis = begin_analysis(position->pstate);
	/* Whatever began within this analysis is over by now. */
	while (analyses && analyses != analysis)
		end_analysis(analyses);
	analysis->locations = lcons_int(position->location, analysis->locations);
	analysis->calls = lcons(call, analysis->calls);
	lend(analysis, call);
}

/* Outside the parser, or outside any expression as for EXECUTE, this reads the value of a parameter. */
PG_FUNCTION_INFO_V1(s3file_path_in);
Datum
s3file_path_in(PG_FUNCTION_ARGS)
{
	ParseCallbackState *position = parser_position();

	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("path must not be NULL"));
	if (position && position->pstate->p_expr_kind != EXPR_KIND_NONE)
		resolve_at(position, resolve_literal_call);
	PG_RETURN_TEXT_P(cstring_to_text(PG_GETARG_CSTRING(0)));
}

PG_FUNCTION_INFO_V1(s3file_column_list_in);
Datum
s3file_column_list_in(PG_FUNCTION_ARGS)
{
	ParseCallbackState *position = parser_position();

	if (position && is_listed_call(position->pstate, position->location))
		resolve_at(position, resolve_listed_call);
	PG_RETURN_TEXT_P(cstring_to_text(PG_GETARG_CSTRING(0)));
}

/* The overloads that return the placeholder. Any call that gets to run was not bound. */
PG_FUNCTION_INFO_V1(s3file_load_unbound);
Datum
s3file_load_unbound(PG_FUNCTION_ARGS)
{
	refuse_computed_path();
}

void
install_inference(void)
{
	RegisterXactCallback(on_transaction, NULL);
	RegisterSubXactCallback(on_subtransaction, NULL);
	next_analyze_hook = post_parse_analyze_hook;
	post_parse_analyze_hook = after_analysis;
}
