/*
 * Lets GRANT and REVOKE name a function by the signature that an earlier release
 * gave it, as that release's dumps and its users' scripts do. Arguments are only
 * ever appended, so such a signature is the beginning of today's, and it is
 * completed in the statement before PostgreSQL looks the function up.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "parser/parse_func.h"
#include "parser/parse_type.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "s3file.h"

/* The function's argument types, if those named are an earlier form of them; otherwise NIL. */
static List *
completed_types(List *named, Oid function)
{
	List	   *names = parameter_names(function);
	List	   *completed = NIL;
	Oid		   *types;
	int			count;

	get_func_signature(function, &types, &count);
	/* Every released signature goes at least as far as `options`. */
	if (list_length(named) > count || list_length(named) <= parameter_position(function, "options") || parameter_position(function, "options") < 0)
		return NIL;
	for (int i = 0; i < count; i++)
	{
		Oid			type = i < list_length(named) ? LookupTypeNameOid(NULL, list_nth(named, i), true) : types[i];

		/* In 0.1.0, `columns` was text. */
		if (type != types[i] && !(type == TEXTOID && strcmp(list_nth(names, i), "columns") == 0))
			return NIL;
		completed = lappend(completed, makeTypeNameFromOid(types[i], -1));
	}
	return completed;
}

static void
complete_signature(ObjectWithArgs *named)
{
	char	   *schema;
	char	   *name;
	ListCell   *cell;

	DeconstructQualifiedName(named->objname, &schema, &name);
	if (named->args_unspecified || (schema && strcmp(schema, S3FILE_SCHEMA) != 0))
		return;
	foreach(cell, overloads_of(name))
	{
		List	   *types = completed_types(named->objargs, lfirst_oid(cell));

		/* The search path must lead to ours, and a function that has just the named signature is the one meant. */
		if (types == NIL || (schema == NULL && !FunctionIsVisible(lfirst_oid(cell))) || OidIsValid(LookupFuncWithArgs(OBJECT_ROUTINE, named, true)))
			continue;
		named->objargs = types;
		named->objfuncargs = NIL;
		return;
	}
}

PG_FUNCTION_INFO_V1(s3file_complete_signatures);
Datum
s3file_complete_signatures(PG_FUNCTION_ARGS)
{
	GrantStmt  *statement = (GrantStmt *) triggering_statement(fcinfo);
	ListCell   *cell;

	if (IsA(statement, GrantStmt) && statement->targtype == ACL_TARGET_OBJECT &&
		(statement->objtype == OBJECT_FUNCTION || statement->objtype == OBJECT_ROUTINE))
	{
		/* The statement runs after the trigger's own memory is freed. */
		MemoryContext trigger = MemoryContextSwitchTo(GetMemoryChunkContext(statement));

		foreach(cell, statement->objects)
			complete_signature(lfirst_node(ObjectWithArgs, cell));
		MemoryContextSwitchTo(trigger);
	}
	PG_RETURN_VOID();
}
