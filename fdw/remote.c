/*
 * Requests about a remote source: one with servers of its own, rather than paths
 * in a store. This side decides who may use a server, and with which credentials.
 * src/sources/remote.ts describes the fields.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "s3file.h"

static char *
mapping_hint(List *rules)
{
	StringInfo	names = makeStringInfo();
	ListCell   *cell;

	foreach(cell, rules)
		appendStringInfo(names, "%s%s", names->len == 0 ? "" : lnext(rules, cell) ? ", " : " and ", ((OptionRule *) lfirst(cell))->name);
	return psprintf("Create a user mapping with the option%s %s.", list_length(rules) > 1 ? "s" : "", names->data);
}

static bool
may_connect(ForeignServer *server, Jsonb *declaration, Oid role, bool missing_ok)
{
	char	   *credential = json_member_text(declaration, "credential");
	bool		has_usage = server_aclcheck(server->serverid, role, ACL_USAGE) == ACLCHECK_OK;

	if (has_usage && (credential == NULL || option_value(mapping_of(server, role), credential)))
		return true;
	if (!missing_ok)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for foreign server %s", server->servername),
				errdetail("Role \"%s\" has no %s.", GetUserNameFromId(role, false),
						  has_usage ? psprintf("user mapping with a %s for it", credential) : "USAGE on it"),
				has_usage ? errhint("%s", mapping_hint(rules_for(declaration, "mapping"))) : 0);
	return false;
}

/* Adds the credentials for each folder that the server's options name. The role must have access to them all. */
static bool
append_stores(StringInfo json, ForeignServer *server, List *rules, Oid role, bool missing_ok)
{
	ListCell   *cell;

	json_literal(json, "stores", "{");
	foreach(cell, rules)
	{
		OptionRule *rule = lfirst(cell);
		char	   *folder = rule->store ? option_value(server->options, rule->name) : NULL;
		char	   *store;

		if (folder == NULL)
			continue;
		if ((store = store_for_role(as_folder(folder), role, strcmp(rule->store, "read") != 0, missing_ok)) == NULL)
			return false;
		json_literal(json, rule->name, store);
	}
	appendStringInfoChar(json, '}');
	return true;
}

StringInfo
remote_request(ForeignServer *server, Oid role, bool with_stores, bool missing_ok)
{
	Jsonb	   *declaration = remote_declaration(server);
	char	   *source = json_member_text(declaration, "source");
	List	   *rules = rules_for(declaration, "server");
	StringInfo	json = makeStringInfo();

	if (!may_connect(server, declaration, role, missing_ok))
		return NULL;
	json_text(json, "source", source);
	/* What s3file.progress and the sidecar's log call the scan. */
	json_text(json, "path", psprintf("%s:%s", source, server->servername));
	json_literal(json, "server", "{");
	json_text(json, "name", server->servername);
	json_boolean(json, "role_is_superuser", superuser_arg(role));
	json_boolean(json, "owner_is_superuser", superuser_arg(server->owner));
	json_literal(json, "options", "{");
	append_declared_options(json, server->options, rules);
	appendStringInfoChar(json, '}');
	json_literal(json, "mapping", "{");
	append_declared_options(json, mapping_of(server, role), rules_for(declaration, "mapping"));
	appendStringInfoChar(json, '}');
	if (with_stores && !append_stores(json, server, rules, role, missing_ok))
		return NULL;
	appendStringInfoChar(json, '}');
	return json;
}

/* The server that a call names. Without one: NULL, if `missing_ok`. */
static ForeignServer *
server_of_call(Oid function, List *arguments, bool missing_ok)
{
	int			position = parameter_position(function, "server");
	ForeignDataWrapper *wrapper = wrapper_of_function(function);
	ForeignServer *server;

	/* Neither `server` nor any argument before it has a default. */
	for (int i = 0; i <= position; i++)
		if (!require_argument(function, arguments, i, missing_ok))
			return NULL;
	if (position < 0)
		elog(ERROR, "function %s takes neither a path nor a server", get_func_name(function));
	server = GetForeignServerByName(TextDatumGetCString(list_nth_node(Const, arguments, position)->constvalue), missing_ok);
	if (server && server->fdwid != wrapper->fdwid)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("foreign server \"%s\" does not use the wrapper %s", server->servername, wrapper->fdwname));
	return server;
}

static Input *
make_input(ForeignServer *server, StringInfo json)
{
	Input	   *input = palloc0(sizeof(Input));

	input->path = server->servername;
	input->request = json->data;
	return input;
}

Input *
remote_input_of_call(Oid function, List *arguments, bool missing_ok)
{
	ForeignServer *server = server_of_call(function, arguments, missing_ok);
	StringInfo	json = server ? remote_request(server, GetUserId(), true, missing_ok) : NULL;
	List	   *names;
	Input	   *input;

	if (json == NULL)
		return NULL;
	json_literal(json, "call", "{");
	names = append_call_options(json, function, arguments, 0, NULL);
	appendStringInfoChar(json, '}');
	input = make_input(server, json);
	input->names = names;
	input->inferred = names ? INFERRED_STORED : INFERRED_NO;
	return input;
}

Input *
remote_input_of_table(ForeignTable *table, Oid role, bool missing_ok)
{
	ForeignServer *server = GetForeignServer(table->serverid);
	StringInfo	json = remote_request(server, role, true, missing_ok);

	if (json == NULL)
		return NULL;
	json_literal(json, "table", "{");
	json_text(json, "schema", get_namespace_name(get_rel_namespace(table->relid)));
	json_text(json, "name", get_rel_name(table->relid));
	append_table_options(json, table->options);
	appendStringInfoChar(json, '}');
	return make_input(server, json);
}
