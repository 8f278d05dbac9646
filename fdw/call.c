/*
 * Works out what a loader's call with a literal path is to become: the same
 * call of the overload that returns record, with its arguments checked and a
 * list of the inferred columns. infer.c puts that into the statement.
 *
 * The parser does not show a type's input function the call around its literal,
 * so the statement's text is parsed again to find it.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/catcache.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "s3file.h"

#define LIST_THE_COLUMNS "Cast the path to text and list the columns: ('s3://...'::text, ...) AS t(id bigint, ...)."

typedef struct Search
{
	int			location;
	RangeFunction *range;
	List	   *item;
} Search;

static _Noreturn void
refuse(const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg_internal("%s", message), errhint("%s", hint));
	pg_unreachable();
}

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

static Node *
value_of(Node *argument)
{
	return IsA(argument, NamedArgExpr) ? (Node *) ((NamedArgExpr *) argument)->arg : argument;
}

static bool
find_in_query(Node *node, void *context)
{
	Search	   *search = context;
	ListCell   *item;
	ListCell   *argument;

	if (node == NULL)
		return false;
	if (IsA(node, RangeFunction))
		foreach(item, ((RangeFunction *) node)->functions)
		{
			FuncCall   *call = linitial((List *) lfirst(item));

			foreach(argument, IsA(call, FuncCall) ? call->args : NIL)
				if (IsA(value_of(lfirst(argument)), A_Const) && exprLocation(value_of(lfirst(argument))) == search->location)
				{
					search->range = (RangeFunction *) node;
					search->item = lfirst(item);
					return true;
				}
		}
	return raw_expression_tree_walker(node, find_in_query, context);
}

/*
 * Looks only into statements whose analysis ends with post_parse_analyze_hook.
 * A rule or a BEGIN ATOMIC body would be stored before its calls were bound.
 */
static bool
find_in_statement(Node *node, Search *search)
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
			return find_in_query(node, search);
		case T_RawStmt:
			return find_in_statement(((RawStmt *) node)->stmt, search);
		case T_ViewStmt:
			return find_in_statement(((ViewStmt *) node)->query, search);
		case T_CreateTableAsStmt:
			return find_in_statement(((CreateTableAsStmt *) node)->query, search);
		case T_ExplainStmt:
			return find_in_statement(((ExplainStmt *) node)->query, search);
		case T_DeclareCursorStmt:
			return find_in_statement(((DeclareCursorStmt *) node)->query, search);
		case T_CopyStmt:
			return find_in_statement(((CopyStmt *) node)->query, search);
		case T_PrepareStmt:
			return find_in_statement(((PrepareStmt *) node)->query, search);
		case T_CreateSchemaStmt:
			return find_in_statement((Node *) ((CreateSchemaStmt *) node)->schemaElts, search);
		case T_List:
			foreach(cell, (List *) node)
				if (find_in_statement(lfirst(cell), search))
					return true;
			return false;
		default:
			return false;
	}
}

static FuncCall *
find_call(ParseState *pstate, int location)
{
	Search		search = {.location = location};

	if (pstate->p_expr_kind != EXPR_KIND_FROM_FUNCTION)
		refuse("a loader belongs in the FROM clause", "Write SELECT * FROM s3file.csv_load(...).");
	/* A policy is analysed without its text. */
	if (pstate->p_sourcetext == NULL || !find_in_statement((Node *) parse_again(pstate->p_sourcetext), &search))
		refuse("columns cannot be inferred here", "Read the file through a view. Or: " LIST_THE_COLUMNS);
	if (list_length(search.range->functions) > 1)
		refuse("columns cannot be inferred for one of several functions in ROWS FROM",
			   "Cast each path to text and list its columns: ROWS FROM (f('s3://...'::text) AS (id bigint, ...), ...).");
	if (search.range->coldeflist != NIL || lsecond(search.item) != NULL)
		refuse("a call with a literal path infers its columns, so it takes no list of their types",
			   "Cast the literal: 's3://...'::text. A file's loader also takes columns => 'id bigint, ...'.");
	return linitial(search.item);
}

static Oid
record_overload(FuncCall *call)
{
	CatCList   *candidates = SearchSysCacheList1(PROCNAMEARGSNSP, CStringGetDatum(strVal(llast(call->funcname))));
	Oid			schema = get_namespace_oid(S3FILE_SCHEMA, false);
	Oid			found = InvalidOid;

	for (int i = 0; i < candidates->n_members; i++)
	{
		Form_pg_proc form = (Form_pg_proc) GETSTRUCT(&candidates->members[i]->tuple);

		if (form->pronamespace == schema && form->prorettype == RECORDOID && form->pronargs > 1 &&
			form->proargtypes.values[0] == VARCHAROID && OidIsValid(form->prosupport))
			found = form->oid;
	}
	ReleaseSysCacheList(candidates);
	if (!OidIsValid(found))
		refuse("columns can be inferred only for s3file's loaders", "Call one of them directly.");
	return found;
}

static bool
is_variable(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, ColumnRef) || IsA(node, ParamRef) || IsA(node, SubLink) || raw_expression_tree_walker(node, is_variable, context);
}

/* A Const; or an expression, if it is only stable, since a view or a cached plan must not freeze its value. */
static Node *
analyse_argument(ParseState *pstate, Node *raw, const char *name, Oid type)
{
	ParseState *own = make_parsestate(NULL);
	Node	   *value = NULL;
	Node	   *folded = NULL;

	own->p_sourcetext = pstate->p_sourcetext;
	if (!is_variable(raw, NULL))
	{
		value = transformExpr(own, raw, EXPR_KIND_EXECUTE_PARAMETER);
		value = coerce_to_target_type(own, value, exprType(value), type, -1, COERCION_IMPLICIT, COERCE_IMPLICIT_CAST, -1);
	}
	if (value)
	{
		assign_expr_collations(own, value);
		folded = (Node *) expression_planner((Expr *) value);
	}
	if (folded == NULL || contain_volatile_functions(folded))
		refuse(psprintf("columns can be inferred only if every argument is a constant, and %s is not", name), LIST_THE_COLUMNS);
	free_parsestate(own);
	return IsA(folded, Const) ? (Node *) make_argument(type, ((Const *) folded)->constvalue, ((Const *) folded)->constisnull) : value;
}

/* One for each parameter: a NULL constant where the call leaves it out. */
static List *
analyse_arguments(ParseState *pstate, FuncCall *call, Oid function, List *names)
{
	List	   *arguments = NIL;
	Oid		   *types;
	int			count;

	get_func_signature(function, &types, &count);
	for (int i = 0; i < count; i++)
	{
		Node	   *value = (Node *) make_argument(types[i], (Datum) 0, true);
		ListCell   *cell;

		foreach(cell, call->args)
		{
			NamedArgExpr *given = lfirst(cell);

			if (IsA(given, NamedArgExpr) ? strcmp(given->name, list_nth(names, i)) == 0 : foreach_current_index(cell) == i)
				value = analyse_argument(pstate, value_of((Node *) given), list_nth(names, i), types[i]);
		}
		arguments = lappend(arguments, value);
	}
	return arguments;
}

static List *
evaluate_arguments(List *arguments)
{
	List	   *values = NIL;
	ListCell   *cell;

	foreach(cell, arguments)
	{
		Node	   *argument = lfirst(cell);

		values = lappend(values, evaluate_expr(expression_planner((Expr *) argument), exprType(argument), -1, exprCollation(argument)));
	}
	return values;
}

/*
 * Keeps the file's own names in the options. A view is dumped with its aliases
 * as the list of columns, so that list cannot be matched against the file.
 */
static Node *
with_source_names(Node *options, List *columns)
{
	CoalesceExpr *either = makeNode(CoalesceExpr);
	StringInfoData json;
	Const	   *names;
	FuncExpr   *both;
	ListCell   *cell;

	initStringInfo(&json);
	appendStringInfoString(&json, "{\"" SOURCE_NAMES "\":[");
	foreach(cell, columns)
	{
		json_comma(&json);
		escape_json(&json, ((FoundColumn *) lfirst(cell))->source_name);
	}
	appendStringInfoString(&json, "]}");
	names = make_argument(JSONBOID, DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)), false);
	both = makeFuncExpr(F_JSONB_CONCAT, JSONBOID, list_make2(options, names), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	either->coalescetype = JSONBOID;
	either->args = list_make2(both, copyObject(names));
	either->location = -1;
	return IsA(options, Const) ? eval_const_expressions(NULL, (Node *) either) : (Node *) either;
}

static List *
in_named_notation(List *arguments, List *names)
{
	List	   *named = list_make1(linitial(arguments));

	for (int i = 1; i < list_length(arguments); i++)
	{
		NamedArgExpr *argument = makeNode(NamedArgExpr);

		argument->arg = list_nth(arguments, i);
		argument->name = list_nth(names, i);
		argument->argnumber = i;
		argument->location = -1;
		if (!IsA(argument->arg, Const) || !((Const *) argument->arg)->constisnull)
			named = lappend(named, argument);
	}
	return named;
}

RangeTblFunction *
resolve_call(ParseState *pstate, int location)
{
	FuncCall   *call = find_call(pstate, location);
	Oid			function = record_overload(call);
	List	   *names = parameter_names(function);
	RangeTblFunction *bound = makeNode(RangeTblFunction);
	List	   *arguments;
	List	   *columns;
	ListCell   *cell;

	require_execute(function);
	arguments = analyse_arguments(pstate, call, function, names);
	columns = find_columns(source_of_call(function, evaluate_arguments(arguments), false));
	llast(arguments) = with_source_names(llast(arguments), columns);

	bound->funcexpr = (Node *) makeFuncExpr(function, RECORDOID, in_named_notation(arguments, names), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	bound->funccolcount = list_length(columns);
	foreach(cell, columns)
	{
		FoundColumn *column = lfirst(cell);

		bound->funccolnames = lappend(bound->funccolnames, makeString(column->name));
		bound->funccoltypes = lappend_oid(bound->funccoltypes, column->type);
		bound->funccoltypmods = lappend_int(bound->funccoltypmods, column->typmod);
		bound->funccolcollations = lappend_oid(bound->funccolcollations, get_typcollation(column->type));
	}
	return bound;
}
