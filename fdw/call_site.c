/*
 * The parser does not show a type's input function the call around its literal,
 * so the statement's text is parsed again to find that call.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "parser/parser.h"

#include "s3file.h"

/* PL/pgSQL hands over bare expressions and assignments too, and does not say which. */
static List *
parse_again(const char *text)
{
	static const RawParseMode modes[] = {RAW_PARSE_DEFAULT, RAW_PARSE_PLPGSQL_EXPR, RAW_PARSE_PLPGSQL_ASSIGN1};
	MemoryContext context = CurrentMemoryContext;
	List	   *volatile statements = NIL;

	for (volatile int i = 0; i < lengthof(modes) && statements == NIL; i++)
	{
		PG_TRY();
		{
			statements = raw_parser(text, modes[i]);
		}
		PG_CATCH();
		{
			/* The grammar touches no catalog, so there is nothing to roll back. */
			MemoryContextSwitchTo(context);
			if (geterrcode() != ERRCODE_SYNTAX_ERROR)
				PG_RE_THROW();
			FlushErrorState();
		}
		PG_END_TRY();
	}
	return statements;
}

Node *
value_of_argument(Node *argument)
{
	return IsA(argument, NamedArgExpr) ? (Node *) ((NamedArgExpr *) argument)->arg : argument;
}

static bool
find_in_query(Node *node, void *context)
{
	CallSite   *site = context;
	ListCell   *item;
	ListCell   *argument;

	if (node == NULL)
		return false;
	if (IsA(node, RangeFunction))
		foreach(item, ((RangeFunction *) node)->functions)
		{
			FuncCall   *call = linitial((List *) lfirst(item));

			foreach(argument, IsA(call, FuncCall) ? call->args : NIL)
			{
				Node	   *value = value_of_argument(lfirst(argument));

				if (!IsA(value, A_Const) || exprLocation(value) != site->location)
					continue;
				site->call = call;
				site->literal_is_named = IsA(lfirst(argument), NamedArgExpr);
				site->is_alone = list_length(((RangeFunction *) node)->functions) == 1;
				site->has_column_list = ((RangeFunction *) node)->coldeflist != NIL || lsecond((List *) lfirst(item)) != NULL;
				return true;
			}
		}
	return raw_expression_tree_walker(node, find_in_query, context);
}

static bool
find_in_statement(Node *node, CallSite *site)
{
	ListCell   *cell;

	switch (node ? nodeTag(node) : T_Invalid)
	{
		case T_SelectStmt:
		case T_InsertStmt:
		case T_UpdateStmt:
		case T_DeleteStmt:
		case T_MergeStmt:
		case T_PLAssignStmt:
			return find_in_query(node, site);
		case T_RawStmt:
			return find_in_statement(((RawStmt *) node)->stmt, site);
		case T_ViewStmt:
			return find_in_statement(((ViewStmt *) node)->query, site);
		case T_CreateTableAsStmt:
			return find_in_statement(((CreateTableAsStmt *) node)->query, site);
		case T_ExplainStmt:
			return find_in_statement(((ExplainStmt *) node)->query, site);
		case T_DeclareCursorStmt:
			return find_in_statement(((DeclareCursorStmt *) node)->query, site);
		case T_CopyStmt:
			return find_in_statement(((CopyStmt *) node)->query, site);
		case T_PrepareStmt:
			return find_in_statement(((PrepareStmt *) node)->query, site);
		case T_CreateSchemaStmt:
			return find_in_statement((Node *) ((CreateSchemaStmt *) node)->schemaElts, site);
		case T_RuleStmt:
			return site->is_never_bound = find_in_statement((Node *) ((RuleStmt *) node)->actions, site);
		case T_CreateFunctionStmt:
			return site->is_never_bound = find_in_statement(((CreateFunctionStmt *) node)->sql_body, site);
		case T_ReturnStmt:
			return find_in_query(((ReturnStmt *) node)->returnval, site);
		case T_List:
			foreach(cell, (List *) node)
				if (find_in_statement(lfirst(cell), site))
					return true;
			return false;
		default:
			return false;
	}
}

CallSite *
find_call_site(ParseState *pstate, int location)
{
	CallSite   *site = palloc0(sizeof(CallSite));

	site->location = location;
	/* A policy is analysed without its text. */
	if (pstate->p_expr_kind != EXPR_KIND_FROM_FUNCTION || pstate->p_sourcetext == NULL)
		return NULL;
	return find_in_statement((Node *) parse_again(pstate->p_sourcetext), site) ? site : NULL;
}

Node *
argument_at(CallSite *site, const char *name, int position)
{
	ListCell   *cell;

	foreach(cell, site->call->args)
	{
		NamedArgExpr *given = lfirst(cell);

		if (IsA(given, NamedArgExpr) ? strcmp(given->name, name) == 0 : foreach_current_index(cell) == position)
			return value_of_argument((Node *) given);
	}
	return NULL;
}
