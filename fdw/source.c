/* Says to the sidecar what is to be read: from a function's arguments, or from a table's options. */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/heap.h"
#include "catalog/pg_namespace.h"
#include "commands/defrem.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_type.h"
#include "funcapi.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/syscache.h"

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

/* Adds the fields of the `options` argument to those that came as arguments of their own. */
static void
append_jsonb_options(Input *input, StringInfo json, Jsonb *options, List *given)
{
	JsonbIterator *iterator = JsonbIteratorInit(&options->root);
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
			input->names = names_in(&value);
		else
			json_literal(json, name, JsonbToCString(NULL, &JsonbValueToJsonb(&value)->root, 0));
	}
}

static char *
argument_text(Const *argument)
{
	Oid			output;
	bool		varlena;

	getTypeOutputInfo(argument->consttype, &output, &varlena);
	return OidOutputFunctionCall(output, argument->constvalue);
}

/* Leaves out the argument at position `skipped`, which is a member of the request itself. */
static void
append_options(Input *input, StringInfo json, Oid function, List *arguments, int first, int skipped)
{
	List	   *names = parameter_names(function);
	List	   *given = NIL;
	Jsonb	   *options = NULL;

	json_literal(json, "options", "{");
	for (int i = first; i < list_length(arguments); i++)
	{
		Const	   *argument = list_nth(arguments, i);
		char	   *name = list_nth(names, i);

		if (argument->constisnull || i == skipped)
			continue;
		if (argument->consttype == JSONBOID)
			options = DatumGetJsonbP(argument->constvalue);
		else
			json_text(json, name, argument_text(argument));
		given = lappend(given, makeString(name));
	}
	if (options)
		append_jsonb_options(input, json, options, given);
	appendStringInfoChar(json, '}');
	input->inferred = input->names ? INFERRED_STORED : INFERRED_NO;
}

void
append_arguments(Input *input, StringInfo json, Oid function, List *arguments, int first)
{
	append_options(input, json, function, arguments, first, -1);
}

/* The format that a call states: by its function's name, or in the argument of read and describe. */
static char *
format_of_call(Oid function, List *arguments)
{
	int			position = parameter_position(function, "format");
	Const	   *format = position < 0 ? NULL : list_nth(arguments, position);

	return format && IsA(format, Const) && !format->constisnull ? argument_text(format) : format_of_function(function);
}

char *
request_without_path(Oid function, List *arguments)
{
	StringInfo	json = makeStringInfo();
	Input		unused = {0};

	json_text(json, "format", format_of_call(function, arguments));
	append_options(&unused, json, function, arguments, 1, parameter_position(function, "format"));
	return json->data;
}

static Input *
input_in_format(Oid function, List *arguments, char *format, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	Const	   *path = linitial(arguments);
	char	   *store;
	StringInfoData json;

	if (path->constisnull)
	{
		if (missing_ok)
			return NULL;
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("path must not be NULL"));
	}
	input->path = TextDatumGetCString(path->constvalue);
	input->format = format;
	input->in_store = true;
	if (!check_reader(function, missing_ok) || (store = store_for_path(input->path, false, missing_ok)) == NULL)
		return NULL;

	initStringInfo(&json);
	json_text(&json, "path", input->path);
	json_text(&json, "format", input->format);
	json_literal(&json, "store", store);
	append_options(input, &json, function, arguments, 1, parameter_position(function, "format"));
	input->request = json.data;
	return input;
}

char *
find_format(Input *input, bool missing_ok)
{
	ErrorData  *error;
	List	   *rows = missing_ok ? ask_softly("format", input->request, 1, NULL, &error) : ask("format", input->request, 1);

	if (rows == NIL && !missing_ok)
		raise_corrupt("no format");
	return rows ? *(char **) linitial(rows) : NULL;
}

Input *
input_with_format(Oid function, List *arguments, bool missing_ok)
{
	Input	   *input = input_in_format(function, arguments, format_of_call(function, arguments), missing_ok);
	char	   *format = input ? find_format(input, missing_ok) : NULL;

	return format && check_format(function, format, missing_ok) ? input_in_format(function, arguments, format, missing_ok) : NULL;
}

Input *
input_of_call(Oid function, List *arguments, bool missing_ok)
{
	if (is_redshift_function(function))
		return redshift_source_of_call(function, arguments, missing_ok);
	/* For a role that may read them all, the request itself can find the format, which saves one. */
	if (finds_format(function) && !may_read_every_format(function))
		return input_with_format(function, arguments, missing_ok);
	return input_in_format(function, arguments, format_of_call(function, arguments), missing_ok);
}

char *
format_to_explain(Oid function, List *arguments)
{
	Input	   *input = finds_format(function) && all_constant(arguments) ? input_with_format(function, arguments, true) : NULL;

	return input ? input->format : format_of_call(function, arguments);
}

/* A table's options as the fields of a request, apart from the store. */
char *
request_of_options(List *options)
{
	StringInfoData json;
	ListCell   *cell;

	initStringInfo(&json);
	json_text(&json, "path", option_value(options, "path"));
	json_text(&json, "format", option_value(options, "format"));
	json_literal(&json, "options", "{");
	foreach(cell, options)
	{
		char	   *name = lfirst_node(DefElem, cell)->defname;

		if (strcmp(name, "path") != 0 && strcmp(name, "format") != 0 && strcmp(name, "inferred") != 0)
			json_text(&json, name, defGetString(lfirst(cell)));
	}
	appendStringInfoChar(&json, '}');
	return json.data;
}

Input *
input_of_options(ForeignServer *server, List *options, Oid role, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	char	   *store;

	input->path = option_value(options, "path");
	input->format = option_value(options, "format");
	input->in_store = true;
	if (input->path == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND), errmsg("option \"path\" is required"));
	if ((store = store_of_server(server, input->path, OidIsValid(role) ? role : GetUserId(), missing_ok)) == NULL)
		return NULL;
	input->request = psprintf("%s,\"store\":%s", request_of_options(options), store);
	input->inferred = option_is_on(options, "inferred") ? INFERRED_STORED : INFERRED_NO;
	return input;
}

Input *
input_of_table(Oid relid, Oid role, bool missing_ok)
{
	ForeignTable *table = GetForeignTable(relid);
	ForeignServer *server = GetForeignServer(table->serverid);

	if (is_redshift_server(server))
		return redshift_source_of_table(table, OidIsValid(role) ? role : GetUserId(), missing_ok);
	return input_of_options(server, table->options, role, missing_ok);
}

/* The columns of a function's row. Without `slots`, each is read into its own position. */
List *
columns_of_call(Input *input, TupleDesc row, const int *slots)
{
	List	   *names = input ? input->names : NIL;
	List	   *columns = NIL;

	if (names != NIL && list_length(names) != row->natts)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s has %d names, but %d columns are listed", SOURCE_NAMES, list_length(names), row->natts));
	for (int i = 0; i < row->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(row, i);
		char	   *label = NameStr(attribute->attname);

		columns = lappend(columns, make_column(names ? list_nth(names, i) : label, label,
											   attribute->atttypid, attribute->atttypmod, slots ? slots[i] : i));
	}
	return columns;
}

static void
name_the_column(void *column)
{
	/* A position would be one in the type's text, not in the query. */
	errposition(0);
	errcontext("the type of column \"%s\"", (char *) column);
}

void
resolve_type(const char *column, const char *text, Oid *type, int32 *typmod)
{
	ErrorContextCallback callback = {.previous = error_context_stack,.callback = name_the_column,.arg = (void *) column};

	error_context_stack = &callback;
	parse_type(text, type, typmod);
	if (type_aclcheck(*type, GetUserId(), ACL_USAGE) != ACLCHECK_OK)
		aclcheck_error_type(ACLCHECK_NO_PRIV, *type);
	CheckAttributeType(column, *type, get_typcollation(*type), NIL, 0);
	error_context_stack = callback.previous;
}

List *
find_columns(const char *route, const char *request, char **settled)
{
	Jsonb	   *header;
	List	   *rows = ask_with_header(route, request, 3, &header);
	List	   *columns = NIL;
	ListCell   *cell;

	*settled = json_member_text(header, SETTLED);
	if (rows == NIL || list_length(rows) > MaxHeapAttributeNumber)
		raise_corrupt("an impossible number of columns");
	foreach(cell, rows)
	{
		char	  **row = lfirst(cell);
		FoundColumn *column = palloc(sizeof(FoundColumn));

		/* PostgreSQL takes an empty name for a dropped column. */
		if (row[0][0] == '\0')
			raise_corrupt("a column with no name");
		column->name = pnstrdup(row[0], pg_mbcliplen(row[0], strlen(row[0]), NAMEDATALEN - 1));
		column->source_name = row[2];
		resolve_type(column->name, row[1], &column->type, &column->typmod);
		columns = lappend(columns, column);
	}
	return columns;
}

/* See Column in src/rows/column.ts. */
void
append_type(StringInfo json, Column *column)
{
	int32		typmod = column->typmod;
	Oid			type = getBaseTypeAndTypmod(column->type, &typmod);
	Oid			range = type_is_multirange(type) ? get_multirange_range(type) : type;
	HeapTuple	tuple;
	Form_pg_type form;

	if (OidIsValid(get_element_type(type)) && get_typlen(type) == -1)
	{
		json_text(json, "container", "array");
		type = getBaseType(get_element_type(type));
	}
	else if (type_is_range(range))
	{
		json_text(json, "container", "range");
		type = getBaseType(get_range_subtype(range));
	}
	tuple = SearchSysCache1(TYPEOID, ObjectIdGetDatum(type));
	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for type %u", type);
	form = (Form_pg_type) GETSTRUCT(tuple);
	json_text(json, "type", form->typnamespace == PG_CATALOG_NAMESPACE ? NameStr(form->typname) : "other");
	ReleaseSysCache(tuple);
	json_literal(json, "typmod", psprintf("%d", typmod));
	json_literal(json, "binary", takes_binary(column->type) ? "true" : "false");
	if (type != column->type && get_typtype(column->type) == TYPTYPE_DOMAIN)
		json_literal(json, "domain", "true");
}

StringInfo
scan_request(Input *input, List *columns)
{
	static const char *const inferred[] = {[INFERRED_NO] = "no",[INFERRED_STORED] = "stored",[INFERRED_FRESH] = "fresh"};
	StringInfo	json = makeStringInfo();
	long		offset;
	ListCell   *cell;

	appendStringInfoString(json, input->request);
	json_text(json, "inferred", inferred[input->inferred]);
	json_literal(json, "utc", pg_get_timezone_offset(session_timezone, &offset) && offset == 0 ? "true" : "false");
	json_literal(json, "columns", "[");
	foreach(cell, columns)
	{
		Column	   *column = lfirst(cell);

		json_comma(json);
		appendStringInfoChar(json, '{');
		json_text(json, "name", column->name);
		json_literal(json, "used", column->slot >= 0 ? "true" : "false");
		if (column->optional)
			json_text(json, "whenMissing", column->missing_value ? "value" : "null");
		append_type(json, column);
		appendStringInfoChar(json, '}');
	}
	appendStringInfoChar(json, ']');
	return json;
}

List *
columns_of_table(Relation relation, List *used)
{
	TupleDesc	desc = RelationGetDescr(relation);
	List	   *columns = NIL;

	for (int i = 0; i < desc->natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(desc, i);
		char	   *label = NameStr(attribute->attname);
		List	   *options;
		char	   *name;
		Column	   *column;

		if (attribute->attisdropped)
			continue;
		options = GetForeignColumnOptions(RelationGetRelid(relation), i + 1);
		name = option_value(options, "source_name");
		column = make_column(name ? name : label, label, attribute->atttypid, attribute->atttypmod,
							 list_member_int(used, 0) || list_member_int(used, i + 1) ? i : -1);
		column->not_null = attribute->attnotnull;
		column->missing_value = option_value(options, "missing_value");
		column->optional = column->missing_value || option_is_on(options, "optional");
		columns = lappend(columns, column);
	}
	return columns;
}

TupleDesc
row_of_function(RangeTblFunction *function)
{
	return BuildDescFromLists(function->funccolnames, function->funccoltypes, function->funccoltypmods, function->funccolcollations);
}
