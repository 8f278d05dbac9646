/* Checks that a role may run a COPY with its path, and asks the sidecar how it is to be run. */
#include "postgres.h"

#include "catalog/namespace.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"

#include "copy.h"

/* COPY FROM is allowed to whom `read` is, format by format, and COPY TO to whom `unload` is. */
static Oid
equivalent_function(CopyStmt *statement)
{
	List	   *overloads = overloads_of("unload");
	Oid			function = statement->is_from ? loader_named("read") : overloads ? linitial_oid(overloads) : InvalidOid;

	if (!OidIsValid(function))
		elog(ERROR, "a function of the extension s3file is missing");
	return function;
}

char *
store_for_copy(CopyStmt *statement)
{
	Oid			function = equivalent_function(statement);

	/* This checks USAGE. */
	(void) LookupExplicitNamespace(S3FILE_SCHEMA, false);
	require_execute(function);
	if (statement->is_from)
		(void) check_reader(function, false);
	return store_for_path(statement->filename, !statement->is_from, false);
}

/* As a function's argument would be written. An option with no value is a flag that is on. */
static char *
option_text(DefElem *option)
{
	StringInfo	text = makeStringInfo();
	ListCell   *cell;

	if (option->arg == NULL)
		return "true";
	if (!IsA(option->arg, List))
		return defGetString(option);
	foreach(cell, (List *) option->arg)
		appendStringInfo(text, "%s%s", text->len > 0 ? ", " : "", quote_identifier(strVal(lfirst(cell))));
	return text->data;
}

static void
append_options(StringInfo json, ParseState *pstate, List *options)
{
	List	   *names = NIL;
	ListCell   *cell;

	json_literal(json, "options", "{");
	foreach(cell, options)
	{
		DefElem    *option = lfirst_node(DefElem, cell);

		CHECK_FOR_INTERRUPTS();
		if (list_member(names, makeString(option->defname)))
			errorConflictingDefElem(option, pstate);
		names = lappend(names, makeString(option->defname));
		json_text(json, option->defname, option_text(option));
	}
	appendStringInfoChar(json, '}');
}

static List *
options_for_postgres(List *given, Jsonb *header)
{
	List	   *kept = json_member_texts(header, "kept");
	List	   *options = NIL;
	ListCell   *cell;
	ListCell   *name;

	foreach(cell, given)
		foreach(name, kept)
			if (strcmp(lfirst_node(DefElem, cell)->defname, lfirst(name)) == 0)
				options = lappend(options, lfirst(cell));
	foreach(cell, json_member_objects(header, "added"))
	{
		char	   *added = json_member_text(lfirst(cell), "name");
		char	   *value = json_member_text(lfirst(cell), "value");

		if (added == NULL || value == NULL)
			raise_corrupt("a malformed header");
		options = lappend(options, makeDefElem(added, (Node *) makeString(value), -1));
	}
	return options;
}

static StringInfo
begin_request(CopyStmt *statement, const char *store)
{
	StringInfo	json = makeStringInfo();

	json_text(json, "path", statement->filename);
	json_literal(json, "store", store);
	return json;
}

CopyPlan *
plan_copy(ParseState *pstate, CopyStmt *statement, const char *store)
{
	CopyPlan   *plan = palloc(sizeof(CopyPlan));
	StringInfo	json = begin_request(statement, store);
	Jsonb	   *header;
	JsonbValue *by_postgres;
	Jsonb	   *options;
	char	   *format;

	json_boolean(json, "isFrom", statement->is_from);
	append_options(json, pstate, statement->options);
	(void) ask_with_header("copy/plan", json->data, 0, &header);
	by_postgres = json_member(header, "byPostgres", jbvBool);
	options = json_member_object(header, "options");
	format = json_member_text(header, "format");
	plan->output_type = json_member_text(header, "outputType");
	if (by_postgres == NULL || options == NULL || format == NULL || strlen(format) >= NAMEDATALEN / 2 ||
		(by_postgres->val.boolean && !statement->is_from && plan->output_type == NULL))
		raise_corrupt("a malformed header");
	if (statement->is_from)
		(void) check_format(equivalent_function(statement), format, false);

	plan->by_postgres = by_postgres->val.boolean;
	plan->options = options_for_postgres(statement->options, header);
	plan->names_version = json_member_text(options, "version_id") != NULL;
	ProcessCopyOptions(pstate, NULL, statement->is_from, plan->options);
	json = begin_request(statement, store);
	json_text(json, "format", format);
	json_literal(json, "options", JsonbToCString(NULL, &options->root, VARSIZE(options)));
	plan->request = json->data;
	return plan;
}
