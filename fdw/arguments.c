/* A call's arguments, and how they and a table's options become the "options" object of a request. */
#include "postgres.h"

#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "s3file.h"

Const *
make_argument(Oid type, Datum value, bool isnull)
{
	int16		length;
	bool		by_value;

	get_typlenbyval(type, &length, &by_value);
	return makeConst(type, -1, get_typcollation(type), length, value, isnull, by_value);
}

bool
all_constant(List *arguments)
{
	ListCell   *cell;

	foreach(cell, arguments)
		if (!IsA(lfirst(cell), Const))
			return false;
	return true;
}

bool
is_given(Oid function, List *arguments, const char *name)
{
	int			position = parameter_position(function, name);
	Const	   *options = list_nth(arguments, parameter_position(function, "options"));

	return (position >= 0 && !list_nth_node(Const, arguments, position)->constisnull) ||
		(!options->constisnull && DatumGetBool(DirectFunctionCall2(jsonb_exists, options->constvalue, CStringGetTextDatum(name))));
}

List *
arguments_of(FunctionCallInfo fcinfo)
{
	List	   *arguments = NIL;
	Oid		   *types;
	int			count;

	get_func_signature(fcinfo->flinfo->fn_oid, &types, &count);
	/* A statement that began before the extension was updated passes fewer. */
	for (int i = 0; i < count; i++)
		arguments = lappend(arguments, i < PG_NARGS() ? make_argument(types[i], PG_GETARG_DATUM(i), PG_ARGISNULL(i)) : make_argument(types[i], (Datum) 0, true));
	return arguments;
}

static List *
names_in(JsonbValue *array)
{
	List	   *names = NIL;

	for (int i = 0; array->type == jbvBinary && JsonContainerIsArray(array->val.binary.data) && i < JsonContainerSize(array->val.binary.data); i++)
	{
		JsonbValue *name = getIthJsonbValueFromContainer(array->val.binary.data, i);

		if (name->type != jbvString)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s must be an array of strings", SOURCE_NAMES));
		names = lappend(names, pnstrdup(name->val.string.val, name->val.string.len));
	}
	return names;
}

/* Adds the fields of the `options` argument to those that came as arguments of their own. Returns its SOURCE_NAMES. */
static List *
append_jsonb_options(StringInfo json, Jsonb *options, List *given)
{
	JsonbIterator *iterator = JsonbIteratorInit(&options->root);
	List	   *names = NIL;
	JsonbValue	key;

	if (!JB_ROOT_IS_OBJECT(options))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("options must be a JSON object"));
	JsonbIteratorNext(&iterator, &key, true);
	while (JsonbIteratorNext(&iterator, &key, true) == WJB_KEY)
	{
		char	   *name = pnstrdup(key.val.string.val, key.val.string.len);
		JsonbValue	value;

		JsonbIteratorNext(&iterator, &value, true);
		if (list_member(given, makeString(name)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("%s is given both as an argument and in options", name));
		if (strcmp(name, SOURCE_NAMES) == 0)
			names = names_in(&value);
		else
			json_literal(json, name, JsonbToCString(NULL, &JsonbValueToJsonb(&value)->root, 0));
	}
	return names;
}

char *
argument_text(Const *argument)
{
	Oid			output;
	bool		varlena;
	int			utc = 0;

	/* ISO 8601, whatever the session's DateStyle and TimeZone are. */
	if (argument->consttype == TIMESTAMPTZOID)
		return JsonEncodeDateTime(NULL, argument->constvalue, TIMESTAMPTZOID, &utc);
	getTypeOutputInfo(argument->consttype, &output, &varlena);
	return OidOutputFunctionCall(output, argument->constvalue);
}

List *
append_call_options(StringInfo json, Oid function, List *arguments, int first, const char *skipped)
{
	List	   *names = parameter_names(function);
	List	   *given = NIL;
	Jsonb	   *options = NULL;
	List	   *source_names;

	json_literal(json, "options", "{");
	for (int i = first; i < list_length(arguments); i++)
	{
		Const	   *argument = list_nth(arguments, i);
		char	   *name = list_nth(names, i);

		if (argument->constisnull || (skipped && strcmp(name, skipped) == 0))
			continue;
		if (argument->consttype == JSONBOID)
			options = DatumGetJsonbP(argument->constvalue);
		else
			json_text(json, name, argument_text(argument));
		given = lappend(given, makeString(name));
	}
	source_names = options ? append_jsonb_options(json, options, given) : NIL;
	appendStringInfoChar(json, '}');
	return source_names;
}

bool
require_argument(Oid function, List *arguments, int position, bool missing_ok)
{
	bool		is_null = list_nth_node(Const, arguments, position)->constisnull;

	if (is_null && !missing_ok)
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be NULL", (char *) list_nth(parameter_names(function), position)));
	return !is_null;
}

void
append_table_options(StringInfo json, List *options)
{
	ListCell   *cell;

	json_literal(json, "options", "{");
	foreach(cell, options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, INFERRED) != 0)
			json_text(json, lfirst_node(DefElem, cell)->defname, defGetString(lfirst(cell)));
	appendStringInfoChar(json, '}');
}
