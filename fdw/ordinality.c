/*
 * In 0.1.0, s3file.ingest had three columns, and a view or a function body that was made then goes on having those.
 * WITH ORDINALITY, it is dumped with four aliases, so a restore would give the ordinality's name to `rejected`.
 * A definition that has all the columns is dumped with five. The missing alias is added before PostgreSQL reads the statement.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/memutils.h"

#include "s3file.h"

#define RELEASED_COLUMNS 3

static bool
lacks_alias(RangeFunction *range)
{
	Node	   *call = linitial(linitial(range->functions));

	return range->ordinality && list_length(range->functions) == 1 &&
		range->alias && list_length(range->alias->colnames) == RELEASED_COLUMNS + 1 &&
		IsA(call, FuncCall) && strcmp(NameListToString(((FuncCall *) call)->funcname), S3FILE_SCHEMA ".ingest") == 0;
}

static bool
complete_aliases(Node *node, void *context)
{
	if (node && IsA(node, RangeFunction) && lacks_alias((RangeFunction *) node))
	{
		Alias	   *alias = ((RangeFunction *) node)->alias;
		char	   *name = pstrdup("rejected");

		while (list_member(alias->colnames, makeString(name)))
			name = psprintf("%s_", name);
		alias->colnames = list_insert_nth(alias->colnames, RELEASED_COLUMNS, makeString(name));
	}
	return raw_expression_tree_walker(node, complete_aliases, context);
}

/* The walker refuses any statement but a query. */
static void
complete_statements(Node *node)
{
	ListCell   *cell;

	if (node == NULL)
		return;
	if (IsA(node, List))
	{
		foreach(cell, (List *) node)
			complete_statements(lfirst(cell));
	}
	else if (IsA(node, ViewStmt))
		complete_statements(((ViewStmt *) node)->query);
	else if (IsA(node, CreateFunctionStmt))
		complete_statements(((CreateFunctionStmt *) node)->sql_body);
	else if (IsA(node, ReturnStmt))
		complete_aliases(((ReturnStmt *) node)->returnval, NULL);
	else if (IsA(node, SelectStmt) || IsA(node, InsertStmt) || IsA(node, UpdateStmt) || IsA(node, DeleteStmt) || IsA(node, MergeStmt))
		complete_aliases(node, NULL);
}

PG_FUNCTION_INFO_V1(s3file_keep_ordinality);
Datum
s3file_keep_ordinality(PG_FUNCTION_ARGS)
{
	Node	   *statement = triggering_statement(fcinfo);

	/* Every dump turns this off. A statement that is written by hand means what it says. */
	if (!check_function_bodies)
	{
		/* The statement runs after the trigger's own memory is freed. */
		MemoryContext trigger = MemoryContextSwitchTo(GetMemoryChunkContext(statement));

		complete_statements(statement);
		MemoryContextSwitchTo(trigger);
	}
	PG_RETURN_VOID();
}
