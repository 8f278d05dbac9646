/* Defining Redshift's servers, user mappings and tables. No message quotes a mapping's values. */
#include "postgres.h"

#include "access/reloptions.h"
#include "catalog/pg_attribute.h"
#include "catalog/pg_foreign_table.h"
#include "catalog/pg_user_mapping.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "s3file.h"

static const KnownOption server_options[] = {
	{"host", TEXTOID, true}, {"port", INT4OID}, {"dbname", TEXTOID, true}, {"sslmode", TEXTOID},
	{"unload_location", TEXTOID}, {"iam_role", TEXTOID}, {"max_file_size", TEXTOID}, {"region", TEXTOID}, {NULL}
};
static const KnownOption mapping_options[] = {{"user", TEXTOID, true}, {"password", TEXTOID}, {NULL}};
static const KnownOption table_options[] = {
	{"schema_name", TEXTOID}, {"table_name", TEXTOID}, {"query", TEXTOID},
	{"keep_case", BOOLOID}, {"unload", BOOLOID}, {"inferred", BOOLOID}, {NULL}
};
static const KnownOption import_options[] = {{"keep_case", BOOLOID}, {"unload", BOOLOID}, {NULL}};

static void
check_characters(List *options, const char *name, const char *allowed, const char *rule)
{
	char	   *value = option_value(options, name);

	if (value && value[strspn(value, allowed)] != '\0')
		refuse_option_value(name, rule);
}

static void
check_server(List *options)
{
	char	   *port = option_value(options, "port");
	char	   *mode = option_value(options, "sslmode");
	char	   *role = option_value(options, "iam_role");

	check_options(options, server_options);
	/* On a Unix socket, the server would see the sidecar's account. */
	check_characters(options, "host", LETTERS_AND_DIGITS ".-_:", "must be a host name or an IP address");
	check_characters(options, "region", LETTERS_AND_DIGITS "-", "must be a name such as us-east-1");
	check_path_option(options, "unload_location");
	redshift_file_megabytes(options);
	if (port && (strlen(port) > 5 || atoi(port) < 1 || atoi(port) > 65535))
		refuse_option_value("port", "must be from 1 to 65535");
	if (mode && strcmp(mode, "verify-full") != 0 && strcmp(mode, "verify-ca") != 0 && strcmp(mode, "require") != 0 && strcmp(mode, "disable") != 0)
		refuse_option_value("sslmode", "must be verify-full, verify-ca, require or disable");
	if (role && strncmp(role, "arn:", 4) != 0 && pg_strcasecmp(role, "default") != 0)
		refuse_option_value("iam_role", "must be an ARN, or default");
}

static void
check_table(List *options)
{
	check_options(options, table_options);
	if (option_value(options, "query") && (option_value(options, "schema_name") || option_value(options, "table_name")))
		refuse_option_value("query", "excludes schema_name and table_name");
}

static void
refuse_empty(List *options)
{
	ListCell   *cell;

	foreach(cell, options)
		if (defGetString(lfirst(cell))[0] == '\0')
			refuse_option_value(lfirst_node(DefElem, cell)->defname, "must not be empty");
}

static void
check_mapping(List *options)
{
	check_options(options, mapping_options);
	refuse_empty(options);
}

PG_FUNCTION_INFO_V1(s3file_redshift_validator);
Datum
s3file_redshift_validator(PG_FUNCTION_ARGS)
{
	List	   *options = untransformRelOptions(PG_GETARG_DATUM(0));
	Oid			catalog = PG_GETARG_OID(1);

	if (catalog == ForeignServerRelationId)
		check_server(options);
	else if (catalog == ForeignTableRelationId)
		check_table(options);
	else if (catalog == UserMappingRelationId)
		check_secret_options(options, check_mapping);
	else
		check_other_options(options, catalog);
	if (catalog != AttributeRelationId)
		refuse_empty(options);
	PG_RETURN_VOID();
}

/* ---- IMPORT FOREIGN SCHEMA ---- */

/* The fields of the sidecar's answer, which has a row for each column of each table. */
enum
{
	TABLE_NAME, TABLE_SOURCE, COLUMN_NAME, COLUMN_TYPE, COLUMN_SOURCE, FIELDS
};

static List *
ask_for_columns(ImportForeignSchemaStmt *statement, ForeignServer *server)
{
	StringInfo	json = redshift_members(server, GetUserId(), false);
	ListCell   *cell;

	json_text(json, "schema", statement->remote_schema);
	json_literal(json, "keep_case", option_is_on(statement->options, "keep_case") ? "true" : "false");
	json_literal(json, statement->list_type == FDW_IMPORT_SCHEMA_LIMIT_TO ? "only" : "except", "[");
	foreach(cell, statement->table_list)
	{
		json_comma(json);
		escape_json(json, lfirst_node(RangeVar, cell)->relname);
	}
	appendStringInfoChar(json, ']');
	return ask("tables", json->data, FIELDS);
}

static char *
table_definition(ImportForeignSchemaStmt *statement, ForeignServer *server, char **row, const char *columns)
{
	StringInfoData sql;
	ListCell   *cell;

	initStringInfo(&sql);
	appendStringInfo(&sql, "CREATE FOREIGN TABLE %s (%s) SERVER %s OPTIONS (schema_name %s, table_name %s",
					 quote_identifier(row[TABLE_NAME]), columns, quote_identifier(server->servername),
					 quote_literal_cstr(statement->remote_schema), quote_literal_cstr(row[TABLE_SOURCE]));
	foreach(cell, statement->options)
		appendStringInfo(&sql, ", %s %s", quote_identifier(lfirst_node(DefElem, cell)->defname), quote_literal_cstr(defGetString(lfirst(cell))));
	appendStringInfoChar(&sql, ')');
	return sql.data;
}

List *
redshift_import(ImportForeignSchemaStmt *statement, Oid serverid)
{
	ForeignServer *server = GetForeignServer(serverid);
	StringInfo	columns = makeStringInfo();
	List	   *commands = NIL;
	List	   *rows;
	ListCell   *cell;

	check_options(statement->options, import_options);
	rows = ask_for_columns(statement, server);
	foreach(cell, rows)
	{
		char	  **row = lfirst(cell);
		ListCell   *next = lnext(rows, cell);
		FoundColumn column = {.name = row[COLUMN_NAME],.source_name = row[COLUMN_SOURCE]};

		resolve_type(column.name, row[COLUMN_TYPE], &column.type, &column.typmod);
		append_column_definition(columns, "", &column);
		if (next && strcmp(((char **) lfirst(next))[TABLE_NAME], row[TABLE_NAME]) == 0)
			continue;
		commands = lappend(commands, table_definition(statement, server, row, columns->data));
		resetStringInfo(columns);
	}
	return commands;
}

extern Datum s3file_handler(PG_FUNCTION_ARGS);

PG_FUNCTION_INFO_V1(s3file_redshift_handler);
Datum
s3file_redshift_handler(PG_FUNCTION_ARGS)
{
	return s3file_handler(fcinfo);
}
