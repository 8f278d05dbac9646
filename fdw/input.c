/* Says to the sidecar what is to be read: from a function's arguments, or from a table's options. */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "s3file.h"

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

	json_text(json, "format", format_of_call(function, arguments));
	append_call_options(json, function, arguments, 1, "format");
	return json->data;
}

static Input *
input_in_format(Oid function, List *arguments, char *format, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	Const	   *path = linitial(arguments);
	char	   *store;
	StringInfoData json;

	if (!require_argument(function, arguments, 0, missing_ok))
		return NULL;
	input->path = TextDatumGetCString(path->constvalue);
	input->format = format;
	input->in_store = true;
	if (!check_reader(function, missing_ok) || (store = store_for_path(input->path, false, missing_ok)) == NULL)
		return NULL;

	initStringInfo(&json);
	json_text(&json, "path", input->path);
	json_text(&json, "format", input->format);
	json_literal(&json, "store", store);
	input->names = append_call_options(&json, function, arguments, 1, "format");
	input->inferred = input->names ? INFERRED_STORED : INFERRED_NO;
	input->request = json.data;
	return input;
}

static char *
find_format(Input *input, bool missing_ok)
{
	ErrorData  *error;
	List	   *rows = missing_ok ? ask_softly("format", input->request, 1, NULL, &error) : ask("format", input->request, 1);

	if (rows == NIL && !missing_ok)
		raise_corrupt("no format");
	return rows ? *(char **) linitial(rows) : NULL;
}

/* For `read` or `describe`: the input in the format that it is found to have, if the role may read that. */
static Input *
input_with_format(Oid function, List *arguments, bool missing_ok)
{
	Input	   *input = input_in_format(function, arguments, format_of_call(function, arguments), missing_ok);
	char	   *format = input ? find_format(input, missing_ok) : NULL;

	return format && check_format(function, format, missing_ok) ? input_in_format(function, arguments, format, missing_ok) : NULL;
}

Input *
input_of_call(Oid function, List *arguments, bool missing_ok)
{
	if (!takes_path(function))
		return remote_input_of_call(function, arguments, missing_ok);
	/* A role that may read every format needs no separate request to find which one this is. */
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

char *
request_of_options(List *options)
{
	StringInfoData json;

	initStringInfo(&json);
	json_text(&json, "path", option_value(options, "path"));
	json_text(&json, "format", option_value(options, "format"));
	append_table_options(&json, without_option(without_option(options, "path"), "format"));
	return json.data;
}

Input *
input_of_options(ForeignServer *server, List *options, Oid role, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	char	   *store;

	/* A table that is named in another way may lie anywhere in the scope, to which the sidecar holds it. */
	if (option_value(options, "path") == NULL && has_option_for(options, rules_for(store_declaration(), "table"), "path"))
		options = with_option(options, "path", option_value(server->options, "scope"));
	input->path = option_value(options, "path");
	input->format = option_value(options, "format");
	input->in_store = true;
	if (input->path == NULL)
		ereport(ERROR, errcode(ERRCODE_FDW_OPTION_NAME_NOT_FOUND), errmsg("option \"path\" is required"));
	if ((store = store_of_server(server, input->path, OidIsValid(role) ? role : GetUserId(), missing_ok)) == NULL)
		return NULL;
	input->request = psprintf("%s,\"store\":%s", request_of_options(options), store);
	input->inferred = option_is_on(options, INFERRED) ? INFERRED_STORED : INFERRED_NO;
	return input;
}

Input *
input_of_table(Oid relid, Oid role, bool missing_ok)
{
	ForeignTable *table = GetForeignTable(relid);
	ForeignServer *server = GetForeignServer(table->serverid);

	if (remote_declaration(server))
		return remote_input_of_table(table, OidIsValid(role) ? role : GetUserId(), missing_ok);
	return input_of_options(server, table->options, role, missing_ok);
}
