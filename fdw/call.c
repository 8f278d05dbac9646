/*
 * Works out what a loader's call is to become, if its path is a literal or it
 * has `columns`: a call of the overload that returns record, with its arguments
 * checked and a list of its columns. infer.c puts that into the statement.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_coerce.h"
#include "parser/parse_collate.h"
#include "parser/parse_expr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "s3file.h"
#include "statement.h"

typedef struct Call
{
	CallSite   *site;
	/* The overload that returns record, and an expression for each of its parameters. */
	Oid			function;
	List	   *arguments;
} Call;

static _Noreturn void
refuse(const char *message, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED), errmsg_internal("%s", message), errhint("%s", hint));
	pg_unreachable();
}

/* The AS clause to write in place of inference: the call's own `columns`, or an example. */
static char *
column_list_for(CallSite *site)
{
	A_Const    *columns = site ? (A_Const *) argument_at(site, "columns", -1) : NULL;
	bool		is_text = columns && IsA(columns, A_Const) && !columns->isnull && IsA(&columns->val, String);

	return psprintf("AS t(%s)", is_text ? strVal(&columns->val) : "id bigint, ...");
}

static char *
list_the_columns(CallSite *site)
{
	bool		drops_columns = site && argument_at(site, "columns", -1) && strcmp(strVal(llast(site->call->funcname)), "read") == 0;

	return psprintf("Cast the path to text and list the columns: ('s3://...'::text, ...) %s%s.", column_list_for(site),
					drops_columns ? ", in place of the argument columns" : "");
}

static void
require_bindable(CallSite *site)
{
	if (site == NULL || site->is_never_bound)
		refuse("columns cannot be inferred here", psprintf("Read the file through a view. Or: %s", list_the_columns(site)));
	if (!site->is_alone)
		refuse("columns cannot be inferred for one of several functions in ROWS FROM",
			   "Cast each path to text and list its columns: ROWS FROM (f('s3://...'::text) AS (id bigint, ...), ...).");
}

/* ---- Arguments ---- */

static bool
is_variable(Node *node, void *context)
{
	if (node == NULL)
		return false;
	return IsA(node, ColumnRef) || IsA(node, ParamRef) || IsA(node, SubLink) || raw_expression_tree_walker(node, is_variable, context);
}

/* Gives a Const. An expression that is only stable is kept as it is, since a view or a cached plan must not freeze its value. */
static Node *
analyse_argument(ParseState *pstate, CallSite *site, Node *raw, const char *name, Oid type)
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
		refuse(psprintf("columns can be inferred only if every argument is a constant, and %s is not", name), list_the_columns(site));
	free_parsestate(own);
	return IsA(folded, Const) ? (Node *) make_argument(type, ((Const *) folded)->constvalue, ((Const *) folded)->constisnull) : value;
}

/* Analyses the arguments from position `first`. The others, and those that the call leaves out, are NULL constants. */
static void
analyse_arguments(ParseState *pstate, Call *call, int first)
{
	List	   *names = parameter_names(call->function);
	Oid		   *types;
	int			count;

	require_execute(call->function);
	get_func_signature(call->function, &types, &count);
	for (int i = 0; i < count; i++)
	{
		Node	   *raw = i < first ? NULL : argument_at(call->site, list_nth(names, i), i);

		call->arguments = lappend(call->arguments, raw ? analyse_argument(pstate, call->site, raw, list_nth(names, i), types[i]) :
								  (Node *) make_argument(types[i], (Datum) 0, true));
	}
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

static bool
is_left_out(Node *argument)
{
	return IsA(argument, Const) && ((Const *) argument)->constisnull;
}

/* Makes a call of `read` one of a format's loader, with the same arguments. */
static void
change_loader(Call *call, const char *format)
{
	Oid			loader = loader_of_format(format);
	List	   *arguments = NIL;
	Oid		   *types;
	int			count;
	ListCell   *cell;

	check_format(call->function, format, false);
	get_func_signature(loader, &types, &count);
	for (int i = 0; i < count; i++)
		arguments = lappend(arguments, make_argument(types[i], (Datum) 0, true));
	foreach(cell, parameter_names(call->function))
	{
		Node	   *argument = list_nth(call->arguments, foreach_current_index(cell));
		int			position = parameter_position(loader, lfirst(cell));

		if (is_left_out(argument) || strcmp(lfirst(cell), "format") == 0)
			continue;
		/* The sidecar has refused it by now, unless it is an expression that is NULL for the moment. */
		if (position < 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("\"%s\" is not an option for %s files", (char *) lfirst(cell), format));
		/* The overloads differ only in which type of text they take. */
		if (exprType(argument) != types[position])
			argument = applyRelabelType(argument, types[position], -1, get_typcollation(types[position]), COERCE_IMPLICIT_CAST, -1, false);
		lfirst(list_nth_cell(arguments, position)) = argument;
	}
	require_execute(loader);
	call->function = loader;
	call->arguments = arguments;
}

/* ---- The bound call ---- */

/*
 * Keeps the file's own names in the options, and what was settled. A view is
 * dumped with its aliases as the list of columns, so that list cannot be matched
 * against the file.
 */
static Node *
with_findings(Node *options, List *columns, const char *settled)
{
	CoalesceExpr *either = makeNode(CoalesceExpr);
	StringInfoData json;
	Const	   *found;
	FuncExpr   *both;
	ListCell   *cell;

	initStringInfo(&json);
	appendStringInfoChar(&json, '{');
	json_text(&json, SETTLED, settled);
	json_literal(&json, SOURCE_NAMES, "[");
	foreach(cell, columns)
	{
		json_comma(&json);
		escape_json(&json, ((FoundColumn *) lfirst(cell))->source_name);
	}
	appendStringInfoString(&json, "]}");
	found = make_argument(JSONBOID, DirectFunctionCall1(jsonb_in, CStringGetDatum(json.data)), false);
	both = makeFuncExpr(F_JSONB_CONCAT, JSONBOID, list_make2(options, found), InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
	either->coalescetype = JSONBOID;
	either->args = list_make2(both, copyObject(found));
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
		if (!is_left_out((Node *) argument->arg))
			named = lappend(named, argument);
	}
	return named;
}

static RangeTblFunction *
bound_call(Call *call, List *columns, const char *settled)
{
	RangeTblFunction *bound = makeNode(RangeTblFunction);
	ListCell   *options = list_nth_cell(call->arguments, parameter_position(call->function, "options"));
	ListCell   *cell;

	lfirst(options) = with_findings(lfirst(options), columns, settled);
	bound->funcexpr = (Node *) makeFuncExpr(call->function, RECORDOID, in_named_notation(call->arguments, parameter_names(call->function)),
											InvalidOid, InvalidOid, COERCE_EXPLICIT_CALL);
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

/* ---- A literal path ---- */

RangeTblFunction *
resolve_literal_call(ParseState *pstate, int location)
{
	Call		call = {.site = find_call_site(pstate, location)};
	List	   *values;
	Statement  *statement;
	char	   *request;
	Findings	found;

	if (pstate->p_expr_kind != EXPR_KIND_FROM_FUNCTION)
		refuse("a loader belongs in the FROM clause", "Write SELECT * FROM s3file.read(...).");
	require_bindable(call.site);
	if (call.site->has_column_list)
		refuse("a call with a literal path infers its columns, so it takes no list of their types",
			   "Cast the literal: 's3://...'::text. A file's loader also takes columns => 'id bigint, ...'.");
	if (!OidIsValid(call.function = loader_named(strVal(llast(call.site->call->funcname)))))
		refuse("columns can be inferred only for s3file's loaders", "Call one of them directly.");

	analyse_arguments(pstate, &call, 0);
	values = evaluate_arguments(call.arguments);
	request = input_of_call(call.function, values, false)->request;
	statement = statement_of_analysis(pstate->p_sourcetext);
	found = find_columns("columns", with_snapshots(statement, request));
	keep_snapshots(statement, found.header);
	/* If there may be no file yet, the format that was found is only a guess, so the call stays one of `read`. */
	if (finds_format(call.function) && !(is_given(call.function, values, "columns") && is_given(call.function, values, "allow_empty")))
		change_loader(&call, found_format(&found));
	return bound_call(&call, found.columns, found.settled);
}

/* ---- A computed path ---- */

/* A parameter of no stated type picks the same overload as a literal does. */
static bool
is_untyped_parameter(ParseState *pstate, Node *path)
{
	Node	   *parameter = IsA(path, ParamRef) && pstate->p_paramref_hook ? pstate->p_paramref_hook(pstate, (ParamRef *) path) : NULL;

	return parameter && (exprType(parameter) == UNKNOWNOID || exprType(parameter) == private_type("path"));
}

bool
is_listed_call(ParseState *pstate, int location)
{
	CallSite   *site = find_call_site(pstate, location);
	Node	   *path = site ? argument_at(site, "path", 0) : NULL;
	char	   *name = path ? strVal(llast(site->call->funcname)) : NULL;
	Oid			function;

	/* A literal path has the call resolved by itself. */
	if (path == NULL || IsA(path, A_Const) || !OidIsValid(function = loader_named(name)))
		return false;
	if (finds_format(function) || is_untyped_parameter(pstate, path))
		return true;
	/* The parser has chosen the overload that returns record, and would say only that it lacks a list. */
	if (!site->has_column_list)
		refuse(psprintf("with a computed path, %s needs its columns in an AS clause", name),
			   psprintf("Write s3file.%s(...) %s. Or call s3file.read, for which columns is enough.", name, column_list_for(site)));
	return false;
}

RangeTblFunction *
resolve_listed_call(ParseState *pstate, int location)
{
	Call		call = {.site = find_call_site(pstate, location)};

	call.function = loader_named(strVal(llast(call.site->call->funcname)));
	if (finds_format(call.function) && !call.site->literal_is_named)
		refuse("with a computed path, the other arguments of read must be named", "Write format => '...', or columns => 'id bigint, ...'.");
	if (call.site->has_column_list)
		refuse("the columns are listed twice", "Leave out either the argument columns or the AS clause.");
	require_bindable(call.site);

	/* The path stays NULL, for infer.c to put the parser's own expression in its place. */
	analyse_arguments(pstate, &call, 1);
	return bound_call(&call, find_columns("listed", request_without_path(call.function, evaluate_arguments(call.arguments))).columns, NULL);
}
