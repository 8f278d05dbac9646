/*
 * A Redshift query or table as the source of a scan. This side decides who may
 * connect, and with which credentials; src/sources/redshift/ decides how to read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "s3file.h"

#define REDSHIFT "redshift"
#define REDSHIFT_WRAPPER "s3file_redshift"

bool
is_redshift_function(Oid function)
{
	char	   *format = format_of_function(function);

	return format && strcmp(format, REDSHIFT) == 0;
}

bool
is_redshift_server(ForeignServer *server)
{
	return strcmp(GetForeignDataWrapper(server->fdwid)->fdwname, REDSHIFT_WRAPPER) == 0;
}

/* The server's max_file_size, within Redshift's limits. */
int
redshift_file_megabytes(List *options)
{
	char	   *size = option_value(options, "max_file_size");
	int			megabytes = 64;

	if (size && (!parse_int(size, &megabytes, GUC_UNIT_MB, NULL) || megabytes < 5 || megabytes > 6200))
		refuse_option_value("max_file_size", "must be a size from 5MB to 6200MB");
	return megabytes;
}

static StringInfo
refuse(bool missing_ok, ForeignServer *server, Oid role, const char *lack, const char *hint)
{
	if (!missing_ok)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE), errmsg("permission denied for foreign server %s", server->servername),
				errdetail("Role \"%s\" has no %s.", GetUserNameFromId(role, false), lack), hint ? errhint("%s", hint) : 0);
	return NULL;
}

StringInfo
redshift_members(ForeignServer *server, Oid role, bool missing_ok)
{
	static const char *const server_texts[] = {"host", "port", "dbname", "sslmode"};
	List	   *mapping = mapping_of(server, role);
	StringInfo	json = makeStringInfo();

	if (server_aclcheck(server->serverid, role, ACL_USAGE) != ACLCHECK_OK)
		return refuse(missing_ok, server, role, "USAGE on it", NULL);
	if (option_value(mapping, "password") == NULL)
		return refuse(missing_ok, server, role, "user mapping with a password for it",
					  "Create a user mapping with the options user and password.");

	json_text(json, "source", REDSHIFT);
	/* What s3file.progress and the sidecar's log call the scan. */
	json_text(json, "path", psprintf(REDSHIFT ":%s", server->servername));
	json_literal(json, "server", "{");
	json_text(json, "name", server->servername);
	for (int i = 0; i < lengthof(server_texts); i++)
		json_text(json, server_texts[i], option_value(server->options, server_texts[i]));
	json_text(json, "user", option_value(mapping, "user"));
	json_text(json, "password", option_value(mapping, "password"));
	/* A server that asks for no password trusts the sidecar's address, which is not this role's to use. */
	json_literal(json, "may_be_trusted", superuser_arg(role) && superuser_arg(server->owner) ? "true" : "false");
	appendStringInfoChar(json, '}');
	return json;
}

/* The sidecar deletes what it has read there, so the role must be one that may write. */
static bool
append_unload(StringInfo json, ForeignServer *server, Oid role, bool missing_ok)
{
	char	   *location = option_value(server->options, "unload_location");
	char	   *store;

	if (location == NULL)
		return true;
	if (location[strlen(location) - 1] != '/')
		location = psprintf("%s/", location);
	if ((store = store_for_role(location, role, true, missing_ok)) == NULL)
		return false;
	json_literal(json, "unload", "{");
	json_text(json, "location", location);
	json_literal(json, "store", store);
	json_text(json, "iam_role", option_value(server->options, "iam_role"));
	json_text(json, "region", option_value(server->options, "region"));
	json_literal(json, "megabytes", psprintf("%d}", redshift_file_megabytes(server->options)));
	return true;
}

/* NULL without access, if `missing_ok`. */
static StringInfo
begin_source(Input *input, ForeignServer *server, Oid role, bool missing_ok)
{
	StringInfo	json = redshift_members(server, role, missing_ok);

	input->path = server->servername;
	return json && append_unload(json, server, role, missing_ok) ? json : NULL;
}

Input *
redshift_source_of_call(Oid function, List *arguments, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	Const	   *query = linitial(arguments);
	Const	   *name = lsecond(arguments);
	ForeignServer *server;
	StringInfo	json;

	if (query->constisnull || name->constisnull)
	{
		if (missing_ok)
			return NULL;
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED), errmsg("%s must not be NULL", query->constisnull ? "query" : "server"));
	}
	if ((server = GetForeignServerByName(TextDatumGetCString(name->constvalue), missing_ok)) == NULL)
		return NULL;
	if (!is_redshift_server(server))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("foreign server \"%s\" does not use the wrapper " REDSHIFT_WRAPPER, server->servername));
	if ((json = begin_source(input, server, GetUserId(), missing_ok)) == NULL)
		return NULL;
	json_text(json, "query", TextDatumGetCString(query->constvalue));
	append_arguments(input, json, function, arguments, 1);
	input->request = json->data;
	return input;
}

Input *
redshift_source_of_table(ForeignTable *table, Oid role, bool missing_ok)
{
	Input	   *input = palloc0(sizeof(Input));
	StringInfo	json = begin_source(input, GetForeignServer(table->serverid), role, missing_ok);
	char	   *query = option_value(table->options, "query");
	char	   *schema = option_value(table->options, "schema_name");
	char	   *name = option_value(table->options, "table_name");

	if (json == NULL)
		return NULL;
	if (query)
		json_text(json, "query", query);
	else
	{
		json_literal(json, "table", "{");
		json_text(json, "schema", schema ? schema : get_namespace_name(get_rel_namespace(table->relid)));
		json_text(json, "name", name ? name : get_rel_name(table->relid));
		appendStringInfoChar(json, '}');
	}
	json_literal(json, "options", "{");
	json_text(json, "keep_case", option_value(table->options, "keep_case"));
	json_text(json, "unload", option_value(table->options, "unload"));
	appendStringInfoChar(json, '}');
	input->request = json->data;
	return input;
}

/* The way that the scan took, if it ran; or else the one that the sidecar would choose. */
void
redshift_explain(FileScan *scan, bool known, ExplainState *es)
{
	static const char *const labels[] = {"Method", "Reason", "Remote SQL"};
	static const char *const keys[] = {"method", "reason", "sql"};
	Jsonb	   *header = scan_header(scan);
	char	   *texts[lengthof(labels)] = {"unknown", "it is chosen when the scan runs"};

	if (header)
	{
		for (int i = 0; i < lengthof(labels); i++)
			texts[i] = json_member_text(header, keys[i]);
	}
	else if (known && !es->analyze)
	{
		char	   *request;
		ErrorData  *error;
		List	   *rows;

		scan_preview(scan, &request);
		rows = ask_softly("explain", request, lengthof(labels), NULL, &error);

		if (rows != NIL)
			memcpy(texts, linitial(rows), sizeof(texts));
		else if (error)
			texts[1] = error->message;
	}
	for (int i = 0; i < lengthof(labels); i++)
		if (texts[i])
			ExplainPropertyText(labels[i], texts[i], es);
}
