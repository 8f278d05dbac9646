/*
 * What the files have proved about how they are to be read, such as the order of
 * day and month. Views and tables keep it as the option `settled`, so that a
 * later file cannot change their answers. Only the sidecar reads its text.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_rewrite.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteDefine.h"
#include "rewrite/rewriteSupport.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/syscache.h"

#include "s3file.h"

/* A dump turns this setting off. Its objects are restored as they were, without a request. */
static bool
is_restoring(void)
{
	return !check_function_bodies;
}

/* NULL if the files settle nothing, or cannot be read now. */
static char *
settle_softly(Input *input, List *columns)
{
	Jsonb	   *header = NULL;
	ErrorData  *error = NULL;

	/* If something is wrong with the files, a query will say so. */
	if (input)
		ask_softly("settle", scan_request(input, columns)->data, 0, &header, &error);
	return header ? json_member_text(header, SETTLED) : NULL;
}

/* ---- Foreign tables ---- */

void
settle_table(Oid relid)
{
	ForeignTable *table = GetForeignTable(relid);
	Relation	relation;
	List	   *columns;
	char	   *settled;

	if (is_restoring() || !is_store_server(GetForeignServer(table->serverid)) || option_value(table->options, SETTLED))
		return;
	relation = table_open(relid, AccessShareLock);
	columns = columns_of_table(relation, list_make1_int(0));
	settled = settle_softly(input_of_table(relid, InvalidOid, true), columns);
	table_close(relation, NoLock);
	if (settled)
		set_table_option(relid, SETTLED, settled);
}

PG_FUNCTION_INFO_V1(s3file_settle_again);
Datum
s3file_settle_again(PG_FUNCTION_ARGS)
{
	AlterTableStmt *statement = (AlterTableStmt *) triggering_statement(fcinfo);
	Oid			relid;

	/* A statement that sets `settled` too is obeyed. */
	if (!IsA(statement, AlterTableStmt) || option_change(statement, "path") == NULL || option_change(statement, SETTLED))
		PG_RETURN_VOID();
	SPI_connect();
	if (OidIsValid(relid = table_of_command()) && is_store_server(GetForeignServer(GetForeignTable(relid)->serverid)))
	{
		set_table_option(relid, SETTLED, NULL);
		settle_table(relid);
	}
	SPI_finish();
	PG_RETURN_VOID();
}

/* ---- Views ---- */

/* Puts a constant in the place of the call's `options`, which it may have left out. */
static void
set_options(FuncExpr *call, Const *options)
{
	int			position = parameter_position(call->funcid, "options");
	NamedArgExpr *named = makeNode(NamedArgExpr);
	ListCell   *cell;

	named->arg = (Expr *) options;
	named->name = "options";
	named->argnumber = position;
	named->location = -1;
	foreach(cell, call->args)
	{
		bool		is_named = IsA(lfirst(cell), NamedArgExpr);

		if ((is_named ? ((NamedArgExpr *) lfirst(cell))->argnumber : foreach_current_index(cell)) == position)
		{
			lfirst(cell) = is_named ? (Node *) named : (Node *) options;
			return;
		}
	}
	call->args = lappend(call->args, named);
}

/* Returns whether it stored something in the call. */
static bool
settle_call(RangeTblFunction *function)
{
	FuncExpr   *call = (FuncExpr *) function->funcexpr;
	StringInfo	json = makeStringInfo();
	List	   *values;
	Const	   *given;
	Input	   *input;
	char	   *settled;
	Datum		options;

	if (!IsA(call, FuncExpr) || !is_loader(call->funcid) || !takes_path(call->funcid))
		return false;
	/* This also fills in the defaults. */
	values = castNode(FuncExpr, eval_const_expressions(NULL, (Node *) copyObject(call)))->args;
	if (!all_constant(values) || !may_execute(call->funcid, GetUserId()))
		return false;
	/* Inferred columns were settled as they were inferred. */
	if (is_given(call->funcid, values, SETTLED) || (is_given(call->funcid, values, SOURCE_NAMES) && !is_given(call->funcid, values, "columns")))
		return false;
	input = input_of_call(call->funcid, values, true);
	if ((settled = settle_softly(input, columns_of_call(input, row_of_function(function), NULL))) == NULL)
		return false;

	json_text(json, SETTLED, settled);
	options = JsonbPGetDatum(json_of_fields(json->data));
	given = list_nth(values, parameter_position(call->funcid, "options"));
	set_options(call, make_argument(JSONBOID, given->constisnull ? options : DirectFunctionCall2(jsonb_concat, given->constvalue, options), false));
	return true;
}

static bool
settle_calls(Node *node, void *changed)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, settle_calls, changed, 0);
	if (IsA(node, RangeTblFunction) && settle_call((RangeTblFunction *) node))
		*(bool *) changed = true;
	return expression_tree_walker(node, settle_calls, changed);
}

static void
settle_view(Oid view)
{
	HeapTuple	rule = SearchSysCache2(RULERELNAME, ObjectIdGetDatum(view), CStringGetDatum(ViewSelectRuleName));
	bool		changed = false;
	bool		isnull;
	List	   *queries;

	if (!HeapTupleIsValid(rule))
		return;
	queries = stringToNode(TextDatumGetCString(SysCacheGetAttr(RULERELNAME, rule, Anum_pg_rewrite_ev_action, &isnull)));
	ReleaseSysCache(rule);
	settle_calls((Node *) queries, &changed);
	if (changed)
		DefineQueryRewrite(ViewSelectRuleName, view, NULL, CMD_SELECT, true, true, queries);
}

/* For the calls in a new view or materialized view that list their columns, and have only constant arguments. */
PG_FUNCTION_INFO_V1(s3file_settle_views);
Datum
s3file_settle_views(PG_FUNCTION_ARGS)
{
	ListCell   *cell;

	triggering_statement(fcinfo);
	if (is_restoring())
		PG_RETURN_VOID();
	SPI_connect();
	foreach(cell, relations_of_command("{view,materialized view}"))
		settle_view(lfirst_oid(cell));
	SPI_finish();
	PG_RETURN_VOID();
}
