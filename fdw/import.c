/* IMPORT FOREIGN SCHEMA. The source lists its tables, with their options and columns, and this file writes their SQL. */
#include "postgres.h"

#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "s3file.h"

/* The fields of the sidecar's answer, which has a row for each option and each column of each table. */
enum
{
	FIELD_TABLE,
	/* "option" or "column". */
	FIELD_KIND,
	FIELD_NAME,
	/* An option's value, or a column's type. */
	FIELD_VALUE,
	FIELD_SOURCE_NAME,
	FIELD_COUNT
};

/* The path is the remote schema as a folder under the scope. The statement's options are those of a table. */
static StringInfo
store_request(ImportForeignSchemaStmt *statement, ForeignServer *server)
{
	char	   *scope = option_value(server->options, "scope");
	char	   *folder = strcmp(statement->remote_schema, ".") == 0 ? "" : statement->remote_schema;
	List	   *options = with_option(statement->options, "path", as_folder(psprintf("%s%s", as_folder(scope ? scope : ""), folder)));
	StringInfo	json = makeStringInfo();

	if (option_value(statement->options, "path") || option_value(statement->options, INFERRED) || option_value(statement->options, SETTLED))
		ereport(ERROR, errcode(ERRCODE_FDW_INVALID_OPTION_NAME), errmsg("IMPORT FOREIGN SCHEMA sets the options \"path\", \"inferred\" and \"settled\" itself"));
	/* The remote schema is for the sidecar to judge, since it need not be a folder. */
	check_store_table(with_option(options, "path", "s3://bucket/"));
	appendStringInfoString(json, input_of_options(server, options, InvalidOid, false)->request);
	return json;
}

static List *
ask_for_tables(ImportForeignSchemaStmt *statement, ForeignServer *server)
{
	Jsonb	   *remote = remote_declaration(server);
	StringInfo	json;
	ListCell   *cell;

	if (remote)
		check_options(statement->options, rules_for(remote, "import"));
	json = remote ? remote_request(server, GetUserId(), false, false) : store_request(statement, server);
	json_literal(json, "import", "{");
	json_text(json, "schema", statement->remote_schema);
	append_table_options(json, statement->options);
	json_literal(json, statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO ? "only" : "except", "[");
	foreach(cell, statement->table_list)
	{
		json_comma(json);
		escape_json(json, lfirst_node(RangeVar, cell)->relname);
	}
	appendStringInfoString(json, "]}");
	return ask("tables", json->data, FIELD_COUNT);
}

List *
import_schema(ImportForeignSchemaStmt *statement, Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	List	   *rows = ask_for_tables(statement, server);
	StringInfo	columns = makeStringInfo();
	List	   *options = NIL;
	List	   *commands = NIL;
	ListCell   *cell;

	foreach(cell, rows)
	{
		char	  **row = lfirst(cell);
		ListCell   *next = lnext(rows, cell);

		if (strcmp(row[FIELD_KIND], "option") == 0)
			options = with_option(options, row[FIELD_NAME], row[FIELD_VALUE]);
		else
			append_column_definition(columns, "", make_found_column(row[FIELD_NAME], row[FIELD_VALUE], row[FIELD_SOURCE_NAME]));
		if (next && strcmp(((char **) lfirst(next))[FIELD_TABLE], row[FIELD_TABLE]) == 0)
			continue;
		commands = lappend(commands, psprintf("CREATE FOREIGN TABLE %s (%s) SERVER %s%s", quote_identifier(row[FIELD_TABLE]), columns->data,
											  quote_identifier(server->servername),
											  options ? psprintf(" OPTIONS (%s)", option_list(options, NIL)) : ""));
		resetStringInfo(columns);
		options = NIL;
	}
	return commands;
}
